"""Waits for operators to finish. Nothing says when they have, so this waits for silence."""

import contextlib
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

from kindpull._analysis.outcomes import Failure
from kindpull._executors.kind.activity import Activity
from kindpull._executors.kind.operands import Operands
from kindpull._executors.kind.operators import Operators
from kindpull._executors.kind.running import Symptom
from kindpull._host.waiting import NotYet, WaitTimeout, wait_for

_FIRST_WORKLOAD_SECONDS = 30
_RECONCILE_SECONDS = 10
_CHATTER_SECONDS = 60
"""Some programs never fall silent. Lesser signs count only this long after a workload."""


@dataclass(frozen=True)
class Settling:
    operators: Operators
    operands: Operands
    activity: Activity
    quiet_seconds: float
    timeout: float

    def wait(self, old_secrets: Collection[str], meanwhile: Callable[[], bool]) -> float:
        """Until they have made their workloads, or taken old names off them. Return how long.

        `meanwhile` is called on each look, and says whether it has changed anything.
        """
        operators = self.operators
        operators.await_started()
        patience = _FIRST_WORKLOAD_SECONDS
        if old_secrets:
            self.operands.forget()  # those that have gone since cannot be stale
            patience = _RECONCILE_SECONDS + self.operands.lease_seconds()
        began = changed = active = time.monotonic()

        def attempt() -> None:
            nonlocal changed, active
            working = operators.working()  # first, or one could make its last pod unseen
            has_changed = meanwhile() | operators.look()
            if not (working or operators.working()):
                return
            now = time.monotonic()
            if has_changed or operators.is_any_starting():
                changed = active = now
            if self.activity.has_any(working) and now - changed < _CHATTER_SECONDS:
                active = now
            listed = {name for each in self.operands.templates for name in each.identity.secrets}
            is_due = listed.intersection(old_secrets) if old_secrets else operators.idle()
            is_patient = now - changed < min(patience, self.timeout)
            if now - active < self.quiet_seconds or (is_due and is_patient):
                raise NotYet("they are still at work")

        with contextlib.suppress(WaitTimeout):
            limit = self.timeout + self.quiet_seconds + 2
            wait_for("the operators", attempt, timeout=limit, interval=1)
        is_busy = time.monotonic() - changed < self.quiet_seconds
        for each in operators.working():
            operators.fail(each, each.await_start(0))
            operators.fail(each, Symptom(Failure.STILL_BUSY) if is_busy else None)
        for each in operators.idle():
            operators.fail(each, Symptom(Failure.CREATED_NOTHING))
        return time.monotonic() - began
