"""Runs kindpull with an account's files where a pod has them, in a private mount namespace."""

import json
import os
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from kindpull._config.settings import Settings
from kindpull._config.tools import KUBECTL

UNSHARE = ["unshare", "--map-root-user", "--mount"]
MOUNT = """
mount -t tmpfs none /var/run
mkdir -p /var/run/secrets/kubernetes.io
cp -r account /var/run/secrets/kubernetes.io/serviceaccount
exec "$@"
"""


def as_in_a_pod(arguments, server, account, folder, env=None):
    """Return the exit code and the report. kubectl can fall back to no server but this one."""
    if not shutil.which("unshare") or subprocess.call([*UNSHARE, "true"]):
        pytest.skip("this machine gives a user no mount namespace")
    for each in ("account", "bin"):
        (folder / each).mkdir()
    for name, content in account.items():
        (folder / "account" / name).write_text(content)
    (folder / "bin/kubectl").symlink_to(KUBECTL.path(Settings()))
    own = {
        "PATH": f"{folder / 'bin'}:{os.environ['PATH']}",
        "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
        "HOME": str(folder),
        "KINDPULL_KUBECTL": "kubectl",
        "KUBERNETES_MASTER": server.replace("https", "http"),  # in place of localhost:8080
        "KUBERNETES_SERVICE_HOST": urlsplit(server).hostname,
        "KUBERNETES_SERVICE_PORT": str(urlsplit(server).port),
    }
    command = [sys.executable, "-m", "kindpull", *arguments, "--json=-"]
    done = subprocess.run(
        [*UNSHARE, "sh", "-ec", MOUNT, "sh", *command],
        env=own | (env or {}),
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout, done.stderr
    assert account["token"] not in done.stdout + done.stderr
    return done.returncode, json.loads(done.stdout)
