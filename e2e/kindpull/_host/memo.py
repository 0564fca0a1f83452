"""Work that is done once in a run, however many releases and threads ask for it."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

from kindpull._host.errors import UsageError

T = TypeVar("T")


class Memo:
    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._results: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self._locks)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._locks

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return what the first call with this key made, or raise the UsageError that it met."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                try:
                    self._results[key] = make()
                except UsageError as error:
                    self._results[key] = error
        result: T = self._results[key]
        if isinstance(result, UsageError):
            raise result.with_traceback(None)
        return result

    def new_folder(self) -> Path:
        """Return an empty folder that lasts as long as this object."""
        folder = tempfile.mkdtemp(prefix="kindpull-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)
