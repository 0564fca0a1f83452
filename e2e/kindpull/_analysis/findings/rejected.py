"""rejected: the API server refuses an object, or a workload's pods."""

import re
from collections.abc import Iterator

from kindpull._analysis.codes import Code
from kindpull._analysis.findings.advice import Advisor
from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.outcomes import Obstacle, Outcomes, PodResult, Rejection
from kindpull._analysis.wording import when
from kindpull._objects.pods import (
    WORKLOAD_API_VERSIONS,
    PodTemplate,
    container_specs,
    is_workload,
    lists_secrets_properly,
)
from kindpull._report.model import Severity

_LONGEST_MESSAGE = 1500


def find(outcomes: Outcomes, advisor: Advisor) -> Iterator[Fault]:
    for rejection in outcomes.of_type(Rejection):
        said = rejection.message
        if len(said) > _LONGEST_MESSAGE:  # at a space, so that no credential is cut in two
            said = said[:_LONGEST_MESSAGE].rpartition(" ")[0] + " ..."
        named = re.findall(r"\.([A-Za-z]+)(?:\[\d+\])?(?::| of type)", said)
        message, fix = f"The API server refuses it: {said}", _fix(rejection, advisor)
        yield Fault(Code.REJECTED, Severity.ERROR, rejection.resource, message, fix, named[:1])
    accounts = {each.name for each in outcomes.resources if each.is_a("ServiceAccount")}
    for pod in outcomes.pods:
        obstacles = {pull.obstacle for pull in pod.pulls.values()}
        account = f'the ServiceAccount "{pod.template.identity.account}"'
        if Obstacle.ABSENT_ACCOUNT in obstacles:
            why = f'there is no {account.removeprefix("the ")} in "{pod.template.namespace}"'
            fix = _on_absent_account(pod, is_defined=pod.template.identity.account in accounts)
        elif Obstacle.UNLISTED_SECRET in obstacles:
            why = f"{account} enforces mountable secrets, and does not list all of the pod's"
            fix = "List the pod's pull secrets on that ServiceAccount too."
        else:
            continue
        message = f"The API server refuses its pods{when(pod.phase)}: {why}."
        owner = pod.template.owner
        yield Fault(Code.REJECTED, Severity.ERROR, owner, message, fix, ["serviceAccountName"])


def _on_absent_account(pod: PodResult, *, is_defined: bool) -> str:
    if not is_defined:
        return "Define that ServiceAccount. If it is made elsewhere, name its manifest too."
    if pod.phase.hook:
        return (
            "The ServiceAccount does not exist at that point. Make it a hook of the same "
            "event with a lower helm.sh/hook-weight."
        )
    return "Make sure that the ServiceAccount is accepted, and is in the same namespace."


def _fix(rejection: Rejection, advisor: Advisor) -> str:
    resource = rejection.resource
    if rejection.is_unserved:
        current = WORKLOAD_API_VERSIONS.get(resource.kind) if is_workload(resource) else None
        return f"Use {current}." if current else "Use an apiVersion that this cluster serves."
    template = PodTemplate.of(resource) if is_workload(resource) else None
    if not lists_secrets_properly(template.spec if template else resource.body):
        if template and (advice := advisor.on_values(template)):
            return f"{advice.cause} {advice.fix}"
        return "Write imagePullSecrets as a list of {name: ...}, and read its key in one shape."
    if template and not all(each.get("image") for each in container_specs(template.spec)):
        return (
            "Give each container an image. A pull secret's entry may have slipped into that list."
        )
    return "Correct what the message names."
