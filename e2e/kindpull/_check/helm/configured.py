"""One chart with the user's values, and the pull-secret keys that kindpull set in them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kindpull._check.helm.assignments import format_key
from kindpull._check.helm.candidates import candidate_keys
from kindpull._check.helm.keys import Key, find_keys
from kindpull._check.helm.render import Renderer
from kindpull._check.helm.values import Values
from kindpull._check.renaming import mentions, renamed
from kindpull._check.resources import Origin, Resource
from kindpull._check.trees import KeyPath, Tree, dig, merged, with_value
from kindpull._check.workloads import is_workload, pod_spec, secret_names, service_account


class ConfiguredChart:
    def __init__(self, renderer: Renderer, values: Values) -> None:
        self.chart = renderer.chart
        self.values = values
        self.keys_set: list[Key] = []
        self._renderer = renderer
        self._given = values
        self._definitions: list[Resource] = []
        self._keys: list[Key] | None = None

    def use_cluster(self, kubeconfig: Path) -> None:
        self._renderer = replace(self._renderer, kubeconfig=kubeconfig)

    def render(self, *, upgrade: bool = False, crds: bool = False) -> list[Resource]:
        return self._renderer.render(self.values, upgrade=upgrade, crds=crds)

    def definitions(self) -> list[Resource]:
        return self._renderer.definitions()

    def set_secret(self, name: str, paths: Sequence[KeyPath], unset: Sequence[Resource]) -> None:
        """Put the name into these keys, or else into all that the chart has.

        `unset` is the whole input as it renders before any key is set.
        """
        self.learn_definitions(unset)
        self._keys = None
        if paths:
            keys = find_keys(self._renderer, self._given, paths, self._definitions)
        else:
            keys = self._sparing_own_secrets(self.keys, name, unset)
        self.keys_set = keys
        self.values = self._with(keys, name)

    def learn_definitions(self, resources: Sequence[Resource]) -> None:
        self._definitions = [each for each in resources if each.is_a("CustomResourceDefinition")]

    @property
    def keys(self) -> list[Key]:
        """Every pull-secret key of the chart. Finding them takes a rendering or several."""
        if self._keys is None:
            paths = candidate_keys(self.chart, self._effective(self._given))
            self._keys = find_keys(self._renderer, self._given, paths, self._definitions)
        return self._keys

    def value_of(self, key: Key) -> object:
        return dig(self._effective(self.values), *key.path)

    def describe_keys_set(self) -> str:
        lines = []
        for key in self.keys_set:
            earlier = dig(self._effective(self._given), *key.path)
            in_place = f" in place of {json.dumps(earlier)}" if earlier else ""
            lines.append(f"{format_key(key.path)}: {json.dumps(self.value_of(key))}{in_place}")
        return "\n".join(lines)

    def rename(self, names: Mapping[str, str]) -> None:
        """As a user would: in their own values, and by overriding the chart's defaults."""
        effective = self._effective(self.values)
        changes = renamed(effective, names) | renamed(self.values.tree, names, anywhere=True)
        for path, value in changes.items():
            effective = with_value(effective, path, value)
        # A list cannot be overridden in part.
        whole = {_up_to_first_index(path) for path in changes}
        self.values = self.values.setting({path: dig(effective, *path) for path in whole})

    def _effective(self, values: Values) -> Tree:
        return merged(self.chart.defaults, values.tree)

    def _with(self, keys: Sequence[Key], name: str) -> Values:
        return self._given.setting({key.path: key.shape.holding(name) for key in keys})

    def _sparing_own_secrets(
        self, keys: list[Key], name: str, unset: Sequence[Resource]
    ) -> list[Key]:
        """Leave out the keys that would displace a pull secret that the input defines."""
        defined = {each.name for each in unset if each.is_a("Secret")}
        effective = self._effective(self._given)
        keys = [key for key in keys if not mentions(dig(effective, *key.path), defined)]
        if keys and (before := _users_of(defined, unset)):
            after = _users_of(defined, self._renderer.render(self._with(keys, name), crds=False))
            return [key for key in keys if not key.reaches & (before - after)]
        return keys


def _users_of(secrets: set[str], resources: Sequence[Resource]) -> set[tuple[str, Origin]]:
    lent = {each.name: secret_names(each.body) for each in resources if each.is_a("ServiceAccount")}
    return {
        (each.kind, each.origin)
        for each in filter(is_workload, resources)
        if secrets.intersection(
            secret_names(pod_spec(each)) or lent.get(service_account(pod_spec(each)), ())
        )
    }


def _up_to_first_index(path: KeyPath) -> KeyPath:
    return path[: next((n for n, step in enumerate(path) if isinstance(step, int)), len(path))]
