"""One chart with the user's values, and the pull-secret keys that kindpull set in them."""

import functools
import json
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from kindpull._charts.candidates import candidate_keys
from kindpull._charts.chart import Chart
from kindpull._charts.keys import SecretKey, find_keys
from kindpull._charts.render import Renderer, RenderError, Target
from kindpull._charts.template_edits import Lookups
from kindpull._charts.values import Values
from kindpull._objects.inventory import pod_templates
from kindpull._objects.pods import PodTemplate, secret_names
from kindpull._objects.renaming import mentions, renamed
from kindpull._objects.resources import Resource
from kindpull._objects.trees import (
    KeyPath,
    Tree,
    dig,
    format_key,
    mapping,
    merged,
    strings,
    up_to_first_index,
    with_value,
)


@dataclass(frozen=True)
class ConfiguredChart:
    renderer: Renderer
    given: Values
    """The user's own."""
    values: Values
    definitions: Sequence[Resource]
    """The input's CRDs, which know the shape that a custom resource wants a key in."""
    all_keys: Callable[[], list[SecretKey]]
    """Every pull-secret key of the chart. The first call takes a rendering or several."""
    keys_set: Sequence[SecretKey] = ()

    @classmethod
    def as_given(cls, renderer: Renderer, given: Values, definitions: Sequence[Resource]) -> Self:
        @functools.cache
        def all_keys() -> list[SecretKey]:
            paths = candidate_keys(renderer.chart, merged(renderer.chart.defaults, given.tree))
            return find_keys(renderer, given, paths, definitions)

        return cls(renderer, given, given, definitions, all_keys)

    @property
    def chart(self) -> Chart:
        return self.renderer.chart

    def render(self, *, upgrade: bool = False, lookups: Lookups | None = None) -> list[Resource]:
        return self.renderer.render(self.values, upgrade=upgrade, lookups=lookups)

    def keys_among(self, paths: Sequence[KeyPath]) -> list[SecretKey]:
        return find_keys(self.renderer, self.given, paths, self.definitions)

    def harmless_keys(self, name: str, unset: Sequence[Resource]) -> list[SecretKey]:
        """Leave out the keys that the user has filled, or that would displace a defined secret.

        `unset` is the whole input as it renders before any key is set.
        """
        defined = {each.name for each in unset if each.is_a("Secret")}
        effective = self._effective(self.given)
        keys = [key for key in self.all_keys() if not mentions(dig(effective, *key.path), defined)]
        keys = [
            key for key in keys if not any(v for _, v in strings(dig(self.given.tree, *key.path)))
        ]
        keys = self._that_render_together(name, [key for key in keys if not key.makes_a_secret])
        if keys and (before := _users_of(defined, unset)):
            after = _users_of(defined, self.with_secret(name, keys).render())
            return [key for key in keys if not key.reaches & (before - after)]
        return keys

    def _that_render_together(self, name: str, keys: list[SecretKey]) -> list[SecretKey]:
        """A chart may refuse one key beside another. Those that reach the most pods stay."""
        if len(keys) < 2 or self.with_secret(name, keys).renders():
            return keys
        kept: list[SecretKey] = []
        for key in sorted(keys, key=lambda key: -len(key.reaches)):
            kept += [key] * self.with_secret(name, [*kept, key]).renders()
        return kept

    def renders(self) -> bool:
        try:
            self.render()
        except RenderError:
            return False
        return True

    def against(self, target: Target) -> Self:
        return replace(self, renderer=replace(self.renderer, target=target))

    def likeness(self, key: SecretKey, template: PodTemplate) -> int:
        """How likely a key is to be meant for an operator's pod, by the values beside it."""
        beside = mapping(self._effective(self.values), *key.path[:-1])
        own = {value.rpartition("/")[2] for _, value in strings(beside) if key.path[:-1]}
        images = {
            re.split("[:@]", each.image.rpartition("/")[2])[0] for each in template.containers
        }
        words = "".join(map(str, key.path[:-1])).lower()
        is_named = words in re.sub("[^a-z0-9]", "", template.owner.name)
        return 1000 * bool(own & images) + (1 + len(words)) * is_named

    def with_secret(self, name: str, keys: Sequence[SecretKey]) -> Self:
        values = self.given.setting({key.path: key.shape.holding(name) for key in keys})
        return replace(self, values=values, keys_set=keys)

    def renamed(self, names: Mapping[str, str]) -> Self:
        """As a user would: in their own values, and by overriding the chart's defaults."""
        effective = self._effective(self.values)
        changes = renamed(effective, names) | renamed(self.values.tree, names, anywhere=True)
        for path, value in changes.items():
            effective = with_value(effective, path, value)
        # A list cannot be overridden in part.
        whole = {up_to_first_index(path) for path in changes}
        return replace(self, values=self.values.setting({p: dig(effective, *p) for p in whole}))

    def value_of(self, key: SecretKey) -> object:
        return dig(self._effective(self.values), *key.path)

    def describe_keys_set(self) -> Iterator[str]:
        for key in self.keys_set:
            # What it held is not quoted, since it may be a login.
            in_place = " in place of what it held" * bool(
                dig(self._effective(self.given), *key.path)
            )
            yield f"{format_key(key.path)}: {json.dumps(self.value_of(key))}{in_place}"

    def _effective(self, values: Values) -> Tree:
        return merged(self.chart.defaults, values.tree)


def _users_of(secrets: set[str], resources: Sequence[Resource]) -> set[Hashable]:
    lent = {each.name: secret_names(each.body) for each in resources if each.is_a("ServiceAccount")}
    return {
        each.place
        for each in pod_templates(resources)
        if secrets.intersection(each.identity.secrets or lent.get(each.identity.account, ()))
    }
