"""The one place that runs another program to its end."""

import contextlib
import logging
import os
import shlex
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from kindpull._host.errors import InfrastructureError
from kindpull._host.redaction import mask_known_shapes

NO_PROXIES: Mapping[str, None] = dict.fromkeys(
    ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
)
_GRACE_SECONDS = 10
_POLL_SECONDS = 0.1

_log = logging.getLogger(__name__)


class CommandError(InfrastructureError):
    """A program failed. The message holds a line that can be pasted, and its last output."""

    def __init__(
        self,
        command: Sequence[str],
        problem: str,
        output: str = "",
        redact: Callable[[str], str] = mask_known_shapes,
    ) -> None:
        self.problem = problem
        self.output = redact(output.strip())
        tail = "".join(f"\n  {line}" for line in self.output.splitlines()[-20:])
        super().__init__(f"`{redact(shlex.join(command))}` {problem}{':' if tail else '.'}{tail}")


def run(
    command: Sequence[str | Path],
    *,
    timeout: float,
    stdin: str = "",
    env: Mapping[str, str | None] | None = None,
    cwd: Path | None = None,
    redact: Callable[[str], str] = mask_known_shapes,
    meanwhile: Callable[[], None] | None = None,
    good_codes: Sequence[int] = (0,),
) -> str:
    """Return a program's output. `env` is added to this process's; None there unsets a variable.

    Pass credentials through `stdin`: any user of the machine can read a command line.
    `meanwhile` is called again and again while the program runs, and ends it by raising.
    """
    words = [str(word) for word in command]
    _log.debug("run %s", redact(shlex.join(words)))
    merged = {**os.environ, **(env or {})}
    try:
        process = subprocess.Popen(
            words,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={name: value for name, value in merged.items() if value is not None},
            cwd=cwd,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # so that its children can be ended with it
        )
    except OSError as error:
        raise CommandError(words, f"could not start ({error.strerror})", "", redact) from None
    try:
        output, errors = _communicate(process, stdin, timeout, meanwhile)
    except subprocess.TimeoutExpired:
        raise CommandError(
            words, f"did not finish in {timeout:g} s", _end(process), redact
        ) from None
    except BaseException:
        _end(process)
        raise
    if process.returncode not in good_codes:
        raise CommandError(words, f"exited with {process.returncode}", errors or output, redact)
    return output


def _communicate(
    process: subprocess.Popen[str], stdin: str, timeout: float, meanwhile: Callable[[], None] | None
) -> tuple[str, str]:
    if meanwhile is None:
        return process.communicate(stdin, timeout)
    with ThreadPoolExecutor(1) as pool:
        output = pool.submit(process.communicate, stdin, timeout)
        try:
            while not wait([output], _POLL_SECONDS).done:
                meanwhile()
        except BaseException:
            _signal(process, signal.SIGTERM)
            if not wait([output], _GRACE_SECONDS).done:
                _signal(process, signal.SIGKILL)
            raise
    return output.result()


def _signal(process: subprocess.Popen[str], signal_number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal_number)


def _end(process: subprocess.Popen[str]) -> str:
    """End the process and its children, gently first, and return what they printed."""
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        _signal(process, signal_number)
        with contextlib.suppress(subprocess.TimeoutExpired, ValueError):
            output, errors = process.communicate(timeout=_GRACE_SECONDS)
            return errors or output
    return ""
