"""Decides which cluster each object of the user's input is meant for.

Two folders or files are rivals if both define the same object, as each cluster's `flux-system`
GitRepository is. Rivals are different clusters. What lies beside them belongs to each.
"""

import itertools
import math
import os
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from pathlib import Path

from kindpull._host.errors import UsageError
from kindpull._host.text import STANDARD_INPUT
from kindpull._objects.managed_secrets import bears_on_pull_secrets
from kindpull._objects.pods import is_workload
from kindpull._objects.policies.reading import may_change_pulls
from kindpull._objects.resources import Resource, stub
from kindpull._sources.reading import located, source_of
from kindpull._sources.release import Release

MAX_CLUSTERS = 200

Objects = Sequence[Resource]


def place_of(resource: Resource) -> Path:
    """Return the chart or the file that an object comes from."""
    origin = resource.origin.entry
    return _absolute(origin.chart or origin.file or STANDARD_INPUT)


def split_into_clusters(
    objects: Objects,
    paths: Sequence[Path],
    deploys: Mapping[Resource, Sequence[Path]],
    top: Path,
    *,
    has_values: bool,
) -> list[Objects]:
    """Return the objects that are applied directly, once for each cluster.

    `deploys` has the paths that each deploying object leads to. The objects in those are left out,
    because they are read with that object's release. Those that nothing deploys come last, as
    clusters of their own. `top` is the repository's folder.
    """
    deployers = _deployers(objects, deploys)
    bootstraps = {each for each in deploys if _deploys_all_that_deploy_it(each, deployers)}
    deployed = {each for each in objects if deployers[each] and each not in bootstraps}
    if has_values:  # then a chart is checked with the user's own values too
        deployed = {each for each in deployed if not each.origin.chart}
    rooted = {each for each in objects if bootstraps.intersection(deployers[each])}
    of_flux = {each for each in bootstraps if each.kind == "Kustomization"}
    for path in map(_absolute, map(located, paths)):
        own = [each for each in objects if place_of(each).is_relative_to(path)]
        if of_flux.isdisjoint(own):  # a bootstrap says all that its cluster has
            rooted.update(_rooted(path, own, lambda r: bool(deployers[r]), top, is_named=True))
    clusters = _clusters([each for each in objects if each in rooted])
    clusters += _clusters([r for r in objects if r not in rooted and r not in deployed])
    kept = ({each for each in cluster if each not in deployed} for cluster in clusters)
    in_order = (tuple(each for each in objects if each in own) for own in kept if own)
    return list(dict.fromkeys(in_order))


def repeated_workloads(releases: Sequence[Release]) -> list[Resource]:
    """Return each workload that two deploying objects lead to, as if it stood beside them."""
    found: dict[Hashable, dict[Resource, Resource]] = {}
    for release in releases:
        holders = [each.holder for each in release.lineage if each.holder]
        for each in filter(is_workload, release.contents.written if holders else ()):
            place = f"{each.namespace} on {release.cluster[1:]}"
            mark = Resource(
                stub(each.api_version, each.kind, each.name, place), holders[-1].origin, ""
            )
            found.setdefault((release.cluster, each.ref), {})[holders[-1]] = mark
    return [mark for own in found.values() if len(own) > 1 for mark in own.values()]


def _deployers(
    objects: Objects, deploys: Mapping[Resource, Sequence[Path]]
) -> dict[Resource, list[Resource]]:
    """Return, for each object, the deploying objects whose paths hold it."""
    by_place: dict[str, list[Resource]] = {}
    for holder, paths in deploys.items():
        for path in paths:
            by_place.setdefault(os.path.realpath(located(path)), []).append(holder)
    real = {place: os.path.realpath(place) for place in set(map(place_of, objects))}
    return {each: by_place.get(real[place_of(each)], []) for each in objects}


def _deploys_all_that_deploy_it(holder: Resource, deployers: Mapping[Resource, Objects]) -> bool:
    """Tell whether it is a bootstrap, or one of a circle that nothing else deploys."""

    def above(start: Resource) -> set[Resource]:
        found, due = set[Resource](), list(deployers[start])
        while due:
            if (each := due.pop()) not in found:
                found.add(each)
                due += deployers[each]
        return found

    own = above(holder)
    return holder in own and all(holder in above(each) for each in own)


def _rooted(
    folder: Path,
    objects: Objects,
    is_deployed: Callable[[Resource], bool],
    top: Path,
    *,
    is_named: bool = False,
) -> Iterator[Resource]:
    """Yield the objects of each root: a topmost folder of deploying objects that nothing deploys.

    A folder with no deploying object is a root only if the user named it.
    """
    entries = _entries(folder, objects)
    files = [r for at, own in entries.items() for r in own if place_of(r) in (at, folder)]
    holders = {each for each in objects if source_of(each) and not is_deployed(each)}
    is_beside_one = not holders.isdisjoint(files)
    is_one_cluster = bool(holders) and not _rivals(_by_place(objects))
    is_whole = (is_one_cluster and (is_beside_one or folder != top)) or (is_named and not holders)
    if is_whole and not any(map(is_deployed, objects)):
        yield from objects
    elif holders:
        yield from (each for each in files if is_beside_one and not is_deployed(each))
        for at, own in entries.items():
            if own[0] not in files:
                yield from _rooted(at, own, is_deployed, top)


def _clusters(objects: Objects) -> list[Objects]:
    places = _by_place(objects)
    if len(places) < 2 or not _rivals(places):
        return [objects] if objects else []
    entries = _entries(Path(os.path.commonpath(list(places))), objects)
    choices = [
        _merged([cluster for at in group for cluster in _clusters(entries[at])])
        for group in _connected(entries, _rivals(entries))
    ]
    if math.prod(map(len, choices)) > MAX_CLUSTERS:
        raise UsageError(
            f"The input has so many folders that define the same objects that they make over "
            f"{MAX_CLUSTERS} clusters.",
            "Name the folders of one cluster, or give each cluster a [[release]].",
        )
    return [list(itertools.chain(*each)) for each in itertools.product(*choices)]


def _merged(rivals: Sequence[Objects]) -> list[Objects]:
    """Rivals that give no pod a secret change nothing for each other, so one check will do."""
    giving = [
        any(source_of(r) or bears_on_pull_secrets(r) or may_change_pulls(r) for r in each)
        for each in rivals
    ]
    plain = (r for each, gives in zip(rivals, giving, strict=True) if not gives for r in each)
    return [*itertools.compress(rivals, giving), *filter(None, [list(dict.fromkeys(plain))])]


def _rivals(entries: Mapping[Path, Objects]) -> list[Collection[Path]]:
    """Return each set of entries that define the same object.

    Many folders of one cluster repeat a Namespace or a Role word for word, so an exact copy counts
    only if it is a workload, or an object of Flux or Argo CD.
    """
    namesakes: dict[Hashable, dict[Path, Resource]] = {}
    for at, own in entries.items():
        for each in own:
            namesakes.setdefault((each.group, each.ref), {})[at] = each
    return [
        found.keys()
        for found in namesakes.values()
        for first, *others in [found.values()]
        if others and (_is_never_repeated(first) or any(r.body != first.body for r in others))
    ]


def _is_never_repeated(resource: Resource) -> bool:
    return is_workload(resource) or resource.group.endswith((".fluxcd.io", "argoproj.io"))


def _connected(entries: Collection[Path], rivals: Sequence[Collection[Path]]) -> list[list[Path]]:
    """Group the entries so that each one is with its rivals, and with theirs."""
    groups = {each: {each} for each in entries}
    for own in rivals:
        joined = set[Path]().union(*(groups[each] for each in own))
        groups |= dict.fromkeys(joined, joined)
    return [sorted(each) for each in dict.fromkeys(map(frozenset, groups.values()))]


def _by_place(objects: Objects) -> dict[Path, list[Resource]]:
    found: dict[Path, list[Resource]] = {}
    for each in objects:
        found.setdefault(place_of(each), []).append(each)
    return found


def _entries(folder: Path, objects: Objects) -> dict[Path, list[Resource]]:
    """Group objects by the file or subfolder of this folder that holds them."""
    found: dict[Path, list[Resource]] = {}
    for place, own in _by_place(objects).items():
        found.setdefault(Path(*place.parts[: len(folder.parts) + 1]), []).extend(own)
    return found


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (it must not follow links)
