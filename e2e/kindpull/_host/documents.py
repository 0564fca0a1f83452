"""YAML and JSON text to data, read as kubectl and Helm read it, within limits.

The data is built from the parser's events. PyYAML's own loader recurses without a limit, shares
what aliases name, and reads `12:30`, `=` and dates differently from Kubernetes.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from kindpull._host.errors import UsageError

MAX_DEPTH = 200
MAX_ALIASED_VALUES = 1_000_000
MAX_ALIASED_CHARACTERS = 64 * 2**20

PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS: dict[str, bool | None] = {
    spelling: value
    for words, value in (("y yes true on", True), ("n no false off", False), ("null ~ ", None))
    for word in words.split(" ")
    for spelling in (word, word.title(), word.upper())
}
_OCTAL = re.compile(r"[-+]?0[0-7]+")
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,19}|0x[0-9a-fA-F]{1,16}|0o[0-7]{1,22}|0b[01]{1,64})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]{1,99}(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?")
_SPACE = re.compile(r"\s*")
_MERGE = object()
_NO_KEY = object()


@dataclass(frozen=True)
class Document:
    data: Any
    line: int


class _Unreadable(Exception):
    pass


class _Writer(yaml.SafeDumper):
    """It also quotes the text that only Kubernetes would read as a boolean or a number."""


_Writer.add_implicit_resolver("!ambiguous", re.compile(r"[yYnN]$|[-+.0-9]"), None)


def as_yaml(data: object) -> str:
    return yaml.dump(data, Dumper=_Writer, sort_keys=False, allow_unicode=True, width=100)


def parse(content: str, name: str, *, unique_keys: bool = False) -> list[Document]:
    """The documents that hold anything. No error quotes the text, which may hold a credential."""
    if documents := _as_json(content):
        return documents
    builder = _Builder(unique_keys)
    try:
        return [each for each in builder.documents(content) if each.data is not None]
    except _Unreadable as error:
        raise UsageError(f"{name}, line {builder.line}: {error}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else builder.line
        begun = error.context_mark.line + 1 if error.context_mark else line
        context = f" ({error.context} from line {begun})" if begun != line else ""
        raise UsageError(
            f"{name}, line {line}: this is not valid YAML: {error.problem}{context}.",
            _likely_remedy(content, line),
        ) from None
    except yaml.reader.ReaderError as error:
        line = content.count("\n", 0, max(content.find(chr(error.character)), 0)) + 1
        raise UsageError(
            f"{name}, line {line}: YAML does not allow the character U+{error.character:04X}."
        ) from None


def _likely_remedy(content: str, line: int) -> str:
    at_fault = "".join(content.split("\n", line)[line - 1 : line])
    if at_fault.startswith("```"):
        return "Remove the Markdown fence around it."
    if "\u00a0" in content:
        number = content.count("\n", 0, content.index("\u00a0")) + 1
        return f"Line {number} has a no-break space, as pasted text may. Type a plain one."
    if "{{" in at_fault:
        return "If this is a Helm template, name the chart's folder instead."
    return "Indent with spaces, not tabs." if re.match(r" *\t", at_fault) else ""


def _as_json(content: str) -> list[Document]:
    """One JSON value or several in a row, as `jq` prints them. YAML's parser refuses some JSON."""
    decoder = json.JSONDecoder(parse_constant=str)
    documents: list[Document] = []
    counted, end, line = 0, 0, 1
    while (start := _SPACE.match(content, end).end()) < len(content):  # type: ignore[union-attr]
        if content[start] not in "{[":
            return []
        try:
            data, end = decoder.raw_decode(content, start)
        except (ValueError, RecursionError):
            return []
        if _is_deeper_than(data, MAX_DEPTH):
            return []  # the YAML reader refuses it, and knows the line
        line += content.count("\n", counted, start)
        counted = start
        documents.append(Document(data, line))
    return documents


def _is_deeper_than(data: Any, limit: int) -> bool:
    level = [data]
    for _ in range(limit):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(level)


@dataclass(slots=True)
class _Value:
    """A value, and how large it is with every alias in it written out."""

    data: Any
    anchor: str | None
    characters: int = 0
    values: int = 1
    depth: int = 0
    key: Any = _NO_KEY


@dataclass
class _Builder:
    unique_keys: bool
    line: int = 1
    open: list[_Value] = field(default_factory=list)
    anchors: dict[str | None, _Value] = field(default_factory=dict)
    top_keys: list[tuple[Any, int]] = field(default_factory=list)
    aliased_values: int = 0
    aliased_characters: int = 0

    def documents(self, content: str) -> Iterator[Document]:
        start = 1
        for event in yaml.parse(content, PARSER):
            self.line = event.start_mark.line + 1 if event.start_mark else self.line
            if not self.open:
                start = self.line
            if (node := self._finished_by(event)) is None:
                continue
            if node.anchor:
                self.anchors[node.anchor] = node
            if self.open:
                self._add(node, self.open[-1])
            else:
                self._refuse_joined_objects()
                yield Document(None if node.data is _MERGE else node.data, start)

    def _refuse_joined_objects(self) -> None:
        """A repeated key replaces the earlier one, so the first object would vanish unseen."""
        seen: set[Any] = set()
        repeated: dict[Any, int] = {}
        for key, line in self.top_keys:
            if key in seen:
                repeated.setdefault(key, line)
            seen.add(key)
        self.top_keys = []
        if "kind" in repeated and repeated.keys() & {"metadata", "items"}:
            self.line = min(repeated.values())
            raise _Unreadable(
                "a second object starts here, and would hide the one above. Put `---` between them."
            )

    def _finished_by(self, event: yaml.Event) -> _Value | None:
        if isinstance(event, yaml.ScalarEvent):
            return _Value(_scalar(event), event.anchor, len(event.value))
        if isinstance(event, yaml.CollectionEndEvent):
            return self.open.pop()
        if isinstance(event, yaml.AliasEvent):
            return self._expand(event.anchor)
        if isinstance(event, yaml.CollectionStartEvent):
            self._allow_depth(1)
            empty: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
            self.open.append(_Value(empty, event.anchor, depth=1))
        return None

    def _allow_depth(self, more: int) -> None:
        if len(self.open) + more > MAX_DEPTH:
            raise _Unreadable(f"this is nested deeper than the limit of {MAX_DEPTH} levels.")

    def _expand(self, anchor: str | None) -> _Value:
        if (node := self.anchors.get(anchor)) is None:
            raise _Unreadable("this alias names no anchor that is complete before it.")
        self._allow_depth(node.depth)
        self.aliased_values += node.values
        self.aliased_characters += node.characters
        if (
            self.aliased_values > MAX_ALIASED_VALUES
            or self.aliased_characters > MAX_ALIASED_CHARACTERS
        ):
            raise _Unreadable(
                f"aliases expand to more than the limit of {MAX_ALIASED_VALUES:,} values "
                f"or {MAX_ALIASED_CHARACTERS // 2**20} MiB."
            )
        return _Value(node.data, None, node.characters, node.values, node.depth)

    def _add(self, node: _Value, parent: _Value) -> None:
        parent.values += node.values
        parent.characters += node.characters
        parent.depth = max(parent.depth, node.depth + 1)
        value = "<<" if node.data is _MERGE else node.data
        if isinstance(parent.data, list):
            parent.data.append(value)
        elif parent.key is _NO_KEY:
            if isinstance(value, dict | list):
                raise _Unreadable(
                    "a key is itself a mapping or a list. "
                    "If this is a Helm template, name the chart's folder instead."
                )
            parent.key = node.data if node.data is _MERGE else _key(value)
            if self.unique_keys and parent.key in parent.data:
                raise _Unreadable("this key is repeated, and would hide the one above.")
            if len(self.open) == 1:
                self.top_keys.append((parent.key, self.line))
        else:
            if parent.key is _MERGE:
                _merge(value, parent.data)
            else:
                parent.data[parent.key] = value
            parent.key = _NO_KEY


def _key(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _merge(sources: Any, into: dict[str, Any]) -> None:
    """As in kubectl and Helm, `<<` overrides the keys above it and yields to those below."""
    for source in reversed(sources) if isinstance(sources, list) else [sources]:
        if not isinstance(source, dict):
            raise _Unreadable("`<<` needs a mapping, or a list of them.")
        into.update(source)


def _scalar(event: yaml.ScalarEvent) -> Any:
    word = event.value
    typed = (event.tag or "").endswith((":int", ":float", ":bool", ":null"))
    if not (typed or (event.implicit[0] and event.tag is None)):
        return word
    if word in _WORDS:
        return _WORDS[word]
    if word == "<<":
        return _MERGE
    if word[0] in "+-.0123456789":
        digits = word.replace("_", "")
        if _OCTAL.fullmatch(digits):
            return int(digits, 8)
        if _INTEGER.fullmatch(digits):
            return int(digits, 0)
        if _FLOAT.fullmatch(digits):
            number = float(digits)
            return int(number) if number.is_integer() else number
    return word
