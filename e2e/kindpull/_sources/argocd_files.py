"""The repositories that Argo CD's objects name, and the patterns that pick files from them."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from kindpull._charts.remote import checkout, downloads
from kindpull._config.options import Options
from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.fence import Fence
from kindpull._host.text import read_text
from kindpull._objects.resources import Resource
from kindpull._sources.source import NotFollowed
from kindpull._sources.working_tree import WorkingTree, tree_with

_MAX_ALTERNATIVES = 1000


@dataclass(frozen=True)
class Folder:
    """A folder of a repository, or a chart that was supplied."""

    root: Path
    within: str
    fence: Fence

    @property
    def path(self) -> Path:
        return self.at(".")

    def at(self, name: str) -> Path:
        """A name that starts with a slash counts from the repository's root."""
        if "\0" in (path := posixpath.join(self.within, name)):
            raise UsageError("A path has a null character.")
        return self.fence.require(WorkingTree(self.root).at(path))

    def files(self, beneath: str = "") -> list[str]:
        """Return the files at any depth, as names for `at`. No link is entered."""
        return sorted(
            posixpath.join(parent, name) for parent, names in self._walk(beneath) for name in names
        )

    def folders(self, beneath: str = "") -> list[str]:
        return sorted(parent for parent, _ in self._walk(beneath) if parent)

    def _walk(self, beneath: str) -> Iterator[tuple[str, list[str]]]:
        top = self.at(beneath)
        for parent, folders, files in os.walk(top):
            folders[:] = [each for each in folders if each != ".git"]
            yield posixpath.join(beneath, *Path(parent).relative_to(top).parts), files


@dataclass(frozen=True)
class Repositories:
    holder: Resource
    project: Path

    def top(self, url: str, revision: str, signs: Iterable[str], options: Options) -> Folder:
        """`signs` are paths of that repository, by which a working tree with no remote is known."""
        holder = self.holder
        if downloads().resolve() in holder.origin.real_paths:  # it lies in no working tree
            holder = replace(holder, origin=replace(holder.origin, file=None))
        trees = (tree_with(each, url, holder, self.project) for each in (*signs, ""))
        tree = next(filter(None, trees), None)
        if not (tree or url):
            raise NotFollowed("it has a source with no repoURL")
        return Folder(tree.root if tree else checkout(url, revision, options), "", options.fence)


def documents_in(file: Path) -> list[Any]:
    """Return a file's first document, if it has one."""
    return [each.data for each in parse(read_text(file), str(file))[:1]]


def fixed_part(pattern: str) -> str:
    """Return the folder that holds all that a pattern can match."""
    return posixpath.dirname(re.split(r"[*?[{]", pattern)[0])


def matches(pattern: str, path: str) -> bool:
    """Match as `include` and Git's own patterns do: a star also stands for slashes."""
    return any(fnmatchcase(path, each) for each in _alternatives(pattern))


def matches_by_step(pattern: str, path: str) -> bool:
    """Match as a shell does: a star stays within one name, and two stand for any folders."""
    names = path.split("/")

    def is_matched_by(steps: list[str]) -> bool:
        reached = {0}
        for step in steps:
            if step == "**":
                reached = {n for start in reached for n in range(start, len(names) + 1)}
            else:
                reached = {n + 1 for n in reached if names[n:] and fnmatchcase(names[n], step)}
        return len(names) in reached

    return any(is_matched_by(each.split("/")) for each in _alternatives(pattern))


def _alternatives(pattern: str) -> Iterator[str]:
    """Write out each `{a,b}`, which fnmatch lacks."""
    due = [pattern.replace("[^", "[!")]
    for _ in range(_MAX_ALTERNATIVES):
        if not due:
            return
        if found := re.search(r"\{([^{}]*)\}", each := due.pop()):
            due += (
                each[: found.start()] + one + each[found.end() :] for one in found[1].split(",")
            )
        else:
            yield each
    raise UsageError(f"The pattern {pattern} has too many alternatives.")
