"""What a report was asked for, read from the command line that it gives to repeat it."""

import contextlib
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

_OF_ONE_JOB = ("--shard", "--json", "--junit", "--html", "--artifacts", "--name", "--jobs", "-j")
"""Flags whose values may differ between the shards of one run."""
_IDLE_SWITCHES = ("-v", "--verbose", "--keep", "--keep-failed")


@dataclass(frozen=True)
class Invocation:
    arguments: tuple[tuple[str, str], ...]
    """Each flag that bears on the result, with its value. A path has no flag."""
    shard: int
    shard_count: int

    @classmethod
    def of(cls, line: str) -> "Invocation":
        given = list(_arguments(line))
        shard = re.fullmatch(r"0*([1-9]\d{0,8})/0*([1-9]\d{0,8})", dict(given).get("--shard", ""))
        number, count = map(int, shard.groups()) if shard else (1, 1)
        kept = tuple(each for each in given if each[0] not in _OF_ONE_JOB)
        return cls(kept, number, max(number, count))

    def value(self, flag: str) -> str | None:
        return dict(self.arguments).get(flag)


def _arguments(line: str) -> Iterator[tuple[str, str]]:
    words = line.split()
    with contextlib.suppress(ValueError):  # masking may have taken a quote with it
        words = shlex.split(line)
    words = [each for each in words if each not in _IDLE_SWITCHES][2:]
    while words:
        word = words.pop(0)
        if not _is_flag(word):
            yield "", word
        elif joined := re.fullmatch(r"(?s)(--[^=]+)=(.*)|(-\w)=?(.+)", word):
            yield joined[1] or joined[3], joined[2] or joined[4] or ""
        else:
            yield word, words.pop(0) if words and not _is_flag(words[0]) else ""


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word != "-"
