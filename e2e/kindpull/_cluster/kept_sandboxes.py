"""The sandboxes of failed tests, which stay on a cluster for someone to look at.

A kept sandbox's namespace stays until it is deleted. What the sandbox has outside it could mislead
another test, so that is noted in a file, and the cluster's next holder removes it.
"""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path

from kindpull._cluster import workers
from kindpull._cluster.node import Node
from kindpull._cluster.node_labels import restore_nodes
from kindpull._host.folders import write_atomically
from kindpull._host.progress import say
from kindpull._kube.api import Api, Object
from kindpull._kube.applying import discard
from kindpull._registry.registry import Registry

KEPT = "kindpull.dev/kept"
"""The label of a kept sandbox's namespace."""

_NOTES = "kept-sandboxes"


@dataclass
class Footprint:
    """What a sandbox has outside its namespace."""

    namespace: str
    objects: list[Object] = field(default_factory=list)
    """Only their kinds and names, oldest first."""
    image_names: list[str] = field(default_factory=list)
    """Those that the test chose, which another may choose too."""
    usernames: list[str] = field(default_factory=list)
    nodes: list[str] = field(default_factory=list)
    has_labelled_a_node: bool = False


def note(folder: Path, footprint: Footprint) -> None:
    text = json.dumps(dataclasses.asdict(footprint))
    write_atomically(folder / _NOTES / f"{footprint.namespace}.json", text)


def notes(folder: Path) -> list[Path]:
    """Return the file of each footprint that is still on the cluster."""
    return sorted((folder / _NOTES).glob("*.json"))


def namespaces(api: Api) -> list[str]:
    found = (each["metadata"] for each in api.items("v1", "Namespace", labels=KEPT))
    return [each["name"] for each in found if "deletionTimestamp" not in each]


def remove_footprint(file: Path, api: Api, registry: Registry, nodes: dict[str, Node]) -> None:
    footprint = Footprint(**json.loads(file.read_text()))
    say(f"Removing what the kept sandbox {footprint.namespace} has outside its namespace")
    for item in reversed(footprint.objects):
        discard(api, item)
    for name in footprint.nodes:
        workers.remove(api, name)
        nodes.pop(name, None)
    if footprint.has_labelled_a_node:
        restore_nodes(api)
    if footprint.image_names:
        for username in footprint.usernames:  # or its pods would pull the next test's images
            registry.remove_user(username)
        for name in footprint.image_names:
            registry.withdraw(name)
        for node in nodes.values():
            node.evict(footprint.image_names)
    file.unlink()
