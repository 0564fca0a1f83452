"""Where in the templates a rendered object takes its pull secrets."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kindpull._objects.pods import TEMPLATE_PATHS, PodTemplate
from kindpull._objects.resources import Resource
from kindpull._patching.template_fields import CONTAINERS, FIELD, Field, Passage, Templates
from kindpull._patching.template_outline import INDENTS, PRINTED, Line
from kindpull._patching.template_scope import Scope, scope_above


@dataclass(frozen=True)
class Place:
    """A pod spec, a ServiceAccount or a part of a custom resource."""

    document: Passage
    after: Line
    """A new field goes after this line."""
    column: int
    parent: Line | None
    key: str = FIELD
    missing: tuple[str, ...] = ()
    """The keys above the field that have yet to be written."""

    @property
    def scope(self) -> Scope:
        return Scope(self.document.outline, self.after)

    def at(self, field: Field) -> "Place":
        """Return the same place, with the scope that one of its fields has."""
        return replace(self, after=scope_above(field.outline, field.lines[0].number).line)

    def holds(self, field: Field) -> bool:
        is_beside = field.parent is self.parent and field.column == self.column
        return is_beside and field.key == self.key and not self.missing


def places_of(templates: Templates, owner: Resource, pod: PodTemplate | None) -> list[Place]:
    """Return the likeliest first, since a file may write several objects of a kind."""
    documents = documents_of(templates, owner)
    if owner.is_a("ServiceAccount"):
        return [place for each in documents for place in _at_the_top(each)]
    if not pod:
        return []
    written = pod.secrets_field or f"{pod.path}.{FIELD}"
    *path, key = re.findall(r"(?:\\.|[^.])+", re.sub(r"\[\d+\]", "", written))
    path = path if pod.path else [*map(str, TEMPLATE_PATHS[owner.kind]), "spec"]
    path = [each.replace("\\", "") for each in path]
    places = [place for each in documents for place in _under(each, path)]
    if not pod.secrets_field:
        reached = (one for each in documents for one in templates.reached_from(each))
        beside = [place for each in reached for place in _beside_containers(each)]
        shared = (each for each in beside if _serves_all_its_callers(templates, each))
        places = [*shared, *places, *beside]
    for length in range(len(path) - 1, 0, -1) if pod.path else ():
        above = (place for each in documents for place in _under(each, path[:length]))
        places = places or [replace(each, missing=tuple(path[length:])) for each in above]
    unique = {(each.document.label, each.after): replace(each, key=key) for each in places}
    return list(unique.values())


def documents_of(templates: Templates, owner: Resource) -> list[Passage]:
    """Those that may have written the object. A helper may write all of one."""
    file, rendered = templates.whole(owner.origin.template), json.dumps(owner.body, default=str)
    found = [
        replace(each, lines=each.outline.document_of(line))
        for each in templates.reached_from(file)
        for line in each.lines
        if line.key == "kind" and (not line.column or not each.outline.path(line)[1:-1])
        if line.yaml.partition(":")[2].split("#")[0].strip(" \"'") in (owner.kind, PRINTED)
    ]

    def unlikeness(document: Passage) -> tuple[float, bool]:
        names = (
            e.yaml.partition(":")[2] for e in document.lines if e.key == "name" and e.column < 5
        )
        words = re.findall(r"[\w-]+", next(names, ""))
        start = text_before(document).count("\n")
        is_there = start < owner.origin.line <= start + document.text.count("\n")
        is_named = all(each in rendered and each.strip("-") in owner.name for each in words)
        return -len("".join(words)) if is_named else 1, not is_there

    def text_before(document: Passage) -> str:
        return "".join(each.text for each in document.outline.lines[: document.lines[0].number])

    return sorted((each for each in found if each.lines), key=unlikeness) or [file]


def under(document: Passage, parent: Line) -> Place:
    inner = list(document.outline.beneath(parent))
    columns = [each.column for each in inner if each.key]
    columns = columns or [e.column for e in inner if INDENTS.search(e.text)]
    column = min((each for each in columns if each > parent.column), default=parent.column + 2)
    return Place(document, parent, column, parent)


def _under(document: Passage, path: Sequence[str]) -> Iterator[Place]:
    for line in document.lines:
        if line.key in (path[-1:] or [""])[:1] and re.search(r":\s*(\|-?|#.*)?$", line.yaml):
            written = document.outline.path(line)
            if len(written) == len(path) and all(
                one == other or PRINTED in one for one, other in zip(written, path, strict=True)
            ):
                yield under(document, line)


def _beside_containers(document: Passage) -> Iterator[Place]:
    outline = document.outline
    for line in (each for each in document.lines if each.key == "containers" and each.number):
        if (parent := next(outline.parents(line), None)) and not parent.is_entry:
            yield under(document, parent)
            continue
        first = line
        for branch in (each for each in reversed(line.before) if each.keyword != "define"):
            written = next(each for each in outline.block_of(branch) if not each.is_silent)
            first = outline.lines[branch.block[0]] if written.key in CONTAINERS else first
        if first.number and not line.is_entry:
            yield Place(document, outline.lines[first.number - 1], line.column, parent)


def _serves_all_its_callers(templates: Templates, place: Place) -> bool:
    """A helper writes the whole pod spec, and no template that calls it adds secrets of its own."""
    if place.parent or not (helper := place.after.helper):
        return False
    callers = (k for k, source in templates.chart.templates.items() if helper.code in source)
    fields = (field for each in callers for field in templates.fields_in(each))
    return all(each.head.helper and each.head.helper != helper for each in fields)


def _at_the_top(document: Passage) -> Iterator[Place]:
    """The field goes last, but within the conditions that the whole object has."""
    for kind in [each for each in document.lines if each.key == "kind"][:1]:
        own = [e for e in document.lines if e.before[: len(kind.after)] == kind.after]
        last = max(each.number for each in own if not each.is_silent)
        ends = (each for each in own if each.number >= last and each.after == kind.after)
        yield Place(document, next(ends, kind), kind.column, None)
