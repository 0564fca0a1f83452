"""The plan's order of creations and deletions, against what a real Helm does."""

import subprocess

import pytest

from kindpull._check import plan
from kindpull._config.tools import HELM
from kindpull._executors.steps import Apply, Delete
from kindpull._host import packages
from kindpull._objects.pull_secrets import SecretName
from support.loading import configured, options_of
from support.objects import hook, resource, stream, write_chart

pytestmark = pytest.mark.slow

KINDS = ("ServiceAccount", "Secret", "ConfigMap")
BOTH = "before-hook-creation,hook-succeeded"


def made(kind, name, annotations=None):
    return resource("v1", kind, f"t-{name}", annotations=annotations)


OBJECTS = [
    made("ConfigMap", "heavy", hook("pre-install,pre-upgrade", 10)),
    made("ConfigMap", "light", hook("pre-install, Post-Upgrade", -1, BOTH)),
    made("Secret", "nine", hook("pre-install,post-delete", "+9", "hook-succeeded")),
    # Equal weights go by name, and equal names by kind. Helm reads these weights as 0.
    made("Secret", "b", hook("pre-install,pre-rollback", " 20")),
    made("ConfigMap", "a", hook("pre-install", "1_0", "hook-failed")),
    made("ServiceAccount", "b", hook("pre-install,post-rollback", "late")),
    made("Secret", "after", hook("post-install,pre-delete", None, " Hook-Succeeded ")),
    made("ConfigMap", "test", hook("test")),
    made("ConfigMap", "old-test", hook("test-success", -5, "hook-succeeded")),
    made("ConfigMap", "unknown", hook("pre-install,crd-install")),
    # One lasting object of each kind, since Helm creates those of one kind all at once.
    made("ServiceAccount", "kept", {"helm.sh/resource-policy": "keep"}),
    # The hook takes the lasting one with it, and the upgrade puts that back.
    made("Secret", "twin"),
    made("Secret", "twin", hook("pre-upgrade", 20, BOTH)),
]


def planned(chart, helm, tmp_path):
    (tmp_path / "pod.yaml").write_text("apiVersion: v1\nkind: Pod\nmetadata: {name: any}")
    secrets = (SecretName("default", "regcred"),)
    declared = [f"--secret={each.namespace}/{each.name}" for each in secrets]
    options = options_of(chart, tmp_path / "pod.yaml", *declared, helm=helm)
    _, revisions, known = configured(options)
    steps = plan.life_cycle(revisions, known, plan.operations_for(known))
    return [
        ("ADDED" if isinstance(step, Apply) else "DELETED", each.kind, each.name)
        for step in steps
        if isinstance(step, Apply | Delete)
        for each in step.resources
        if each.kind in KINDS
    ]


def really_done(chart, helm, cluster, namespace):
    start = cluster.api.request("GET", "/api/v1/namespaces").body["metadata"]["resourceVersion"]
    environment = {name: value for name, value in cluster.tool_environment.items() if value}
    for words in (
        ["install", "r", chart],
        ["test", "r"],
        ["upgrade", "r", chart],
        ["rollback", "r"],
        ["uninstall", "r"],
    ):
        subprocess.run([helm, *words, "-n", namespace], env=environment, check=True, timeout=120)
    changes = [
        (int(item["metadata"]["resourceVersion"]), change["type"], kind, item["metadata"]["name"])
        for kind in KINDS
        for change in cluster.api.stream(
            cluster.api.endpoint("v1", kind).path(namespace), {"resourceVersion": start}, 1
        )
        for item in [change["object"]]
        if change["type"] != "MODIFIED" and item["metadata"]["name"].startswith("t-")
    ]
    return [change[1:] for change in sorted(changes)]  # one etcd numbers them all


@pytest.mark.parametrize("version", ["3.19.0", HELM.pinned])
def test_the_plan_creates_and_deletes_what_helm_does_in_helms_order(
    cluster, sandbox, tmp_path, version
):
    helm = packages.install([HELM.package], version) / "helm"
    chart = write_chart(tmp_path / "app", {"templates/all.yaml": stream(*OBJECTS)})

    real = really_done(chart, helm, cluster, sandbox.namespace)

    assert len(real) > 30
    assert planned(chart, helm, tmp_path) == real
