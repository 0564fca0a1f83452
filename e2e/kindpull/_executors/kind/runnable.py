"""Makes a workload that uses the user's own image able to start on a plain node."""

from collections.abc import Callable
from dataclasses import dataclass

from kindpull._executors.kind.images import served_name
from kindpull._kube import rollout
from kindpull._objects.pods import (
    TEMPLATE_PATHS,
    PodTemplate,
    container_specs,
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

_ON_ANY_NODE = ("cpu", "memory", "ephemeral-storage")
_OPTIONAL_SOURCES = ("configMap", "secret")
_OPTIONAL_REFERENCES = ("configMapKeyRef", "secretKeyRef", "configMapRef", "secretRef")


@dataclass(frozen=True)
class Runnable:
    is_own: Callable[[str], bool]
    node: Tree

    def has_own_image(self, template: PodTemplate) -> bool:
        return any(self.is_own(text(each, "image")) for each in container_specs(template.spec))

    def may_run_as_it_is(self, workload: Resource) -> bool:
        """Whether one that is on the cluster already would start, once it has a node."""
        spec = pod_spec(workload)
        images = [text(each, "image") for each in container_specs(spec)]
        return (
            workload.kind in rollout.API_VERSIONS
            and not spec.get("runtimeClassName")
            and all(self.is_own(text(each, "image")) for each in mappings(spec, "initContainers"))
            and not any("@" in each for each in filter(self.is_own, images))
        )

    def workload(self, workload: Resource) -> Tree:
        """The same workload with one replica. A kind that would not run now becomes a pod."""
        if rollout.API_VERSIONS.get(workload.kind) != workload.api_version:
            return self.pod(workload)
        where = (*TEMPLATE_PATHS[workload.kind], "spec")
        body: Tree = with_value(workload.body, where, _spec(workload, self.is_own))
        if workload.kind in ("Deployment", "StatefulSet", "ReplicaSet"):
            body["spec"] = without(body["spec"], "volumeClaimTemplates", "paused") | {"replicas": 1}
        elif workload.kind == "Job":
            body["spec"] = without(body["spec"], "suspend", "ttlSecondsAfterFinished")
        return body

    def pod(self, workload: Resource) -> Tree:
        name = f"{workload.name[:50].rstrip('-.')}-kindpull{workload.origin.occurrence or ''}"
        pod = stub("v1", "Pod", name, workload.namespace, spec=_spec(workload, self.is_own))
        written = mapping(PodTemplate.of(workload).body, "metadata")
        pod["metadata"] |= {sort: mapping(written, sort) for sort in ("labels", "annotations")}
        pod["metadata"]["ownerReferences"] = owned_by(self.node)
        return pod


def owned_by(node: Tree) -> list[Tree]:
    """With an owner, a pod is not adopted by a running workload that selects its labels."""
    named = {key: node["metadata"][key] for key in ("name", "uid")}
    return [{"apiVersion": "v1", "kind": "Node", "controller": True, **named}]


def claimed_volumes(workload: Resource) -> list[Tree]:
    """An empty folder for each of a StatefulSet's claims."""
    own = {
        text(each, "name")
        for each in mappings(workload.body, "spec", "template", "spec", "volumes")
    }
    claims = mappings(workload.body, "spec", "volumeClaimTemplates")
    names = (text(each, "metadata", "name") for each in claims)
    return [{"name": name, "emptyDir": {}} for name in names if name not in own]


def without_image_volumes(spec: Tree) -> Tree:
    """Before 1.35 the API server drops them, and then refuses the pod. Its probe pulls them."""
    if not any("image" in each for each in mappings(spec, "volumes")):
        return spec
    plain = [
        without(each, "image") | {"emptyDir": {}} if mapping(each, "image") else each
        for each in mappings(spec, "volumes")
    ]
    return spec | {"volumes": plain}


def _spec(workload: Resource, is_own: Callable[[str], bool]) -> Tree:
    spec = without(pod_spec(workload), *PLACEMENT)
    # A stand-in cannot do a container's work, and as an init container it would never end.
    for field in ("initContainers", "containers"):
        spec[field] = [_container(c) for c in mappings(spec, field) if is_own(text(c, "image"))]
    if not spec["containers"]:
        last = spec["initContainers"].pop()
        spec["containers"] = [without(last, "restartPolicy")]
    spec["volumes"] = [*map(_volume, mappings(spec, "volumes")), *claimed_volumes(workload)]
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
