"""The table of well-known kinds, and the paths that it is written in. Its file explains both."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kindpull._host.documents import parse
from kindpull._host.folders import data_path
from kindpull._objects.trees import KeyPath, Tree, dig, mapping, text, walk

_STEP = re.compile(r"\[(\w+)=([\w.]+)\]|[\w*-]+")

Found = tuple[KeyPath, Any]


@dataclass(frozen=True)
class PodRule:
    at: Sequence[str]
    images: Sequence[str] = ()
    policy: str = ""
    secrets: Sequence[str] = ()
    secrets_are_names: bool = False
    account: str = ""
    own_account: str | None = None
    undecided: bool = False
    may_lend: Sequence[str] = ()
    unless: Sequence[str] = ()
    unless_followed: bool = False


@dataclass(frozen=True)
class ReleaseRule:
    at: Sequence[str]
    chart: str = ""
    path: str = ""


@dataclass(frozen=True)
class DefaultsRule:
    config_map: str
    secrets: str
    account: str
    root: str = "."
    joins: bool = False
    may_lend: str = ""
    one_per_cluster: bool = False


@dataclass(frozen=True)
class KnownKind:
    root: str = "."
    follow: Mapping[str, Sequence[str]] = field(default_factory=dict)
    aliases: str = ""
    parent: Mapping[str, str] = field(default_factory=dict)
    objects: str = ""
    pods: Sequence[PodRule] = ()
    defaults: DefaultsRule | None = None
    release: ReleaseRule | None = None
    no_pods: bool = False


_UNKNOWN = KnownKind()


def known_kind(body: object) -> KnownKind:
    """An empty entry for an object of any other kind."""
    group = text(body, "apiVersion").rpartition("/")[0]
    return known_kinds().get((group, text(body, "kind")), _UNKNOWN)


@functools.cache
def known_kinds() -> dict[tuple[str, str], KnownKind]:
    table: dict[tuple[str, str], KnownKind] = {}
    for fields in read_table("kinds.yaml"):
        group, kinds = fields.pop("group"), fields.pop("kinds")
        fields["pods"] = [PodRule(**as_fields(each)) for each in fields.get("pods", ())]
        if "defaults" in fields:
            fields["defaults"] = DefaultsRule(**as_fields(fields["defaults"]))
        if "release" in fields:
            fields["release"] = ReleaseRule(**as_fields(fields["release"]))
        table |= {(group, kind): KnownKind(root, **fields) for kind, root in kinds.items()}
    return table


def read_table(name: str) -> list[Tree]:
    """Return the entries of a table in manifests/check, each as the fields of a dataclass."""
    content = data_path(f"manifests/check/{name}").read_text()
    return list(map(as_fields, parse(content, name)[0].data))


def as_fields(entry: Tree) -> Tree:
    fields = {re.sub("([A-Z])", r"_\1", key).lower(): value for key, value in entry.items()}
    return fields | ({"at": [fields["at"]]} if isinstance(fields.get("at"), str) else {})


def select(pattern: str, here: Found, root: Found | None = None) -> list[Found]:
    """What one of the table's paths leads to."""
    for choice in filter(None, map(str.strip, pattern.split("|"))):
        found = [root if root and choice.startswith("/") else here]
        for step in _STEP.finditer(choice):
            found = [inner for each in found for inner in _step_into(each, step, here[1])]
        if found:
            return found
    return []


def first_text(pattern: str, here: Found, root: Found | None = None) -> str:
    return next((text(value) for _, value in select(pattern, here, root)), "")


def holds(condition: str, here: Found, root: Found) -> bool:
    """Decide a condition of a table: a path that is there, `path=value` or `path!=value`."""
    path, has_value, wanted = condition.partition("=")
    values = [value for _, value in select(path.removesuffix("!"), here, root)]
    if not has_value:
        return bool(values)
    written = (str(each).lower() if isinstance(each, bool) else each for each in values)
    return (wanted in written) is not path.endswith("!")


def _step_into(outer: Found, step: re.Match[str], here: object) -> Iterator[Found]:
    path, node = outer
    if step[0] == "**":
        yield from walk(node, path)
        return
    key, wanted = step.groups()
    if key and wanted.startswith("."):
        wanted = dig(here, *wanted[1:].split("."))
    inner: dict[Any, Any] = dict(enumerate(node)) if isinstance(node, list) else mapping(node)
    for name, value in inner.items():
        is_meant = dig(value, key) == wanted if key else step[0] in ("*", str(name))
        if is_meant and value not in (None, ""):
            yield (*path, name), value
