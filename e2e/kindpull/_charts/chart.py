"""A chart's own files, read from a folder or an archive, for what rendering does not show."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kindpull._charts import semver
from kindpull._charts.chart_files import files_in, unpacked
from kindpull._charts.schemas import has_an_open_schema
from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.fence import Fence
from kindpull._host.memo import Memo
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
_METADATA = ("Chart.yaml", "requirements.yaml")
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
    dependencies: tuple[Tree, ...] = ()


@dataclass(frozen=True)
class Chart:
    path: Path
    parts: tuple[Part, ...]
    copy: Path | None = None
    """It takes the place of `path` for Helm, and holds the dependencies that were missing."""
    absent: Mapping[str, UsageError] = field(default_factory=dict)
    """What Helm says if a dependency that is not to be had is switched on, and why it is not."""
    owner: Memo | None = field(default=None, compare=False)
    """The copy lasts as long as this does."""
    edited_copies: Memo = field(default_factory=Memo, compare=False)

    @property
    def source(self) -> Path:
        return (self.copy or self.path).absolute()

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

    @functools.cached_property
    def has_an_open_schema(self) -> bool:
        try:
            return has_an_open_schema(self.source)
        except OSError as error:
            raise _unreadable(error, self.path) from None

    def file(self, label: str) -> Path | None:
        """The file on disk behind one of Helm's names. A packed chart has none."""
        owner = max(
            (part for part in self.parts if label.startswith(part.label)),
            key=lambda part: len(part.label),
        )
        file = owner.folder and owner.folder / label.removeprefix(owner.label)
        return file if file and file.is_file() else None


Folders = Mapping[tuple[str, str], Path]
"""Where the subcharts that were added to a copy lie, by their name and version."""


def read_chart(
    path: Path,
    fence: Fence | None = None,
    *,
    copy: Path | None = None,
    folders: Folders | None = None,
) -> Chart:
    """With a `copy`, that is read, and its files keep the names that they have beneath `path`."""
    source = copy or path
    try:
        if source.is_dir():
            files = _read_folder(source, fence)
        else:
            files = _read_archive(source.read_bytes(), path)
    except OSError as error:
        raise _unreadable(error, path) from None
    folder = path.absolute() if path.is_dir() else None
    return Chart(path, tuple(_parts(files, path, folder, folders or {})), copy)


def read_metadata(path: Path, fence: Fence | None = None) -> Tree:
    """Return a chart's Chart.yaml, with its dependencies wherever it lists them."""
    try:
        if path.is_dir():
            held = (each for name in _METADATA if (each := path / name).is_file())
            files = {e.name: (fence or Fence()).require(e).read_bytes() for e in held}
        else:
            files = _read_archive(path.read_bytes(), path)
    except OSError as error:
        raise _unreadable(error, path) from None
    return _metadata(files, path)


def _unreadable(error: OSError, path: Path) -> UsageError:
    return UsageError(f"Cannot read {error.filename or path}: {error.strerror}.")


def _read_folder(top: Path, fence: Fence | None) -> dict[str, bytes]:
    files, size = {}, 0
    for name, file in files_in(top, fence):
        if _WANTED.fullmatch(name):
            size += file.stat().st_size
            check_size(size, str(top))
            files[name] = file.read_bytes()
    return files


def _read_archive(content: bytes, shown: Path) -> dict[str, bytes]:
    files = {k: v for k, v in unpacked(content, shown).items() if _WANTED.fullmatch(k)}
    if "Chart.yaml" not in files:
        raise UsageError(f"{shown} holds no Chart.yaml.", "`helm package` makes a chart archive.")
    return files


def _metadata(files: dict[str, bytes], shown: Path) -> Tree:
    listed = _data(files, "requirements.yaml", shown).get("dependencies")
    return _data(files, "Chart.yaml", shown) | ({"dependencies": listed} if listed else {})


def _parts(
    files: dict[str, bytes],
    shown: Path,
    folder: Path | None,
    folders: Folders,
    scope: KeyPath = (),
    label: str = "",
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
    metadata = _metadata(files, shown)
    dependencies = tuple(mappings(metadata, "dependencies"))
    own_name, version = text(metadata, "name"), str(metadata.get("version") or "")
    own = Part(own_name, scope, label, folder, defaults, schema, templates, definitions)
    yield replace(own, version=version, dependencies=dependencies)

    for entry, inner in _subcharts(files, shown):
        its_metadata = _data(inner, "Chart.yaml", shown / entry)
        name, version = text(its_metadata, "name"), str(its_metadata.get("version") or "")
        on_disk = folder / entry if folder and entry not in files else None
        on_disk = on_disk if on_disk and on_disk.is_dir() else folders.get((name, version))
        named = [each for each in dependencies if each.get("name") == name]
        fitting = [each for each in named if semver.matches(str(each.get("version")), version)]
        for listed in fitting or named or [{}]:
            alias = text(listed, "alias") or name
            own, *its_subcharts = _parts(
                inner, shown / entry, on_disk, folders, (*scope, alias), f"{label}charts/{alias}/"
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
            yield name, _read_archive(files[name], shown / name)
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
