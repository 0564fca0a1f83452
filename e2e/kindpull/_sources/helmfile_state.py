"""Loads one helmfile in one environment.

`helmfile build` runs hooks and follows any path, and a template can make either up. So helmfile
first only prints each templated part. It then builds a copy that has the harmless keys alone.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from kindpull._host.errors import UsageError
from kindpull._host.text import read_text
from kindpull._objects.trees import Tree, mapping, mappings, text, without
from kindpull._sources.helmfile_runs import Runner
from kindpull._sources.helmfile_templates import WITHHELD, printing, verbatim
from kindpull._sources.helmfile_yaml import dump, items, load, with_texts
from kindpull._sources.source import NotFollowed

_OF_A_STATE = ("namespace", "kubeContext", "defaultInherit", "missingFileHandler")
_OF_AN_ENVIRONMENT = ("kubeContext", "missingFileHandler", "mergeStrategy")
_OF_A_RELEASE = (
    *("installed", "condition", "kubeContext", "inherit", "wait", "atomic", "set", "setString"),
    *("valuesPathPrefix", "missingFileHandler"),
)
_TEMPLATED = (
    *("name", "namespace", "chart", "version", "labels", "needs", "secrets"),
    *("installedTemplate", "waitTemplate", "setTemplate"),
)
_NOT_APPLIED = (
    *("jsonPatches", "strategicMergePatches", "transformers", "postRenderer"),
    *("dependencies", "forceNamespace", "env"),
)
_CHANGES_OBJECTS = re.compile(r"(^|\s)(--set|--values|-f|--post-renderer|--no-hooks)")

_Around = Callable[[list[str]], list[str]]
"""Given the first parts of a file, this returns those of the helmfile that leads up to them."""


class State:
    def __init__(self, file: Path, runner: Runner, flags: Sequence[str]) -> None:
        self.file, self.folder, self.runner, self._flags = file, file.parent, runner, flags
        self.environments: dict[str, None] = {}
        """Those that it lists, as far as it has been read."""
        self.nested: list[Any] = []
        self.inline: dict[str, tuple[str, bool]] = {}
        """The values that stand within it, and whether each is a template, by a made-up path."""
        self.not_applied: list[str] = []
        """What changes all of its releases."""
        self._lock = re.sub(r"\.ya?ml$", "", file.name.removesuffix(".gotmpl")) + ".lock"

    def build(self) -> Tree:
        """Return what helmfile prints. A release's `transformers` name what is not applied."""
        parts, self.nested = self._parts(self.file, lambda own: own)
        for lock in self.runner.matches(self.folder, self._lock):
            parts.append(verbatim(dump({"lockFilePath": self.runner.stage(lock, read_text(lock))})))
        return self.runner.build(self._staged(parts), self._flags, str(self.file))

    def values(self, entries: Sequence[Any]) -> list[Any]:
        """Return the values of an environment or a nested helmfile, with copies for their files."""
        return [
            each
            for entry in entries
            for each in (self._copies(entry, self._copy) if isinstance(entry, str) else [entry])
        ]

    def _staged(self, parts: Sequence[str]) -> str:
        return self.runner.stage_parts(self.file, parts)

    def _parts(self, file: Path, around: _Around) -> tuple[list[str], list[Any]]:
        """Each part sees the values of those before it. The last list of helmfiles counts."""
        done, nested, label = list[str](), list[Any](), str(file)
        whole, lines = read_text(file), 0
        is_a_template = file.suffix == ".gotmpl" or _is_only_valid_as_a_template(whole)
        for part in whole.split("\n---\n"):
            content = "\n" * lines + part  # so that an error has the file's own line
            lines += part.count("\n") + 2
            if is_a_template and "{{" in part:
                probe = printing(self.runner.guarded(part, self.folder, label))
                staged = self._staged(around([*done, probe]))
                content = self.runner.printed(staged, self._flags, label)
            documents, own = load(content, label), list[Any]()
            bases = []
            for name in (each for document in documents for each in items(document, "bases")):
                if file is not self.file:
                    raise UsageError(f"{file} is a base with bases, which helmfile refuses.")
                base = self.runner.path(self.folder, str(name))
                parts, listed = self._parts(base, lambda own: [*done, self._based_on(own)])
                bases.append(self._staged(parts))
                own += listed
            own += (each for document in documents for each in items(document, "helmfiles"))
            safe = [{"bases": bases}, *map(self._harmless, documents)]
            done.append(verbatim("--- \n".join(map(dump, safe))))
            nested = own or nested
        return done, nested

    def _based_on(self, parts: Sequence[str]) -> str:
        return verbatim(dump({"bases": [self._staged(parts)]}))

    def _harmless(self, document: Tree) -> Tree:
        defaults, environments = (
            mapping(document, "helmDefaults"),
            mapping(document, "environments"),
        )
        self.environments |= dict.fromkeys(map(str, environments))
        self._lock = text(document, "lockFilePath") or self._lock
        self.not_applied += (*_hooks(document), *_only(defaults, "postRenderer"))
        self.not_applied += ["chart for all releases"] * bool(document.get("chart"))
        for key in ("args", "syncArgs"):
            if any(_CHANGES_OBJECTS.search(str(each)) for each in items(defaults, key)):
                self.not_applied.append(f"helmDefaults.{key}")
        repositories, shared = mappings(document, "repositories"), mapping(document, "templates")
        return _only(document, *_OF_A_STATE) | {
            "values": self.values(items(document, "values")),
            "environments": {
                name: self._environment(mapping(own)) if name == self.runner.environment else {}
                for name, own in environments.items()
            },
            "helmDefaults": _only(defaults, "kubeContext", "wait", "atomic"),
            "repositories": [_only(each, "name", "url", "oci") for each in repositories],
            "commonLabels": self._guarded(document.get("commonLabels")),
            "templates": {name: self._release(mapping(own)) for name, own in shared.items()},
            "releases": [self._release(mapping(each)) for each in items(document, "releases")],
        }

    def _environment(self, spec: Tree) -> Tree:
        names = map(str, items(spec, "secrets"))
        secrets = [each for name in names for each in self._copies(name, self._keys_of)]
        values = self.values(items(spec, "values"))
        is_first_strongest = spec.get("mergeStrategy") == "fallback"
        values = [*secrets, *values] if is_first_strongest else [*values, *secrets]
        return _only(spec, *_OF_AN_ENVIRONMENT) | {"values": values}

    def _release(self, spec: Tree) -> Tree:
        """helmfile passes `transformers` on to each release that inherits a template."""
        safe: Tree = _only(spec, *_OF_A_RELEASE) | self._guarded(_only(spec, *_TEMPLATED))
        for key in ("values", "valuesTemplate"):
            safe[key] = [self._path_for(each, key != "values") for each in items(spec, key)]
        return safe | {"transformers": [*_only(spec, *_NOT_APPLIED), *_hooks(spec)]}

    def _path_for(self, entry: Any, is_a_template: bool) -> Any:
        if isinstance(entry, str):
            return self._guarded(entry)
        name = f"kindpull-inline-{len(self.inline)}"
        self.inline[name] = dump(mapping(entry)), is_a_template
        return name

    def _guarded(self, tree: Any) -> Any:
        return with_texts(tree, lambda each: self.runner.guarded(each, self.folder, str(self.file)))

    def _copies(self, pattern: str, copy: Callable[[Path], str]) -> list[str]:
        """A missing file stays missing, so that helmfile's missingFileHandler decides."""
        found = list(map(copy, self.runner.matches(self.folder, pattern)))
        return found or [str(self.runner.name_for(self.folder / pattern))]

    def _copy(self, file: Path) -> str:
        if file.suffix == ".hcl":
            raise NotFollowed(f"kindpull does not evaluate {file}")
        if file.suffix != ".gotmpl":
            return self.runner.stage(file, read_text(file))
        safe = self.runner.guarded(read_text(file), file.parent, str(file))
        return self.runner.stage(file, safe, ".yaml.gotmpl")

    def _keys_of(self, secrets: Path) -> str:
        """SOPS encrypts only the values."""
        keys = without(mapping(load(read_text(secrets), str(secrets)), 0), "sops")
        return self.runner.stage(secrets, dump(with_texts(keys, lambda _: WITHHELD)))


def _is_only_valid_as_a_template(content: str) -> bool:
    """helmfile 0.x renders a `.yaml` too, and so does 1.x with HELMFILE_RENDER_YAML."""
    try:
        load(content, "")
    except UsageError:
        return "{{" in content
    return "{{`" in content


def _only(tree: Tree, *keys: str) -> Tree:
    return {key: tree[key] for key in keys if tree.get(key)}


def _hooks(spec: Tree) -> Iterator[str]:
    """Only a hook that runs before the chart is read can change what it renders."""
    if any("prepare" in items(each, "events") for each in mappings(spec, "hooks")):
        yield "prepare hook"
