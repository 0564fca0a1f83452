"""Gives a node labels and devices for a while.

What it had before is written on the node in the same request, so any later run can put that back.
"""

import json

from kindpull._kube.api import Api, Object
from kindpull._objects.node_features import NodeFeatures
from kindpull._objects.trees import Tree, mapping

_BEFORE = "kindpull.dev/before"


def label_node(api: Api, name: str, features: NodeFeatures) -> None:
    """`restore_nodes` also undoes whatever an operator then adds to its labels or taints."""
    node = mapping(api.get("v1", "Node", name))
    metadata = node["metadata"]
    before = _before(node) or {
        "labels": mapping(metadata, "labels"),
        "annotations": mapping(metadata, "annotations"),
        "spec": {key: node["spec"].get(key) for key in ("taints", "unschedulable")},
        "resources": _extended_resources(node),
    }
    changes = {"labels": dict(features.labels), "annotations": {_BEFORE: json.dumps(before)}}
    api.patch(node, {"metadata": changes})
    _advertise(api, name, dict(features.resources))


def restore_nodes(api: Api) -> None:
    for node in api.items("v1", "Node"):
        if before := _before(node):
            resources = dict.fromkeys(_extended_resources(node)) | before["resources"]
            _advertise(api, node["metadata"]["name"], resources)
            metadata = {
                sort: dict.fromkeys(mapping(node, "metadata", sort)) | before[sort]
                for sort in ("labels", "annotations")
            }
            api.patch(node, {"metadata": metadata, "spec": before["spec"]})


def _before(node: Object) -> Tree:
    return mapping(json.loads(mapping(node, "metadata", "annotations").get(_BEFORE, "{}")))


def _extended_resources(node: Object) -> Tree:
    return {name: n for name, n in mapping(node, "status", "capacity").items() if "/" in name}


def _advertise(api: Api, name: str, resources: Tree) -> None:
    """The kubelet would copy the capacity to `allocatable`, but only at its next report."""
    if resources:
        status = {"status": {"capacity": resources, "allocatable": resources}}
        path = f"/api/v1/nodes/{name}/status"
        api.request("PATCH", path, status, content_type="application/merge-patch+json")
