"""Reads each source of an Application, and joins their objects as Argo CD does."""

import functools
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kindpull._charts import hooks
from kindpull._charts.offline import OfflineCluster
from kindpull._charts.render import is_from_crds_folder
from kindpull._charts.template_edits import Lookups
from kindpull._config.assignments import Assignment
from kindpull._config.options import InlineValues, Options
from kindpull._host.errors import UsageError
from kindpull._host.text import read_text
from kindpull._objects.files import (
    MANIFEST_SUFFIXES,
    kustomization_at,
    may_be_a_manifest,
    read_manifests,
)
from kindpull._objects.manifests import NotKubernetes
from kindpull._objects.pull_secrets import DATA_KEYS
from kindpull._objects.resources import Resource
from kindpull._objects.trees import Tree, text, without
from kindpull._sources.argocd_files import Folder, matches
from kindpull._sources.argocd_kustomize import KustomizePart
from kindpull._sources.release import Contents, Read, Rendering
from kindpull._sources.source import NotFollowed

_SKIP_MARK = "+argocd:skip-file-rendering"


@dataclass(frozen=True)
class ChartPart:
    path: Path
    release: str
    values_files: tuple[Path | InlineValues, ...]
    assignments: tuple[Assignment, ...]
    namespace: str
    """What Helm is told, if that is not the destination's."""
    skips_crds: bool
    skips_tests: bool
    kube_version: str
    api_versions: frozenset[str]

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path,)

    def read(
        self, options: Options, offline: OfflineCluster, read: Read, replaced: frozenset[Hashable]
    ) -> Contents:
        own = replace(
            options,
            paths=self.paths,
            release=self.release,
            namespace=self.namespace or options.namespace,
            values_files=self.values_files,
            assignments=self.assignments,
        )
        target = replace(
            offline,
            version=self.kube_version or offline.version,
            api_versions=lambda: self.api_versions or offline.api_versions(),
        )
        return read(own, target, Rendering(post_render=_Synced(self, options.namespace, replaced)))


@dataclass(frozen=True)
class _Synced:
    """What is applied of the objects that Helm has rendered."""

    chart: ChartPart
    destination: str
    replaced: frozenset[Hashable]

    def __call__(self, rendered: list[Resource]) -> list[Resource]:
        kept = (
            replace(each, default_namespace=self.destination)
            for each in rendered
            if not (self.chart.skips_crds and is_from_crds_folder(each))
            if not (self.chart.skips_tests and "test" in hooks.events(each))
        )
        return _applied(kept, self.replaced)


@dataclass(frozen=True)
class DirectoryPart:
    paths: tuple[Path, ...]

    def read(self, options: Options) -> Contents:
        found, passed_over = list[Resource](), []
        for file in self.paths:
            try:
                if _SKIP_MARK not in read_text(file):
                    found += read_manifests(file, options.namespace).resources
            except NotKubernetes:
                passed_over.append(file)
        return Contents(manifests=found, passed_over=passed_over)


def directory_part(given: Tree, folder: Folder) -> DirectoryPart:
    include, exclude = text(given, "include") or "*", text(given, "exclude")
    if not folder.path.is_dir():
        raise NotFollowed(f"its path {folder.path} is not a folder")
    names = (
        folder.files() if given.get("recurse") else sorted(f.name for f in folder.path.iterdir())
    )
    files = []
    for name in (each for each in names if each.endswith((*MANIFEST_SUFFIXES, ".jsonnet"))):
        is_chosen = matches(include, name) and not matches(exclude, name)
        if not (is_chosen and (file := folder.at(name)).is_file()):
            continue
        if file.suffix == ".jsonnet":
            raise NotFollowed("kindpull does not run its Jsonnet")
        if may_be_a_manifest(file):
            if file.name == "Chart.yaml" or kustomization_at(file):
                raise NotFollowed(f"it takes {file} for a plain manifest")
            files.append(file)
    return DirectoryPart(tuple(files))


@dataclass(frozen=True)
class Parts:
    """A release has one chart whose values can be varied. Other charts count as manifests."""

    parts: Sequence[ChartPart | KustomizePart | DirectoryPart]
    missing: UsageError | None
    """Why a further source is not to be had."""

    @property
    def charts(self) -> list[ChartPart]:
        return [each for each in self.parts if isinstance(each, ChartPart)]

    @property
    def values_files(self) -> tuple[Path | InlineValues, ...]:
        return tuple(file for each in self.charts for file in each.values_files)

    @property
    def assignments(self) -> tuple[Assignment, ...]:
        return tuple(one for each in self.charts for one in each.assignments)

    def __call__(self, options: Options, offline: OfflineCluster, read: Read) -> Contents:
        if self.missing:
            raise self.missing
        main = next((c for c in self.charts if not (c.kube_version or c.api_versions)), None)
        nothing = replace(options, paths=(), values_files=(), assignments=())
        whole = functools.partial(read, nothing, offline, Rendering())
        result, manifests, passed_over = None, list[Resource](), list[Path]()
        replaced = frozenset[Hashable]()
        for part in reversed(self.parts):  # a later source replaces an earlier one's object
            if main and part is main:
                result = self._varied(main, options).read(options, offline, read, replaced)
                found = result.written
            else:
                if isinstance(part, ChartPart):
                    own = _as_manifests(part.read(options, offline, read, replaced))
                else:
                    own = part.read(options)
                found = _applied(own.manifests, replaced)
                manifests[:0], passed_over[:0] = found, own.passed_over
            replaced |= {_key(each) for each in found if text(each.body, "metadata", "name")}
        return replace(result or whole(), manifests=manifests, passed_over=passed_over)

    def _varied(self, chart: ChartPart, options: Options) -> ChartPart:
        """Add what a variant or a switch has added to the release's options."""
        return replace(
            chart,
            values_files=(*chart.values_files, *options.values_files[len(self.values_files) :]),
            assignments=(*chart.assignments, *options.assignments[len(self.assignments) :]),
        )


def _as_manifests(contents: Contents) -> Contents:
    found = []
    for chart in contents.charts:
        for each in chart.render(contents.values, lookups=Lookups(find_nothing=True)):
            label = f"{chart.chart.name}/{each.origin.label}"
            origin = replace(each.origin, label=label, chart=None, template="")
            found.append(replace(each, origin=origin))
    return Contents(manifests=found)


def _applied(resources: Iterable[Resource], replaced: frozenset[Hashable]) -> list[Resource]:
    return [_undecrypted(each) for each in resources if _key(each) not in replaced]


def _undecrypted(resource: Resource) -> Resource:
    """Argo CD does not know SOPS, so it sends a pull secret's ciphertext as its data."""
    is_encrypted = "sops" in resource.body and text(resource.body, "type") in DATA_KEYS
    return replace(resource, body=without(resource.body, "sops")) if is_encrypted else resource


def _key(resource: Resource) -> Hashable:
    return resource.group, resource.ref
