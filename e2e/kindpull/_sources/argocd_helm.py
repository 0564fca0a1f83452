"""The name and values that Argo CD gives the chart of one source."""

import json
import os
import posixpath
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kindpull._config.assignments import Assignment, in_helms_order, parse_assignments, parse_key
from kindpull._config.options import InlineValues
from kindpull._host.errors import UsageError
from kindpull._host.text import check_size, decode, read_text
from kindpull._objects.files import chart_at
from kindpull._objects.resources import Resource
from kindpull._objects.trees import Tree, mapping, mappings, strings, text
from kindpull._sources.argocd_files import Folder, fixed_part, matches_by_step
from kindpull._sources.argocd_parts import ChartPart
from kindpull._sources.argocd_variables import Expand
from kindpull._sources.source import NotFollowed

_File = Path | InlineValues


def chart_part(
    helm: Tree,
    folder: Folder,
    holder: Resource,
    referenced: Callable[[str], Folder | None],
    expand: Expand,
) -> ChartPart:
    if not chart_at(folder.path):
        raise NotFollowed(f"it has helm options, and {folder.path} is not a chart")
    files = _Files(folder, referenced, expand)
    listed = [name for _, name in strings(helm.get("valueFiles"))]
    values = files.values(listed, may_be_missing=bool(helm.get("ignoreMissingValueFiles")))
    inline = mapping(helm, "valuesObject")
    content = json.dumps(inline, ensure_ascii=False) if inline else text(helm, "values")
    from_files = (
        Assignment("--set-string", parse_key(text(each, "name")), files.content(text(each, "path")))
        for each in mappings(helm, "fileParameters")
    )
    return ChartPart(
        folder.path,
        text(helm, "releaseName") or holder.name,
        (*values, InlineValues(str(holder.ref), content)),
        in_helms_order([*_parameters(helm, expand), *from_files]),
        namespace=text(helm, "namespace"),
        skips_crds=bool(helm.get("skipCrds")),
        skips_tests=bool(helm.get("skipTests")),
        kube_version=text(helm, "kubeVersion"),
        api_versions=frozenset(each for _, each in strings(helm.get("apiVersions"))),
    )


def _parameters(helm: Tree, expand: Expand) -> Iterator[Assignment]:
    """Argo CD escapes a value's commas, unless it is a list in braces."""
    for each in mappings(helm, "parameters"):
        value = expand(text(each, "value"))
        value = value if re.fullmatch(r"\{.*\}", value) else re.sub(r"(?<!\\),", r"\\,", value)
        flag = "--set-string" if each.get("forceString") else "--set"
        yield from parse_assignments(flag, f"{text(each, 'name')}={value}")


@dataclass(frozen=True)
class _Files:
    chart: Folder
    referenced: Callable[[str], Folder | None]
    expand: Expand

    def values(self, listed: Sequence[str], *, may_be_missing: bool) -> list[_File]:
        """Each file counts once. One that is named outright is left out of any pattern."""
        places = list(map(self._place, listed))
        outright = {_file(folder, name) for folder, name in places if not _is_a_pattern(name)}
        found: list[_File] = []
        for folder, name in places:
            names = _matching(folder, name) if _is_a_pattern(name) else [name]
            files = list(filter(None, (_file(folder, each) for each in names)))
            if not (files or may_be_missing):
                raise UsageError(f"There is no values file {folder.at(name)}.")
            found += (each for each in files if not (_is_a_pattern(name) and each in outright))
        return list(dict.fromkeys(found))

    def content(self, written: str) -> str:
        folder, name = self._place(written)
        if not (file := _file(folder, name)):
            raise UsageError(f"There is no file {folder.at(name)} for fileParameters.")
        return read_text(file) if isinstance(file, Path) else file.content

    def _place(self, written: str) -> tuple[Folder, str]:
        if "://" in written:
            raise NotFollowed("it takes values from an address")
        if other := self.referenced(written):
            return other, self.expand(written.partition("/")[2])
        return self.chart, self.expand(written)


def _is_a_pattern(name: str) -> bool:
    return bool(re.search(r"[*?[]", name))


def _matching(folder: Folder, pattern: str) -> list[str]:
    pattern = posixpath.normpath(pattern)
    if folder.root.is_file():
        raise NotFollowed("one of its valueFiles is a pattern, and its chart is an archive")
    return [each for each in folder.files(fixed_part(pattern)) if matches_by_step(pattern, each)]


def _file(folder: Folder, name: str) -> _File | None:
    path = folder.at(name)
    if folder.root.is_file():
        return _packed(folder.path, posixpath.normpath(name).lstrip("/"))
    return path if os.access(path, os.F_OK) else None


def _packed(chart: Path, name: str) -> InlineValues | None:
    label = f"{chart.name}/{name}"
    try:
        with tarfile.open(chart, "r:gz") as archive:
            for each in (m for m in archive if m.isfile() and m.name.partition("/")[2] == name):
                check_size(each.size, label)
                if stream := archive.extractfile(each):
                    return InlineValues(label, decode(stream.read(), label))
    except (tarfile.TarError, EOFError, zlib.error):
        raise UsageError(f"{chart} is not a chart's archive.") from None
    return None
