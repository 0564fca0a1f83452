"""The files of a Git revision, in a folder of their own. The user's repository is only read."""

import contextlib
import functools
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kindpull._host.commands import CommandError, run
from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.text import read_text
from kindpull._objects.files import MANIFEST_SUFFIXES
from kindpull._objects.trees import Tree, mappings, text

_LISTS_OF_DEPENDENCIES = ("Chart.yaml", "requirements.yaml", "Chart.lock", "requirements.lock")
_MAY_BE_READ = (*MANIFEST_SUFFIXES, ".tpl", ".tgz")
_NO_DOWNLOADS = {"GIT_LFS_SKIP_SMUDGE": "1", "GIT_ALLOW_PROTOCOL": "none"}


@dataclass(frozen=True)
class GitRevision:
    top: Path
    """The user's working tree."""
    folder: Path
    commit: str
    missing: tuple[str, ...] = ()
    """The files that a partial clone has not fetched."""

    @classmethod
    def unpacked(cls, top: Path, ref: str, scratch: Path) -> Self:
        """`git archive` would leave out the files that are marked `export-ignore`."""
        folder, git = scratch / "old", functools.partial(_git, top, index=scratch / "index")
        try:
            commit = git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        except CommandError as error:
            raise UsageError(
                f"Git finds no revision {ref!r} in {top}: {error.output or error.problem}",
                "Check its name. A shallow clone, as CI makes by default, must fetch it first.",
            ) from None
        folder.mkdir()
        git("-c", "core.splitIndex=false", "read-tree", commit)
        with contextlib.suppress(CommandError):  # it writes all that it can
            git("checkout-index", "--all", f"--prefix={folder}/")
        # With this it has the repository's remotes, by which a Flux source is recognised.
        (folder / ".git").write_text(f"gitdir: {git('rev-parse', '--absolute-git-dir')}\n")
        names = git("ls-files", "-z").split("\0")[:-1]
        made = cls(top, folder, commit, tuple(n for n in names if not os.path.lexists(folder / n)))
        for link in filter(Path.is_symlink, (folder / each for each in names)):
            if (target := link.readlink()).is_absolute():  # it may lead back to the working tree
                link.unlink()
                link.symlink_to(made.place_of(target))
        return made

    def place_of(self, path: Path) -> Path:
        """Return where a path lies in this revision. One outside the repository stays as it is."""
        top = self.top.resolve()
        forms = (Path(os.path.normpath(path.parent.resolve() / path.name)), path.resolve())
        inside = (self.folder / each.relative_to(top) for each in forms if each.is_relative_to(top))
        return next(inside, path)

    def earlier_form_of(self, file: Path) -> Path | None:
        """Find a file in this revision, under its earlier name if Git can tell that."""
        if (old := self.place_of(file)).exists():
            return old
        renames = "diff-index", "--find-renames", "--diff-filter=R", "--name-status", "-z"
        with contextlib.suppress(CommandError):
            words = _git(self.top, *renames, self.commit).split("\0")
            for before, now in zip(words[1::3], words[2::3], strict=False):
                if self.folder / now == old:
                    return self.folder / before
        return None

    def require_whole(self, paths: Iterable[Path]) -> None:
        """A missing picture is no matter, unless it lies within the input."""
        inputs = list(map(self.place_of, paths))
        for name in self.missing:
            if name.endswith(_MAY_BE_READ) or any(map((self.folder / name).is_relative_to, inputs)):
                raise UsageError(
                    f"This clone lacks the old content of {name}, and kindpull fetches nothing.",
                    "Check that revision out once, as with `git worktree add`.",
                )

    def supply_dependencies(self, chart: Path) -> None:
        """Fill an old chart's `charts/` folder, which Git seldom holds.

        A local dependency comes from the same revision. A remote one comes from the working
        tree, if that asks for the same version. Any other is supplied as for every chart.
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


def _git(top: Path, *words: str, index: Path | None = None) -> str:
    own_index = {"GIT_INDEX_FILE": str(index)} if index else {}
    return run(["git", *words], timeout=300, cwd=top, env=_NO_DOWNLOADS | own_index).rstrip("\n")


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
