"""Shared and exclusive locks between processes. The kernel frees them when a holder dies."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from kindpull._host.progress import say
from kindpull._host.waiting import NotYet, WaitTimeout, wait_for

_QUIET_SECONDS = 2
_PATIENCE_SECONDS = 1800
_FOLDER_SECONDS = 120


class FileLock:
    """A lock whose file, and folder, a holder may delete."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor: int | None = None

    def try_acquire(self, *, shared: bool = False) -> bool:
        """Take the lock if it is free. Whatever this object held before is given up first."""
        self.release()
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
            mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
            fcntl.flock(self._descriptor, mode | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(self._descriptor), self._path.stat()):
                return True
        except (BlockingIOError, FileNotFoundError):
            pass
        self.release()
        return False

    def acquire(self, waiting_for: str, *, shared: bool = False) -> None:
        def attempt() -> None:
            if not self.try_acquire(shared=shared):
                raise NotYet(f"another process holds {self._path}")

        try:
            wait_for(waiting_for, attempt, timeout=_QUIET_SECONDS, interval=0.01)
        except WaitTimeout:
            say(f"Waiting for {waiting_for}")
            wait_for(waiting_for, attempt, timeout=_PATIENCE_SECONDS)

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    @contextlib.contextmanager
    def held(self, waiting_for: str) -> Iterator[None]:
        self.acquire(waiting_for)
        try:
            yield
        finally:
            self.release()


@contextlib.contextmanager
def folder_locked(folder: Path, waiting_for: str) -> Iterator[None]:
    """Lock the folder itself, so that no lock file appears among the user's files."""

    def attempt() -> None:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise NotYet(f"another process holds {folder}") from None

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        wait_for(waiting_for, attempt, timeout=_FOLDER_SECONDS)
        yield
    finally:
        os.close(descriptor)
