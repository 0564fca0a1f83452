"""One `check`: config -> sources -> graph -> plan -> executor -> outcomes -> findings -> report.

Everything is loaded before anything is judged. `one_pass.py` has the steps from a release's plan
to its findings.
"""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kindpull._analysis.baseline_files import BaselineFiles
from kindpull._analysis.notes import Note, Topic
from kindpull._charts.remote import other_versions
from kindpull._check import private_globs
from kindpull._check.baseline_scope import given_input, was_checked
from kindpull._check.checker import ByRelease, Checker
from kindpull._check.early_questions import ask_early
from kindpull._check.keep_failed import OpenForKeeping, keep_first_fault
from kindpull._check.results import Results, fill_report, report_an_idle_rotation
from kindpull._config.options import Options
from kindpull._config.project import CheckConfig
from kindpull._executors.predict.executor import Predictor
from kindpull._executors.steps import Executor
from kindpull._host.errors import UsageError
from kindpull._host.parallel import in_parallel
from kindpull._host.redaction import Redactor
from kindpull._report.model import Report
from kindpull._sources.graph import Graph
from kindpull._sources.loading import Loader
from kindpull._sources.upgrades import UpgradeLoader


def loader_for(project: Path) -> Loader:
    return Loader(project, lambda options: Predictor(options).target)


def run_check(config: CheckConfig, report: Report, reader: Loader, left_out: Iterable[str]) -> None:
    """`left_out` says what a search for the releases has passed over."""
    given = [each.baseline for each in config.chosen]
    baselines = BaselineFiles("check", given, config.options.write_baseline, given_input(config))

    notes = [Note(Topic.LEFT_OUT, each) for each in left_out]
    with contextlib.ExitStack() as stack:
        loader = UpgradeLoader(reader, stack)
        graphs = in_parallel(functools.partial(loader.load, each) for each in config.chosen)

        on_kind = _on_kind(config.options, report, stack)

        def open_executor(own: Options) -> contextlib.AbstractContextManager[Executor]:
            return _predictor(own) if own.predict else on_kind(own)

        checker = Checker(config, loader, baselines, open_executor, report.redactor)
        results = [checker.results_for(each) for each in graphs]
        try:
            ask_early(graphs)
            _check_all(checker, graphs, results)
            report_an_idle_rotation(_flat(results))
            others = _predicted_others(config, reader, report.redactor)
            idle = private_globs.refuse_misspelt(config.required_globs, _flat(results), others)
            findings = [finding for each in _flat(results) for finding in each.findings]
            workloads = [workload for each in _flat(results) for workload in each.workloads]
            checked = functools.partial(was_checked, config, _flat(results), idle)
            notes += baselines.settle(findings, checked, workloads)
            if config.options.keep_failed:
                notes += keep_first_fault(_flat(results), on_kind)
        finally:  # an interrupted check still reports what it has found
            notes += (Note(Topic.OTHER_VERSION, e) for e in sorted(other_versions(reader.memo)))
            fill_report(report, _flat(results), notes, is_a_project=bool(config.listed))


def refuse_failed_releases(report: Report) -> None:
    if failed := [each.name for each in report.releases if each.error]:
        count = f"{len(failed)} of {len(report.releases)} releases"
        raise UsageError(f"{count} could not be checked: {', '.join(failed)}.")


def predict_quietly(
    config: CheckConfig, options: Options, reader: Loader, redactor: Redactor
) -> list[Results]:
    """Predict one release with no baseline, and leave it out of the report."""
    options = replace(options, predict=True, images=(), old_images=(), baseline=None)
    with contextlib.ExitStack() as stack:
        loader, baselines = UpgradeLoader(reader, stack), BaselineFiles("check", [], None)
        checker = Checker(config, loader, baselines, _predictor, redactor, is_quiet=True)
        graph = loader.load(options)
        checker.check(graph, results := checker.results_for(graph))
    return _flat([results])


def _predictor(options: Options) -> contextlib.AbstractContextManager[Executor]:
    return contextlib.nullcontext(Predictor(options))


def _check_all(checker: Checker, graphs: Sequence[Graph], results: Sequence[ByRelease]) -> None:
    """Predictions go side by side. On a cluster releases take turns, since names may clash."""

    def check(graph: Graph, own: ByRelease) -> None:
        replace(checker).check(graph, own)
        private_globs.blame_own_globs(graph.given.options, own)

    calls = [functools.partial(check, *each) for each in zip(graphs, results, strict=True)]
    if checker.config.options.predict:
        in_parallel(calls)
    else:
        for each in calls:
            each()


def _on_kind(options: Options, report: Report, stack: contextlib.ExitStack) -> OpenForKeeping:
    """The cluster starts when the first release needs it, and serves all the others too."""

    @functools.cache
    def session() -> OpenForKeeping:
        from kindpull._executors.kind.session import Session  # a prediction needs none of it

        return Session(options.settings, report, stack).executor

    return lambda own: session()(own)  # noqa: PLW0108 (that would start it now)


def _predicted_others(
    config: CheckConfig, loader: Loader, redactor: Redactor
) -> Iterator[Sequence[Results]]:
    """Predict each release that was not chosen, only to see its images."""
    for each in (each for each in config.listed if each not in config.chosen):
        yield predict_quietly(config, replace(each, upgrade_from=()), loader, redactor)


def _flat(results: Sequence[ByRelease]) -> list[Results]:
    return [each for own in results for each in own.values()]
