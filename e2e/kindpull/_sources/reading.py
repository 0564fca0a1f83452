"""Reads the paths of one release. Bad input is found here, before any cluster starts."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kindpull._charts.offline import OfflineCluster, as_capabilities
from kindpull._charts.values import Values, load_values
from kindpull._config.options import Options
from kindpull._host.errors import UsageError
from kindpull._host.text import STANDARD_INPUT
from kindpull._objects.definitions import custom_kinds
from kindpull._objects.files import chart_at, read_manifests
from kindpull._objects.resources import Resource
from kindpull._sources import argocd, flux, helm, helmfile, kustomize
from kindpull._sources.release import Contents, Rendering
from kindpull._sources.source import Source

SOURCES: list[Source] = [helm.SOURCE, kustomize.SOURCE, helmfile.SOURCE, flux.SOURCE, argocd.SOURCE]
"""A path that none of these finds holds plain manifests."""


def source_of(holder: Resource) -> Source | None:
    """Return the source that follows this object, if it deploys a release."""
    return next((each for each in SOURCES if (holder.group, holder.kind) in each.follows), None)


def located(path: Path) -> Path:
    """Return the chart's folder or the kustomization's file for a path, or else the path."""
    return next(filter(None, (each.finds(path) for each in SOURCES)), path)


def read_contents(
    options: Options,
    values: Values,
    offline: OfflineCluster,
    served: Collection[tuple[str, str]] = (),
    rendering: Rendering | None = None,
) -> Contents:
    """`served` holds the API versions and kinds that other releases have defined by then."""

    def read_part(own: Options, target: OfflineCluster, how: Rendering) -> Contents:
        given = load_values(own.values_files, own.assignments)
        return read_contents(own, given, target, served, how)

    if rendering and rendering.combine:
        return rendering.combine(options, offline, read_part)
    build, post_render = (rendering.build, rendering.post_render) if rendering else (None, None)
    paths = dict.fromkeys(map(located, options.paths))
    own = [_read(path, options) for path in paths if not build or chart_at(path)]
    own += [build(options)] if build else []
    charts = [replace(chart, post_render=post_render) for each in own for chart in each.charts]
    sets_keys = options.secret_keys or options.find_keys
    if not charts and (options.values_files or options.assignments or sets_keys):
        raise UsageError(
            "-f, --set, --find-keys and --secret-key are for a chart, and no path names one."
        )
    dependencies = list(map(as_dependency, _dependencies(options, offline)))
    # Helm installs a chart's definitions before it asks what the cluster serves.
    defined = custom_kinds([*dependencies, *(r for each in charts for r in each.definitions())])
    capabilities = offline.api_versions() | as_capabilities([*served, *defined])
    target = replace(offline, api_versions=lambda: capabilities)
    charts = [replace(each, target=target) for each in charts]
    applied = [_read(path, options) for path in options.apply]
    if any(each.charts for each in applied):
        raise UsageError("--apply takes manifests or a kustomization.", "Name a chart as a PATH.")
    return Contents(
        values,
        charts,
        dict(helm.drafts(charts, values, options)),
        [each for part in own for each in part.manifests],
        [each for part in applied for each in part.manifests],
        dependencies,
        [each for part in own + applied for each in part.passed_over],
    )


def as_dependency(resource: Resource) -> Resource:
    return replace(resource, origin=replace(resource.origin, is_dependency=True))


def _read(path: Path, options: Options) -> Contents:
    for source in SOURCES:
        if found := source.finds(path):
            return source.reads(found, options)
    if path != STANDARD_INPUT:
        options.fence.require_beneath(path)
    files = read_manifests(path, options.namespace)
    return Contents(manifests=files.resources, passed_over=files.passed_over)


def _dependencies(options: Options, offline: OfflineCluster) -> Iterator[Resource]:
    """Read what `--with` names. A chart gets its default values, and its own name."""
    for path in options.dependencies:
        contents = _read(path, options)
        found: Sequence[Resource] = contents.manifests
        for each in contents.charts:
            own = replace(each, release=each.chart.name, target=offline, prefix=f"{path}/")
            found = own.render(Values())
        if not found:
            raise UsageError(f"--with: {path} holds no Kubernetes object.")
        yield from found
