"""Helm's `--set` syntax.

kindpull reads it itself, so that a password among the values never reaches Helm's command line.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from kindpull._host.documents import MAX_DEPTH
from kindpull._host.errors import UsageError
from kindpull._objects.trees import KeyPath, walk

FLAGS = ("--set-json", "--set", "--set-string")
"""In the order that Helm applies them, wherever they stand on the command line."""

_MAX_INDEX = 65536
_MAX_STEPS = 30
_NAME = r"(?:\\.|[^\\.\[=,])+"
_SEGMENT = rf"{_NAME}(?:\[[0-9]{{1,9}}\])*"
_KEY = re.compile(rf"{_SEGMENT}(?:\.{_SEGMENT})*", re.DOTALL)
_STEP = re.compile(rf"\[([0-9]+)\]|({_NAME})", re.DOTALL)
_SCALAR = re.compile(r"(?:\\.|[^\\,])*", re.DOTALL)
_LIST = re.compile(r"\{((?:\\.|[^\\}])*)\}", re.DOTALL)
_WORDS = {"true": True, "false": False, "null": None}


@dataclass(frozen=True)
class Assignment:
    flag: str
    path: KeyPath
    """With none, the value is a mapping that is merged in."""
    value: Any = field(compare=False)
    as_json: str = field(init=False, repr=False)
    """Assignments are compared by this, because Python takes 1 and True to be equal."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "as_json", json.dumps(self.value))


def in_helms_order(assignments: Iterable[Assignment]) -> tuple[Assignment, ...]:
    return tuple(sorted(assignments, key=lambda each: FLAGS.index(each.flag)))


def parse_key(key: str) -> KeyPath:
    path = tuple(int(index) if index else _unescape(name) for index, name in _STEP.findall(key))
    if not _KEY.fullmatch(key):
        raise UsageError(f"{key!r} is not a key.", "Write it as in a.b[0].c.")
    if len(path) > _MAX_STEPS or any(isinstance(s, int) and s > _MAX_INDEX for s in path):
        raise UsageError(
            f"{key} has more than {_MAX_STEPS} levels, or an index above {_MAX_INDEX}."
        )
    return path


def parse_assignments(flag: str, argument: str) -> Iterator[Assignment]:
    """No error quotes the argument: what looks like a key may be the tail of a password."""
    if flag == "--set-json" and argument.lstrip().startswith("{"):
        yield Assignment(flag, (), _json_value(argument, 0)[0])
        return
    position = 0
    while position < len(argument):
        key = _KEY.match(argument, position)
        if not key or argument[key.end() : key.end() + 1] != "=":
            raise UsageError(
                f"expected KEY=VALUE at character {position + 1} of its argument.",
                "Write a comma within a value as \\, or put the value in a file for -f.",
            )
        if flag == "--set-json":
            value, position = _json_value(argument, key.end() + 1)
        else:
            value, position = _plain_value(argument, key.end() + 1, typed=flag == "--set")
        yield Assignment(flag, parse_key(key[0]), value)
        position += argument[position : position + 1] == ","


def _json_value(argument: str, start: int) -> tuple[Any, int]:
    rest = argument[start:].lstrip()
    if not rest or rest.startswith(","):
        return None, len(argument) - len(rest)
    try:
        # Helm reads every JSON number as a float, so none of these may pass for --set's integers.
        value, end = json.JSONDecoder(parse_int=float, parse_constant=str).raw_decode(rest)
        if any(len(path) > MAX_DEPTH for path, _ in walk(value)):
            raise RecursionError
    except json.JSONDecodeError as error:
        raise UsageError(f"a value is not valid JSON: {error}.") from None
    except RecursionError:
        raise UsageError(f"a value is nested deeper than {MAX_DEPTH} levels.") from None
    return value, len(argument) - len(rest[end:].lstrip())


def _plain_value(argument: str, start: int, *, typed: bool) -> tuple[Any, int]:
    def convert(word: str) -> Any:
        return _typed(_unescape(word)) if typed else _unescape(word)

    if argument[start : start + 1] != "{":
        word = _SCALAR.match(argument, start)[0]  # type: ignore[index]
        return convert(word), start + len(word)
    if not (listed := _LIST.match(argument, start)):
        raise UsageError("A list given to --set must end with }.", "For JSON, use --set-json.")
    items = re.findall(rf"({_SCALAR.pattern}),", f"{listed[1]},", re.DOTALL)
    return [convert(item) for item in items], listed.end()


def _typed(word: str) -> Any:
    if word.lower() in _WORDS:
        return _WORDS[word.lower()]
    is_integer = re.fullmatch(r"0|[-+1-9][0-9]{0,18}", word) and word not in "+-"
    return int(word) if is_integer and abs(int(word)) < 2**63 else word


def _unescape(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word, flags=re.DOTALL)
