"""Where each value of a YAML text stands, and the habits of whoever wrote it."""

import contextlib
import functools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import yaml

from kindpull._host.documents import PARSER, parse
from kindpull._host.errors import UsageError

_PROPERTIES = re.compile(r"(?:[&!][^\s,\[\]{}]*(?:[ \t]+(?=[^\s#]))?)*")
_ACTION = re.compile(r"\{\{.*?\}\}")
_LINE_OF_ACTIONS = re.compile(r"(?m)^ *\{\{[^{}\n]*\}\}$")
_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass(eq=False)
class Node:
    start: int
    end: int
    body: int
    """Where it starts, less its anchor and its tag."""
    kind: type = str
    scalar: str = ""
    style: str = ""
    is_flow: bool = False
    children: list["Node"] = field(default_factory=list)
    """A list's items, or a mapping's keys and values in turn."""
    anchored: "Node | None" = None
    """What it stands for, if it is an alias."""

    @property
    def is_null(self) -> bool:
        return self.kind is str and not (self.style or self.anchored) and self.scalar in _NULLS

    @property
    def is_block(self) -> bool:
        return self.kind is not str and not self.is_flow

    @property
    def pairs(self) -> list[tuple["Node", "Node"]]:
        own = self.children if self.kind is dict else []
        return list(zip(own[::2], own[1::2], strict=True))

    def entry(self, step: str | int) -> "Entry | None":
        """A key that comes through `<<` is found where it is written."""
        if self.kind is list and isinstance(step, int) and step < len(self.children):
            return Entry(self, None, self.children[step])
        own = (Entry(self, key, value) for key, value in self.pairs[::-1] if key.scalar == step)
        merged = (value for key, value in self.pairs if key.scalar == "<<")
        others = (e for each in merged for e in (each.children if each.kind is list else [each]))
        inherited = ((each.anchored or each).entry(step) for each in others)
        return next(own, None) or next(filter(None, inherited), None)

    def descendants(self) -> Iterator["Node"]:
        yield self
        for each in self.children:
            yield from each.descendants()


@dataclass(frozen=True)
class Entry:
    parent: Node
    key: Node | None
    value: Node

    @property
    def start(self) -> int:
        return (self.key or self.value).start


def readable(text: str) -> str:
    """Blank out the `{{ }}` of an ApplicationSet or a helmfile, if it is no YAML with them."""
    with contextlib.suppress(UsageError):
        if "{{" not in text or parse(text, ""):
            return text
    text = _LINE_OF_ACTIONS.sub(lambda each: "#" * len(each[0]), text)
    return _ACTION.sub(lambda each: "_" * len(each[0]), text)


@functools.lru_cache(maxsize=64)
def roots_of(text: str) -> list[Node]:
    """Return the documents that hold anything."""
    opened, anchors = [(Node(0, 0, 0), "")], dict[str, Node]()
    event: Any
    for event in yaml.parse(readable(text), PARSER):
        end = event.end_mark.index
        if isinstance(event, yaml.CollectionEndEvent):
            node, anchor = opened.pop()
            node.end = end if node.is_flow else node.children[-1].end
        elif isinstance(event, yaml.NodeEvent):
            node, anchor = _node(text, event), event.anchor or ""
        else:
            continue
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((node, anchor))
            continue
        if isinstance(event, yaml.AliasEvent):
            node.anchored = anchors.get(anchor)
        else:
            anchors[anchor] = node
        opened[-1][0].children.append(node)
    return [each for each in opened[0][0].children if not each.is_null]


def _node(text: str, event: Any) -> Node:
    start, end = event.start_mark.index, event.end_mark.index
    body = found.end() if (found := _PROPERTIES.match(text, start, end)) else start
    if isinstance(event, yaml.CollectionStartEvent):
        kind = dict if isinstance(event, yaml.MappingStartEvent) else list
        return Node(start, end, body, kind, is_flow=bool(event.flow_style))
    end = start + len(text[start:end].rstrip())  # a long text takes in the lines below it
    scalar, style = getattr(event, "value", ""), getattr(event, "style", "") or ""
    return Node(start, end, body, str, scalar, style)


def line_start(text: str, place: int) -> int:
    return text.rfind("\n", 0, place) + 1


def line_end(text: str, place: int) -> int:
    return text.find("\n", place) + 1 or len(text)


def column(text: str, place: int) -> int:
    return place - line_start(text, place)


def dash_of(text: str, item: Node) -> int:
    """Return where the dash of a block list's item is."""
    dashes = re.compile(r"(?m)^[ -]*-(?=\s)").finditer(text, 0, item.start + 1)
    return max((each.end() - 1 for each in dashes), default=item.start)


@dataclass(frozen=True)
class Habits:
    step: int = 2
    """How much further a mapping is indented than its key."""
    dash: int = 2
    """The same for a list's dashes."""
    gap: int = 2
    """From a dash to its item."""
    quote: str = ""
    is_json: bool = False

    @classmethod
    def of(cls, text: str, root: Node) -> Self:
        pairs = [pair for each in root.descendants() for pair in each.pairs]
        steps, dashes, gaps = list[int](), list[int](), list[int]()
        for key, value in (pair for pair in pairs if pair[1].is_block):
            first = value.children[0].start
            before = text[line_start(text, first) : first]
            if value.kind is dict:
                steps.append(len(before) - column(text, key.start))
            elif "-" in before:
                dashes.append(before.index("-") - column(text, key.start))
                gaps.append(len(before) - before.index("-"))
        words = (v.style for _, v in pairs if v.scalar[:1].isalpha() and v.style in ("", "'", '"'))
        step, is_json = _usual(steps, 2), _usual((key.style for key, _ in pairs), "") == '"'
        return cls(step, _usual(dashes, step), _usual(gaps, 2), _usual(words, ""), is_json)

    def word(self, value: str, quote: str | None = None) -> str:
        quote = '"' if self.is_json else self.quote if quote is None else quote
        if not quote and re.fullmatch(r"[\w/][\w./|-]*", value, re.ASCII):
            return value if [each.data for each in parse(value, "")] == [value] else f'"{value}"'
        if quote == "'" and value.isprintable():
            return "'" + value.replace("'", "''") + "'"
        return json.dumps(value)

    def flow(self, value: object) -> str:
        if isinstance(value, dict):
            pairs = (f"{self.word(key, '')}: {self.flow(each)}" for key, each in value.items())
            return "{" + ", ".join(pairs) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(self.flow, value)) + "]"
        return self.word(value) if isinstance(value, str) else json.dumps(value)

    def block(self, value: object) -> list[str]:
        if value and isinstance(value, list):
            return [
                ("" if number else "-").ljust(self.gap) + line
                for each in value
                for number, line in enumerate(self.block(each))
            ]
        if not (value and isinstance(value, dict)):
            return [self.flow(value)]
        lines = []
        for key, each in value.items():
            rest, below = self.after_a_key(each)
            lines += [f"{self.word(key, '')}:{rest}", *below]
        return lines

    def after_a_key(self, value: object) -> tuple[str, list[str]]:
        """Return the rest of the key's line, and the lines below it."""
        if isinstance(value, str) and "\n" in value:
            return " |-", [" " * self.step + each for each in value.splitlines()]
        if not (value and isinstance(value, dict | list)):
            return f" {self.flow(value)}", []
        indent = " " * (self.step if isinstance(value, dict) else self.dash)
        return "", [indent + each for each in self.block(value)]


def _usual(seen: Iterable[Any], otherwise: Any) -> Any:
    return next((each for each, _ in Counter(seen).most_common(1)), otherwise)
