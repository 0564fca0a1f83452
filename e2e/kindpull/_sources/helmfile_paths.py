"""Tells which files and folders a helmfile names, without running helmfile."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from kindpull._host.errors import UsageError
from kindpull._host.fence import Fence
from kindpull._host.text import read_text

_SUFFIXES = (".yaml", ".yml", ".gotmpl")
_ACTION = re.compile(r"\{\{`.*?`\}\}|\{\{.*?\}\}")
_COMMENT = re.compile(r"(?m)(^|\s)#.*")
_QUOTED = re.compile(r'"([^"\n]+)"')
_WORD = re.compile(r"[\w./*@+-]+(?![\w./*@+:-])")
_NOT_A_PATH = re.compile(r"(?m)^[\s-]*(name|namespace|version|url|kubeContext):.*")
_OF_A_HELMFILE = re.compile(r"(?m)^(releases|helmfiles|bases|environments|templates):")


def files_of(helmfile: Path) -> list[Path]:
    """Return the files of a helmfile.d in the order in which they are applied, or the one file."""
    if not os.path.isdir(helmfile):  # noqa: PTH112 (it never raises)
        return [helmfile]
    return sorted(each for each in helmfile.iterdir() if each.name.endswith(_SUFFIXES))


def used_by(helmfile: Path, fence: Fence | None = None) -> set[Path]:
    """Return the helmfiles, bases, values files, charts and folders that it names, at any depth.

    A template in a path stands for any name. The paths are spelt from the helmfile's own.
    """
    fence = fence or Fence()
    own = files_of(helmfile)
    found, due = set(own), [(each, each.parent) for each in own]
    while due:
        file, parent = due.pop()
        content = _content(file, fence)
        if file in own or _OF_A_HELMFILE.search(content):
            # The paths in a base count from the helmfile that lists it.
            for folder in {parent, file.parent}:
                new = set(_named_in(content, folder, fence)) - found
                found |= new
                due += ((each, folder) for each in new if each.name.endswith(_SUFFIXES))
    return found - {helmfile}


def _content(file: Path, fence: Fence) -> str:
    try:
        return read_text(fence.require(file)) if os.path.isfile(file) else ""  # noqa: PTH113
    except UsageError:
        return ""


def _named_in(content: str, folder: Path, fence: Fence) -> Iterator[Path]:
    content = _NOT_A_PATH.sub("", _COMMENT.sub("", content))
    words = [word for action in _ACTION.findall(content) for word in _QUOTED.findall(action)]
    words = [word for word in words if word.endswith(_SUFFIXES)]
    words += _WORD.findall(_ACTION.sub("*", content))
    for word in {each for each in words if each.strip("*./-") and not each.startswith("/")}:
        for match in glob.glob(word, root_dir=folder):  # noqa: PTH207 (it may hold `..`)
            path = Path(os.path.normpath(folder / match))
            if fence.holds(path) and not folder.is_relative_to(path):
                yield path
