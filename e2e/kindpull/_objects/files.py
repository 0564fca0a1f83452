"""Tells what each path on the command line is, and reads the plain manifests."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kindpull._host.errors import UsageError
from kindpull._host.text import MAX_BYTES, STANDARD_INPUT, label, read_text
from kindpull._objects.manifests import NotKubernetes, as_first_written, read_objects
from kindpull._objects.resources import Origin, Resource

_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_HELMFILES = ("helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.d")
_NAMED_HELMFILE = re.compile(r"(.*[-_.])?helmfile([-_.].*)?\.ya?ml(\.gotmpl)?")
NOT_THE_PROJECTS = ("node_modules", "vendor", "third_party", "testdata", "site-packages")
MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")
_OBJECTS_KEY = re.compile(rb"apiVersion\W{0,3}:|kind\W{0,3}:\W*[A-Z]")
_OUR_REPORT = re.compile(rb'\A\{\s+"schema": 1,\s+"command"|(<testsuites name="|<title>)kindpull ')
SARIF_BEGINNING = (
    rb'\{\s*"\$schema": ?"[^"]*",\s*"version": ?"2\.1\.0",\s*"runs": ?\[\s*\{'
    rb'\s*"tool": ?\{\s*"driver": ?\{\s*"name": ?"kindpull"'
)
PATCH_BEGINNING = rb"diff --git .*\n--- .*\n\+\+\+ .*\n@@ [-+, 0-9]+ @@ kindpull\n"
_OUR_FIXES = re.compile(SARIF_BEGINNING + b"|" + PATCH_BEGINNING)
"""Both quote manifests."""
_HEAD_BYTES = 4096
_OF_ARTIFACTS = {"failure.txt", "reproduce.sh"}


@dataclass(frozen=True)
class ManifestFiles:
    resources: Sequence[Resource]
    passed_over: Sequence[Path] = ()
    """A folder's hidden folders, and its files that hold no Kubernetes object."""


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


def helmfile_at(path: Path) -> Path | None:
    """Return the helmfile or the helmfile.d, if this path names one or the folder that holds it.

    A file of another name counts if it lies in a helmfile.d, or if its name has the word and it
    lists releases, helmfiles or bases.
    """
    if path.name in _HELMFILES:
        return path if os.access(path, os.F_OK) else None
    if os.path.isfile(path):  # noqa: PTH113 (it never raises)
        is_named = path.parent.name == "helmfile.d" or _NAMED_HELMFILE.fullmatch(path.name)
        return path if is_named and _lists_releases(path) else None
    return next((path / name for name in _HELMFILES if os.access(path / name, os.F_OK)), None)


def _lists_releases(file: Path) -> bool:
    try:
        with file.open("rb") as stream:
            return bool(re.search(rb"(?m)^(releases|helmfiles|bases):", stream.read(MAX_BYTES)))
    except OSError:
        return False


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
        if file.is_dir():
            passed_over.append(file)
            continue
        try:
            found += _read_file(file, namespace)
        except UsageError as error:
            if not isinstance(error, NotKubernetes) and may_be_a_manifest(file):
                raise
            passed_over += [file] * (not is_our_report(file))
    return ManifestFiles(as_first_written(found), passed_over)


def may_be_a_manifest(file: Path) -> bool:
    """By its bytes, in any encoding. One that cannot be read may be anything."""
    try:
        with file.open("rb") as stream:
            if _OUR_FIXES.match(head := stream.read(_HEAD_BYTES)):
                return False
            is_too_large = file.stat().st_size > MAX_BYTES
            content = b"" if is_too_large else (head + stream.read()).replace(b"\0", b"")
            return is_too_large or bool(_OBJECTS_KEY.search(content))
    except OSError:
        return True


def is_our_report(file: Path) -> bool:
    try:
        with file.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
            return bool(_OUR_REPORT.search(head[:600]) or _OUR_FIXES.match(head))
    except OSError:
        return False


def _read_file(path: Path, namespace: str) -> list[Resource]:
    on_disk = path.absolute() if path != STANDARD_INPUT and path.is_file() else None
    return read_objects(read_text(path), Origin(label(path), on_disk), namespace, may_be_stray=True)


def _files_beneath(top: Path) -> Iterator[Path]:
    """And its hidden folders, which are not entered."""

    def refuse(error: OSError) -> None:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.")

    seen: set[Path] = set()

    def is_new(path: Path) -> bool:
        """A link may lead back up, or to what is here under another name."""
        real = Path(os.path.realpath(path))
        is_first = real not in seen
        seen.add(real)
        return is_first

    is_new(top)
    for parent, folders, files in os.walk(top, onerror=refuse, followlinks=True):
        folder = Path(parent)
        yield from (folder / n for n in sorted(folders) if n.startswith(".") and n != ".git")
        folders[:] = [n for n in sorted(folders) if not n.startswith(".") and is_new(folder / n)]
        if set(files) >= _OF_ARTIFACTS:
            continue
        if "Chart.yaml" in files or kustomization_at(folder):
            what = "chart" if "Chart.yaml" in files else "kustomization"
            raise UsageError(
                f"{top} holds a {what}, whose files are not plain manifests.",
                f"Name {folder} itself, and any other manifests beside it.",
            )
        for name in sorted(files):
            is_litter = name.startswith(("._", ".#"))  # macOS's and Emacs's
            if name.lower().endswith(MANIFEST_SUFFIXES) and not is_litter and is_new(folder / name):
                yield folder / name
