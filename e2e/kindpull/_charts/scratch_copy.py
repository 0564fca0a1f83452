"""A throwaway copy of a chart, with its templates edited. The user's files are never touched."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from kindpull._charts.chart_files import files_in, packed, unpacked, write_file
from kindpull._charts.schemas import PACKED_SUBCHART, is_an_open_schema
from kindpull._host.errors import UsageError

_TEMPLATE = re.compile(r"(charts/[^/]+/)*templates/.+")

Edit = Callable[[str], str]


def edited_copy(chart: Path, folder: Path, edit: Edit) -> Path:
    """Its subcharts are edited too. A schema that refers to another document is left out."""
    copy = folder / "chart"
    try:
        if not chart.is_dir():
            archive = copy.with_suffix(".tgz")
            archive.write_bytes(_edited_archive(str(chart), chart.read_bytes(), edit))
            return archive
        files = ((name, file.read_bytes()) for name, file in files_in(chart))
        for name, content in _edited(files, edit):
            write_file(copy / name, content)
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.") from None
    return copy


def _edited(files: Iterable[tuple[str, bytes]], edit: Edit) -> Iterator[tuple[str, bytes]]:
    for name, content in files:
        if PACKED_SUBCHART.fullmatch(name):
            yield name, _edited_archive(name, content, edit)
        elif is_an_open_schema(name, content):
            continue
        elif _TEMPLATE.fullmatch(name):
            edited = edit(content.decode(errors="surrogateescape"))
            yield name, edited.encode(errors="surrogateescape")
        else:
            yield name, content


def _edited_archive(name: str, content: bytes, edit: Edit) -> bytes:
    """It stays packed, so that a parent's .helmignore has no say in it."""
    return packed(dict(_edited(unpacked(content, name).items(), edit)))
