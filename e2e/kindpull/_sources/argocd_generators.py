"""The parameters that an ApplicationSet's generators give, each set of which is one Application."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from kindpull._config.options import Options
from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._objects.labels import selects
from kindpull._objects.trees import Tree, mapping, mappings, merged, text, walk, without
from kindpull._sources.argocd_files import (
    Folder,
    Repositories,
    documents_in,
    fixed_part,
    matches,
    matches_by_step,
)
from kindpull._sources.argocd_templates import Templates

MAX_APPLICATIONS = 5000
_LIVE = ("clusters", "scmProvider", "pullRequest", "plugin", "clusterDecisionResource")


def kind_of(generator: Tree) -> str:
    return next((key for key in generator if key != "selector"), "")


def live_kinds(generator: Tree) -> Iterator[str]:
    """Yield the kinds of generator within it that ask a cluster or a service."""
    if (kind := kind_of(generator)) in _LIVE:
        yield kind
    for each in mappings(generator, kind, "generators"):
        yield from live_kinds(each)


@dataclass(frozen=True)
class Generators:
    templates: Templates
    repositories: Repositories
    options: Options

    def parameters(self, generator: Tree) -> list[Tree]:
        return [own for _, own in self._given(generator, [{}])]

    def _given(self, generator: Tree, contexts: Sequence[Tree]) -> list[tuple[Tree, Tree]]:
        """Pair each set of a matrix's first generator with the sets that this one then gives."""
        kind = kind_of(generator)
        specs = [without(mapping(generator, kind), "template", "values")] * len(contexts)
        if any(contexts):
            specs = self.templates.filled(list(zip(specs, contexts, strict=True)))
        pairs: list[tuple[Tree, Tree]] = []
        for context, spec in zip(contexts, specs, strict=True):
            pairs += ((context, own) for own in self._of_one(kind, spec))
            if len(pairs) > MAX_APPLICATIONS:
                raise UsageError(f"It generates over {MAX_APPLICATIONS} Applications.")
        if values := mapping(generator, "git", "values"):
            filled = self.templates.filled([(values, merged(own, first)) for first, own in pairs])
            for (_, own), each in zip(pairs, filled, strict=True):
                own.update(self._styled({"values": each}))
        return [each for each in pairs if selects(mapping(generator, "selector"), _flat(each[1]))]

    def _of_one(self, kind: str, spec: Tree) -> list[Tree]:
        match kind:
            case "list":
                written = parse(text(spec, "elementsYaml"), "Its elementsYaml")
                more = (each for document in written for each in mappings(document.data))
                return [*map(self._styled, mappings(spec, "elements")), *more]
            case "git":
                return list(self._from_git(spec))
            case "matrix":
                return list(self._matrix(mappings(spec, "generators")))
            case "merge":
                return self._merge(mappings(spec, "generators"), spec.get("mergeKeys"))
        raise UsageError(f"Argo CD has no generator named {kind!r}.")

    def _matrix(self, generators: Sequence[Tree]) -> Iterator[Tree]:
        if len(generators) != 2:
            raise UsageError("A matrix generator takes exactly two generators.")
        for first, second in self._given(generators[1], self.parameters(generators[0])):
            for key in () if self.templates.is_go else sorted(first.keys() & second.keys()):
                if first[key] != second[key]:
                    raise UsageError(f"Both generators of its matrix give {key}, and they differ.")
            yield merged(second, first)

    def _merge(self, generators: Sequence[Tree], keys: Any) -> list[Tree]:
        if len(generators) < 2 or not (keys and isinstance(keys, list)):
            raise UsageError("A merge generator takes mergeKeys, and two or more generators.")

        def by_key(sets: Sequence[Tree]) -> dict[str, Tree]:
            found = {json.dumps([s.get(str(key)) for key in keys], sort_keys=True): s for s in sets}
            if len(found) < len(sets):
                raise UsageError("A generator gives two sets with the same mergeKeys.")
            return found

        base, *others = (by_key(self.parameters(each)) for each in generators)
        for other in others:
            base = {key: merged(own, other.get(key, {})) for key, own in base.items()}
        return list(base.values())

    def _from_git(self, spec: Tree) -> Iterator[Tree]:
        folders = mappings(spec, "directories")
        if not (entries := folders or mappings(spec, "files")):
            raise UsageError("A git generator takes directories or files.")
        wanted = [text(each, "path") for each in entries if not each.get("exclude")]
        excluded = [text(each, "path") for each in entries if each.get("exclude")]
        url, revision = text(spec, "repoURL"), text(spec, "revision")
        top = self.repositories.top(url, revision, map(fixed_part, wanted), self.options)
        find = _folders if folders else _files
        for path in sorted(find(top, wanted) - find(top, excluded)):
            folder, file = (path, "") if folders else posixpath.split(path)
            about = self._about(folder or ".", file, text(spec, "pathParamPrefix"))
            for content in [{}] if folders else _sets_in(top, path):
                yield self._styled(content) | about

    def _about(self, folder: str, file: str, prefix: str) -> Tree:
        names = {"basename": posixpath.basename(folder)} | ({"filename": file} if file else {})
        names |= {f"{key}Normalized": _normalized(name) for key, name in names.items()}
        if self.templates.is_go:
            about = {"path": {"path": folder, "segments": folder.split("/"), **names}}
            return {prefix: about} if prefix else about
        key = f"{prefix}.path" if prefix else "path"
        steps = {f"{key}[{number}]": step for number, step in enumerate(folder.split("/"))}
        return {key: folder, **_flat({key: names}), **steps}

    def _styled(self, parameters: Tree) -> Tree:
        return parameters if self.templates.is_go else _flat(parameters)


def _folders(top: Folder, patterns: Sequence[str]) -> set[str]:
    """Go's `path.Match` has no double star, and Argo CD passes over hidden folders."""
    return {
        each
        for pattern in patterns
        for each in top.folders(fixed_part(pattern))
        if matches_by_step(re.sub(r"\*+", "*", pattern), each) and "/." not in f"/{each}"
    }


def _files(top: Folder, patterns: Sequence[str]) -> set[str]:
    """These are patterns of `git ls-files`, for which a folder stands for all within it."""
    return {
        each
        for pattern in map(posixpath.normpath, patterns)
        for each in top.files(fixed_part(pattern))
        if matches(pattern, each) or each.startswith(f"{pattern}/")
    }


def _sets_in(top: Folder, path: str) -> list[Tree]:
    (data,) = documents_in(top.at(path)) or [{}]
    if not isinstance(data, dict | list):
        raise UsageError(f"{path} holds neither a mapping of parameters nor a list of them.")
    return mappings(data if isinstance(data, list) else [data])


def _flat(parameters: Tree) -> Tree:
    """Join nested keys with dots, and write each value as Go prints it."""
    return {
        ".".join(map(str, path)): _printed(value)
        for path, value in walk(parameters)
        if not isinstance(value, dict | list)
    }


def _printed(value: object) -> str:
    return "<nil>" if value is None else value if isinstance(value, str) else json.dumps(value)


def _normalized(name: str) -> str:
    return re.sub(r"[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")
