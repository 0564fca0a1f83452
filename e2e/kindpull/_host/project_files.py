"""A project's kindpull.toml, and the same table in its pyproject.toml."""

import difflib
import os
import tomllib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kindpull._host.errors import UsageError
from kindpull._host.text import decode

OWN_FILE = "kindpull.toml"

CHECK_KEYS: dict[str, type] = {
    **dict.fromkeys(("values", "variants", "set", "set-string", "set-json", "apply", "with"), list),
    **dict.fromkeys(("secret", "secret-key", "public", "private", "node-credentials"), list),
    **dict.fromkeys(("ignore", "image"), list),
    **dict.fromkeys(("as-is", "rotate", "explore"), bool),
    **dict.fromkeys(("namespace", "baseline"), str),
}
"""What can be set for all releases or for one, beside a few settings."""


@dataclass(frozen=True)
class ProjectFile:
    path: Path
    table: dict[str, Any]


def project_files(folder: Path) -> list[ProjectFile]:
    """The nearest of each name. The nearer comes first, and in one folder kindpull.toml."""
    nearest: dict[str, Path] = {}
    for parent in (folder, *folder.parents):
        for name in (OWN_FILE, "pyproject.toml"):
            if os.access(parent / name, os.R_OK):
                nearest.setdefault(name, parent / name)
    return [ProjectFile(path, _table_in(path)) for path in nearest.values()]


def refuse_unknown(keys: Iterable[str], known: Collection[str], where: str, what: str) -> None:
    for key in sorted(set(keys) - set(known)):
        close = difflib.get_close_matches(key.replace("_", "-").lower(), known, n=1)
        remedy = f"Did you mean {close[0]}?" if close else f"It takes {', '.join(known)}."
        raise UsageError(f"{where} has no {what} named {key!r}.", remedy)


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
