"""The model against what a real kubelet did. tests/record_matrix.py writes the record."""

import itertools
from dataclasses import replace
from pathlib import Path

import pytest

from kindpull._analysis.kubelet_rules import (
    RULES,
    RuleName,
    always_warns_of_missing_secrets,
    is_allowlisted,
)
from kindpull._scenarios.cells import MATRIX_PULL_POLICIES, all_cells, sample_cells

ROWS = [line.split() for line in Path(__file__).with_name("observed.txt").read_text().splitlines()]
OBSERVED = {
    f"{row[0]}/{pull_policy}": outcome
    for row in ROWS[1:]
    for pull_policy, outcome in zip(MATRIX_PULL_POLICIES, row[1:], strict=True)
}
MATRIX_RULES = [rule for rule in RULES if rule.name is not RuleName.SAME_ACCOUNT]
"""No cell has a provider. tests/cluster/test_node_credentials.py holds that rule to the kubelet."""
FALLS_THROUGH_TO_THE_SAME = (RuleName.NO_RECORD, RuleName.UNRECORDED)


def disagreements(cells, rules):
    return [cell.id for cell in cells if cell.expected(rules).outcome != OBSERVED[cell.id]]


def test_the_model_agrees_with_every_observed_cell():
    assert len(OBSERVED) == len(all_cells()) == 900
    assert disagreements(all_cells(), RULES) == []


@pytest.mark.parametrize("rule", MATRIX_RULES, ids=lambda rule: rule.name)
def test_reversing_a_rule_fails_a_cell_of_the_sample(rule):
    broken = [replace(r, uses_cache=not r.uses_cache) if r is rule else r for r in RULES]

    assert disagreements(sample_cells(), broken)


@pytest.mark.parametrize(
    "rule",
    [r for r in MATRIX_RULES if r.name not in FALLS_THROUGH_TO_THE_SAME],
    ids=lambda rule: rule.name,
)
def test_dropping_a_rule_fails_a_cell_of_the_sample(rule):
    assert disagreements(sample_cells(), [each for each in RULES if each is not rule])


def test_the_sample_has_every_pair_of_values():
    def pairs(cells):
        return {pair for cell in cells for pair in itertools.combinations(cell.values, 2)}

    assert len(set(sample_cells())) >= 200
    assert pairs(sample_cells()) == pairs(all_cells())


def test_differences_between_versions():
    assert is_allowlisted("a.example/b/c", ["a.example/b/*"], 34)
    assert not is_allowlisted("a.example/bc", ["a.example/b/*"], 36)
    assert [is_allowlisted("a.example/b", ["a.example/b"], n) for n in (35, 36)] == [False, True]
    assert [always_warns_of_missing_secrets(n) for n in (36, 37)] == [True, False]
