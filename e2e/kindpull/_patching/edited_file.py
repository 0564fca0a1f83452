"""A file's lines, and which of them an edit has put there. All others keep their bytes."""

import difflib
import itertools
import operator
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

_BOM = "\ufeff"


@dataclass(frozen=True)
class Splice:
    """New lines in place of those from `start` up to `stop`. Each line has its ending."""

    start: int
    stop: int
    lines: tuple[str, ...]

    def touches(self, other: "Splice") -> bool:
        return self.start <= other.stop and other.start <= self.stop


@dataclass(frozen=True)
class EditedFile:
    original: tuple[str, ...]
    lines: tuple[str, ...]
    numbers: tuple[int | None, ...]
    """Each line's index in the original, if it is from there."""

    @classmethod
    def of(cls, content: str) -> Self:
        lines = _lines(content)
        return cls(lines, lines, tuple(range(len(lines))))

    @property
    def text(self) -> str:
        """With no byte-order mark, and with each line ended as on Unix."""
        return "".join(self.lines).removeprefix(_BOM).replace("\r\n", "\n")

    def splices_to(self, text: str) -> list[Splice]:
        """Return what turns `self.text` into this one. A new line ends as its neighbour does."""
        mark = _BOM * "".join(self.lines[:1]).startswith(_BOM)
        old, new = _lines(mark + self.text), _lines(mark + text)
        same = _common(old, new)
        end = _common(old[same:][::-1], new[same:][::-1])
        old, new = old[same : len(old) - end], new[same : len(new) - end]
        opcodes = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        return [
            Splice(same + start, same + stop, self._ended(new[first:last], same + start))
            for what, start, stop, first, last in opcodes
            if what != "equal"
        ]

    def spliced(self, splices: Iterable[Splice]) -> Self:
        lines, numbers = list(self.lines), list(self.numbers)
        for each in sorted(splices, key=lambda each: each.start, reverse=True):
            lines[each.start : each.stop] = each.lines
            numbers[each.start : each.stop] = [None] * len(each.lines)
        return replace(self, lines=tuple(lines), numbers=tuple(numbers))

    def place_in_the_original(self, index: int) -> int:
        return next((n for n in self.numbers[index:] if n is not None), len(self.original))

    def changes(self) -> Iterator[Splice]:
        """Yield what turns the original into these lines."""
        start, added = 0, list[str]()
        for line, number in (*zip(self.lines, self.numbers, strict=True), ("", len(self.original))):
            if number is None:
                added.append(line)
                continue
            if added or number > start:
                yield Splice(start, number, tuple(added))
            start, added = number + 1, []

    def _ended(self, lines: Iterable[str], index: int) -> tuple[str, ...]:
        near = (each for each in self.lines[index::-1] if each.endswith("\n"))
        ending = "\r\n" if next(near, "").endswith("\r\n") else "\n"
        return tuple(each.replace("\n", ending) for each in lines)


def _common(old: Iterable[str], new: Iterable[str]) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, old, new)))


def _lines(content: str) -> tuple[str, ...]:
    """As Git counts them: only a line feed ends one."""
    return tuple(re.findall(r"[^\n]*\n|[^\n]+", content))
