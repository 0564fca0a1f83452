"""What a pod's secrets are worth, where no registry can be asked."""

import functools
from collections.abc import Iterator, Sequence

from kindpull._analysis.diagnosis import AdmittedPod, Diagnosis, diagnose, with_provider
from kindpull._audit.image_states import ImageState
from kindpull._audit.population import Population
from kindpull._audit.records import OwnerRecord, PodShape
from kindpull._objects.credentials import Credentials, could_be_valid
from kindpull._objects.images import Reference, parsed
from kindpull._objects.node_credentials import NodeCredentials
from kindpull._objects.pods import Container, PodIdentity
from kindpull._objects.pull_secrets import DockerAuth, ParsedSecret, SecretName
from kindpull._objects.resources import Ref


class AssumedLogins:
    """A login is taken as good unless a pod with the same secrets has been refused with it."""

    def __init__(self, population: Population, node_credentials: Sequence[str]) -> None:
        self._population = population
        self._provider = NodeCredentials(tuple(node_credentials), Credentials())
        self._refused = {
            (shape.identity.namespace, shape.identity.secrets, Reference.parse(c.image).repository)
            for shape in population.groups
            for c, state in self.states(shape)
            if state is ImageState.REFUSED and not shape.is_over and parsed(c.image)
        }
        self.diagnose = functools.cache(self._diagnose)

    def states(self, pod: PodShape) -> Iterator[tuple[Container, ImageState]]:
        """A pod that is backing off may leave it to an event to say why."""
        for container, state in zip(pod.containers, pod.states, strict=True):
            is_told = state is ImageState.FAILING and (
                (pod.identity.namespace, str(parsed(container.image))) in self._population.refusals
            )
            yield container, ImageState.REFUSED if is_told else state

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

    def _diagnose(self, pod: AdmittedPod, namespace: str, image: str, policy: str) -> Diagnosis:
        reference = Reference.parse(image)
        works = (namespace, pod.secrets, reference.repository) not in self._refused

        def secret_named(name: str) -> ParsedSecret | None:
            if not self.is_unread(namespace, name):
                return self._population.secrets.get(SecretName(namespace, name))
            stand_in = DockerAuth(reference.host, Credentials(f"{namespace}/{name}", "unread"))
            return ParsedSecret(f"{namespace}/{name}", True, (stand_in,))

        found = diagnose(pod, image, policy, secret_named, lambda c: works and could_be_valid(c))
        if not self._provider.match_images:
            return found
        return with_provider(found, self._provider, works=works)
