"""When a command started, on which commit, and with which kindpull."""

import os
import platform
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from kindpull._host.commands import CommandError, run
from kindpull._report.model import Provenance

_STATUS = ("status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no")
_OF_A_HOOK = dict.fromkeys(("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"))
"""Git sets these for its hooks, and they would stand for the repository of any folder."""


def provenance_of(paths: Sequence[str] = ()) -> Provenance:
    """The commit is that of the first path's repository, or with none the working folder's."""
    from importlib.metadata import version  # slow, and most commands write no report

    started = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    first = Path(paths[0] if paths else "")
    folder = first if os.path.isdir(first) else first.parent  # noqa: PTH112 (it never raises)
    return Provenance(started, *_commit_at(folder), version("kindpull"), platform.machine())


def _commit_at(folder: Path) -> tuple[str, bool]:
    """Return the commit and whether the tree is dirty. Untracked files may be earlier reports."""
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *_STATUS]
    try:
        status = run(command, timeout=10, cwd=folder, env=_OF_A_HOOK)
    except CommandError:  # no Git, or no repository
        return "", False
    if not (found := re.search(r"(?m)^# branch\.oid ([0-9a-f]+)$", status)):
        return "", False
    return found[1], any(not line.startswith("#") for line in status.splitlines())
