"""Turns verdicts into findings that say why a pull fails, when, and what to do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kindpull._analysis.denial import (
    Cause,
    Explanation,
    explain_denial,
    hint_at_node_credentials,
    shared_message,
)
from kindpull._analysis.diagnosis import Diagnosis, Standing
from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.wording import listing
from kindpull._audit.auditor import Auditor, ContainerVerdict, Reason
from kindpull._config.codes import Code
from kindpull._host.policy import Policy
from kindpull._objects.images import parsed
from kindpull._objects.resources import Resource
from kindpull._report.model import Severity, Status

_NODES_SHOWN = 3
_WHEN_IT_BREAKS = {
    Policy.NEVER_VERIFY_PRELOADED_IMAGES: (
        "An upgrade in place spares it. It breaks on the first new node, or with the next tag."
    ),
    Policy.ALWAYS_VERIFY: "It breaks when a container first starts after the upgrade.",
    Policy.NEVER_VERIFY_ALLOWLISTED_IMAGES: (
        "It breaks when a container first starts after the upgrade, unless its image is on the "
        "allowlist and on the node."
    ),
    **dict.fromkeys(
        (Policy.NEVER_VERIFY, Policy.OFF),
        "This policy spares it. It breaks on any node that lacks the image.",
    ),
}
_RESTART = "Restart the workload, so that its pods are made again."
_MESSAGE_AND_FIX = {
    Reason.MAYBE_PRIVATE: (
        "It has no usable secret for an image that may be private.",
        "Name your private registries with --private, and none that matches no image. Or name "
        "this image with --public or --node-credentials.",
    ),
    Reason.NODE_MAY_HAVE_LOGIN: (
        "No pod has a secret for its image. It may be public, or the nodes may have a login.",
        "If the nodes have one, pass --node-credentials. If it is public, pass --public, or name "
        "your private registries with --private. Otherwise give the pod a pull secret.",
    ),
    Reason.NEXT_POD_UNKNOWN: (
        "Its pods have a secret that neither their template nor their ServiceAccount gives. "
        "Unless a webhook adds it, the next pod lacks it.",
        "List the secret in the template or the account. If a webhook adds it, pass --ignore "
        f"{Code.STALE_AFTER_ROTATION}, and if the image needs none, --public.",
    ),
    Reason.OTHER_PULL_ERROR: (
        "It cannot pull now, and neither its status nor an event shows a refusal.",
        "See why with `kubectl describe pod`, and audit again once it pulls.",
    ),
    Reason.DELETED_POD_REFUSED: (
        "An event shows that the registry refused one of its pods, which is gone.",
        "Check its login. If you have mended it since, audit again when the event has expired.",
    ),
    Reason.MAYBE_NOT_PRELOADED: (
        "Its pull policy is Never. That is fine if the image was preloaded, but a pod that was "
        "not seen may have pulled it.",
        "Use IfNotPresent with a secret, or audit all namespaces while that pod runs.",
    ),
    Reason.NEEDS_PULL_RECORD: (
        "Its pull policy is Never, so it starts only once another pod has pulled the image since "
        "the upgrade.",
        "Use IfNotPresent, or a policy that spares preloaded images.",
    ),
    Reason.CREDENTIALS_MAY_DIFFER: (
        "Its pull policy is Never, so it needs the very login that pulled the image.",
        "Pass --read-secrets to compare the two, or use IfNotPresent.",
    ),
    Reason.NO_SERVICE_ACCOUNT: (
        "Its template lists no secret, and its ServiceAccount was not found.",
        "Create that account, or add ServiceAccounts to the dump.",
    ),
    Reason.OUTDATED_SECRETS: (
        "Its pods hold other pull secrets than their template and ServiceAccount now give.",
        f"{_RESTART} Do that before the old secret is revoked.",
    ),
}
_STALE_SECRET_REASONS = {Reason.NEXT_POD_BREAKS, Reason.NEEDS_RESTART}
_STALE_SECRET_REASONS |= {Reason.NEXT_POD_UNKNOWN, Reason.OUTDATED_SECRETS}


@dataclass(frozen=True)
class FaultWriter:
    auditor: Auditor
    subject: Resource

    def faults(self, verdicts: Sequence[ContainerVerdict]) -> Iterator[Fault]:
        """Yield one fault for each code and severity, worded for its most severe verdict."""
        grouped: dict[tuple[Code, Severity], list[ContainerVerdict]] = {}
        for each in (each for each in verdicts if each.reason <= Reason.OUTDATED_SECRETS):
            grouped.setdefault(self._code_and_severity(each), []).append(each)
        for (code, severity), own in grouped.items():
            first, images = own[0], [each.container.image for each in own]
            pods = self._describe_pods(first, listing(images))
            message, cause, fix = self._message_and_fix(first)
            fault = Fault(code, severity, self.subject, f"{pods}\n{message}", fix, cause=cause)
            untested = first.reason.status is Status.NOT_TESTED
            yield replace(fault, images=images, particulars=pods, untested=untested)

    def _code_and_severity(self, verdict: ContainerVerdict) -> tuple[Code, Severity]:
        is_denied = verdict.reason.status is Status.DENIED
        severity = Severity.ERROR if is_denied else Severity.WARNING
        if verdict.reason in _STALE_SECRET_REASONS:
            return Code.STALE_AFTER_ROTATION, severity
        if is_denied and verdict.diagnosis:
            return self._explain(verdict, verdict.diagnosis).code, severity
        return Code.IMAGE_NOT_CHECKED, severity

    def _message_and_fix(self, verdict: ContainerVerdict) -> tuple[str, str, str]:
        """Return the message, a form of it that workloads can share, and the fix."""
        reason, diagnosis = verdict.reason, verdict.diagnosis
        if reason in _MESSAGE_AND_FIX or not diagnosis:
            return _MESSAGE_AND_FIX[reason][0], *_MESSAGE_AND_FIX[reason]
        explanation = self._explain(verdict, diagnosis)
        more = [_WHEN_IT_BREAKS[self.auditor.policy]] * verdict.works_today
        pulls_anonymously = diagnosis.pull_policy == "Always" and not diagnosis.secrets
        if reason is Reason.WILL_BREAK and pulls_anonymously:
            more = ["Its pull policy is Always, so the node may have a login: --node-credentials."]
        more += filter(None, [hint_at_node_credentials(diagnosis)])
        return (
            "\n".join([explanation.message, *more]),
            "\n".join([shared_message(explanation), *more]),
            _RESTART if reason is Reason.NEEDS_RESTART else explanation.fix,
        )

    def _explain(self, verdict: ContainerVerdict, diagnosis: Diagnosis) -> Explanation:
        if diagnosis.pull_policy == "Never" and not verdict.pulls:
            return Explanation(
                Code.SECRET_UNUSABLE,
                Cause.POLICY_NEVER,
                "Its pull policy is Never, and the kubelet's policy would verify preloaded images.",
                "Use IfNotPresent, or a policy that spares this image.",
            )
        refused = [each.name for each in diagnosis.having(Standing.REFUSED)]
        if any(
            self.auditor.credentials.is_unread(self.subject.namespace, name) for name in refused
        ):
            return Explanation(
                Code.SECRET_UNUSABLE,
                Cause.SECRET_UNFIT,
                f"The registry has refused a pod that lists {listing(refused)}.",
                "Check its type, registry and login. --read-secrets tells the first two.",
            )
        return explain_denial(diagnosis)

    def _describe_pods(self, verdict: ContainerVerdict, images: str) -> str:
        pods, pulls, reason = verdict.pods, verdict.pulls, verdict.reason
        if reason in _STALE_SECRET_REASONS and pods:
            held, later = map(_quote_secrets, (pods.shape.identity.secrets, verdict.next_secrets))
            return f"For {images}, {pods.first_pod} has {held}, and the next pod gets {later}."
        who, privacy = pods.first_pod if pods else "Its next pod", self.auditor.privacy
        reference = parsed(verdict.container.image)
        if reason is Reason.FAILING_NOW:
            return f"{who} cannot pull {images}."
        if reason is Reason.MAYBE_PRIVATE and (globs := privacy.unused_globs):
            return f"{who} uses {images}, and no image matches --private {listing(globs)}."
        hint = privacy.listed_by.get(reference.repository) if reference else None
        if reason is Reason.MAYBE_PRIVATE and hint:
            return f"{who} uses {images}, for which {hint} lists a secret."
        if reason is not Reason.WILL_BREAK:
            return f"{who} uses {images}."
        nodes = pods.nodes if pods else 0
        puller = pulls.puller(nodes) if pulls else None
        if not puller or (nodes and not nodes & puller.nodes):
            return f"{who} runs {images} from its node's cache, where no pod has a login for it."
        shared = self.auditor.snapshot.node_names(puller.nodes & (nodes or -1), _NODES_SHOWN)
        source = f"{puller.shape.identity.namespace}/{puller.first_pod}"
        where = f", on {listing(shared)}" if shared else ""
        return f"{who} {'runs' if nodes else 'may get'} {images} from the pull of {source}{where}."


def forbidden_fault(subject: Resource, resources: Sequence[str]) -> Fault:
    message = f"This login may not read {listing(resources)} there."
    if resources == ["namespaces"]:
        message = "This login may not list namespaces, so only its context's own was read."
    fix = "Have the role `view` bound to it for the cluster, or name your namespaces with -n."
    if resources == ["secrets"]:
        fix = "Give it `get` on secrets, or leave --read-secrets out."
    return Fault(Code.IMAGE_NOT_CHECKED, Severity.WARNING, subject, message, fix)


def empty_namespace_fault(subject: Resource) -> Fault:
    message, fix = "No workload was found there.", "Check the name that -n gives."
    return Fault(Code.IMAGE_NOT_CHECKED, Severity.WARNING, subject, message, fix)


def _quote_secrets(secrets: Sequence[str]) -> str:
    return listing(f'"{each}"' for each in secrets) if any(secrets) else "no secret"
