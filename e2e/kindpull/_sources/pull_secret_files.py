"""Finds the pull secrets that a folder defines, whether or not anything deploys them."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.fence import Fence
from kindpull._host.text import MAX_BYTES, read_text
from kindpull._objects.files import MANIFEST_SUFFIXES, NOT_THE_PROJECTS, chart_at, kustomization_at
from kindpull._objects.managed_secrets import is_maker
from kindpull._objects.manifests import read_objects
from kindpull._objects.pull_secrets import DATA_KEYS
from kindpull._objects.resources import Origin, Resource, stub
from kindpull._objects.trees import mappings, strings, text, walk

_SIGNS = {*DATA_KEYS, *DATA_KEYS.values()}
_IN_BYTES = re.compile(rb"docker(configjson|cfg)")


def is_pull_secret(resource: Resource) -> bool:
    """Tell whether it is meant to be one or to make one, by its type or by its key."""
    if not (resource.is_a("Secret") or is_maker(resource)):
        return False
    words = (w for path, value in walk(resource.body) for w in (*path[-1:], value))
    return any(isinstance(each, str) and each in _SIGNS for each in words)


def pull_secrets_beneath(top: Path) -> list[Resource]:
    """Charts are left out, because a template defines nothing until it is rendered."""
    found, fence = list[Resource](), Fence.around([top])
    for parent, folders, names in os.walk(top):
        folders[:] = [n for n in sorted(folders) if n[0] != "." and n not in NOT_THE_PROJECTS]
        if chart_at(Path(parent)):
            folders.clear()
            continue
        for file in (Path(parent, n) for n in sorted(names) if n.endswith(MANIFEST_SUFFIXES)):
            with contextlib.suppress(UsageError, OSError):  # nobody asked for this file
                found += filter(is_pull_secret, _objects_in(fence.require(file)))
    return found


def folders_of(kustomization: Path) -> set[Path]:
    """Return its own folder, and those of the bases and components that it builds on."""
    found, due = set[Path](), [kustomization]
    while due:
        file = due.pop()
        if (folder := file.parent.resolve()) not in found:
            found.add(folder)
            with contextlib.suppress(UsageError):  # kustomize has said why
                content = [each.data for each in parse(read_text(file), str(file))]
                keys = ("resources", "bases", "components")
                named = (v for at, v in strings(content) if at[1:2] and at[1] in keys)
                due += filter(None, (kustomization_at(folder / each) for each in named))
    return found


def _objects_in(file: Path) -> Iterator[Resource]:
    is_readable = file.is_file() and file.stat().st_size <= MAX_BYTES
    if not (is_readable and _IN_BYTES.search(file.read_bytes().replace(b"\0", b""))):
        return
    content, origin = read_text(file), Origin(os.path.relpath(file), file.absolute())
    if kustomization_at(file) != file:
        yield from read_objects(content, origin, "")
        return
    for document in parse(content, origin.label):
        for each in mappings(document.data, "secretGenerator"):
            body = stub("v1", "Secret", text(each, "name"), type=each.get("type"))
            yield Resource(body, origin, "")
