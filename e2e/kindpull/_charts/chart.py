"""A chart's own files, read from a folder or an archive, for what rendering does not show."""

import functools
import io
import os
import re
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.text import check_size, decode
from kindpull._objects.trees import (
    KeyPath,
    Tree,
    mapping,
    mappings,
    merged,
    strings,
    text,
    with_value,
)

_MAX_SUBCHART_DEPTH = 10
_WANTED = re.compile(
    r"(charts/[^/]+/)*(Chart\.yaml|requirements\.yaml|values\.yaml|values\.schema\.json"
    r"|crds/.+\.(yaml|yml|json)|templates/.+|charts/[^/]+\.tgz)"
)


@dataclass(frozen=True)
class Part:
    """The chart itself, or one of its subcharts."""

    name: str
    scope: KeyPath
    """Where its values lie within the top chart's."""
    label: str
    """What Helm puts before its files' names: nothing, or such as `charts/db/`."""
    folder: Path | None
    defaults: Tree
    schema: Tree
    templates: Mapping[str, str]
    definitions: Mapping[str, bytes]
    conditions: tuple[KeyPath, ...] = ()
    tags: tuple[KeyPath, ...] = ()
    """These two are the keys of the top chart's values that switch a subchart on."""
    version: str = ""


@dataclass(frozen=True)
class Chart:
    path: Path
    parts: tuple[Part, ...]

    @property
    def name(self) -> str:
        return self.parts[0].name

    @functools.cached_property
    def defaults(self) -> Tree:
        tree: Tree = {}
        for part in reversed(self.parts):  # a parent overrides its subcharts
            tree = merged(tree, with_value({}, part.scope, part.defaults))
        return tree

    @functools.cached_property
    def templates(self) -> dict[str, str]:
        return {
            part.label + name: content
            for part in self.parts
            for name, content in part.templates.items()
        }

    @functools.cached_property
    def definitions(self) -> dict[str, bytes]:
        return {
            part.label + name: content
            for part in self.parts
            for name, content in part.definitions.items()
        }

    def file(self, label: str) -> Path | None:
        """The file on disk behind one of Helm's names. A packed chart has none."""
        owner = max(
            (part for part in self.parts if label.startswith(part.label)),
            key=lambda part: len(part.label),
        )
        file = owner.folder and owner.folder / label.removeprefix(owner.label)
        return file if file and file.is_file() else None


def read_chart(path: Path) -> Chart:
    try:
        if path.is_dir():
            return Chart(path, tuple(_parts(_read_folder(path), path, path.absolute())))
        with path.open("rb") as stream:
            return Chart(path, tuple(_parts(_read_archive(stream, path), path, None)))
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _read_folder(top: Path) -> dict[str, bytes]:
    files, size = {}, 0
    for parent, folders, names in os.walk(top, followlinks=True):
        folder = Path(parent).relative_to(top)
        if not folder.parts:
            folders[:] = [name for name in folders if name in ("templates", "crds", "charts")]
        for name in names:
            relative = (folder / name).as_posix()
            if _WANTED.fullmatch(relative) and (top / relative).is_file():
                size += (top / relative).stat().st_size
                check_size(size, str(top))
                files[relative] = (top / relative).read_bytes()
    return files


def _read_archive(stream: IO[bytes], shown: Path) -> dict[str, bytes]:
    files, size = {}, 0
    try:
        with tarfile.open(fileobj=stream, mode="r:gz") as archive:
            for member in archive:
                size += member.size + tarfile.BLOCKSIZE
                check_size(size, f"{shown}, unpacked,")
                name = member.name.removeprefix("./").partition("/")[2]
                if member.isfile() and _WANTED.fullmatch(name):
                    files[name] = archive.extractfile(member).read()  # type: ignore[union-attr]
    except (tarfile.TarError, EOFError, zlib.error, OSError) as error:
        raise UsageError(
            f"{shown} is not a chart archive: {error}.", "`helm package` makes one."
        ) from None
    if "Chart.yaml" not in files:
        raise UsageError(f"{shown} holds no Chart.yaml.", "`helm package` makes a chart archive.")
    return files


def _parts(
    files: dict[str, bytes], shown: Path, folder: Path | None, scope: KeyPath = (), label: str = ""
) -> Iterator[Part]:
    if len(scope) > _MAX_SUBCHART_DEPTH:
        raise UsageError(f"{shown}: subcharts are nested over {_MAX_SUBCHART_DEPTH} deep.")
    templates = {
        name: content.decode(errors="replace")
        for name, content in sorted(files.items())
        if name.startswith("templates/")
    }
    defaults, schema = (_data(files, name, shown) for name in ("values.yaml", "values.schema.json"))
    definitions = {name: files[name] for name in sorted(files) if name.startswith("crds/")}
    metadata = _data(files, "Chart.yaml", shown)
    own_name, version = text(metadata, "name"), str(metadata.get("version") or "")
    yield Part(
        own_name, scope, label, folder, defaults, schema, templates, definitions, version=version
    )

    dependencies = [
        dependency
        for name in ("Chart.yaml", "requirements.yaml")
        for dependency in mappings(_data(files, name, shown), "dependencies")
    ]
    for entry, inner in _subcharts(files, shown):
        name = text(_data(inner, "Chart.yaml", shown / entry), "name")
        on_disk = folder / entry if folder and entry not in files else None
        for listed in [each for each in dependencies if each.get("name") == name] or [{}]:
            alias = text(listed, "alias") or name
            own, *its_subcharts = _parts(
                inner, shown / entry, on_disk, (*scope, alias), f"{label}charts/{alias}/"
            )
            written = text(listed, "condition").replace(",", " ").split()
            yield replace(
                own,
                conditions=tuple((*scope, *each.split(".")) for each in written),
                tags=tuple(("tags", tag) for _, tag in strings(listed.get("tags"))),
            )
            yield from its_subcharts


def _subcharts(files: dict[str, bytes], shown: Path) -> Iterator[tuple[str, dict[str, bytes]]]:
    for name in sorted(files):
        if re.fullmatch(r"charts/[^/_.][^/]*\.tgz", name):
            yield name, _read_archive(io.BytesIO(files[name]), shown / name)
        elif found := re.fullmatch(r"(charts/[^/_.][^/]*)/Chart\.yaml", name):
            prefix = f"{found[1]}/"
            yield (
                found[1],
                {k.removeprefix(prefix): v for k, v in files.items() if k.startswith(prefix)},
            )


def _data(files: dict[str, bytes], name: str, shown: Path) -> dict[str, Any]:
    where = str(shown / name)
    tree: Tree = {}
    for document in parse(decode(files.get(name, b""), where), where):
        tree = merged(tree, mapping(document.data))
    return tree
