"""One release with one set of values: plan -> executor -> outcomes -> findings."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from kindpull._analysis.findings.collect import Acceptance
from kindpull._analysis.outcomes import NeedsCluster, Outcome, Outcomes, Rendered
from kindpull._analysis.release_secrets import ReleaseSecrets, secrets_of
from kindpull._charts.configured import ConfiguredChart
from kindpull._charts.switches import Switchboard
from kindpull._check.configuring import configure, require_usable_input
from kindpull._check.execution import execute_plan
from kindpull._check.fix_trials import FixTrials
from kindpull._check.old_version import (
    blaming_the_old_version,
    install_old_version,
    what_still_counts,
)
from kindpull._check.plan import begin_upgrade, life_cycle, operations_for, prepare
from kindpull._check.policies.admission import Admission
from kindpull._check.reporting import Judged, judge
from kindpull._check.revisions import Revisions
from kindpull._executors.steps import Executor, OpenExecutor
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


@dataclass
class Life:
    """One run through a release's plan."""

    secrets: ReleaseSecrets
    admission: Admission
    revisions: Revisions | None = None
    """They are known once the values are settled, which may take the cluster."""

    @classmethod
    def of(cls, graph: Graph, release: Release) -> Self:
        admission = Admission(release.options, graph.policy_objects.of(release))
        contents = admission.supplied(graph.contents_of(release))
        return cls(secrets_of(graph, replace(release, contents=contents)), admission)

    def outcomes(self, executor: Executor) -> Iterator[Outcome]:
        secrets, release = self.secrets, self.secrets.release
        run = functools.partial(execute_plan, executor=executor, live=bool(release.options.images))
        operations = operations_for(secrets)
        yield from run(prepare(secrets))
        if secrets.old:
            with blaming_the_old_version(release):
                plan = install_old_version(secrets, operations, lambda: executor.target)
                yield from what_still_counts(run(plan))
            yield from run(begin_upgrade(release, secrets.old.release))
        revisions = configure(release, secrets, executor.target)
        self.revisions = replace(revisions, admission=self.admission)
        for each in run(life_cycle(self.revisions, secrets, operations)):
            yield self.admission.of_operand(each, release.contents)
        yield from self.admission.notes

    @property
    def charts(self) -> Sequence[ConfiguredChart]:
        return self.revisions.charts if self.revisions else ()


def check_release(
    graph: Graph,
    release: Release,
    open_executor: OpenExecutor,
    acceptance: Acceptance,
    redactor: Redactor,
    cut_short: Callable[[Judged], object],
) -> Pass:
    """`cut_short` is given whatever was found before an error."""
    life = Life.of(graph, release)
    secrets, sequence, judged = life.secrets, list[Outcome](), None
    versions = [each.release for each in (secrets, secrets.old) if each]
    try:
        require_usable_input(secrets.release, secrets)
        if graph.old and (error := graph.old.given.error or versions[-1].error):
            with blaming_the_old_version(release):
                raise error
        with open_executor(release.options) as executor:
            # Unlike an assignment, += keeps the outcomes that came before an error.
            sequence += life.outcomes(executor)
            assert life.revisions
            trials = FixTrials(life.revisions, secrets)
            judged = judge(release, sequence, secrets, life.charts, trials.pulls_with, acceptance)
        searched = life.charts if release.looks_for_switches else ()
        return Pass(graph, release, judged, _switchboards(searched, Outcomes(sequence)))
    except BaseException:
        if sequence:
            judged = judged or judge(release, sequence, secrets, life.charts, None, acceptance)
            cut_short(judged)
        raise
    finally:  # an error, too, may quote a value
        _mask_credentials(redactor, [*graph.needed_by(release), *versions], sequence, judged)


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
