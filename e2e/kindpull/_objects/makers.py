"""Reads an object of which a controller makes a Secret, by the table in makers.yaml."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kindpull._objects.json_templates import is_never_json, registries_in
from kindpull._objects.known_kinds import Found, as_fields, holds, read_table, select
from kindpull._objects.labels import Namespaces, selects
from kindpull._objects.pull_secrets import DATA_KEYS, DOCKER_CONFIG_JSON, SecretName
from kindpull._objects.resources import Resource
from kindpull._objects.trees import Tree, mapping, text


@dataclass(frozen=True)
class Stop:
    """Why a maker makes no Secret, as a clause, and what to do about it."""

    why: str
    fix: str
    when: str = ""
    unless_written: bool = False


@dataclass(frozen=True)
class SealRule:
    name: str = ""
    namespace: str = ""
    any_name: Sequence[str] = ()
    any_namespace: Sequence[str] = ()


@dataclass(frozen=True)
class MakerRule:
    root: str
    name: str
    type: str
    annotations: str
    sealed: SealRule
    namespaces: str = ""
    selectors: Sequence[str] = ()
    keys: str = ""
    any_key: str = ""
    templates: str = ""
    template_text: str = ""
    any_template: str = ""
    templates_alone: str = ""
    takes_over: Sequence[str] = ()
    stops: Sequence[Stop] = ()


@functools.cache
def maker_rules() -> Mapping[tuple[str, str], MakerRule]:
    """Return the rule for each group and kind."""
    table: dict[tuple[str, str], MakerRule] = {}
    for fields in read_table("makers.yaml"):
        group, kinds = fields.pop("group"), fields.pop("kinds")
        fields["stops"] = [Stop(**as_fields(each)) for each in fields.get("stops", ())]
        fields["sealed"] = SealRule(**as_fields(fields.get("sealed", {})))
        table |= {(group, kind): MakerRule(root, **fields) for kind, root in kinds.items()}
    return table


class Maker:
    """An object of one of the table's kinds."""

    def __init__(self, resource: Resource) -> None:
        self._resource, self._rule = resource, maker_rules()[resource.group, resource.kind]
        self._whole: Found = (), resource.body
        self._root: Found = next(iter(select(self._rule.root, self._whole)), ((), {}))
        self.name = text(self._first(self._rule.name))
        """The name of its Secret."""

    @property
    def is_cluster_wide(self) -> bool:
        return bool(self._rule.namespaces)

    @property
    def annotations(self) -> Tree:
        return mapping(self._first(self._rule.annotations))

    @property
    def likely_names(self) -> set[str]:
        """The names that its author may expect its Secret to have."""
        return {self.name, self._resource.name, text(self._first(self._rule.sealed.name))} - {""}

    def namespaces(self, known: Namespaces) -> list[str]:
        if not self.is_cluster_wide:
            return [self._resource.namespace]
        listed = self._all(self._rule.namespaces)
        selectors = [s for at in self._rule.selectors for s in self._all(at) if isinstance(s, dict)]
        return [
            name
            for name, labels in known.items()
            if name in listed or any(selects(each, labels) for each in selectors)
        ]

    def secret_type(self, written: Resource | None) -> str:
        """Return its Secret's type. That of a Secret which is there already cannot be changed."""
        given = text(written.body, "type") if written else text(self._first(self._rule.type))
        return given if given in DATA_KEYS else "Opaque"

    def registries(self) -> list[str]:
        """Return the registries that its Secret is for, if a template spells them all out."""
        return registries_in(self._templates.get(DATA_KEYS[DOCKER_CONFIG_JSON], ""))

    def may_give(self, key: str) -> bool:
        """Tell whether its Secret may have a Docker configuration under this key."""
        rule = self._rule
        if key in self._templates:
            return not is_never_json(self._templates[key])
        if self._first(rule.any_template):
            return True
        if self._templates and self._holds(rule.templates_alone):
            return False
        is_named = any(key == each or key in mapping(each) for each in self._all(rule.keys))
        return is_named or bool(self._first(rule.any_key))

    def works(self, written: Resource | None) -> bool:
        """Tell whether it makes its Secret, or fills in the one that the input writes."""
        conditions = self._rule.takes_over
        if not self.name or (written and conditions and not any(map(self._holds, conditions))):
            return False
        return not any(self._stops(written))

    def why_not(self, wanted: SecretName) -> Stop:
        """Say why it does not make a Secret that is absent from a namespace within its reach."""
        if stop := next(self._stops(None), None):
            return stop
        if self.name != wanted.name:
            why = f'it names its Secret "{self.name}"' if self.name else "it names no Secret"
            return Stop(why, f'Have it make "{wanted.name}", or list the Secret that it makes.')
        fix = f'List "{wanted.namespace}" in it, or give that Namespace the labels that it selects.'
        return Stop(f'it does not select the namespace "{wanted.namespace}"', fix)

    def _stops(self, written: Resource | None) -> Iterator[Stop]:
        yield from self._broken_seals()
        for each in self._rule.stops:
            if self._holds(each.when) and not (each.unless_written and written):
                yield each
        secret_type = self.secret_type(written)
        if (key := DATA_KEYS.get(secret_type)) is None or self.may_give(key):
            return
        if key in self._templates:
            why = f"its template for {key} never gives a JSON object, which the API server requires"
            yield Stop(why, "Correct that template's commas, quotes and braces.")
        else:
            why = f"it gives no key {key}, which the type {secret_type} requires"
            yield Stop(why, f"Have it put the Docker configuration under the key {key}.")

    def _broken_seals(self) -> Iterator[Stop]:
        seal, resource = self._rule.sealed, self._resource
        for part, now, path, waivers in (
            ("namespace", resource.namespace, seal.namespace, seal.any_namespace),
            ("name", resource.name, seal.name, seal.any_name),
        ):
            then = text(self._first(path))
            if then not in ("", now) and "true" not in map(resource.annotation, waivers):
                yield Stop(
                    f'it was sealed for the {part} "{then}", and cannot be decrypted under "{now}"',
                    f'Seal it again for the {part} "{now}", or with a wider --scope. If that has '
                    f"been done, correct its {path}.",
                )

    @functools.cached_property
    def _templates(self) -> dict[str, str]:
        field, written = self._rule.template_text, mapping(self._first(self._rule.templates))
        return {key: text(each, field) if field else text(each) for key, each in written.items()}

    def _all(self, path: str) -> list[Any]:
        return [value for _, value in select(path, self._root, self._whole)]

    def _first(self, path: str) -> Any:
        return next(iter(self._all(path)), None)

    def _holds(self, condition: str) -> bool:
        return holds(condition, self._root, self._whole)
