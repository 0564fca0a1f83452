"""Threads that wait for the network. Neither a deadline nor Ctrl-C has to wait for them."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import TypeVar

MOST_AT_ONCE = 16
"""Requests to one host."""

T = TypeVar("T")


def within(seconds: float, call: Callable[[], T]) -> T:
    """Raise TimeoutError and abandon the call if it is late. A socket limits only each silence."""
    return _start(call).result(seconds)


def side_by_side(
    call: Callable[[T], object], items: Iterable[T], most: int, stop: threading.Event
) -> None:
    """Call it for each item. An error or a signal sets `stop`, and then no call is started."""
    due = deque(items)

    def work() -> None:
        while not stop.is_set():
            try:
                item = due.popleft()
            except IndexError:
                return
            call(item)

    try:
        for worker in [_start(work) for _ in range(min(most, len(due)))]:
            worker.result()
    except BaseException:
        stop.set()
        raise


def _start(call: Callable[[], T]) -> Future[T]:
    """An executor's threads would not do, since Python joins them before it exits."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
