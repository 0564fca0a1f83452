"""Reduces each Kubernetes object to the few fields that an audit needs."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from kindpull._audit.image_states import ImageState, container_statuses, image_states
from kindpull._audit.refusals import is_refusal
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

_MISSING_SECRETS = re.compile(r"Unable to retrieve some image pull secrets \((.*?)\)")
_FAILED_PULL = re.compile(r'Failed to pull image "(.*?)"')
_EVENT_TIMES = ("lastTimestamp", "deprecatedLastTimestamp", "eventTime")


class PodShape(NamedTuple):
    """A shape holds the fields that the replicas of a workload have in common."""

    owner: Ref
    """The owner is the pod's controller, or the pod itself if it has none."""
    template_hash: str
    release: str
    identity: PodIdentity
    containers: tuple[Container, ...]
    states: tuple[ImageState, ...]
    digests: tuple[str, ...]
    """Each digest comes from a container's imageID, and is empty if there is none."""
    is_finished: bool
    """A pod that has completed or is being deleted will pull no more."""


@dataclass(frozen=True, slots=True)
class PodRecord:
    name: str
    node: str
    shape: PodShape
    is_static: bool


@dataclass(frozen=True, slots=True)
class OwnerRecord:
    """An owner is an object with a pod template, which gives its identity and containers."""

    ref: Ref
    owner: Ref | None
    release: str
    recency: tuple[int, str]
    """Owners are ordered by revision, which a rollback raises, and then by creation time."""
    identity: PodIdentity
    containers: tuple[Container, ...]
    is_finished: bool


@dataclass(frozen=True, slots=True)
class ServiceAccountRecord:
    ref: Ref
    secrets: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class SecretRecord:
    name: SecretName
    content: ParsedSecret | None
    """The content is None if the Secret's data was removed from the dump."""


@dataclass(frozen=True, slots=True)
class EventRecord:
    namespace: str
    pod: str
    time: str
    missing_secrets: tuple[str, ...]
    refused_image: str


AuditRecord = PodRecord | OwnerRecord | ServiceAccountRecord | SecretRecord | EventRecord


def to_record(item: Tree) -> AuditRecord | None:
    """Return an object's record, or None if the object has no bearing on image pulls."""
    kind, metadata = text(item, "kind"), mapping(item, "metadata")
    if not (metadata and is_built_in(text(item, "apiVersion").rpartition("/")[0])):
        return None
    ref = Ref(kind, text(metadata, "namespace") or "default", text(metadata, "name"))
    if kind == "Pod":
        return _pod_record(item, metadata, ref)
    if kind in TEMPLATE_PATHS:
        return _owner_record(item, metadata, ref)
    if kind == "ServiceAccount":
        return ServiceAccountRecord(ref, secret_names(item))
    if kind == "Secret":
        is_redacted = text(item, "type") in DATA_KEYS and not item.keys() & {"data", "stringData"}
        content = None if is_redacted else parse_secret(item)
        return SecretRecord(SecretName(ref.namespace, ref.name), content)
    return _event_record(item, ref) if kind == "Event" and item.get("type") != "Normal" else None


def _pod_record(item: Tree, metadata: Tree, ref: Ref) -> PodRecord:
    spec, status = mapping(item, "spec"), mapping(item, "status")
    owner, own = _controller(metadata, ref.namespace), containers(spec)
    statuses = container_statuses(own, status)
    shape = PodShape(
        owner or Ref("Pod", ref.namespace, text(metadata, "generateName") or ref.name),
        text(metadata, "labels", "pod-template-hash"),
        _helm_release(metadata),
        _identity(spec, ref.namespace),
        own,
        image_states(own, statuses, is_running=status.get("phase") == "Running"),
        tuple(text(each, "imageID").partition("@")[2] for each in statuses),
        status.get("phase") in ("Succeeded", "Failed") or bool(metadata.get("deletionTimestamp")),
    )
    is_static = "kubernetes.io/config.mirror" in mapping(metadata, "annotations")
    is_static |= shape.owner.kind == "Node"
    return PodRecord(ref.name, text(spec, "nodeName"), shape, is_static)


def _owner_record(item: Tree, metadata: Tree, ref: Ref) -> OwnerRecord:
    spec = mapping(item, *TEMPLATE_PATHS[ref.kind], "spec")
    has_ended = ref.kind == "Job" and any(
        each.get("type") in ("Complete", "Failed") and each.get("status") == "True"
        for each in mappings(item, "status", "conditions")
    )
    return OwnerRecord(
        ref,
        _controller(metadata, ref.namespace),
        _helm_release(metadata),
        (_revision(metadata), text(metadata, "creationTimestamp")),
        _identity(spec, ref.namespace),
        containers(spec),
        has_ended or bool(metadata.get("deletionTimestamp")),
    )


def _event_record(item: Tree, ref: Ref) -> EventRecord:
    """Read a Warning event of either the core API group or events.k8s.io."""
    message = text(item, "message") or text(item, "note")
    times = (text(item, "series", "lastObservedTime"), *(text(item, at) for at in _EVENT_TIMES))
    missing, failed = _MISSING_SECRETS.search(message), _FAILED_PULL.search(message)
    refused = parsed(failed[1]) if failed and is_refusal(message, failed[1]) else None
    names = tuple(missing[1].split(", ")) if missing else ()
    pod = text(item, "involvedObject", "name") or text(item, "regarding", "name")
    return EventRecord(ref.namespace, pod, max(times), names, str(refused or ""))


def _revision(metadata: Tree) -> int:
    written = text(metadata, "annotations", "rollout.argoproj.io/revision")
    return int(written[:18]) if written.isdecimal() else 0


def _identity(spec: Tree, namespace: str) -> PodIdentity:
    return PodIdentity(namespace, service_account(spec), secret_names(spec))


def _controller(metadata: Tree, namespace: str) -> Ref | None:
    owners = mappings(metadata, "ownerReferences")
    owners = [each for each in owners if each.get("controller")] or owners
    return Ref(text(owners[0], "kind"), namespace, text(owners[0], "name")) if owners else None


def _helm_release(metadata: Tree) -> str:
    """Return an object's Helm release. Under Argo CD only the chart's labels name it."""
    labels = mapping(metadata, "labels")
    if named := text(metadata, "annotations", "meta.helm.sh/release-name"):
        return named
    if "Helm" in (dig(labels, "app.kubernetes.io/managed-by"), dig(labels, "heritage")):
        return text(labels, "app.kubernetes.io/instance") or text(labels, "release")
    return ""
