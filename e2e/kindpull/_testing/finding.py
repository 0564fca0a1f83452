"""Finds workloads whose names a controller has made up."""

from collections.abc import Iterator, Mapping

from kindpull._host.errors import UsageError
from kindpull._host.waiting import NotYet, WaitTimeout
from kindpull._kube.api import Api, Object
from kindpull._kube.rollout import API_VERSIONS
from kindpull._objects.trees import mapping, mappings
from kindpull._pulls.workspace import Workspace
from kindpull._testing.handles import Workload

__tracebackhide__ = True


def find_workloads(
    space: Workspace, kind: str, namespace: str, labels: Mapping[str, str], owner: str, count: int
) -> list[Workload]:
    """`owner` is KIND/NAME, or empty for any."""
    Workload(space, kind, "")  # refuses any other kind
    if owner and not all(owner.partition("/")):
        raise UsageError(f"{owner!r} is not an owner.", "Give an object, or KIND/NAME.")
    if not isinstance(labels, Mapping) or not all(isinstance(v, str) for v in labels.values()):
        raise UsageError("labels must map names to strings.", 'Give such as {"app": "agent"}.')
    cluster = space.cluster

    def is_meant(item: Object) -> bool:
        own = mapping(item, "metadata", "labels")
        of_its_pods = mapping(item, "spec", "template", "metadata", "labels")
        return (
            "deletionTimestamp" not in item["metadata"]
            and (labels.items() <= own.items() or labels.items() <= of_its_pods.items())
            and (not owner or owner in _owners(cluster.api, item))
        )

    def attempt() -> list[Workload]:
        items = cluster.api.items(API_VERSIONS[kind], kind, namespace)
        found = [each["metadata"]["name"] for each in items if is_meant(each)]
        if len(found) < count:
            names = ", ".join(each["metadata"]["name"] for each in items)
            raise NotYet(f"{len(found)} match, and {namespace} has {names or 'none'}")
        return [Workload(space, kind, name, namespace) for name in found]

    wanted = [f"{count} {kind}", f"labelled {dict(labels)}" * bool(labels), owner and f"of {owner}"]
    what, timeout = " ".join(filter(None, wanted)), cluster.settings.timeout
    try:
        return cluster.watch.wait(what, attempt, timeout=timeout)
    except WaitTimeout as error:
        cluster.check_services()
        raise AssertionError(
            f"Expected {what}, but after {timeout:g} s {error.last_seen}"
        ) from None


def _owners(api: Api, item: Object) -> Iterator[str]:
    """And theirs in turn."""
    references = mappings(item, "metadata", "ownerReferences")
    for each in references:  # it grows by each owner's own
        yield f"{each['kind']}/{each['name']}"
        found = api.get(
            each["apiVersion"], each["kind"], each["name"], item["metadata"]["namespace"]
        )
        references += (
            r for r in mappings(found, "metadata", "ownerReferences") if r not in references
        )
