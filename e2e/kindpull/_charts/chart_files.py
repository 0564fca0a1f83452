"""The files of a chart's folder or archive, under the names that Helm gives them."""

import io
import os
import posixpath
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from kindpull._host.errors import UsageError
from kindpull._host.fence import Fence
from kindpull._host.text import check_size


def files_in(top: Path, fence: Fence | None = None) -> Iterator[tuple[str, Path]]:
    """Yield each file's name and path. `.git`, and links that leave the fence, are left out."""

    def is_taken(path: Path) -> bool:
        return path.name != ".git" and not (fence and path.is_symlink() and not fence.holds(path))

    for parent, folders, names in os.walk(top, followlinks=True):
        folder = Path(parent)
        folders[:] = [e for e in folders if is_taken(folder / e) and not _is_a_loop(folder / e)]
        for file in (folder / each for each in names):
            if is_taken(file) and os.path.isfile(file):  # noqa: PTH113 (it never raises)
                yield file.relative_to(top).as_posix(), file


def _is_a_loop(folder: Path) -> bool:
    above = (each.resolve() for each in folder.parents)
    return folder.is_symlink() and any(each.is_relative_to(folder.resolve()) for each in above)


def unpacked(content: bytes, shown: Path | str) -> dict[str, bytes]:
    files, size = {}, 0
    try:
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:gz") as archive:
            for member in archive:
                size += member.size + tarfile.BLOCKSIZE
                check_size(size, f"{shown}, unpacked,")
                name = posixpath.normpath(member.name.replace("\\", "/").partition("/")[2])
                is_inside = name.partition("/")[0] not in ("", ".", "..")
                is_a_link = member.issym() or member.islnk()
                if is_inside and not is_a_link and (file := archive.extractfile(member)):
                    files[name] = file.read()
    except (tarfile.TarError, EOFError, zlib.error, OSError) as error:
        raise UsageError(
            f"{shown} is not a chart archive: {error}.", "`helm package` makes one."
        ) from None
    return files


def packed(files: Mapping[str, bytes]) -> bytes:
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz", compresslevel=1) as archive:
        for name, each in files.items():
            member = tarfile.TarInfo(f"chart/{name}")
            member.size = len(each)
            archive.addfile(member, io.BytesIO(each))
    return content.getvalue()


def write_file(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
