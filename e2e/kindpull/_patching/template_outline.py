"""A template as lines: the YAML that each one writes, and the Go blocks that it lies in."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from kindpull._charts.go_template import ACTION

PRINTED = "\0"
"""Stands in a line's YAML for what an action prints."""
INDENTS = re.compile(r"\b(n?indent +)(\d+)")

_LINE = re.compile(rf"(?:{ACTION.pattern}|[^\n])*+\n?", re.DOTALL)
_KEY = re.compile(r" *(?:- +)?[\"']?([^\s\"':#]+)[\"']?:(?:\s|\0|$)")
_ASSIGNS = re.compile(r"(\$\w*)(?:\s*,\s*(\$\w+))?\s*(:?=)\s*(.*)", re.DOTALL)
_OPENS = re.compile(r"(else\b\s*)?(?:(if|with|range|define|block)\b)?\s*(.*)", re.DOTALL)


@dataclass(frozen=True)
class Branch:
    """One branch of an `if`, a `with`, a `range` or a `define`."""

    keyword: str
    code: str
    line: int
    """The number of the line that opens this branch."""
    block: tuple[int, int]
    """The line and the offset at which its whole block opens."""


@dataclass(frozen=True)
class Variable:
    line: int
    code: str
    """What it was declared as. That of a loop has none."""
    is_reassigned: bool = False


@dataclass(frozen=True, eq=False)
class Line:
    """An action that runs over several lines of the file belongs to one of these."""

    number: int
    text: str
    yaml: str
    before: tuple[Branch, ...]
    after: tuple[Branch, ...]
    variables: Mapping[str, Variable]
    """Those that are in scope at its end."""

    @functools.cached_property
    def key(self) -> str:
        return found[1] if (found := _KEY.match(self.yaml)) else ""

    @property
    def is_silent(self) -> bool:
        return self.yaml.strip()[:1] in ("", "#")

    @property
    def is_printed(self) -> bool:
        """Actions write all of it."""
        return not self.is_silent and not self.yaml.replace(PRINTED, "").strip()

    @property
    def margin(self) -> str:
        return self.text.removesuffix(self.text.lstrip(" "))

    @property
    def is_entry(self) -> bool:
        return self.yaml.lstrip().startswith("- ")

    @functools.cached_property
    def column(self) -> int:
        """Where its content begins when rendered. An entry's begins after the dash."""
        if self.is_printed and (indents := INDENTS.findall(self.text)):
            return int(indents[-1][1])
        return len(self.yaml) - len(re.sub(r"^ *(- +)?", "", self.yaml))

    @property
    def helper(self) -> Branch | None:
        return next((each for each in self.after if each.keyword == "define"), None)


class Outline:
    def __init__(self, source: str) -> None:
        self.source = source
        self._ends: dict[tuple[int, int], int] = {}
        self._open: list[Branch] = []
        self._scopes: list[dict[str, Variable]] = [{}]
        texts = (each[0] for each in _LINE.finditer(source) if each[0])
        self.lines = [self._read(number, text) for number, text in enumerate(texts)]

    def block_of(self, branch: Branch) -> Sequence[Line]:
        return self.lines[branch.block[0] : self._ends.get(branch.block, len(self.lines)) + 1]

    def document_of(self, line: Line) -> Sequence[Line]:
        def is_outside(other: Line) -> bool:
            return other.yaml.startswith("---") or other.helper != line.helper

        above, below = self.lines[line.number :: -1], self.lines[line.number :]
        first = next((each.number + 1 for each in above if is_outside(each)), 0)
        return self.lines[first : next((each.number for each in below if is_outside(each)), None)]

    def parents(self, line: Line, column: int | None = None) -> Iterator[Line]:
        """Yield the keys that a line lies under, the nearest first."""
        column = line.column if column is None else column
        for each in reversed(self.lines[: line.number]):
            if not column or each.yaml.startswith("---") or each.helper != line.helper:
                return
            if each.key and each.column < column:
                column = each.column
                yield each

    def path(self, line: Line) -> tuple[str, ...]:
        return tuple(each.key for each in reversed([line, *self.parents(line)]))

    def beneath(self, key: Line) -> Iterator[Line]:
        """Yield the lines of a key's value. Where a helper's text will lie is not always known."""
        for each in self.lines[key.number + 1 :]:
            is_written = not (each.is_silent or each.is_printed)
            if each.helper != key.helper or (is_written and each.column <= key.column):
                return
            if not each.is_silent:
                yield each

    def changed(self, texts: Mapping[int, str]) -> str:
        """Return the source with other text in place of some lines."""
        return "".join(texts.get(each.number, each.text) for each in self.lines)

    def _read(self, number: int, text: str) -> Line:
        before = tuple(self._open)
        yaml = ACTION.sub(lambda action: self._enter(action, number), text).rstrip()
        variables = {name: each for scope in self._scopes for name, each in scope.items()}
        return Line(number, text, yaml, before, tuple(self._open), variables)

    def _enter(self, action: re.Match[str], number: int) -> str:
        """Follow one action, and return what stands for it in the YAML."""
        code = (action[2] or "").strip()
        is_else, keyword, rest = found.groups() if (found := _OPENS.match(code)) else ("", "", "")
        block = number, action.start()
        if (is_else or code == "end") and self._open:
            block = self._open.pop().block
            self._ends[block] = number
            self._scopes.pop()
        assigned = _ASSIGNS.match(rest)
        if is_else or keyword:
            keyword = "define" if keyword == "block" else keyword or "if"
            self._open.append(Branch(keyword, assigned[4] if assigned else rest, number, block))
            self._scopes.append({})
        if assigned and assigned[3] == ":=":
            value = Variable(number, "" if keyword == "range" else assigned[4])
            self._scopes[-1] |= dict.fromkeys(filter(None, assigned.group(1, 2)), value)
        elif assigned:
            for scope in (each for each in self._scopes if assigned[1] in each):
                scope[assigned[1]] = replace(scope[assigned[1]], is_reassigned=True)
        return "" if is_else or keyword or assigned or code in ("", "end") else PRINTED


@functools.lru_cache(maxsize=2**10)
def outline_of(source: str) -> Outline:
    return Outline(source.removeprefix("\ufeff").replace("\r\n", "\n"))


def text_of(lines: Sequence[Line]) -> str:
    return "".join(each.text for each in lines)
