"""The variables of a Kustomization's `postBuild`, with a placeholder for each that is unknown."""

import base64
import contextlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._objects.managed_secrets import MAKERS, makers_of
from kindpull._objects.placeholders import placeholder
from kindpull._objects.pull_secrets import secret_content
from kindpull._objects.resources import Ref, Resource
from kindpull._objects.trees import mapping, mappings, strings, text
from kindpull._sources.source import Surroundings
from kindpull._sources.working_tree import objects_in_repository

_USE = re.compile(r"\$\$|\$\{#?([A-Za-z_]\w*)(:?[-=])?", re.ASCII)


@dataclass(frozen=True)
class Variables:
    given: tuple[tuple[str, str | None], ...] = field(repr=False)
    """Each name with its value, which is None if it is encrypted."""
    may_be_more: bool
    """One of their sources cannot be read, so a default may not hold."""

    def for_files(self, files: Iterable[Path]) -> dict[str, str]:
        """Return a value for each variable that these files use, unless its default holds."""
        given = dict(self.given)
        contents = [each.read_bytes().decode(errors="replace") for each in files]
        uses = (use for each in contents for use in _USE.findall(each))
        unknown = {name for name, default in uses if name and (self.may_be_more or not default)}
        encoded = {name for each in contents for name in _in_base64(each)}

        def standing_for(name: str) -> str:
            plain = placeholder(name)
            return base64.b64encode(plain.encode()).decode() if name in encoded else plain

        values = dict.fromkeys(sorted(unknown)) | given
        found = {name: standing_for(name) if v is None else v for name, v in values.items()}
        return found or {"_": ""}  # with no variable at all, Flux would not fill in the defaults


def variables_of(holder: Resource, folder: Path, around: Surroundings) -> Variables | None:
    """Return None if Flux substitutes nothing. `folder` is what the Kustomization deploys."""
    post_build = mapping(holder.body, "spec", "postBuild")
    references, inline = mappings(post_build, "substituteFrom"), mapping(post_build, "substitute")
    given: dict[str, str | None] = {}
    may_be_more = False
    for each in references:
        wanted = Ref(text(each, "kind"), holder.namespace, text(each, "name"))
        if found := on_the_cluster(wanted, around) or _among_its_own(
            wanted, holder, folder, around
        ):
            given |= entries_of(found)
        else:
            may_be_more |= not each.get("optional") or is_made_by_a_controller(wanted, around)
    given |= {name: v if isinstance(v, str) else json.dumps(v) for name, v in inline.items()}
    is_on = references or inline or text(post_build, "substituteStrategy") == "Always"
    return Variables(tuple(given.items()), may_be_more) if is_on else None


def on_the_cluster(wanted: Ref, around: Surroundings) -> Resource | None:
    """A readable copy, as `--with` may give, goes before an encrypted one."""
    found = (each for each in around.named(wanted.kind, wanted.name) if each.ref == wanted)
    return min(found, key=lambda each: "sops" in each.body, default=None)


def is_made_by_a_controller(wanted: Ref, around: Surroundings) -> bool:
    makers = (each for kind in MAKERS for each in around.of_kind(kind))
    return wanted.kind == "Secret" and bool(makers_of(wanted.name, makers))


def entries_of(source: Resource) -> dict[str, str | None]:
    """Return a ConfigMap's or a Secret's entries, with None for each that is encrypted."""
    written = secret_content(source.body) if source.is_a("Secret") else mapping(source.body, "data")
    is_encrypted = "sops" in source.body
    return {
        key: None if is_encrypted or "ENC[" in str(value) else str(value)
        for key, value in written.items()
    }


def _among_its_own(
    wanted: Ref, holder: Resource, folder: Path, around: Surroundings
) -> Resource | None:
    """A bootstrap may deploy its own settings, which someone has applied once by hand."""
    found = [
        each
        for each in objects_in_repository(wanted.kind, holder, around.project)
        if each.ref == wanted and folder.resolve() in each.origin.real_paths
    ]
    return found[0] if len(found) == 1 else None


def _in_base64(content: str) -> Iterator[str]:
    """Yield the variables that stand in a Secret's `data`."""
    documents: Sequence[object] = []
    if "${" in content and "Secret" in content:
        with contextlib.suppress(UsageError):
            documents = [each.data for each in parse(content, "")]
    for secret in (each for each in documents if text(each, "kind") == "Secret"):
        for _, value in strings(mapping(secret, "data")):
            yield from (name for name, _ in _USE.findall(value))
