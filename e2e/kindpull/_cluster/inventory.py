"""Which Docker objects are a cluster's own. Nothing else is ever used or removed.

kind cannot put a label of ours on a node, so each cluster has a labelled network of its own,
and a node is ours if it was created on that network.
"""

import contextlib
from dataclasses import dataclass
from pathlib import Path

import docker.errors

from kindpull._cluster.state import Home
from kindpull._docker.engine import docker_errors, engine, remove_container
from kindpull._host.errors import UsageError
from kindpull._registry.registry import container_names

KIND_CLUSTER = "io.x-k8s.kind.cluster"
KIND_ROLE = "io.x-k8s.kind.role"
_CLUSTER = "dev.kindpull.cluster"
_FOLDER = "dev.kindpull.folder"


@dataclass(frozen=True)
class _DockerContainer:
    name: str
    labels: dict[str, str]
    network: str


def network_name(cluster: str) -> str:
    return f"kindpull-net-{cluster}"


def control_plane_name(cluster: str) -> str:
    return f"{cluster}-control-plane"


def labels(home: Home) -> dict[str, str]:
    return {_CLUSTER: home.name, _FOLDER: str(home.folder)}


def create_network(home: Home) -> None:
    with docker_errors("create a network"):
        engine().networks.create(network_name(home.name), "bridge", labels=labels(home))


def own_containers(cluster: str) -> list[str]:
    return [each.name for each in _containers() if _is_own(each, cluster)]


def clusters() -> dict[str, Path]:
    """The clusters of kindpull's that the engine has any part of, each with its state folder."""
    with docker_errors("list its networks"):
        networks = engine().api.networks(filters={"label": _CLUSTER})
    found = [each["Labels"] for each in networks] + [each.labels for each in _containers()]
    return {each[_CLUSTER]: Path(each.get(_FOLDER, "")) for each in found if _CLUSTER in each}


def other_owner(home: Home) -> Path | None:
    """The state folder of another user's kindpull that has a cluster of this name."""
    folder = clusters().get(home.name, home.folder)
    try:
        return folder if folder.exists() and folder.resolve() != home.folder.resolve() else None
    except PermissionError:
        return folder


def require_name_free_or_own(home: Home) -> None:
    remedy = "kindpull will neither use nor delete it. Choose another name with --name."
    if folder := other_owner(home):
        raise UsageError(f"The cluster {home.name!r} belongs to the kindpull in {folder}.", remedy)
    needed = {control_plane_name(home.name), *container_names(home.name)}
    for each in _containers():
        if _is_own(each, home.name):
            continue
        if each.labels.get(KIND_CLUSTER) == home.name:
            raise UsageError(f"kindpull did not make the kind cluster {home.name!r}.", remedy)
        if each.name in needed:
            raise UsageError(f"The container {each.name} is not this cluster's.", remedy)


def remove(cluster: str) -> None:
    # Twice: a `docker run` that was cut off can still deliver its container a moment later.
    for _ in range(2):
        for name in own_containers(cluster):
            remove_container(name)
        with docker_errors("remove the network"), contextlib.suppress(docker.errors.NotFound):
            for network in engine().networks.list(filters={"label": f"{_CLUSTER}={cluster}"}):
                for guest in engine().api.inspect_network(str(network.id))["Containers"]:
                    network.disconnect(guest, force=True)
                network.remove()


def _is_own(container: _DockerContainer, cluster: str) -> bool:
    is_node = container.labels.get(KIND_CLUSTER) == cluster
    on_own_network = container.network == network_name(cluster)
    return container.labels.get(_CLUSTER) == cluster or (is_node and on_own_network)


def _containers() -> list[_DockerContainer]:
    with docker_errors("list its containers"):
        found = engine().api.containers(all=True)
    return [
        _DockerContainer(
            each["Names"][0][1:], each["Labels"] or {}, each["HostConfig"]["NetworkMode"]
        )
        for each in found
        if each["Names"]
    ]
