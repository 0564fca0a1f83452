"""Whose fault a missing secret is: the user's values, the chart's templates or an operator's."""

import json
import shlex
from dataclasses import dataclass

from kindpull._check.helm.assignments import format_key
from kindpull._check.helm.keys import Key
from kindpull._check.options import Options
from kindpull._check.release import Release
from kindpull._check.renaming import mentions
from kindpull._check.resources import Resource
from kindpull._check.trees import strings
from kindpull._check.trial.record import Record


@dataclass(frozen=True)
class Advice:
    cause: str
    fix: str


class Advisor:
    def __init__(self, release: Release, options: Options, record: Record, *, ask: bool) -> None:
        """Without `ask` Helm is not run again, and nothing is said about keys."""
        self._release, self._record, self._ask = release, record, ask
        self.secrets = options.secrets
        self._name = options.secrets[0].name

    def on_values(self, workload: Resource) -> Advice | None:
        """Advice for the user, if the chart has a key for this workload and they misused it."""
        chart = self._release.chart_of(workload)
        keys = self._keys_reaching(workload)
        if chart is None or not keys:
            return None
        names = [self._name, f"{self._name}-rotated"]
        for key in keys:
            value = chart.value_of(key)
            if mentions(value, names):
                if _outline(value) == _outline(key.shape.holding("")):
                    return None
                cause = f"The chart wants {format_key(key.path)} as {key.shape.value}."
                return Advice(cause, self._set(key))
        to_name = f" to {self._name}" if chart.value_of(keys[0]) else ""
        cause = f"You did not set {format_key(keys[0].path)}{to_name}, which reaches this pod."
        return Advice(cause, self._set(keys[0]))

    def on_missing_secret(self, workload: Resource) -> Advice:
        if advice := self.on_values(workload):
            return advice
        if workload.ref in self._record.created:
            return self._on_operand()
        in_chart = self._ask and workload.origin.chart and not self._keys_reaching(workload)
        return Advice(
            "No key of the chart's values reaches this pod." if in_chart else "",
            self.copy_from_sibling(workload),
        )

    def copy_from_sibling(self, workload: Resource) -> str:
        good = [
            each.workload
            for each in self._record.probes
            if each.pulled and each.secrets and not each.missing_secrets
            if each.workload.ref not in self._record.created and each.workload.ref != workload.ref
            if each.workload.origin.chart == workload.origin.chart
        ]
        if good:
            # A template of the same subchart reads the same values.
            subchart = workload.origin.template.rpartition("templates/")[0]
            near = (e for e in good if e.origin.template.startswith(f"{subchart}templates/"))
            sibling = next(near, good[0])
            same_file = sibling.origin.label == workload.origin.label
            model = sibling.ref if same_file else sibling.origin.label
            return f"Give this pod spec the imagePullSecrets that {model} has."
        if workload.origin.chart:
            return "Add imagePullSecrets to this pod spec, taken from a key of the values."
        return f"Add imagePullSecrets: [{{name: {self._name}}}] to this pod spec."

    def _on_operand(self) -> Advice:
        fix = "Have the operator pass its pull secrets on to the pods that it creates."
        for chart in self._release.charts if self._ask else ():
            for key in chart.keys:
                if key.is_passed_on and not chart.value_of(key):
                    cause = f"You did not set {format_key(key.path)}, which an operator may read."
                    return Advice(cause, f"{self._set(key)} If that is not enough: {fix}")
        return Advice("", fix)

    def _keys_reaching(self, workload: Resource) -> list[Key]:
        chart = self._release.chart_of(workload)
        keys = chart.keys if chart and self._ask else []
        reaching = (key for key in keys if (workload.kind, workload.origin) in key.reaches)
        return sorted(reaching, key=lambda key: -len(key.reaches))

    def _set(self, key: Key) -> str:
        value = key.shape.holding(self._name)
        ((inner, _),) = strings(value)
        assignment = shlex.quote(f"{format_key((*key.path, *inner))}={self._name}")
        return f"Set it to {json.dumps(value)}, as with --set {assignment}."


def _outline(value: object) -> set[tuple[type, ...]]:
    return {tuple(map(type, path)) for path, _ in strings(value)}
