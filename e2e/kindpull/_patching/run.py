"""Adds the proved fixes to a check's report. The user's files are only read."""

import contextlib
import functools
import os
import tempfile
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kindpull._analysis.notes import Note, Topic, notices, paragraphs
from kindpull._asking.registries import Registries
from kindpull._check.run import loader_for, predict_quietly
from kindpull._config.codes import Code
from kindpull._config.options import Options
from kindpull._config.project import CheckConfig
from kindpull._host.errors import UsageError
from kindpull._host.git import top_of
from kindpull._host.memo import Memo
from kindpull._host.parallel import in_parallel
from kindpull._host.progress import step
from kindpull._host.text import STANDARD_INPUT
from kindpull._objects.files import chart_at
from kindpull._patching.diff import unified_diff
from kindpull._patching.prediction import Prediction, key_of
from kindpull._patching.trials import Trials
from kindpull._patching.workspace import Workspace
from kindpull._report.digest import many, object_name
from kindpull._report.model import Edit, Finding, Report, Severity
from kindpull._sources.reading import located

_NO_CHANGE = "kindpull knows no change to your files that mends it"


def add_fixes(config: CheckConfig, report: Report, memo: Memo) -> None:
    """`memo` is the check's own, so that no registry is asked the same thing again."""
    wanted = {key_of(each): each for each in report.findings if _is_a_fault(each)}
    reasons = dict.fromkeys(wanted, "the input came from a pipe")
    if wanted and not any(STANDARD_INPUT in _files_of(each) for each in config.chosen):
        with step("Trying fixes"), tempfile.TemporaryDirectory(prefix="kindpull-") as scratch:
            trials = _trials(config, report, memo, Workspace(Path(scratch), report.root))
            names = {each.release.partition("/")[0] for each in wanted.values()}
            with contextlib.chdir(trials.workspace.folder):
                trials.run([n for n, e in enumerate(config.chosen) if e.name in names], wanted)
            _record(trials, report)
        reasons = {key: _why_left(key, trials) for key in wanted if key not in trials.mended}
    if wanted and config.options.settings.patch:
        notes = [
            Note(Topic.PATCHED, f"{len(wanted) - len(reasons)} of {many(len(wanted), 'finding')}")
        ]
        notes += (
            Note(Topic.NOT_PATCHED, _line(wanted[k], why, report)) for k, why in reasons.items()
        )
        report.notes += paragraphs(notes)
        report.notices += notices(notes)


def _is_a_fault(finding: Finding) -> bool:
    is_fault = finding.severity is Severity.ERROR or finding.code == Code.NO_PULL_SECRET
    return is_fault and not finding.ignored


def root_of(config: CheckConfig) -> Path:
    """Outside Git, the working folder stands for the repository if it holds the input.

    An archive cannot be edited, so it does not matter where one lies.
    """
    paths = (path for each in config.chosen for path in each.paths)
    first = next((e for e in paths if e.is_dir() or chart_at(e) != e), Path()).resolve()
    return top_of(first) or Path(os.path.commonpath([Path.cwd(), first]))


def _files_of(options: Options) -> list[Path]:
    own = [*options.paths, *options.values_files, *options.apply]
    own += (file for each in options.variants for file in each.files)
    own += (file for each in options.needed for file in _files_of(each))
    return [each for each in own if isinstance(each, Path)]


def _may_read_more(options: Options, report: Report) -> bool:
    """Tell whether a release may read files of the repository beyond those that it names."""

    def leads_elsewhere(path: Path) -> bool:
        if not (chart := chart_at(path)):
            return located(path) != path or path.name.startswith(("kustomization.", "helmfile"))
        described = (each for each in chart.glob("*.yaml") if each.stem != "values")
        return any(b"file://" in each.read_bytes() for each in described)

    files = _files_of(options)
    deploys = any(each.name.startswith(f"{options.name}/") for each in report.releases)
    has_links = any(each.is_symlink() for path in files for each in path.rglob("*"))
    return deploys or has_links or any(map(leads_elsewhere, files))


def _trials(config: CheckConfig, report: Report, memo: Memo, workspace: Workspace) -> Trials:
    reads = [
        [workspace.root] if _may_read_more(each, report) else _files_of(each)
        for each in config.chosen
    ]
    workspace.take(dict.fromkeys(path for own in reads for path in own))
    copies = [list(map(workspace.copy_of, own)) for own in reads]
    chosen, project = list(map(workspace.moved, config.chosen)), workspace.copy_of(config.root)
    registries = functools.partial(Registries, config.options.settings.timeout)

    def predict(indexes: Collection[int]) -> dict[int, Prediction]:
        loader = loader_for(project)
        if config.options.online:
            loader.memo.once(Registries, lambda: memo.once(Registries, registries))

        def predicted(options: Options) -> Prediction:
            try:
                return Prediction(predict_quietly(config, options, loader, report.redactor))
            except UsageError as error:
                return Prediction([], str(error))

        calls = (functools.partial(predicted, chosen[each]) for each in indexes)
        return dict(zip(indexes, in_parallel(calls), strict=True))

    def readers_of(file: Path) -> Iterator[int]:
        return (n for n, own in enumerate(copies) if any(map(file.is_relative_to, own)))

    return Trials(workspace, predict, readers_of, report.redactor.is_in_a_line)


def _record(trials: Trials, report: Report) -> None:
    workspace = trials.workspace
    changed = {path: f for path, f in sorted(workspace.files.items()) if f.lines != f.original}
    names = {path: workspace.original_of(path).relative_to(workspace.root) for path in changed}
    diffs = (unified_diff(names[path], f, trials.is_secret) for path, f in changed.items())
    report.patch = "".join(line for each in diffs for line in each).encode()

    def edits(finding: Finding) -> Iterator[Edit]:
        places = trials.mended.get(key_of(finding), ())
        for path in sorted({path for path, _ in places} & changed.keys()):
            for each in changed[path].changes():
                if any(at == path and each.start <= line <= each.stop for at, line in places):
                    removed = changed[path].original[each.start : each.stop]
                    yield Edit(
                        workspace.original_of(path),
                        names[path].as_posix(),
                        each.start + 1,
                        _bare(removed),
                        _bare(each.lines),
                        "".join(removed).encode(),
                        "".join(each.lines).encode(),
                    )

    report.findings = [replace(each, edits=tuple(edits(each))) for each in report.findings]


def _bare(lines: Sequence[str]) -> tuple[str, ...]:
    return tuple(each.removeprefix("\ufeff").rstrip("\r\n") for each in lines)


def _why_left(key: Hashable, trials: Trials) -> str:
    if key not in trials.failures:
        return "a prediction on a copy does not show it, so no change can be proved"
    first = next(iter(trials.failures[key].values()), "")
    return f"the change that was tried {first}" if first else _NO_CHANGE


def _line(finding: Finding, why: str, report: Report) -> str:
    release = f"{finding.release}: " * bool(report.releases)
    return f"{release}{object_name(finding)} [{finding.code}], since {why}"
