"""What a check adds to a pod's evidence: the real workload, the operators' part, and milestones."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import yaml

from kindpull._kube.api import Object
from kindpull._objects.pods import PodTemplate
from kindpull._objects.trees import Tree, mapping, without
from kindpull._pulls.evidence import EvidenceCollector, without_private_fields
from kindpull._report.model import Evidence, TimelineEntry


@dataclass
class CheckEvidence:
    of_pods: EvidenceCollector
    operator_logs: Callable[[], Mapping[str, str]]
    """By the name of each workload that really runs."""
    custom_resources: Callable[[], Iterable[Object]]
    _marks: list[TimelineEntry] = field(default_factory=list)

    def mark(self, what: str) -> None:
        self._marks.append(TimelineEntry(datetime.now(UTC), "kindpull", what))

    def collect(self, template: PodTemplate, pods: Sequence[Object]) -> Evidence:
        found = self.of_pods.collect(pods)
        timeline = tuple(sorted([*self._marks, *found.timeline], key=lambda each: each.time))
        if not self.of_pods.with_files:
            return Evidence(timeline)
        more = {
            "workload.yaml": _as_yaml([template.owner.body]),
            "custom-resources.yaml": _as_yaml(self.custom_resources()),
            **{f"{name}.log": log for name, log in self.operator_logs().items()},
        }
        return Evidence(timeline, found.files | {k: text for k, text in more.items() if text})


def _as_yaml(objects: Iterable[Tree]) -> str:
    plain = (o | {"metadata": without(mapping(o, "metadata"), "managedFields")} for o in objects)
    return yaml.safe_dump_all(map(without_private_fields, plain), sort_keys=False)
