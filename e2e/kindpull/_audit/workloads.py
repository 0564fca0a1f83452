"""Groups pods and pod templates under their top-level owners."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from kindpull._audit.records import OwnerRecord, PodShape
from kindpull._audit.snapshot import ClusterSnapshot, PodGroup
from kindpull._objects.pods import MAKES_PODS_THROUGH
from kindpull._objects.resources import Ref

_REVISION_KINDS = ("ReplicaSet", "ReplicationController")


@dataclass
class LiveWorkload:
    ref: Ref
    release: str = ""
    pods_by_owner: dict[OwnerRecord | None, list[PodGroup]] = field(default_factory=dict)
    """Each owner has its live pods. The key None has the pods whose template is not known."""

    @property
    def has_pods(self) -> bool:
        return any(self.pods_by_owner.values())


def live_workloads(snapshot: ClusterSnapshot) -> list[LiveWorkload]:
    found: dict[Ref, LiveWorkload] = {}

    def find_workload(chain: list[Ref], release: str) -> tuple[LiveWorkload, OwnerRecord | None]:
        workload = found.setdefault(chain[-1], LiveWorkload(chain[-1]))
        records = [snapshot.owners.get(each) for each in chain]
        releases = (each.release for each in reversed(records) if each)
        workload.release = workload.release or next(filter(None, releases), release)
        copies_template = len(chain) > 1 and MAKES_PODS_THROUGH.get(chain[1].kind) == chain[0].kind
        return workload, (records[1] if copies_template else None) or records[0]

    for shape, group in snapshot.groups.items():
        if not shape.is_finished:
            workload, owner = find_workload(_pod_owners(shape, snapshot), shape.release)
            workload.pods_by_owner.setdefault(owner, []).append(group)
    with_pods = {each.owner for each in snapshot.groups if not each.is_finished}
    newest_first = sorted(snapshot.owners.values(), key=lambda e: e.recency, reverse=True)
    for record in (each for each in newest_first if not each.is_finished):
        workload, owner = find_workload(list(_owner_chain(record.ref, snapshot)), "")
        is_old_revision = (
            record.owner and record.ref.kind in _REVISION_KINDS and workload.pods_by_owner
        )
        is_idle_job = record.ref.kind == "Job" and record.ref not in with_pods
        if (owner is record and not is_old_revision) or is_idle_job:
            workload.pods_by_owner.setdefault(record, [])
    in_order = sorted(found, key=lambda ref: (ref.namespace, ref.kind, ref.name))
    return [found[ref] for ref in in_order if found[ref].pods_by_owner]


def _pod_owners(pod: PodShape, snapshot: ClusterSnapshot) -> list[Ref]:
    """Return a pod's owners. The name of an unread ReplicaSet still gives its Deployment."""
    owner, suffix = pod.owner, f"-{pod.template_hash}"
    is_unread = owner.kind == "ReplicaSet" and owner not in snapshot.owners
    if is_unread and owner.name.endswith(suffix):
        deployment = Ref("Deployment", owner.namespace, owner.name.removesuffix(suffix))
        return [owner, *_owner_chain(deployment, snapshot)]
    return list(_owner_chain(owner, snapshot))


def _owner_chain(start: Ref | None, snapshot: ClusterSnapshot) -> Iterator[Ref]:
    seen = set()
    while start and start not in seen:
        seen.add(start)
        yield start
        start = record.owner if (record := snapshot.owners.get(start)) else None
