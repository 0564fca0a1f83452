"""The scenarios' stable ids, and choosing among them."""

import ast
import inspect
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

import pytest

from kindpull._host.errors import UsageError
from kindpull._host.policy import DEFAULT_POLICY, Policy
from kindpull._scenarios.cells import Cell, sample_cells
from kindpull._testing.run import marked

GROUPS = (
    "cache",
    "rotation",
    "expiry",
    "missing-secret",
    "crd",
    "priority",
    "node-credentials",
    "policy",
)
DEFAULT_SEQUENCES = 3

_WORD = re.compile(r"[^\s()]+")
_OPERATORS = ("and", "or", "not")
_SEE_LIST = "`kindpull run --list` shows them."


@dataclass(frozen=True)
class Scenario:
    id: str
    group: str
    shows: str
    policy: Policy
    cell: Cell | None = None
    needs: str | None = None
    exclusive: bool = False

    @classmethod
    def of(cls, item: pytest.Function) -> "Scenario":
        group, name = (_dashed(text) for text in (item.path.stem, item.originalname))
        wanted, exclusive = marked(item)
        policy = wanted or DEFAULT_POLICY
        if cell := cell_of(item):
            return cls(f"{group}/{cell.id}", group, cell.shows, policy, cell)
        variant = f"/{item.callspec.id}" if hasattr(item, "callspec") else ""
        needs = next((marker.args[0] for marker in item.iter_markers("needs")), None)
        shows = inspect.getdoc(item.obj) or ""
        return cls(f"{group}/{name}{variant}", group, shows, policy, None, needs, exclusive)


@dataclass(frozen=True)
class Selection:
    expression: str = ""
    policy: Policy | None = None
    shard: tuple[int, int] = (1, 1)
    all_cells: bool = False
    sequences: int = DEFAULT_SEQUENCES

    def pytest_arguments(self) -> list[str]:
        """A whole id selects its scenario even if it is not one of the usual ones."""
        seeds = map(int, re.findall(r"policy/sequence/([0-9]{1,4})\b", self.expression))
        cells = self.all_cells or re.search(r"policy(/[^\s/]+){4}", self.expression)
        return [f"--sequences={max(self.sequences, *seeds, 0)}", *["--all-cells"] * bool(cells)]

    def apply(self, collected: list[Scenario]) -> list[Scenario]:
        named, sample = set(_WORD.findall(self.expression)), set(sample_cells())

        def is_usual(scenario: Scenario) -> bool:
            if scenario.cell:
                return self.all_cells or scenario.cell in sample
            seed = scenario.id.removeprefix("policy/sequence/")
            return not seed.isdecimal() or int(seed) <= self.sequences

        scenarios = [each for each in collected if each.id in named or is_usual(each)]
        exact = {*GROUPS, *(scenario.id for scenario in scenarios)}
        for word in sorted(named - exact - set(_OPERATORS)):
            if not any(_is_part(word, scenario) for scenario in scenarios):
                raise UsageError(f"No scenario matches {word!r}.", _SEE_LIST)
        matches = _compile(self.expression, exact)
        chosen = [s for s in scenarios if matches(s) and self.policy in (None, s.policy)]
        chosen.sort(key=lambda scenario: GROUPS.index(scenario.group))
        number, count = self.shard
        if not chosen[number - 1 :: count]:
            cause = f"There are only {len(chosen)} scenarios for {count} shards." if chosen else ""
            raise UsageError(
                cause or "No scenario matches the selection.",
                _SEE_LIST,
            )
        return chosen[number - 1 :: count]


def cell_of(item: pytest.Item) -> Cell | None:
    cell = item.callspec.params.get("cell") if hasattr(item, "callspec") else None
    return cell if isinstance(cell, Cell) else None


def _is_part(word: str, scenario: Scenario) -> bool:
    return word.lower().replace("_", "-") in scenario.id.lower()


def _dashed(name: str) -> str:
    return name.removeprefix("test_").replace("_", "-")


def _compile(expression: str, exact: Collection[str]) -> Callable[[Scenario], bool]:
    """pytest's own -k also matches file, marker and folder names, so `policy` would mislead."""
    words: list[str] = []

    def placeholder(found: re.Match[str]) -> str:
        if found[0] in _OPERATORS:
            return found[0]
        words.append(found[0])
        return f" {len(words) - 1} "

    def holds(node: ast.expr, scenario: Scenario) -> bool:
        match node:
            case ast.BoolOp(op, values):
                results = [holds(value, scenario) for value in values]
                return all(results) if isinstance(op, ast.And) else any(results)
            case ast.UnaryOp(ast.Not(), operand):
                return not holds(operand, scenario)
            case ast.Constant(int(index)) if words[index] in exact:
                return words[index] in (scenario.group, scenario.id)
            case ast.Constant(int(index)):
                return _is_part(words[index], scenario)
        raise unreadable

    unreadable = UsageError(
        f"Cannot read the expression {expression!r}.",
        "Join groups, ids or parts of ids with and, or, not and brackets.",
    )
    if not expression.strip():
        return lambda _: True
    try:
        tree = ast.parse(_WORD.sub(placeholder, expression).strip(), mode="eval")
    except (SyntaxError, RecursionError):
        raise unreadable from None
    return lambda scenario: holds(tree.body, scenario)
