"""Waits for operators to finish. Nothing says when they have, so this waits for silence."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass

from kindpull._analysis.outcomes import Failure
from kindpull._executors.kind.activity import Activity
from kindpull._executors.kind.operands import Operands
from kindpull._executors.kind.operators import Operators
from kindpull._executors.kind.running import Symptom
from kindpull._executors.steps import After, AwaitOperators
from kindpull._host.waiting import NotYet, WaitTimeout, wait_for
from kindpull._objects.pods import PodTemplate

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

    def wait(self, step: AwaitOperators, meanwhile: Callable[[], bool]) -> float:
        """Until they have made or updated their workloads. Return how long that took.

        `meanwhile` is called on each look, and says whether it has changed anything.
        """
        operators = self.operators
        operators.await_started()
        takeover = 0
        if step.after in (After.UPGRADE, After.ROTATION):
            self.operands.forget()  # those that have gone since cannot be stale
            takeover = _RECONCILE_SECONDS + self.operands.lease_seconds()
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
            patience = max(
                _FIRST_WORKLOAD_SECONDS * bool(operators.idle()),
                takeover * any(_may_be_outdated(each, step) for each in self.operands.templates),
            )
            if now - active < self.quiet_seconds or now - changed < min(patience, self.timeout):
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


def _may_be_outdated(operand: PodTemplate, step: AwaitOperators) -> bool:
    if step.after is After.UPGRADE:
        return operand.is_inherited
    return not step.old_secrets or not step.old_secrets.isdisjoint(operand.identity.secrets)
