"""rejected: the API server refused an object, or a workload's pods."""

import re
from collections.abc import Iterator

from kindpull._check.findings.advice import Advisor
from kindpull._check.findings.base import finding, when
from kindpull._check.options import Code
from kindpull._check.trial.record import Record, Refusal
from kindpull._check.workloads import API_VERSIONS, is_workload
from kindpull._report.model import Finding, Severity

_LONGEST_MESSAGE = 1500


def find(record: Record, advisor: Advisor) -> Iterator[Finding]:
    for refusal in record.refusals:
        what = f"its pods{when(refusal.moment)}" if refusal.absent_account else "it"
        said = refusal.message
        if len(said) > _LONGEST_MESSAGE:  # at a space, so that no credential is cut in two
            said = said[:_LONGEST_MESSAGE].rpartition(" ")[0] + " ..."
        named = re.findall(r"\.([A-Za-z]+)(?:\[\d+\])?(?::| of type)", said)
        yield finding(
            Code.REJECTED,
            Severity.ERROR,
            refusal.resource,
            f"The API server refuses {what}: {said}",
            _fix(refusal, record, advisor),
            near=["serviceAccountName"] if refusal.absent_account else named[:1],
        )


def _fix(refusal: Refusal, record: Record, advisor: Advisor) -> str:
    resource, said = refusal.resource, refusal.message
    if name := refusal.absent_account:
        if not any(each.is_a("ServiceAccount") and each.name == name for each in record.resources):
            return "Define that ServiceAccount. If it is made elsewhere, name its manifest too."
        if refusal.moment.hook:
            return (
                "The ServiceAccount does not exist at that point. Make it a hook of the same "
                "event with a lower helm.sh/hook-weight."
            )
        return "Make sure that the ServiceAccount is accepted, and is in the same namespace."
    if "has no kind" in said:
        current = API_VERSIONS.get(resource.kind)
        return f"Use {current}." if current else "Use an apiVersion that this cluster serves."
    if "imagePullSecrets" in said:
        if is_workload(resource) and (advice := advisor.on_values(resource)):
            return f"{advice.cause} {advice.fix}"
        return "Write imagePullSecrets as a list of {name: ...}, and read its key in one shape."
    if re.search(r"ontainers\[\d+\]\.image: Required", said):
        return (
            "Give each container an image. A pull secret's entry may have slipped into that list."
        )
    return "Correct what the message names."
