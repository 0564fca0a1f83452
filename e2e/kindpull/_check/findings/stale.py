"""stale-after-rotation: it pulled with the old secret, and never got the new one."""

from collections.abc import Iterator

from kindpull._check.findings.base import finding, listing
from kindpull._check.options import Code
from kindpull._check.trial.record import Probed, Record
from kindpull._report.model import Finding, Severity


def is_stale(probed: Probed, record: Record) -> bool:
    if not (probed.moment.rotated and probed.denied):
        return False
    before = [
        each
        for each in record.probes
        if each.workload.ref == probed.workload.ref and not each.moment.rotated
    ]
    if before:
        return not any(each.denied for each in before)
    # A delete hook runs only once, after the rotation.
    return bool(record.old_secrets.intersection(probed.missing_secrets))


def find(record: Record) -> Iterator[Finding]:
    for probed in record.probes:
        if not is_stale(probed, record):
            continue
        if old := [name for name in probed.secrets if name in record.old_secrets]:
            cause = f'It still names "{old[0]}", which has been renamed and removed.'
        else:
            diagnosis = probed.denied[0].diagnosis
            cause = diagnosis.cause if diagnosis else ""
        if probed.workload.ref in record.created:
            fix = "Have the operator update the workloads and secrets that it made earlier."
        else:
            fix = "Take the secret's name from the values, here and in its ServiceAccount."
        images = listing(pull.container.image for pull in probed.denied)
        yield finding(
            Code.STALE_AFTER_ROTATION,
            Severity.ERROR,
            probed.workload,
            f"After the rotation it cannot pull {images} to a node that lacks it.\n{cause}",
            fix,
            near=("imagePullSecrets", "containers"),
            evidence=probed.evidence,
        )
