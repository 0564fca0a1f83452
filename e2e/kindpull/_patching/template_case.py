"""A finding on an object that a chart's templates wrote, and the changes that those allow."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from kindpull._analysis.findings.advice import unread_keys
from kindpull._charts.candidates import Shape
from kindpull._charts.configured import ConfiguredChart
from kindpull._objects.pods import PodTemplate, is_workload
from kindpull._objects.resources import Resource
from kindpull._objects.trees import KeyPath, dig, strings
from kindpull._patching.case import Case, Change
from kindpull._patching.template_fields import FIELD, Field, Passage, Templates
from kindpull._patching.template_habits import copied, for_its_own_component, models_for, written
from kindpull._patching.template_places import Place, places_of

_MOST_PLACES = 3


@dataclass(frozen=True)
class TemplateCase:
    case: Case
    chart: ConfiguredChart
    owner: Resource

    @functools.cached_property
    def templates(self) -> Templates:
        return Templates(self.chart.chart)

    @functools.cached_property
    def pod(self) -> PodTemplate | None:
        return PodTemplate.of(self.owner) if is_workload(self.owner) else self.case.template

    @functools.cached_property
    def places(self) -> list[Place]:
        return places_of(self.templates, self.owner, self.pod)[:_MOST_PLACES]

    @functools.cached_property
    def account_places(self) -> list[Place]:
        """Those of the ServiceAccount that the pod runs as, if this chart writes it."""
        return [
            place
            for each in self.case.advisor.outcomes.resources
            if self.pod and each.is_a("ServiceAccount")
            if (each.namespace, each.name) == self.pod.runs_as
            if each.origin.chart == self.owner.origin.chart
            for place in places_of(self.templates, each, None)[:1]
        ]

    @property
    def awaits_a_value(self) -> bool:
        """A key of the chart would give the pod its secrets, and the user has set none such."""
        keys = [k for k in self.chart.all_keys() if self.pod and self.pod.place in k.reaches]
        return bool(keys) and not any(_shape_of(self.chart.value_of(each)) for each in keys)

    def fields_of(self, place: Place) -> list[Field]:
        """Return those that the place has already, itself or through a helper."""
        found = [each for each in self.templates.fields_within(place.document) if place.holds(each)]
        inner = place.document.outline.beneath(place.parent) if place.parent else ()
        calls = [each for each in inner if each.is_printed and each.column <= place.column]
        for helper in self.templates.reached_from(Passage("", place.document.outline, calls))[1:]:
            fields = self.templates.fields_within(helper)
            found = found or [each for each in fields if each.key == place.key and not each.parent]
        return found

    def models(self, place: Place) -> list[Field]:
        outcomes = self.case.advisor.outcomes
        pods = [each.template for each in outcomes.pods if each.pulled and each.secrets]
        accounts = {each.runs_as for each in pods if not each.identity.secrets}
        lenders = (r for r in outcomes.resources if r.is_a("ServiceAccount"))
        working = {each.owner.origin.template for each in pods if each.identity.secrets}
        working |= {r.origin.template for r in lenders if (r.namespace, r.name) in accounts}
        return models_for(self.templates, place, working)

    def habits(self, place: Place) -> Iterator[str]:
        """Yield each way in which the chart would give this place its secrets, once."""
        own, seen = self.fields_of(place), set[tuple[str, ...]]()
        for copy in (t for e in self.models(place) if e not in own for t in copied(e, place)):
            for text in (for_its_own_component(self.templates, copy, place), copy):
                if (words := tuple(text.split())) not in seen:
                    seen.add(words)
                    yield text

    def from_filled_keys(self, place: Place) -> Iterator[str]:
        for key, shape in self.filled_keys(place.document):
            yield written(self.templates, key, shape, place)

    def filled_keys(self, passage: Passage) -> list[tuple[KeyPath, Shape]]:
        """Return the keys that name a secret, as the passage's own chart or subchart sees them."""
        scope, chart = self.templates.part_of(passage.label).scope, self.chart
        keys = sorted(chart.all_keys(), key=lambda each: -len(each.reaches))
        values = {each.path: chart.value_of(each) for each in keys if not each.makes_a_secret}
        unread = (each for each in unread_keys(chart) if each[-1] in (FIELD, "pullSecrets"))
        values |= {each: dig(chart.given.tree, *each) for each in unread}
        return [
            (path if path[0] == "global" else path[len(scope) :], shape)
            for path, value in values.items()
            if path[0] == "global" or path[: len(scope)] == scope
            if all(str(step).isidentifier() for step in path[len(scope) :])
            if (shape := _shape_of(value))
        ]

    def change(self, passage: Passage, texts: Mapping[int, str]) -> Iterator[Change]:
        """Yield the change that gives lines these texts, if the file is the user's."""
        file, text = self.chart.chart.file(passage.label), passage.outline.changed(texts)
        if file and text != passage.outline.source == self.case.read(file):
            yield {file: text}

    def add(self, place: Place, text: str, instead: Iterable[Field] = ()) -> Iterator[Change]:
        texts = {line.number: "" for each in instead for line in each.lines}
        above = texts.get(place.after.number, place.after.text)
        above += "\n" * (not above.endswith("\n") and bool(above))
        return self.change(place.document, texts | {place.after.number: above + text})

    def replace(self, field: Field, text: str) -> Iterator[Change]:
        texts = {each.number: "" for each in field.lines}
        return self.change(field, texts | {field.lines[0].number: text})


def _shape_of(value: object) -> Shape | None:
    def outline(tree: object) -> set[tuple[type, ...]]:
        return {tuple(map(type, path)) for path, name in strings(tree) if name}

    return next((each for each in Shape if outline(each.holding("name")) == outline(value)), None)
