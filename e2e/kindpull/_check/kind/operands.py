"""Finds the workloads that operators have created."""

from collections.abc import Callable, Iterator

from kindpull._check.kind.snapshot import Snapshot
from kindpull._check.kind.undo_log import UndoLog, ref_of
from kindpull._check.kind.writer import ObjectWriter
from kindpull._kube.api import Api, Object
from kindpull._objects.pods import WORKLOAD_API_VERSIONS, PodTemplate, is_made_by_a_workload
from kindpull._objects.resources import Origin, Ref, Resource
from kindpull._objects.trees import with_value


class Operands:
    def __init__(self, api: Api, writer: ObjectWriter, undo_log: UndoLog, before: Snapshot) -> None:
        self._api, self._writer, self._undo_log = api, writer, undo_log
        self._before = before
        self._origins: dict[Ref, Origin] = {}
        self._templates: dict[Ref, PodTemplate] = {}

    @property
    def templates(self) -> list[PodTemplate]:
        return list(self._templates.values())

    def forget(self) -> None:
        self._templates = {}

    def refresh(self, makers: Callable[[Ref], list[Ref]]) -> list[PodTemplate]:
        """Return those that are new, or whose pull settings have changed."""
        changed = []
        for item in self._new_workloads():
            self._undo_log.delete_later(item)
            named = item
            if prefix := item["metadata"].get("generateName"):  # one of many alike, or soon to be
                named = with_value(item, ("metadata", "name"), prefix.rstrip("-") or prefix)
            ref = ref_of(named)
            if ref not in self._origins:
                label = f"created by {' or '.join(map(str, makers(ref))) or 'an operator'}"
                self._origins[ref] = Origin(label, by_operator=True)
            template = PodTemplate.of(Resource(named, self._origins[ref], ref.namespace))
            earlier = self._templates.get(ref)
            if earlier is None or earlier.pull_settings != template.pull_settings:
                changed.append(template)
            self._templates[ref] = template
        return changed

    def lease_seconds(self) -> int:
        """A new operator pod does nothing until its predecessor's lease has run out."""
        leases = filter(self._before.is_new, self._api.items("coordination.k8s.io/v1", "Lease"))
        return max((int(each["spec"].get("leaseDurationSeconds", 0)) for each in leases), default=0)

    def log_everything_new(self) -> None:
        """Operators make more than workloads, and all of it is to go."""
        self._before.log_changes(self._undo_log)

    def _new_workloads(self) -> Iterator[Object]:
        for kind, api_version in WORKLOAD_API_VERSIONS.items():
            for item in self._api.items(api_version, kind):
                is_going = "deletionTimestamp" in item["metadata"]
                is_derived = is_made_by_a_workload(item) or self._writer.has_written(item)
                if self._before.is_new(item) and not (is_going or is_derived):
                    yield item
