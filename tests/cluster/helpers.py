"""Ways for a test to watch kindpull from outside."""

import contextlib
import os
import shlex
import subprocess
import sys

from kindpull._docker.engine import engine
from kindpull._host.waiting import NotYet, wait_for


def docker_objects(name):
    """Containers and networks with this in their name, and volumes that no container has."""
    client, named = engine(), {"name": name}
    return {
        *(f"container {each['Names']}" for each in client.api.containers(all=True, filters=named)),
        *(f"volume {each.name}" for each in client.volumes.list(filters={"dangling": True})),
        *(f"network {each.name}" for each in client.networks.list(filters=named)),
    }


@contextlib.contextmanager
def leaving_nothing(name):
    before = docker_objects(name)
    yield
    # A volume of another cluster dangles for a moment while its node is being removed.
    until(f"{name} to leave nothing", lambda: docker_objects(name) <= before, timeout=10)


def until(what, condition, timeout=90):
    def attempt():
        if not (result := condition()):
            raise NotYet("not so")
        return result

    return wait_for(what, attempt, timeout=timeout)


@contextlib.contextmanager
def background(*arguments, env=None):
    command = [sys.executable, "-m", "kindpull", *map(str, arguments)]
    with subprocess.Popen(
        command,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, text):
    seen = ""
    for line in process.stdout:
        seen += line
        if text in line:
            return seen
    raise AssertionError(f"kindpull ended without saying {text!r}:\n{seen}")


def finish(process):
    output = process.stdout.read()
    assert "Traceback" not in output
    return process.wait(), output


def run_lines(*lines, cwd=None):
    """Run printed commands in one shell, whose `kindpull` is this one, and return their output."""
    own = f'kindpull() {{ {shlex.quote(sys.executable)} -m kindpull "$@"; }}'
    return subprocess.check_output(["sh", "-ec", "\n".join([own, *lines])], cwd=cwd, text=True)
