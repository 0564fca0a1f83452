"""The pods whose own login has brought an image to their nodes."""

import functools
import operator
from collections import defaultdict
from dataclasses import dataclass, field

from kindpull._analysis.diagnosis import Diagnosis
from kindpull._audit.logins import AssumedLogins, ImageUse
from kindpull._audit.population import PodGroup, Population
from kindpull._objects.images import Reference, parsed


@dataclass
class Pullers:
    """Of one image."""

    groups: list[PodGroup] = field(default_factory=list)
    """Each but the first is on a node that those before it are not."""
    nodes: int = 0
    _records: dict[tuple[str, str], int] = field(default_factory=dict)
    """The nodes that have recorded a repository with a login's hash."""

    def add(self, group: PodGroup, diagnosis: Diagnosis) -> None:
        self.groups += [group] * bool(group.nodes & ~self.nodes or not self.groups)
        self.nodes |= group.nodes
        for key in _record_keys(diagnosis):
            self._records[key] = self._records.get(key, 0) | group.nodes

    def nearest(self, nodes: int) -> PodGroup:
        sharing = (each for each in self.groups if each.nodes & nodes)
        return next(sharing) if self.nodes & nodes else self.groups[0]

    def have_recorded(self, diagnosis: Diagnosis, nodes: int) -> bool:
        """One of a pod's logins, on each of its nodes where they have pulled."""
        found = [self._records[key] for key in _record_keys(diagnosis) if key in self._records]
        return bool(found) and not nodes & self.nodes & ~functools.reduce(operator.or_, found)


class PullHistory:
    """The kubelet keeps its records by an image's ID, so any name of the image leads to them."""

    def __init__(self, population: Population, logins: AssumedLogins) -> None:
        self._population, self._logins = population, logins
        self._pullers: dict[Reference | str, Pullers] = defaultdict(Pullers)
        for shape, group in population.groups.items():
            pod, namespace = logins.as_it_runs(shape.identity), shape.identity.namespace
            for each, state, digest, _ in logins.uses(group):
                reference = parsed(each.image)
                if not (reference and state.is_on_the_node) or each.pull_policy == "Never":
                    continue
                diagnosis = logins.diagnose(pod, namespace, each.image, each.pull_policy)
                if diagnosis.would_pull:
                    self._pullers[reference].add(group, diagnosis)
                    if digest:
                        self._pullers[digest].add(group, diagnosis)

    def pullers(self, use: ImageUse) -> Pullers | None:
        reference = Reference.parse(use.container.image)
        return self._pullers.get(use.digest or reference.digest) or self._pullers.get(reference)

    def may_have_unseen_pullers(self, image: str) -> bool:
        return self._population.is_narrowed or Reference.parse(image) in self._of_templates

    @functools.cached_property
    def _of_templates(self) -> set[Reference]:
        """What a CronJob, say, pulls with a login, though its pods are gone."""
        return {
            reference
            for owner in self._population.owners.values()
            if (pod := self._logins.next_pod(owner.identity))
            for each in owner.containers
            if each.pull_policy != "Never" and (reference := parsed(each.image))
            if self._logins.diagnose(pod, owner.ref.namespace, each.image, "").would_pull
        }


def _record_keys(diagnosis: Diagnosis) -> list[tuple[str, str]]:
    return [(Reference.parse(diagnosis.image).repository, each) for each in diagnosis.accepted]
