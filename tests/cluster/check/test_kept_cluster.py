"""Checks on a cluster that holds things of the user's."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kindpull._host.waiting import NotYet, wait_for
from kindpull._objects.resources import stub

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
    observe, cluster, contents, own_secret, tmp_path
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

    checked = observe("-", stdin=POD.encode("utf-16"))

    assert checked.codes() == {("Pod/plain", "no-pull-secret")}
    assert contents() - before == set()
    assert cluster.api.get("v1", "Secret", "regcred", "default")["data"] == own_secret["data"]
