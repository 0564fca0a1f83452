"""All the releases of one input: their clusters, their names, and what each can use."""

import collections
import functools
import os
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from kindpull._objects.chart_references import chart_references, is_a_given_folder
from kindpull._objects.resources import Ref, Resource
from kindpull._sources.clusters import place_of
from kindpull._sources.order import Order
from kindpull._sources.policy_objects import PolicyObjects
from kindpull._sources.pull_secret_files import is_pull_secret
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
    in_files: Sequence[Resource] = ()
    """The pull secrets in the folders that the input was read from, deployed or not."""
    old: "Graph | None" = None
    """The version that it is upgraded from."""

    def old_form_of(self, release: Release) -> Release | None:
        """Return the old release that the same objects deploy, from the most similar files."""
        followed = self.old.followed() if self.old else ()
        namesakes = [each for each in followed if _deployers(each) == _deployers(release)]
        if len(namesakes) < 2:
            return next(iter(namesakes), None)
        return max(namesakes, key=lambda each: len(_places(each) & _places(release)))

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

    def unfollowed(self, parent: Release) -> list[Release]:
        """Return its children that are not checked. A PATH may stand for a remote folder."""
        paths = () if parent.parent else parent.options.paths

        def is_given(child: Release) -> bool:
            named = list(chart_references(child.holder)) if child.holder else []
            given = (is_a_given_folder(each, paths, parent.contents.written) for each in named)
            return not child.may_hold_more and bool(named) and all(given)

        return [
            each for each in self.children_of(parent) if not (each.is_followed or is_given(each))
        ]

    def needed_by(self, release: Release) -> Sequence[Release]:
        return self.needed if release.options.needed else ()

    def contents_of(self, release: Release) -> Contents:
        """Return its contents, with the objects of other releases that it can use."""
        needed = (each.contents for each in self.needed_by(release))
        objects = [r for each in needed for r in (*each.dependencies, *each.written)]
        return self._visibility.contents_of(release, objects)

    @functools.cached_property
    def policy_objects(self) -> PolicyObjects:
        return PolicyObjects(self.releases, self._order)

    @functools.cached_property
    def value_holders(self) -> set[Hashable]:
        """The ids of the objects whose content is checked as the values of a release."""
        return {each.id for release in self.releases for each in release.value_holders}

    @functools.cached_property
    def pull_secrets(self) -> list[Resource]:
        """Every pull secret that the input defines, on any cluster or on none."""
        contents = dict.fromkeys(r.contents for r in (self.given, *self.releases, *self.needed))
        objects = (r for each in contents for r in (*each.resources, *each.dependencies))
        return [*filter(is_pull_secret, objects), *self.in_files]

    @property
    def defines_a_pull_secret(self) -> bool:
        return bool(self.pull_secrets)

    def pull_secrets_on(self, cluster: Hashable) -> list[Resource]:
        """Return those of one cluster, whatever they wait for."""
        return [r for r in self._on[cluster] if r.is_a("Secret") and is_pull_secret(r)]

    def has_account(self, account: Ref, cluster: Hashable) -> bool:
        return any(each.ref == account for each in self._on[cluster])

    def listed_in(self, namespace: str, cluster: Hashable) -> set[str]:
        """Return the names of the pull secrets that the pods of one namespace list."""
        return self._listed.get((cluster, namespace), set())

    def may_deploy(self, secret: str, cluster: Hashable) -> Resource | None:
        """Return an object that is not followed, if it may deploy a file with this secret."""
        read = {r.origin.file for each in self._on.values() for r in each if r.name == secret}
        if any(r.name == secret and r.origin.file not in read for r in self.in_files):
            return next(
                (r.holder for r in self.releases if r.may_hold_more and r.cluster == cluster), None
            )
        return None

    def name_of(self, release: Release) -> str:
        """Return `PARENT/NAME`. Namesakes add their folder, or else their namespace."""
        if not (release.parent and release.holder):
            return release.options.name
        above, own = self.name_of(release.parent), release.holder
        if release in self._named_as_the_input:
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
        if release in self._named_as_the_input:
            return above
        return above, release.options.namespace, own.ref, own.origin.entry.label

    def _is_the_input_itself(self, release: Release) -> bool:
        """Tell whether it deploys only paths that were given, as a bootstrap does.

        Argo CD gives pods a namespace of its own, so those are a release of their own.
        """
        parent, holder, contents = release.parent, release.holder, release.contents
        if not (parent and holder and release.is_followed) or parent.parent or contents.charts:
            return False
        if release.error or (release.deployer.is_argo_cd and contents.inventory.templates):
            return False
        paths = {os.path.realpath(located(each)) for each in release.options.paths}
        deploys_itself = os.path.realpath(place_of(holder)) in paths
        return bool(paths) and all(
            each in self._given
            or (deploys_itself and not self._given.isdisjoint(map(str, PurePath(each).parents)))
            for each in paths
        )

    @functools.cached_property
    def _named_as_the_input(self) -> set[Release]:
        return set(filter(self._is_the_input_itself, self.releases))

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
            if each.parent and each.holder:
                key = self.identity_of(each.parent), each.holder.name
                found.setdefault(key, []).append(each.holder)
        return found

    @functools.cached_property
    def _on(self) -> dict[Hashable, list[Resource]]:
        """The Secrets and ServiceAccounts of each cluster."""
        found: dict[Hashable, list[Resource]] = collections.defaultdict(list)
        for each in self.releases:
            needed = (r for one in self.needed_by(each) for r in one.contents.resources)
            objects = (*each.contents.resources, *each.contents.dependencies, *needed)
            found[each.cluster] += (r for r in objects if r.is_a("Secret", "ServiceAccount"))
        return found

    @functools.cached_property
    def _listed(self) -> dict[Hashable, set[str]]:
        found: dict[Hashable, set[str]] = {}
        for each in self.releases:
            for pod in each.contents.inventory.templates:
                found.setdefault((each.cluster, pod.namespace), set()).update(pod.identity.secrets)
        return found


def _folder(holder: Resource) -> PurePath:
    return PurePath(holder.origin.entry.label).parent


def _deployers(release: Release) -> list[Ref]:
    return [each.holder.ref for each in release.lineage if each.holder]


def _places(release: Release) -> set[tuple[str, ...]]:
    """Return every ending of the paths that it is deployed from, since the roots differ."""
    objects = [each.holder for each in release.lineage if each.holder] or release.contents.written
    paths = {file.parts for each in objects if (file := each.origin.entry.file)}
    return {parts[start:] for parts in paths for start in range(len(parts))}
