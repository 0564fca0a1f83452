"""Whether a node's cache has been hiding a denial."""

from collections.abc import Hashable

from kindpull._analysis.outcomes import Outcomes, PodResult
from kindpull._objects.images import Reference
from kindpull._objects.pods import Container
from kindpull._objects.resources import Ref
from kindpull._report.model import Status


class CacheMasking:
    def __init__(self, outcomes: Outcomes) -> None:
        self._bringers: dict[tuple[bool, str], dict[Hashable, Ref]] = {}
        for pod in outcomes.pods:
            for container, pull in pod.pulls.items():
                if pull.status is Status.OK:
                    bringers = self._bringers.setdefault(_key(pod, container), {})
                    bringers[pod.template.id] = pod.template.owner.ref
        for pod in outcomes.pods:
            for container in pod.denied:  # what pulls only some of the time is no help
                self._bringers.get(_key(pod, container), {}).pop(pod.template.id, None)

    def masked_by(self, pod: PodResult) -> Ref | None:
        """Another workload that brings a denied image to the node. `Always` uses no cache."""
        others = (
            ref
            for container in pod.denied
            if container.pull_policy != "Always"
            for ref in self._bringers.get(_key(pod, container), {}).values()
        )
        return next(others, None)


def _key(pod: PodResult, container: Container) -> tuple[bool, str]:
    return pod.phase.rotated, str(Reference.parse(container.image))
