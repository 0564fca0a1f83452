"""Which objects of other releases the pods of one release can use.

A pod may use any Secret of its cluster that does not wait for that pod, because the kubelet keeps
trying. Nothing else is tried again: a pod that is admitted before the `default` ServiceAccount has
its secrets never gets them. So other objects count only if they are sure to come first.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from kindpull._charts import argo_cd, templates
from kindpull._objects.controller_defaults import holds_defaults
from kindpull._objects.copies import source_of
from kindpull._objects.managed_secrets import is_maker, may_be_copied, ordered_as
from kindpull._objects.placeholders import placeholder_in
from kindpull._objects.provided import with_what_controllers_make
from kindpull._objects.resources import Resource
from kindpull._sources.order import Order
from kindpull._sources.reading import as_dependency
from kindpull._sources.release import Contents, Release

_OF_ONE_NAMESPACE = ("Secret", "ServiceAccount", "ConfigMap")
_OF_THE_CLUSTER = (
    *("CustomResourceDefinition", "PriorityClass", "RuntimeClass"),
    *("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"),
)
_EVERY_NAMESPACE = "*"

_Offer = tuple[Release, Resource]


class Visibility:
    def __init__(self, releases: Sequence[Release], order: Order) -> None:
        self._order = order
        self._offers: dict[Hashable, dict[str, list[_Offer]]] = {}
        for release in releases:
            by_namespace = self._offers.setdefault(release.cluster, {})
            for each in filter(release.deployer.applies, release.contents.written):
                if namespace := _reach(each):
                    by_namespace.setdefault(namespace, []).append((release, as_dependency(each)))

    def contents_of(self, release: Release, needed: Sequence[Resource]) -> Contents:
        """Return its contents, with what it can use of other releases as dependencies."""
        own, earlier, later = release.contents, list(map(as_dependency, needed)), []
        written = {each.ref for each in own.written}
        for provider, offered in self._near(release):
            each = _as_seen_by(release, offered, provider)
            if branch := next((r for r in provider.lineage if r.parent is release), None):
                # What a release deploys comes when the deploying object does.
                if branch.holder and _is_retried(each) and each.ref not in written:
                    later.append(ordered_as(branch.holder, each))
            elif self._is_there_in_time(each, provider, release):
                earlier.append(each)
        dependencies = [*earlier, *own.dependencies]
        if not (dependencies or later):
            return own
        dependencies.sort(key=lambda each: not each.origin.held_back)
        last = {(each.group, each.ref): each for each in dependencies}
        made = with_what_controllers_make(list(last.values()), among=own.resources)
        return replace(own, manifests=[*own.manifests, *later], dependencies=made)

    def _is_there_in_time(self, resource: Resource, provider: Release, release: Release) -> bool:
        if branch := next((each for each in release.lineage if each.parent is provider), None):
            is_ordinary = branch.holder and not argo_cd.is_hook(resource)
            own_wave = argo_cd.wave_of(branch.holder) if branch.holder else 0
            return not (is_ordinary and argo_cd.wave_of(resource) > own_wave)
        if provider in self._order.awaited_by(release):
            return True
        return _is_retried(resource) and not self._order.waits_for_pods(provider, of=release)

    def _near(self, release: Release) -> Iterator[_Offer]:
        """Yield only what may concern it, or a large cluster would slow every release down."""
        own, offers = release.contents, self._offers[release.cluster]
        if not (own.charts or own.inventory.templates or release.options.images):
            return
        names = {release.options.namespace, *(each.namespace for each in own.written)}
        names.update(each.namespace for each in own.inventory.templates)
        copies = [*own.written, *(each for name in names for _, each in offers.get(name, ()))]
        names.update(each.namespace for each in map(source_of, copies) if each)
        if release.options.images or any(templates.uses_lookup(c.chart) for c in own.charts):
            names.update(offers)
        for name in sorted({*names, _EVERY_NAMESPACE}):
            yield from (offer for offer in offers.get(name, ()) if offer[0] is not release)


def _as_seen_by(release: Release, resource: Resource, provider: Release) -> Resource:
    """Mark what may be held back while the release itself goes ahead."""
    for each in provider.lineage:
        if (why := each.deployer.held_back) and each not in release.lineage:
            return replace(resource, origin=replace(resource.origin, held_back=why))
    return resource


def _reach(resource: Resource) -> str:
    """Return the namespace whose pods an object may matter to, or nothing if there is none."""
    if resource.is_a("Namespace"):
        return resource.name
    if resource.is_a(*_OF_THE_CLUSTER) or holds_defaults(resource):
        return _EVERY_NAMESPACE
    if resource.is_a(*_OF_ONE_NAMESPACE) or is_maker(resource):
        may_be_anywhere = may_be_copied(resource) or placeholder_in(resource.namespace)
        return _EVERY_NAMESPACE if may_be_anywhere else resource.namespace
    return ""


def _is_retried(resource: Resource) -> bool:
    """Tell whether a pod waits for it. A controller waits for an account that is missing.

    A controller's defaults come with that controller, and it makes no pod before it is there.
    """
    is_own_account = resource.is_a("ServiceAccount") and resource.name != "default"
    is_of_a_controller = is_maker(resource) or holds_defaults(resource)
    return is_own_account or resource.is_a("Secret", "Namespace") or is_of_a_controller
