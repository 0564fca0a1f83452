"""Whose fault a missing secret is: the user's values, the chart's templates or an operator's."""

import functools
import json
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kindpull._analysis.findings.siblings import Siblings
from kindpull._analysis.outcomes import Outcomes, PodResult
from kindpull._analysis.privacy import ImagePrivacy
from kindpull._analysis.release_secrets import ReleaseSecrets
from kindpull._analysis.secrets import Existence, nearly_match
from kindpull._charts.candidates import concerns_pull_secrets
from kindpull._charts.configured import ConfiguredChart
from kindpull._charts.keys import SecretKey
from kindpull._charts.render import RenderError
from kindpull._objects.pods import PodTemplate
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.resources import is_dns_subdomain
from kindpull._objects.trees import KeyPath, Tree, dig, format_key, last_key, strings

_MOST_TRIALS = 3
_ANY_NAME = "YOUR-SECRET"
_FOR_AUTHORS = "If you wrote the chart, --find-keys asks whether its keys can reach every pod."

Trial = Callable[[ConfiguredChart, SecretKey, PodTemplate], bool]
"""Tells whether a pod would pull with a key set."""


@dataclass(frozen=True)
class Advice:
    cause: str
    fix: str


@dataclass(frozen=True)
class Advisor:
    outcomes: Outcomes
    pull_secrets: ReleaseSecrets
    privacy: ImagePrivacy
    charts: Sequence[ConfiguredChart] = ()
    tries: Trial | None = None
    """Without it, nothing is said about keys."""

    @functools.cached_property
    def secrets(self) -> Sequence[SecretName]:
        """The secrets that users create by hand."""
        return [
            *self.pull_secrets.by_hand,
            *self.pull_secrets.also_by_hand(self.outcomes.renderings),
        ]

    @property
    def given_values(self) -> Tree | None:
        return self.charts[0].given.tree if self.charts else None

    def on_values(self, template: PodTemplate) -> Advice | None:
        """Return advice for the user, if the chart has a key for this pod and they misused it."""
        chart, keys = self._chart_of(template), self._keys_reaching(template)
        if chart is None or self.tries is None or not keys:
            return None
        if filled := [key for key in keys if _names_in(chart.value_of(key))]:
            keys = [
                k for k in filled if _outline(chart.value_of(k)) != _outline(k.shape.holding(""))
            ]
        if not keys:
            return None
        working = next((k for k in keys[:_MOST_TRIALS] if self.tries(chart, k, template)), None)
        key, unread = working or keys[0], unread_keys(chart)
        lines = [f"You did not set {format_key(key.path)}, which reaches this pod."]
        if filled:
            lines = [f"The chart wants {format_key(key.path)} as {key.shape.value}."]
        lines += (f"You set {format_key(each)}, which the chart does not read." for each in unread)
        if not working:
            more = " and give the chart a login for it" if key.makes_a_secret else ""
            guess = f"A guess, since that alone was tried and is not enough: set it{more}."
            return Advice("\n".join(lines), guess)
        # Text by itself under such a key may be a login, so only a list's names are quoted.
        tried = [chart.value_of(key), *(dig(chart.given.tree, *each) for each in unread)]
        listed = (name for each in tried if isinstance(each, list) for name in _names_in(each))
        name = next(filter(is_dns_subdomain, listed), "") or self._name_for(template)
        if not (
            self.pull_secrets.release.sets_keys
            or self.pull_secrets.release.parent
            or unread
            or filled
        ):
            lines += [_FOR_AUTHORS] * (name == _ANY_NAME)
        return Advice("\n".join(lines), self._set(key, name) + self._create_in(template, name))

    def on_missing_secret(self, pod: PodResult) -> Advice:
        template, origin = pod.template, pod.template.owner.origin
        if advice := self.on_values(template):
            return advice
        if origin.by_operator:
            return self._on_operand(template)
        in_chart = self.tries and origin.chart and not self._keys_reaching(template)
        cause = "No key of the chart's values reaches this pod." if in_chart else ""
        if sibling := self._siblings.model_for(pod):
            is_beside = sibling.owner.origin.label == origin.label
            model = sibling.name if is_beside else sibling.owner.origin.label
            return Advice(cause, f"Give this pod spec the imagePullSecrets that {model} has.")
        name = self._name_for(template)
        if template.secrets_field:
            fix = f"List {name} in {template.secrets_field}."
        elif origin.chart:
            fix = "Add imagePullSecrets to this pod spec, taken from a key of the values."
        else:
            fix = f"Add imagePullSecrets: [{{name: {name}}}] to this pod spec."
        return Advice(cause, fix + self._create_in(template, name))

    @functools.cached_property
    def _siblings(self) -> Siblings:
        return Siblings(self.outcomes, self.secrets)

    def _name_for(self, template: PodTemplate) -> str:
        return self.pull_secrets.own_name(template.namespace) or _ANY_NAME

    def _create_in(self, template: PodTemplate, name: str) -> str:
        secret = SecretName(template.namespace, name)
        is_missing = self.pull_secrets.known.existence(secret) is Existence.MISSING
        if not is_missing or (self.pull_secrets.release.sets_keys and name == _ANY_NAME):
            return ""
        flag = f"--secret {secret.namespace}/{name}"
        return f' Create that secret in "{secret.namespace}". If that is done by hand, pass {flag}.'

    def _on_operand(self, template: PodTemplate) -> Advice:
        """Only the operator could show that a key works, so the likeliest one is a guess."""
        fix = "Have the operator pass its pull secrets on to the pods that it creates."
        unset = [
            (chart.likeness(key, template), key)
            for chart in (self.charts if self.tries else ())
            for key in chart.all_keys()
            if key.is_passed_on and not chart.value_of(key)
        ]
        if not unset:
            return Advice("", fix)
        _, key = max(unset, key=lambda pair: pair[0])
        cause = f"You did not set {format_key(key.path)}, which an operator may read."
        return Advice(
            cause,
            f"A guess: {self._set(key, self._name_for(template))} If that is not enough: {fix}",
        )

    def _chart_of(self, template: PodTemplate) -> ConfiguredChart | None:
        return next((c for c in self.charts if c.chart.path == template.owner.origin.chart), None)

    def _keys_reaching(self, template: PodTemplate) -> list[SecretKey]:
        chart = self._chart_of(template)
        keys = chart.all_keys() if chart and self.tries else []
        reaching = (key for key in keys if template.place in key.reaches)
        return sorted(reaching, key=lambda k: (k.makes_a_secret, -len(k.reaches), len(k.path)))

    def _set(self, key: SecretKey, name: str) -> str:
        value, holder = key.shape.holding(name), self.pull_secrets.release.holder
        if holder:
            return f"Set it to {json.dumps(value)} in the values of the {holder.kind}."
        ((inner, _),) = strings(value)
        assignment = shlex.quote(f"{format_key((*key.path, *inner))}={name}")
        return f"Set it to {json.dumps(value)}, as with --set {assignment}."


def unread_keys(chart: ConfiguredChart) -> list[KeyPath]:
    """Return the user's keys that are named like a pull secret's, and that land nowhere."""
    known = [key.path for key in chart.all_keys()]
    try:
        rendered = {value for each in chart.render() for _, value in strings(each.body)}
    except RenderError:
        return []
    found: dict[KeyPath, None] = {}
    for path, value in strings(chart.given.tree):
        words = [(n, step) for n, step in enumerate(path, 1) if isinstance(step, str)]
        alike = (n for n, word in words if _is_like_a_key(word, known))
        is_known = any(path[: len(each)] == each for each in known)
        if value and not is_known and (length := next(alike, 0)):
            found |= {} if any(value in each for each in rendered) else {path[:length]: None}
    return list(found)


def _is_like_a_key(word: str, known: Sequence[KeyPath]) -> bool:
    names = ("imagePullSecrets", "pullSecrets", *map(last_key, known))
    return concerns_pull_secrets((word,)) or any(nearly_match(word, each) for each in names)


def _names_in(value: object) -> list[str]:
    return [each for _, each in strings(value) if each]


def _outline(value: object) -> set[tuple[type, ...]]:
    return {tuple(map(type, path)) for path, _ in strings(value)}
