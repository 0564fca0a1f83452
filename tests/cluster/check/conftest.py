import json
from pathlib import Path

import pytest

CHARTS = Path(__file__).parents[2] / "charts"


class Checked:
    """The outcome of one `kindpull check`, read from its JSON report."""

    def __init__(self, process):
        self.code, self.output = process.returncode, str(process.stdout + process.stderr)
        assert self.code in (0, 1, 4), self.output
        self.report = json.loads(process.stdout)
        self.workloads = {_label(each): each for each in self.report["workloads"]}
        self.findings = self.report["findings"]
        self.notes = "\n".join(self.report["notes"])

    def codes(self, source=""):
        """Each finding's object and code, for all sources that begin like this."""
        return {(_label(f), f["code"]) for f in self.findings if f["source"].startswith(source)}

    def finding(self, label, code):
        return next(f for f in self.findings if (_label(f), f["code"]) == (label, code))

    def statuses(self, source=""):
        return {w["status"] for w in self.workloads.values() if w["source"].startswith(source)}


def _label(entry):
    return f"{entry['kind']}/{entry['name']}"


@pytest.fixture(scope="session")
def check(cluster, kindpull):
    def run(*arguments, **options):
        return Checked(kindpull("check", *arguments, "--json", "-", cwd=CHARTS, **options))

    return run


@pytest.fixture(scope="session")
def contents(cluster):
    """Lists what a check could leave behind."""
    kinds = {
        "v1": "Namespace Pod Secret ServiceAccount ConfigMap Service",
        "apps/v1": "Deployment DaemonSet ReplicaSet",
        "batch/v1": "Job",
        "rbac.authorization.k8s.io/v1": "Role RoleBinding ClusterRole ClusterRoleBinding",
        "apiextensions.k8s.io/v1": "CustomResourceDefinition",
        "admissionregistration.k8s.io/v1": "ValidatingWebhookConfiguration",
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
            *images,
        }

    return listed
