"""A scratch copy of just what a kustomization names, in which every reference is a local path.

kustomize fetches any address and reads any path that it is given, so it is given only this copy.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kindpull._config.options import Options
from kindpull._host.documents import as_yaml, parse
from kindpull._host.errors import UsageError
from kindpull._host.text import check_size, read_text
from kindpull._objects.files import kustomization_at
from kindpull._objects.trees import Tree, mapping, mappings, text, without
from kindpull._sources.kustomize_charts import laid_out
from kindpull._sources.kustomize_remote import fetched, is_an_address

Edit = Callable[[Tree], Tree]

_PATHS = (
    *("resources", "bases", "components", "crds", "configurations", "path", "targetfilepath"),
    *("envs", "env", "valuesfile", "additionalvaluesfiles"),
)
_PATHS_OR_PATCHES = ("patchesstrategicmerge", "paths")
_PLUGINS = ("generators", "transformers", "validators")
_WITH_PATHS = (
    *("patches", "patchesjson6902", "replacements", "openapi"),
    *("configmapgenerator", "secretgenerator", "helmcharts"),
)
_MAX_DEPTH = 50


@dataclass
class ScratchCopy:
    scratch: Path
    options: Options
    build: Callable[["ScratchCopy", Path], str]
    """Builds a folder of the copy. A plugin's settings may be what a kustomization builds."""
    is_left_out: Callable[[Path], bool] = lambda _: False
    files: list[Path] = field(default_factory=list)
    """All that has been written."""
    originals: dict[Path, Path] = field(default_factory=dict)
    """The real path of the file that each was copied from."""
    has_charts: bool = False
    _folders: set[Path] = field(default_factory=set)
    _depth: int = 0

    def add(self, folder: Path, edit: Edit | None = None) -> Path:
        """Copy a folder's kustomization with all that it names, and return the folder's copy.

        With an edit, the folder needs no kustomization of its own.
        """
        folder = Path(os.path.realpath(folder))
        copy, file = self._place_of(folder), kustomization_at(folder)
        if copy in self._folders and not edit:
            return copy
        if self._depth > _MAX_DEPTH:
            raise UsageError(f"Kustomizations build on each other over {_MAX_DEPTH} deep.")
        self._folders.add(copy)
        copy.mkdir(parents=True, exist_ok=True)
        file = None if file and self.is_left_out(file) else file
        if file:
            self.originals[copy / "kustomization.yaml"] = Path(os.path.realpath(file))
        if file or edit:
            data = self._data(file) if file else {}
            self._depth += 1
            local = self._local(edit(data) if edit else data, folder)
            self._depth -= 1
            self.write(copy / "kustomization.yaml", as_yaml(self._with_charts(local, folder)))
        return copy

    def write(self, file: Path, content: str) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content, encoding="utf-8", errors="replace")
        self.files.append(file)

    def reference(self, written: str, folder: Path) -> str:
        """Copy what a kustomization in a folder names, and return the way to the copy."""
        path = self._found(written, folder)
        if os.path.isdir(path):  # noqa: PTH112 (it never raises)
            copy = self.add(path)
        else:
            copy = self._place_of(Path(os.path.realpath(path.parent)) / path.name)
            if os.path.isfile(path) and not copy.exists():  # noqa: PTH113 (it never raises)
                if self.is_left_out(path):
                    raise UsageError(f"It needs {os.path.relpath(path)}, which its source ignores.")
                check_size(path.stat().st_size, str(path))
                copy.parent.mkdir(parents=True, exist_ok=True)
                self.files.append(shutil.copyfile(path, copy))
                self.originals[copy] = Path(os.path.realpath(path))
        way = os.path.relpath(copy, self._place_of(folder))
        return way if way.startswith("../") else f"./{way}"

    def as_the_users(self, said: str) -> str:
        """Return a tool's words with the user's paths in place of the copy's."""
        said = said.replace(f"{self._place_of(Path.cwd())}{os.sep}", "")
        return said.replace(str(self.scratch / "tree"), "").replace(str(self.scratch), "")

    def _place_of(self, real: Path) -> Path:
        return self.scratch / "tree" / real.relative_to(real.anchor)

    def _found(self, written: str, folder: Path) -> Path:
        if "\0" in written:
            raise UsageError(f"The kustomization in {folder} has a path with a null character.")
        if is_an_address(written) and not os.access(folder / written, os.F_OK):
            return fetched(written, self.options)
        return self.options.fence.require(Path(os.path.normpath(folder / written)))

    def _data(self, file: Path) -> Tree:
        name = os.path.relpath(file)
        documents = parse(read_text(self.options.fence.require(file)), name)
        if documents and not isinstance(documents[0].data, dict):
            raise UsageError(f"{name} is not a kustomization: it holds no mapping.")
        return documents[0].data if documents else {}

    def _local(self, data: Tree, folder: Path) -> Tree:
        return {key: self._field(key.casefold(), value, folder) for key, value in data.items()}

    def _field(self, key: str, value: Any, folder: Path) -> Any:
        """The key is in lower case, because kustomize takes it in any."""
        if isinstance(value, list):
            return [self._field(key, each, folder) for each in value]
        if isinstance(value, dict):
            return self._local(value, folder) if key in _WITH_PATHS else value
        if not (isinstance(value, str) and value):
            return value
        if key in _PLUGINS:
            return self._as_a_file("---\n".join(map(as_yaml, self._plugins(value, folder))))
        if key == "files":
            name, equals, path = value.partition("=")
            return f"{name}={self.reference(path, folder)}" if equals else self._keyed(name, folder)
        if key in _PATHS_OR_PATCHES and _is_inline(value):
            return self._as_a_file(value)
        return self.reference(value, folder) if key in (*_PATHS, *_PATHS_OR_PATCHES) else value

    def _as_a_file(self, content: str) -> str:
        """kustomize takes inline text that it cannot parse for a path, so it is given none."""
        file = self.scratch / f"inline-{len(self.files)}.yaml"
        self.write(file, content)
        return str(file)

    def _keyed(self, path: str, folder: Path) -> str:
        return f"{Path(path).name}={self.reference(path, folder)}"

    def _plugins(self, written: str, folder: Path) -> Iterator[Tree]:
        """Yield the settings of built-in plugins, whose paths count from the folder."""
        content, name = written, f"A plugin of the kustomization in {os.path.relpath(folder)}"
        if not _is_inline(written):
            path = self._found(written, folder)
            content = self.build(self, self.add(path)) if path.is_dir() else read_text(path)
        for each in (document.data for document in parse(content, name)):
            kind = text(each, "kind")
            if text(each, "apiVersion") != "builtin" or kind.endswith("List"):
                raise UsageError(
                    f"{name} is not built into kustomize, and kindpull runs no other.",
                    "Pipe `kustomize build` into `kindpull check -`.",
                )
            local = self._local(each, folder)
            if kind == "HelmChartInflationGenerator":
                entry = self._chart(local, text(_in_lower_case(local), "charthome"), folder)
                named = {key: local.get(key) for key in ("apiVersion", "kind", "metadata")}
                local = named | entry | {"chartHome": str(self.scratch / "charts")}
            yield local

    def _with_charts(self, data: Tree, folder: Path) -> Tree:
        lower = _in_lower_case(data)
        if lower.get("helmchartinflationgenerator"):
            raise UsageError(
                f"The kustomization in {folder} has the obsolete helmChartInflationGenerator.",
                "Write it as helmCharts.",
            )
        rest = without(data, *(key for key in data if key.casefold().startswith("helm")))
        home = text(_in_lower_case(mapping(lower, "helmglobals")), "charthome")
        if charts := [self._chart(each, home, folder) for each in mappings(lower, "helmcharts")]:
            shared = {"chartHome": str(self.scratch / "charts")}
            return rest | {"helmCharts": charts, "helmGlobals": shared}
        return rest

    def _chart(self, entry: Tree, home: str, folder: Path) -> Tree:
        self.has_charts = True
        charts = Path(os.path.normpath(folder / (home or "charts")))
        return laid_out(_in_lower_case(entry), charts, self.scratch / "charts", self.options)


def _in_lower_case(data: Tree) -> Tree:
    return {key.casefold(): value for key, value in data.items()}


def _is_inline(written: str) -> bool:
    return written.lstrip().startswith("{") or ("\n" in written and not is_an_address(written))
