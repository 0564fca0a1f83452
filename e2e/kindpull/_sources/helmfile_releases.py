"""Lists the releases of a helmfile and of those nested in it, in each environment.

Each environment that a helmfile lists is a cluster. One that lists none has `default`.
"""

import functools
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kindpull._charts.remote import RemoteChart
from kindpull._config.assignments import Assignment
from kindpull._config.options import Options
from kindpull._host.errors import UsageError
from kindpull._host.parallel import in_parallel
from kindpull._objects.trees import Tree, dig, mapping, mappings, text
from kindpull._sources.helmfile_charts import chart_of
from kindpull._sources.helmfile_paths import files_of
from kindpull._sources.helmfile_runs import NotInEnvironment, Runner
from kindpull._sources.helmfile_state import State
from kindpull._sources.helmfile_templates import WITHHELD
from kindpull._sources.helmfile_values import PROBLEMS, Files, assignments, values_files
from kindpull._sources.helmfile_yaml import dump, is_true, items
from kindpull._sources.source import NotFollowed

DEFAULT = "default"
_MOST_VISITS = 1000


@dataclass(frozen=True)
class Listed:
    """A release in one environment, or a whole helmfile that could not be read there."""

    file: Path
    environment: str
    name: str
    namespace: str = ""
    context: str = ""
    problem: Exception | None = None
    is_a_release: bool = True
    chart: Path | RemoteChart = field(default_factory=Path)
    values: Files = ()
    assignments: tuple[Assignment, ...] = ()
    needs: tuple[str, ...] = ()
    """Each is `[[CONTEXT/]NAMESPACE/]NAME`."""
    waits: bool = False


@dataclass(frozen=True)
class _Visit:
    """One helmfile in one environment, with what the helmfiles above it pass down."""

    file: Path
    environment: str
    above: tuple[Path, ...] = ()
    known: frozenset[str] = frozenset()
    """The environments that those list."""
    values: tuple[str, ...] = ()
    selectors: tuple[str, ...] = ()


def releases_of(helmfile: Path, options: Options) -> list[Listed]:
    found: list[Listed] = []
    due = [_Visit(file, DEFAULT) for file in files_of(options.fence.require(helmfile))]
    seen = set(due)
    with tempfile.TemporaryDirectory(prefix="kindpull-") as scratch:
        while due:
            done = in_parallel(functools.partial(_visit, each, scratch, options) for each in due)
            found += (each for listed, _ in done for each in listed)
            due = list({each: None for _, more in done for each in more if each not in seen})
            seen.update(due)
            if len(seen) > _MOST_VISITS:
                raise UsageError(
                    f"{helmfile} leads to over {_MOST_VISITS} helmfiles, in all its environments.",
                    "Check it in parts.",
                )
    return found


def _visit(visit: _Visit, scratch: str, options: Options) -> tuple[list[Listed], list[_Visit]]:
    runner = Runner(Path(tempfile.mkdtemp(dir=scratch)), options, visit.environment)
    flags = [f"--state-values-file={each}" for each in visit.values]
    state = State(visit.file, runner, flags + [f"--selector={each}" for each in visit.selectors])
    whole = Listed(visit.file, visit.environment, visit.file.name, is_a_release=False)
    listed, nested = list[Listed](), list[_Visit]()
    try:
        options.fence.require(visit.file)
        built = state.build()
        if _is_used(visit, state):
            listed += _releases(state, built)
            for entry in state.nested:
                try:
                    nested += _nested(entry, visit, state, built)
                except PROBLEMS as error:
                    listed.append(replace(whole, problem=error))
    except NotInEnvironment:
        pass
    except PROBLEMS as error:
        listed += [replace(whole, problem=error)] * _is_used(visit, state)
    # helmfile reaches an environment that no helmfile above lists only by starting at this one.
    new = (each for each in state.environments if each not in {*visit.known, visit.environment})
    known = visit.known.union(state.environments)
    return listed, nested + [_Visit(visit.file, each, known=known) for each in new]


def _is_used(visit: _Visit, state: State) -> bool:
    listed = visit.known.union(state.environments)
    return not listed or visit.environment in listed


def _nested(entry: Any, visit: _Visit, state: State, built: Tree) -> Iterator[_Visit]:
    spec, runner = entry if isinstance(entry, dict) else {"path": entry}, state.runner
    found = runner.matches(state.folder, text(spec, "path"))
    if not found and text(built, "missingFileHandler") in ("", "Error"):
        raise UsageError(f"{state.file} names {text(spec, 'path')}, which does not exist.")
    values = state.values(items(spec, "values"))
    files = [
        v if isinstance(v, str) else runner.stage(state.file, dump(mapping(v))) for v in values
    ]
    inherits = spec.get("selectors") is None or is_true(spec.get("selectorsInherited"))
    selectors = visit.selectors if inherits else tuple(map(str, items(spec, "selectors")))
    above, known = (*visit.above, visit.file.resolve()), visit.known.union(state.environments)
    for file in (each for path in found for each in files_of(path)):
        if file.resolve() in above:
            raise UsageError(f"{file} is nested in itself.")
        yield _Visit(file, visit.environment, above, known, tuple(files), selectors)


def _releases(state: State, built: Tree) -> Iterator[Listed]:
    environment, defaults = state.runner.environment, mapping(built, "helmDefaults")
    context = text(built, "environments", environment, "kubeContext")
    releases = [each for each in mappings(built, "releases") if _may_be_on(each, built)]
    for spec, values in zip(releases, values_files(state, built, releases), strict=True):
        waits = (is_true(spec.get(key, defaults.get(key))) for key in ("wait", "atomic"))
        listed = Listed(
            *(state.file, environment, str(text(spec, "name")), str(text(spec, "namespace"))),
            context=str(text(spec, "kubeContext") or context),
            needs=tuple(map(str, items(spec, "needs"))),
            waits=any(waits),
        )
        try:
            _refuse_what_is_not_applied(spec, state, built)
            if isinstance(values, Exception):
                raise values
            chart, own = chart_of(spec, built, state), assignments(state, spec)
            yield replace(listed, chart=chart, values=values, assignments=own)
        except PROBLEMS as error:
            yield replace(listed, problem=error)


def _condition(spec: Tree, built: Tree) -> Any:
    return dig(built, "renderedvalues", *text(spec, "condition").split("."))


def _may_be_on(spec: Tree, built: Tree) -> bool:
    if "installed" in spec and not is_true(spec["installed"]):
        return False
    value = _condition(spec, built)
    return "condition" not in spec or is_true(value) or value == WITHHELD


def _refuse_what_is_not_applied(spec: Tree, state: State, built: Tree) -> None:
    for name in (*items(spec, "transformers"), *state.not_applied):
        raise NotFollowed(f"kindpull does not apply its {name}")
    for name in map(str, items(spec, "secrets")):
        is_required = text(spec, "missingFileHandler") in ("", "Error")
        if is_required or state.runner.matches(state.folder, text(spec, "valuesPathPrefix") + name):
            raise NotFollowed("kindpull does not decrypt its secrets")
    settings = spec | {"condition": _condition(spec, built)}
    for key in ("name", "namespace", "chart", "version", "condition"):
        if WITHHELD in text(settings, key):
            raise NotFollowed(f"its {key} comes from something that kindpull withholds")
