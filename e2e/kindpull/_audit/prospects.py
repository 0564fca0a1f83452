"""What will become of each image of a workload once the kubelet verifies credentials."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from kindpull._analysis.diagnosis import AdmittedPod, Diagnosis, ProviderStanding, Standing
from kindpull._audit.image_states import ImageState
from kindpull._audit.logins import AssumedLogins, ImageUse
from kindpull._audit.population import PodGroup, Population
from kindpull._audit.privacy import Privacy, PrivacyEvidence
from kindpull._audit.pullers import Pullers, PullHistory
from kindpull._audit.records import OwnerRecord
from kindpull._audit.workloads import LiveWorkload
from kindpull._config.options import AuditOptions
from kindpull._host.policy import Policy
from kindpull._objects.images import parsed
from kindpull._objects.pods import Container
from kindpull._objects.resources import Ref
from kindpull._report.model import Status

_VERIFY_PRELOADED_IMAGES = (Policy.ALWAYS_VERIFY, Policy.NEVER_VERIFY_ALLOWLISTED_IMAGES)


class Fate(IntEnum):
    """The gravest first."""

    FAILING = auto()
    BREAKS = auto()
    NEXT_POD_BREAKS = auto()
    POD_IS_STALE = auto()
    """It cannot pull, and its next pod can."""
    MAYBE_PRIVATE = auto()
    NEXT_POD_IN_DOUBT = auto()
    FAILS_OTHERWISE = auto()
    WAS_REFUSED = auto()
    """It has no pod now, and an event shows that one of its pods was refused."""
    MAYBE_PULLED = auto()
    """It never pulls, and its image may be another pod's and not preloaded."""
    AWAITS_RECORD = auto()
    """It never pulls, and the policy lets it in only once another pod has pulled again."""
    OTHER_LOGIN = auto()
    """It never pulls, and its secret may or may not hold the login that did."""
    NO_ACCOUNT = auto()
    OUTDATED = auto()
    """It holds other secrets than its next pod will, and both seem good."""
    PRELOADED = auto()
    FINE = auto()

    @property
    def status(self) -> Status:
        if self <= Fate.POD_IS_STALE:
            return Status.DENIED
        return Status.NOT_TESTED if self <= Fate.NO_ACCOUNT else Status.OK


@dataclass(frozen=True)
class Prospect:
    container: Container
    fate: Fate
    diagnosis: Diagnosis | None = None
    pods: PodGroup | None = None
    """None for an image that only a template has."""
    pullers: Pullers | None = None
    works_today: bool = True
    next_secrets: tuple[str, ...] = ()


class Forecast:
    def __init__(self, population: Population, options: AuditOptions) -> None:
        self.logins = AssumedLogins(population, options.node_credentials)
        self.privacy = PrivacyEvidence(population, self.logins, options)
        self._population = population
        self._history = PullHistory(population, self.logins)
        self._failing_pods = {
            (g.shape.identity.namespace, name)
            for g in population.groups.values()
            for name in g.failing_pods
        }
        self._spares_preloaded = options.policy not in _VERIFY_PRELOADED_IMAGES

    def of(self, workload: LiveWorkload) -> list[Prospect]:
        found: list[Prospect] = []
        for maker, groups in workload.makers.items():
            next_pod = self.logins.next_pod(maker.identity) if maker else None
            for group in groups:
                found += self._of_pods(group, maker, next_pod)
            if maker:
                found += self._of_template(maker, groups, next_pod)
        return sorted(found, key=lambda each: each.fate)

    def _of_pods(
        self, group: PodGroup, maker: OwnerRecord | None, next_pod: AdmittedPod | None
    ) -> Iterator[Prospect]:
        pod = self.logins.as_it_runs(group.shape.identity, maker)
        namespace = group.shape.identity.namespace
        for use in self.logins.uses(group):
            now = replace(self._judge(pod, namespace, use), pods=group)
            if next_pod and set(next_pod.secrets) != set(pod.secrets):
                later = self._judge(next_pod, namespace, ImageUse(use.container))
                now = replace(self._compare(now, later), next_secrets=next_pod.secrets)
            yield now

    def _of_template(
        self, maker: OwnerRecord, groups: list[PodGroup], next_pod: AdmittedPod | None
    ) -> Iterator[Prospect]:
        """The images that none of its live pods has in the same way."""
        running = {_manner(each) for group in groups for each in group.shape.containers}
        own = next_pod or AdmittedPod(maker.identity.account, (), (), from_account=True)
        has_more = any(set(g.shape.identity.secrets) > set(own.secrets) for g in groups)
        for container in (each for each in maker.containers if _manner(each) not in running):
            found = self._judge(own, maker.ref.namespace, ImageUse(container))
            if found.fate.status is Status.DENIED and (has_more or not next_pod):
                fate = Fate.NEXT_POD_IN_DOUBT if next_pod else Fate.NO_ACCOUNT
                found = replace(found, fate=fate, next_secrets=own.secrets)
            elif found.fate is Fate.FINE and self._was_refused(maker.ref, container.image):
                found = replace(found, fate=Fate.WAS_REFUSED)
            yield found

    def _was_refused(self, maker: Ref, image: str) -> bool:
        """A pod that is gone tells its maker only by its name."""
        return any(
            pod.startswith(f"{maker.name}-") and (maker.namespace, pod) not in self._failing_pods
            for pod in self._population.refused_pods(maker.namespace, image)
        )

    def _compare(self, now: Prospect, later: Prospect) -> Prospect:
        """A pod that has all of its successor's secrets and more may have them from a webhook."""
        if now.fate.status is Status.DENIED and later.fate is Fate.FINE:
            return replace(now, fate=Fate.POD_IS_STALE)
        if now.fate is not Fate.FINE or not (now.diagnosis and later.diagnosis):
            return now
        held = now.diagnosis.pod.secrets
        is_stale = not set(later.diagnosis.pod.secrets) <= set(held)
        if is_stale and later.fate.status is Status.DENIED:
            return replace(now, fate=Fate.NEXT_POD_BREAKS, diagnosis=later.diagnosis)
        if later.fate.status is not Status.OK:
            return replace(now, fate=Fate.NEXT_POD_IN_DOUBT)
        is_public = self.privacy.of(now.container.image) is Privacy.PUBLIC
        return replace(now, fate=Fate.OUTDATED) if is_stale and held and not is_public else now

    def _judge(self, pod: AdmittedPod, namespace: str, use: ImageUse) -> Prospect:
        container, state = use.container, use.state
        if not parsed(container.image):
            return Prospect(container, Fate.FAILS_OTHERWISE)
        diagnosis = self.logins.diagnose(pod, namespace, container.image, container.pull_policy)
        pullers = self._history.pullers(use)
        may_borrow = bool(pullers) and container.pull_policy != "Always"
        works = state.is_on_the_node or (state is ImageState.WAITING and may_borrow)
        if state is ImageState.REFUSED:
            fate = Fate.BREAKS
        elif container.pull_policy == "Never":
            fate = (
                self._borrowing(diagnosis, namespace, pullers, use.nodes)
                if pullers
                else self._preloaded(use)
            )
        else:
            is_side_loaded = state is ImageState.SIDE_LOADED and not pullers
            fate = self._pulling(diagnosis, is_side_loaded=is_side_loaded)
        if fate is Fate.BREAKS and not works:
            fate = Fate.FAILING
        elif state is ImageState.FAILING:
            fate = Fate.FAILS_OTHERWISE
        return Prospect(container, fate, diagnosis, None, pullers, works)

    def _pulling(self, diagnosis: Diagnosis, *, is_side_loaded: bool) -> Fate:
        privacy = self.privacy.of(diagnosis.image)
        is_spoilt = bool(diagnosis.having(Standing.UNPARSABLE))
        if diagnosis.would_pull or (privacy is Privacy.PUBLIC and not is_spoilt):
            return Fate.FINE
        if is_side_loaded and self._spares_preloaded:
            return Fate.PRELOADED
        is_certain = is_spoilt or privacy is Privacy.PRIVATE or diagnosis.having(Standing.REFUSED)
        return Fate.BREAKS if is_certain else Fate.MAYBE_PRIVATE

    def _preloaded(self, use: ImageUse) -> Fate:
        if not self._spares_preloaded:
            return Fate.BREAKS
        image = use.container.image
        is_free = use.state is ImageState.SIDE_LOADED or self.privacy.of(image) is Privacy.PUBLIC
        is_in_doubt = not is_free and self._history.may_have_unseen_pullers(image)
        return Fate.MAYBE_PULLED if is_in_doubt else Fate.PRELOADED

    def _borrowing(
        self, diagnosis: Diagnosis, namespace: str, pullers: Pullers, nodes: int
    ) -> Fate:
        """Under Never only the node's record can let it in, so a good login is not enough."""
        privacy = self.privacy.of(diagnosis.image)
        if privacy is Privacy.PUBLIC or pullers.have_recorded(diagnosis, nodes):
            return Fate.FINE if self._spares_preloaded else Fate.AWAITS_RECORD
        if privacy is Privacy.SUSPECTED:
            return Fate.MAYBE_PRIVATE
        usable = diagnosis.having(Standing.ACCEPTED)
        is_unread = any(self.logins.is_unread(namespace, each.name) for each in usable)
        is_the_nodes = diagnosis.provider is ProviderStanding.ACCEPTED
        return Fate.OTHER_LOGIN if is_unread and not is_the_nodes else Fate.BREAKS


def _manner(container: Container) -> tuple[str, bool]:
    """Admission may turn IfNotPresent into Always, and the same login serves both."""
    return container.image, container.pull_policy == "Never"
