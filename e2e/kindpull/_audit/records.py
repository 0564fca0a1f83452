"""The little that an audit keeps of each object."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from kindpull._audit.image_states import REFUSAL, ImageState, container_statuses, image_states
from kindpull._objects.images import parsed
from kindpull._objects.pods import (
    TEMPLATE_PATHS,
    Container,
    PodIdentity,
    containers,
    secret_names,
    service_account,
)
from kindpull._objects.pull_secrets import DATA_KEYS, ParsedSecret, SecretName, parse_secret
from kindpull._objects.resources import Ref, is_built_in
from kindpull._objects.trees import Tree, dig, mapping, mappings, text

_MISSING = re.compile(r"Unable to retrieve some image pull secrets \((.*?)\)")
_FAILED = re.compile(r'Failed to pull image "(.*?)"')
_EVENT_TIMES = ("lastTimestamp", "deprecatedLastTimestamp", "eventTime")


class PodShape(NamedTuple):
    """What the replicas of a workload share."""

    owner: Ref
    """Its controller, or else the pod itself."""
    template_hash: str
    release: str
    identity: PodIdentity
    containers: tuple[Container, ...]
    states: tuple[ImageState, ...]
    digests: tuple[str, ...]
    """Of each image as the node has it, or empty."""
    is_over: bool
    """It has finished or is being deleted, and will pull no more."""


@dataclass(frozen=True, slots=True)
class PodRecord:
    name: str
    node: str
    shape: PodShape
    is_static: bool


@dataclass(frozen=True, slots=True)
class OwnerRecord:
    ref: Ref
    owner: Ref | None
    release: str
    recency: tuple[int, str]
    """Its revision, which a rollback raises, and then the time of its creation."""
    identity: PodIdentity
    containers: tuple[Container, ...]
    """These two are its template's."""
    is_over: bool


@dataclass(frozen=True, slots=True)
class AccountRecord:
    ref: Ref
    secrets: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class SecretRecord:
    name: SecretName
    content: ParsedSecret | None
    """None if it has been taken out of a dump."""


@dataclass(frozen=True, slots=True)
class WarningRecord:
    namespace: str
    pod: str
    time: str
    missing_secrets: tuple[str, ...]
    refused_image: str
    """By its full name."""


AuditRecord = PodRecord | OwnerRecord | AccountRecord | SecretRecord | WarningRecord


def record_of(item: Tree) -> AuditRecord | None:
    """None for an object that has no bearing on pulls."""
    kind, metadata = text(item, "kind"), mapping(item, "metadata")
    if not (metadata and is_built_in(text(item, "apiVersion").rpartition("/")[0])):
        return None
    ref = Ref(kind, text(metadata, "namespace") or "default", text(metadata, "name"))
    if kind == "Pod":
        return _pod(item, metadata, ref)
    if kind in TEMPLATE_PATHS:
        return _owner(item, metadata, ref)
    if kind == "ServiceAccount":
        return AccountRecord(ref, secret_names(item))
    if kind == "Secret":
        is_emptied = text(item, "type") in DATA_KEYS and not item.keys() & {"data", "stringData"}
        content = None if is_emptied else parse_secret(item)
        return SecretRecord(SecretName(ref.namespace, ref.name), content)
    return _warning(item, ref) if kind == "Event" and item.get("type") != "Normal" else None


def _pod(item: Tree, metadata: Tree, ref: Ref) -> PodRecord:
    spec, status = mapping(item, "spec"), mapping(item, "status")
    owner, own = _controller(metadata, ref.namespace), containers(spec)
    statuses = container_statuses(own, status)
    shape = PodShape(
        owner or Ref("Pod", ref.namespace, text(metadata, "generateName") or ref.name),
        text(metadata, "labels", "pod-template-hash"),
        _release(metadata),
        _identity(spec, ref.namespace),
        own,
        image_states(own, statuses, is_running=status.get("phase") == "Running"),
        tuple(text(each, "imageID").partition("@")[2] for each in statuses),
        status.get("phase") in ("Succeeded", "Failed") or bool(metadata.get("deletionTimestamp")),
    )
    is_static = "kubernetes.io/config.mirror" in mapping(metadata, "annotations")
    return PodRecord(
        ref.name, text(spec, "nodeName"), shape, is_static or shape.owner.kind == "Node"
    )


def _owner(item: Tree, metadata: Tree, ref: Ref) -> OwnerRecord:
    spec = mapping(item, *TEMPLATE_PATHS[ref.kind], "spec")
    has_ended = ref.kind == "Job" and any(
        each.get("type") in ("Complete", "Failed") and each.get("status") == "True"
        for each in mappings(item, "status", "conditions")
    )
    return OwnerRecord(
        ref,
        _controller(metadata, ref.namespace),
        _release(metadata),
        (_revision(metadata), text(metadata, "creationTimestamp")),
        _identity(spec, ref.namespace),
        containers(spec),
        has_ended or bool(metadata.get("deletionTimestamp")),
    )


def _warning(item: Tree, ref: Ref) -> WarningRecord:
    """In the core group's form, or in that of events.k8s.io."""
    message = text(item, "message") or text(item, "note")
    times = (text(item, "series", "lastObservedTime"), *(text(item, at) for at in _EVENT_TIMES))
    missing, failed = _MISSING.search(message), _FAILED.search(message)
    refused = parsed(failed[1]) if failed and REFUSAL.search(message) else None
    names = tuple(missing[1].split(", ")) if missing else ()
    pod = text(item, "involvedObject", "name") or text(item, "regarding", "name")
    return WarningRecord(ref.namespace, pod, max(times), names, str(refused or ""))


def _revision(metadata: Tree) -> int:
    written = text(metadata, "annotations", "rollout.argoproj.io/revision")
    return int(written[:18]) if written.isdecimal() else 0


def _identity(spec: Tree, namespace: str) -> PodIdentity:
    return PodIdentity(namespace, service_account(spec), secret_names(spec))


def _controller(metadata: Tree, namespace: str) -> Ref | None:
    owners = mappings(metadata, "ownerReferences")
    for each in [each for each in owners if each.get("controller")] or owners:
        return Ref(text(each, "kind"), namespace, text(each, "name"))
    return None


def _release(metadata: Tree) -> str:
    """Argo CD renders a chart's labels without Helm's annotation."""
    labels = mapping(metadata, "labels")
    if named := text(metadata, "annotations", "meta.helm.sh/release-name"):
        return named
    if "Helm" in (dig(labels, "app.kubernetes.io/managed-by"), dig(labels, "heritage")):
        return text(labels, "app.kubernetes.io/instance") or text(labels, "release")
    return ""
