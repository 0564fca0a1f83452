"""Tells what each path on the command line is, and reads those that are not charts."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from kindpull._check.inputs.manifests import NotKubernetes, as_first_written, read_objects
from kindpull._check.resources import Origin, Resource
from kindpull._host.commands import CommandError, run
from kindpull._host.errors import UsageError
from kindpull._host.settings import Settings
from kindpull._host.text import STANDARD_INPUT, check_size, label, read_text
from kindpull._host.tools import KUBECTL

_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_SUFFIXES = (".yaml", ".yml", ".json")


def chart_at(path: Path) -> Path | None:
    """The chart's folder or archive, if this path names one."""
    if path.name == "Chart.yaml" and os.path.isfile(path):  # noqa: PTH113 (it never raises)
        return path.parent
    is_archive = path.name.lower().endswith((".tgz", ".tar.gz"))
    return path if is_archive or os.access(path / "Chart.yaml", os.F_OK) else None


def read_manifests(
    path: Path, namespace: str, settings: Settings, note: Callable[[str], None]
) -> list[Resource]:
    if path != STANDARD_INPUT and not os.access(path, os.F_OK):
        raise UsageError(
            f"There is no file or folder {path}.",
            "Name a chart, a manifest or a folder of them, a kustomization, or - for standard "
            "input. For a chart in a repository, run `helm pull` first.",
        )
    if path.name in _KUSTOMIZATIONS:
        found = _kustomize(path, namespace, settings)
    elif path == STANDARD_INPUT or not path.is_dir():
        found = _read_file(path, namespace)
    elif kustomization := _kustomization_in(path):
        found = _kustomize(kustomization, namespace, settings)
    else:
        found = list(_read_folder(path, namespace, note))
    return as_first_written(found)


def _read_file(path: Path, namespace: str) -> list[Resource]:
    on_disk = path.absolute() if path != STANDARD_INPUT and path.is_file() else None
    return read_objects(read_text(path), Origin(label(path), on_disk), namespace)


def _read_folder(top: Path, namespace: str, note: Callable[[str], None]) -> Iterator[Resource]:
    def refuse(error: OSError) -> None:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.")

    for parent, folders, files in os.walk(top, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        folder = Path(parent)
        if "Chart.yaml" in files or _kustomization_in(folder):
            what = "chart" if "Chart.yaml" in files else "kustomization"
            raise UsageError(
                f"{top} holds a {what}, whose files are not plain manifests.",
                f"Name {folder} itself, and any other manifests beside it.",
            )
        for name in sorted(files):
            if name.lower().endswith(_SUFFIXES) and not name.startswith("."):
                try:
                    yield from _read_file(folder / name, namespace)
                except NotKubernetes:
                    note(f"Passed over {folder / name}, which holds no Kubernetes object.")


def _kustomization_in(folder: Path) -> Path | None:
    files = (folder / name for name in _KUSTOMIZATIONS)
    return next((file for file in files if os.access(file, os.F_OK)), None)


def _kustomize(file: Path, namespace: str, settings: Settings) -> list[Resource]:
    try:
        built = run(
            [KUBECTL.path(settings), "kustomize", file.parent.absolute()],
            timeout=max(settings.timeout, 60),
            env={"KUBECONFIG": os.devnull},
        )
    except CommandError as error:
        raise UsageError(
            f"{file} does not build. Kustomize says:\n{error.output or error}",
            "If it needs flags or plugins, pipe `kustomize build` into `kindpull check -`.",
        ) from None
    check_size(len(built), f"What {file} builds")
    origin = Origin(str(file), file.absolute())
    return [
        Resource(each.body, origin, namespace) for each in read_objects(built, origin, namespace)
    ]
