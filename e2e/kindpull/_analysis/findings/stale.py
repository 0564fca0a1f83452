"""stale-after-rotation: it pulled with the old secret, and never got the new one."""

from collections.abc import Iterator

from kindpull._analysis.denial import explain_denial
from kindpull._analysis.diagnosis import Standing
from kindpull._analysis.findings.fault import SECRET_FIELDS, Fault
from kindpull._analysis.outcomes import Outcomes, PodResult
from kindpull._analysis.wording import listing
from kindpull._config.codes import Code
from kindpull._report.model import Severity


def is_stale(pod: PodResult, outcomes: Outcomes) -> bool:
    if not (pod.phase.rotated and pod.denied):
        return False
    if before := [each for each in outcomes.pods_of(pod.template) if not each.phase.rotated]:
        return not any(each.denied for each in before)
    # A delete hook runs only once, after the rotation.
    return bool(outcomes.old_secrets.intersection(pod.missing_secrets))


def find(outcomes: Outcomes) -> Iterator[Fault]:
    for pod in (each for each in outcomes.pods if is_stale(each, outcomes)):
        diagnosis = next(iter(pod.denied.values())).diagnosis
        if old := [name for name in pod.secrets if name in outcomes.old_secrets]:
            cause = f'It still names "{old[0]}", which has been renamed and removed.'
        else:
            cause = explain_denial(diagnosis).message if diagnosis else ""
        if pod.template.owner.origin.by_operator:
            fix = "Have the operator update the workloads and secrets that it made earlier."
        elif not old and diagnosis and diagnosis.having(Standing.REFUSED):
            fix = "Have each upgrade write that Secret. An install hook keeps the old login."
        else:
            fix = "Take the secret's name from the values, here and in its ServiceAccount."
        images = listing(container.image for container in pod.denied)
        yield Fault(
            Code.STALE_AFTER_ROTATION,
            Severity.ERROR,
            pod.template,
            f"After the rotation it cannot pull {images} to a node that lacks it.\n{cause}",
            fix,
            SECRET_FIELDS,
            pod.evidence,
            images=[container.image for container in pod.denied],
        )
