"""Bytes to text, however an editor or a Windows shell saved them."""

import json
import sys
from pathlib import Path
from typing import BinaryIO

from kindpull._host.errors import UsageError

MAX_BYTES = 256 * 2**20
STANDARD_INPUT = Path("-")


def label(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The text of a file, or of standard input for `-`."""
    if path == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError("`-` reads standard input, and nothing is piped to it.")
        return decode(_read(sys.stdin.buffer, path, limit), label(path))
    try:
        check_size(path.stat().st_size, label(path), limit)
        with path.open("rb") as stream:
            return decode(_read(stream, path, limit), label(path))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def _read(stream: BinaryIO, path: Path, limit: int) -> bytearray:
    content = bytearray()
    while chunk := stream.read(2**20):  # a pipe has no size to ask for
        content += chunk
        check_size(len(content), label(path), limit)
    return content


def check_size(size: int, name: str, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise UsageError(
            f"{name} is larger than the limit of {limit // 2**20} MiB.",
            "Check it in parts.",
        )


def decode(content: bytes | bytearray, name: str) -> str:
    encoding = json.detect_encoding(content)
    try:
        decoded = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        raise UsageError(
            f"{name}, line {line}: this is not {error.encoding.upper()} text.", "Save it as UTF-8."
        ) from None
    unix = decoded.replace("\r\n", "\n").replace("\r", "\n")
    # Joining files with `cat` leaves the mark of each at the start of a line.
    return unix.lstrip("\ufeff").replace("\n\ufeff", "\n").removesuffix("\x1a")
