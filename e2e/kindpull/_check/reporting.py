"""Turns the outcomes of a check into the report's workloads, findings and notes."""

from collections.abc import Callable, Iterator, Sequence

from kindpull._analysis.accounting import Accounting
from kindpull._analysis.controllers import allowing_for_controllers
from kindpull._analysis.findings.advice import Advisor
from kindpull._analysis.findings.collect import collect_findings
from kindpull._analysis.notes import Note, Topic, paragraphs
from kindpull._analysis.outcomes import Outcome, Outcomes, Rejection, UnknownField, Watched
from kindpull._analysis.workload_results import workload_results
from kindpull._check.options import Options
from kindpull._objects.images import matches_glob, parsed
from kindpull._objects.node_credentials import matches_images
from kindpull._report.model import Report

Advising = Callable[[Outcomes], Advisor]


def fill(
    report: Report,
    sequence: Sequence[Outcome],
    advising: Advising,
    options: Options,
    *,
    whole: bool,
) -> None:
    """`whole` is false for a check that was cut short."""
    outcomes = Outcomes(list(allowing_for_controllers(list(_sparing_dependencies(sequence)))))
    advisor = advising(outcomes)
    accounting = Accounting(
        outcomes, options.needs_no_secret, [each.chart for each in advisor.charts]
    )
    collected = collect_findings(accounting, advisor, options.ignores)
    report.workloads = workload_results(outcomes, collected.accepted)
    report.findings, report.images = collected.findings, accounting.images()
    report.watched_seconds = sum(each.seconds for each in outcomes.of_type(Watched))
    notes = [*outcomes.of_type(Note), *accounting.notes()]
    notes += (Note(Topic.NODE_CREDENTIALS, glob) for glob in options.node_credentials)
    for each in outcomes.of_type(Watched)[:1]:
        silence = f"--operator-wait allows {each.quiet_seconds:g} s with no activity"
        notes.append(Note(Topic.WATCHED, f"for {report.watched_seconds:.0f} s; {silence}"))
        notes += (
            Note(Topic.NOT_CREATED, str(r.ref))
            for r in outcomes.resources
            if r.is_a("Deployment", "DaemonSet", "StatefulSet") and r.id not in outcomes.runs
        )
        claimed = {**each.node.labels, **each.node.resources}
        notes += (Note(Topic.NODE_FEATURES, "=".join(pair)) for pair in claimed.items())
    if whole:
        notes += _idle_flags(outcomes, [each.image for each in report.images], options)
        notes += (Note(Topic.IDLE_IGNORE, f"--ignore {each}") for each in collected.idle_ignores)
    report.notes += paragraphs(notes)


def _sparing_dependencies(sequence: Sequence[Outcome]) -> Iterator[Outcome]:
    for each in sequence:
        if not (isinstance(each, Rejection | UnknownField) and each.resource.origin.is_dependency):
            yield each
        elif isinstance(each, Rejection):
            yield Note(Topic.DEPENDENCY_REFUSED, str(each.resource.ref))


def _idle_flags(outcomes: Outcomes, named: list[str], options: Options) -> Iterator[Note]:
    """A flag that changed nothing is likely to be misspelt."""
    images = list(filter(parsed, named))
    for glob in options.public:
        if not any(matches_glob(image, glob) for image in images):
            yield Note(Topic.IDLE_FLAG, f"--public {glob}")
    for glob in options.node_credentials:
        if not any(matches_images([glob], image) for image in images):
            yield Note(Topic.IDLE_FLAG, f"--node-credentials {glob}")
    images += [c.image for each in outcomes.runs.values() for c in each.template.containers]
    for own in options.images:
        if not any(map(own.matches, images)):
            yield Note(Topic.IDLE_FLAG, f"--image {own.name}")
    old = outcomes.old_secrets
    if not any(old.intersection(pod.secrets) for pod in outcomes.pods if not pod.phase.rotated):
        yield from (Note(Topic.IDLE_ROTATION, name) for name in sorted(old))
