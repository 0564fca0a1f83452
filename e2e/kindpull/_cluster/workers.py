"""Adds nodes to a running cluster, which kind itself cannot do.

A worker is a copy of the container that kind made for the control plane, so it has whatever
options kind chose for this host.
"""

import json
from collections.abc import Mapping, Sequence

import yaml

from kindpull._cluster import kubelet
from kindpull._cluster.inventory import KIND_ROLE
from kindpull._cluster.node import Node
from kindpull._cluster.readiness import BOOT_SECONDS, await_boot
from kindpull._docker.engine import docker_errors, engine, remove_container, write_files
from kindpull._host.folders import data_path
from kindpull._host.policy import Policy
from kindpull._kube.api import Api, Object

_CONTAINERD_CONFIG = "/etc/containerd/config.toml"


def join(
    control_plane: Node,
    name: str,
    policy: Policy,
    *,
    taints: Sequence[Object] = (),
    settings: Mapping[str, object] | None = None,
) -> Node:
    _start_copy(control_plane, name)
    node = Node(name)
    config = yaml.safe_load(data_path("manifests/kind/join.yaml").read_text())
    config["nodeRegistration"] |= {
        "taints": list(taints),
        "kubeletExtraArgs": [{"name": "node-ip", "value": node.address}],
    }
    patch = kubelet.policy_patch(policy) | dict(settings or {})
    containerd = control_plane.run("cat", _CONTAINERD_CONFIG)
    files = {
        "/kind/join.yaml": yaml.safe_dump(config),
        "/kind/join.kubeconfig": control_plane.run("cat", "/etc/kubernetes/admin.conf"),
        "/kind/join-patches/kubeletconfiguration+merge.json": json.dumps(patch),
        "/kind/kubeadm.conf": control_plane.run("cat", "/kind/kubeadm.conf"),  # for overlay.sh
        _CONTAINERD_CONFIG: containerd,
    }
    await_boot(node)
    patched_by_kind = node.run("cat", _CONTAINERD_CONFIG) != containerd
    write_files(name, {path: text.encode() for path, text in files.items()})
    if patched_by_kind:
        node.run("systemctl", "restart", "containerd")
    node.run("kubeadm", "join", "--config=/kind/join.yaml", timeout=BOOT_SECONDS)
    return node


def remove(api: Api, name: str) -> None:
    remove_container(name)
    api.delete({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}})
    # No kubelet is left to confirm that its pods have gone.
    query = {"fieldSelector": f"spec.nodeName={name}"}
    for pod in api.request("GET", "/api/v1/pods", query=query).body["items"]:
        api.delete({"apiVersion": "v1", "kind": "Pod", **pod}, grace=0)


def _start_copy(original: Node, name: str) -> None:
    with docker_errors(f"start the node {name}"):
        api = engine().api
        details = api.inspect_container(original.name)
        config = details["Config"]
        copy = config | {
            "Hostname": name,
            "Labels": config["Labels"] | {KIND_ROLE: "worker"},
            "Env": [each for each in config["Env"] if not each.startswith("KUBECONFIG=")],
            "ExposedPorts": None,
            "MacAddress": None,
            "HostConfig": details["HostConfig"]
            # A sealed node has no DNS.
            | {"PortBindings": None, "ExtraHosts": [f"{original.name}:{original.address}"]},
        }
        api.create_container_from_config(copy, name)  # type: ignore[no-untyped-call]
        api.start(name)
