"""Proposes changes to the values that the user gives a chart."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from kindpull._charts.candidates import Shape
from kindpull._charts.configured import ConfiguredChart
from kindpull._charts.keys import SecretKey
from kindpull._charts.values import load_values
from kindpull._config.options import InlineValues
from kindpull._host.documents import as_yaml
from kindpull._host.errors import UsageError
from kindpull._objects.inventory import pod_templates
from kindpull._objects.pods import PodTemplate
from kindpull._objects.trees import mapping, mappings, text
from kindpull._patching import values_places
from kindpull._patching.case import Case, Change, Proposer
from kindpull._patching.secret_names import SecretChoice
from kindpull._patching.values_edits import ChartValues, holding
from kindpull._patching.yaml_place import places_in
from kindpull._sources import helm
from kindpull._sources.kustomize_charts import chart_of

_USUAL_KEY = "imagePullSecrets"


def changes(case: Case) -> Iterator[Change]:
    if not (owner := case.owner) or owner.origin.by_operator:
        return
    choice = SecretChoice(case, owner, case.template)
    with contextlib.suppress(UsageError):
        for each in _of_the_release(choice) if case.chart else _of_helm_charts(choice):
            yield from filter(None, each.changes())


def beside_a_new_key(case: Case, templates: Proposer) -> Iterator[Change]:
    """Yield each change that has a template read the usual key, with that key set."""
    if not (case.chart and case.template and case.owner) or case.release.sets_keys:
        return
    choice, label = SecretChoice(case, case.owner, case.template), case.owner.origin.template
    parts = (each for each in case.chart.chart.parts if label.startswith(each.label))
    scope = max(parts, key=lambda each: len(each.label)).scope
    key = SecretKey((*scope, _USUAL_KEY), Shape.OBJECTS, frozenset(), False, False)
    for own, names in zip(_of_the_release(choice), choice.additions(), strict=False):
        for change in templates(case):
            if any(f".Values.{_USUAL_KEY}" in each for each in change.values()):
                for place in own.places_for(key, names)[:1]:
                    edited = replace(place, text=change.get(place.file, place.text))
                    yield {**change, **edited.setting(key.path, holding(key.shape, names)).change}


def _of_the_release(choice: SecretChoice) -> Iterator[ChartValues]:
    case = choice.case
    if chart := case.chart:
        path = chart.chart.path
        own = None if case.release.remote_charts else path / "values.yaml"
        yield ChartValues(
            choice,
            chart,
            list(values_places.of_the_release(case, path)),
            list(values_places.of_a_file(case, own)),
            choice.template.place if choice.template else None,
            {each.template.place for each in case.advisor.outcomes.pods if each.denied},
        )


def _of_helm_charts(choice: SecretChoice) -> Iterator[ChartValues]:
    """kustomize has rendered these, so each chart is read again to find its keys."""
    case, owner, options = choice.case, choice.owner, choice.case.release.options
    for whole in places_in(case, owner.origin.file):
        home = whole.file.parent / (text(whole.data, "helmGlobals", "chartHome") or "charts")
        for number, entry in enumerate(mappings(whole.data, "helmCharts")):
            places = list(values_places.of_a_helm_chart(case, whole.at("helmCharts", number)))
            given = (InlineValues(str(e.file), as_yaml(mapping(e.tree))) for e in places)
            (renderer,) = helm.SOURCE.reads(chart_of(entry, home, options), options).charts
            chart = ConfiguredChart.as_given(renderer, load_values(given, ()), ())
            pods = [each for each in pod_templates(chart.render()) if each.owner.kind == owner.kind]
            for pod in pods:
                if choice.template and _containers(pod) & _containers(choice.template):
                    yield ChartValues(choice, chart, places, (), pod.place, {e.place for e in pods})
                    break


def _containers(template: PodTemplate) -> set[str]:
    """The names of its containers, which kustomize leaves as they are."""
    return {each.name for each in template.containers}
