"""Corrects the place, the spelling, the shape or a name of pull secrets that a template writes."""

import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import replace

from kindpull._analysis.secrets import nearly_match
from kindpull._charts.candidates import concerns_pull_secrets
from kindpull._objects.definitions import custom_kinds
from kindpull._objects.pods import is_workload, lists_secrets_properly, secret_names
from kindpull._objects.schemas import types_at
from kindpull._objects.trees import walk
from kindpull._patching.case import Change
from kindpull._patching.template_case import TemplateCase
from kindpull._patching.template_fields import CONTAINERS, Field, Passage
from kindpull._patching.template_habits import copied, entry_of_either_shape, written
from kindpull._patching.template_outline import PRINTED, Line
from kindpull._patching.template_places import Place, documents_of, under
from kindpull._patching.template_scope import shifted

_VALUE = r"(?:\$\w*(?:\.\w+)*|(?:\.\w+)+|\.|\(.*\)(?:\.\w+)*)"
_PRINTS = re.compile(
    rf"(?P<key> *\w+: *)??(?P<entry> *- +(?:name: *)?)? *[\"']?\{{\{{-?\s*(?:to[A-Z]\w+ +|quote +)?"
    rf"(?P<value>{_VALUE})(?: *\| *(?:to[A-Z]\w+|s?quote|trim|n?indent \d+))*\s*-?\}}\}}[\"']?\s*"
)


def move_the_field(case: TemplateCase) -> Iterator[Change]:
    """It is under a container or above the pod spec, it is misspelt, or it has lost its key."""
    for place in (*case.places, *case.account_places):
        fields = case.templates.fields_within(place.document)
        if not (stray := [each for each in fields if _is_stray(case, each, place)]):
            continue
        first = stray[0]
        if case.fields_of(place):
            yield from case.add(place, "", stray)
        elif first.key and first.parent is place.parent and first.column == place.column:
            renamed = {
                e.number: e.text.replace(f"{first.key}:", f"{place.key}:") for e in first.lines
            }
            yield from case.change(first, renamed)
        texts = [
            *(copied(first, place) if first.key else ()),
            *itertools.islice(case.habits(place), 1),
        ]
        for text in () if case.fields_of(place) else (*texts, *case.from_filled_keys(place)):
            yield from case.add(place, text, stray)


def use_the_schemas_field(case: TemplateCase) -> Iterator[Change]:
    """A custom resource has a field for pull secrets, but not the one that is written."""
    kinds = custom_kinds([*case.chart.definitions, *case.case.advisor.outcomes.resources])
    if not (custom := kinds.get((case.owner.api_version, case.owner.kind))):
        return
    defined = [
        path[1::2]
        for path, _ in walk(custom.schema)
        if set(path[::2]) == {"properties"}
        and not len(path) % 2
        and concerns_pull_secrets(path[-1:])
    ]
    for document in documents_of(case.templates, case.owner)[:1]:
        for field in case.templates.fields_within(document):
            path = document.outline.path(field.head)
            if not field.parent or path in defined:
                continue
            for other in (each for each in defined if each[:-1] == path[:-1]):
                place = replace(under(document, field.parent).at(field), key=str(other[-1]))
                wants_names = types_at(custom.schema, (*other, 0)) == {"string"}
                read = case.templates.keys_read(field)
                for key, shape in (each for each in case.filled_keys(field) if each[0] in read):
                    text = written(case.templates, key, shape, place, as_names=wants_names)
                    yield from case.replace(field, text)


def correct_the_shape(case: TemplateCase) -> Iterator[Change]:
    """Another pod's way with the same key comes first. Otherwise both shapes are taken."""
    holders = [(case.pod.spec if case.pod else case.owner.body, case.places)]
    accounts = (
        each for each in case.case.advisor.outcomes.resources if each.is_a("ServiceAccount")
    )
    own = (r for r in accounts if case.pod and (r.namespace, r.name) == case.pod.runs_as)
    for holder, places in (*holders, *((each.body, case.account_places) for each in own)):
        is_garbled = any(each.startswith(("map[", "[", "{")) for each in secret_names(holder))
        if lists_secrets_properly(holder) and not is_garbled:
            continue
        for place, field in ((p, f) for p in places for f in case.fields_of(p)):
            read = set(case.templates.keys_read(field))
            alike = (e for e in case.models(place) if set(case.templates.keys_read(e)) >= read)
            texts = (t for e in alike if e != field and read for t in copied(e, place.at(field)))
            other = (each for each in texts if each.split() != field.text.split())
            for text in itertools.islice(other, 1) if place.holds(field) else ():
                yield from case.replace(field, text)
            for passage in case.templates.reached_from(field):
                for line in passage.lines:
                    for text in _reshaped(passage, line):
                        yield from case.change(passage, {line.number: text})


def correct_the_name(case: TemplateCase) -> Iterator[Change]:
    """A name that only the user's values have is not written into the chart while it has a key."""
    advisor, namespace = case.case.advisor, case.case.finding.namespace
    defined = {
        r.name for r in advisor.outcomes.resources if r.is_a("Secret") and r.namespace == namespace
    }
    present = defined | {each.name for each in advisor.secrets if each.namespace == namespace}
    pods = (e for e in advisor.outcomes.pods if case.pod and e.template.id == case.pod.id)
    missing = sorted({name for each in pods for name in each.missing_secrets})
    sources = case.templates.chart.templates.values()
    for wrong, right in itertools.product(missing, sorted(present)):
        if not nearly_match(wrong, right):
            continue
        for place in (*case.places, *case.account_places):
            for field in case.fields_of(place):
                is_fixed = PRINTED not in "".join(each.yaml for each in field.lines)
                is_fixed &= place.holds(field) and not any(right in each for each in sources)
                is_alone = sum(each.is_entry for each in field.lines) < 2
                keyed = filter(case.templates.keys_read, case.models(place))
                habits = (text for each in keyed for text in copied(each, place.at(field)))
                for text in itertools.islice(habits, 1) if is_fixed and is_alone else ():
                    yield from case.replace(field, text)
                for passage in case.templates.reached_from(field):
                    texts = {e.number: _renamed(e, wrong, right) for e in passage.lines}
                    yield from case.change(passage, texts)


def _is_stray(case: TemplateCase, field: Field, place: Place) -> bool:
    """The proof sees only what is rendered, so a field that may serve another pod is left alone."""
    outline = field.outline
    if place.holds(field) or field.head not in outline.document_of(place.after):
        return False
    above = list(outline.parents(field.head, field.column))
    if is_workload(case.owner) or not place.parent:
        home = outline.path(place.parent) if place.parent else ()
        is_in_another_branch = tuple(each.key for each in reversed(above)) == home
        return not (is_in_another_branch and (field.key, field.column) == (place.key, place.column))
    if place.parent not in above:
        return False
    between = above[: above.index(place.parent)]
    return between[-1].key in CONTAINERS if between else nearly_match(field.key, place.key)


def _reshaped(passage: Passage, line: Line) -> Iterator[str]:
    if found := re.fullmatch(r"( *- +)([\"']?[\w.-]+[\"']?\s*)", line.text):
        yield f"{found[1]}name: {found[2]}"
    if found := re.fullmatch(r"( *)(name: .*\s*)", line.text):
        yield f"{found[1]}- {found[2]}"
    if line.key not in ("", "name") and PRINTED not in line.yaml:
        yield re.sub(r"(?<=[\[,])( *)([\"']?[\w.-]+[\"']?)(?= *[,\]])", r"\1{name: \2}", line.text)
        yield re.sub(r": +([\"']?[\w.-]+[\"']?)$", r": [{name: \1}]", line.text)
    if not (found := _PRINTS.fullmatch(line.text)):
        if line.is_entry and not line.key and PRINTED in line.yaml:
            yield line.text.replace("- ", "- name: ", 1)
        return
    value = found["value"]
    loops = (each for each in line.before if each.keyword == "range")
    if found["entry"] and any(each.line >= passage.lines[0].number for each in loops):
        margin = found["entry"].partition("-")[0]
        yield f"{margin}- name: {entry_of_either_shape(value.removesuffix('.name') or '.')}\n"
        return
    key = f"{line.yaml.partition(':')[0]}:\n" if line.key not in ("", "name") else ""
    column = line.column + 2 * bool(key) - 2 * line.is_entry
    each = f"- name: {entry_of_either_shape('.')}\n"
    for body in (
        f"{{{{- range {value} }}}}\n{each}{{{{- end }}}}\n",
        f"- name: {{{{ {value} }}}}\n",
    ):
        yield key + shifted(body, column)


def _renamed(line: Line, wrong: str, right: str) -> str:
    """The name may begin with something that is printed, such as the release's."""
    shared = len(os.path.commonprefix([wrong, right]))  # noqa: RUF071 (by characters)
    for start in range(shared + 1):
        before = r"(?<=\}\})" if start else r"(?<![\w.-])"
        pattern = rf"(?:{before}|(?<=%s)){re.escape(wrong[start:])}(?![\w.-])"
        if wrong[start:] and re.search(pattern, line.text):
            return re.sub(pattern, right[start:], line.text)
    return line.text
