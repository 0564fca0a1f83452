"""The policy matrix as a grid: policy and origin down, credentials and pull policy across."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kindpull._host.policy import Policy
from kindpull._report.digest import BROKEN
from kindpull._report.model import ScenarioResult


@dataclass(frozen=True)
class Grid:
    rows: dict[str, list[str]]
    """Each policy's origins."""
    credentials: list[str]
    pull_policies: list[str]
    cells: dict[tuple[str, str, str, str], ScenarioResult]
    """By policy, origin, credentials and pull policy. Cells that were not run are absent."""


def lay_out(scenarios: Sequence[ScenarioResult]) -> Grid | None:
    # Where two scenarios share a cell, the broken one comes last and so is the one shown.
    cells = {
        (cell.policy, cell.origin, cell.credentials, cell.pull_policy): scenario
        for scenario in sorted(scenarios, key=lambda scenario: scenario.outcome in BROKEN)
        if (cell := scenario.cell)
    }
    if not cells:
        return None
    return Grid(
        rows={
            policy: _ordered(key[1] for key in cells if key[0] == policy)
            for policy in _ordered((key[0] for key in cells), first=(Policy.OFF, *Policy))
        },
        credentials=_ordered((key[2] for key in cells), first=("none",)),
        pull_policies=_ordered(key[3] for key in cells),
        cells=cells,
    )


def _ordered(values: Iterable[str], first: Sequence[str] = ()) -> list[str]:
    """An order that does not depend on the run's, so that two nights' grids can be compared."""
    return sorted(set(values), key=lambda v: (first.index(v) if v in first else len(first), v))
