"""Decides which of a pod's credentials work, without asking any registry."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kindpull._analysis.diagnosis import AdmittedPod, Diagnosis, Login, diagnose, with_provider
from kindpull._audit import openshift
from kindpull._audit.image_states import ImageState
from kindpull._audit.records import OwnerRecord
from kindpull._audit.snapshot import ClusterSnapshot, PodGroup
from kindpull._host.redaction import new_password
from kindpull._objects.credentials import Credentials, could_be_valid
from kindpull._objects.images import Reference, parsed
from kindpull._objects.node_credentials import NodeCredentials, matches_images
from kindpull._objects.pods import Container, PodIdentity
from kindpull._objects.pull_secrets import DockerAuth, ParsedSecret, SecretName, matching
from kindpull._objects.resources import Ref

_UNREAD = new_password()
"""This stands for the password of a secret that was not read, and is sent nowhere."""


def is_assumed(login: Login) -> bool:
    """Say whether a login only stands for a secret that was not read."""
    return login.credentials.password == _UNREAD


class ContainerImage(NamedTuple):
    container: Container
    state: ImageState = ImageState.WAITING
    digest: str = ""
    nodes: int = 0


class ImageUse(NamedTuple):
    """One container of a group of pods, with what their secrets are worth for its image."""

    group: PodGroup
    image: ContainerImage
    reference: Reference
    diagnosis: Diagnosis

    @property
    def namespace(self) -> str:
        return self.group.shape.identity.namespace


class AssumedCredentials:
    """Credentials work for a repository unless it is refusing a pod that has them."""

    def __init__(self, snapshot: ClusterSnapshot, node_credentials: Sequence[str]) -> None:
        self._snapshot = snapshot
        self._provider = NodeCredentials(tuple(node_credentials), Credentials())
        self._refused = {
            (reference.repository, login)
            for group in snapshot.groups.values()
            if group.failing_pods
            for container, state, _, _ in self.container_images(group)
            if state is ImageState.REFUSED and (reference := parsed(container.image))
            for login in self._keyring(group.shape.identity, container.image)
        }
        self.diagnose = functools.cache(self._diagnose)

    @functools.cached_property
    def uses(self) -> list[ImageUse]:
        """Return each valid image of each pod, finished pods included."""
        found = []
        for shape, group in self._snapshot.groups.items():
            pod, namespace = self.running_pod(shape.identity), shape.identity.namespace
            for image in self.container_images(group):
                each = image.container
                if reference := parsed(each.image):
                    diagnosis = self.diagnose(pod, namespace, each.image, each.pull_policy)
                    found.append(ImageUse(group, image, reference, diagnosis))
        return found

    @functools.cached_property
    def template_uses(self) -> list[tuple[Ref, Diagnosis]]:
        """Return the same for each pod template that gives its pods a secret or a provider."""
        return [
            (owner.ref, self.diagnose(pod, owner.ref.namespace, each.image, each.pull_policy))
            for owner in self._snapshot.owners.values()
            if (pod := self.next_pod(owner.identity))
            if pod.secrets or self._provider.match_images
            for each in owner.containers
            if parsed(each.image)
        ]

    def container_images(self, group: PodGroup) -> Iterator[ContainerImage]:
        """Yield each container's image. In ImagePullBackOff, only an event may show a refusal."""
        pod = group.shape
        for container, state, digest in zip(pod.containers, pod.states, pod.digests, strict=True):
            has_event = state is ImageState.FAILING and self._snapshot.refused_pods(
                pod.identity.namespace, container.image
            ).intersection(group.failing_pods)
            known = ImageState.REFUSED if has_event else state
            yield ContainerImage(container, known, digest, group.nodes)

    def running_pod(self, pod: PodIdentity, owner: OwnerRecord | None = None) -> AdmittedPod:
        inherited = self._account_secrets(pod) or ()
        may_inherit = not owner.identity.secrets if owner else pod.secrets in ((), inherited)
        from_account = may_inherit and set(pod.secrets) <= set(inherited)
        return AdmittedPod(pod.account, inherited, pod.secrets, from_account)

    def next_pod(self, template: PodIdentity) -> AdmittedPod | None:
        """Return the pod that a template gives, or None if it needs an unknown ServiceAccount."""
        inherited, own = self._account_secrets(template), template.secrets
        if inherited is None and not own:
            return None
        return AdmittedPod(template.account, inherited or (), own or inherited or (), not own)

    def is_unread(self, namespace: str, name: str) -> bool:
        secret = SecretName(namespace, name)
        return not (self._snapshot.secrets.get(secret) or self._snapshot.is_secret_missing(secret))

    def _account_secrets(self, pod: PodIdentity) -> tuple[str, ...] | None:
        return self._snapshot.accounts.get(Ref("ServiceAccount", pod.namespace, pod.account))

    def _secret(self, namespace: str, account: str, host: str, name: str) -> ParsedSecret | None:
        if not self.is_unread(namespace, name):
            return self._snapshot.secrets.get(SecretName(namespace, name))
        if openshift.is_account_secret(name, account) and not openshift.is_internal_registry(host):
            host = openshift.INTERNAL_REGISTRY
        placeholder = DockerAuth(host, Credentials(f"{namespace}/{name}", _UNREAD))
        return ParsedSecret(f"{namespace}/{name}", True, (placeholder,))

    def _keyring(self, pod: PodIdentity, image: str) -> Iterator[Credentials]:
        """Yield every credential that the kubelet tries before it gives up on a pull."""
        host = Reference.parse(image).host
        secret_named = functools.partial(self._secret, pod.namespace, pod.account, host)
        secrets = filter(None, map(secret_named, pod.secrets))
        auths = matching([auth for each in secrets for auth in each.auths], image)
        yield from (each.credentials for each in auths)
        if matches_images(self._provider.match_images, image):
            yield self._provider.credentials

    def _diagnose(self, pod: AdmittedPod, namespace: str, image: str, policy: str) -> Diagnosis:
        reference = Reference.parse(image)

        def works(login: Credentials) -> bool:
            return (reference.repository, login) not in self._refused

        secret_named = functools.partial(self._secret, namespace, pod.account, reference.host)
        found = diagnose(pod, image, policy, secret_named, lambda c: works(c) and could_be_valid(c))
        if not self._provider.match_images:
            return found
        return with_provider(found, self._provider, works=works(self._provider.credentials))
