"""Where a chart's templates write pull secrets, with the conditions that serve only those."""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kindpull._analysis.secrets import nearly_match
from kindpull._charts.candidates import concerns_pull_secrets
from kindpull._charts.chart import Chart, Part
from kindpull._objects.trees import KeyPath
from kindpull._patching.template_outline import INDENTS, Line, Outline, outline_of, text_of
from kindpull._patching.template_scope import references, scope_above

FIELD = "imagePullSecrets"
CONTAINERS = ("containers", "initContainers")

_CALL = re.compile(r'\b(?:include|template)\s+"([^"]+)"')
_DEFINITION = re.compile(r'\{\{-?\s*define\s+"([^"]+)"')
_LIKE_THE_FIELD = re.compile(r"(images?[-_]?)?pull[-_]?secrets?(names?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Passage:
    """Some lines of one template."""

    label: str
    outline: Outline
    lines: Sequence[Line]

    @property
    def text(self) -> str:
        return text_of(self.lines)


@dataclass(frozen=True)
class Field(Passage):
    head: Line
    """The line that has its key, that calls the helper which has, or its first entry."""
    key: str
    """Entries that have slipped into another list have none."""
    column: int

    @property
    def parent(self) -> Line | None:
        return next(self.outline.parents(self.head, self.column), None)


class Templates:
    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.fields_in = functools.cache(self._fields_in)
        self._helpers = {
            name: label
            for label, source in reversed(chart.templates.items())  # a parent's is the one used
            for name in _DEFINITION.findall(source)
        }

    def whole(self, label: str) -> Passage:
        outline = outline_of(self.chart.templates.get(label, ""))
        return Passage(label, outline, outline.lines)

    def part_of(self, label: str) -> Part:
        owners = (each for each in self.chart.parts if label.startswith(each.label))
        return max(owners, key=lambda each: len(each.label))

    def reached_from(self, passage: Passage) -> list[Passage]:
        """Return the passage, and the helpers that it calls at any remove."""
        reached, seen = [passage], set[str]()
        for each in reached:  # it grows
            for name in _CALL.findall(each.text):
                if name in self._helpers and name not in seen:
                    seen.add(name)
                    reached += itertools.islice(self._definitions(name), 1)
        return reached

    def fields_within(self, passage: Passage) -> list[Field]:
        return [each for each in self.fields_in(passage.label) if each.head in passage.lines]

    def keys_read(self, passage: Passage) -> list[KeyPath]:
        """Return the keys of its own chart's values that a passage or its helpers read."""
        found = (
            scope_above(each.outline, line.number).key_of(reference)
            for each in self.reached_from(passage)
            for line in each.lines
            for reference in references(line.text)
        )
        return list(dict.fromkeys(filter(None, found)))

    def _definitions(self, name: str) -> Iterator[Passage]:
        file = self.whole(self._helpers[name])
        for branch in (each.helper for each in file.lines):
            if branch and branch.code.startswith(f'"{name}"'):
                yield replace(file, lines=file.outline.block_of(branch))

    def _fields_in(self, label: str) -> list[Field]:
        file = self.whole(label)
        bare = [field for line in file.lines if (field := self._field_at(file, line))]
        taken = {line for each in bare for line in each.lines}
        found: list[Field] = []
        for field in bare:
            if not any(field.head in each.lines for each in found):
                found.append(_with_its_conditions(field, taken))
        return found

    def _field_at(self, file: Passage, line: Line) -> Field | None:
        field = Field(file.label, file.outline, [line], line, line.key, line.column)
        if line.key and line.key != "name":
            is_one = _is_like_the_field(line.key) and not line.is_entry
            return replace(field, lines=_with_its_value(file.outline, line)) if is_one else None
        if line.is_printed and _CALL.search(line.text):
            keys = [each for one in self.reached_from(field) for each in one.lines if each.key]
            if {each.key for each in keys} - {"name"} == {FIELD}:
                own = next(each.column for each in keys if each.key == FIELD)
                column = line.column + own if INDENTS.search(line.text) else own or line.column
                return replace(field, key=FIELD, column=column)
        if line.is_printed or line.is_entry:
            said = [line.text, *(each.code for each in line.after[-2:] if each.keyword != "define")]
            column = line.column + line.is_printed  # a printed list may begin under its key
            field = replace(field, key="", column=column)
            if concerns_pull_secrets(tuple(said)) and not _is_a_container(file.outline, line):
                return field if field.parent and field.parent.key in CONTAINERS else None
        return None


@functools.lru_cache(maxsize=2**12)
def _is_like_the_field(key: str) -> bool:
    return bool(_LIKE_THE_FIELD.fullmatch(key)) or nearly_match(key, FIELD)


def _with_its_value(outline: Outline, key: Line) -> Sequence[Line]:
    last, has_value = key, not key.yaml.endswith(":")
    for line in outline.beneath(key):
        is_beside = line.is_printed and has_value and line.column <= key.column
        is_over = line.before[: len(key.after)] != key.after
        if is_beside or is_over or _is_a_container(outline, line):
            break
        last, has_value = line, True
    closing = (e for e in outline.lines[last.number :] if len(e.after) <= len(key.before))
    return outline.lines[key.number : next(closing, last).number + 1]


def _is_a_container(outline: Outline, entry: Line) -> bool:
    following = next((e for e in outline.lines[entry.number + 1 :] if not e.is_silent), entry)
    has_more = following.key and not following.is_entry and following.column == entry.column
    is_a_field = _is_like_the_field(following.key)
    return entry.is_entry and (entry.key not in ("", "name") or bool(has_more and not is_a_field))


def _with_its_conditions(field: Field, taken: set[Line]) -> Field:
    """Take in each block that writes nothing else, and the lines above that build its list."""
    lines = field.lines
    for branch in reversed(field.head.before):
        block = field.outline.block_of(branch)
        if branch.keyword == "define" or not all(e.is_silent or e in taken for e in block):
            break
        lines = block
    used = {each.partition(".")[0] for each in references(text_of(lines))}
    built = (v.line for k, v in lines[0].variables.items() if k in used and v.is_reassigned)
    above = field.outline.lines[min(built, default=lines[0].number) : lines[0].number]
    if above and above[0].before == lines[0].before and all(each.is_silent for each in above):
        lines = [*above, *lines]
    return replace(field, lines=lines)
