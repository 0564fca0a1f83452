"""Which scenarios may run at the same time, and in what order."""

from collections.abc import Sequence

from kindpull._host.policy import DEFAULT_POLICY
from kindpull._scenarios.selection import Scenario

Batch = list[Scenario]
"""One scenario, or the cells of one policy, which share their pods."""
Round = list[Batch]
"""Batches that can share the cluster."""


def rounds(scenarios: Sequence[Scenario]) -> list[Round]:
    """Policy by policy, since each change restarts the kubelet."""
    found: list[Round] = []
    for policy in dict.fromkeys([DEFAULT_POLICY, *(each.policy for each in scenarios)]):
        own = [each for each in scenarios if each.policy is policy]
        cells = [each for each in own if each.cell]
        sharing = [[each] for each in own if not (each.cell or each.exclusive)]
        # The cells are many and short, so they keep the cores busy while the last others wait.
        found.append([*sharing, *filter(None, [cells])])
        found += ([[each]] for each in own if each.exclusive)
    return list(filter(None, found))
