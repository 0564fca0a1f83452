"""Which releases wait for which, by `dependsOn` and by Argo CD's sync waves."""

import functools
from collections.abc import Hashable, Sequence

from kindpull._charts.argo_cd import wave_of
from kindpull._sources.release import Release


class Order:
    def __init__(self, releases: Sequence[Release]) -> None:
        self._children: dict[Release, list[Release]] = {}
        self._by_holder: dict[Hashable, list[Release]] = {}
        self._waves: dict[Release, dict[int, list[Release]]] = {}
        for each in releases:
            if each.parent and each.holder:
                self._children.setdefault(each.parent, []).append(each)
                self._by_holder.setdefault((each.parent.cluster, each.holder.ref), []).append(each)
                waves = self._waves.setdefault(each.parent, {})
                waves.setdefault(wave_of(each.holder), []).append(each)
        self._before = functools.cache(self._find_before)

    def children_of(self, release: Release) -> Sequence[Release]:
        return self._children.get(release, ())

    def just_before(self, release: Release) -> list[Release]:
        """Return the releases of its `dependsOn`, and those of the wave before its own."""
        if not (release.parent and release.holder):
            return []
        cluster, waves = release.parent.cluster, self._waves[release.parent]
        named = [r for ref in release.depends_on for r in self._by_holder.get((cluster, ref), ())]
        earlier = [each for each in waves if each < wave_of(release.holder)]
        return named + waves[max(earlier)] if earlier else named

    def waits_for_pods(self, release: Release, of: Release) -> bool:
        """Tell whether one release is deployed only once the pods of another are ready."""
        return of.awaits_pods and of in self._before(release, True)

    def awaited_by(self, release: Release) -> set[Release]:
        """Return every release that is deployed before this one."""
        return self._before(release, False)

    def _find_before(self, release: Release, by_health: bool) -> set[Release]:
        found: set[Release] = set()
        due = [each for one in release.lineage for each in self.just_before(one)]
        while due:
            if (each := due.pop()) not in found:
                found.add(each)
                due += self.children_of(each) if each.awaits_pods or not by_health else ()
                due += (before for one in each.lineage for before in self.just_before(one))
        return found
