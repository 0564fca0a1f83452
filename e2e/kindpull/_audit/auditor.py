"""Predicts whether each container can use its image once the kubelet verifies credentials."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from kindpull._analysis.diagnosis import AdmittedPod, Diagnosis, ProviderStanding, Standing
from kindpull._analysis.kubelet_rules import CachedImage, Situation, deciding_rule, predict
from kindpull._analysis.privacy import Privacy
from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._audit.credentials import AssumedCredentials, ContainerImage
from kindpull._audit.image_states import ImageState
from kindpull._audit.privacy import PrivacyEvidence
from kindpull._audit.pull_history import ImagePulls, PullHistory
from kindpull._audit.records import OwnerRecord
from kindpull._audit.snapshot import ClusterSnapshot, PodGroup
from kindpull._audit.workloads import LiveWorkload
from kindpull._config.options import AuditOptions
from kindpull._host.policy import DEFAULT_POLICY, Policy
from kindpull._objects.images import parsed
from kindpull._objects.pods import Container
from kindpull._report.model import Status


class Reason(IntEnum):
    """The reasons for a verdict are ordered, most severe first. faults.py explains each."""

    FAILING_NOW = auto()
    WILL_BREAK = auto()
    NEXT_POD_BREAKS = auto()
    NEEDS_RESTART = auto()
    MAYBE_PRIVATE = auto()
    NODE_MAY_HAVE_LOGIN = auto()
    NEXT_POD_UNKNOWN = auto()
    OTHER_PULL_ERROR = auto()
    DELETED_POD_REFUSED = auto()
    MAYBE_NOT_PRELOADED = auto()
    NEEDS_PULL_RECORD = auto()
    CREDENTIALS_MAY_DIFFER = auto()
    NO_SERVICE_ACCOUNT = auto()
    OUTDATED_SECRETS = auto()
    PRELOADED = auto()
    OK = auto()

    @property
    def status(self) -> Status:
        if self <= Reason.NEEDS_RESTART:
            return Status.DENIED
        return Status.NOT_TESTED if self <= Reason.NO_SERVICE_ACCOUNT else Status.OK


@dataclass(frozen=True)
class ContainerVerdict:
    container: Container
    reason: Reason
    diagnosis: Diagnosis | None = None
    pulls: ImagePulls | None = None
    works_today: bool = True
    pods: PodGroup | None = None
    """This is None for a container that only a pod template has."""
    next_secrets: tuple[str, ...] = ()


class Auditor:
    def __init__(self, snapshot: ClusterSnapshot, options: AuditOptions) -> None:
        self.snapshot, self.policy = snapshot, options.policy
        self.credentials = AssumedCredentials(snapshot, options.node_credentials)
        self.privacy = PrivacyEvidence(snapshot, self.credentials, options)
        self._history = PullHistory(snapshot, self.credentials)
        preloaded = Situation(options.policy, "Never", CachedImage(present=True))
        self._exempts_preloaded = deciding_rule(preloaded).uses_cache

    def judge(self, workload: LiveWorkload) -> list[ContainerVerdict]:
        """Return the verdicts on a workload's pods and pod templates, most severe first."""
        found: list[ContainerVerdict] = []
        for owner, groups in workload.pods_by_owner.items():
            next_pod = self.credentials.next_pod(owner.identity) if owner else None
            for group in groups:
                found += self._judge_pods(group, owner, next_pod)
            if owner:
                found += self._judge_template(owner, groups, next_pod)
        return sorted(found, key=lambda each: each.reason)

    def _judge_pods(
        self, group: PodGroup, owner: OwnerRecord | None, next_pod: AdmittedPod | None
    ) -> Iterator[ContainerVerdict]:
        pod = self.credentials.running_pod(group.shape.identity, owner)
        namespace = group.shape.identity.namespace
        for image in self.credentials.container_images(group):
            now = self._judge_container(pod, namespace, image, group)
            if next_pod and set(next_pod.secrets) != set(pod.secrets):
                later = self._judge_container(next_pod, namespace, ContainerImage(image.container))
                now = replace(self._combine(now, later), next_secrets=next_pod.secrets)
            yield now

    def _judge_template(
        self, owner: OwnerRecord, groups: list[PodGroup], next_pod: AdmittedPod | None
    ) -> Iterator[ContainerVerdict]:
        """Judge the containers of a pod template that no live pod runs."""
        running = {_pull_key(each) for group in groups for each in group.shape.containers}
        pod = next_pod or AdmittedPod(owner.identity.account, (), (), from_account=True)
        maybe_injected = any(set(g.shape.identity.secrets) > set(pod.secrets) for g in groups)
        for each in (each for each in owner.containers if _pull_key(each) not in running):
            found = self._judge_container(pod, owner.ref.namespace, ContainerImage(each))
            if found.reason.status is Status.DENIED and (maybe_injected or not next_pod):
                reason = Reason.NEXT_POD_UNKNOWN if next_pod else Reason.NO_SERVICE_ACCOUNT
                found = replace(found, reason=reason, next_secrets=pod.secrets)
            elif found.reason is Reason.OK and self.snapshot.had_refused_pod(owner.ref, each.image):
                found = replace(found, reason=Reason.DELETED_POD_REFUSED)
            yield found

    def _combine(self, now: ContainerVerdict, later: ContainerVerdict) -> ContainerVerdict:
        """Join the verdicts on a live pod and on its replacement, which gets other secrets."""
        if now.reason.status is Status.DENIED and later.reason is Reason.OK:
            return replace(now, reason=Reason.NEEDS_RESTART)
        if now.reason is not Reason.OK or not (now.diagnosis and later.diagnosis):
            return now
        held = now.diagnosis.pod.secrets
        # A pod that has all of its replacement's secrets may have the others from a webhook.
        is_stale = not set(later.diagnosis.pod.secrets) <= set(held)
        if is_stale and later.reason.status is Status.DENIED:
            return replace(now, reason=Reason.NEXT_POD_BREAKS, diagnosis=later.diagnosis)
        if later.reason.status is not Status.OK:
            return replace(now, reason=Reason.NEXT_POD_UNKNOWN)
        matters = held and self.privacy.classify(now.container.image) is not Privacy.PUBLIC
        return replace(now, reason=Reason.OUTDATED_SECRETS) if is_stale and matters else now

    def _judge_container(
        self, pod: AdmittedPod, namespace: str, image: ContainerImage, pods: PodGroup | None = None
    ) -> ContainerVerdict:
        container, state = image.container, image.state
        if not parsed(container.image):
            return ContainerVerdict(container, Reason.OTHER_PULL_ERROR, pods=pods)
        pull_policy, pulls = container.pull_policy, self._history.pulls(image)
        diagnosis = self.credentials.diagnose(pod, namespace, container.image, pull_policy)
        works = state.is_on_the_node
        if state is ImageState.WAITING:
            today = Situation(Policy.OFF, pull_policy, CachedImage(present=bool(pulls)))
            works = deciding_rule(today).uses_cache
        reason = self._reason(image, diagnosis, namespace, pulls)
        if state is ImageState.REFUSED or (reason is Reason.WILL_BREAK and not works):
            reason = Reason.FAILING_NOW
        elif state is ImageState.FAILING:
            reason = Reason.OTHER_PULL_ERROR
        return ContainerVerdict(container, reason, diagnosis, pulls, works, pods)

    def _reason(
        self, image: ContainerImage, diagnosis: Diagnosis, namespace: str, pulls: ImagePulls | None
    ) -> Reason:
        """Ask the kubelet's rules about a node without the image, and then about the cache."""
        privacy = self.privacy.classify(diagnosis.image)
        is_public, is_imported = privacy is Privacy.PUBLIC, image.state is ImageState.IMPORTED
        cold = Situation(self.policy, diagnosis.pull_policy, CachedImage(), diagnosis.credentials)
        outcome = predict(cold, public=is_public, accepted=diagnosis.accepted).outcome
        if outcome is not PullOutcome.ABSENT:
            if outcome is PullOutcome.PULLED and not diagnosis.having(Standing.UNPARSABLE):
                return Reason.OK
            if is_imported and not pulls and self._exempts_preloaded:
                return Reason.PRELOADED
            has_bad_secret = diagnosis.having(Standing.UNPARSABLE, Standing.REFUSED)
            if not has_bad_secret and self.privacy.may_be_the_nodes(diagnosis.image):
                return Reason.NODE_MAY_HAVE_LOGIN
            is_certain = has_bad_secret or privacy is Privacy.PRIVATE
            return Reason.WILL_BREAK if is_certain else Reason.MAYBE_PRIVATE
        if not pulls:
            if not self._exempts_preloaded:
                return Reason.WILL_BREAK
            is_sure = is_imported or is_public or not self._history.may_be_pulled(diagnosis.image)
            return Reason.PRELOADED if is_sure else Reason.MAYBE_NOT_PRELOADED
        # The chosen policy decides only when a pod breaks, so ask about one that verifies.
        cached = pulls.cached_images(diagnosis.image, image.nodes)
        warm = (replace(cold, policy=DEFAULT_POLICY, image=each) for each in cached)
        if is_public or all(deciding_rule(each).uses_cache for each in warm):
            return Reason.OK if self._exempts_preloaded else Reason.NEEDS_PULL_RECORD
        if privacy is Privacy.UNKNOWN:
            return Reason.MAYBE_PRIVATE
        usable = diagnosis.having(Standing.ACCEPTED)
        is_unread = any(self.credentials.is_unread(namespace, each.name) for each in usable)
        may_match = is_unread and diagnosis.provider is not ProviderStanding.ACCEPTED
        return Reason.CREDENTIALS_MAY_DIFFER if may_match else Reason.WILL_BREAK


def _pull_key(container: Container) -> tuple[str, bool]:
    """Admission may turn IfNotPresent into Always, so the two count as the same pull."""
    return container.image, container.pull_policy == "Never"
