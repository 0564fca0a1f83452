"""Runs one `kubectl proxy` for a whole audit, on a socket that only this user can reach.

`kubectl get --raw` would run a login plugin again for each page, and it drops the token that an
expired list offers. The proxy keeps and refreshes the login, but it retries nothing.
"""

import contextlib
import logging
import os
import re
import select
import shlex
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from kindpull._audit.live.kubeconfig import Connection
from kindpull._host.errors import InfrastructureError, UsageError

LOG_IN_AGAIN = "Log in again, so that `kubectl get namespaces` works."
_ALL_BUT_GET = "^([^G]|G[^E]|GE[^T]|GET.|GE?$)"
_WATCHDOG = 'read -r _; kill -KILL "$1" $(pgrep -P "$1"); command -p rm -rf "$2"'
"""Ends kubectl and its plugin once the pipe from kindpull closes, as it does on SIGKILL too."""
_START_SECONDS = 60
_LONGEST_TEMPORARY_PATH = 70
"""The whole path of a socket may have only about 100 bytes."""

_log = logging.getLogger(__name__)


@dataclass
class Proxy:
    socket: Path
    plugin_output: list[str] = field(default_factory=list)
    """What the login plugin has printed. It is whole only once the proxy has ended."""


class PluginError(InfrastructureError):
    """The kubeconfig's exec plugin gave no login."""


@contextlib.contextmanager
def running_proxy(connection: Connection) -> Iterator[Proxy]:
    """kubectl shares kindpull's standard input and process group, so that a plugin can prompt."""
    proxy = Proxy(_private_folder() / "socket")
    try:
        with _started(connection, proxy):
            yield proxy
    except PluginError as error:
        last_lines = "".join(proxy.plugin_output).strip().splitlines()[-10:]
        said = "".join(f"\n  {connection.redact(each)}" for each in last_lines)
        raise InfrastructureError(error.cause + said, error.remedy) from None


@contextlib.contextmanager
def _started(connection: Connection, proxy: Proxy) -> Iterator[None]:
    command = [
        *connection.kubectl,
        "proxy",
        f"--unix-socket={proxy.socket}",
        f"--reject-methods={_ALL_BUT_GET}",
        "--append-server-path",
    ]
    _log.debug("run %s", shlex.join(command))
    kubectl = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
    assert kubectl.stdout
    assert kubectl.stderr
    relay = threading.Thread(
        target=_relay, args=[kubectl.stderr, kubectl.pid, connection, proxy], daemon=True
    )
    with kubectl:
        try:
            with subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, "sh", str(kubectl.pid), proxy.socket.parent],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            ):
                _await_start(kubectl.stdout, kubectl.stderr, connection)
                relay.start()
                yield
        finally:
            kubectl.kill()
            if relay.is_alive():
                relay.join(1)  # a browser that the plugin opened may hold the pipe for good


def _private_folder() -> Path:
    try:
        is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_PATH
        return Path(tempfile.mkdtemp(prefix="kindpull-", dir=None if is_short else "/tmp"))
    except OSError as error:
        raise InfrastructureError(
            f"Cannot make a temporary folder: {error.strerror}.", "Name a writable one in TMPDIR."
        ) from None


def _await_start(output: IO[bytes], errors: IO[bytes], connection: Connection) -> None:
    if not select.select([output], [], [], _START_SECONDS)[0]:
        raise InfrastructureError(f"`kubectl proxy` did not start in {_START_SECONDS} s.")
    first = output.read(4096)
    if first.startswith(b"Please enter Username"):
        raise InfrastructureError(f"The context {connection.context} has no login.", LOG_IN_AGAIN)
    if not first:
        why = errors.read().decode(errors="replace").strip().removeprefix("error: ")
        raise UsageError(
            f"The context {connection.context} cannot be used: {connection.redact(why)}"
        )


def _relay(errors: IO[bytes], pid: int, connection: Connection, proxy: Proxy) -> None:
    """Show at once what the plugin prints. kubectl's own log only repeats its answers."""
    own_log = re.compile(rf"[IWE]\d{{4}} [\d:.]+ +{pid} \S+\] .*", re.DOTALL)
    with contextlib.suppress(OSError, ValueError):  # either stream may have been closed
        while chunk := errors.read(65536).decode(errors="replace"):
            proxy.plugin_output.append(shown := own_log.sub("", chunk))
            print(connection.redact(shown), end="", file=sys.stderr, flush=True)
