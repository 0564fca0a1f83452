"""Finds the chart of a HelmRelease, and the values files that its source packs into it."""

import json
import os
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from kindpull._charts.chart_files import unpacked
from kindpull._charts.remote import RemoteChart, supply
from kindpull._charts.values import load_values
from kindpull._config.options import InlineValues
from kindpull._host.errors import UsageError
from kindpull._host.text import decode
from kindpull._objects.files import chart_at
from kindpull._objects.placeholders import placeholder_in
from kindpull._objects.resources import Ref
from kindpull._objects.trees import Tree, mapping, strings, text
from kindpull._sources.flux_artifacts import original_of
from kindpull._sources.flux_ignore import SourceFiles
from kindpull._sources.flux_sources import Sources, referred, require_known, revision_of
from kindpull._sources.source import NotFollowed
from kindpull._sources.working_tree import WorkingTree

ValuesFile = Path | InlineValues


@dataclass(frozen=True)
class FoundChart:
    path: Path
    values: tuple[ValuesFile, ...] = ()
    remote: tuple[RemoteChart, ...] = ()


def chart_of(spec: Tree, sources: Sources) -> FoundChart | None:
    """Return None if it is in a source that kindpull cannot read, such as a Bucket."""
    namespace = sources.holder.namespace
    if not (reference := mapping(spec, "chartRef")):
        return _of_a_template(mapping(spec, "chart", "spec"), namespace, sources)
    wanted = referred(reference, namespace)
    if wanted.kind == "ExternalArtifact":
        return _in_artifact(wanted, sources)
    if not (own := sources.spec(wanted)):
        raise NotFollowed(f"the input does not say which chart {wanted} is")
    if wanted.kind == "HelmChart":
        return _of_a_template(own, wanted.namespace, sources)
    repository, _, name = text(own, "url").rstrip("/").rpartition("/")
    version = text(own, "ref", "semver") or text(own, "ref", "tag") or text(own, "ref", "digest")
    return _supplied(RemoteChart(name, version.replace("_", "+"), repository), sources)


def _of_a_template(template: Tree, namespace: str, sources: Sources) -> FoundChart | None:
    name, source = text(template, "chart"), referred(mapping(template, "sourceRef"), namespace)
    require_known("chart", name)
    if source.kind == "HelmRepository":
        url = text(sources.spec(source), "url")
        found = _supplied(RemoteChart(name, text(template, "version"), url), sources)
        return _with_values(found, template, lambda each: _packed(found.path, each))
    if source.kind != "GitRepository":
        return None
    if own := sources.in_working_tree(source, name):
        return _with_values(FoundChart(_chart_in(own, name)), template, own.at)
    folder, repository = posixpath.normpath(name.lstrip("/")), sources.spec(source)
    url = text(repository, "url")
    last = posixpath.basename(url.rstrip("/").removesuffix(".git") if folder == "." else folder)
    found = _supplied(RemoteChart(last, revision_of(repository), url, folder), sources)

    def in_repository(file: str) -> ValuesFile | None:
        inner = posixpath.relpath(file.lstrip("/") or ".", folder)
        if not inner.startswith(".."):
            return _packed(found.path, inner)
        files = sources.files(source, name)
        return files.at(file) if files else None

    return _with_values(found, template, in_repository)


def _in_artifact(wanted: Ref, sources: Sources) -> FoundChart | None:
    """The chart lies at the artifact's root, or in its only folder."""
    if not (files := sources.files(wanted, "")):
        return None
    inner = [each.parent.name for each in files.root.glob("*/Chart.yaml")]
    folder = inner[0] if len(inner) == 1 and not chart_at(files.root) else "."
    return FoundChart(original_of(_chart_in(files, folder)))


def _chart_in(files: SourceFiles, path: str) -> Path:
    if not (chart := chart_at(files.at(path))):
        raise NotFollowed(f"its source has no chart at {path}")
    needed = [chart / "Chart.yaml", chart / "values.yaml", *chart.glob("templates/**/*")]
    for each in filter(files.leaves_out, filter(Path.is_file, needed)):
        if each.suffix not in (".md", ".txt"):
            raise NotFollowed(f"its source leaves out {each}")
    return chart


def _supplied(wanted: RemoteChart, sources: Sources) -> FoundChart:
    """With a part of its address unknown, it can come only from disk."""
    require_known("chart", wanted.name)
    if placeholder_in(wanted.repository, wanted.version):
        wanted = RemoteChart(wanted.name)
    return FoundChart(supply(wanted, sources.options), remote=(wanted,))


def _packed(chart: Path, name: str) -> ValuesFile | None:
    if chart.is_dir():
        return WorkingTree(chart).at(name)
    content = unpacked(chart.read_bytes(), chart).get(posixpath.normpath(name))
    return None if content is None else InlineValues(name, decode(content, name))


def _with_values(
    found: FoundChart, template: Tree, find: Callable[[str], ValuesFile | None]
) -> FoundChart:
    """`valuesFiles` take the place of the chart's values.yaml, unless that is among them."""
    names = [name for _, name in strings([template.get("valuesFile"), template.get("valuesFiles")])]
    if not names:
        return found
    require_known("valuesFiles", names)

    def present() -> Iterator[ValuesFile]:
        for name, file in zip(names, map(find, names), strict=True):
            if file and _is_there(file):
                yield file
            elif not template.get("ignoreMissingValuesFiles"):
                raise UsageError(f"Its source has no {name}, which valuesFiles lists.")

    if not (files := tuple(present())):
        return found
    own = _packed(found.path, "values.yaml")
    defaults = load_values([own], ()).tree if own and _is_there(own) else {}
    absent = json.dumps(_nulls(defaults, load_values(files, ()).tree), ensure_ascii=False)
    return replace(found, values=(*files, InlineValues(str(found.path / "values.yaml"), absent)))


def _is_there(file: ValuesFile) -> bool:
    return isinstance(file, InlineValues) or os.access(file, os.F_OK)


def _nulls(defaults: Tree, given: Tree) -> Tree:
    """Return values that set each default to null, unless it is given."""
    inner = {
        key: _nulls(mapping(defaults, key), given[key]) for key in given if mapping(given, key)
    }
    return {key: None for key in defaults if key not in given} | {
        k: v for k, v in inner.items() if v
    }
