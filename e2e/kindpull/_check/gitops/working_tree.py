"""Finds a Git source's path among the user's own files."""

import functools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kindpull._check.gitops.local_release import NotFollowed
from kindpull._host.commands import CommandError, run
from kindpull._objects.files import MANIFEST_SUFFIXES, kustomization_at, may_be_a_manifest
from kindpull._objects.resources import Resource


@dataclass(frozen=True)
class WorkingTree:
    root: Path

    def at(self, path: str) -> Path:
        """As it is reached from the working folder."""
        found = Path(os.path.normpath(self.root / path.lstrip("/")))
        if not Path(os.path.realpath(found)).is_relative_to(os.path.realpath(self.root)):
            raise NotFollowed(f"{path} lies outside the repository")
        return Path(os.path.relpath(found))


def tree_with(path: str, url: str, holder: Resource, project: Path) -> WorkingTree | None:
    """If the repositories' names cannot be compared, a path below the root is evidence enough."""
    start = holder.origin.file.parent if holder.origin.file else project
    top = next(
        (each for each in (start, *start.parents) if os.access(each / ".git", os.F_OK)), None
    )
    remotes = _remotes(top) if top and url else set()
    if remotes and _name(url) not in remotes:
        return None
    if not (remotes or path.strip("./")) or "\0" in path:
        return None
    roots = filter(None, (top, project))
    return next((WorkingTree(r) for r in roots if os.access(r / path.lstrip("/"), os.F_OK)), None)


def manifests_in(folder: Path, *, recursive: bool) -> Iterator[Path]:
    """Its files, and its folders that have a kustomization. Flux and Argo CD read no others."""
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


@functools.cache
def _remotes(top: Path) -> set[str]:
    try:
        listed = run(["git", "remote", "--verbose"], timeout=30, cwd=top)
    except CommandError:
        return set()
    return {_name(line.split()[1]) for line in listed.splitlines() if line.split()[1:]}


def _name(url: str) -> str:
    """Only its last part, which a fork or a mirror shares."""
    return re.split("[/:]", url.lower().rstrip("/").removesuffix(".git"))[-1]
