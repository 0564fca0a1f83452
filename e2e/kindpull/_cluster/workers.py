"""Adds nodes to a running cluster, which kind itself cannot do.

A worker is a copy of the container that kind made for the control plane, so it has whatever
options kind chose for this host.
"""

import json
import re
from collections.abc import Mapping, Sequence

import yaml

from kindpull._cluster import kubelet
from kindpull._cluster.inventory import KIND_ROLE
from kindpull._cluster.node import Node
from kindpull._docker.engine import docker_errors, engine, remove_container, write_files
from kindpull._host.commands import CommandError
from kindpull._host.folders import data_path
from kindpull._host.policy import Policy
from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.api import Api, Object

_BOOTED = re.compile(rb"Reached target .*Multi-User System|detected cgroup v1")
_CONTAINERD_CONFIG = "/etc/containerd/config.toml"
_SYSTEM_DAEMONS = ("kube-proxy", "kindnet")
_SYSTEM_DEPLOYMENTS = {"coredns": "kube-system", "local-path-provisioner": "local-path-storage"}
"""Only an official image has them."""
_BOOT_SECONDS = 120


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
    node.run("kubeadm", "join", "--config=/kind/join.yaml", timeout=_BOOT_SECONDS)
    return node


def remove(api: Api, name: str) -> None:
    remove_container(name)
    api.delete({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}})
    # No kubelet is left to confirm that its pods have gone.
    query = {"fieldSelector": f"spec.nodeName={name}"}
    for pod in api.request("GET", "/api/v1/pods", query=query).body["items"]:
        api.delete({"apiVersion": "v1", "kind": "Pod", **pod}, grace=0)


def await_ready(api: Api, node: Node) -> None:
    def attempt() -> None:
        found = api.get("v1", "Node", node.name) or {}
        conditions = found.get("status", {}).get("conditions", [])
        ready: Object = next((each for each in conditions if each["type"] == "Ready"), {})
        if ready.get("status") != "True":
            raise NotYet(ready.get("message", "it has not registered"))

    wait_for(f"the node {node.name} to be Ready", attempt, timeout=_BOOT_SECONDS, interval=0.1)


def await_system_pods(api: Api, node: Node) -> None:
    """They are preloaded, so under AlwaysVerify one that has not started yet never will."""

    def attempt() -> None:
        query = {"fieldSelector": f"spec.nodeName={node.name},status.phase=Running"}
        pods = api.request("GET", "/api/v1/namespaces/kube-system/pods", query=query).body["items"]
        started = {pod["metadata"].get("labels", {}).get("k8s-app") for pod in pods}
        for daemon_set in api.items("apps/v1", "DaemonSet", "kube-system"):
            name = daemon_set["metadata"]["name"]
            if name in _SYSTEM_DAEMONS and name not in started:
                raise NotYet(f"{name} is not running")

    wait_for(f"the system pods on {node.name}", attempt, timeout=120, interval=0.1)


def await_system_deployments(api: Api) -> None:
    """For the same reason."""

    def attempt() -> None:
        for name, namespace in _SYSTEM_DEPLOYMENTS.items():
            if deployment := api.get("apps/v1", "Deployment", name, namespace):
                labels = deployment["spec"]["selector"]["matchLabels"]
                selector = ",".join(f"{key}={value}" for key, value in labels.items())
                pods = api.items("v1", "Pod", namespace, labels=selector)
                running = sum(pod["status"]["phase"] == "Running" for pod in pods)
                if running < deployment["spec"]["replicas"]:
                    raise NotYet(f"{name} has {running} running pods")

    wait_for("the cluster's DNS and storage pods", attempt, timeout=120, interval=0.1)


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


def await_boot(node: Node, timeout: float = _BOOT_SECONDS) -> None:
    """The log comes first: a command that is run too early upsets the node's cgroup set-up."""
    name = node.name

    def attempt() -> None:
        with docker_errors(f"read the log of {name}"):
            log = engine().api.logs(name)
        if not _BOOTED.search(log):
            raise NotYet(log.decode(errors="replace").strip().rpartition("\n")[2])
        try:
            node.run("systemctl", "is-active", "containerd")
        except CommandError:
            raise NotYet("containerd has not started") from None

    wait_for(f"the node {name} to boot", attempt, timeout=timeout)
