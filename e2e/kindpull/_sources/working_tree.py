"""Finds a Git source's path among the user's own files."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kindpull._charts.remote import downloads
from kindpull._host.commands import CommandError, run
from kindpull._host.errors import UsageError
from kindpull._host.fence import Fence
from kindpull._host.git import top_of
from kindpull._objects.files import (
    MANIFEST_SUFFIXES,
    kustomization_at,
    may_be_a_manifest,
    read_manifests,
)
from kindpull._objects.resources import Resource
from kindpull._sources.source import NotFollowed


@dataclass(frozen=True)
class WorkingTree:
    root: Path

    def at(self, path: str) -> Path:
        """Return a path of the repository as it is reached from the working folder."""
        if "\0" in path:
            raise NotFollowed("its path has a null character")
        found = Path(os.path.normpath(self.root / path.lstrip("/")))
        if not Path(os.path.realpath(found)).is_relative_to(os.path.realpath(self.root)):
            raise NotFollowed(f"{path} lies outside the repository")
        return Path(os.path.relpath(found))


def tree_with(path: str, url: str, holder: Resource, project: Path) -> WorkingTree | None:
    """If the repositories' names cannot be compared, a path below the root is evidence enough."""
    top = _top(holder, project)
    remotes = _remotes(top) if top and url else set()
    if remotes and _name(url) not in remotes:
        return None
    if not (remotes or path.strip("./")) or "\0" in path:
        return None
    roots = filter(None, (top, project))
    return next((WorkingTree(r) for r in roots if os.access(r / path.lstrip("/"), os.F_OK)), None)


def is_this_repository(url: str, holder: Resource, project: Path) -> bool:
    """Tell whether a git remote of the repository that holds an object has this URL's name."""
    top = _top(holder, project)
    return bool(top and url and _name(url) in _remotes(top))


def objects_in_repository(kind: str, holder: Resource, project: Path) -> list[Resource]:
    """Return the objects of one kind in every file of the repository that holds an object."""
    top = _top(holder, project)
    return _objects_of_kind(kind, top) if top and kind.isalpha() else []


def manifests_in(folder: Path, *, recursive: bool) -> Iterator[Path]:
    """Yield the files and kustomizations of a folder, as Flux and Argo CD scan it."""
    if kustomization_at(folder) or not folder.is_dir():
        yield folder
        return
    for each in sorted(folder.iterdir()):
        if each.is_dir() and recursive and not (each.is_symlink() or each.name == ".git"):
            if (each / "Chart.yaml").exists():
                raise NotFollowed(f"{folder} holds a chart among its manifests")
            yield from manifests_in(each, recursive=True)
        elif each.suffix in MANIFEST_SUFFIXES and each.is_file() and may_be_a_manifest(each):
            yield each


def _top(holder: Resource, project: Path) -> Path | None:
    """What was fetched names its sources as the project does."""
    file = holder.origin.entry.file
    is_fetched = not file or file.resolve().is_relative_to(downloads().resolve())
    return top_of(file.parent if file and not is_fetched else project)


@functools.cache
def _objects_of_kind(kind: str, top: Path) -> list[Resource]:
    written = f"kind.?: *.?{kind}"
    search = ["git", "grep", "--untracked", "-Elz", written, "--", "*.yaml", "*.yml"]
    found: list[Resource] = []
    with contextlib.suppress(CommandError):  # as when nothing matches
        for name in run(search, timeout=60, cwd=top).split("\0")[:-1]:
            with contextlib.suppress(UsageError):  # a template
                found += read_manifests(
                    Fence.around([top]).require(top / name), "default"
                ).resources
    return [each for each in found if each.kind == kind]


@functools.cache
def _remotes(top: Path) -> set[str]:
    try:
        listed = run(["git", "remote", "--verbose"], timeout=30, cwd=top)
    except CommandError:
        return set()
    return {_name(line.split()[1]) for line in listed.splitlines() if line.split()[1:]}


def _name(url: str) -> str:
    """Return the last part of a URL, which a fork or a mirror shares."""
    return re.split("[/:]", url.lower().rstrip("/").removesuffix(".git"))[-1]
