import functools

import pytest

from support.checking import run_check


@pytest.fixture(scope="session")
def observe(cluster):
    """For what a prediction cannot do: run an image, or leave something on a cluster."""
    return functools.partial(run_check, env={"KINDPULL_OPERATOR_WAIT": "6"})


@pytest.fixture(scope="session")
def contents(cluster):
    """Lists what a check could leave behind."""
    kinds = {
        "v1": "Namespace Pod Secret ServiceAccount ConfigMap Service",
        "apps/v1": "Deployment DaemonSet ReplicaSet",
        "batch/v1": "Job",
        "rbac.authorization.k8s.io/v1": "Role RoleBinding ClusterRole ClusterRoleBinding",
        "apiextensions.k8s.io/v1": "CustomResourceDefinition",
        "admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration",
        "scheduling.k8s.io/v1": "PriorityClass",
    }

    def of_the_core(name):
        """The control experiment's namespace is swept when the cluster's last user leaves."""
        return name.startswith("control-")

    def listed():
        found = {
            (kind, item["metadata"].get("namespace", ""), item["metadata"]["name"])
            for version, names in kinds.items()
            for kind in names.split()
            for item in cluster.api.items(version, kind)
        }
        node = cluster.api.get("v1", "Node", cluster.control_plane.name)
        images = (name for name in cluster.control_plane.image_names() if "example.com" in name)
        return {
            *(each for each in found if not any(map(of_the_core, each[1:]))),
            *node["metadata"]["labels"],
            *node["metadata"]["annotations"],
            *node["status"]["allocatable"],
            *images,
        }

    return listed
