"""Finds the object behind a `sourceRef` or a `chartRef`, and the files that it stands for."""

import functools
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from kindpull._charts import remote
from kindpull._config.options import Options
from kindpull._objects.placeholders import placeholder_in
from kindpull._objects.resources import Ref, Resource
from kindpull._objects.trees import Tree, mapping, mappings, strings, text
from kindpull._sources.flux_artifacts import generated, including
from kindpull._sources.flux_ignore import SourceFiles
from kindpull._sources.source import NotFollowed, Surroundings
from kindpull._sources.working_tree import is_this_repository, objects_in_repository, tree_with

_MAX_DEPTH = 5
_GENERATOR = "ArtifactGenerator"
_REVISIONS = ("commit", "name", "semver", "tag", "branch")
"""In the order in which Flux prefers them."""


def referred(reference: Tree, namespace: str, kind: str = "") -> Ref:
    own = text(reference, "namespace") or namespace
    return Ref(text(reference, "kind") or kind, own, text(reference, "name"))


def revision_of(repository: Tree) -> str:
    return next(filter(None, (text(repository, "ref", key) for key in _REVISIONS)), "master")


def require_known(what: str, *values: object) -> None:
    if unknown := placeholder_in(*values):
        raise NotFollowed(f"its {what} depends on {unknown}, which the input does not give")


@dataclass(frozen=True)
class Sources:
    """The sources that one deploying object can name."""

    holder: Resource
    around: Surroundings
    options: Options
    depth: int = 0

    def specs(self, wanted: Ref) -> list[Tree]:
        """Return its spec. If the cluster lacks it, return those of its likely namesakes."""
        named = [r for r in self.around.named(wanted.kind, wanted.name) if _is_a_source(r)]
        found = [each for each in named if each.namespace == wanted.namespace][:1]
        if not found:  # something that is not followed deploys it, and may set its namespace
            in_files = objects_in_repository(wanted.kind, self.holder, self.around.project)
            named += (r for r in in_files if r.name == wanted.name and _is_a_source(r))
            found = [each for each in named if each.namespace == wanted.namespace] or named
        return [mapping(each.body, "spec") for each in found]

    def spec(self, wanted: Ref) -> Tree:
        """Return nothing if the input lacks it, or if its namesakes name different things."""
        specs = self.specs(wanted)
        keys = ("url", "ref", "chart", "version")
        is_clear = all(each.get(key) == specs[0].get(key) for each in specs for key in keys)
        return specs[0] if specs and is_clear else {}

    def files(self, wanted: Ref, path: str) -> SourceFiles | None:
        """Return the files of a source that should have this path, if they can be had at all."""
        require_known("path", path)
        if self.depth > _MAX_DEPTH:
            raise NotFollowed("its sources are made from each other in a circle")
        if wanted.kind == "ExternalArtifact":
            return self._generated(wanted)
        if wanted.kind != "GitRepository":
            return None
        if own := self.in_working_tree(wanted, path):
            return own
        if not (url := text(spec := self.spec(wanted), "url")):
            return None
        require_known("repository", url, revision_of(spec))
        root = remote.checkout(url, revision_of(spec), self.options)
        return self._as_packed(root, spec, wanted.namespace)

    def in_working_tree(self, wanted: Ref, path: str) -> SourceFiles | None:
        """Return the files of a GitRepository, if it is the one that is being checked."""
        specs, project = self.specs(wanted) or [{}], self.around.project
        urls = {"" if placeholder_in(url := text(each, "url")) else url for each in specs}
        is_named = all(is_this_repository(url, self.holder, project) for url in urls)
        trees = [tree_with("." if is_named else path, url, self.holder, project) for url in urls]
        if is_named:  # the project may be a folder of it, which stands for its root
            trees = [tree_with(path, url, self.holder, project) or trees[0] for url in urls]
        if not (all(trees) and trees[0]):
            return None
        agreed = specs[0] if all(e.get("ignore") == specs[0].get("ignore") for e in specs) else {}
        return self._as_packed(trees[0].root, agreed, wanted.namespace)

    def _as_packed(self, root: Path, spec: Tree, namespace: str) -> SourceFiles:
        sparse = tuple(os.path.normpath(each) for _, each in strings(spec.get("sparseCheckout")))
        own = SourceFiles(root.resolve(), text(spec, "ignore"), sparse)
        others = []
        for each in mappings(spec, "include"):
            wanted = Ref("GitRepository", namespace, text(each, "repository", "name"))
            start, end = text(each, "fromPath"), text(each, "toPath") or wanted.name
            others.append((self._part(wanted, start), start, end))
        return including(own, others) if others else own

    def _generated(self, wanted: Ref) -> SourceFiles | None:
        """Its generator may be deployed by a release that has not been read yet."""
        found = _making(wanted, self.around.of_kind(_GENERATOR))[:1] or _making(
            wanted, objects_in_repository(_GENERATOR, self.holder, self.around.project)
        )
        if not found or any(copies != found[0][1] for _, copies in found):
            return None
        generator, copies = found[0]
        return generated(copies, functools.partial(self._by_alias, generator))

    def _by_alias(self, generator: Resource, alias: str, path: str) -> SourceFiles:
        for each in mappings(generator.body, "spec", "sources"):
            if text(each, "alias") == alias:
                return self._part(referred(each, generator.namespace), path)
        raise NotFollowed(f"its ArtifactGenerator has no source with the alias {alias}")

    def _part(self, wanted: Ref, path: str) -> SourceFiles:
        if not (found := replace(self, depth=self.depth + 1).files(wanted, path)):
            raise NotFollowed(f"its source is made from {wanted}, which kindpull cannot read")
        return found


def _making(wanted: Ref, generators: Iterable[Resource]) -> list[tuple[Resource, list[Tree]]]:
    """Return each generator that makes an artifact, with what it copies into that."""
    return [
        (generator, mappings(each, "copy"))
        for generator in generators
        for each in mappings(generator.body, "spec", "artifacts")
        if (generator.namespace, text(each, "name")) == (wanted.namespace, wanted.name)
    ]


def _is_a_source(resource: Resource) -> bool:
    return resource.group == "source.toolkit.fluxcd.io"
