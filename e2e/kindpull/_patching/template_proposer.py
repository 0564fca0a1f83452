"""Proposes changes to the templates of a chart that the user owns."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from kindpull._config.codes import Code
from kindpull._patching.case import Case, Change
from kindpull._patching.template_additions import add_the_field, read_a_filled_key
from kindpull._patching.template_case import TemplateCase
from kindpull._patching.template_corrections import (
    correct_the_name,
    correct_the_shape,
    move_the_field,
    use_the_schemas_field,
)

_REMEDIES: Mapping[str, Sequence[Callable[[TemplateCase], Iterator[Change]]]] = {
    Code.NO_PULL_SECRET: (move_the_field, correct_the_shape, add_the_field, read_a_filled_key),
    Code.SECRET_NOT_FOUND: (correct_the_shape, correct_the_name),
    Code.UNKNOWN_FIELD: (use_the_schemas_field, move_the_field, correct_the_shape),
    Code.REJECTED: (correct_the_shape, move_the_field),
}


def edit_the_templates(case: Case) -> Iterator[Change]:
    chart, owner = case.chart, case.owner
    if not (chart and owner and owner.origin.template in chart.chart.templates):
        return
    own, seen = TemplateCase(case, chart, owner), list[Change]()
    for remedy in _REMEDIES.get(case.finding.code, ()):
        for change in remedy(own):
            if change not in seen:
                seen.append(change)
                yield change
