"""A throwaway copy of a chart, with its templates edited. The user's files are never touched."""

import io
import os
import re
import tarfile
from collections.abc import Callable
from pathlib import Path

from kindpull._host.errors import UsageError

_TEMPLATE = re.compile(r"(charts/[^/]+/)*templates/.+")
_PACKED_SUBCHART = re.compile(r"(charts/[^/]+/)*charts/[^/_.][^/]*\.tgz")

Edit = Callable[[str], str]


def edited_copy(chart: Path, folder: Path, edit: Edit) -> Path:
    """Its subcharts' templates are edited too."""
    copy = folder / "chart"
    try:
        if not chart.is_dir():
            archive = copy.with_suffix(".tgz")
            archive.write_bytes(_edited_archive(chart.read_bytes(), edit))
            return archive
        for parent, folders, files in os.walk(chart, followlinks=True):
            folders[:] = [name for name in folders if name != ".git"]
            for file in filter(Path.is_file, (Path(parent, name) for name in files)):
                name = file.relative_to(chart).as_posix()
                _write(copy / name, _edited(name, file.read_bytes(), edit))
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.") from None
    return copy


def _write(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)


def _edited(name: str, content: bytes, edit: Edit) -> bytes:
    if _PACKED_SUBCHART.fullmatch(name):
        return _edited_archive(content, edit)
    if _TEMPLATE.fullmatch(name):
        return edit(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    return content


def _edited_archive(content: bytes, edit: Edit) -> bytes:
    """It stays packed, so that a parent's .helmignore has no say in it."""
    with tarfile.open(fileobj=io.BytesIO(content), mode="r:gz") as archive:
        files = {
            member.name.removeprefix("./").partition("/")[2]: file.read()
            for member in archive
            if member.isfile() and (file := archive.extractfile(member))
        }
    edited = {name: _edited(name, each, edit) for name, each in files.items()}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for name, each in edited.items():
            member = tarfile.TarInfo(f"chart/{name}")
            member.size = len(each)
            archive.addfile(member, io.BytesIO(each))
    return packed.getvalue()
