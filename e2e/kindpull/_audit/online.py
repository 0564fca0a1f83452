"""Has the registries try each pod's logins, for `--online`. Without it, nothing is asked."""

import functools
from collections.abc import Iterator, Sequence

from kindpull._analysis.diagnosis import Diagnosis, ProviderStanding
from kindpull._analysis.privacy import ImagePrivacy
from kindpull._analysis.registry_verdict import (
    Pulling,
    RegistryVerdict,
    ask_ahead,
    registry_verdict,
    with_refusals,
)
from kindpull._audit.credentials import AssumedCredentials, is_assumed
from kindpull._audit.workloads import LiveWorkload
from kindpull._host.progress import step
from kindpull._objects.images import parsed

NOT_ASKED = RegistryVerdict()


class OnlinePulls:
    def __init__(
        self,
        privacy: ImagePrivacy,
        credentials: AssumedCredentials,
        workloads: Sequence[LiveWorkload],
    ) -> None:
        self.privacy, self._pullings = privacy, dict[Pulling, None]()
        if privacy.registries:
            pulls = (each for own in workloads for each in _pulls(own, credentials))
            self._pullings = dict.fromkeys(map(_pulling, pulls))
            with step("Asking the registries"):
                ask_ahead(privacy, self._pullings)
        self.images = {each.image for each in self._pullings}
        """These were asked about. An old revision's or a finished pod's image is not."""
        self._verdict = functools.cache(functools.partial(registry_verdict, privacy))

    def judge(self, diagnosis: Diagnosis) -> tuple[RegistryVerdict, Diagnosis]:
        """Return what the registry says of a pull, and its diagnosis in that light."""
        if diagnosis.image not in self.images or diagnosis.pull_policy == "Never":
            return NOT_ASKED, diagnosis
        verdict = self._verdict(_pulling(diagnosis))
        refused = (each.hash for each in diagnosis.logins if each.credentials in verdict.refused)
        return verdict, with_refusals(diagnosis, refused)


def _pulls(workload: LiveWorkload, credentials: AssumedCredentials) -> Iterator[Diagnosis]:
    """Yield each pull of a workload's pods, and of those that will replace them."""
    for owner, groups in workload.pods_by_owner.items():
        pods = [(credentials.running_pod(g.shape.identity), g.shape.containers) for g in groups]
        if owner:
            next_pod = credentials.next_pod(owner.identity)
            pods += [(next_pod, containers) for _, containers in pods if next_pod]
            pods.append((next_pod or credentials.running_pod(owner.identity), owner.containers))
        for pod, each in ((pod, each) for pod, containers in pods for each in containers):
            if each.pull_policy != "Never" and parsed(each.image):
                yield credentials.diagnose(
                    pod, workload.ref.namespace, each.image, each.pull_policy
                )


def _pulling(diagnosis: Diagnosis) -> Pulling:
    written = [each.credentials for each in diagnosis.logins if not is_assumed(each)]
    has_provider = diagnosis.provider not in (None, ProviderStanding.OTHER_IMAGES)
    has_unread = has_provider or len(written) < len(diagnosis.logins)
    return Pulling(diagnosis.image, tuple(dict.fromkeys(written)), has_unread)
