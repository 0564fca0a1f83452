"""Turns the outcomes of a check into the report's workloads, findings and notes."""

from collections.abc import Iterator

from kindpull._analysis.findings.advice import Advisor
from kindpull._analysis.findings.collect import collect_findings
from kindpull._analysis.notes import Note, Topic, paragraphs
from kindpull._analysis.outcomes import Outcomes
from kindpull._analysis.workload_results import workload_results
from kindpull._check.options import Options
from kindpull._check.release import Release
from kindpull._objects.images import matches_glob, parsed
from kindpull._report.model import Finding, Report


def fill(
    report: Report, outcomes: Outcomes, release: Release | None, options: Options, *, whole: bool
) -> None:
    """`whole` is false for a check that was cut short."""
    secrets, charts = (release.secrets, release.charts) if release else (options.secrets, ())
    advisor = Advisor(outcomes, secrets, charts, may_render=whole)
    report.workloads = workload_results(outcomes)
    report.findings = collect_findings(outcomes, advisor, options.ignores)
    idle = _idle_flags(outcomes, report.findings, options) if whole else ()
    report.notes += paragraphs([*outcomes.of_type(Note), *idle])


def _idle_flags(outcomes: Outcomes, findings: list[Finding], options: Options) -> Iterator[Note]:
    """A flag that changed nothing is likely to be misspelt."""
    images = {c.image for pod in outcomes.pods for c in pod.pulls if parsed(c.image)}
    for glob in options.public:
        if not any(matches_glob(image, glob) for image in images):
            yield Note(Topic.IDLE_FLAG, f"--public {glob}")
    for own in options.images:
        if not any(map(own.matches, images)):
            yield Note(Topic.IDLE_FLAG, f"--image {own.name}")
    for ignore in options.ignores:
        if not any(map(ignore.accepts, findings)):
            yield Note(Topic.IDLE_IGNORE, f"--ignore {ignore}")
    old = outcomes.old_secrets
    if not any(old.intersection(pod.secrets) for pod in outcomes.pods if not pod.phase.rotated):
        yield from (Note(Topic.IDLE_ROTATION, name) for name in sorted(old))
