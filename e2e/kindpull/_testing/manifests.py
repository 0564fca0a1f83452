"""The forms in which a test may give its objects."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.text import read_text
from kindpull._kube.api import Object
from kindpull._objects.files import MANIFEST_SUFFIXES

Manifests = Path | str | Mapping[str, Any] | Iterable[Mapping[str, Any]]

_A_PATH = re.compile(r"(?!.*: )[^\n{]+")
_HEAD = {"apiVersion": str, "kind": str, "metadata": Mapping}
_UNNAMED = "The manifest"


def load(source: Manifests) -> list[Object]:
    """From a file, a folder, YAML text, or objects."""
    if isinstance(source, str) and not _A_PATH.fullmatch(source):
        return _from_text(source, _UNNAMED)
    if not isinstance(source, Path | str):
        return list(_objects([source] if isinstance(source, Mapping) else source, _UNNAMED))
    path = Path(source).absolute()
    if path.is_dir():
        files = (file for file in sorted(path.iterdir()) if file.suffix in MANIFEST_SUFFIXES)
        return [item for file in files for item in load(file)]
    return _from_text(read_text(path), str(path))


def _from_text(content: str, name: str) -> list[Object]:
    return list(_objects((document.data for document in parse(content, name)), name))


def _objects(found: Iterable[object], name: str) -> Iterator[Object]:
    for item in filter(None, found):
        fields = item if isinstance(item, Mapping) else {}
        if fields.get("kind") == "List":
            yield from _objects(fields.get("items") or [], name)
        elif all(isinstance(fields.get(key), wanted) for key, wanted in _HEAD.items()):
            yield json.loads(json.dumps(item, default=str))  # images and secrets as their names
        else:
            raise UsageError(f"{name} has an object with no apiVersion, kind or metadata.")
