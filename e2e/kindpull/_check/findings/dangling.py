"""dangling-secret: a listed secret is missing, but the pull succeeds."""

from collections.abc import Iterator

from kindpull._check.findings.base import finding, listing, when
from kindpull._check.options import Code
from kindpull._check.trial.record import Record
from kindpull._report.model import Finding, Severity


def find(record: Record) -> Iterator[Finding]:
    for probed in record.probes:
        if probed.pulled and probed.missing_secrets:
            names = listing(f'"{name}"' for name in probed.missing_secrets)
            after = " after the rotation" if probed.moment.rotated else when(probed.moment)
            yield finding(
                Code.DANGLING_SECRET,
                Severity.NOTE,
                probed.workload,
                f"It pulls, but also lists {names}, which its namespace lacks{after}.\n"
                "The kubelet may keep warning of FailedToRetrieveImagePullSecret.",
                "Take the name off the list, or create the secret.",
                near=("imagePullSecrets",),
            )
