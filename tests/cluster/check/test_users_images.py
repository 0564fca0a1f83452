"""A tag that the user pushed to a kept cluster outlasts a check of an image of that name."""

import signal
import subprocess
import sys

import pytest

from kindpull._executors.kind.undo_log import UNDO_FILE, has_set_aside
from support.objects import deployment, project, stream, write_files

pytestmark = pytest.mark.slow

REPOSITORY = "pushed.example/app"
IMAGE, OTHER_TAG = f"{REPOSITORY}:1", f"{REPOSITORY}:latest"
PODS = stream(deployment("api", IMAGE, secrets=["regcred"]), deployment("bare", IMAGE))
KILLED_ONCE_IT_HAS_PUSHED = """
import os, signal
from kindpull._executors.kind.images import ServedImages
from kindpull._cli.main import main

def serve_and_die(*arguments, serve=ServedImages.serve):
    serve(*arguments)
    os.kill(os.getpid(), signal.SIGKILL)

ServedImages.serve = serve_and_die
main(["check", "-"])
"""


@pytest.fixture
def push(cluster):
    """Pushes a new image under two tags."""

    def pushed(*, public):
        image = cluster.blueprint().renewed()
        server = cluster.registry.public if public else cluster.registry.private
        for tag in ("1", "latest"):
            server.client.push(REPOSITORY, tag, image)

    yield pushed
    for name in (IMAGE, OTHER_TAG):
        cluster.registry.withdraw(name)


def digests(cluster):
    servers = {"public": cluster.registry.public, "private": cluster.registry.private}
    return {
        (standing, tag): server.client.digest(REPOSITORY, tag)
        for standing, server in servers.items()
        for tag in ("1", "latest")
    }


@pytest.mark.parametrize("pushed_as_public", [False, True])
@pytest.mark.parametrize(("flags", "code"), [([], 1), ([f"--public={REPOSITORY}*"], 0)])
def test_the_tags_stay_and_change_no_verdict(observe, cluster, push, pushed_as_public, flags, code):
    push(public=pushed_as_public)
    before = digests(cluster)

    assert observe("-", *flags, stdin=PODS).code == code
    assert digests(cluster) == before


def test_the_tags_outlast_several_releases_and_a_rotation(observe, cluster, push, tmp_path):
    push(public=False)
    before = digests(cluster)
    releases = project(*({"name": name, "paths": ["pods.yaml"]} for name in "ab"), rotate=True)
    write_files(tmp_path, {"pods.yaml": PODS, "kindpull.toml": releases})

    assert observe(cwd=tmp_path).verdicts() == {"a": "fail", "b": "fail"}
    assert digests(cluster) == before


@pytest.mark.parametrize(("public", "pushes_again"), [(False, False), (True, False), (False, True)])
def test_after_a_kill_the_next_check_leaves_what_was_pushed_last(
    observe, cluster, push, public, pushes_again
):
    push(public=public)
    wanted = digests(cluster)
    command = [sys.executable, "-c", KILLED_ONCE_IT_HAS_PUSHED]
    assert subprocess.run(command, input=PODS, text=True, check=False).returncode == -signal.SIGKILL
    assert digests(cluster) != wanted
    assert has_set_aside(cluster.home.folder / UNDO_FILE)
    if pushes_again:
        push(public=public)
        wanted = digests(cluster)

    assert observe("-", stdin=stream(deployment("other", secrets=["regcred"]))).code == 0
    assert digests(cluster) == wanted
