"""Tries a fix before it is recommended, by rendering with it and predicting the whole plan."""

import itertools
from collections.abc import Hashable
from dataclasses import replace

from kindpull._analysis.outcomes import Outcomes
from kindpull._charts.configured import ConfiguredChart
from kindpull._charts.keys import SecretKey
from kindpull._check.execution import execute_plan
from kindpull._check.options import Options
from kindpull._check.plan import life_cycle, prepare
from kindpull._check.predict.executor import Predictor
from kindpull._check.release import Release
from kindpull._check.sources import Sources
from kindpull._host.errors import UsageError
from kindpull._host.settings import Settings
from kindpull._objects.pods import PodTemplate
from kindpull._objects.pull_secrets import SecretName


class FixTrials:
    def __init__(
        self, release: Release, sources: Sources, options: Options, settings: Settings
    ) -> None:
        self._release, self._sources, self._settings = release, sources, settings
        self._options = replace(options, images=(), rotate=False)
        self._results: dict[Hashable, set[Hashable]] = {}

    def pulls_with(self, chart: ConfiguredChart, key: SecretKey, template: PodTemplate) -> bool:
        """With this key set too, and the secret in the pod's namespace."""
        trial = chart.chart.path, key.path, template.namespace
        if trial not in self._results:
            self._results[trial] = self._places_that_pull(chart, key, template.namespace)
        return template.place in self._results[trial]

    def _places_that_pull(
        self, chart: ConfiguredChart, key: SecretKey, namespace: str
    ) -> set[Hashable]:
        choice, predictor = self._sources.secrets, Predictor(self._options, self._settings)
        secrets = list(dict.fromkeys([*choice.by_hand, SecretName(namespace, choice.name)]))
        fixed = replace(
            chart, values=chart.values.setting({key.path: key.shape.holding(choice.name)})
        )
        charts = [
            (fixed if each is chart else each).against(predictor.target)
            for each in self._release.charts
        ]
        release = replace(self._release, charts=charts, secrets=secrets)
        sources = replace(self._sources, secrets=replace(choice, by_hand=secrets))
        plan = itertools.chain(
            prepare(sources, self._options), life_cycle(release, sources, self._options)
        )
        try:
            pods = Outcomes(list(execute_plan(plan, predictor, live=False))).pods
        except UsageError:
            return set()
        failing = {each.template.place for each in pods if not each.pulled}
        return {each.template.place for each in pods} - failing
