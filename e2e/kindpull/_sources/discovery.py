"""Finds the clusters and releases of a repository, for `kindpull check .` and `kindpull init`."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kindpull._charts.render import RenderError
from kindpull._config.options import Options
from kindpull._config.project import CHART_TESTING_VALUES
from kindpull._host.errors import UsageError
from kindpull._host.parallel import in_parallel
from kindpull._objects.files import chart_at, kustomization_at, may_be_a_manifest, read_manifests
from kindpull._objects.inventory import names_an_image
from kindpull._objects.manifests import NotKubernetes
from kindpull._objects.pods import is_workload
from kindpull._objects.trees import text
from kindpull._sources.graph import Graph
from kindpull._sources.layout import Layout, document_in, layout_of
from kindpull._sources.loading import Loader
from kindpull._sources.reading import located, source_of
from kindpull._sources.release_names import Found, as_name, as_tables
from kindpull._sources.roots import into_clusters
from kindpull._sources.values_files import assign

_DEPLOYS = re.compile(rb"(kustomize|helm)\.toolkit\.fluxcd\.io/v|argoproj\.io/v")
_DEPLOYS_A_FOLDER = re.compile(rb"kustomize\.toolkit\.fluxcd\.io/v|argoproj\.io/v")
_DEPLOYED_FOLDER = re.compile(rb"""\bpath["']?: *["']?\.?/?([\w./-]+)""")

Load = Callable[[Found], Graph]


@dataclass(frozen=True)
class Discovery:
    tables: list[dict[str, object]]
    """Each is what a `[[release]]` would hold."""
    left_out: list[str]
    """Each path that is not listed, with the reason."""


def discover(paths: Sequence[Path], shared: Options, loader: Loader) -> Discovery:
    """Find the releases beneath these paths. `shared` has the options that hold for all."""

    @functools.cache
    def load(found: Found) -> Graph:
        release = as_name([found.chart_name]) if found.chart_name else Options.release
        own = replace(shared, paths=found.paths, values_files=found.values, release=release)
        return loader.load(own)

    fence = loader.fenced(replace(shared, paths=tuple(paths))).fence
    layout = layout_of(paths, fence)
    used = layout.used(fence)
    unused = layout.unused_files(fence)
    loose = [f for f in unused if f.parent not in layout.kustomizations]
    loose = [each for each in loose if used.isdisjoint(each.parents)]
    manifests = list(filter(may_be_a_manifest, loose))
    charts = [c for c in layout.charts if text(document_in(c / "Chart.yaml"), "type") != "library"]
    environments, unmatched = assign(sorted({*loose} - {*manifests}), charts)
    found = [
        *(Found(each.parent.parts, (each,)) for each in layout.helmfiles if each not in used),
        *(Found(f.parts, (f,)) for f in layout.kustomizations if _is_an_overlay(f, used)),
        *_plain_folders(manifests, layout),
        *(f for chart in charts for f in _of_a_chart(chart, environments.get(chart, {}), used)),
    ]
    kept, deployed = _not_deployed(found, load, _likely_roots_first(layout))
    notes = [*layout.left_out]
    taken = {path for each in found for path in each.paths}
    notes += (
        f"{each}, which the chart or kustomization that it lies in does not use"
        for each in unused
        if each not in taken and _real(each) not in deployed and _has_a_workload(each)
    )
    notes += (
        f"{each}, which looks like values and suits no one chart"
        for each in unmatched
        if _real(each) not in deployed
    )
    for each in [each for each in kept if each.chart_name and not each.values]:
        if environments.get(each.paths[0]) and _needs_values(each, load):
            notes.append(f"{each.paths[0]} with its default values, which do not render")
            kept.remove(each)
    releases = [
        _whole_folder(each, layout) for each in into_clusters(kept, load) if _has_pods(each, load)
    ]
    if not releases:
        raise UsageError(
            f"There is no chart, kustomization or workload beneath {', '.join(map(str, paths))}.",
            "Run this at the repository's root.",
        )
    return Discovery(as_tables(releases), notes)


def _is_an_overlay(folder: Path, used: Collection[Path]) -> bool:
    kind = text(document_in(kustomization_at(folder) or folder), "kind")
    return folder not in used and kind != "Component"


def _plain_folders(files: Sequence[Path], layout: Layout) -> Iterator[Found]:
    """Yield the manifests of each folder, but not a chart's examples."""
    folders: dict[Path, list[Path]] = {}
    for file in files:
        if set(layout.charts).isdisjoint(file.parents) and _is_a_manifest(file):
            folders.setdefault(file.parent, []).append(file)
    return (Found(folder.parts, tuple(own)) for folder, own in folders.items())


def _is_a_manifest(file: Path) -> bool:
    try:
        return bool(read_manifests(file, "default").resources)
    except UsageError as error:
        return not isinstance(error, NotKubernetes)


def _has_a_workload(file: Path) -> bool:
    with contextlib.suppress(UsageError):
        objects = read_manifests(file, "default").resources if may_be_a_manifest(file) else []
        return any(map(is_workload, objects))
    return False


def _of_a_chart(
    chart: Path, environments: dict[str, list[Path]], used: Collection[Path]
) -> Iterator[Found]:
    name = text(document_in(chart / "Chart.yaml"), "name") or chart.name
    if chart not in used:
        yield Found((*chart.parent.parts, name), (chart,), (), name)
    for label, values in environments.items():
        yield Found((*chart.parent.parts, f"{name}-{label}"), (chart,), tuple(values), name)


def _likely_roots_first(layout: Layout) -> Callable[[Found], tuple[bool, ...]]:
    """The order changes no result. It spares reading by itself what a root deploys."""
    texts = {each: each.read_bytes() for each in layout.files if may_be_a_manifest(each)}
    holders = [file for file, content in texts.items() if _DEPLOYS_A_FOLDER.search(content)]
    named = {f: {Path(p.decode()) for p in _DEPLOYED_FOLDER.findall(texts[f])} for f in holders}
    deploying = {at for file, own in named.items() if own for at in (file, *file.parents)}
    targets = set[Path]().union(*named.values()) - {Path()}

    def rank(found: Found) -> tuple[bool, ...]:
        first = found.paths[0]
        if found.chart_name:
            templates = (f for f in first.glob("templates/**/*") if f.is_file())
            is_last = not any(_DEPLOYS.search(each.read_bytes()) for each in templates)
            return is_last, is_last, False
        is_bootstrap = os.access(first / "gotk-sync.yaml", os.F_OK)
        may_deploy = first in layout.helmfiles or not deploying.isdisjoint(found.paths)
        is_named = not (is_bootstrap or targets.isdisjoint((first, *first.parents)))
        return False, not may_deploy, is_named

    return rank


def _not_deployed(
    found: Sequence[Found], load: Load, rank: Callable[[Found], tuple[bool, ...]]
) -> tuple[list[Found], set[str]]:
    """Return what no other deploys, and the real paths that those deploy.

    Of releases that deploy each other, one stays.
    """
    deploys: dict[Found, set[str]] = {}

    def less_deployed(one: Found) -> Found | None:
        others = [paths for each, paths in deploys.items() if each != one]
        left = [p for p in one.values[-1:] or one.paths if not any(_real(p) in o for o in others)]
        return (one if one.values else replace(one, paths=tuple(left))) if left else None

    ranks = {each: rank(each) for each in found}
    for level in sorted(set(ranks.values())):
        due = list(filter(None, (less_deployed(each) for each in found if ranks[each] == level)))
        graphs = in_parallel(functools.partial(load, each) for each in due)
        deploys |= zip(due, map(_deployed_by, graphs), strict=True)
    for each in reversed(list(deploys)):
        if (left := less_deployed(each)) != each:
            del deploys[each]
            deploys |= {left: _deployed_by(load(left))} if left else {}
    return list(deploys), set[str]().union(*deploys.values())


def _deployed_by(graph: Graph) -> set[str]:
    options = [each.options for each in graph.releases if each.parent]
    named = (at for each in options for at in (*each.paths, *each.values_files))
    return {_real(each) for each in named if isinstance(each, Path)}


def _real(path: Path) -> str:
    return os.path.realpath(located(path))


def _needs_values(chart: Found, load: Load) -> bool:
    has_variants = any(chart.paths[0].glob(CHART_TESTING_VALUES))
    return not has_variants and isinstance(load(chart).given.error, RenderError)


def _has_pods(found: Found, load: Load) -> bool:
    """A chart may have them behind a switch, and what cannot be read may have any."""
    given = load(found).given
    if found.chart_name or given.error:
        return True
    return any(map(source_of, given.contents.written)) or names_an_image(given.contents.resources)


def _whole_folder(found: Found, layout: Layout) -> Found:
    """Name a folder in place of its files if it holds nothing else, so that new files count."""
    everything = (*layout.charts, *layout.kustomizations, *layout.helmfiles, *layout.files)

    def shortened(folder: Path) -> Iterable[Path]:
        own = [each for each in found.paths if each.parent == folder]
        is_plain = folder.parts and all(each in layout.files and not chart_at(each) for each in own)
        is_all = is_plain and all(each in own for each in everything if folder in each.parents)
        return [folder] if is_all else own

    folders = dict.fromkeys(each.parent for each in found.paths)
    return replace(found, paths=tuple(each for folder in folders for each in shortened(folder)))
