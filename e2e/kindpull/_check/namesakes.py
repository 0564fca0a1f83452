"""Which of several accounts or secrets of one name an object would be applied with."""

import functools
import itertools
import sys
from collections.abc import Sequence

from kindpull._objects.resources import Ref, Resource


def by_nearest_namesakes(
    resources: Sequence[Resource],
) -> dict[tuple[Resource, ...], list[Resource]]:
    """Groups objects by the accounts and secrets that they would be applied with.

    Two folders may each define one of the same name. Among equals the last one counts.
    """
    namesakes: dict[Ref, list[Resource]] = {}
    for each in (each for each in resources if each.is_a("ServiceAccount", "Secret")):
        namesakes.setdefault(each.ref, []).insert(0, each)
    rivals = [own for own in namesakes.values() if any(each.body != own[0].body for each in own)]
    groups: dict[tuple[Resource, ...], list[Resource]] = {}
    for each in resources:
        nearest = (max(own, key=functools.partial(_nearness, each)) for own in rivals)
        groups.setdefault(tuple(nearest), []).append(each)
    return groups


def _nearness(one: Resource, other: Resource) -> int:
    """How many folders, and then the file, they share."""
    if one.origin.chart and one.origin.chart == other.origin.chart:  # it is installed as a whole
        return sys.maxsize
    steps = zip(one.origin.label.split("/"), other.origin.label.split("/"), strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], steps))
