"""Finds the charts, kustomizations, helmfiles and loose files beneath a folder."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.fence import Fence
from kindpull._host.git import top_of
from kindpull._host.text import read_text
from kindpull._objects.files import (
    MANIFEST_SUFFIXES,
    NOT_THE_PROJECTS,
    chart_at,
    helmfile_at,
    kustomization_at,
    may_be_a_manifest,
    read_manifests,
)
from kindpull._objects.trees import Tree, mapping, mappings, strings, text, without
from kindpull._sources.helmfile_paths import used_by

_OF_A_CHART = ("templates", "charts", "crds", "ci", "files")
_HIDDEN_AND_READ = (".helm", ".k8s", ".deploy", ".argocd")
_TEST_CODE = re.compile(
    r".+_test\.\w+|test_.+\.py|.+\.(bats|snap)|(chainsaw|kuttl|kyverno)-test\..+"
)
_NO_PATHS = ("labels", "commonLabels", "commonAnnotations", "namespace", "images", "replicas")
_NO_PATHS_IN_A_LIST = ("name", "namespace", "target", "options", "literals", "valuesInline")


@dataclass
class Layout:
    charts: list[Path] = field(default_factory=list)
    kustomizations: list[Path] = field(default_factory=list)
    """Their folders."""
    helmfiles: list[Path] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    """All other YAML and JSON."""
    left_out: list[str] = field(default_factory=list)
    """Each with the reason."""

    def used(self, fence: Fence) -> set[Path]:
        """Return all that a kustomization or a helmfile builds on."""
        named = {each for folder in self.kustomizations for each in _named_by(folder)}
        nested = (each for file in self.helmfiles for each in used_by(file, fence) - {file})
        return named | {Path(os.path.relpath(each)) for each in nested}

    def unused_files(self, fence: Fence) -> list[Path]:
        """A kustomization uses only the files that it lists, and other folders are used whole."""
        used = self.used(fence).difference(self.kustomizations)
        return [each for each in self.files if used.isdisjoint((each, *each.parents))]


def must_be_searched(path: Path) -> bool:
    """Tell whether it is a folder that is not one chart, one kustomization or plain manifests."""
    if not os.path.isdir(path) or chart_at(path):  # noqa: PTH112
        return False
    is_a_repository = top_of(path.resolve()) == path.resolve()
    if kustomization_at(path):
        return is_a_repository and _holds_more_than_its_kustomization(path)
    for parent, folders, _ in os.walk(path):
        folders[:] = [name for name in folders if not _is_hidden(name)]
        if any(finds(Path(parent)) for finds in (chart_at, kustomization_at, helmfile_at)):
            return True
    try:
        if is_a_repository:  # a repository has other files too
            read_manifests(Fence.around([path]).require_beneath(path), "default")
    except UsageError:
        return True
    return False


def _holds_more_than_its_kustomization(top: Path) -> bool:
    layout = layout_of([top], fence := Fence.around([top]))
    known = {Path(os.path.relpath(top)), *layout.used(fence)}
    folders = (*layout.charts, *layout.kustomizations, *layout.helmfiles)
    loose = (
        each for each in layout.unused_files(fence) if each.parent not in layout.kustomizations
    )
    return not known.issuperset(folders) or any(map(may_be_a_manifest, loose))


def layout_of(paths: Sequence[Path], fence: Fence) -> Layout:
    found = Layout()
    for path in (Path(os.path.relpath(each)) for each in paths):
        if path.is_dir():
            _walk(path, found, fence)
        elif chart := chart_at(path):
            found.charts.append(chart)
        elif kustomization_at(path):
            found.kustomizations.append(path.parent)
        else:
            (found.helmfiles if helmfile_at(path) else found.files).append(path)
    return found


def document_in(file: Path) -> Tree:
    """A file that cannot be read is listed all the same, and the check then says why."""
    with contextlib.suppress(UsageError):
        return mapping([each.data for each in parse(read_text(file), str(file))], 0)
    return {}


def _walk(top: Path, found: Layout, fence: Fence) -> None:
    for parent, folders, names in os.walk(top):
        folder = Path(parent)
        if "pyvenv.cfg" in names or "failure.txt" in names:
            folders.clear()
            continue
        is_in_a_chart = not set(found.charts).isdisjoint((folder, *folder.parents))
        if chart_at(folder):
            folders[:] = [name for name in folders if name not in _OF_A_CHART]
            found.charts.append(folder)
            is_in_a_chart = True
        elif kustomization_at(folder):
            found.kustomizations.append(folder)
        if (helmfile := helmfile_at(folder)) and helmfile != folder and fence.holds(helmfile):
            found.helmfiles.append(helmfile)
        reasons = {n: _why_left_out(folder / n, is_in_a_chart) for n in sorted(folders)}
        found.left_out += (f"{folder / name}, {why}" for name, why in reasons.items() if why)
        folders[:] = [name for name, why in reasons.items() if not (why or _is_hidden(name))]
        for file in (folder / name for name in sorted(names) if not name.startswith(".")):
            if file.suffix in MANIFEST_SUFFIXES and file.is_file() and not chart_at(file):
                if not fence.holds(file):
                    found.left_out.append(f"{file}, which leads outside the repository")
                elif not helmfile_at(file):
                    found.files.append(file)
                elif helmfile not in (file, folder):
                    found.helmfiles.append(file)


def _why_left_out(folder: Path, is_in_a_chart: bool) -> str:
    """A folder named `test` may be an environment, so its name alone is not enough."""
    if folder.name in NOT_THE_PROJECTS or folder.name.strip("_") == "fixtures":
        return "by its name"
    if re.search(r"(^|[-_.]|unit)test(s|ing)?($|[-_.])|^e2e$", folder.name):
        names = (name for _, _, own in os.walk(folder) for name in own)
        is_beside_a_chart = is_in_a_chart and chart_at(folder.parent)
        if is_beside_a_chart or any(map(_TEST_CODE.fullmatch, names)):
            return "which holds tests"
    return ""


def _is_hidden(name: str) -> bool:
    return name.startswith(".") and name not in _HIDDEN_AND_READ


def _named_by(folder: Path) -> Iterator[Path]:
    """Yield a kustomization's bases, resources, patches, charts and generators' files."""
    content = document_in(kustomization_at(folder) or folder)
    home = text(content, "helmGlobals", "chartHome") or "charts"
    names = [f"{home}/{text(each, 'name')}" for each in mappings(content, "helmCharts")]
    names += (
        value.rpartition("=")[2]
        for at, value in strings(without(content, "metadata", "helmGlobals", *_NO_PATHS))
        if len(at) > 1 and not any(step in _NO_PATHS_IN_A_LIST for step in at)
    )
    for name in (each for each in names if "\n" not in each and "\0" not in each):
        path = Path(os.path.normpath(folder / name))
        if path != folder and path not in folder.parents:
            yield path
