"""What a project's file may not do in a pull request's job, where it may be a stranger's."""

import glob
import itertools
import os
from pathlib import Path

from kindpull._host.errors import UsageError
from kindpull._host.fence import Fence
from kindpull._host.git import top_of
from kindpull._objects.trees import Tree, last_key, strings, without

_VARIABLES = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_IID")
_OF_PATHS = (
    *("paths", "values", "variants", "apply", "with", "charts", "upgrade-from", "baseline"),
    *("json", "junit", "html", "sarif", "patch", "artifacts"),
)


def as_trusted(table: Tree, file: Path) -> Tree:
    """It cannot switch `online` on, or name a path outside the repository."""
    if not any(map(os.environ.get, _VARIABLES)):
        return table
    fence = Fence.around([top_of(file.parent) or file.parent])
    for at, value in ((at, value) for at, value in strings(table) if last_key(at) in _OF_PATHS):
        paths = [file.parent / each for each in {value, *value.split(",")}]
        matches = (Path(found) for each in paths for found in glob.iglob(str(each)))  # noqa: PTH207
        if value.startswith("~") or not all(map(fence.holds, itertools.chain(paths, matches))):
            raise UsageError(
                f"{last_key(at)} in {file} leads outside the repository, and this is a pull "
                "request's job.",
                "Give that path on the command line.",
            )
    return without(table, "online")
