"""Deletes objects for good, though their finalizers' controller has gone."""

import contextlib
from collections.abc import Iterable

from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.api import Api, Object, Refused
from kindpull._objects.trees import mapping, mappings

# First what could refuse a deletion, then the operators' rights, so that they make nothing more.
_FIRST = (
    "ValidatingWebhookConfiguration",
    "MutatingWebhookConfiguration",
    "ValidatingAdmissionPolicyBinding",
    "APIService",
    "ClusterRoleBinding",
    "RoleBinding",
)
_LAST = ("CustomResourceDefinition", "Namespace")
_IN_EVERY_NAMESPACE = ("pods", "secrets", "serviceaccounts", "configmaps", "events")


def remove(api: Api, items: Iterable[Object], timeout: float, *, emptied: bool = False) -> None:
    """With `emptied`, `items` includes all that was made in the namespaces among them."""
    ranked = sorted(items, key=lambda item: item["kind"] not in _FIRST)
    contents = [item for item in ranked if item["kind"] not in _LAST]
    for remaining in (contents, [item for item in ranked if item["kind"] in _LAST]):

        def attempt(remaining: list[Object] = remaining) -> None:
            for _ in ("delete", "confirm"):
                remaining[:] = [item for item in remaining if _lingers(api, item, emptied=emptied)]
            if remaining:
                first = remaining[0]
                raise NotYet(f"{first['kind']}/{first['metadata']['name']} is still there")

        wait_for("the check's objects to be deleted", attempt, timeout=timeout, interval=0.02)


def remove_alone(api: Api, item: Object, timeout: float) -> None:
    """For an object of the user's, which will be restored. What it owns stays."""

    def orphaned() -> None:
        if "orphan" in mapping(api.current(item), "metadata").get("finalizers", ()):
            raise NotYet("the garbage collector has not let go of its dependants")

    if item["kind"] not in ("Pod", "Job"):  # a Job's pods would run on
        api.delete(item, orphan=True)
        wait_for(
            f"{item['kind']}/{item['metadata']['name']} to go",
            orphaned,
            timeout=timeout,
            interval=0.02,
        )
    remove(api, [item], timeout)


def _lingers(api: Api, item: Object, *, emptied: bool) -> bool:
    live = api.current(item)
    if live is None or live["metadata"]["uid"] != item["metadata"]["uid"]:
        return False
    metadata = live["metadata"]
    # A refusal here is a race with Kubernetes' own clean-up, or a webhook that is just going.
    with contextlib.suppress(Refused):
        if live["kind"] == "Namespace" and (emptied or not live["spec"].get("finalizers")):
            _drop_finalizers(api, live)
            _remove_namespace(api, live)
            return True
        if live["kind"] == "Pod" or "deletionTimestamp" not in metadata:
            api.delete(live, grace=0)
        if live["kind"] == "CustomResourceDefinition":
            # Its own finalizer must stay, or its resources would come back with the next one.
            for resource in _resources_of(api, live):
                _drop_finalizers(api, resource)
        else:
            _drop_finalizers(api, live)
    return True


def _drop_finalizers(api: Api, item: Object) -> None:
    if item["metadata"].get("finalizers"):
        api.patch(item, {"metadata": {"finalizers": None}}, validation="Warn")


def _resources_of(api: Api, definition: Object) -> list[Object]:
    spec = definition["spec"]
    served = [each["name"] for each in mappings(spec, "versions") if each.get("served")]
    return api.items(f"{spec['group']}/{served[0]}", spec["names"]["kind"]) if served else []


def _remove_namespace(api: Api, live: Object) -> None:
    """Do the namespace controller's work, which it would begin only after five seconds.

    Its finalizer goes first. The controller empties by name, so if it once saw this namespace
    terminating with the finalizer, it could go on to empty the next one of that name.
    """
    path = f"/api/v1/namespaces/{live['metadata']['name']}"
    api.request("PUT", f"{path}/finalize", live | {"spec": {"finalizers": []}})
    api.delete(live)  # from now on nothing can be created in it
    for plural in _IN_EVERY_NAMESPACE:
        api.request("DELETE", f"{path}/{plural}", query={"gracePeriodSeconds": "0"})
    api.delete(live)
