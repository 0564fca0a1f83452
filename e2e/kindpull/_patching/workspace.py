"""A copy of the user's files, on which changes are tried."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from kindpull._config.options import Options
from kindpull._host.commands import CommandError, run
from kindpull._host.git import is_ignored
from kindpull._patching.edited_file import EditedFile


class Workspace:
    """Each copy has its absolute path beneath `scratch`, so relative paths mean what they meant."""

    def __init__(self, scratch: Path, root: Path) -> None:
        self.root, self._scratch = root, scratch.resolve()
        self._start = Path.cwd()
        self.files: dict[Path, EditedFile] = {}
        """Those that have been read for editing, by their paths in the copy."""
        self.folder = self.copy_of(self._start)
        """The copy of the working folder."""
        for each in (self.folder, self.copy_of(root)):
            each.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(CommandError):  # its remotes and revisions are read from there
            if os.access(root / ".git", os.F_OK):
                history = run(["git", "rev-parse", "--absolute-git-dir"], timeout=30, cwd=root)
                (self.copy_of(root) / ".git").write_text(f"gitdir: {history}")

    def copy_of(self, path: Path) -> Path:
        real = (self._start / path).resolve()
        return self._scratch / real.relative_to(real.anchor)

    def original_of(self, copy: Path) -> Path:
        return Path(self.root.anchor) / copy.relative_to(self._scratch)

    def take(self, paths: Iterable[Path]) -> None:
        for path in filter(self._is_within, paths):
            real, copy = (self._start / path).resolve(), self.copy_of(path)
            if real.is_dir():
                with contextlib.suppress(shutil.Error):  # a socket, or a file that is not ours
                    shutil.copytree(real, copy, True, self._not_input, dirs_exist_ok=True)
            elif real.is_file():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(real, copy)

    def moved(self, options: Options) -> Options:
        """Return the same options for the copy. Charts that stand for remote ones stay put."""

        def all_moved(paths: Iterable[Path]) -> tuple[Path, ...]:
            return tuple(map(self._moved, paths))

        return replace(
            options,
            paths=all_moved(options.paths),
            values_files=all_moved(e for e in options.values_files if isinstance(e, Path)),
            apply=all_moved(options.apply),
            variants=tuple(replace(e, files=all_moved(e.files)) for e in options.variants),
            dependencies=tuple(self._start / each for each in options.dependencies),
            charts=tuple(self._start / each for each in options.charts),
            upgrade_from=tuple(
                self._start / e if isinstance(e, Path) else e for e in options.upgrade_from
            ),
            needed=tuple(map(self.moved, options.needed)),
        )

    def read(self, path: Path) -> str | None:
        """Return a file's text, unless it is not the user's or a patch cannot change it."""
        if (real := path.resolve()) not in self.files:
            is_within = real.is_relative_to(self.copy_of(self.root))
            if not is_within or is_ignored(self.original_of(real), self.root):
                return None
            try:
                self.files[real] = EditedFile.of(real.read_bytes().decode())
            except (OSError, UnicodeError):
                return None
        return None if "\0" in (text := self.files[real].text) else text

    def write(self, files: Mapping[Path, EditedFile]) -> None:
        for path, file in files.items():
            path.parent.chmod(0o700)
            path.unlink()  # it may be read-only
            path.write_bytes("".join(file.lines).encode())
        self.files |= files

    def _is_within(self, path: Path) -> bool:
        return (self._start / path).resolve().is_relative_to(self.root)

    def _moved(self, path: Path) -> Path:
        if not self._is_within(path):
            return self._start / path
        return path if (self.folder / path).resolve() == self.copy_of(path) else self.copy_of(path)

    def _not_input(self, folder: str, names: list[str]) -> list[str]:
        return [
            name
            for name in names
            if name in (".git", "node_modules")
            or Path(folder, name) == self._scratch
            or os.access(Path(folder, name, "pyvenv.cfg"), os.F_OK)
        ]
