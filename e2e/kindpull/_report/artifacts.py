"""`--artifacts`: a new folder for each failure. Nothing that exists is ever changed or removed."""

import itertools
import re
from collections.abc import Callable
from pathlib import Path

from kindpull._report import digest
from kindpull._report.digest import Entry
from kindpull._report.model import Report

_LONGEST_NAME = 120


def write_artifacts(report: Report, root: Path) -> dict[str, Path]:
    """Return the folder made for each entry's key."""
    root.mkdir(parents=True, exist_ok=True)
    if report.error:
        files = [("failure.txt", report.error), ("reproduce.sh", _script(report.reproduce))]
        _write_folder(root, "unfinished", files)
    return {
        entry.key: _write_folder(root, entry.key, _files(entry))
        for entry in digest.entries(report)
        if entry.is_failure
    }


def _files(entry: Entry) -> list[tuple[str, str]]:
    return [
        ("failure.txt", f"{entry.heading}\n{entry.body}"),
        ("reproduce.sh", _script(entry.reproduce)),
        ("timeline.txt", digest.timeline_text(entry) or "No event or request was recorded."),
        *(entry.evidence.files.items() if entry.evidence else ()),
    ]


def _script(command: str) -> str:
    return f"#!/bin/sh\n{command}"


def _write_folder(root: Path, name: str, files: list[tuple[str, str]]) -> Path:
    folder = _create(root, _plain(name), "", Path.mkdir)
    for file_name, text in files:
        plain = Path(_plain(file_name))
        path = _create(folder, plain.stem, plain.suffix, lambda new: new.touch(exist_ok=False))
        path.write_text(text if text.endswith("\n") or not text else f"{text}\n", encoding="utf-8")
    return folder


def _plain(name: str) -> str:
    """One path component that every file system and CI uploader accepts, and none hides."""
    return re.sub(r"[^A-Za-z0-9._-]+", "_", name)[-_LONGEST_NAME:].strip("._-") or "unnamed"


def _create(parent: Path, stem: str, suffix: str, create: Callable[[Path], None]) -> Path:
    """Create `stem`, or else `stem.2` and so on. `create` must refuse a name that is taken."""
    numbers = itertools.count(2)
    path = parent / f"{stem}{suffix}"
    while True:
        try:
            create(path)
        except FileExistsError:
            path = parent / f"{stem}.{next(numbers)}{suffix}"
        else:
            return path
