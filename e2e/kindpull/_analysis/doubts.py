"""Takes the verdict off each pull that rests on something which kindpull does not know."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from kindpull._analysis.diagnosis import Diagnosis, ProviderStanding, Standing
from kindpull._analysis.outcomes import (
    AssumedAccount,
    Obstacle,
    Outcomes,
    Phase,
    PodResult,
    PullResult,
)
from kindpull._analysis.privacy import Grounds, ImagePrivacy, Privacy
from kindpull._analysis.release_secrets import ReleaseSecrets
from kindpull._analysis.wording import listing
from kindpull._objects.images import Reference
from kindpull._objects.managed_secrets import has_assumed_content
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.resources import Ref
from kindpull._report.model import Status

_Doubt = tuple[Obstacle, str]
_COVER_AN_IMAGE = frozenset(Standing) - {Standing.NO_ENTRY}


def owners_with_a_secret(outcomes: Outcomes) -> set[str]:
    """A secret is for each image of its pod, unless it has a login only for the others."""
    found = set()
    for pod in outcomes.pods:
        diagnoses = [each.diagnosis for each in pod.pulls.values() if each.diagnosis]
        covering = {s.name for each in diagnoses for s in each.having(*_COVER_AN_IMAGE)}
        for each in diagnoses:
            if each.having(*_COVER_AN_IMAGE) or any(s.name not in covering for s in each.secrets):
                found.add(Reference.parse(each.image).owner)
    return found


@dataclass
class Doubts:
    outcomes: Outcomes
    privacy: ImagePrivacy
    secrets: ReleaseSecrets

    def __post_init__(self) -> None:
        self._accounts = {each.account for each in self.outcomes.of_type(AssumedAccount)}
        objects = (*self.outcomes.resources, *self.secrets.release.contents.dependencies)
        self._unread = {SecretName(r.namespace, r.name) for r in objects if has_assumed_content(r)}
        sure = {each.ref for each in objects if not each.origin.held_back}
        self._held_back = {r.ref: r.origin.held_back for r in objects if r.ref not in sure}
        self._hosts: dict[SecretName, set[str]] = {}
        for diagnosis, needed in self._needs():
            if len(needed) == 1:
                self._hosts.setdefault(needed[0], set()).add(Reference.parse(diagnosis.image).host)

    def applied(self) -> Outcomes:
        sequence = self.outcomes.sequence
        return Outcomes([self._of_pod(e) if isinstance(e, PodResult) else e for e in sequence])

    def made_by_hand(self) -> set[SecretName]:
        """Return the secrets that some pull rests on, and that only a person can make."""
        declared = (*self.secrets.release.options.secrets, *self.secrets.of_needed_releases)
        return {
            each
            for _, needed in self._needs()
            if all(self.secrets.is_assumed(each) or each in declared for each in needed)
            for each in needed
            if each not in self.secrets.known.defined
        }

    def _needs(self) -> Iterator[tuple[Diagnosis, list[SecretName]]]:
        for pod in (each for each in self.outcomes.pods if not each.phase.rotated):
            for pull in pod.pulls.values():
                if pull.diagnosis and (needed := self._needed(pull, pod.template.namespace)):
                    yield pull.diagnosis, needed

    def _needed(self, pull: PullResult, namespace: str) -> list[SecretName]:
        """Return the secrets of which a pull that succeeded needed one."""
        diagnosis = pull.diagnosis
        if pull.status is not Status.OK or diagnosis is None:
            return []
        if diagnosis.provider is ProviderStanding.ACCEPTED or self.privacy.is_public(
            diagnosis.image
        ):
            return []
        return [SecretName(namespace, each.name) for each in diagnosis.having(Standing.ACCEPTED)]

    def _of_pod(self, pod: PodResult) -> PodResult:
        pulls, namespace = dict(pod.pulls), pod.template.namespace
        for container, pull in pod.pulls.items():
            needed = self._needed(pull, namespace)
            doubt = self._of_held_back(needed, pull) or self._of_success(needed, pod.phase)
            if container in pod.denied and pull.diagnosis:
                doubt = self._of_denial(pull.diagnosis, namespace, is_refused=bool(pull.registry))
            if doubt:
                pulls[container] = PullResult(Status.NOT_TESTED, pull.diagnosis, *doubt)
        return replace(pod, pulls=pulls)

    def _of_denial(
        self, diagnosis: Diagnosis, namespace: str, *, is_refused: bool
    ) -> _Doubt | None:
        """A secret that cannot be parsed stops even a public image, and so does a refused login."""
        if diagnosis.having(Standing.UNPARSABLE):
            return None
        pod, grounds = diagnosis.pod, self.privacy.grounds(diagnosis.image)
        if grounds.privacy is Privacy.UNKNOWN and not is_refused:
            reply = self.privacy.reply(diagnosis.image) if grounds is Grounds.NO_REPLY else None
            return (Obstacle.NO_REPLY, reply.why) if reply else (Obstacle.MAYBE_PUBLIC, "")
        if pod.from_account and Ref("ServiceAccount", namespace, pod.account) in self._accounts:
            return Obstacle.ACCOUNT_BY_HAND, pod.account
        release = self.secrets.release
        for each in diagnosis.having(Standing.MISSING):
            if holder := self.secrets.graph.may_deploy(each.name, release.cluster):
                return Obstacle.MAYBE_DEPLOYED, f'"{each.name}" may come from {holder.ref}'
        return None

    def _of_held_back(self, needed: list[SecretName], pull: PullResult) -> _Doubt | None:
        if not (needed and pull.diagnosis) or set(needed) & set(self.secrets.known.declared):
            return None
        reasons = [self._held_back.get(Ref("Secret", e.namespace, e.name), "") for e in needed]
        why, pod = reasons[0] * all(reasons), pull.diagnosis.pod
        if pod.from_account:
            why = self._held_back.get(Ref("ServiceAccount", needed[0].namespace, pod.account), why)
        return (Obstacle.HELD_BACK, why) if why else None

    def _of_success(self, needed: list[SecretName], phase: Phase) -> _Doubt | None:
        if len(needed) != 1 or (secret := needed[0]) in self.secrets.known.declared:
            return None
        is_assumed = self.secrets.is_assumed(secret)
        if is_assumed and not phase.rotated and self.secrets.is_new_by_hand(secret):
            return Obstacle.NEW_BY_HAND, secret.name
        if is_assumed and (rivals := self.secrets.rivals_of(secret)):
            return Obstacle.NEAR_NAMES, listing(f'"{e}"' for e in sorted([secret.name, *rivals]))
        hosts = sorted(self._hosts.get(secret, ()))
        if len(hosts) > 1 and (is_assumed or secret in self._unread):
            return Obstacle.TWO_REGISTRIES, f'"{secret.name}" is needed for {listing(hosts)}'
        return None
