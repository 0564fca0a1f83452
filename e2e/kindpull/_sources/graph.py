"""All the releases of one input: their clusters, their names, and what each can use."""

import functools
import os
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from kindpull._objects.pull_secrets import DATA_KEYS
from kindpull._objects.resources import Resource
from kindpull._objects.trees import text
from kindpull._sources.clusters import place_of
from kindpull._sources.order import Order
from kindpull._sources.reading import located
from kindpull._sources.release import Contents, Release
from kindpull._sources.visibility import Visibility


@dataclass(frozen=True)
class Graph:
    given: Release
    """The input as the user gave it, before it was split into clusters."""
    releases: Sequence[Release]
    """One with no parent for each cluster of the input, and all that those deploy."""
    needed: Sequence[Release] = ()
    """The project's releases that the input needs."""

    def followed(self, parent: Release | None = None) -> Iterator[Release]:
        """Yield the releases beneath a parent that can be checked, each before its children."""
        tops = (each for each in self.releases if not each.parent)
        for each in self.children_of(parent) if parent else tops:
            if each.is_followed:
                yield each
                yield from self.followed(each)

    def children_of(self, release: Release) -> list[Release]:
        """Return them in the order of their holders, whether or not they are followed."""
        if not (children := {each.holder: each for each in self._order.children_of(release)}):
            return []
        return [children[each] for each in release.contents.written if each in children]

    def needed_by(self, release: Release) -> Sequence[Release]:
        return self.needed if release.options.needed else ()

    def contents_of(self, release: Release) -> Contents:
        """Return its contents, with the objects of other releases that it can use."""
        needed = (each.contents for each in self.needed_by(release))
        objects = [r for each in needed for r in (*each.dependencies, *each.written)]
        return self._visibility.contents_of(release, objects)

    def secrets_on(self, cluster: Hashable) -> Sequence[Resource]:
        """Return every Secret of a cluster, whatever it waits for."""
        return self._secrets.get(cluster, ())

    @functools.cached_property
    def value_holders(self) -> set[Hashable]:
        """The ids of the objects whose content is checked as the values of a release."""
        return {each.id for release in self.releases for each in release.value_holders}

    @functools.cached_property
    def has_a_pull_secret(self) -> bool:
        secrets = (each for own in self._secrets.values() for each in own)
        return any(text(each.body, "type") in DATA_KEYS for each in secrets)

    def name_of(self, release: Release) -> str:
        """Return `PARENT/NAME`. Namesakes add their folder, or else their namespace."""
        if not (release.parent and release.holder):
            return release.options.name
        above, own = self.name_of(release.parent), release.holder
        if self._is_the_input_itself(release):
            return above
        namesakes = self._holders[self.identity_of(release.parent), own.name]
        if len(set(map(_folder, namesakes))) > 1:
            return f"{above}/{own.name}@{_folder(own)}"
        has_several = len({each.namespace for each in namesakes}) > 1
        return f"{above}/{own.name}" + f"@{own.namespace}" * has_several

    def identity_of(self, release: Release) -> Hashable:
        """Return a value that all the forms of one release share, in any variant and cluster."""
        if not (release.parent and release.holder):
            return ()
        above, own = self.identity_of(release.parent), release.holder
        if self._is_the_input_itself(release):
            return above
        return above, release.options.namespace, own.ref, own.origin.label

    def _is_the_input_itself(self, release: Release) -> bool:
        """Tell whether it deploys only paths that were given, as a bootstrap does.

        Argo CD gives pods a namespace of its own, so those are a release of their own.
        """
        parent, holder, contents = release.parent, release.holder, release.contents
        if not (parent and holder) or parent.parent or contents.charts:
            return False
        if release.deployer.is_argo_cd and contents.inventory.templates:
            return False
        paths = {os.path.realpath(located(each)) for each in release.options.paths}
        deploys_itself = os.path.realpath(place_of(holder)) in paths
        return all(
            each in self._given
            or (deploys_itself and not self._given.isdisjoint(map(str, PurePath(each).parents)))
            for each in paths
        )

    @functools.cached_property
    def _given(self) -> set[str]:
        return {os.path.realpath(located(each)) for each in self.given.options.paths}

    @functools.cached_property
    def _order(self) -> Order:
        return Order(self.releases)

    @functools.cached_property
    def _visibility(self) -> Visibility:
        return Visibility(self.releases, self._order)

    @functools.cached_property
    def _holders(self) -> dict[Hashable, list[Resource]]:
        found: dict[Hashable, list[Resource]] = {}
        for each in self.releases:
            if each.parent and each.holder and each.is_followed:
                key = self.identity_of(each.parent), each.holder.name
                found.setdefault(key, []).append(each.holder)
        return found

    @functools.cached_property
    def _secrets(self) -> dict[Hashable, list[Resource]]:
        found: dict[Hashable, list[Resource]] = {}
        for each in self.releases:
            own = (r for r in each.contents.resources if r.is_a("Secret"))
            found.setdefault(each.cluster, []).extend(own)
        return found


def _folder(holder: Resource) -> PurePath:
    return PurePath(holder.origin.label).parent
