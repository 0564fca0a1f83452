"""Finds the releases of a repository, for `kindpull init`."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kindpull._charts.chart import read_chart
from kindpull._charts.render import Renderer, RenderError
from kindpull._charts.values import Values
from kindpull._config.options import Options
from kindpull._config.project import CHART_TESTING_VALUES
from kindpull._config.settings import Settings
from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.text import read_text
from kindpull._objects.files import (
    MANIFEST_SUFFIXES,
    NOT_THE_PROJECTS,
    chart_at,
    kustomization_at,
    may_be_a_manifest,
    read_manifests,
)
from kindpull._objects.inventory import names_an_image
from kindpull._objects.manifests import NotKubernetes
from kindpull._objects.resources import Resource
from kindpull._objects.trees import Tree, mapping, strings, text
from kindpull._sources.graph import Graph
from kindpull._sources.loading import Loader
from kindpull._sources.values_files import assign

_DEPLOYS_OTHERS = re.compile(rb"toolkit\.fluxcd\.io/|argoproj\.io/")


@dataclass
class Discovery:
    releases: list[Options] = field(default_factory=list)
    """The name of each is a path of words, of which the last tells the most."""
    left_out: list[str] = field(default_factory=list)
    """Each path that is not listed, with the reason."""


def discover(settings: Settings, loader: Loader) -> Discovery:
    """Find the releases beneath the working folder."""
    found, charts, kustomizations, files = Discovery(), list[Path](), list[Path](), list[Path]()
    for path in _beneath(Path(), found):
        (charts if chart_at(path) else kustomizations if path.is_dir() else files).append(path)
    used = {each for folder in kustomizations for each in _used_by(folder)}
    manifests = [
        Options(name=folder.as_posix(), paths=(folder,))
        for folder in kustomizations
        if folder not in used and not _is_a_component(folder)
    ]
    loose = [f for f in files if not used & {f, *f.parents} and f.parent not in kustomizations]
    manifests += _plain_manifests(
        [each for each in loose if may_be_a_manifest(each)], [*charts, *kustomizations, *files]
    )
    installable = [
        each for each in charts if text(_document(each / "Chart.yaml"), "type") != "library"
    ]
    environments, unmatched = assign(
        [each for each in loose if not may_be_a_manifest(each)], installable
    )
    of_charts = [r for c in installable for r in _releases_of(c, environments.get(c, {}))]
    may_deploy = [r for r in of_charts if _any_has(_DEPLOYS_OTHERS, _templates(r.paths))]
    may_deploy += manifests if _any_has(_DEPLOYS_OTHERS, files) else ()
    followed = {
        r: loader.load(replace(r, settings=settings, release=Options.release)) for r in may_deploy
    }
    deployed = _deployed_by(followed)
    for each in (*of_charts, *manifests):
        path = each.paths[0]
        has_other_values = chart_at(path) and (environments.get(path) or path in deployed)
        if has_other_values and not each.values_files and _needs_values(path, settings):
            found.left_out.append(f"{path} with its default values, which do not render")
        elif not chart_at(path) and deployed.keys() >= {*each.paths}:
            found.left_out.append(f"{path}, which is checked through {deployed[path]}")
        else:
            found.releases.append(each)
    found.left_out += (
        f"{each}, which looks like values and suits no one chart" for each in unmatched
    )
    return found


def _beneath(top: Path, found: Discovery) -> Iterator[Path]:
    """Yield each chart, each kustomization's folder, and each manifest outside a chart."""
    for parent, folders, names in os.walk(top):
        folder = Path(parent)
        if "pyvenv.cfg" in names or "failure.txt" in names:
            folders.clear()
            continue
        found.left_out += (
            f"{folder / n}, by its name" for n in sorted(folders) if n in NOT_THE_PROJECTS
        )
        folders[:] = sorted(n for n in folders if n not in NOT_THE_PROJECTS and not _is_hidden(n))
        if chart_at(folder):
            folders[:] = [
                n for n in folders if n not in ("templates", "charts", "crds", "ci", "files")
            ]
            yield folder
        elif kustomization_at(folder):
            yield folder
        own = (folder / name for name in sorted(names) if not name.startswith("."))
        yield from (
            f for f in own if f.suffix in MANIFEST_SUFFIXES and f.is_file() and not chart_at(f)
        )


def _is_hidden(name: str) -> bool:
    return name.startswith(".") and name not in (".helm", ".k8s", ".deploy", ".argocd")


def _document(file: Path) -> Tree:
    """A file that cannot be read is listed all the same, and the check then says why."""
    with contextlib.suppress(UsageError):
        return mapping([each.data for each in parse(read_text(file), str(file))], 0)
    return {}


def _kustomization(folder: Path) -> Tree:
    return _document(kustomization_at(folder) or folder)


def _is_a_component(folder: Path) -> bool:
    return text(_kustomization(folder), "kind") == "Component"


def _used_by(folder: Path) -> Iterator[Path]:
    """Yield all that a kustomization names: bases, resources, patches and generators' files."""
    for _, value in strings(_kustomization(folder)):
        path = Path(os.path.normpath(folder / value.rpartition("=")[2]))
        if (
            "\n" not in value
            and "\0" not in value
            and path != folder
            and path not in folder.parents
        ):
            yield path


def _plain_manifests(files: Sequence[Path], everything: Sequence[Path]) -> Iterator[Options]:
    """Yield a release for each folder. One that holds anything else is listed by its files."""
    for folder in dict.fromkeys(each.parent for each in files):
        if any(map(chart_at, (folder, *folder.parents))):  # a chart's examples and test data
            continue
        own, resources, is_broken = list[Path](), list[Resource](), False
        for file in (each for each in files if each.parent == folder):
            try:
                resources += read_manifests(file, "default").resources
            except NotKubernetes:
                continue
            except UsageError:
                is_broken = True
            own.append(file)
        if is_broken or names_an_image(resources):
            is_all = folder.parts and all(p in own for p in everything if folder in p.parents)
            yield Options(name=folder.as_posix(), paths=(folder,) if is_all else tuple(own))


def _releases_of(chart: Path, environments: Mapping[str, Sequence[Path]]) -> Iterator[Options]:
    name = text(_document(chart / "Chart.yaml"), "name")
    yield Options(name=f"{chart.parent}/{name}", paths=(chart,), release=name)
    for label, values in environments.items():
        yield Options(
            name=f"{chart.parent}/{name}-{label}",
            paths=(chart,),
            release=name,
            values_files=tuple(values),
        )


def _templates(charts: Sequence[Path]) -> Iterator[Path]:
    return (f for chart in charts for f in chart.glob("**/templates/**/*") if f.is_file())


def _any_has(pattern: re.Pattern[bytes], files: Iterable[Path]) -> bool:
    return any(pattern.search(each.read_bytes()) for each in files)


def _deployed_by(graphs: Mapping[Options, Graph]) -> dict[Path, Path]:
    """Return each path that a deploying object leads to, with a release that holds that object."""
    deployed: dict[Path, Path] = {}
    for found, graph in graphs.items():
        holder = found.paths[0]
        for paths in (each.options.paths for each in graph.followed() if each.parent):
            for path in (*paths, *(p.parent for p in paths if _has_only(p.parent, paths))):
                if not _leads_to(holder, path, deployed):
                    deployed.setdefault(path, holder)
    return deployed


def _has_only(folder: Path, files: Sequence[Path]) -> bool:
    return all(
        each in files
        for each in folder.iterdir()
        if each.suffix in MANIFEST_SUFFIXES or each.is_dir()
    )


def _leads_to(start: Path | None, goal: Path, deployed: dict[Path, Path]) -> bool:
    """Of releases that deploy each other, one must stay."""
    while start is not None and start != goal:
        start = deployed.get(start)
    return start == goal


def _needs_values(chart: Path, settings: Settings) -> bool:
    if any(chart.glob(CHART_TESTING_VALUES)):
        return False
    try:
        Renderer(read_chart(chart), "release", "default", settings).render(Values())
    except RenderError as error:
        return "missing in charts/" not in error.helm_says
    except UsageError:
        return False
    return False
