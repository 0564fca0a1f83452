"""dangling-secret: a listed secret is missing, and no pull has failed for it."""

from collections.abc import Iterator, Sequence

from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.outcomes import Outcomes
from kindpull._analysis.wording import listing, when
from kindpull._config.codes import Code
from kindpull._objects.pods import secret_names
from kindpull._objects.pull_secrets import SecretName
from kindpull._report.model import Severity

_TAKE_IT_OFF = "Take the name off the list, or create the secret."


def find(outcomes: Outcomes, by_hand: Sequence[SecretName]) -> Iterator[Fault]:
    yield from _of_pods(outcomes)
    yield from _of_accounts(outcomes, by_hand)


def _of_accounts(outcomes: Outcomes, by_hand: Sequence[SecretName]) -> Iterator[Fault]:
    """Unless a pod is denied for want of it, which is an error of its own."""
    known = {SecretName(r.namespace, r.name) for r in outcomes.resources if r.is_a("Secret")}
    known.update(by_hand)
    for pod in (each for each in outcomes.pods if each.denied):
        known.update(SecretName(pod.template.namespace, name) for name in pod.missing_secrets)
    for account in (each for each in outcomes.resources if each.is_a("ServiceAccount")):
        listed = filter(None, secret_names(account.body))
        if absent := [f'"{n}"' for n in listed if SecretName(account.namespace, n) not in known]:
            yield Fault(
                Code.DANGLING_SECRET,
                Severity.NOTE,
                account,
                f"It lists {listing(absent)}, which its namespace lacks.\n"
                "A pod that relies on this account for that secret would be denied.",
                _TAKE_IT_OFF,
                near=("imagePullSecrets",),
            )


def _of_pods(outcomes: Outcomes) -> Iterator[Fault]:
    for pod in outcomes.pods:
        if pod.pulled and pod.missing_secrets:
            names = listing(f'"{name}"' for name in pod.missing_secrets)
            after = " after the rotation" if pod.phase.rotated else when(pod.phase)
            yield Fault(
                Code.DANGLING_SECRET,
                Severity.NOTE,
                pod.template,
                f"It pulls, but also lists {names}, which its namespace lacks{after}.\n"
                "The kubelet may keep warning of FailedToRetrieveImagePullSecret.",
                _TAKE_IT_OFF,
                near=("imagePullSecrets",),
            )
