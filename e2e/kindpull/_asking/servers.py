"""Spares one host: few requests at once, a pause when it asks for one, and none once it is down."""

import contextlib
import threading
import time
from collections.abc import Mapping

import tenacity
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from kindpull._asking.addresses import Route
from kindpull._asking.connections import Connections, Dropped, Unreachable
from kindpull._asking.messages import Origin, Response, Url
from kindpull._asking.replies import NoVerdict
from kindpull._asking.threads import MOST_AT_ONCE

_BUSY = (408, 429, 500, 502, 503, 504)
_SHORT_PAUSE = 0.1
_MOST_TRIES = 4


class Server:
    def __init__(self, origin: Origin, route: Route, timeout: float, patience: float) -> None:
        """`patience` is how long all of the host's pauses may last together."""
        self.zones = route.zones
        self.answers = 0
        self._connections = Connections(origin, route, timeout)
        self._slots = threading.Semaphore(MOST_AT_ONCE)
        self._lock = threading.Lock()
        self._patience, self._paused_until = patience, 0.0
        self._failures_in_a_row = 0
        self._given_up: NoVerdict | None = None

    def require_up(self) -> None:
        if self._given_up:
            raise self._given_up.again()

    def send(self, method: str, url: Url, headers: Mapping[str, str]) -> Response:
        answers = self.answers
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Dropped)
            | tenacity.retry_if_result(lambda response: response.status in _BUSY),
            stop=_has_tried_enough,
            wait=_back_off,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        response = retrying(self._attempt, method, url, headers)
        if response.status == 429:
            raise self._failure(NoVerdict("answered 429, so it limits requests from here"), answers)
        return response

    def _attempt(self, method: str, url: Url, headers: Mapping[str, str]) -> Response:
        with self._slots:
            while not self._given_up and (left := self._paused_until - time.monotonic()) > 0:
                time.sleep(left)
            self.require_up()
            answers = self.answers
            try:
                response = self._connections.send(method, url, headers)
            except Unreachable as error:
                raise self._failure(error, answers) from None
            with self._lock:
                if response.status not in _BUSY:
                    self.answers, self._failures_in_a_row = self.answers + 1, 0
                self._pause_after(response)
        return response

    def _failure(self, error: NoVerdict, answers_before: int) -> NoVerdict:
        """One slow image must not spoil the others, so a host that has answered may fail once."""
        with self._lock:
            if self.answers:
                error = NoVerdict(error.what)  # it was within reach
            self._failures_in_a_row += self.answers == answers_before
            if self._failures_in_a_row > (1 if self.answers else 0):
                self._given_up = error
        return error

    def _pause_after(self, response: Response) -> None:
        if (seconds := _retry_after(response)) is None:
            return
        now = time.monotonic()
        self._patience -= max(0, now + seconds - max(now, self._paused_until))
        if self._patience < 0:
            self._given_up = NoVerdict(f"answered {response.status}, and asks for too long a wait")
        else:
            self._paused_until = max(self._paused_until, now + seconds)


def _retry_after(response: Response) -> float | None:
    if response.status in _BUSY and (value := response.headers.get("Retry-After")):
        with contextlib.suppress(InvalidHeader, ValueError, OverflowError):
            return min(Retry().parse_retry_after(value), 10**6)
    return None


def _back_off(state: tenacity.RetryCallState) -> float:
    """A dropped connection was probably an idle one, so a new one is opened at once."""
    was_dropped = state.outcome and state.outcome.failed
    return 0 if was_dropped else tenacity.wait_exponential(_SHORT_PAUSE)(state)


def _has_tried_enough(state: tenacity.RetryCallState) -> bool:
    """A mere fault is tried once more, as containerd does. A host that says to wait gets longer."""
    response = state.outcome.result() if state.outcome and not state.outcome.failed else None
    is_waiting = response and (response.status == 429 or _retry_after(response) is not None)
    return state.attempt_number >= (_MOST_TRIES if is_waiting else 2)
