"""Hands a plan's steps to an executor."""

import logging
from collections.abc import Iterator

from kindpull._analysis.outcomes import Outcome, Phase
from kindpull._executors.steps import (
    DECIDE_A_PULL,
    GRANT_RIGHTS,
    Apply,
    Delete,
    Executor,
    Milestone,
    Plan,
    Probe,
    Step,
    describe_step,
)
from kindpull._objects.pods import PodTemplate

_log = logging.getLogger(__name__)


def execute_plan(plan: Plan, executor: Executor, *, live: bool) -> Iterator[Outcome]:
    """`live` says that the user's own programs run, which may act on any object."""
    for item in _with_probes_merged(plan, live=live):
        if isinstance(item, Step):
            if _log.isEnabledFor(logging.DEBUG):
                _log.debug("step %s", describe_step(item))
            yield from executor.execute(item)
        else:
            yield item


def _with_probes_merged(plan: Plan, *, live: bool) -> Plan:
    """Many pods are as quick to probe as one, so probes wait until a verdict could change.

    Under `Never` any later pull could change it.
    """
    waiting: list[tuple[PodTemplate, Phase]] = []
    for item in plan:
        if isinstance(item, Probe):
            waiting += item.pods
            if any(c.pull_policy == "Never" for each, _ in item.pods for c in each.containers):
                yield Probe(waiting)
                waiting = []
            continue
        if waiting and isinstance(item, Step) and (live or _can_change_a_verdict(item)):
            yield Probe(waiting)
            waiting = []
        yield item
    if waiting:
        yield Probe(waiting)


def _can_change_a_verdict(step: Step) -> bool:
    if isinstance(step, Apply):
        return any(each.is_a(*DECIDE_A_PULL) for each in step.resources)
    if isinstance(step, Milestone):
        return step.is_on_timelines
    if isinstance(step, Delete):
        return any(each.is_a(*DECIDE_A_PULL, *GRANT_RIGHTS) for each in step.resources)
    return True
