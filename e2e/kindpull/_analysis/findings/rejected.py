"""rejected: the API server refuses an object, or a workload's pods."""

import re
from collections.abc import Container, Hashable, Iterator

from kindpull._analysis.findings.advice import Advisor
from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.outcomes import Obstacle, Outcomes, PodResult, Rejection
from kindpull._analysis.wording import when
from kindpull._config.codes import Code
from kindpull._host.redaction import MASK
from kindpull._objects.controller_defaults import holds_defaults
from kindpull._objects.inventory import pod_templates
from kindpull._objects.known_kinds import known_kind
from kindpull._objects.managed_secrets import is_maker, may_be_copied
from kindpull._objects.pods import (
    WORKLOAD_API_VERSIONS,
    PodTemplate,
    container_specs,
    is_workload,
    lists_secrets_properly,
)
from kindpull._objects.resources import Resource
from kindpull._objects.sensitive import is_sensitive
from kindpull._objects.trees import strings
from kindpull._report.model import Severity

_LONGEST_MESSAGE = 1500
_BEAR_ON_A_PULL = (
    *("Secret", "ServiceAccount", "Namespace"),
    # Only its rights show that a pod is an operator, whose own pods are yet to be judged.
    *("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"),
)
_QUOTED_VALUE = re.compile(
    r'([\w.\[\]-]+)(: (?:Invalid|Unsupported|Duplicate) value: )"((?:\\.|[^"\\])*)"'
)


def find(outcomes: Outcomes, advisor: Advisor) -> Iterator[Fault]:
    for rejection in outcomes.of_type(Rejection):
        said = _QUOTED_VALUE.sub(_unless_sensitive, rejection.message)
        if len(said) > _LONGEST_MESSAGE:  # at a space, so that no credential is cut in two
            said = said[:_LONGEST_MESSAGE].rpartition(" ")[0] + " ..."
        named = re.findall(r"\.([A-Za-z]+)(?:\[\d+\])?(?::| of type)", said)
        message, fix = f"The API server refuses it: {said}", _fix(rejection, advisor)
        yield Fault(
            Code.REJECTED,
            Severity.ERROR if _bears_on_a_pull(rejection.resource, outcomes) else Severity.WARNING,
            rejection.resource,
            message,
            fix,
            named[:1],
            covers=frozenset([rejection.resource.id]),
            quotes=True,
        )
    accounts = {each.name for each in outcomes.resources if each.is_a("ServiceAccount")}
    for pod in (each for each in outcomes.pods if not each.template.path):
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
        covers, near = frozenset([pod.template.id]), ["serviceAccountName"]
        yield Fault(Code.REJECTED, Severity.ERROR, pod.template, message, fix, near, covers=covers)


def explains(template: PodTemplate, obstacle: Obstacle, refused: Container[Hashable]) -> bool:
    """Whether one of these findings is the reason that a pull has no verdict."""
    if obstacle in (Obstacle.ABSENT_ACCOUNT, Obstacle.UNLISTED_SECRET):
        return not template.path
    return template.id in refused and obstacle not in (
        Obstacle.NEVER_PULLED,
        Obstacle.INVALID_IMAGE,
    )


def _bears_on_a_pull(resource: Resource, outcomes: Outcomes) -> bool:
    """Tell whether a pod, or what a pod pulls with, may be lost along with an object."""
    if outcomes.runs:  # a program that really runs may need any object to create its pods
        return True
    if is_maker(resource):
        makers = {each.origin.made_by for each in outcomes.renderings if each.is_a("Secret")}
        return str(resource.ref) in makers or may_be_copied(resource)
    known = known_kind(resource.body)
    brings_pods = bool(known.pods or known.release or pod_templates([resource]))
    return brings_pods or resource.is_a(*_BEAR_ON_A_PULL) or holds_defaults(resource)


def _unless_sensitive(said: re.Match[str]) -> str:
    field = tuple(re.findall(r"[A-Za-z][\w-]*", said[1]))
    is_private = bool(field) and (field[-1] == "value" or is_sensitive(field))
    is_a_name = re.fullmatch(r"[\w ./:-]*", said[3])
    return said[0] if is_a_name and not is_private else said[1] + said[2] + MASK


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
    if resource.is_a("Secret") and any(v.startswith("ENC[") for _, v in strings(resource.body)):
        return (
            "It is encrypted with SOPS, and nothing here decrypts it. If a plugin of Argo CD does, "
            "name it in the Application's source."
        )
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
