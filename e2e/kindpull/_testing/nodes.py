"""A node that belongs to one test."""

import secrets

from kindpull._cluster import credential_provider, kubelet, readiness, workers
from kindpull._host.policy import DEFAULT_POLICY, Policy
from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.api import Api, Object
from kindpull._objects.trees import mappings
from kindpull._pulls.workspace import Workspace


def add_node(space: Workspace, policy: Policy, taints: list[Object], max_pods: int | None) -> str:
    """It goes with the workspace."""
    cluster = space.cluster
    name = f"{cluster.name}-extra-{secrets.token_hex(3)}"
    space.undo.callback(workers.remove, cluster.api, name)
    space.footprint.nodes.append(name)
    limit = {"maxPods": max_pods} if max_pods else {}
    # AlwaysVerify would refuse the node's own preloaded pods, its network's among them.
    at_boot = DEFAULT_POLICY if policy is Policy.ALWAYS_VERIFY else policy
    node = workers.join(cluster.control_plane, name, at_boot, taints=taints, settings=limit)
    cluster.nodes[name] = node
    space.undo.callback(cluster.nodes.pop, name)
    readiness.await_ready(cluster.api, node)
    if not taints:
        _await_untainted(cluster.api, name, cluster.settings.timeout)
    if max_pods or at_boot is not policy:
        readiness.await_system_pods(cluster.api, node)
    if provider := cluster.provider:
        credential_provider.configure(node, provider)
    if provider or at_boot is not policy:
        kubelet.restart(node, policy)
    return name


def _await_untainted(api: Api, name: str, timeout: float) -> None:
    """A new node is marked as not ready for a moment after it is."""

    def attempt() -> None:
        if taints := mappings(api.get("v1", "Node", name), "spec", "taints"):
            raise NotYet(f"it has {taints[0]['key']}")

    wait_for(f"the node {name} to lose its taints", attempt, timeout=timeout)
