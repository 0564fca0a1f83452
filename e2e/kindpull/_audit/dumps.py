"""Reads the output of `kubectl get` as a snapshot of a cluster."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from kindpull._audit.records import AuditRecord, OwnerRecord, PodRecord, SecretRecord, to_record
from kindpull._audit.snapshot import ClusterSnapshot
from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.progress import step
from kindpull._host.text import MAX_BYTES, label, read_text
from kindpull._objects.trees import Tree, text

MAX_JSON_BYTES = 4 * 2**30

_REMEDY = "Make it again, with the command in the manual's page on audit."
_NON_SPACE = re.compile(r"\S")


def read_dumps(paths: Sequence[Path]) -> ClusterSnapshot:
    snapshot = ClusterSnapshot()
    for path in paths:
        with step(f"Reading {label(path)}"):
            _read_dump(path, snapshot)
    return snapshot


def _read_dump(path: Path, snapshot: ClusterSnapshot) -> None:
    documents = _documents(read_text(path, MAX_JSON_BYTES), label(path))
    if not documents:
        raise UsageError(f"{label(path)} is empty.", _REMEDY)
    for record in _records(documents, label(path)):
        _require_containers(record, label(path))
        snapshot.has_every_secret |= isinstance(record, SecretRecord)
        snapshot.add(record)


def _require_containers(record: AuditRecord, name: str) -> None:
    """Refuse a workload with no container, since it would pass."""
    if isinstance(record, PodRecord) and not record.shape.containers:
        raise UsageError(f"{name}: Pod/{record.name} has no container with an image.", _REMEDY)
    if isinstance(record, OwnerRecord) and not record.containers:
        raise UsageError(f"{name}: {record.ref} has no container with an image.", _REMEDY)


def _documents(content: str, name: str) -> list[Any]:
    first = _NON_SPACE.search(content)
    if first and first[0] in "{[":
        return list(_json_documents(content, name))
    if len(content) > MAX_BYTES:
        raise UsageError(
            f"{name} is larger than the limit of {MAX_BYTES // 2**20} MiB for YAML.", "Use -o json."
        )
    return [each.data for each in parse(content, name)]


def _json_documents(content: str, name: str) -> Iterator[Any]:
    """Parse JSON, and reduce each object to its record at once to save memory."""
    decoder, end = json.JSONDecoder(object_hook=_reduce_to_record), 0
    while start := _NON_SPACE.search(content, end):
        try:
            document, end = decoder.raw_decode(content, start.start())
        except json.JSONDecodeError as error:
            is_at_the_end = "\n" not in content[error.pos :].strip()
            fault = "it is cut short" if is_at_the_end else "this is not valid JSON"
            raise UsageError(f"{name}, line {error.lineno}: {fault}.", _REMEDY) from None
        except (RecursionError, ValueError):
            raise UsageError(f"{name} is not a dump of a cluster.", _REMEDY) from None
        yield document


def _reduce_to_record(tree: Tree) -> Tree | AuditRecord:
    """Reduce an object to its record. One with no UID may be a template, and is left whole."""
    return ("kind" in tree and text(tree, "metadata", "uid") and to_record(tree)) or tree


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
                raise UsageError(f"{name}: it is cut short, or only one page of a list.", _REMEDY)
            own = {"apiVersion": item.get("apiVersion"), "kind": kind.removesuffix("List")}
            yield from _records(item["items"] if isinstance(item["items"], list) else [], name, own)
        elif (
            isinstance(item, dict)
            and text(whole := (implied or {}) | item, "kind")
            and "metadata" in item
        ):
            yield from filter(None, [to_record(whole)])
        else:
            raise UsageError(f"{name} holds something that is no Kubernetes object.", _REMEDY)
