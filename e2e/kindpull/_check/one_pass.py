"""One release with one set of values: plan -> executor -> outcomes -> findings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kindpull._analysis.findings.collect import Acceptance
from kindpull._analysis.outcomes import NeedsCluster, Outcome, Outcomes, Rendered
from kindpull._analysis.release_secrets import secrets_of
from kindpull._charts.configured import ConfiguredChart
from kindpull._charts.switches import Switchboard
from kindpull._check.configuring import configure, require_usable_input
from kindpull._check.execution import execute_plan
from kindpull._check.fix_trials import FixTrials
from kindpull._check.plan import life_cycle, prepare
from kindpull._check.reporting import Judged, judge
from kindpull._executors.steps import OpenExecutor
from kindpull._host.redaction import Redactor
from kindpull._objects.sensitive import credentials_in
from kindpull._sources.graph import Graph
from kindpull._sources.release import Release


@dataclass(frozen=True)
class Pass:
    graph: Graph
    release: Release
    judged: Judged
    switchboards: Sequence[Switchboard]


def check_release(
    graph: Graph,
    release: Release,
    open_executor: OpenExecutor,
    acceptance: Acceptance,
    redactor: Redactor,
    cut_short: Callable[[Judged], object],
) -> Pass:
    """`cut_short` is given whatever was found before an error."""
    own = replace(release, contents=graph.contents_of(release))
    secrets, live = secrets_of(graph, own), bool(release.options.images)
    sequence: list[Outcome] = []
    charts: Sequence[ConfiguredChart] = ()
    judged = None
    try:
        require_usable_input(own, secrets)
        with open_executor(release.options) as executor:
            # Unlike an assignment, += keeps the outcomes that came before an error.
            sequence += execute_plan(prepare(own, secrets), executor, live=live)
            revisions = configure(own, secrets, executor.target)
            charts, trials = revisions.charts, FixTrials(own, revisions, secrets)
            sequence += execute_plan(life_cycle(own, revisions, secrets), executor, live=live)
            judged = judge(release, sequence, secrets, charts, trials.pulls_with, acceptance)
        return Pass(graph, release, judged, _switchboards(charts, Outcomes(sequence)))
    except BaseException:
        if sequence:
            judged = judged or judge(release, sequence, secrets, charts, None, acceptance)
            cut_short(judged)
        raise
    finally:  # an error, too, may quote a value
        _mask_credentials(redactor, [*graph.needed_by(release), own], sequence, judged)


def _mask_credentials(
    redactor: Redactor,
    releases: Sequence[Release],
    sequence: Sequence[Outcome],
    judged: Judged | None,
) -> None:
    contents = [each.contents for each in releases]
    values = [tree for each in contents for tree in (each.values.from_files, each.values.tree)]
    known = [r for each in contents for r in (*each.resources, *each.dependencies)]
    known += (r for each in sequence if isinstance(each, Rendered) for r in each.resources)
    shown = judged.images_outside_secrets if judged else ()
    redactor.add(*credentials_in(values, list(dict.fromkeys(known)), shown))


def _switchboards(charts: Sequence[ConfiguredChart], outcomes: Outcomes) -> list[Switchboard]:
    gaps = [gap for gap in outcomes.of_type(NeedsCluster) if gap.helm_says and not gap.on_upgrade]
    return [
        Switchboard(each.chart, each.given.tree, outcomes.resources)
        for each in charts
        if not any(gap.chart is each.chart for gap in gaps)
    ]
