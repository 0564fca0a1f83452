"""The files of a Git revision, in a folder of their own. The user's repository is only read."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kindpull._host.commands import CommandError, run
from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.text import read_text
from kindpull._objects.trees import Tree, mappings, text

_LISTS_OF_DEPENDENCIES = ("Chart.yaml", "requirements.yaml", "Chart.lock", "requirements.lock")
_NO_DOWNLOADS = {"GIT_LFS_SKIP_SMUDGE": "1", "GIT_NO_LAZY_FETCH": "1"}


@dataclass(frozen=True)
class GitRevision:
    top: Path
    """The user's working tree."""
    folder: Path

    @classmethod
    def unpacked(cls, top: Path, ref: str, scratch: Path) -> Self:
        """`git archive` would leave out the files that are marked `export-ignore`."""
        folder = scratch / "old"

        def git(*words: str) -> str:
            own_index = {"GIT_INDEX_FILE": str(scratch / "index"), **_NO_DOWNLOADS}
            return run(["git", *words], timeout=300, cwd=top, env=own_index).strip()

        try:
            commit = git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        except CommandError as error:
            raise UsageError(
                f"Git finds no revision {ref!r} in {top}: {error.output or error.problem}",
                "In a shallow clone, as CI makes by default, fetch that revision first.",
            ) from None
        folder.mkdir()
        git("-c", "core.splitIndex=false", "read-tree", commit)
        git("checkout-index", "--all", f"--prefix={folder}/")
        # With this it has the repository's remotes, by which a Flux source is recognised.
        (folder / ".git").write_text(f"gitdir: {git('rev-parse', '--absolute-git-dir')}\n")
        return cls(top, folder)

    def place_of(self, path: Path) -> Path:
        """Return where a path lies in this revision. One outside the repository stays as it is."""
        real, top = path.parent.resolve() / path.name, self.top.resolve()
        real = Path(os.path.normpath(real))
        return self.folder / real.relative_to(top) if real.is_relative_to(top) else path

    def supply_dependencies(self, chart: Path) -> None:
        """Fill an old chart's `charts/` folder, which Git seldom holds.

        A local dependency comes from the same revision. A remote one comes from the working
        tree, if that asks for the same version.
        """
        old, present = self.place_of(chart), _dependencies(chart)
        if not old.is_relative_to(self.folder):
            return
        for name, entries in _dependencies(old).items():
            wanted, archives = old / "charts" / name, f"charts/{name}-[0-9v]*.tgz"
            address = text(entries[0], "repository")
            if "/" in name or wanted.exists() or any(old.glob(archives)):
                continue
            wanted.parent.mkdir(exist_ok=True)
            if address.startswith("file://"):
                source = self.top / old.relative_to(self.folder) / address.removeprefix("file://")
                if self.place_of(source).is_dir():
                    self.supply_dependencies(source)
                    shutil.copytree(self.place_of(source), wanted)
            elif _versions(entries) == _versions(present.get(name, [])):
                for archive in chart.glob(archives):
                    shutil.copy(archive, wanted.parent)
            else:
                raise UsageError(
                    f"The old chart needs another version of {name}, which Git does not hold.",
                    "Check that revision out with `git worktree add`, run `helm dependency build` "
                    "there, and give its path.",
                )


def _dependencies(chart: Path) -> dict[str, list[Tree]]:
    """Return the entries for each dependency's name: the chart's own, and then the lock's."""
    found: dict[str, list[Tree]] = {}
    for file in filter(Path.is_file, (chart / each for each in _LISTS_OF_DEPENDENCIES)):
        for document in parse(read_text(file), str(file)):
            for each in mappings(document.data, "dependencies"):
                found.setdefault(text(each, "name"), []).append(each)
    return found


def _versions(entries: list[Tree]) -> set[tuple[str, str]]:
    """The last entry is the lock's, if there is a lock."""
    return {(str(each.get("version")), text(each, "repository")) for each in entries[-1:]}
