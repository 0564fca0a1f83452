"""An Application, read as Argo CD's repository server reads it."""

import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kindpull._charts.remote import RemoteChart, supply
from kindpull._config.options import Options
from kindpull._host.errors import FetchError, NotHere
from kindpull._objects.files import chart_at, kustomization_at
from kindpull._objects.resources import Resource
from kindpull._objects.trees import Tree, mapping, mappings, merge_patched, text
from kindpull._sources.argocd_files import Folder, Repositories, documents_in
from kindpull._sources.argocd_helm import chart_part
from kindpull._sources.argocd_kustomize import KustomizePart, kustomize_part
from kindpull._sources.argocd_parts import ChartPart, DirectoryPart, Parts, directory_part
from kindpull._sources.argocd_sets import follow_set
from kindpull._sources.argocd_variables import expanded
from kindpull._sources.deployer import ARGO_CD
from kindpull._sources.release import Release, Rendering
from kindpull._sources.source import NotFollowed, Source, Surroundings

_OWN_CLUSTER = ("https://kubernetes.default.svc", "in-cluster")
_TOOLS = ("helm", "kustomize", "directory")


def _follow(release: Release, holder: Resource, around: Surroundings) -> Release:
    spec = mapping(holder.body, "spec")
    only = mapping(spec, "sourceHydrator", "drySource") or mapping(spec, "source")
    sources = mappings(spec, "sources") or [only]
    application = _Application(
        holder, sources, Repositories(holder, around.project), release.options
    )
    found, missing = [], []
    for source in sources:
        if source.get("path") or source.get("chart") or not source.get("ref"):
            try:
                found.append(application.part(source))
            except (NotHere, FetchError) as error:
                missing.append(error)
    if missing and not found:
        raise missing[0]
    parts = Parts(tuple(found), next(iter(missing), None))
    cluster = text(spec, "destination", "server").rstrip("/") or text(spec, "destination", "name")
    release = release.sent_to("" if cluster in _OWN_CLUSTER else cluster).followed_to(
        [path for each in found for path in each.paths],
        release=parts.charts[0].release if parts.charts else release.options.release,
        namespace=text(spec, "destination", "namespace") or "default",
        values_files=parts.values_files,
        assignments=parts.assignments,
    )
    return replace(
        release,
        deployer=ARGO_CD,
        rendering=Rendering(combine=parts),
        remote_charts=tuple(filter(None, map(_remote_chart, sources))),
    )


@dataclass(frozen=True)
class _Application:
    holder: Resource
    sources: Sequence[Tree]
    repositories: Repositories
    options: Options

    def part(self, source: Tree) -> ChartPart | KustomizePart | DirectoryPart:
        _refuse_a_plugin(source)
        folder = self._folder(source)
        for patch in self._overrides(folder):
            source = merge_patched(source, {key: patch[key] for key in patch.keys() & {*_TOOLS}})
            _refuse_a_plugin(patch)
        expand = functools.partial(expanded, self.holder, source, folder)
        match _tool(source, folder.path):
            case "helm":
                helm = mapping(source, "helm")
                return chart_part(helm, folder, self.holder, self._referenced, expand)
            case "kustomize":
                return kustomize_part(mapping(source, "kustomize"), folder, expand)
        return directory_part(mapping(source, "directory"), folder)

    def _folder(self, source: Tree) -> Folder:
        url, revision, path = (text(source, key) for key in ("repoURL", "targetRevision", "path"))
        wanted = _remote_chart(source)
        if not wanted:
            try:
                return self._in_git(source, path)
            except NotHere:
                if "helm" not in source:
                    raise
                wanted = RemoteChart(Path(path.strip("./") or url).name, revision, url, path or ".")
        return Folder(supply(wanted, self.options), "", self.options.fence)

    def _in_git(self, source: Tree, path: str) -> Folder:
        url, revision = text(source, "repoURL"), text(source, "targetRevision")
        folder = replace(self.repositories.top(url, revision, [path], self.options), within=path)
        if not os.access(folder.path, os.F_OK):
            raise NotFollowed(f"its repository has no {path}")
        return folder

    def _referenced(self, name: str) -> Folder | None:
        """Return the repository that a path such as `$values/prod.yaml` counts from."""
        reference, _, path = name.partition("/")
        for source in (each for each in self.sources if reference == f"${text(each, 'ref')}"):
            url = text(source, "repoURL")
            signs = [text(each, "path") for each in self.sources if text(each, "repoURL") == url]
            signs.append(path.partition("/")[0])
            return self.repositories.top(url, text(source, "targetRevision"), signs, self.options)
        return None

    def _overrides(self, folder: Folder) -> Iterator[Tree]:
        for name in (".argocd-source.yaml", f".argocd-source-{self.holder.name}.yaml"):
            if (file := folder.at(name)).is_file():
                yield from map(mapping, documents_in(file))


def _remote_chart(source: Tree) -> RemoteChart | None:
    """A Helm repository with no scheme is an OCI registry. An `oci://` source names its chart."""
    url, name = text(source, "repoURL").rstrip("/"), text(source, "chart")
    version = text(source, "targetRevision")
    if name:
        address, _, name = f"{url if '://' in url else f'oci://{url}'}/{name}".rpartition("/")
        return RemoteChart(name, version, address if url else "")
    address, _, name = url.rpartition("/")
    return RemoteChart(name, version, address) if url.startswith("oci://") else None


def _tool(source: Tree, path: Path) -> str:
    """A source's options name its tool. Without any, its files do, and kustomize comes first."""
    named = [each for each in _TOOLS if any(mapping(source, each).values())]
    if len(named) > 1:
        raise NotFollowed(f"Argo CD refuses a source with both {named[0]} and {named[1]} options")
    found = "kustomize" if kustomization_at(path) else "helm" if chart_at(path) else "directory"
    return next(iter(named), found)


def _refuse_a_plugin(source: Tree) -> None:
    if source.get("plugin") is not None:
        raise NotFollowed("kindpull does not run its plugin")


SOURCE = Source(
    follows={("argoproj.io", "Application"): _follow, ("argoproj.io", "ApplicationSet"): follow_set}
)
