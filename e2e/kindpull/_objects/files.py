"""Tells what each path on the command line is, and reads the plain manifests."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kindpull._host.errors import UsageError
from kindpull._host.text import STANDARD_INPUT, label, read_text
from kindpull._objects.manifests import NotKubernetes, as_first_written, read_objects
from kindpull._objects.resources import Origin, Resource

_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class ManifestFiles:
    resources: Sequence[Resource]
    passed_over: Sequence[Path] = ()
    """The files of a folder that hold no Kubernetes object."""


def chart_at(path: Path) -> Path | None:
    """The chart's folder or archive, if this path names one."""
    if path.name == "Chart.yaml" and os.path.isfile(path):  # noqa: PTH113 (it never raises)
        return path.parent
    is_archive = path.name.lower().endswith((".tgz", ".tar.gz"))
    return path if is_archive or os.access(path / "Chart.yaml", os.F_OK) else None


def kustomization_at(path: Path) -> Path | None:
    """The kustomization's file, if this path names one or its folder."""
    files = [path] if path.name in _KUSTOMIZATIONS else (path / name for name in _KUSTOMIZATIONS)
    return next((file for file in files if os.access(file, os.F_OK)), None)


def read_manifests(path: Path, namespace: str) -> ManifestFiles:
    if path != STANDARD_INPUT and not os.access(path, os.F_OK):
        raise UsageError(
            f"There is no file or folder {path}.",
            "Name a chart, a manifest or a folder of them, a kustomization, or - for standard "
            "input. For a chart in a repository, run `helm pull` first.",
        )
    if path == STANDARD_INPUT or not path.is_dir():
        return ManifestFiles(as_first_written(_read_file(path, namespace)))
    found, passed_over = [], []
    for file in _files_beneath(path):
        try:
            found += _read_file(file, namespace)
        except NotKubernetes:
            passed_over.append(file)
    return ManifestFiles(as_first_written(found), passed_over)


def _read_file(path: Path, namespace: str) -> list[Resource]:
    on_disk = path.absolute() if path != STANDARD_INPUT and path.is_file() else None
    return read_objects(read_text(path), Origin(label(path), on_disk), namespace)


def _files_beneath(top: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.")

    for parent, folders, files in os.walk(top, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        folder = Path(parent)
        if "Chart.yaml" in files or kustomization_at(folder):
            what = "chart" if "Chart.yaml" in files else "kustomization"
            raise UsageError(
                f"{top} holds a {what}, whose files are not plain manifests.",
                f"Name {folder} itself, and any other manifests beside it.",
            )
        for name in sorted(files):
            if name.lower().endswith(_SUFFIXES) and not name.startswith("."):
                yield folder / name
