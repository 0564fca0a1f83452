"""Runs scenarios side by side. Each job is a process, since pytest runs one test at a time."""

import contextlib
import multiprocessing.connection
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection

from kindpull._config.settings import Settings
from kindpull._host.errors import InfrastructureError
from kindpull._host.signals import uninterrupted
from kindpull._report.model import ScenarioResult
from kindpull._scenarios.rounds import Round
from kindpull._scenarios.selection import Selection

_CLEAN_UP_SECONDS = 60


@dataclass(frozen=True)
class JobSetup:
    settings: Settings
    selection: Selection
    verbose: bool


class Jobs:
    """A job is sent its setup, and then batches. It answers each with results, and then None."""

    def __init__(self, count: int, setup: JobSetup) -> None:
        self._count, self._setup = count, setup
        self._processes: dict[Connection, subprocess.Popen[bytes]] = {}

    def start(self) -> None:
        """They load while the cluster starts, and leave it alone until their first batch."""
        for _ in range(self._count):
            ours, theirs = multiprocessing.Pipe()
            with theirs:
                self._processes[ours] = subprocess.Popen(
                    [sys.executable, "-P", "-m", "kindpull._scenarios.job", str(theirs.fileno())],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # Ctrl-C is for this process to pass on
                )
            ours.send(self._setup)

    def results(self, batches: Round) -> Iterator[ScenarioResult]:
        due, busy = deque(batches), set[Connection]()
        while due or busy:
            for job in [each for each in self._processes if each not in busy][: len(due)]:
                with self._alive(job):
                    job.send(due.popleft())
                busy.add(job)
            for job in busy.intersection(multiprocessing.connection.wait(busy)):
                with self._alive(job):
                    answer = job.recv()
                if isinstance(answer, Exception):
                    raise answer
                if answer is None:
                    busy.remove(job)
                else:
                    yield answer

    def stop(self) -> None:
        """Each first removes what its scenario has made."""
        with uninterrupted():
            for process in self._processes.values():
                process.terminate()
            while self._processes:
                job, process = self._processes.popitem()
                with job, contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_CLEAN_UP_SECONDS)
                process.kill()
                process.wait()

    @contextlib.contextmanager
    def _alive(self, job: Connection) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError):
            code = self._processes[job].wait()
            raise InfrastructureError(
                f"A process that runs scenarios ended with {code}, so there is no verdict.",
                "If memory ran out, pass a lower --jobs.",
            ) from None
