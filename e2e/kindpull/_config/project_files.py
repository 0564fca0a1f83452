"""A project's kindpull.toml, and the same table in its pyproject.toml."""

import os
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kindpull._config.option import Layer
from kindpull._config.pull_requests import as_trusted
from kindpull._host.errors import UsageError
from kindpull._host.text import decode

OWN_FILE = "kindpull.toml"


@dataclass(frozen=True)
class ProjectFile:
    path: Path
    table: dict[str, Any]

    def layer(self, table: dict[str, Any], of: str = "") -> Layer:
        return Layer(table, lambda option: f"{option.key}{of} in {self.path}", self.path.parent)


def project_files(folder: Path) -> list[ProjectFile]:
    """Return the nearest file of each name: the nearer first, and in a folder kindpull.toml."""
    nearest: dict[str, Path] = {}
    for parent in (folder, *folder.parents):
        for name in (OWN_FILE, "pyproject.toml"):
            if os.access(parent / name, os.R_OK):
                nearest.setdefault(name, parent / name)
    return [ProjectFile(path, as_trusted(_table_in(path), path)) for path in nearest.values()]


def release_tables(files: Sequence[ProjectFile]) -> list[Layer]:
    """Return each `[[release]]` of the nearest file that has any."""
    for file in files:
        listed = file.table.get("release", [])
        if not (isinstance(listed, list) and all(isinstance(each, dict) for each in listed)):
            raise UsageError(
                f"{file.path}: write each release under [[release]], with two brackets."
            )
        if listed:
            return [file.layer(e, f" of the release {e.get('name', '')!r}") for e in listed]
    return []


def _table_in(path: Path) -> dict[str, Any]:
    is_own = path.name == OWN_FILE
    try:
        content = path.read_bytes()
        if not (is_own or b"kindpull" in content):  # another project's fault is no reason to stop
            return {}
        document = tomllib.loads(decode(content, str(path)))
        return document if is_own else dict(document.get("tool", {}).get("kindpull", {}))
    except (OSError, ValueError, TypeError, AttributeError, RecursionError) as error:
        where = path if is_own else f"[tool.kindpull] in {path}"
        raise UsageError(f"Cannot read {where}: {error}") from None
