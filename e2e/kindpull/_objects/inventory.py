"""Every pod template that a set of objects holds."""

import functools
from collections.abc import Hashable, Iterable, Sequence

from kindpull._objects.chart_references import chart_references
from kindpull._objects.controller_defaults import ControllerDefaults
from kindpull._objects.embedded import embedded_templates
from kindpull._objects.named_images import named_images
from kindpull._objects.pods import PodTemplate, is_workload, secret_names
from kindpull._objects.references import References
from kindpull._objects.resources import Ref, Resource


class Inventory:
    """Of one revision, whose objects may name each other."""

    def __init__(self, resources: Sequence[Resource], installed: Sequence[Resource] = ()) -> None:
        """The objects of other releases, `installed`, may hold a controller's defaults."""
        self._defaults = ControllerDefaults([*installed, *resources])
        self._resources, self._references = resources, References(resources)
        self._templates: dict[Resource, list[PodTemplate]] = {}

    @functools.cached_property
    def templates(self) -> list[PodTemplate]:
        return self.templates_of(self._resources)

    @functools.cached_property
    def listed_secrets(self) -> set[str]:
        """The pull secrets that any pod or ServiceAccount names."""
        accounts = (each.body for each in self._resources if each.is_a("ServiceAccount"))
        lent = {name for each in accounts for name in secret_names(each)}
        return lent | {name for each in self.templates for name in each.identity.secrets}

    def templates_of(self, resources: Iterable[Resource]) -> list[PodTemplate]:
        found = []
        for each in resources:
            if is_workload(each):
                found.append(PodTemplate.of(each))
                continue
            if each not in self._templates:
                embedded = embedded_templates(each, self._references, self._defaults)
                self._templates[each] = [one.as_admitted() for one in embedded]
            found += self._templates[each]
        return found


def pod_templates(resources: Sequence[Resource]) -> list[PodTemplate]:
    return Inventory(resources).templates


def pull_settings(resources: Sequence[Resource]) -> dict[PodTemplate, Hashable]:
    """For each template, all that these objects say about its pulls."""
    lent = {r.ref: secret_names(r.body) for r in resources if r.is_a("ServiceAccount")}
    return {
        each: (
            each.pull_settings,
            lent.get(Ref("ServiceAccount", *each.runs_as), ()),
        )
        for each in pod_templates(resources)
    }


def names_an_image(resources: Sequence[Resource]) -> bool:
    others = (found for r in resources for found in (*chart_references(r), *named_images(r)))
    return bool(pod_templates(resources)) or any(others)
