"""The files that a person could edit for a finding, the nearest to its object first."""

import os
from collections.abc import Iterator
from pathlib import Path

from kindpull._host.folders import cache_folder
from kindpull._objects.files import chart_at, helmfile_at, kustomization_at
from kindpull._objects.resources import Origin
from kindpull._report.model import Place
from kindpull._sources.release import Release


def places_of(origin: Origin, line: int, release: Release) -> Iterator[Place]:
    """Yield the object's own file, then what deploys it, and last what the command was given."""
    for each in release.lineage:
        yield from (p for p in _written_at(origin, line) if _is_the_users(p.file, each))
        if each.holder:
            origin, line = each.holder.origin, each.holder.origin.line
        else:
            yield from (Place(file) for file in _given(each) if _is_the_users(file, each))


def _written_at(origin: Origin, line: int) -> Iterator[Place]:
    """A packed subchart has no file, so its parent's values stand for it."""
    if origin.file:
        yield Place(origin.file.absolute(), line)
    if origin.built_by:
        yield from _written_at(origin.built_by, origin.built_by.line)
    if origin.chart:
        yield from (Place(origin.chart.absolute() / name) for name in ("values.yaml", "Chart.yaml"))


def _given(release: Release) -> Iterator[Path]:
    options = release.options
    values = (each for each in reversed(options.values_files) if isinstance(each, Path))
    for path in (*values, *options.apply, *options.paths):
        chart = chart_at(path)
        main = chart / "Chart.yaml" if chart else kustomization_at(path) or helmfile_at(path)
        yield (main or path).absolute()


def _is_the_users(file: Path, release: Release) -> bool:
    """What was fetched, or supplied with `--charts`, is only a copy."""

    def is_beneath(*folders: Path) -> bool:
        return any(real.is_relative_to(os.path.realpath(each)) for each in folders)

    real, options = Path(os.path.realpath(file)), release.options
    is_named = not release.remote_charts and is_beneath(*options.paths)
    return not is_beneath(cache_folder()) and (is_named or not is_beneath(*options.charts))
