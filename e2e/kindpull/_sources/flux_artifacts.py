"""Lays out what an ArtifactGenerator copies, as a scratch folder of links to the sources' files."""

import atexit
import functools
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from kindpull._charts.remote import downloads
from kindpull._charts.values import load_values
from kindpull._config.options import InlineValues
from kindpull._host.documents import as_yaml
from kindpull._objects.trees import Tree, strings, text
from kindpull._sources.flux_ignore import SourceFiles, matches
from kindpull._sources.source import NotFollowed

_Content = Path | str
"""A file of a source, or the text that several were merged into."""

_GLOB = re.compile(r"[*?\[\]]")


def generated(copies: Sequence[Tree], source_of: Callable[[str, str], SourceFiles]) -> SourceFiles:
    """`source_of` is given a source's alias, and a path that it should have."""
    files: dict[PurePosixPath, _Content] = {}
    for copy in copies:
        alias, _, pattern = text(copy, "from").removeprefix("@").partition("/")
        strategy = text(copy, "strategy")
        if strategy == "Extract":
            raise NotFollowed("its ArtifactGenerator extracts an archive")
        source = source_of(alias, _before_a_glob(pattern))
        if not (found := list(_copied(copy, pattern, source, files))):
            raise NotFollowed(f"its ArtifactGenerator finds nothing at {text(copy, 'from')}")
        for place, file in found:
            is_merged = strategy == "Merge" and place in files
            files[place] = _merged(files[place], file) if is_merged else file
    return SourceFiles(_laid_out(tuple(files.items())))


def including(own: SourceFiles, others: Sequence[tuple[SourceFiles, str, str]]) -> SourceFiles:
    """Return a GitRepository with those that it includes, each from one path and to another."""
    files: dict[PurePosixPath, _Content] = {}
    for source, start, end in [(own, "", ""), *others]:
        top = source.at(start).resolve()
        files |= {_within(end, f.relative_to(top)): f for f in source.files_beneath(top)}
    return SourceFiles(_laid_out(tuple(files.items())))


def original_of(chart: Path) -> Path:
    """Return the user's own folder for a chart that an artifact has copied as it is."""
    own = (chart / "Chart.yaml").resolve().parent
    if not (chart.resolve().is_relative_to(downloads().resolve()) and own != chart.resolve()):
        return chart
    copied = {(f.relative_to(chart), f.resolve()) for f in chart.rglob("*") if f.is_file()}
    written = {(f.relative_to(own), f.resolve()) for f in own.rglob("*") if f.is_file()}
    return Path(os.path.relpath(own)) if copied == written else chart


def _copied(
    copy: Tree, pattern: str, source: SourceFiles, earlier: Mapping[PurePosixPath, _Content]
) -> Iterator[tuple[PurePosixPath, Path]]:
    """Yield each file with its place in the artifact, by the rules of Flux's source-watcher."""
    to, base = text(copy, "to").removeprefix("@artifact/"), _before_a_glob(pattern)
    top = source.at(base).resolve()
    excluded = [glob for _, glob in strings(copy.get("exclude"))]
    for file in source.files_beneath(top):
        whole, inner = file.relative_to(source.root), file.relative_to(top)
        if any(_selects(g if "/" in g else f"**/{g}", p) for g in excluded for p in (whole, inner)):
            continue
        if _GLOB.search(pattern):
            if _selects(pattern.replace("**", "*"), whole):
                yield _within(to, inner if pattern == f"{base}/**" else whole), file
        elif file != top:
            yield _within(to, PurePosixPath(base).name, inner), file
        else:
            is_folder = to[-1:] in "/" or any(_within(to) in each.parents for each in earlier)
            yield _within(to, file.name * is_folder), file


def _selects(glob: str, file: Path) -> bool:
    return any(matches(glob, each.parts) for each in (file, *file.parents[:-1]))


def _before_a_glob(pattern: str) -> str:
    found = _GLOB.search(pattern)
    return pattern[: found.start()].rpartition("/")[0] if found else pattern


def _within(folder: str, *rest: str | Path) -> PurePosixPath:
    place = PurePosixPath(os.path.normpath(PurePosixPath(folder.lstrip("/"), *rest)))
    if ".." in place.parts or "\0" in folder:
        raise NotFollowed("its source copies files to a place outside the artifact")
    return place


def _merged(earlier: _Content, file: Path) -> str:
    first = InlineValues(str(file), earlier) if isinstance(earlier, str) else earlier
    return as_yaml(load_values([first, file], ()).tree)


@functools.cache
def _laid_out(files: tuple[tuple[PurePosixPath, _Content], ...]) -> Path:
    """It lies among the downloads, which every check may read, until this process ends."""
    downloads().mkdir(parents=True, exist_ok=True)
    root = Path(tempfile.mkdtemp(prefix="artifact-", dir=downloads())).resolve()
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    for place, _ in files:  # first, so that no folder is made through a link
        (root / place).parent.mkdir(parents=True, exist_ok=True)
    for place, content in files:
        if isinstance(content, str):
            (root / place).write_text(content, encoding="utf-8")
        else:
            (root / place).symlink_to(content)
    return root
