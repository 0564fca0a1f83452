"""The user's own values and flags, on a cluster that holds things of theirs."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.templates import stub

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
    secret = stub("v1", "Secret", "regcred", "default", data={"mine": "bWluZQ=="})
    yield cluster.api.create(secret).body
    cluster.api.delete(secret)


def test_a_killed_check_does_not_change_the_next_one(
    check, cluster, contents, own_secret, tmp_path
):
    before = contents()
    (tmp_path / "lending.yaml").write_text(f"{ACCOUNT}---\n{POD}")
    command = [sys.executable, "-m", "kindpull", "check", tmp_path, CHARTS / "crd"]

    def lends():
        if not cluster.api.get("v1", "ServiceAccount", "default", "default").get(
            "imagePullSecrets"
        ):
            raise NotYet("the default account is unchanged")

    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as killed:
        try:
            wait_for("the check to install its input", lends, timeout=60, interval=0.02)
        finally:
            killed.send_signal(signal.SIGKILL)

    checked = check("-", stdin=POD.encode("utf-16"))

    assert checked.codes() == {("Pod/plain", "no-pull-secret")}
    assert contents() - before == set()
    assert cluster.api.get("v1", "Secret", "regcred", "default")["data"] == own_secret["data"]


def test_the_users_values_are_left_alone_and_known_findings_are_accepted(check):
    checked = check(
        "subchart",
        "operator",
        "--set=imagePullSecrets[0].name=regcred,cache.fixed=true",
        "--ignore=no-pull-secret:*/parent-api",
        "--ignore=no-pull-secret:StatefulSet/child-cache",
    )

    unset = checked.finding("Deployment/parent-api", "no-pull-secret")
    assert "You did not set global.imagePullSecrets" in unset["message"]
    assert "--set 'global.imagePullSecrets[0].name=regcred'" in unset["fix"]
    assert unset["ignored"]
    assert "--image" in checked.finding("Deployment/first", "operator-not-run")["fix"]
    assert (checked.code, checked.report["verdict"]) == (4, "incomplete")


def test_bad_objects_hide_nothing_and_what_cannot_be_probed_is_not_tested(check, tmp_path):
    checked = check(Path(__file__).with_name("awkward.yaml"), "--artifacts", tmp_path)

    assert {label: each["status"] for label, each in checked.workloads.items()} == {
        "Pod/good": "ok",
        "Pod/never-shared": "denied",
        "Pod/never-alone": "not-tested",
        "Pod/bad-image": "not-tested",
        "Deployment/": "not-tested",
        "Deployment/strings": "not-tested",
        "ReplicationController/own-logins": "ok",
    }
    assert {label for label, code in checked.codes() if code == "rejected"} == {
        "Deployment/",
        "Deployment/strings",
        "Secret/not-base64",
        "Secret/bad/name",
        "CustomResourceDefinition/empty",
        "PodSecurityPolicy/gone",
    }
    kept = "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file())
    assert "never-shared-probe" in kept
    assert "not-a-real-password" not in kept + checked.output
