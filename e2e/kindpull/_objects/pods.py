"""Which objects make pods, and the parts of their pod specs that decide a pull."""

import functools
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Self

from kindpull._objects.resources import PodChange, Resource
from kindpull._objects.trees import KeyPath, Tree, dig, mapping, mappings, text, walk

_TEMPLATE: KeyPath = ("spec", "template")
TEMPLATE_PATHS: dict[str, KeyPath] = {
    "Pod": (),
    "ReplicationController": _TEMPLATE,
    "Deployment": _TEMPLATE,
    "DaemonSet": _TEMPLATE,
    "StatefulSet": _TEMPLATE,
    "ReplicaSet": _TEMPLATE,
    "Job": _TEMPLATE,
    "CronJob": ("spec", "jobTemplate", *_TEMPLATE),
}
WORKLOAD_API_VERSIONS = {
    **dict.fromkeys(TEMPLATE_PATHS, "apps/v1"),
    **dict.fromkeys(("Pod", "ReplicationController"), "v1"),
    **dict.fromkeys(("Job", "CronJob"), "batch/v1"),
}
PULL_POLICIES = ("Always", "IfNotPresent", "Never")
MAKES_PODS_THROUGH = {"Deployment": "ReplicaSet", "CronJob": "Job"}
_MAKES = dict.fromkeys(TEMPLATE_PATHS.keys() - {"Pod"}, "Pod") | MAKES_PODS_THROUGH


@dataclass(frozen=True)
class Container:
    name: str
    image: str
    pull_policy: str


@dataclass(frozen=True, eq=False)
class PodTemplate:
    """What a workload's pods will be made from."""

    owner: Resource
    body: Tree
    path: str = ""
    """Where its spec lies in a custom resource or a ConfigMap. A workload's own has none."""
    secrets_field: str = ""
    """Where its kind keeps the secrets, if that is not in the spec."""
    own_namespace: str = ""
    undecided: bool = False
    """Its controller may give it secrets from elsewhere, so a denial is no verdict."""
    makes_account: bool = False
    """Its controller creates the ServiceAccount."""
    is_mutated: bool = False
    """A webhook has changed what decides its pulls."""
    predates_its_secrets: bool = False
    """Its real pods are older than their account's secrets. An empty entry here hides those."""
    is_inherited: bool = False
    """The old operator made it, and the new one has left its pull settings as they were."""
    injected: tuple[str, ...] = ()
    """The names of the containers that a webhook has added."""

    @classmethod
    def of(cls, workload: Resource) -> Self:
        return cls(workload, mapping(workload.body, *TEMPLATE_PATHS[workload.kind]))

    @property
    def change(self) -> PodChange | None:
        return self.owner.admitted.get(self.path)

    def as_admitted(self) -> Self:
        return replace(self, body=self.body | {"spec": self.change.spec}) if self.change else self

    @property
    def id(self) -> Hashable:
        return (self.owner.id, self.path) if self.path else self.owner.id

    @property
    def place(self) -> Hashable:
        """Where it is written. Unlike `id`, this is the same when its name is random."""
        return self.owner.kind, self.owner.origin, self.path

    @property
    def name(self) -> str:
        return f"{self.owner.ref} at {self.path}" if self.path else str(self.owner.ref)

    @property
    def namespace(self) -> str:
        return self.own_namespace or self.owner.namespace

    @property
    def spec(self) -> Tree:
        return mapping(self.body, "spec")

    @functools.cached_property
    def containers(self) -> tuple[Container, ...]:
        return containers(self.spec)

    @functools.cached_property
    def identity(self) -> "PodIdentity":
        return PodIdentity(self.namespace, service_account(self.spec), secret_names(self.spec))

    @property
    def runs_as(self) -> tuple[str, str]:
        """The namespace and the name of its ServiceAccount."""
        return self.namespace, self.identity.account

    @property
    def pull_settings(self) -> Hashable:
        """All that a pull depends on, of what is in the template."""
        return self.identity, self.containers


@dataclass(frozen=True)
class PodIdentity:
    """Who a pod is, to the kubelet that pulls for it."""

    namespace: str
    account: str
    secrets: tuple[str, ...]


def owner_of(subject: Resource | PodTemplate) -> Resource:
    return subject.owner if isinstance(subject, PodTemplate) else subject


def is_workload(resource: Resource) -> bool:
    return resource.is_a(*TEMPLATE_PATHS)


def pod_spec(workload: Resource) -> Tree:
    return PodTemplate.of(workload).spec


def container_specs(spec: Tree) -> list[Tree]:
    return [*mappings(spec, "initContainers"), *mappings(spec, "containers")]


def containers(spec: Tree) -> tuple[Container, ...]:
    """All that the kubelet pulls for a pod: its containers of all sorts and its image volumes."""
    written = [
        (text(each, "name"), text(each, "image"), text(each, "imagePullPolicy"))
        for each in (*container_specs(spec), *mappings(spec, "ephemeralContainers"))
    ] + [
        (text(each, "name"), text(each, "image", "reference"), text(each, "image", "pullPolicy"))
        for each in mappings(spec, "volumes")
    ]
    return _as_containers(tuple(written))


@functools.lru_cache(maxsize=2**10)
def _as_containers(written: tuple[tuple[str, str, str], ...]) -> tuple[Container, ...]:
    """The replicas of a workload share one result, which makes a large audit faster."""
    return tuple(
        Container(name, image, policy or _default_pull_policy(image))
        for name, image, policy in written
        if image
    )


def _default_pull_policy(image: str) -> str:
    name, _, digest = image.partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    return "Always" if tag == "latest" or not (tag or digest) else "IfNotPresent"


def service_account(spec: Tree) -> str:
    return text(spec, "serviceAccountName") or text(spec, "serviceAccount") or "default"


def user_and_groups(namespace: str, account: str) -> tuple[str, list[str]]:
    """Who a ServiceAccount is to RBAC."""
    groups = ["system:serviceaccounts", f"system:serviceaccounts:{namespace}"]
    return f"system:serviceaccount:{namespace}:{account}", [*groups, "system:authenticated"]


def mounts_a_token(spec: Tree) -> bool:
    """Whether it may call the API server as its ServiceAccount."""
    return spec.get("automountServiceAccountToken") is not False or any(
        path[-1:] == ("serviceAccountToken",) for path, _ in walk(spec.get("volumes"))
    )


def secret_names(holder: Tree) -> tuple[str, ...]:
    """The pull secrets that a pod spec or a ServiceAccount lists. An entry may have no name."""
    listed = holder.get("imagePullSecrets")
    return tuple(text(entry, "name") for entry in listed) if isinstance(listed, list) else ()


def lists_secrets_properly(holder: Tree) -> bool:
    listed = dig(holder, "imagePullSecrets")
    return listed is None or (
        isinstance(listed, list)
        and all(
            entry is None or (isinstance(entry, dict) and isinstance(entry.get("name"), str | None))
            for entry in listed
        )
    )


def is_made_by_a_workload(body: Tree) -> bool:
    """True of a Deployment's ReplicaSet and the like, which only repeat their owner's template.

    An operator may name its own Deployment as the owner of anything that it creates.
    """
    return any(
        owner.get("controller")
        and text(body, "kind") == _MAKES.get(text(owner, "kind"))
        and WORKLOAD_API_VERSIONS.get(text(owner, "kind")) == owner.get("apiVersion")
        for owner in mappings(body, "metadata", "ownerReferences")
    )
