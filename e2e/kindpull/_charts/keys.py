"""Finds a chart's pull-secret keys by giving each a marker and seeing where the markers land."""

import contextlib
import functools
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from kindpull._charts.candidates import Shape, concerns_pull_secrets, fits, shapes_to_try
from kindpull._charts.render import Renderer, RenderError
from kindpull._charts.templates import differs_on_upgrade
from kindpull._charts.values import Values
from kindpull._objects.definitions import custom_kinds
from kindpull._objects.inventory import pod_templates
from kindpull._objects.pods import (
    TEMPLATE_PATHS,
    PodTemplate,
    is_workload,
)
from kindpull._objects.resources import Origin, Resource
from kindpull._objects.schemas import types_at
from kindpull._objects.trees import KeyPath, dig, merged, strings

_MARKER = re.compile(r"kindpull-key-([0-9]+)-x")
_GO_FORMATTING = re.compile(r'map\[|\[kindpull-key|"name":\s*\{')


@dataclass(frozen=True)
class SecretKey:
    path: KeyPath
    shape: Shape
    reaches: frozenset[Hashable]
    """The places of the templates that it gives a secret, directly or through their account."""
    is_passed_on: bool
    """It lands where an operator may read it: a variable, an argument or a custom resource."""
    makes_a_secret: bool
    """The chart then writes a Secret, from a login that it has to be given."""


class _Fit(Enum):
    LISTED = auto()
    ELSEWHERE = auto()
    GARBLED = auto()


_Landings = list[tuple[Resource | PodTemplate, _Fit]]


def find_keys(
    renderer: Renderer, values: Values, paths: Sequence[KeyPath], definitions: Sequence[Resource]
) -> list[SecretKey]:
    """Those of these paths that do something, each in its best shape.

    `definitions` are the CRDs of the input, which know the shape that a custom resource wants.
    """
    return _Survey(renderer, values, paths, definitions).run()


class _Survey:
    def __init__(
        self,
        renderer: Renderer,
        values: Values,
        paths: Sequence[KeyPath],
        definitions: Sequence[Resource],
    ) -> None:
        self._renderer, self._values, self._paths = renderer, values, list(paths)
        self._custom_kinds = custom_kinds(definitions)
        self._best: dict[KeyPath, tuple[tuple[int, int], SecretKey | None]] = {}

    def run(self) -> list[SecretKey]:
        chart = self._renderer.chart
        effective = merged(chart.defaults, self._values.tree)
        untried = {path: shapes_to_try(chart, effective, path) for path in self._paths}
        # All keys go into one rendering, so most charts need one or two however many they have.
        while trying := {path: shapes.pop(0) for path, shapes in untried.items() if shapes}:
            for path in self._try(trying):
                untried[path].clear()
        keys = (self._best[path][1] for path in self._paths if path in self._best)
        return [key for key in keys if key]

    def _try(self, shapes: dict[KeyPath, Shape]) -> Iterator[KeyPath]:
        """Yield the keys that need no other shape.

        A batch is halved if the chart refuses it, or if one key may have switched it to a Secret of
        its own, in place of what the others name.
        """
        markers = {
            path: shape.holding(f"kindpull-key-{self._paths.index(path)}-x")
            for path, shape in shapes.items()
        }
        rendered = self._render(self._values.setting(markers))
        makes_a_secret = bool(_secrets_in(rendered or ()) - self._usual_secrets)
        batch = list(shapes.items())
        if (rendered is None or makes_a_secret) and len(batch) > 1:
            yield from self._try(dict(batch[: len(batch) // 2]))
            yield from self._try(dict(batch[len(batch) // 2 :]))
            return
        if rendered is None:
            return
        templates = pod_templates(rendered)
        landings = self._landings(rendered, templates)
        for path, shape in shapes.items():
            fit = [each for _, each in landings[path]]
            score = (-fit.count(_Fit.GARBLED), fit.count(_Fit.LISTED))
            # Any shape that lists the secret somewhere beats one that is merely harmless.
            score = (score[0] - 1000 * (not score[1]), score[1])
            if path not in self._best or score > self._best[path][0]:
                self._best[path] = (
                    score,
                    _key(path, shape, landings[path], templates, makes_a_secret),
                )
            if _Fit.GARBLED not in fit:
                yield path

    @functools.cached_property
    def _usual_secrets(self) -> set[Origin]:
        return _secrets_in(self._render(self._values) or ())

    def _render(self, values: Values) -> list[Resource] | None:
        rendered = None
        with contextlib.suppress(RenderError):
            rendered = self._renderer.render(values)
            # Nothing is installed yet, so a chart may well refuse an upgrade, whatever the keys.
            if differs_on_upgrade(self._renderer.chart, values):
                return [*rendered, *self._renderer.render(values, upgrade=True)]
        return rendered

    def _landings(
        self, rendered: list[Resource], templates: list[PodTemplate]
    ) -> dict[KeyPath, _Landings]:
        landings: dict[KeyPath, _Landings] = defaultdict(list)
        for each in templates:
            for where, value in strings(each.spec.get("imagePullSecrets")):
                for number in set(_MARKER.findall(value)):
                    landings[self._paths[int(number)]].append((each, _in_a_list(where, value)))
        for resource in rendered:
            if resource.is_a("Secret", "CustomResourceDefinition"):
                continue  # a key that lands only in a Secret holds its content or makes it
            for where, value in strings(resource.body):
                for number in set(_MARKER.findall(value)):
                    if fit := self._fit(resource, where, value):
                        landings[self._paths[int(number)]].append((resource, fit))
        return landings

    def _fit(self, resource: Resource, where: KeyPath, value: str) -> _Fit | None:
        """None in a workload's own list, which its template has answered for."""
        if resource.is_a("ServiceAccount") and where[0] == "imagePullSecrets":
            return _in_a_list(where[1:], value)
        if is_workload(resource):
            field = (*TEMPLATE_PATHS[resource.kind], "spec", "imagePullSecrets")
            if where[: len(field)] == field:
                return None
        if _GO_FORMATTING.search(value):
            return _Fit.GARBLED
        if is_workload(resource) and where[-2:] in (("value", "name"), ("value", 0)):
            return _Fit.GARBLED
        custom = self._custom_kinds.get((resource.api_version, resource.kind))
        schema = custom.schema if custom else {}
        suits = all(
            fits(dig(resource.body, *where[:length]), types_at(schema, where[:length]))
            for length in range(1, len(where) + 1)
        )
        return _Fit.ELSEWHERE if suits else _Fit.GARBLED


def _in_a_list(where: KeyPath, value: str) -> _Fit:
    is_proper = len(where) == 2 and isinstance(where[0], int) and where[1] == "name"
    return _Fit.LISTED if is_proper and not _GO_FORMATTING.search(value) else _Fit.GARBLED


def _secrets_in(rendered: Iterable[Resource]) -> set[Origin]:
    return {each.origin for each in rendered if each.is_a("Secret")}


def _key(
    path: KeyPath,
    shape: Shape,
    landings: _Landings,
    templates: list[PodTemplate],
    makes_a_secret: bool,
) -> SecretKey | None:
    holders = {holder for holder, fit in landings if fit is _Fit.LISTED}
    if not (holders or (landings and concerns_pull_secrets(path))):
        return None
    accounts = {(each.namespace, each.name) for each in holders if isinstance(each, Resource)}
    reaches = frozenset(
        each.place for each in templates if each in holders or each.runs_as in accounts
    )
    is_passed_on = any(fit is _Fit.ELSEWHERE for _, fit in landings)
    return SecretKey(path, shape, reaches, is_passed_on, makes_a_secret)
