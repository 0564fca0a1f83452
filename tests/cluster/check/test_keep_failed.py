"""From a red report to the failing pod, and on to a green one, by pasting what kindpull prints."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from kindpull._cluster.leftovers import sweep
from kindpull._host.waiting import NotYet, wait_for
from support.checking import predict
from support.objects import deployment, hook, job, stream, write_chart

pytestmark = pytest.mark.slow

IMAGE = "registry.example.com/shop:1"


def write_shop(folder, secrets):
    cleanup = job("cleanup", IMAGE, secrets=secrets, annotations=hook("pre-delete"))
    spec = cleanup["spec"]["template"]["spec"]
    spec |= {"nodeSelector": {"gpu": "yes"}, "initContainers": [{"name": "i", "image": "pause"}]}
    objects = stream(deployment("api", IMAGE, secrets=["pull"]), cleanup)
    write_chart(folder / "shop", {"templates/all.yaml": objects})


def test_one_command_shows_the_pod_and_one_more_tries_the_edit(cluster, contents, tmp_path):
    def paste(command):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        options = {"env": os.environ | {"PATH": path}, "cwd": tmp_path, "text": True}
        return subprocess.run(["sh", "-c", command], capture_output=True, check=False, **options)

    before = contents()
    write_shop(tmp_path, secrets=[])
    red = predict("shop", "-n", "desk", "--public=pause", "--artifacts=red", cwd=tmp_path)
    (script,) = tmp_path.glob("red/*/reproduce.sh")

    kept = paste(f"sh {script}")

    assert (red.code, kept.returncode) == (1, 1), kept.stderr
    describe, explain, again, _ = re.search(r"(?s)is denied:\n(.*?)\n\n", kept.stdout)[1].split(
        "\n"
    )
    sweep(cluster)  # as the last user of a cluster does

    def described():
        if "ImagePullBackOff" not in (text := paste(describe).stdout):
            raise NotYet(text)
        return text

    assert "Controlled By:  Job/cleanup" in wait_for("the pod", described, timeout=60)
    assert "The pod names no pull secret" in paste(explain).stdout

    assert f"--name {cluster.name}" in again

    write_shop(tmp_path, secrets=["pull"])
    green = paste(again)

    assert (green.returncode, "is kept" in green.stdout) == (0, False), green.stdout
    assert contents() - before == set()


def test_the_next_check_is_not_misled_by_what_was_kept(observe, contents):
    before = contents()
    first = stream(deployment("api", IMAGE, secrets=["pull"]), deployment("worker", IMAGE))

    kept = observe("-", "-n", "desk", "--keep-failed", stdin=first)
    left = contents() - before
    second = stream(deployment("api", IMAGE, secrets=["pull"]))
    checked = observe("-", "-n", "desk", "--as-is", stdin=second)

    assert kept.code == 1
    assert {("Secret", "desk", "pull"), ("Deployment", "desk", "worker")} <= left
    assert checked.codes() == {("Deployment/api", "secret-not-found")}
    assert contents() - before == set()
