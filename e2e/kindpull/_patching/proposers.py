"""The ways of mending a finding, in the order in which they are tried."""

from collections.abc import Iterator

from kindpull._patching import manifests, values
from kindpull._patching.case import Case, Change, Proposer

PROPOSERS: list[Proposer] = [values.changes, manifests.changes]


def changes_for(case: Case) -> Iterator[Change]:
    for each in PROPOSERS:
        yield from each(case)
