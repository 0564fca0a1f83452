"""Checks each release of one graph: with its own values, its variants and its switches."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from kindpull._analysis.baseline_files import BaselineFiles
from kindpull._analysis.findings import image_not_checked, switched_off
from kindpull._analysis.findings.collect import Acceptance, collect_findings
from kindpull._analysis.identities import BY_NAME
from kindpull._analysis.notes import Note, Topic
from kindpull._charts.render import RenderError
from kindpull._check import exploring
from kindpull._check.one_pass import Pass, check_release
from kindpull._check.reporting import Judged
from kindpull._check.results import Results
from kindpull._config.options import Options
from kindpull._config.parsers import Variant
from kindpull._config.project import CheckConfig
from kindpull._executors.steps import OpenExecutor
from kindpull._host.errors import UsageError
from kindpull._host.logs import is_verbose
from kindpull._host.progress import say, ticker
from kindpull._host.redaction import Redactor
from kindpull._objects.resources import Origin, Resource, stub
from kindpull._sources.gaps import gap_of
from kindpull._sources.graph import Graph
from kindpull._sources.release import Release
from kindpull._sources.upgrades import UpgradeLoader

ByRelease = dict[object, Results]


@dataclass
class Checker:
    config: CheckConfig
    loader: UpgradeLoader
    baselines: BaselineFiles
    open_executor: OpenExecutor
    redactor: Redactor
    is_quiet: bool = False
    _results: ByRelease = field(default_factory=dict, init=False)
    _tick: Callable[[], None] = field(
        default_factory=lambda: ticker("releases and variants checked")
    )
    _unexplored: list[Pass] = field(default_factory=list, init=False)

    def results_for(self, graph: Graph) -> ByRelease:
        """Return an empty result for each release, so that none is missing if the check stops."""
        results: ByRelease = {}
        for each in graph.followed():
            self._results_of(graph, each, results)
            self._list_unfollowed(graph, each, results)
        return results

    def check(self, graph: Graph, results: ByRelease) -> None:
        self._results, options = results, graph.given.options
        own = self._results_of(graph, graph.given, results)
        if options.variants and isinstance(graph.given.error, RenderError):
            own.add(Judged(notes=[Note(Topic.ONLY_VARIANTS, str(options.paths[0]))]))
        else:
            self._check_each(graph, graph.followed())
        for variant in options.variants:
            self._check_each(*self.loader.vary(graph, graph.given, variant))
        while self._unexplored:
            self._explore(self._unexplored.pop(0))
        if options.images_not_run:
            notes = [Note(Topic.NOT_PREDICTED, each.name) for each in options.images_not_run]
            own.add(Judged(notes=notes))
        for each in results.values():
            each.is_finished = True

    def _check_each(self, graph: Graph, releases: Iterable[Release]) -> None:
        for release in releases:
            results = self._results_of(graph, release, self._results)
            if not results.is_new(release, graph.contents_of(release)):
                continue
            try:
                self._keep(self._run(graph, release))
            except UsageError as error:
                if not (self.config.listed or release.is_found):
                    raise
                if release.holder and release.is_switched_on and isinstance(error, RenderError):
                    results.left_off.add(release.variant)
                    fault = switched_off.fault_of_deployed(
                        release.holder, release.variant, error.helm_says
                    )
                    exploring.leave_unchecked(results, self._acceptance(results, release), [fault])
                elif release.is_found:
                    self._leave_unchecked(results, release, error)
                else:
                    under = f"With {release.variant}: " if release.variant else ""
                    results.errors.append(f"{under}{error}")

    def _run(self, graph: Graph, release: Release) -> Pass:
        results = self._results_of(graph, release, self._results)
        if release.options.predict and not is_verbose() and not self.is_quiet:
            self._tick()
        elif not self.is_quiet and (self.config.listed or release.variant or release.parent):
            say(f"Checking {results.name}{release.variant and f' with {release.variant}'}")
        self._list_unfollowed(graph, release, self._results)
        return check_release(
            graph,
            release,
            self.open_executor,
            self._acceptance(results, release),
            self.redactor,
            cut_short=lambda part: results.add(part, release.variant),
        )

    def _list_unfollowed(self, graph: Graph, parent: Release, results: ByRelease) -> None:
        """The parent has the finding, since it holds the object that deploys each."""
        for each in graph.unfollowed(parent):
            own = self._results_of(graph, each, results)
            own.gap, own.options = each.gap, replace(each.options, namespace=_namespace(each))

    def _leave_unchecked(self, results: Results, release: Release, error: UsageError) -> None:
        results.gap, options = gap_of(error), release.options
        body = stub("kindpull/v1", "Release", options.name)
        subject = release.holder or Resource(body, Origin(str(options.paths[0])), options.namespace)
        fault = image_not_checked.of_a_release(subject, results.gap)
        found = collect_findings([fault], BY_NAME, self._acceptance(results, release))
        results.add(Judged(findings=found.findings, used_ignores=found.used_ignores))

    def _keep(self, done: Pass, *, is_a_switch: bool = False) -> None:
        """A release is explored from its first pass under each variant of its parent."""
        results = self._results_of(done.graph, done.release, self._results)
        if not (is_a_switch or exploring.earlier_passes(results, done)):
            self._unexplored.append(done)
        results.keep(done)

    def _explore(self, first: Pass) -> None:
        results = self._results_of(first.graph, first.release, self._results)

        def attempt(variant: Variant, is_wanted: exploring.IsWanted) -> bool:
            graph, releases = self.loader.vary(first.graph, first.release, variant)
            own = exploring.counterpart(first.release, releases)
            if not is_wanted(done := self._run(graph, own)):
                return False
            self._keep(exploring.as_switched_on(done, variant), is_a_switch=True)
            self._check_each(graph, graph.followed(own))
            return True

        exploring.explore(first, results, attempt, self._acceptance(results, first.release))

    def _acceptance(self, results: Results, release: Release) -> Acceptance:
        options = release.options
        accepted = self.baselines.acceptance(results.name, options.ignores, options.baseline)
        return replace(accepted.of(release.variant), deployed=release)

    def _results_of(self, graph: Graph, release: Release, results: ByRelease) -> Results:
        if (key := graph.identity_of(release)) not in results:
            reproduce = self.config.reproduce_for(release.options)
            results[key] = Results(graph.name_of(release), release.options, reproduce)
        return results[key]


def _namespace(release: Release) -> str:
    """A release that is not followed may not have been given its own."""
    is_unset = release.options.namespace == Options.namespace
    return release.holder.namespace if release.holder and is_unset else release.options.namespace
