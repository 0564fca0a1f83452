"""Every pod template that a set of objects holds."""

from collections.abc import Hashable, Iterable, Sequence

from kindpull._objects.pods import PodTemplate, is_workload, secret_names
from kindpull._objects.resources import Ref, Resource


def pod_templates(resources: Iterable[Resource]) -> list[PodTemplate]:
    return [PodTemplate.of(each) for each in resources if is_workload(each)]


def pull_settings(resources: Sequence[Resource]) -> dict[PodTemplate, Hashable]:
    """For each template, all that these objects say about its pulls."""
    lent = {r.ref: secret_names(r.body) for r in resources if r.is_a("ServiceAccount")}
    return {
        each: (
            each.pull_settings,
            lent.get(Ref("ServiceAccount", each.namespace, each.identity.account), ()),
        )
        for each in pod_templates(resources)
    }
