"""Gives each object that kustomize has built the file and line where it was written."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kindpull._charts.remote import downloads
from kindpull._host.documents import Document, parse
from kindpull._host.errors import UsageError
from kindpull._host.text import read_text
from kindpull._objects.resources import Origin, Resource
from kindpull._objects.trees import Tree, mapping, strings, text, without

_ORIGIN = "config.kubernetes.io/origin"


def asking_for_origins(kustomization: Tree) -> Tree:
    keys = [key for key in kustomization if key.casefold() == "buildmetadata"]
    asked = {value for key in keys for _, value in strings(kustomization[key])}
    return without(kustomization, *keys) | {"buildMetadata": sorted({*asked, "originAnnotations"})}


def traced(
    built: Sequence[Resource],
    folder: Path,
    originals: Mapping[Path, Path],
    entry_of: Callable[[Resource], Origin | None],
) -> Iterator[Resource]:
    """`folder` is the copy that was built, and `originals` has the source of each copied file.

    `entry_of` returns the user's kustomization that an object was built by, if there is one.
    """
    documents, fetched = functools.cache(_documents), downloads().resolve()
    for each in built:
        said = mapping([one.data for one in _parsed(each.annotation(_ORIGIN))], 0)
        path = text(said, "path") or text(said, "configuredIn")
        file = originals.get(Path(os.path.normpath(folder / path)))
        entry = entry_of(each)
        origin = entry or replace(each.origin, line=1)
        if file and not (entry and file.is_relative_to(fetched)):
            line = _line_of(each, documents(file))
            origin = Origin(os.path.relpath(file), file, line, built_by=entry)
        yield replace(each, body=unmarked(each.body, "annotations", _ORIGIN), origin=origin)


def unmarked(body: Tree, field: str, *keys: str) -> Tree:
    """Return an object without some of its labels or annotations."""
    left = without(mapping(body, "metadata", field), *keys)
    metadata = without(mapping(body, "metadata"), field)
    return body | {"metadata": metadata | ({field: left} if left else {})}


def _line_of(built: Resource, documents: Sequence[Document]) -> int:
    """Its name may have been given a prefix and a suffix since."""
    names = {
        each.line: text(each.data, "metadata", "name")
        for each in documents
        if text(each.data, "kind") == built.kind
    }
    namespaces = {each.line: text(each.data, "metadata", "namespace") for each in documents}

    def likeness(line: int) -> tuple[int, bool]:
        return len(names[line]) * (names[line] in built.name), namespaces[line] == built.namespace

    return max(names, key=likeness, default=1)


def _documents(file: Path) -> list[Document]:
    with contextlib.suppress(UsageError):
        return _parsed(read_text(file))
    return []


def _parsed(content: str) -> list[Document]:
    with contextlib.suppress(UsageError):
        return parse(content, "")
    return []
