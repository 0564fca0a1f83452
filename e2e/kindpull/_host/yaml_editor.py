"""Changes the lists of a YAML file in place, and keeps its comments, layout and encoding."""

import bisect
import json
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from kindpull._host.documents import PARSER, as_yaml

_BOM = "\ufeff"
_ENCODINGS = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_COMMENT = re.compile(r"#[^\r\n]*")
_NEWLINE = re.compile(r"\r\n|\r|\n")
_REST_OF_LINE = re.compile(r"[^\r\n]*(\r\n|\r|\n)")
_EMPTY_REST_OF_LINE = re.compile(r"[ \t]*(#[^\r\n]*)?(\r\n|\r|\n)")


@dataclass
class YamlNode:
    """A value's place in the text. An alias has its own place, and not its anchor's."""

    start: int
    end: int
    scalar: str | None = None
    is_flow: bool = False
    children: list["YamlNode"] = field(default_factory=list)
    """A list's items, or a mapping's keys and values in turn."""

    def pair(self, key: str) -> tuple["YamlNode", "YamlNode"] | None:
        pairs = zip(self.children[::2], self.children[1::2], strict=True)
        return next((each for each in pairs if each[0].scalar == key), None)

    def items(self, key: str) -> list["YamlNode"]:
        return pair[1].children if (pair := self.pair(key)) else []


class YamlEditor:
    """Collects edits to one document. Anchors can defeat them, so read the result back."""

    def __init__(self, content: bytes) -> None:
        marked = (each for each in _ENCODINGS if content.startswith(_BOM.encode(each)))
        self._content, self._encoding = content, next(marked, json.detect_encoding(content))
        text = content.decode(self._encoding)
        self._bom = _BOM * text.startswith(_BOM)
        self._newline = found[0] if (found := _NEWLINE.search(text)) else "\n"
        self._text = text.removeprefix(_BOM) + self._newline * (not text.endswith(("\r", "\n")))
        self._edits: list[tuple[int, int, str]] = []
        tokens = list(yaml.scan(self._text, PARSER))
        self._comments = list(_comments(self._text, tokens))
        self._dashes, self._commas, self._colons = (
            [each.start_mark.index for each in tokens if isinstance(each, kind)]
            for kind in (yaml.BlockEntryToken, yaml.FlowEntryToken, yaml.ValueToken)
        )
        self.root = _root(self._text)

    def set_word(self, parent: YamlNode, key: str, word: str) -> None:
        """Give a mapping's key a value that needs no quotes. A new key comes first."""
        if pair := parent.pair(key):
            self._edits.append((pair[1].start, pair[1].end, json.dumps(word)))
            return
        first = parent.children[0].start
        in_a_block = f"{key}: {word}\n{self._indent(first)}"
        self._insert(first, f'"{key}": "{word}", ' if parent.is_flow else in_a_block)

    def edit_list(
        self,
        parent: YamlNode,
        key: str,
        removed: Collection[int],
        added: Sequence[tuple[int, object]],
    ) -> None:
        """Remove the items at some indexes, and add each new one before the item at its index.

        A list in brackets gets its new items at its end.
        """
        if not (pair := parent.pair(key)) or not (removed or added):
            return
        name, node = pair
        after_colon = self._colons[bisect.bisect_left(self._colons, name.end)] + 1
        values = [value for _, value in added]
        if node.children and not node.is_flow:
            self._edit_block_list(node, after_colon, removed, added)
        elif node.children or (parent.is_flow and node.is_flow):
            self._edit_flow_list(node, removed, values)
        elif parent.is_flow:
            self._edits.append((node.start, node.end, f" {_as_json(values)}"))
        else:  # an empty list grows into a block
            self._remove(after_colon, node.end, may_take_lines=False)
            self._insert(self._line_end(node.end), _as_block(values, self._indent(name.start)))

    def result(self) -> bytes:
        if not self._edits:
            return self._content
        parts, done = [self._bom], 0
        for start, end, text in sorted(self._edits, key=lambda edit: edit[:2]):
            parts += [self._text[done:start], text.replace("\n", self._newline)]
            done = end
        return "".join([*parts, self._text[done:]]).encode(self._encoding)

    def _edit_block_list(
        self,
        node: YamlNode,
        after_colon: int,
        removed: Collection[int],
        added: Sequence[tuple[int, object]],
    ) -> None:
        items = node.children
        dashes = [self._dashes[bisect.bisect_left(self._dashes, each.start) - 1] for each in items]
        indent = self._indent(dashes[0])
        deeper_comments = re.compile(rf"({indent} +#{_REST_OF_LINE.pattern})*")
        for index in removed:
            self._remove(dashes[index], items[index].end)
        for index, value in added:
            place = self._line_end(items[index - 1].end if index else after_colon)
            if index and (of_the_item_above := deeper_comments.match(self._text, place)):
                place = of_the_item_above.end()
            self._insert(place, _as_block([value], indent))
        if len(removed) == len(items) and not added:
            self._insert(after_colon, " []")

    def _edit_flow_list(
        self, node: YamlNode, removed: Collection[int], values: Sequence[object]
    ) -> None:
        items, bracket = node.children, node.end - 1
        last_kept = max((n for n in range(len(items)) if n not in removed), default=None)
        for index, item in enumerate(items):
            following = bisect.bisect_left(self._commas, item.end)
            comma = next((n for n in self._commas[following : following + 1] if n < bracket), None)
            if index in removed:
                self._remove(item.start, item.end if comma is None else comma + 1)
            elif index == last_kept and values and comma is None:
                self._insert(item.end, ",")
            elif index == last_kept and not values and comma is not None:
                self._remove(comma, comma + 1)
        if values and items and self._starts_its_line(bracket):
            lines = ",\n".join(self._indent(items[0].start) + _as_json(each) for each in values)
            self._insert(self._line_start(bracket), f"{lines}\n")
        elif values:
            self._insert(bracket, " " * (last_kept is not None) + _as_json(values)[1:-1])

    def _insert(self, place: int, text: str) -> None:
        self._edits.append((place, place, text))

    def _remove(self, start: int, end: int, *, may_take_lines: bool = True) -> None:
        """Remove some text, and its lines if it has them to itself. Its comments stay."""
        indent, rest = self._indent(start), _EMPTY_REST_OF_LINE.match(self._text, end)
        form = f" {{}}\n{indent}"
        if may_take_lines and rest and self._starts_its_line(start):
            start, end, form = self._line_start(start), rest.end(), f"{indent}{{}}\n"
        first, last = (bisect.bisect_left(self._comments, (each, "")) for each in (start, end))
        kept = "".join(form.format(text) for _, text in self._comments[first:last])
        self._edits.append((start, end, kept))

    def _line_start(self, place: int) -> int:
        return self._text.rfind(self._newline[-1], 0, place) + 1

    def _line_end(self, place: int) -> int:
        return found.end() if (found := _REST_OF_LINE.match(self._text, place)) else place

    def _indent(self, place: int) -> str:
        return " " * (place - self._line_start(place))

    def _starts_its_line(self, place: int) -> bool:
        return not self._text[self._line_start(place) : place].strip()


def _as_block(values: Sequence[object], indent: str) -> str:
    return textwrap.indent(as_yaml(values), indent)


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _comments(text: str, tokens: Sequence[Any]) -> Iterator[tuple[int, str]]:
    """Yield each comment with its place: between two tokens, or after the `|` of a long text."""
    done = 0
    for token in tokens:
        start = token.start_mark.index
        if getattr(token, "style", None) in ("|", ">") and (head := _NEWLINE.search(text, start)):
            start = head.start()
        yield from ((each.start(), each[0]) for each in _COMMENT.finditer(text, done, start))
        done = max(done, token.end_mark.index)


def _root(text: str) -> YamlNode:
    opened = [YamlNode(0, 0)]
    event: Any
    for event in yaml.parse(text, PARSER):
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append(YamlNode(start, end, is_flow=bool(event.flow_style)))
        elif isinstance(event, yaml.CollectionEndEvent):
            node = opened.pop()
            node.end = end if node.is_flow else node.children[-1].end
            opened[-1].children.append(node)
        elif isinstance(event, yaml.NodeEvent):
            end = start + len(text[start:end].rstrip())  # a long text takes in the lines below it
            opened[-1].children.append(YamlNode(start, end, getattr(event, "value", None)))
    return next(each for each in opened[0].children if each.children)
