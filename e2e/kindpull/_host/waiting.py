"""The one way to wait: for a named thing, within a limit, reporting what was last seen."""

import time
from collections.abc import Callable
from typing import TypeVar

import tenacity

from kindpull._host.errors import InfrastructureError

T = TypeVar("T")


class NotYet(Exception):
    """Raised by an attempt to ask for another. Its text says what was seen instead."""


class WaitTimeout(InfrastructureError):
    def __init__(self, what: str, timeout: float, last_seen: str) -> None:
        super().__init__(f"Waited {timeout:g} s for {what}. Last seen: {last_seen}")
        self.last_seen = last_seen


def wait_for(
    what: str,
    attempt: Callable[[], T],
    *,
    timeout: float,
    interval: float = 0.05,
    sleep: Callable[[float], None] = time.sleep,
) -> T:
    """Call `attempt` until it stops raising NotYet. Any other exception ends the wait at once."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(NotYet),
        stop=tenacity.stop_before_delay(timeout),
        wait=tenacity.wait_fixed(interval),
        sleep=sleep,
        reraise=True,
    )
    try:
        return retrying(attempt)
    except NotYet as last:
        raise WaitTimeout(what, timeout, str(last)) from None
