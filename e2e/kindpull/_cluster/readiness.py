"""Waits for a node, and for the pods of Kubernetes itself."""

import re

from kindpull._cluster.node import Node
from kindpull._docker.engine import docker_errors, engine
from kindpull._host.commands import CommandError
from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.api import Api, Object

_BOOTED = re.compile(rb"Reached target .*Multi-User System|detected cgroup v1")
_SYSTEM_DAEMONS = ("kube-proxy", "kindnet")
_SYSTEM_DEPLOYMENTS = {"coredns": "kube-system", "local-path-provisioner": "local-path-storage"}
"""Only an official image has them."""
BOOT_SECONDS = 120


def await_ready(api: Api, node: Node) -> None:
    def attempt() -> None:
        found = api.get("v1", "Node", node.name) or {}
        conditions = found.get("status", {}).get("conditions", [])
        ready: Object = next((each for each in conditions if each["type"] == "Ready"), {})
        if ready.get("status") != "True":
            raise NotYet(ready.get("message", "it has not registered"))

    wait_for(f"the node {node.name} to be Ready", attempt, timeout=BOOT_SECONDS, interval=0.1)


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


def await_boot(node: Node, timeout: float = BOOT_SECONDS) -> None:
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
