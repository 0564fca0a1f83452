"""The pods whose own login has brought an image to their nodes."""

from dataclasses import dataclass, field

from kindpull._audit.logins import AssumedLogins
from kindpull._audit.population import PodGroup, Population
from kindpull._objects.images import Reference, parsed


@dataclass
class Pullers:
    """Of one image."""

    groups: list[PodGroup] = field(default_factory=list)
    """Each but the first is on a node that those before it are not."""
    nodes: int = 0
    hashes: set[str] = field(default_factory=set)

    def nearest(self, nodes: int) -> PodGroup:
        sharing = (each for each in self.groups if each.nodes & nodes)
        return next(sharing) if self.nodes & nodes else self.groups[0]


def find_pullers(population: Population, logins: AssumedLogins) -> dict[Reference, Pullers]:
    found: dict[Reference, Pullers] = {}
    for shape, group in population.groups.items():
        pod, namespace = logins.as_it_runs(shape.identity), shape.identity.namespace
        for each, state in logins.states(shape):
            reference = parsed(each.image)
            if not (reference and state.is_on_the_node) or each.pull_policy == "Never":
                continue
            diagnosis = logins.diagnose(pod, namespace, each.image, each.pull_policy)
            if diagnosis.would_pull:
                pullers = found.setdefault(reference, Pullers())
                pullers.groups += [group] * bool(group.nodes & ~pullers.nodes or not pullers.groups)
                pullers.nodes |= group.nodes
                pullers.hashes |= diagnosis.accepted
    return found
