"""Runs work that mostly waits for other programs, on all the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_MOST_THREADS = 8

T = TypeVar("T")


def in_parallel(calls: Iterable[Callable[[], T]]) -> list[T]:
    """Return the results in order. After an error or a signal, no further call is started."""
    due = list(calls)
    if len(due) < 2:
        return [each() for each in due]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        try:
            return list(pool.map(lambda call: call(), due))
        finally:
            pool.shutdown(cancel_futures=True)
