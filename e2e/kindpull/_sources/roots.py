"""Joins the roots that a search has found into clusters.

A root is a folder of deploying objects that nothing deploys. Roots are one cluster unless they
define the same object, which `clusters.py` decides. Flux's bootstrap is a whole cluster by itself.
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from kindpull._objects.files import helmfile_at, kustomization_at
from kindpull._sources.graph import Graph
from kindpull._sources.reading import located
from kindpull._sources.release_names import Found


def into_clusters(found: Sequence[Found], load: Callable[[Found], Graph]) -> list[Found]:
    """Return one release for each cluster, and each of the others as it is."""
    roots = [each for each in found if _is_a_root(each, load(each))]
    folders = {each.folder for each in roots} - {Path()}
    within = (each for each in found if not folders.isdisjoint(each.folder.parents))
    parts = [*roots, *(r for r in within if r not in roots and _may_join(r, load(r)))]
    if len(parts) < 2 or (graph := load(_joined(parts))).given.error:
        return list(found)
    clusters: dict[tuple[Found, ...], None] = {}
    for top in (each for each in graph.releases if not each.parent):
        places = {at for each in top.contents.written for at in each.origin.real_paths}
        clusters[tuple(each for each in parts if _has_any(each, places))] = None
    if len(clusters) > len(roots):  # many mixes of alternatives, which the check tells apart
        clusters = {tuple(parts): None}
    joined = {each for own in clusters for each in own}
    shared = {each for each in parts if sum(each in own for own in clusters) > 1}
    named = (_joined(own, [r for r in own if r not in shared]) for own in clusters if own)
    return [*named, *(each for each in found if each not in joined)]


def _is_a_root(found: Found, graph: Graph) -> bool:
    return _may_join(found, graph) and any(each.parent for each in graph.releases)


def _is_a_bootstrap(found: Found, graph: Graph) -> bool:
    """Tell whether a Flux Kustomization deploys the folder that it lies in."""
    own = found.folder.resolve()
    by_flux = (r for r in graph.releases if r.holder and r.holder.kind == "Kustomization")
    places = (located(path).resolve() for each in by_flux for path in each.options.paths)
    return any(own in (each, each.parent) for each in places)


def _may_join(found: Found, graph: Graph) -> bool:
    """What lies beneath a kustomization that does not list it is switched off."""
    is_off = any(map(kustomization_at, found.folder.parents))
    is_whole = found.chart_name or helmfile_at(found.paths[0]) or _is_a_bootstrap(found, graph)
    return not (is_whole or is_off or graph.given.error)


def _has_any(found: Found, places: set[Path]) -> bool:
    return any(located(each).resolve() in places for each in found.paths)


def _joined(parts: Sequence[Found], named_for: Sequence[Found] = ()) -> Found:
    words = Path(os.path.commonpath([Path(*each.words) for each in named_for or parts])).parts
    return Found(words or ("cluster",), tuple(p for each in parts for p in each.paths))
