"""Gathers pods and templates under their top owners."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from kindpull._audit.population import PodGroup, Population
from kindpull._audit.records import OwnerRecord, PodShape
from kindpull._objects.pods import MAKES_PODS_THROUGH
from kindpull._objects.resources import Ref

_REVISIONS = ("ReplicaSet", "ReplicationController")


@dataclass
class LiveWorkload:
    ref: Ref
    release: str = ""
    makers: dict[OwnerRecord | None, list[PodGroup]] = field(default_factory=dict)
    """Each template with its live pods. None holds those whose template is not known."""

    @property
    def has_pods(self) -> bool:
        return any(self.makers.values())


def live_workloads(population: Population) -> list[LiveWorkload]:
    found: dict[Ref, LiveWorkload] = {}

    def place(chain: list[Ref], release: str) -> tuple[LiveWorkload, OwnerRecord | None]:
        workload = found.setdefault(chain[-1], LiveWorkload(chain[-1]))
        records = [population.owners.get(each) for each in chain]
        releases = (each.release for each in reversed(records) if each)
        workload.release = workload.release or next(filter(None, releases), release)
        repeats = len(chain) > 1 and MAKES_PODS_THROUGH.get(chain[1].kind) == chain[0].kind
        return workload, (records[1] if repeats else None) or records[0]

    for shape, group in population.groups.items():
        if not shape.is_over:
            workload, maker = place(_owners_of(shape, population), shape.release)
            workload.makers.setdefault(maker, []).append(group)
    with_pods = {each.owner for each in population.groups if not each.is_over}
    newest_first = sorted(population.owners.values(), key=lambda e: e.recency, reverse=True)
    for record in (each for each in newest_first if not each.is_over):
        workload, maker = place(list(_upwards(record.ref, population)), "")
        is_history = record.owner and record.ref.kind in _REVISIONS and workload.makers
        is_idle_job = (
            record.ref.kind == "Job" and record.ref not in with_pods
        )  # it is suspended, say
        if (maker is record and not is_history) or is_idle_job:
            workload.makers.setdefault(record, [])
    in_order = sorted(found, key=lambda ref: (ref.namespace, ref.kind, ref.name))
    return [found[ref] for ref in in_order if found[ref].makers]


def _owners_of(pod: PodShape, population: Population) -> list[Ref]:
    """A ReplicaSet that was not read still tells its Deployment by its name."""
    owner, suffix = pod.owner, f"-{pod.template_hash}"
    is_unread = owner.kind == "ReplicaSet" and owner not in population.owners
    if is_unread and owner.name.endswith(suffix):
        deployment = Ref("Deployment", owner.namespace, owner.name.removesuffix(suffix))
        return [owner, *_upwards(deployment, population)]
    return list(_upwards(owner, population))


def _upwards(start: Ref | None, population: Population) -> Iterator[Ref]:
    seen = set()
    while start and start not in seen:
        seen.add(start)
        yield start
        start = record.owner if (record := population.owners.get(start)) else None
