"""The ways of mending a finding, in the order in which they are tried."""

import functools
from collections.abc import Iterator

from kindpull._patching import manifests, values
from kindpull._patching.case import Case, Change, Proposer
from kindpull._patching.template_proposer import edit_the_templates

PROPOSERS: list[Proposer] = [
    values.changes,
    manifests.changes,
    edit_the_templates,
    functools.partial(values.beside_a_new_key, templates=edit_the_templates),
]


def changes_for(case: Case) -> Iterator[Change]:
    for each in PROPOSERS:
        yield from each(case)
