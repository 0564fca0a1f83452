"""What a pod's secrets are worth, where no registry can be asked."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kindpull._analysis.diagnosis import AdmittedPod, Diagnosis, diagnose, with_provider
from kindpull._audit.image_states import ImageState
from kindpull._audit.population import PodGroup, Population
from kindpull._audit.records import OwnerRecord
from kindpull._objects.credentials import Credentials, could_be_valid
from kindpull._objects.images import Reference, parsed
from kindpull._objects.node_credentials import NodeCredentials, matches_images
from kindpull._objects.pods import Container, PodIdentity
from kindpull._objects.pull_secrets import DockerAuth, ParsedSecret, SecretName, matching
from kindpull._objects.resources import Ref


class ImageUse(NamedTuple):
    container: Container
    state: ImageState = ImageState.WAITING
    digest: str = ""
    nodes: int = 0


class AssumedLogins:
    """A login is taken as good for a repository unless a pod that has it is being refused there."""

    def __init__(self, population: Population, node_credentials: Sequence[str]) -> None:
        self._population = population
        self._provider = NodeCredentials(tuple(node_credentials), Credentials())
        self._refused = {
            (reference.repository, login)
            for group in population.groups.values()
            if group.failing_pods
            for use in self.uses(group)
            if use.state is ImageState.REFUSED and (reference := parsed(use.container.image))
            for login in self._tried(group.shape.identity, use.container.image)
        }
        self.diagnose = functools.cache(self._diagnose)

    def uses(self, group: PodGroup) -> Iterator[ImageUse]:
        """A pod that is backing off may leave it to an event to say why."""
        pod = group.shape
        for container, state, digest in zip(pod.containers, pod.states, pod.digests, strict=True):
            is_told = state is ImageState.FAILING and self._population.refused_pods(
                pod.identity.namespace, container.image
            ).intersection(group.failing_pods)
            yield ImageUse(container, ImageState.REFUSED if is_told else state, digest, group.nodes)

    def as_it_runs(self, pod: PodIdentity, maker: OwnerRecord | None = None) -> AdmittedPod:
        lent = self._lent_to(pod) or ()
        from_account = not maker.identity.secrets if maker else pod.secrets in ((), lent)
        is_lent = from_account and set(pod.secrets) <= set(lent)
        return AdmittedPod(pod.account, lent, pod.secrets, is_lent)

    def next_pod(self, template: PodIdentity) -> AdmittedPod | None:
        """None if its secrets would come from an account that is not known."""
        lent, own = self._lent_to(template), template.secrets
        if lent is None and not own:
            return None
        return AdmittedPod(template.account, lent or (), own or lent or (), not own)

    def is_unread(self, namespace: str, name: str) -> bool:
        secret = SecretName(namespace, name)
        return not (self._population.secrets.get(secret) or self._population.lacks(secret))

    def _lent_to(self, pod: PodIdentity) -> tuple[str, ...] | None:
        return self._population.accounts.get(Ref("ServiceAccount", pod.namespace, pod.account))

    def _secret(self, namespace: str, host: str, name: str) -> ParsedSecret | None:
        if not self.is_unread(namespace, name):
            return self._population.secrets.get(SecretName(namespace, name))
        stand_in = DockerAuth(host, Credentials(f"{namespace}/{name}", "unread"))
        return ParsedSecret(f"{namespace}/{name}", True, (stand_in,))

    def _tried(self, pod: PodIdentity, image: str) -> Iterator[Credentials]:
        """The kubelet gives up only after all of these."""
        host = Reference.parse(image).host
        secrets = filter(None, (self._secret(pod.namespace, host, name) for name in pod.secrets))
        auths = matching([auth for each in secrets for auth in each.auths], image)
        yield from (each.credentials for each in auths)
        if matches_images(self._provider.match_images, image):
            yield self._provider.credentials

    def _diagnose(self, pod: AdmittedPod, namespace: str, image: str, policy: str) -> Diagnosis:
        reference = Reference.parse(image)

        def works(login: Credentials) -> bool:
            return (reference.repository, login) not in self._refused

        secret_named = functools.partial(self._secret, namespace, reference.host)
        found = diagnose(pod, image, policy, secret_named, lambda c: works(c) and could_be_valid(c))
        if not self._provider.match_images:
            return found
        return with_provider(found, self._provider, works=works(self._provider.credentials))
