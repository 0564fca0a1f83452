"""Pulls an image into the Docker engine."""

import queue
import threading
from typing import Any

from kindpull._docker.engine import docker_errors, engine
from kindpull._host.errors import InfrastructureError
from kindpull._host.progress import step

_STALL_SECONDS = 240
"""The engine itself gives up much sooner on a registry that it cannot reach."""


def pull(name: str) -> None:
    lines: queue.SimpleQueue[dict[str, Any] | InfrastructureError | None] = queue.SimpleQueue()

    def read() -> None:
        try:
            with docker_errors(f"pull {name}"):
                for line in engine().api.pull(name, stream=True, decode=True):
                    lines.put(line)
            lines.put(None)
        except InfrastructureError as error:
            lines.put(error)

    threading.Thread(target=read, daemon=True).start()
    with step(f"Pulling {name.partition('@')[0]}"):
        try:
            while (line := lines.get(timeout=_STALL_SECONDS)) is not None:
                if isinstance(line, InfrastructureError):
                    raise line
                if "error" in line:  # the library reports a failure midway as one more line
                    raise InfrastructureError(f"Docker could not pull {name}: {line['error']}")
        except queue.Empty:
            raise InfrastructureError(
                f"Docker could not pull {name}: its registry gave no answer in {_STALL_SECONDS} s."
            ) from None
