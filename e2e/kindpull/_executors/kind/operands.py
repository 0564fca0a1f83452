"""Finds the workloads and custom resources that operators have created."""

import contextlib
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from kindpull._executors.kind.probe_pods import PROBE_LABEL
from kindpull._executors.kind.snapshot import Snapshot
from kindpull._executors.kind.undo_log import UndoLog, ref_of
from kindpull._executors.kind.writer import ObjectWriter
from kindpull._kube.api import Api, Object, Refused
from kindpull._objects.definitions import custom_kinds
from kindpull._objects.pods import (
    WORKLOAD_API_VERSIONS,
    PodTemplate,
    is_made_by_a_workload,
    secret_names,
    service_account,
)
from kindpull._objects.resources import Origin, Ref, Resource
from kindpull._objects.stable_names import stable_name, without_random_words, words_of
from kindpull._objects.trees import mapping, mappings, strings, with_value, without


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
        self._inherited: dict[str, Hashable] = {}
        """The pull settings that the old operator left, by the UID of each workload."""

    @property
    def templates(self) -> list[PodTemplate]:
        return [each for ref, each in self._templates.items() if ref not in self._of_dependencies]

    def as_their_pods_are(self, pods: Sequence[Object]) -> list[PodTemplate]:
        """A pod that is older than its account's secrets never gets them, as a new one would."""
        return [self._without_lent_secrets(each, pods) for each in self.templates]

    def _without_lent_secrets(self, template: PodTemplate, pods: Sequence[Object]) -> PodTemplate:
        identity, owner = template.identity, template.owner
        own = [owner.body] if owner.kind == "Pod" else [p for p in pods if _is_of(template, p)]
        if identity.secrets or all(secret_names(each["spec"]) for each in own):
            return template
        account = self._api.get("v1", "ServiceAccount", identity.account, identity.namespace)
        if not any(secret_names(account or {})):
            return template
        hiding = with_value(template.body, ("spec", "imagePullSecrets"), [{}])
        return replace(template, body=hiding, predates_its_secrets=True)

    def expect_names_from(self, resources: Iterable[Resource]) -> None:
        self._written.update(word for each in resources for word in words_of(each.name))

    def forget(self) -> None:
        self._templates = {}

    def inherit(self) -> None:
        """Those that are there by now are the old operator's work."""
        self._inherited = {t.owner.body["metadata"]["uid"]: t.pull_settings for t in self.templates}

    def custom_resources(self) -> Iterator[Object]:
        """Yield those that the check has made, or its operators have."""
        definitions = self._api.items("apiextensions.k8s.io/v1", "CustomResourceDefinition")
        for definition in definitions:
            for served in list(custom_kinds([Resource(definition, Origin(""), "")]))[:1]:
                with contextlib.suppress(Refused):  # it is just going, or cannot be converted
                    yield from filter(self._before.is_new, self._api.items(*served))

    def disregard(self) -> None:
        """Those that are there by now are the dependencies' own."""
        self._labels.clear()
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
        template = PodTemplate.of(self._renamed(item, origin))
        is_inherited = self._inherited.get(item["metadata"]["uid"]) == template.pull_settings
        return replace(template, is_inherited=is_inherited)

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
        return filter(self._is_an_operators, self.custom_resources())

    def _is_an_operators(self, item: Object) -> bool:
        is_derived = is_made_by_a_workload(item) or self._writer.has_written(item)
        is_going = "deletionTimestamp" in item["metadata"]
        return self._before.is_new(item) and not (is_going or is_derived)


def _is_of(template: PodTemplate, pod: Object) -> bool:
    metadata, labels = pod["metadata"], mapping(template.body, "metadata", "labels")
    return (
        "deletionTimestamp" not in metadata
        and metadata["namespace"] == template.namespace
        and metadata["name"].startswith(template.owner.origin.live_name[:50])
        and labels.items() <= mapping(metadata, "labels").items()
        and service_account(pod["spec"]) == template.identity.account
        and PROBE_LABEL not in mapping(metadata, "labels")
    )


def _owners(item: Object) -> list[str]:
    return [each["uid"] for each in mappings(item, "metadata", "ownerReferences")]


def _likeness(template: PodTemplate) -> Hashable:
    """All that a pull or a webhook may depend on, less what is as random as the name."""
    owner = template.owner
    held = (mapping(each, "metadata") for each in (owner.body, template.body))
    rest = [[each.get(key) for key in ("labels", "annotations")] for each in held]
    rest += [[each["name"] for each in mappings(owner.body, "metadata", "ownerReferences")]]
    rest += [[without(template.spec, "containers", "initContainers", "volumes", "nodeName")]]
    steady = [(path, without_random_words(value, ())) for path, value in strings(rest)]
    return owner.ref, template.pull_settings, tuple(steady)
