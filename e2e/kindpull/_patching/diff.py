"""Writes a unified diff that `git apply` takes, and that quotes no credential."""

import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePath

from kindpull._patching.edited_file import EditedFile, Splice

_CONTEXT = 3
_PLAIN = re.compile(r"""\s*(---|(- )?[\w./"'-]+:( +\S+)?|[^\s{]*:? *\{\{.*\}\})?\s*""")
"""A key with at most one word, or a template's action. Any other line may hide a password."""
_LOGIN_FLAG = re.compile(r"""(?i)[\s"'\[](-[pau]|--[\w-]*(pass|token|key|auth))""")

_PASSWORD = re.compile(r"""(?i)pass(word|wd|phrase)?["']?: +(?!\{\{|["']{2}|true|false|#)\S""")
"""A report shows a password that is very short, or is also a name. A patch would give it away."""

IsSecret = Callable[[str], bool]


def can_be_shown(file: EditedFile, splice: Splice, is_secret: IsSecret) -> bool:
    """Git needs the line after a change, and none before it."""
    needed = (*file.lines[splice.start : splice.stop + 1], *splice.lines)
    return not any(is_secret(e) or _LOGIN_FLAG.search(e) or _PASSWORD.search(e) for e in needed)


def unified_diff(name: PurePath, file: EditedFile, is_secret: IsSecret) -> Iterator[str]:
    old, new = (_quoted(f"{side}/{name.as_posix()}") for side in "ab")
    yield f"diff --git {old} {new}\n--- {old}\n+++ {new}\n"
    lines, shift = file.original, 0

    def is_left_out(line: str) -> bool:
        return bool(is_secret(line) or _PASSWORD.search(line) or not _PLAIN.fullmatch(line))

    for group in _groups(file, is_left_out):
        start, stop = group[0].start, group[-1].stop
        first = start - _count(reversed(lines[max(start - _CONTEXT, 0) : start]), is_left_out)
        last = stop + max(_count(lines[stop : stop + _CONTEXT], is_left_out), stop < len(lines))
        growth = sum(len(each.lines) - (each.stop - each.start) for each in group)
        before, after = _span(first, last - first), _span(first + shift, last - first + growth)
        yield f"@@ -{before} +{after} @@ kindpull\n"  # by this word it knows its own patch
        for each in group:
            yield from _marked(" ", lines[first : each.start])
            yield from _marked("-", lines[each.start : each.stop])
            yield from _marked("+", each.lines)
            first = each.stop
        yield from _marked(" ", lines[first:last])
        shift += growth


def _groups(file: EditedFile, is_secret: IsSecret) -> list[list[Splice]]:
    groups: list[list[Splice]] = []
    for each in file.changes():
        between = file.original[groups[-1][-1].stop : each.start] if groups else ()
        if not groups or len(between) > 2 * _CONTEXT or any(map(is_secret, between)):
            groups.append([])
        groups[-1].append(each)
    return groups


def _count(lines: Iterable[str], is_secret: IsSecret) -> int:
    return len(list(itertools.takewhile(lambda line: not is_secret(line), lines)))


def _span(index: int, length: int) -> str:
    return f"{index + bool(length)},{length}"


def _marked(sign: str, lines: Sequence[str]) -> Iterator[str]:
    for each in lines:
        yield sign + each + "\n\\ No newline at end of file\n" * (not each.endswith("\n"))


def _quoted(name: str) -> str:
    if re.fullmatch(r"[\w./+@=,-]+", name, re.ASCII):
        return name
    plain = set(range(0x20, 0x7F)) - set(b'"\\')
    return '"' + "".join(chr(n) if n in plain else f"\\{n:03o}" for n in os.fsencode(name)) + '"'
