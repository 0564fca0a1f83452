"""Finds the releases that Flux never applies, because what they depend on never gets ready."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from kindpull._objects.placeholders import placeholder_in
from kindpull._objects.resources import Ref
from kindpull._sources.gaps import Gap, Reason
from kindpull._sources.order import Order
from kindpull._sources.release import Contents, Release

_OF_A_BOOTSTRAP = Ref("GitRepository", "flux-system", "flux-system")


def without_stalled(releases: Sequence[Release]) -> list[Release]:
    """Leave each such release unchecked, and drop those that it would deploy."""
    if not (waiting := [each for each in releases if _is_waiting(each)]):
        return list(releases)
    order, whole = Order(releases), _whole_clusters(releases)
    held = {
        (each.parent.cluster, each.holder.ref) for each in releases if each.parent and each.holder
    }
    stalled: dict[Release, Release] = {}
    for each in waiting:
        assert each.parent
        cluster = each.parent.cluster
        known = (ref for ref in each.depends_on if not placeholder_in(ref.name, ref.namespace))
        absent = [ref for ref in known if (cluster, ref) not in held]
        if absent and cluster in whole:
            lacking = f"{absent[0].kind} {absent[0].namespace}/{absent[0].name}"
            stalled[each] = _unchecked(each, f"it depends on {lacking}, which its cluster lacks")
        elif _waits_for_itself(each, order):
            stalled[each] = _unchecked(each, "its dependsOn leads back to it")
    kept = (r for r in releases if not (r.parent and any(p in stalled for p in r.parent.lineage)))
    return [stalled.get(each, each) for each in kept]


def _is_waiting(release: Release) -> bool:
    return bool(release.depends_on) and release.is_followed and _is_of_flux(release)


def _is_of_flux(release: Release) -> bool:
    return bool(release.holder and release.holder.group.endswith(".toolkit.fluxcd.io"))


def _whole_clusters(releases: Sequence[Release]) -> set[Hashable]:
    """Return those that were given from their bootstrap, and have no folder that was not read."""
    given: set[Hashable] = {
        each.cluster
        for each in releases
        for r in each.contents.written
        if r.ref == _OF_A_BOOTSTRAP or (each.holder and r.ref == each.holder.ref)
    }
    unread = (each for each in releases if each.error or not each.is_followed)
    templated = {
        each.cluster for each in releases for r in each.contents.written if r.kind == "ResourceSet"
    }
    folders = (r for r in unread if not (r.holder and r.holder.kind == "HelmRelease"))
    return given - templated - {each.cluster for each in folders}


def _waits_for_itself(release: Release, order: Order) -> bool:
    found, due = set[Release](), [release]
    while due:
        each = due.pop()
        named = (r for r in order.just_before(each) if r not in found)
        new = [r for r in named if r.holder and r.holder.ref in each.depends_on]
        found.update(new)
        due += new
    return release in found


def _unchecked(release: Release, why: str) -> Release:
    gap = Gap(Reason.NOT_FOLLOWED, f"Flux would never apply it: {why}", "Correct its dependsOn.")
    return replace(release, contents=Contents(), error=None, is_followed=False, gap=gap)
