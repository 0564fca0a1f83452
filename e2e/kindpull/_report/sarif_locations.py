"""Where a SARIF result points, and the replacements of its proved fix."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kindpull._host.errors import UsageError
from kindpull._host.text import read_text
from kindpull._report.model import Edit, Finding, Place

ROOT = "%SRCROOT%"


class Locations:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._widths: dict[Path, list[int]] = {}

    def of(self, finding: Finding) -> dict[str, Any]:
        """Input from a pipe or an archive may have no file at all. The root then stands for it."""
        edited = (Place(each.file, each.line) for each in finding.edits)
        for place in (*edited, *finding.places, Place(self._root / "kindpull.toml")):
            file = Path(os.path.realpath(place.file))  # GitHub follows no link
            if file.is_relative_to(self._root) and os.path.isfile(file):  # noqa: PTH113
                widths = self._widths_in(file)
                line = min(place.line, len(widths))
                return _location(file.relative_to(self._root).as_posix(), line, widths[line - 1])
        return _location(".", 1, 0)

    def _widths_in(self, file: Path) -> list[int]:
        if file not in self._widths:
            try:
                text = read_text(file)
            except UsageError:
                text = ""
            self._widths[file] = list(map(_width, re.split(r"\r?\n", text.removesuffix("\n"))))
        return self._widths[file]


def changes_of(edits: Sequence[Edit]) -> Iterator[dict[str, Any]]:
    for name in dict.fromkeys(each.name for each in edits):
        replacements = [_replacement(each) for each in edits if each.name == name]
        yield {"artifactLocation": _artifact(name), "replacements": replacements}


def _replacement(edit: Edit) -> dict[str, Any]:
    """To SARIF a byte-order mark is no part of the text, and stays where it is."""
    codec = "utf-8-sig" if edit.line == 1 else "utf-8"
    *whole_lines, unended = edit.old.decode(codec).split("\n")
    return {
        "deletedRegion": _region(edit.line, edit.line + len(whole_lines), _width(unended)),
        "insertedContent": {"text": edit.new.decode(codec)},
    }


def _location(name: str, line: int, width: int) -> dict[str, Any]:
    physical = {"artifactLocation": _artifact(name), "region": _region(line, line, width)}
    return {"physicalLocation": physical}


def _artifact(name: str) -> dict[str, str]:
    return {"uri": quote(os.fsencode(name)), "uriBaseId": ROOT}


def _region(first: int, last: int, width: int) -> dict[str, int]:
    return {"startLine": first, "startColumn": 1, "endLine": last, "endColumn": width + 1}


def _width(line: str) -> int:
    return len(line.encode("utf-16-le", "surrogatepass")) // 2
