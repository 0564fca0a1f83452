"""Makes a workload that uses the user's own image able to start on a plain node."""

from collections.abc import Callable

from kindpull._check.kind.images import served_name
from kindpull._kube import rollout
from kindpull._objects.pods import (
    TEMPLATE_PATHS,
    PodTemplate,
    container_specs,
    containers,
    pod_spec,
)
from kindpull._objects.resources import Resource, stub
from kindpull._objects.trees import Tree, mapping, mappings, text, with_value, without

PLACEMENT = (
    "affinity",
    "ephemeralContainers",
    "hostUsers",
    "nodeName",
    "nodeSelector",
    "overhead",
    "preemptionPolicy",
    "priority",
    "priorityClassName",
    "resourceClaims",
    "resources",
    "runtimeClassName",
    "schedulerName",
    "schedulingGates",
    "topologySpreadConstraints",
)
"""The fields of a pod spec that ask for a node, a device or a class that is not here."""

_HARMLESS_PLACEMENT = {
    "nodeName",
    "preemptionPolicy",
    "priority",
    "priorityClassName",
    "schedulerName",
}
_ON_ANY_NODE = ("cpu", "memory", "ephemeral-storage")
_OPTIONAL_SOURCES = ("configMap", "secret")
_OPTIONAL_REFERENCES = ("configMapKeyRef", "secretKeyRef", "configMapRef", "secretRef")


def is_held_back(workload: Resource, is_own: Callable[[str], bool]) -> bool:
    """Whether one that is on the cluster already cannot run here as it is."""
    spec = pod_spec(workload)
    limits = [name for c in container_specs(spec) for name in mapping(c, "resources", "limits")]
    return (
        workload.kind not in rollout.API_VERSIONS
        or any(spec.get(field) for field in set(PLACEMENT) - _HARMLESS_PLACEMENT)
        or any("@" in each.image or not is_own(each.image) for each in containers(spec))
        or any("/" in name for name in limits)  # a device
    )


def runnable(workload: Resource, is_own: Callable[[str], bool]) -> Tree:
    """The same workload with one replica. A kind that would not run now becomes a pod."""
    if rollout.API_VERSIONS.get(workload.kind) != workload.api_version:
        return as_pod(workload, is_own)
    where = (*TEMPLATE_PATHS[workload.kind], "spec")
    body: Tree = with_value(workload.body, where, _spec(workload, is_own))
    if workload.kind in ("Deployment", "StatefulSet", "ReplicaSet"):
        body["spec"] = without(body["spec"], "volumeClaimTemplates", "paused") | {"replicas": 1}
    elif workload.kind == "Job":
        body["spec"] = without(body["spec"], "suspend", "ttlSecondsAfterFinished")
    return body


def as_pod(workload: Resource, is_own: Callable[[str], bool]) -> Tree:
    name = f"{workload.name[:50].rstrip('-.')}-kindpull"
    pod = stub("v1", "Pod", name, workload.namespace, spec=_spec(workload, is_own))
    # Not its labels: the workload's own controller would adopt the pod, and delete it as a spare.
    pod["metadata"]["annotations"] = mapping(
        PodTemplate.of(workload).body, "metadata", "annotations"
    )
    return pod


def _spec(workload: Resource, is_own: Callable[[str], bool]) -> Tree:
    spec = without(pod_spec(workload), *PLACEMENT)
    # A stand-in cannot do a container's work, and as an init container it would never end.
    for field in ("initContainers", "containers"):
        spec[field] = [_container(c) for c in mappings(spec, field) if is_own(text(c, "image"))]
    if not spec["containers"]:
        last = spec["initContainers"].pop()
        spec["containers"] = [without(last, "restartPolicy")]
    claims = mappings(workload.body, "spec", "volumeClaimTemplates")
    volumes = [*mappings(spec, "volumes"), *({"name": text(c, "metadata", "name")} for c in claims)]
    spec["volumes"] = list({text(each, "name"): _volume(each) for each in volumes}.values())
    spec["terminationGracePeriodSeconds"] = 2
    return spec


def _container(container: Tree) -> Tree:
    limits = mapping(container, "resources", "limits")
    kept = {name: limits[name] for name in _ON_ANY_NODE if name in limits}
    adapted = without(container, "volumeDevices") | {
        "image": served_name(container["image"]),
        "resources": {"limits": kept, "requests": dict.fromkeys(kept, "0")},
        "env": [
            each | {"valueFrom": _optional(each["valueFrom"])} if "valueFrom" in each else each
            for each in mappings(container, "env")
        ],
        "envFrom": [_optional(each) for each in mappings(container, "envFrom")],
    }
    if adapted.get("imagePullPolicy") == "Never":
        adapted["imagePullPolicy"] = "IfNotPresent"
    return adapted


def _volume(volume: Tree) -> Tree:
    """Host paths go too, so that nothing is left on a kept node."""
    if any(kind in volume for kind in (*_OPTIONAL_SOURCES, "downwardAPI", "emptyDir")):
        return _optional(volume)
    if sources := mappings(volume, "projected", "sources"):
        adapted: Tree = with_value(volume, ("projected", "sources"), list(map(_optional, sources)))
        return adapted
    return {"name": volume.get("name"), "emptyDir": {}}


def _optional(holder: Tree) -> Tree:
    """What a hook or another project would have created is not here."""
    return {
        key: mapping(value) | {"optional": True}
        if key in (*_OPTIONAL_SOURCES, *_OPTIONAL_REFERENCES)
        else value
        for key, value in mapping(holder).items()
    }
