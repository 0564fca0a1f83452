"""Keeps a report from being written over the input."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from kindpull._host.errors import UsageError
from kindpull._host.text import STANDARD_INPUT
from kindpull._objects.files import chart_at, is_our_report, kustomization_at, may_be_a_manifest

_RENDERED = ("templates", "crds", "charts", "values.yaml")


def refuse_if_input(destination: Path, origin: str, inputs: Sequence[Path]) -> None:
    """An earlier report within a folder of the input may be replaced."""
    real = Path(os.path.realpath(destination))
    folders = [
        Path(os.path.realpath(chart_at(each) or each)) for each in inputs if each != STANDARD_INPUT
    ]
    is_other_file = os.path.isfile(real) and real.stat().st_size and not is_our_report(real)  # noqa: PTH113
    if (
        any(_is_the_same(each, real) for each in inputs)
        or any(
            real.is_relative_to(each / name)
            for each in filter(chart_at, folders)
            for name in _RENDERED
        )
        or (is_other_file and _may_be_read(real, folders))
    ):
        raise UsageError(
            f"{origin}: {destination} is a part of the input, or may be.",
            "Write the report to another place.",
        )


def _may_be_read(file: Path, folders: Sequence[Path]) -> bool:
    links = (each for folder in folders for each in folder.glob("**/*") if each.is_symlink())
    return (
        may_be_a_manifest(file)  # a pipe may bring it in from anywhere
        or any(map(file.is_relative_to, folders))
        # Kustomize reads only what lies beneath some kustomization.
        or (any(map(kustomization_at, folders)) and any(map(kustomization_at, file.parents)))
        or any(file.is_relative_to(os.path.realpath(each)) for each in links)
    )


def _is_the_same(given: Path, destination: Path) -> bool:
    try:
        found = os.fstat(sys.stdin.fileno()) if given == STANDARD_INPUT else given.stat()
        return os.path.samestat(found, destination.stat()) and not destination.is_char_device()
    except (OSError, ValueError, AttributeError):  # it is absent, or standard input is closed
        return False
