"""Changes one value of a YAML text where it stands. The rest of the text stays as it is."""

import itertools
import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from kindpull._objects.trees import KeyPath, with_value
from kindpull._patching.yaml_nodes import (
    Entry,
    Habits,
    Node,
    column,
    dash_of,
    line_end,
    line_start,
    roots_of,
)


class Uneditable(Exception):
    """The text has something else where the path leads, or is written in too rare a way."""


@dataclass(frozen=True)
class Editor:
    """Each edit returns the new text. A path may lead on into YAML that is held as text."""

    text: str
    document: int = 0

    def set(self, path: KeyPath, value: object, before: Collection[str] = ()) -> str:
        """A new key goes ahead of the first of `before` that is there, and otherwise last."""
        if not self._root:
            return self._with_lines(len(self.text), Habits().block(with_value({}, path, value)), 0)
        entry, rest = self._find(path)
        node = entry.value.anchored or entry.value
        if rest and node.style in ("|", '"'):
            return self._within(node, lambda inner: inner.set(rest, value, before))
        if rest and node.children:
            return self._add(node, rest[0], with_value(None, rest[1:], value), before)
        if rest and node.kind is str and node.scalar and not node.is_null:
            raise Uneditable
        return self._replace(entry, with_value(None, rest, value))

    def rename(self, path: KeyPath, key: str) -> str:
        entry, rest = self._find(path)
        if rest:
            return self._within(entry.value, lambda inner: inner.rename(rest, key))
        if not entry.key:
            raise Uneditable
        return self._with(entry.key.body, entry.key.end, self._habits.word(key, entry.key.style))

    def remove(self, path: KeyPath) -> str:
        """Lines that hold only a comment stay."""
        entry, rest = self._find(path)
        if rest:
            return self._within(entry.value, lambda inner: inner.remove(rest))
        text, end, siblings = self.text, entry.value.end, entry.parent.children
        following = next((each for each in siblings if each.start >= end > entry.start), None)
        following = None if following is entry.value else following
        if entry.parent.is_flow:
            earlier = [each.end for each in siblings if each.end <= entry.start]
            if following:
                return self._with(entry.start, following.start, "")
            return self._with(max(earlier, default=entry.start), end, "")
        start = entry.start if entry.key else dash_of(text, entry.value)
        if not self._starts_its_line(start):
            return self._with(start, following.start if following else end, "")
        start, end = line_start(text, start), line_end(text, end)
        return self._with(start, end, "".join(re.findall(r"(?m)^ *#.*\n", text[start:end])))

    @property
    def _root(self) -> Node | None:
        return next(iter(roots_of(self.text)[self.document :]), None)

    @property
    def _habits(self) -> Habits:
        return Habits.of(self.text, self._root) if self._root else Habits()

    def _find(self, path: KeyPath) -> tuple[Entry, KeyPath]:
        """Return the last entry on the path that is written, and the rest of the path."""
        if not (root := self._root):
            raise Uneditable
        entry = Entry(Node(0, 0, 0, is_flow=bool(root.is_flow and root.children)), None, root)
        while path and (inner := (entry.value.anchored or entry.value).entry(path[0])):
            entry, path = inner, path[1:]
        return entry, path

    def _within(self, node: Node, edit: Callable[["Editor"], str]) -> str:
        if node.style == '"':
            return self._with(node.body, node.end, json.dumps(edit(Editor(node.scalar))))
        start, end = line_end(self.text, node.body), line_end(self.text, node.end)
        indent = re.search(r"(?m)^ +(?=\S)", self.text[start:end])
        if node.style != "|" or not indent:
            raise Uneditable
        old = self.text[start:end].splitlines(keepends=True)
        written = {each.removeprefix(indent[0]): each for each in old}
        new = edit(Editor("".join(each.removeprefix(indent[0]) for each in old)))
        lines = (written.get(each, indent[0] + each) for each in new.splitlines(keepends=True))
        return self._with(start, end, "".join(lines))

    def _replace(self, entry: Entry, value: object) -> str:
        node, habits, text = entry.value, self._habits, self.text
        if node.anchored and (node.anchored.children or node.anchored.scalar):
            shared = (e for each in roots_of(text) for e in _entries(each))
            return self._replace(next(e for e in shared if e.value is node.anchored), value)
        if isinstance(value, str) and node.kind is str and node.scalar and "\n" not in value:
            return self._with(node.body, node.end, habits.word(value, node.style.strip("|>")))
        if entry.parent.is_flow or (node.is_flow and node.children):
            space = " " * (node.body == node.end and text[node.body - 1] != " ")
            return self._with(node.body, node.end, space + habits.flow(value))
        if not entry.key:
            indent = "\n" + " " * column(text, node.body)
            space = " " * (node.body == node.end)
            return self._with(node.body, node.end, space + indent.join(habits.block(value)))
        rest, below = habits.after_a_key(value)
        colon = text.find(":", entry.key.end) + 1
        start = max(colon, len(text[: node.body].rstrip())) if node.body > node.start else colon
        comments = ""
        if node.start == node.end:
            cleared = self._with(start, start, rest)
        elif "\n" in text[start : node.end]:
            first, last = line_end(text, start), line_end(text, node.end)
            comments = "".join(re.findall(r"(?m)^ *#.*\n", text[first:last]))
            cleared = text[:start] + rest + text[start:first] + comments + text[last:]
        else:
            cleared = self._with(start, node.end, rest)
        place = line_end(cleared, start) + len(comments)
        return replace(self, text=cleared)._with_lines(place, below, column(text, entry.key.start))

    def _add(self, node: Node, step: str | int, value: object, before: Collection[str]) -> str:
        if (node.kind is list) != isinstance(step, int):
            raise Uneditable
        text, habits, keys = self.text, self._habits, [key for key, _ in node.pairs]
        added = [value] if isinstance(step, int) else {step: value}
        ahead = [key for key in keys if key.scalar in before]
        if node.is_flow:
            return self._add_in_brackets(node, added, next(iter(ahead or keys[-1:]), None))
        if not keys:
            dash, item = dash_of(text, node.children[-1]), node.children[-1]
            gap = item.start - dash if "\n" not in text[dash : item.start] else habits.gap
            indent, habits = column(text, dash), replace(habits, gap=max(gap, 2))
        else:
            indent = column(text, keys[0].start)
        if "\n" not in text[node.end :]:  # a line after the last would have to change its ending
            ahead += keys[-1:]
        for key in (each for each in ahead if self._starts_its_line(each.start)):
            above = text[: line_start(text, key.start)].splitlines(keepends=True)[::-1]
            about_it = itertools.takewhile(lambda line: line.startswith(" " * indent + "#"), above)
            place = line_start(text, key.start) - sum(map(len, about_it))
            return self._with_lines(place, habits.block(added), indent)
        deeper = re.compile(rf"( {{{indent + 1},}}#.*\n)*").match(text, line_end(text, node.end))
        return self._with_lines(deeper.end() if deeper else node.end, habits.block(added), indent)

    def _add_in_brackets(self, node: Node, added: object, ahead: Node | None) -> str:
        text, habits, model = self.text, self._habits, (ahead or node.children[-1]).start
        new, separator = habits.flow(added)[1:-1], ", "
        if self._starts_its_line(model):
            indent = text[line_start(text, model) : model]
            separator = f",\n{indent}"
            if habits.is_json:
                outer = re.match(r"[ \t]*", text[line_start(text, node.body) :])
                step = indent.removeprefix(outer[0] if outer else "")
                lines = json.dumps(added, indent=step).splitlines()[1:-1]
                new = f"\n{indent}".join(each.removeprefix(step) for each in lines)
        if ahead:
            return self._with(model, model, new + separator)
        return self._with(node.children[-1].end, node.children[-1].end, separator + new)

    def _with(self, start: int, end: int, new: str) -> str:
        return self.text[:start] + new + self.text[end:]

    def _with_lines(self, place: int, lines: Sequence[str], indent: int) -> str:
        """A file whose last line has no line feed keeps that habit."""
        new = "".join(" " * indent + f"{each}\n" for each in lines)
        is_open = new and place and self.text[place - 1] != "\n"
        return self._with(place, place, f"\n{new[:-1]}" if is_open else new)

    def _starts_its_line(self, place: int) -> bool:
        return not self.text[line_start(self.text, place) : place].strip()


def _entries(root: Node) -> list[Entry]:
    nodes = list(root.descendants())
    keyed = [Entry(each, key, value) for each in nodes for key, value in each.pairs]
    return keyed + [Entry(each, None, item) for each in nodes for item in each.children]
