"""Predicts whether each container can use its image once the kubelet verifies credentials."""

from collections.abc import Iterator
from dataclasses import replace

from kindpull._analysis.diagnosis import AdmittedPod, Diagnosis, ProviderStanding, Standing
from kindpull._analysis.kubelet_rules import CachedImage, Situation, deciding_rule
from kindpull._analysis.privacy import Grounds, ImagePrivacy, Privacy
from kindpull._asking.registries import Answer, Registries
from kindpull._audit.credentials import AssumedCredentials, ContainerImage
from kindpull._audit.image_states import ImageState
from kindpull._audit.online import OnlinePulls
from kindpull._audit.privacy import PrivacyEvidence
from kindpull._audit.pull_history import ImagePulls, PullHistory
from kindpull._audit.records import OwnerRecord
from kindpull._audit.snapshot import ClusterSnapshot, PodGroup
from kindpull._audit.unread_secrets import UnreadSecrets
from kindpull._audit.verdicts import ContainerVerdict, Reason
from kindpull._audit.workloads import LiveWorkload, live_workloads
from kindpull._config.options import AuditOptions
from kindpull._host.policy import DEFAULT_POLICY, Policy
from kindpull._objects.images import parsed
from kindpull._objects.pods import Container
from kindpull._report.model import Status

_HAS_LOGIN = (Reason.OK, Reason.SECRET_UNPROVEN)
_OF_AN_ANSWER = {
    Answer.SERVED: Reason.OK,
    Answer.REFUSED: Reason.WILL_BREAK,
    Answer.NOT_FOUND: Reason.IMAGE_NOT_FOUND,
    Answer.UNKNOWN: Reason.NO_REPLY,
}


class Auditor:
    def __init__(
        self, snapshot: ClusterSnapshot, options: AuditOptions, registries: Registries | None
    ) -> None:
        self.snapshot, self.policy = snapshot, options.policy
        self.workloads = [w for w in live_workloads(snapshot) if options.covers(w.ref.namespace)]
        self.credentials = AssumedCredentials(snapshot, options.node_credentials)
        asking = ImagePrivacy(options, registries=registries)
        self.online = OnlinePulls(asking, self.credentials, self.workloads)
        self.privacy = PrivacyEvidence(snapshot, self.credentials, options, self.online)
        self.unread = UnreadSecrets(self.credentials, self.privacy.is_surely_public)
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
            lacks_login = found.reason in (Reason.FAILING_NOW, Reason.WILL_BREAK)
            had_refusal = self.snapshot.had_refused_pod(owner.ref, each.image)
            if lacks_login and (maybe_injected or not next_pod):
                reason = Reason.NEXT_POD_UNKNOWN if next_pod else Reason.NO_SERVICE_ACCOUNT
                found = replace(found, reason=reason, next_secrets=pod.secrets)
            elif had_refusal and found.reason in _HAS_LOGIN and not found.asked.answer:
                found = replace(found, reason=Reason.DELETED_POD_REFUSED)
            yield found

    def _combine(self, now: ContainerVerdict, later: ContainerVerdict) -> ContainerVerdict:
        """Join the verdicts on a live pod and on its replacement, which gets other secrets."""
        if now.reason.status is Status.DENIED and later.reason in _HAS_LOGIN:
            return replace(now, reason=Reason.NEEDS_RESTART)
        if now.reason is not Reason.OK or not (now.diagnosis and later.diagnosis):
            return now
        held = now.diagnosis.pod.secrets
        # A pod that has all of its replacement's secrets may have the others from a webhook.
        is_stale = not set(later.diagnosis.pod.secrets) <= set(held)
        if is_stale and later.reason.status is Status.DENIED:
            its = replace(now, diagnosis=later.diagnosis, asked=later.asked)
            return replace(its, reason=Reason.NEXT_POD_BREAKS)
        if is_stale and later.reason in (Reason.SECRET_UNPROVEN, Reason.NO_REPLY):
            return later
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
        asked, diagnosis = self.online.judge(diagnosis)
        works = state.is_on_the_node
        if state is ImageState.WAITING:
            today = Situation(Policy.OFF, pull_policy, CachedImage(present=bool(pulls)))
            works = deciding_rule(today).uses_cache
        if pull_policy == "Never":
            reason = self._reason_under_never(image, diagnosis, namespace, pulls)
        else:
            reason = self._reason(diagnosis, namespace, asked.answer)
            is_preloaded = state is ImageState.IMPORTED and not pulls and self._exempts_preloaded
            reason = Reason.PRELOADED if is_preloaded and reason is not Reason.OK else reason
        if reason is not Reason.IMAGE_NOT_FOUND:
            if state is ImageState.REFUSED or (reason is Reason.WILL_BREAK and not works):
                reason = Reason.FAILING_NOW
            elif state is ImageState.FAILING:
                reason = Reason.OTHER_PULL_ERROR
        return ContainerVerdict(container, reason, diagnosis, pulls, works, pods, asked=asked)

    def _reason(self, diagnosis: Diagnosis, namespace: str, answer: Answer | None) -> Reason:
        """Judge a pull on a node that lacks the image. The first line that applies answers."""
        image = diagnosis.image
        if diagnosis.having(Standing.UNPARSABLE):
            return Reason.WILL_BREAK
        if answer:
            return _OF_AN_ANSWER[answer]
        privacy, was_refused = self.privacy.classify(image), diagnosis.having(Standing.REFUSED)
        if privacy is Privacy.PUBLIC and not was_refused:
            return Reason.OK
        if diagnosis.accepted:
            is_unproven = self.unread.lack_evidence(namespace, diagnosis)
            return Reason.SECRET_UNPROVEN if is_unproven else Reason.OK
        if was_refused:
            return Reason.WILL_BREAK
        if privacy is Privacy.UNKNOWN:
            has_no_reply = self.privacy.grounds(image) is Grounds.NO_REPLY
            return Reason.NO_REPLY if has_no_reply else Reason.MAYBE_PRIVATE
        if self.privacy.is_only_guessed_private(image):
            return Reason.NO_POD_HAS_SECRET
        may_be_the_nodes = self.privacy.nodes_may_have_login(image)
        return Reason.NODE_MAY_HAVE_LOGIN if may_be_the_nodes else Reason.WILL_BREAK

    def _reason_under_never(
        self, image: ContainerImage, diagnosis: Diagnosis, namespace: str, pulls: ImagePulls | None
    ) -> Reason:
        """Judge by the node's record, which has a pull's secret even for a public image."""
        privacy = self.privacy.classify(diagnosis.image)
        is_public = privacy is Privacy.PUBLIC
        if not pulls:
            if not self._exempts_preloaded:
                return Reason.WILL_BREAK
            is_sure = image.state is ImageState.IMPORTED or is_public
            is_sure = is_sure or not self._history.may_be_pulled(diagnosis.image)
            return Reason.PRELOADED if is_sure else Reason.MAYBE_NOT_PRELOADED
        opened = 0 if privacy is Privacy.PRIVATE else self._history.nodes_without_login(image)
        is_open = opened and not (image.nodes or pulls.nodes) & ~opened
        nodes = image.nodes & ~opened if is_public else image.nodes
        # The chosen policy decides only when a pod breaks, so ask about one that verifies.
        cached = pulls.cached_images(diagnosis.image, nodes)
        warm = (Situation(DEFAULT_POLICY, "Never", each, diagnosis.credentials) for each in cached)
        if (is_public and is_open) or all(deciding_rule(each).uses_cache for each in warm):
            return Reason.OK if self._exempts_preloaded else Reason.NEEDS_PULL_RECORD
        # An unread secret may have no login for an image that needs none.
        may_be_open = pulls.are_assumed(nodes)
        if privacy is Privacy.UNKNOWN and (is_open or may_be_open):
            return Reason.MAYBE_PRIVATE
        usable = diagnosis.having(Standing.ACCEPTED)
        is_unread = any(self.credentials.is_unread(namespace, each.name) for each in usable)
        may_match = is_unread and diagnosis.provider is not ProviderStanding.ACCEPTED
        is_unknown = may_match or (is_public and may_be_open)
        return Reason.CREDENTIALS_MAY_DIFFER if is_unknown else Reason.WILL_BREAK


def _pull_key(container: Container) -> tuple[str, bool]:
    """Admission may turn IfNotPresent into Always, so the two count as the same pull."""
    return container.image, container.pull_policy == "Never"
