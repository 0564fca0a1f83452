"""The model of the kubelet's rules gives the expected value, and the cluster the observed one."""

from collections.abc import Callable

import pytest

from kindpull._report.model import MatrixCell
from kindpull._scenarios.cells import Cell, all_cells, sample_cells
from kindpull._scenarios.matrix import CellResult, run_cells
from kindpull._scenarios.runner import CELL, EVIDENCE
from kindpull._scenarios.selection import cell_of
from kindpull._scenarios.sequences import RandomHistory, policy_for
from kindpull._testing.run import Run


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    on = pytest.mark.kubelet_policy
    if "cell" in metafunc.fixturenames:
        cells = all_cells() if metafunc.config.getoption("all_cells") else sample_cells()
        metafunc.parametrize("cell", [pytest.param(c, id=c.id, marks=on(c.policy)) for c in cells])
    if "seed" in metafunc.fixturenames:
        seeds = range(1, metafunc.config.getoption("sequences") + 1)
        metafunc.parametrize("seed", [pytest.param(n, marks=on(policy_for(n))) for n in seeds])


@pytest.fixture(scope="session")
def result_of(_kindpull_run: Run, request: pytest.FixtureRequest) -> Callable[[Cell], CellResult]:
    """The first cell of a policy to be asked for runs all the selected cells of that policy."""
    selected = list(filter(None, map(cell_of, request.session.items)))
    results: dict[Cell, CellResult] = {}

    def result(cell: Cell) -> CellResult:
        if cell not in results:
            with _kindpull_run.workspace("matrix", cell.policy) as space:
                results.update(run_cells(space, [c for c in selected if c.policy is cell.policy]))
        return results[cell]

    return result


def test_cell(
    cell: Cell, result_of: Callable[[Cell], CellResult], request: pytest.FixtureRequest
) -> None:
    expected, result = cell.expected(), result_of(cell)
    seen = result.seen
    request.node.stash[CELL] = MatrixCell(*map(str, (*cell.values, expected.outcome, seen.outcome)))
    request.node.stash[EVIDENCE] = result.evidence

    assert seen.outcome is expected.outcome, f"{expected.rule.says} The kubelet said: {seen.detail}"
    assert seen.asked_registry is expected.asks_registry, [*map(str, seen.requests)]


def test_sequence(seed: int, _kindpull_run: Run) -> None:
    """The model and the kubelet agree through a random history of pulls, edits and revocations."""
    with _kindpull_run.workspace("sequence", policy_for(seed)) as space:
        sequence = RandomHistory(space, seed)
        if disagreement := sequence.first_disagreement():
            lines = [f"Sequence {seed} under {policy_for(seed)}:", *sequence.history, disagreement]
            pytest.fail("\n".join(lines), pytrace=False)
