"""The files of a Flux source, less those that `.sourceignore` and `spec.ignore` keep out."""

import fnmatch
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kindpull._host.fence import Fence
from kindpull._host.text import read_text
from kindpull._sources.working_tree import WorkingTree

_ALWAYS = (".git/", ".gitignore", ".gitmodules", ".gitattributes")
_BY_DEFAULT = (
    *("*.jpg", "*.jpeg", "*.gif", "*.png", "*.wmv", "*.flv", "*.tar.gz", "*.zip"),
    *(".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml"),
    *("cloudbuild.yaml", "codeship-services.yml", "codeship-steps.yml"),
    *(".goreleaser.yml", ".sops.yaml", ".flux.yaml"),
)


@dataclass(frozen=True)
class SourceFiles(WorkingTree):
    """Its root is a real path."""

    ignore: str = ""
    sparse: tuple[str, ...] = ()
    """The only folders that are checked out, if there are any."""
    _read: dict[Path, list[str]] = field(default_factory=dict, compare=False, repr=False)

    def leaves_out(self, file: Path) -> bool:
        """As in Flux and unlike in Git, the last pattern that matches decides at any depth."""
        whole = Path(os.path.realpath(file.parent)) / file.name
        if not whole.is_relative_to(self.root):
            return False
        steps = whole.relative_to(self.root).parts
        if self.sparse and not any(Path(*steps).is_relative_to(each) for each in self.sparse):
            return True
        own = [(n, each) for n in range(len(steps)) for each in self._patterns_in(steps[:n])]
        own += ((0, each) for each in _patterns(self.ignore))
        standard = [(0, each) for each in (*_ALWAYS, *(() if own else _BY_DEFAULT))]
        for depth, pattern in reversed([*standard, *own]):
            if _covers(pattern.removeprefix("!"), steps[depth:]):
                return not pattern.startswith("!")
        return False

    def files_beneath(self, top: Path) -> Iterator[Path]:
        """Yield the file itself, or those of a folder. Flux packs no link."""
        walked = (Path(at, name) for at, _, names in os.walk(top) for name in names)
        for each in sorted(walked) if top.is_dir() else [top]:
            is_packed = each.is_file() and not each.is_symlink()
            if is_packed and ".git" not in each.parts and not self.leaves_out(each):
                yield each

    def _patterns_in(self, steps: Sequence[str]) -> list[str]:
        file = self.root.joinpath(*steps, ".sourceignore")
        if file not in self._read:
            is_there = file.is_file() and Fence.around([self.root]).holds(file)
            self._read[file] = _patterns(read_text(file)) if is_there else []
        return self._read[file]


def matches(glob: str, steps: Sequence[str]) -> bool:
    """Tell whether a glob matches a whole path. In it, `**` stands for any number of steps."""
    reached = {0}
    for part in glob.split("/"):
        if part == "**" and reached:
            reached = set(range(min(reached), len(steps) + 1))
        else:
            due = (n for n in reached if n < len(steps))
            reached = {n + 1 for n in due if fnmatch.fnmatchcase(steps[n], part)}
    return len(steps) in reached


def _covers(pattern: str, steps: Sequence[str]) -> bool:
    """Tell whether a pattern in Git's syntax matches a file, or a folder above it."""
    glob = pattern.removesuffix("/")
    glob = glob.lstrip("/") if "/" in glob else f"**/{glob}"
    longest = len(steps) - pattern.endswith("/")
    return any(matches(glob, steps[:length]) for length in range(1, longest + 1))


def _patterns(content: str) -> list[str]:
    return [line.rstrip() for line in content.splitlines() if line.strip() and line[0] != "#"]
