"""Adds a chart's missing dependencies, on a copy that all of its releases share."""

import functools
import json
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kindpull._charts.chart import Chart, read_chart
from kindpull._charts.chart_files import files_in, packed, unpacked, write_file
from kindpull._charts.chart_index import charts_given
from kindpull._charts.dependencies import Need, Whole, as_it_stands, resolve
from kindpull._charts.render import RenderError, isolated
from kindpull._config.options import Options
from kindpull._config.tools import HELM
from kindpull._host.commands import CommandError, run
from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.text import read_text
from kindpull._objects.trees import mapping, mappings

_ABSENT = "{{ fail WHY }}\nkind: {{ . }}\ncontainers:\n"
"""It reads as a workload, so that a report names the dependency among what is switched off."""


def complete_chart(path: Path, options: Options) -> Chart:
    """Read a chart with all its dependencies. Its `source` is what Helm is to be given."""

    def read() -> Chart:
        return _completed(resolve(path, options), options)

    key = complete_chart, path, options.charts, charts_given(options), options.online, options.fence
    return options.memo.once(key, read)


def _completed(whole: Whole, options: Options) -> Chart:
    chart = as_it_stands(whole.path, options)
    if not (whole.needs or _holds_what_is_not_its_own(whole.path)):
        return chart
    folders: dict[tuple[str, str], Path] = {}
    absent: dict[str, UsageError] = {}
    for need in _at_any_depth(whole):
        if isinstance(need.source, UsageError):
            absent[_failure(need)] = need.source
        else:
            parts = as_it_stands(need.source.path, options).parts
            folders |= {(each.name, each.version): each.folder for each in parts if each.folder}
    completed = read_chart(whole.path, copy=_copy(whole, options), folders=folders)
    return replace(completed, absent=absent, owner=options.memo)


def _holds_what_is_not_its_own(chart: Path) -> bool:
    """A template can read any file of its chart, and these may hold or lead to the machine's."""
    return any(
        name in (".git", "pyvenv.cfg") or Path(parent, name).is_symlink()
        for parent, folders, files in os.walk(chart)
        for name in (*folders, *files)
    )


def _at_any_depth(whole: Whole) -> Iterator[Need]:
    for need in whole.needs:
        yield need
        yield from _at_any_depth(need.source) if isinstance(need.source, Whole) else ()


def _copy(whole: Whole, options: Options) -> Path:
    copy = options.memo.new_folder() / "chart"
    try:
        if whole.path.is_dir():
            for name, file in files_in(whole.path, options.fence):
                write_file(copy / name, file.read_bytes())
        else:
            for name, content in unpacked(whole.path.read_bytes(), whole.path).items():
                write_file(copy / name, b"" if name == ".helmignore" else content)
        written = set()
        for need in whole.needs:
            archive, version = _archive(need, options)
            _pin(copy / need.folder, need.position, version)
            if (place := (need.folder, need.name, version)) not in written:
                written.add(place)
                write_file(copy / need.folder / f"charts/supplied-{len(written)}.tgz", archive)
    except OSError as error:
        raise UsageError(f"Cannot copy {error.filename}: {error.strerror}.") from None
    return copy


def _archive(need: Need, options: Options) -> tuple[bytes, str]:
    """Return a dependency and its version. One that is absent fails if it is switched on."""
    if isinstance(need.source, UsageError):
        metadata = json.dumps({"apiVersion": "v2", "name": need.name, "version": "0.0.0"})
        template = _ABSENT.replace("WHY", json.dumps(_failure(need)))
        files = {"Chart.yaml": metadata.encode(), "templates/absent.yaml": template.encode()}
        return packed(files), "0.0.0"
    own = as_it_stands(need.source.path, options).parts[0]
    if own.name != need.name:
        raise UsageError(f"The chart {need.source.path} is named {own.name}, and not {need.name}.")
    package = functools.partial(_package, need.source, options)
    return options.memo.once((_package, need.source, options.fence), package), own.version


def _failure(need: Need) -> str:
    return f"its dependency {need.name} is switched on and is not here"


def _package(whole: Whole, options: Options) -> bytes:
    """Helm packs a folder, so that its own .helmignore counts."""
    if not (whole.needs or whole.path.is_dir()):
        return whole.path.read_bytes()
    copy, into = _copy(whole, options), options.memo.new_folder()
    command = [HELM.path(options.settings), "package", f"--destination={into}", copy]
    try:
        run(list(map(str, command)), timeout=max(options.settings.timeout, 60), env=isolated(into))
    except CommandError as error:
        said = error.output.replace(str(copy), str(whole.path))
        raise RenderError(as_it_stands(whole.path, options), said) from None
    return next(into.glob("*.tgz")).read_bytes()


def _pin(chart: Path, position: int, version: str) -> None:
    """Ask for the version that was supplied. Helm gives no other its alias or its condition."""
    for file in filter(Path.is_file, (chart / "requirements.yaml", chart / "Chart.yaml")):
        documents = parse(read_text(file), str(file))
        data = mapping(documents[0].data) if documents else {}
        if listed := list(mappings(data, "dependencies"))[position : position + 1]:
            listed[0]["version"] = version
            file.write_text(json.dumps(data, ensure_ascii=False), encoding="utf-8")
            return
