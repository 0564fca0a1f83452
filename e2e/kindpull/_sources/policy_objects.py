"""Which policies of other releases bear on one release: all of its cluster that do not await it."""

from collections.abc import Hashable, Sequence

from kindpull._objects.managed_secrets import is_maker
from kindpull._objects.policies.reading import is_policy, may_change_pulls
from kindpull._objects.resources import Resource
from kindpull._sources.order import Order
from kindpull._sources.reading import as_dependency
from kindpull._sources.release import Release


class PolicyObjects:
    def __init__(self, releases: Sequence[Release], order: Order) -> None:
        self._order = order
        self._offers: dict[Hashable, dict[Release, list[Resource]]] = {
            each.cluster: {}
            for each in releases
            if any(map(may_change_pulls, each.contents.written))
        }
        for release in (each for each in releases if each.cluster in self._offers):
            applied = filter(release.deployer.applies, release.contents.resources)
            if offered := [as_dependency(each) for each in applied if _is_offered(each)]:
                self._offers[release.cluster][release] = offered

    def of(self, release: Release) -> list[Resource]:
        """Return those policies, and the objects that a policy may read or clone."""
        return [
            each
            for provider, offered in self._offers.get(release.cluster, {}).items()
            if provider is not release and not self._order.waits_for_pods(provider, of=release)
            for each in offered
        ]


def _is_offered(resource: Resource) -> bool:
    is_read = resource.is_a("ConfigMap", "Secret", "ServiceAccount", "Namespace")
    return is_read or is_policy(resource) or is_maker(resource)
