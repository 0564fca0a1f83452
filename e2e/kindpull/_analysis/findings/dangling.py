"""dangling-secret: a listed secret is missing, but the pull succeeds."""

from collections.abc import Iterator

from kindpull._analysis.codes import Code
from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.outcomes import Outcomes
from kindpull._analysis.wording import listing, when
from kindpull._report.model import Severity


def find(outcomes: Outcomes) -> Iterator[Fault]:
    for pod in outcomes.pods:
        if pod.pulled and pod.missing_secrets:
            names = listing(f'"{name}"' for name in pod.missing_secrets)
            after = " after the rotation" if pod.phase.rotated else when(pod.phase)
            yield Fault(
                Code.DANGLING_SECRET,
                Severity.NOTE,
                pod.template.owner,
                f"It pulls, but also lists {names}, which its namespace lacks{after}.\n"
                "The kubelet may keep warning of FailedToRetrieveImagePullSecret.",
                "Take the name off the list, or create the secret.",
                near=("imagePullSecrets",),
            )
