"""Finds the workloads and custom resources that operators have created."""

import contextlib
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace

from kindpull._check.kind.snapshot import Snapshot
from kindpull._check.kind.undo_log import UndoLog, ref_of
from kindpull._check.kind.writer import ObjectWriter
from kindpull._kube.api import Api, Object, Refused
from kindpull._objects.definitions import custom_kinds
from kindpull._objects.pods import WORKLOAD_API_VERSIONS, PodTemplate, is_made_by_a_workload
from kindpull._objects.resources import Origin, Ref, Resource
from kindpull._objects.stable_names import stable_name, words_of
from kindpull._objects.trees import mapping, mappings, without


class Operands:
    def __init__(self, api: Api, writer: ObjectWriter, undo_log: UndoLog, before: Snapshot) -> None:
        self._api, self._writer, self._undo_log = api, writer, undo_log
        self._before = before
        self._written: set[str] = set()
        self._labels: dict[Ref, str] = {}
        self._occurrences: dict[Ref, int] = {}
        self._templates: dict[Ref, PodTemplate] = {}
        """These two are by the name that the operator gave."""
        self._owners: set[str] = set()
        self._of_dependencies: set[Ref] = set()

    @property
    def templates(self) -> list[PodTemplate]:
        return [each for ref, each in self._templates.items() if ref not in self._of_dependencies]

    def expect_names_from(self, resources: Iterable[Resource]) -> None:
        self._written.update(word for each in resources for word in words_of(each.name))

    def forget(self) -> None:
        self._templates = {}

    def disregard(self) -> None:
        """Those that are there by now are the dependencies' own."""
        self._of_dependencies.update(self._templates, map(ref_of, self._new_custom_resources()))

    def refresh(self, makers: Callable[[Object], list[Ref]]) -> list[tuple[PodTemplate, Object]]:
        """Return those that are new, or whose pull settings have changed."""
        changed = []
        for item in sorted(self._new_workloads(), key=lambda i: ref_of(i) not in self._occurrences):
            self._undo_log.delete_later(item)
            self._owners.update(_owners(item))
            ref = ref_of(item)
            template, earlier = self._template(item, makers), self._templates.get(ref)
            if earlier is None and self._repeats_another(template):
                continue
            self._occurrences[ref] = template.owner.origin.occurrence
            self._templates[ref] = template
            if earlier is None or earlier.pull_settings != template.pull_settings:
                changed.append((template, item))
                self._of_dependencies -= {ref} if earlier else set()  # the release has changed it
        return changed

    def unattended_resources(self) -> list[Resource]:
        """The custom resources that they have made, and that nothing has acted on."""
        made = list(self._new_custom_resources())
        owners = self._owners.union(*map(_owners, made))
        return [
            self._renamed(without(item, "status"), Origin("created by an operator"))
            for item in made
            if item["metadata"]["uid"] not in owners and ref_of(item) not in self._of_dependencies
        ]

    def lease_seconds(self) -> int:
        """A new operator pod does nothing until its predecessor's lease has run out."""
        leases = filter(self._before.is_new, self._api.items("coordination.k8s.io/v1", "Lease"))
        return max((int(each["spec"].get("leaseDurationSeconds", 0)) for each in leases), default=0)

    def log_everything_new(self) -> None:
        """Operators make more than workloads, and all of it is to go."""
        self._before.log_changes(self._undo_log)

    def _template(self, item: Object, makers: Callable[[Object], list[Ref]]) -> PodTemplate:
        ref = replace(ref_of(item), name=stable_name(item, self._written))
        if ref not in self._labels:
            names = " or ".join(map(str, makers(item)))
            self._labels[ref] = f"created by {names or 'an operator'}"
        taken = {t.owner.origin.occurrence for t in self._templates.values() if t.owner.ref == ref}
        free = next(number for number in itertools.count() if number not in taken)
        origin = Origin(self._labels[ref], occurrence=self._occurrences.get(ref_of(item), free))
        return PodTemplate.of(self._renamed(item, origin))

    def _renamed(self, item: Object, origin: Origin) -> Resource:
        metadata = without(item["metadata"], "managedFields")
        named = item | {"metadata": metadata | {"name": stable_name(item, self._written)}}
        origin = replace(origin, by_operator=True, live_name=metadata["name"])
        return Resource(named, origin, metadata.get("namespace", "default"))

    def _repeats_another(self, template: PodTemplate) -> bool:
        """An operator may make any number of pods alike, each under a new name."""
        return _likeness(template) in map(_likeness, self.templates)

    def _new_workloads(self) -> Iterator[Object]:
        for kind, api_version in WORKLOAD_API_VERSIONS.items():
            yield from filter(self._is_an_operators, self._api.items(api_version, kind))

    def _new_custom_resources(self) -> Iterator[Object]:
        definitions = self._api.items("apiextensions.k8s.io/v1", "CustomResourceDefinition")
        for definition in definitions:
            for served in list(custom_kinds([Resource(definition, Origin(""), "")]))[:1]:
                with contextlib.suppress(Refused):  # it is just going, or cannot be converted
                    yield from filter(self._is_an_operators, self._api.items(*served))

    def _is_an_operators(self, item: Object) -> bool:
        is_derived = is_made_by_a_workload(item) or self._writer.has_written(item)
        is_going = "deletionTimestamp" in item["metadata"]
        return self._before.is_new(item) and not (is_going or is_derived)


def _owners(item: Object) -> list[str]:
    return [each["uid"] for each in mappings(item, "metadata", "ownerReferences")]


def _likeness(template: PodTemplate) -> Hashable:
    """Webhooks select by labels and annotations, whose values are often as random as the name."""
    keys = [sorted(mapping(template.body, "metadata", sort)) for sort in ("labels", "annotations")]
    references = mappings(template.owner.body, "metadata", "ownerReferences")
    owners = [stable_name({"metadata": each}, ()) for each in references]
    return template.owner.ref, template.pull_settings, str(keys), str(owners)
