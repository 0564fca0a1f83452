"""Whose fault a missing secret is: the user's values, the chart's templates or an operator's."""

import functools
import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from kindpull._analysis.outcomes import Outcomes
from kindpull._charts.configured import ConfiguredChart
from kindpull._charts.keys import SecretKey
from kindpull._objects.pods import PodTemplate
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.renaming import mentions
from kindpull._objects.trees import Tree, format_key, strings


@dataclass(frozen=True)
class Advice:
    cause: str
    fix: str


@dataclass(frozen=True)
class Advisor:
    outcomes: Outcomes
    secrets: Sequence[SecretName]
    """Those that users create by hand."""
    charts: Sequence[ConfiguredChart] = ()
    may_render: bool = True
    """Without this Helm is not run again, and nothing is said about keys."""

    @property
    def given_values(self) -> Tree | None:
        return self.charts[0].given.tree if self.charts else None

    def on_values(self, template: PodTemplate) -> Advice | None:
        """Advice for the user, if the chart has a key for this pod and they misused it."""
        chart, keys = self._chart_of(template), self._keys_reaching(template)
        if chart is None or not keys:
            return None
        for key in keys:
            value = chart.value_of(key)
            if mentions(value, [self._name]):
                if _outline(value) == _outline(key.shape.holding("")):
                    return None
                cause = f"The chart wants {format_key(key.path)} as {key.shape.value}."
                return Advice(cause, self._set(key))
        to_name = f" to {self._name}" if chart.value_of(keys[0]) else ""
        cause = f"You did not set {format_key(keys[0].path)}{to_name}, which reaches this pod."
        return Advice(cause, self._set(keys[0]))

    def on_missing_secret(self, template: PodTemplate) -> Advice:
        if advice := self.on_values(template):
            return advice
        origin = template.owner.origin
        if origin.by_operator:
            return self._on_operand()
        in_chart = self.may_render and origin.chart and not self._keys_reaching(template)
        return Advice(
            "No key of the chart's values reaches this pod." if in_chart else "",
            self._copy_from_sibling(template),
        )

    @property
    def _name(self) -> str:
        return self.secrets[0].name

    @functools.cached_property
    def _models(self) -> list[PodTemplate]:
        """The input's templates whose secrets work."""
        sound = (p for p in self.outcomes.pods if p.pulled and p.secrets and not p.missing_secrets)
        return [pod.template for pod in sound if not pod.template.owner.origin.by_operator]

    def _copy_from_sibling(self, template: PodTemplate) -> str:
        origin = template.owner.origin
        # A template of the same subchart reads the same values.
        subchart = origin.template.rpartition("templates/")[0]
        good = (
            each.owner
            for near in (f"{subchart}templates/" if origin.chart else "", "")
            for each in self._models
            if each.id != template.id and each.owner.origin.chart == origin.chart
            if each.owner.origin.template.startswith(near)
        )
        if sibling := next(good, None):
            model = sibling.ref if sibling.origin.label == origin.label else sibling.origin.label
            return f"Give this pod spec the imagePullSecrets that {model} has."
        if origin.chart:
            return "Add imagePullSecrets to this pod spec, taken from a key of the values."
        return f"Add imagePullSecrets: [{{name: {self._name}}}] to this pod spec."

    def _on_operand(self) -> Advice:
        fix = "Have the operator pass its pull secrets on to the pods that it creates."
        for chart in self.charts if self.may_render else ():
            for key in chart.all_keys():
                if key.is_passed_on and not chart.value_of(key):
                    cause = f"You did not set {format_key(key.path)}, which an operator may read."
                    return Advice(cause, f"{self._set(key)} If that is not enough: {fix}")
        return Advice("", fix)

    def _chart_of(self, template: PodTemplate) -> ConfiguredChart | None:
        return next((c for c in self.charts if c.chart.path == template.owner.origin.chart), None)

    def _keys_reaching(self, template: PodTemplate) -> list[SecretKey]:
        chart, owner = self._chart_of(template), template.owner
        keys = chart.all_keys() if chart and self.may_render else []
        reaching = (key for key in keys if (owner.kind, owner.origin) in key.reaches)
        return sorted(reaching, key=lambda key: -len(key.reaches))

    def _set(self, key: SecretKey) -> str:
        value = key.shape.holding(self._name)
        ((inner, _),) = strings(value)
        assignment = shlex.quote(f"{format_key((*key.path, *inner))}={self._name}")
        return f"Set it to {json.dumps(value)}, as with --set {assignment}."


def _outline(value: object) -> set[tuple[type, ...]]:
    return {tuple(map(type, path)) for path, _ in strings(value)}
