"""An existing file is replaced only if it is empty, or is an earlier output of the same kind."""

import os
import re
from collections.abc import Hashable, Mapping
from enum import Enum
from pathlib import Path

from kindpull._config.parsers import STANDARD_OUTPUT
from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.text import read_text
from kindpull._objects.files import PATCH_BEGINNING, SARIF_BEGINNING
from kindpull._objects.trees import mapping

_HEAD_BYTES = 4096


class OutputKind(Enum):
    JSON = "a JSON report"
    JUNIT = "a JUnit report"
    HTML = "an HTML report"
    SARIF = "a SARIF file"
    PATCH = "a patch"
    STATUS = "a status"
    BASELINE = "a baseline"


# Each must go on matching what every earlier release wrote.
_BEGINNINGS = {
    OutputKind.JSON: rb'\{\s*"schema": ?1,\s*"command": ?"\w+",\s*"verdict"',
    OutputKind.JUNIT: rb'<\?xml [^>]*>\s*<testsuites name="kindpull \w+"',
    OutputKind.HTML: rb"\s*<!doctype html>(\s*<[^>]*>)*\s*<title>kindpull \w+: ",
    OutputKind.SARIF: SARIF_BEGINNING,
    OutputKind.PATCH: PATCH_BEGINNING,
    OutputKind.STATUS: rb'\{\s*"schema": ?1,\s*"name": ?"[^"]*",\s*"kubeconfig"',
}


def refuse_to_replace_other_file(path: Path, kind: OutputKind, origin: str) -> None:
    """A pipe or a device holds nothing that could be lost, so either is allowed."""
    if not os.path.isfile(path):  # noqa: PTH113 (it never raises)
        return
    try:
        may_be_replaced = path.stat().st_size == 0 or _is_output(path, kind)
    except OSError as error:
        raise UsageError(f"{origin}: cannot read {path}: {error.strerror}.") from None
    if not may_be_replaced:
        raise UsageError(
            f"{origin}: {path} exists, and is not {kind.value} that kindpull wrote.",
            "Name another file, or remove this one first.",
        )


def refuse_shared_file(paths_by_origin: Mapping[str, Path]) -> None:
    """Refuse two names for one file, however they are spelt or linked."""
    origins: dict[Hashable, str] = {}
    for origin, path in paths_by_origin.items():
        if (first := origins.setdefault(_identity(path), origin)) != origin:
            place = "standard output" if path == STANDARD_OUTPUT else os.path.realpath(path)
            raise UsageError(f"{first} and {origin} both go to {place}.", "Give each its own file.")


def _is_output(path: Path, kind: OutputKind) -> bool:
    if kind is OutputKind.BASELINE:  # users edit it, so it has no fixed beginning
        documents = parse(read_text(path), str(path))
        return len(documents) == 1 and mapping(documents[0].data).keys() >= {"version", "findings"}
    with path.open("rb") as stream:
        return bool(re.match(_BEGINNINGS[kind], stream.read(_HEAD_BYTES)))


def _identity(path: Path) -> Hashable:
    if path == STANDARD_OUTPUT:
        return path
    try:
        found = path.stat()
    except OSError:  # it is yet to be written
        return os.path.realpath(path)
    return found.st_dev, found.st_ino
