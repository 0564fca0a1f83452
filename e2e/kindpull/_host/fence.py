"""Keeps the input from naming files of the machine. It may be a stranger's pull request."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kindpull._host.errors import UsageError


class OutsideTheFence(UsageError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} leads outside the repository and the paths that were given.",
            "Copy it in, or run kindpull from a folder that holds both.",
        )


@dataclass(frozen=True)
class Fence:
    """The folders and files that a check may read."""

    roots: frozenset[str] = frozenset([os.sep])

    @classmethod
    def around(cls, paths: Iterable[Path]) -> Self:
        return cls(frozenset(map(os.path.realpath, paths)))

    def holds(self, path: Path) -> bool:
        real = Path(os.path.realpath(path))
        return not self.roots.isdisjoint(map(str, (real, *real.parents)))

    def require(self, path: Path) -> Path:
        if not self.holds(path):
            raise OutsideTheFence(path)
        return path

    def require_beneath(self, top: Path) -> Path:
        """Refuse a file or folder if it, or a link at any depth within it, leads outside."""
        seen, due = {os.path.realpath(self.require(top))}, [top]
        while due:
            for parent, folders, files in os.walk(due.pop()):
                folders[:] = [name for name in folders if not _is_not_input(Path(parent, name))]
                for link in filter(Path.is_symlink, (Path(parent, n) for n in (*folders, *files))):
                    real = os.path.realpath(link)
                    if os.access(link, os.F_OK) and real not in seen:
                        seen.add(real)
                        due.append(self.require(link))
        return top


def _is_not_input(folder: Path) -> bool:
    return folder.name == ".git" or os.access(folder / "pyvenv.cfg", os.F_OK)
