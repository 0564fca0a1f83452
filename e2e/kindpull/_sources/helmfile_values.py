"""The values that helmfile would give Helm for each release."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kindpull._config.assignments import Assignment, in_helms_order, parse_assignments, parse_key
from kindpull._config.options import InlineValues
from kindpull._host.errors import UsageError
from kindpull._host.text import read_text
from kindpull._objects.trees import Tree, mapping, mappings, text
from kindpull._sources.helmfile_runs import decoded
from kindpull._sources.helmfile_state import State
from kindpull._sources.helmfile_templates import WITHHELD, encoding, verbatim
from kindpull._sources.helmfile_yaml import dump, items, load, with_texts
from kindpull._sources.source import NotFollowed

PROBLEMS = (NotFollowed, UsageError, OSError)

_REFERENCE = re.compile(r"(secret)?ref\+[^+:\s]*://[^+\s]*\+?")

Files = tuple[Path | InlineValues, ...]


@dataclass(frozen=True)
class _Template:
    file: Path
    label: str
    content: str


def values_files(state: State, built: Tree, releases: Sequence[Tree]) -> list[Files | Exception]:
    """Return each release's files, or why it has none. One run renders all, unless one fails."""
    try:
        return list(_rendered(state, built, releases))
    except PROBLEMS as error:
        if len(releases) < 2:
            return [error]
    halves = releases[: len(releases) // 2], releases[len(releases) // 2 :]
    return [each for half in halves for each in values_files(state, built, half)]


def assignments(state: State, release: Tree) -> tuple[Assignment, ...]:
    found: list[Assignment] = []
    for key, flag in (("set", "--set"), ("setString", "--set-string")):
        for each in mappings(release, key):
            name = _escaped(text(each, "name"))
            if value := text(each, "value"):
                found += parse_assignments(flag, f"{name}={_escaped(value)}")
            elif file := text(each, "file"):
                content = read_text(state.runner.path(state.folder, file))
                found.append(Assignment("--set-string", parse_key(name), content))
            elif listed := ",".join(_escaped(str(one)) for one in items(each, "values")):
                found += parse_assignments(flag, f"{name}={{{listed}}}")
    return in_helms_order(found)


def _rendered(state: State, built: Tree, releases: Sequence[Tree]) -> Iterator[Files]:
    sources = [list(_sources(state, each)) for each in releases]
    due = [[each for each in own if isinstance(each, _Template)] for own in sources]
    texts = iter(_texts(state, built, releases, due) if any(due) else ())
    for own in sources:
        yield tuple(
            _withholding(InlineValues(s.label, next(texts)) if isinstance(s, _Template) else s)
            for s in own
        )


def _sources(state: State, release: Tree) -> Iterator[Path | InlineValues | _Template]:
    handler = text(release, "missingFileHandler") or "Error"
    for name in map(str, items(release, "values")):
        if name in state.inline:
            content, is_a_template = state.inline[name]
            label = f"{text(release, 'name')} in {state.file}"
            yield (
                _Template(state.file, label, content)
                if is_a_template
                else InlineValues(label, content)
            )
            continue
        files = state.runner.matches(state.folder, text(release, "valuesPathPrefix") + name)
        if not files and handler == "Error":
            raise UsageError(f"{state.file} names the values file {name}, which does not exist.")
        for file in files:
            yield _Template(file, str(file), read_text(file)) if file.suffix == ".gotmpl" else file


def _texts(
    state: State, built: Tree, releases: Sequence[Tree], due: Sequence[Sequence[_Template]]
) -> list[str]:
    """Have helmfile embed the templates, in a helmfile that has only what they can see."""
    runner = state.runner
    runner.templates.clear()

    def staged(template: _Template) -> str:
        safe = runner.guarded(template.content, template.file.parent, template.label)
        return runner.stage(template.file, encoding(safe), ".yaml.gotmpl")

    def seen(release: Tree) -> Tree:
        own = {key: release.get(key) for key in ("name", "namespace", "chart", "version", "labels")}
        return {**with_texts(own, verbatim), "kubeContext": release.get("kubeContext")}

    context = text(built, "environments", runner.environment, "kubeContext")
    environment = {"kubeContext": context, "values": [mapping(built, "renderedvalues")]}
    listed = [
        seen(r) | {"values": list(map(staged, own))} for r, own in zip(releases, due, strict=True)
    ]
    parts: list[Tree] = [
        {"environments": {runner.environment: environment}},
        {key: built.get(key) for key in ("namespace", "kubeContext")} | {"releases": listed},
    ]
    helmfile = runner.stage_parts(state.file, [verbatim(dump(each)) for each in parts])
    label = " or ".join(each.label for own in due for each in own)
    embedded = mappings(runner.build(helmfile, ["--embed-values"], label), "releases")
    return [decoded(text(each, "encoded")) for own in embedded for each in mappings(own, "values")]


def _withholding(given: Path | InlineValues) -> Path | InlineValues:
    """Put `WITHHELD` in the place of each reference to a secret store."""
    own = InlineValues(str(given), read_text(given)) if isinstance(given, Path) else given
    if "ref+" not in own.content:
        return given
    tree = with_texts(mapping(load(own.content, own.label), 0), _without_references)
    return InlineValues(own.label, dump(tree))


def _without_references(value: str) -> str:
    return _REFERENCE.sub(WITHHELD, value)


def _escaped(value: str) -> str:
    return re.sub(r"([{},])", r"\\\1", _without_references(value))
