"""Checks on a cluster that holds things of the user's."""

import signal
import subprocess
import sys
from functools import partialmethod
from pathlib import Path

import pytest

from kindpull import Credentials
from kindpull._executors.kind.undo_log import UndoLog
from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.api import Refused
from kindpull._objects.resources import stub
from kindpull._pulls.workspace import Workspace
from support.checking import run_command
from support.objects import (
    deployment,
    login,
    pod,
    project,
    resource,
    secret,
    stream,
    write_files,
)

CHARTS = Path(__file__).parents[2] / "charts"
ACCOUNT = """\
apiVersion: v1
kind: ServiceAccount
metadata: {name: default}
imagePullSecrets: [{name: regcred}]
"""
POD = """\
apiVersion: v1
kind: Pod
metadata: {name: plain}
spec:
  containers: [{name: main, image: "registry.example.com/plain:1.0"}]
"""


@pytest.fixture
def own_secret(cluster):
    own = stub("v1", "Secret", "regcred", "default", data={"mine": "bWluZQ=="})
    yield cluster.api.create(own).body
    cluster.api.delete(own)


def test_a_killed_check_does_not_change_the_next_one(
    observe, cluster, contents, own_secret, tmp_path
):
    before = contents()
    own_login = Credentials("left-behind", "example-only")
    defined = stream(secret("own", {"r.example": login(own_login.username, own_login.password)}))
    (tmp_path / "lending.yaml").write_text(f"{ACCOUNT}---\n{POD}{defined}")
    command = [
        sys.executable,
        "-m",
        "kindpull",
        "check",
        tmp_path,
        CHARTS / "crd",
        "--secret=regcred",
    ]
    command += ["--node-preset=nvidia-gpu", "--node-credentials=registry.example.com"]

    def lends():
        if not cluster.api.get("v1", "ServiceAccount", "default", "default").get(
            "imagePullSecrets"
        ):
            raise NotYet("the default account is unchanged")
        if not cluster.registry.accepts(own_login):
            raise NotYet("the registry lacks the input's login")

    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as killed:
        try:
            wait_for("the check to install its input", lends, timeout=60, interval=0.02)
        finally:
            killed.send_signal(signal.SIGKILL)

    assert "nvidia.com/gpu" in contents()
    nodes_login = cluster.provider.credentials

    checked = observe("-", stdin=POD.encode("utf-16"))

    assert checked.codes() == {("Pod/plain", "no-pull-secret")}
    assert contents() - before == set()
    assert not any(map(cluster.registry.accepts, (own_login, nodes_login)))
    assert cluster.api.get("v1", "Secret", "regcred", "default")["data"] == own_secret["data"]


def test_a_repository_leaves_no_image_though_its_last_release_is_broken(
    observe, cluster, contents, tmp_path
):
    before, images = contents(), [f"registry.example.com/{name}:1" for name in "ab"]
    files = {
        f"{n}.yaml": stream(deployment("api", image, secrets=["regcred"]))
        for n, image in enumerate(images)
    }
    files["2.yaml"] = "kind: ["
    files["kindpull.toml"] = project(*({"name": f"r{n}", "paths": [f"{n}.yaml"]} for n in range(3)))

    checked = observe(cwd=write_files(tmp_path, files), may_stop=True)

    assert checked.verdicts() == {"r0": "pass", "r1": "pass", "r2": "error"}
    assert contents() - before == set()
    assert not any(map(cluster.registry.serves, images))


def test_node_credentials_leave_no_provider_and_no_open_image(observe, cluster):
    flags = cluster.control_plane.run("cat", "/var/lib/kubelet/kubeadm-flags.env")

    assert observe("-", "--node-credentials=*.example.com", stdin=POD).code == 0

    assert cluster.control_plane.run("cat", "/var/lib/kubelet/kubeadm-flags.env") == flags
    assert observe("-", stdin=POD).codes() == {("Pod/plain", "no-pull-secret")}


def test_a_kubelet_is_proved_once_but_a_node_that_lets_all_in_gives_no_verdict(
    observe, cluster, monkeypatch
):
    cluster.control_plane.run("systemctl", "restart", "kubelet")
    assert "Proving" in observe("-", stdin=POD).output

    monkeypatch.setattr(Workspace, "image_name", partialmethod(Workspace.image_name, public=True))
    checked = run_command("check", "-", "--public=*", stdin=POD)

    assert "Proving" not in checked.output
    assert (checked.code, checked.report["verdict"]) == (3, "error")
    assert "a pod without a pull secret should give 'denied'" in checked.report["error"]


@pytest.fixture
def admission_policy(cluster):
    """Refuses the pods of the namespace `labelled` that lack a label and an annotation."""
    version = "admissionregistration.k8s.io/v1"
    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": ["pods"],
    }
    wanted = (
        "request.namespace != 'labelled' || (object.metadata.?labels.?team.hasValue()"
        " && object.metadata.?annotations.?owner.hasValue())"
    )
    policy = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": wanted}],
    }
    binding = {"policyName": "labelled", "validationActions": ["Deny"]}
    objects = [
        resource("v1", "Namespace", "labelled"),
        resource(version, "ValidatingAdmissionPolicy", "labelled", spec=policy),
        resource(version, "ValidatingAdmissionPolicyBinding", "labelled", spec=binding),
    ]

    def in_effect():
        try:
            cluster.api.request("POST", "/api/v1/namespaces/labelled/pods?dryRun=All", pod("a"))
        except Refused as error:
            if "ValidatingAdmissionPolicy" in error.message:
                return
        raise NotYet("pods are still admitted")

    for each in objects:
        cluster.api.create(each)
    wait_for("the policy to apply", in_effect, timeout=60)
    yield
    for each in objects:
        cluster.api.delete(each)


@pytest.mark.usefixtures("admission_policy")
def test_a_probe_has_its_templates_labels_and_annotations(observe):
    workloads = [deployment(name, secrets=["regcred"]) for name in ("bare", "whole")]
    metadata = workloads[1]["spec"]["template"]["metadata"]
    metadata |= {"labels": metadata["labels"] | {"team": "a"}, "annotations": {"owner": "b"}}

    checked = observe("-", "-n", "labelled", stdin=stream(*workloads))

    statuses = {name: each["status"] for name, each in checked.workloads.items()}
    assert statuses == {"Deployment/bare": "not-tested", "Deployment/whole": "ok"}


def test_what_a_check_was_creating_as_it_was_killed_is_removed(cluster, tmp_path):
    def undo_log():
        return UndoLog(
            cluster.api, cluster.registry.remove_user, cluster.evict, tmp_path / "undo.jsonl", 60
        )

    late = stub("v1", "Secret", "unlogged", "default")
    undo_log().about_to_create(late)
    cluster.api.create(late)

    undo_log()

    assert cluster.api.current(late) is None


def test_the_namespace_controller_is_never_asked_to_empty_a_name_that_comes_again(observe, cluster):
    """It empties by name and five seconds late, so it could take the next release's secrets."""
    path = "/api/v1/namespaces"
    start = cluster.api.request("GET", path).body["metadata"]["resourceVersion"]

    observe("-", "-n", "again", stdin=stream(pod("api", secrets=["mine"])))

    changes = cluster.api.stream(path, {"resourceVersion": start}, 1)
    forms = [each["object"] for each in changes if each["object"]["metadata"]["name"] == "again"]
    ending = [each["spec"] for each in forms if "deletionTimestamp" in each["metadata"]]
    assert ending
    assert not any(each.get("finalizers") for each in ending)
