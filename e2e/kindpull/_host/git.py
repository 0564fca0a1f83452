"""Two questions about a Git working tree."""

import os
from pathlib import Path

from kindpull._host.commands import CommandError, run


def top_of(start: Path) -> Path | None:
    """Return the folder of the Git working tree that a folder lies in."""
    return next((p for p in (start, *start.parents) if os.access(p / ".git", os.F_OK)), None)


def is_ignored(path: Path, project: Path) -> bool:
    """Tell whether Git ignores a file or folder, and nothing in it is committed all the same."""
    try:
        run(["git", "check-ignore", "--quiet", "--", path], timeout=30, cwd=project)
        return not run(["git", "ls-files", "--", path], timeout=30, cwd=project)
    except CommandError:
        return False
