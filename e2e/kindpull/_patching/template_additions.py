"""Gives pull secrets to a pod that the chart's keys do not reach."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator

from kindpull._analysis.secrets import nearly_match
from kindpull._charts.candidates import Shape, concerns_pull_secrets
from kindpull._objects.trees import KeyPath, dig, format_key
from kindpull._patching.case import Change
from kindpull._patching.template_case import TemplateCase
from kindpull._patching.template_fields import FIELD, Field, Passage
from kindpull._patching.template_habits import copied, value_at, written
from kindpull._patching.template_places import Place
from kindpull._patching.template_scope import Scope, scope_above, with_references

_MOST_HABITS = 3
_DECLARATION = f"""\
# Secrets for pulling images from a private registry, each as `- name: my-secret`.
{FIELD}: []
"""


def add_the_field(case: TemplateCase) -> Iterator[Change]:
    if case.awaits_a_value or not case.places:
        return
    if fields := case.fields_of(case.places[0]):
        yield from _revived(case, case.places[0], fields)
        return
    places = [each for each in case.places if not case.fields_of(each)]
    for account in (each for each in case.account_places if not case.fields_of(each)):
        if any(map(_is_of_an_account, case.models(account)[:1])):
            for text in itertools.islice(case.habits(account), 2):
                yield from case.add(account, text)
    for changes in itertools.zip_longest(*(_additions(case, each) for each in places)):
        yield from filter(None, changes)


def read_a_filled_key(case: TemplateCase) -> Iterator[Change]:
    """The field is there, but reads a misspelt key, or a subchart's own and not the global one."""
    for place in (*case.places[:1], *case.account_places):
        is_a_subchart = bool(case.templates.part_of(place.document.label).scope)
        for field in case.fields_of(place):
            read = case.templates.keys_read(field)
            for key, shape in (each for each in case.filled_keys(field) if each[0] not in read):
                yield from _without_a_slip(case, field, key)
                if is_a_subchart and key[0] == "global":
                    yield from _or_else(case, field, place, key, shape)


def _additions(case: TemplateCase, place: Place) -> Iterator[Change]:
    habits = list(itertools.islice(case.habits(place), _MOST_HABITS))
    for text in dict.fromkeys([*habits, *itertools.islice(case.from_filled_keys(place), 2)]):
        yield from case.add(place, text)
    for change in case.add(place, written(case.templates, (FIELD,), Shape.OBJECTS, place)):
        if not case.filled_keys(place.document):
            yield {**change, **_declared(case, place)}


def _revived(case: TemplateCase, place: Place, fields: list[Field]) -> Iterator[Change]:
    """The field is written as empty, or within a condition that is about something else."""
    for field in filter(place.holds, fields):
        if field.head.yaml.endswith(("[]", ":")) and len(field.lines) == 1:
            for text in itertools.islice(case.habits(place.at(field)), 1):
                yield from case.replace(field, text)
        elif len(field.lines[0].before) > len(place.after.after):
            yield from (e for text in copied(field, place) for e in case.add(place, text, [field]))


def _declared(case: TemplateCase, place: Place) -> Change:
    """Return the chart's values and their schema, with the key of `helm create`."""
    part = case.templates.part_of(place.document.label)
    if not part.folder or FIELD in part.defaults:
        return {}
    values, schema, change = part.folder / "values.yaml", part.folder / "values.schema.json", {}
    if (text := case.case.read(values)) is not None:
        gap = "\n" * (2 - len(text) + len(text.rstrip("\n"))) if text else ""
        change[values] = text + gap + _DECLARATION
    if part.schema.get("additionalProperties") is False and (text := case.case.read(schema)):
        openings = re.finditer(r'(?m)^([ \t]*)"properties": *\{\n(?=([ \t]*)")', text)
        if top := min(openings, key=lambda each: len(each[1]), default=None):
            line = f'{top[2]}"{FIELD}": {{"type": "array", "items": {{"type": "object"}}}},\n'
            change[schema] = text[: top.end()] + line + text[top.end() :]
    return change


def _is_of_an_account(field: Field) -> bool:
    kinds = (each for each in field.outline.document_of(field.head) if each.key == "kind")
    return any("ServiceAccount" in each.yaml and not each.column for each in kinds)


def _without_a_slip(case: TemplateCase, field: Field, key: KeyPath) -> Iterator[Change]:
    """Only a key that the chart does not declare is taken for a slip."""
    defaults, right = case.templates.part_of(field.label).defaults, format_key(key)

    def corrected(scope: Scope, reference: str) -> str:
        read = scope.key_of(reference)
        is_a_slip = nearly_match(format_key(read), right) and dig(defaults, *read) is None
        return scope.spell(f".Values.{right}") if is_a_slip else reference

    for passage in case.templates.reached_from(field):
        yield from case.change(passage, _rewritten(passage, corrected))


def _or_else(
    case: TemplateCase, field: Field, place: Place, key: KeyPath, shape: Shape
) -> Iterator[Change]:
    """The subchart's own key still wins, so nobody who sets it sees a change."""
    own = next((k for k in case.templates.keys_read(field) if concerns_pull_secrets(k)), None)

    def widened(scope: Scope, reference: str) -> str:
        shared = value_at(case.templates.part_of(field.label), key, scope)
        return f"({reference} | default {shared})" if scope.key_of(reference) == own else reference

    for passage in case.templates.reached_from(field):
        yield from case.change(passage, _rewritten(passage, widened))
    first, last = field.lines[0], field.lines[-1]
    if last.is_silent and first.is_silent and last.before == first.after and place.holds(field):
        _, *body, _ = written(case.templates, key, shape, place.at(field)).splitlines(keepends=True)
        shared = value_at(case.templates.part_of(field.label), key, place.at(field).scope)
        margin = last.margin
        lines = ["{{- else }}\n", f"{{{{- with {shared} }}}}\n"]
        text = "".join([*(margin + each for each in lines), *body, margin, "{{- end }}\n"])
        yield from case.change(field, {last.number: text + last.text})


def _rewritten(passage: Passage, change: Callable[[Scope, str], str]) -> dict[int, str]:
    """A bare dot or variable is left alone, since it follows from what it was given."""

    def changed(scope: Scope, reference: str) -> str:
        return change(scope, reference) if reference.partition(".")[2] else reference

    return {
        each.number: with_references(
            each.text, functools.partial(changed, scope_above(passage.outline, each.number))
        )
        for each in passage.lines
    }
