"""Reads what `kubectl get` has printed."""

import contextlib
import gc
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from kindpull._audit.population import Population
from kindpull._audit.records import AuditRecord, OwnerRecord, PodRecord, SecretRecord, record_of
from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.progress import step
from kindpull._host.text import MAX_BYTES, label, read_text
from kindpull._objects.trees import Tree, text

MAX_JSON_BYTES = 4 * 2**30

_AGAIN = "Make it again, with the command in the manual's page on audit."
_FILLED = re.compile(r"\S")


def read_dumps(paths: Sequence[Path]) -> Population:
    population = Population()
    for path in paths:
        with step(f"Reading {label(path)}"), _collector_paused():
            _add(path, population)
    return population


def _add(path: Path, population: Population) -> None:
    documents = _documents(read_text(path, MAX_JSON_BYTES), label(path))
    if not documents:
        raise UsageError(f"{label(path)} is empty.", _AGAIN)
    for record in _records(documents, label(path)):
        _require_containers(record, label(path))
        population.has_every_secret |= isinstance(record, SecretRecord)
        population.add(record)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Records form no cycles, and searching them for some takes a fifth of a large audit."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _require_containers(record: AuditRecord, name: str) -> None:
    """With none it would pass."""
    if isinstance(record, PodRecord) and not record.shape.containers:
        raise UsageError(f"{name}: Pod/{record.name} has no container with an image.", _AGAIN)
    if isinstance(record, OwnerRecord) and not record.containers:
        raise UsageError(f"{name}: {record.ref} has no container with an image.", _AGAIN)


def _documents(content: str, name: str) -> list[Any]:
    first = _FILLED.search(content)
    if first and first[0] in "{[":
        return list(_json_documents(content, name))
    if len(content) > MAX_BYTES:
        raise UsageError(
            f"{name} is larger than the limit of {MAX_BYTES // 2**20} MiB for YAML.", "Use -o json."
        )
    return [each.data for each in parse(content, name)]


def _json_documents(content: str, name: str) -> Iterator[Any]:
    """Each object shrinks to its record as soon as it is parsed, so the whole is never held."""
    decoder, end = json.JSONDecoder(object_hook=_shrunk), 0
    while start := _FILLED.search(content, end):
        try:
            document, end = decoder.raw_decode(content, start.start())
        except json.JSONDecodeError as error:
            is_at_the_end = "\n" not in content[error.pos :].strip()
            fault = "it is cut short" if is_at_the_end else "this is not valid JSON"
            raise UsageError(f"{name}, line {error.lineno}: {fault}.", _AGAIN) from None
        except (RecursionError, ValueError):
            raise UsageError(f"{name} is not a dump of a cluster.", _AGAIN) from None
        yield document


def _shrunk(tree: Tree) -> Tree | AuditRecord:
    """A template within another object has no UID."""
    return ("kind" in tree and text(tree, "metadata", "uid") and record_of(tree)) or tree


def _records(items: list[Any], name: str, implied: Tree | None = None) -> Iterator[AuditRecord]:
    """The items of a typed list, such as a PodList, do not repeat their type."""
    for item in items:
        if isinstance(item, AuditRecord):
            yield item
        elif isinstance(item, list):
            yield from _records(item, name)
        elif isinstance(item, dict) and "items" in item and not text(item, "metadata", "name"):
            kind = text(item, "kind")
            if not kind.endswith("List") or text(item, "metadata", "continue"):
                raise UsageError(f"{name}: it is cut short, or only one page of a list.", _AGAIN)
            own = {"apiVersion": item.get("apiVersion"), "kind": kind.removesuffix("List")}
            yield from _records(item["items"] if isinstance(item["items"], list) else [], name, own)
        elif (
            isinstance(item, dict)
            and text(whole := (implied or {}) | item, "kind")
            and "metadata" in item
        ):
            yield from filter(None, [record_of(whole)])
        else:
            raise UsageError(f"{name} holds something that is no Kubernetes object.", _AGAIN)
