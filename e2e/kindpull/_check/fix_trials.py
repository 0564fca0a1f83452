"""Tries a fix before it is recommended, by rendering with it and predicting the whole plan."""

import itertools
from collections.abc import Hashable
from dataclasses import replace

from kindpull._analysis.outcomes import Outcomes
from kindpull._analysis.release_secrets import ReleaseSecrets
from kindpull._charts.configured import ConfiguredChart
from kindpull._charts.keys import SecretKey
from kindpull._check.execution import execute_plan
from kindpull._check.plan import life_cycle, operations_for, prepare
from kindpull._check.revisions import Revisions
from kindpull._executors.predict.executor import Predictor
from kindpull._host.errors import UsageError
from kindpull._objects.pods import PodTemplate
from kindpull._objects.pull_secrets import SecretName


class FixTrials:
    def __init__(self, revisions: Revisions, secrets: ReleaseSecrets) -> None:
        self._release = secrets.release.with_options(images=(), rotate=False)
        self._revisions = revisions
        self._secrets = replace(secrets, release=self._release, old=None)
        self._results: dict[Hashable, set[Hashable]] = {}

    def pulls_with(self, chart: ConfiguredChart, key: SecretKey, template: PodTemplate) -> bool:
        """Tell whether the pod pulls with this key set, and the secret in its namespace."""
        trial = chart.chart.path, key.path, template.namespace
        if trial not in self._results:
            self._results[trial] = self._places_that_pull(chart, key, template.namespace)
        return template.place in self._results[trial]

    def _places_that_pull(
        self, chart: ConfiguredChart, key: SecretKey, namespace: str
    ) -> set[Hashable]:
        choice, predictor = self._secrets, Predictor(self._release.options)
        name = choice.own_name(namespace) or choice.key_name
        secrets = list(dict.fromkeys([*choice.by_hand, SecretName(namespace, name)]))
        fixed = replace(chart, values=chart.values.setting({key.path: key.shape.holding(name)}))
        charts = [
            (fixed if each is chart else each).against(predictor.target)
            for each in self._revisions.charts
        ]
        revisions = replace(self._revisions, charts=charts, secrets=secrets)
        choice = replace(choice, by_hand=secrets)
        life = life_cycle(revisions, choice, operations_for(choice))
        plan = itertools.chain(prepare(choice), life)
        try:
            pods = Outcomes(list(execute_plan(plan, predictor, live=False))).pods
        except UsageError:
            return set()
        failing = {each.template.place for each in pods if not each.pulled}
        return {each.template.place for each in pods} - failing
