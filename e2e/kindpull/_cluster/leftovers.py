"""Removes from a kept cluster what runs have left in it, killed ones included."""

from kindpull._cluster import inventory, kept_sandboxes, workers
from kindpull._cluster.cluster import Cluster
from kindpull._cluster.node_labels import restore_nodes
from kindpull._kube.applying import discard
from kindpull._registry.registry import container_names
from kindpull._registry.routes import LOCAL_HOSTS
from kindpull._registry.token_registry import token_container_names

TEMPORARY = "kindpull.dev/temporary"
"""The label of every namespace and cluster-wide object that is not meant to outlive its run."""
TEMPORARY_FOLDER = "temporary"
"""The folder, in an image's name, that says the same."""

_CLUSTER_WIDE = (
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
    ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
    ("v1", "Namespace"),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
    ("rbac.authorization.k8s.io/v1", "ClusterRoleBinding"),
    ("rbac.authorization.k8s.io/v1", "ClusterRole"),
    ("scheduling.k8s.io/v1", "PriorityClass"),
    ("node.k8s.io/v1", "RuntimeClass"),
)


def sweep(cluster: Cluster) -> None:
    cluster.remove_footprints()
    lasting = {*cluster.nodes, *container_names(cluster.name), *token_container_names(cluster.name)}
    for name in set(inventory.own_containers(cluster.name)) - lasting:
        workers.remove(cluster.api, name)
    for api_version, kind in _CLUSTER_WIDE:
        for item in cluster.api.items(api_version, kind, labels=TEMPORARY):
            discard(cluster.api, item)
    restore_nodes(cluster.api)  # once no operator has the right to label them again
    kept = kept_sandboxes.namespaces(cluster.api)
    for node in cluster.nodes.values():
        own = (n for n in node.image_names() if n.startswith(LOCAL_HOSTS) and "@" not in n)
        own = (name for name in own if not any(f"/{each}-" in name for each in kept))
        # No name of these is ever used again, so nobody need wait for them to go.
        node.evict((name for name in own if f"/{TEMPORARY_FOLDER}/" in name), wait=False)
