"""Turns verdicts into findings that say why a pull fails, when, and what to do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kindpull._analysis.denial import (
    Cause,
    Explanation,
    describe_credentials,
    describe_refusal,
    explain_denial,
    explain_not_found,
    hint_at_node_credentials,
    shared_message,
)
from kindpull._analysis.diagnosis import Diagnosis, Standing
from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.privacy import Grounds
from kindpull._analysis.wording import listing
from kindpull._asking.registries import Answer
from kindpull._audit.auditor import Auditor
from kindpull._audit.messages import MESSAGE_AND_FIX, RESTART, WHEN_IT_BREAKS
from kindpull._audit.unread_secrets import usable_secrets
from kindpull._audit.verdicts import ContainerVerdict, Reason
from kindpull._config.codes import Code
from kindpull._objects.images import parsed
from kindpull._objects.resources import Resource
from kindpull._report.model import Severity, Status

_NODES_SHOWN = 3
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
        if reason in MESSAGE_AND_FIX or not diagnosis:
            message, fix = MESSAGE_AND_FIX[reason]
            message = "\n".join([message, *self._registrys_word(verdict)])
            return message, message, fix
        explanation, more = self._explain(verdict, diagnosis), self._registrys_word(verdict)
        if verdict.asked.answer is Answer.NOT_FOUND:
            more += ["It breaks on any node that lacks the image."] * verdict.works_today
        else:
            more += [WHEN_IT_BREAKS[self.auditor.policy]] * verdict.works_today
            more += filter(None, [hint_at_node_credentials(diagnosis)])
        return (
            "\n".join([explanation.message, *more]),
            "\n".join([shared_message(explanation), *more]),
            RESTART if reason is Reason.NEEDS_RESTART else explanation.fix,
        )

    def _registrys_word(self, verdict: ContainerVerdict) -> list[str]:
        """Return the sentence that says what came from asking the registry, if anything did."""
        image, online, asked = verdict.container.image, self.auditor.online, verdict.asked
        if image not in online.images:
            return []
        if verdict.reason is Reason.NO_REPLY and (reply := online.privacy.reply(image)):
            return [f"Not judged, since {asked.why or reply.why}."]
        if asked.answer:
            return [describe_refusal(image)] * (asked.answer is Answer.REFUSED)
        grounds = self.auditor.privacy.grounds(image)
        return [grounds.describe(image)] * (grounds is Grounds.ASKED_PRIVATE)

    def _explain(self, verdict: ContainerVerdict, diagnosis: Diagnosis) -> Explanation:
        if verdict.asked.answer is Answer.NOT_FOUND:
            return explain_not_found(diagnosis.image)
        if diagnosis.pull_policy == "Never" and not verdict.pulls:
            return Explanation(
                Code.SECRET_UNUSABLE,
                Cause.POLICY_NEVER,
                "Its pull policy is Never, and the kubelet's policy would verify preloaded images.",
                "Use IfNotPresent, or a policy that spares this image.",
            )
        if diagnosis.pull_policy == "Never" and self.auditor.privacy.is_public(diagnosis.image):
            return Explanation(
                Code.SECRET_UNUSABLE if diagnosis.secrets else Code.NO_PULL_SECRET,
                Cause.POLICY_NEVER,
                "Its pull policy is Never, and the node's copy was pulled with a login that it "
                "lacks. The kubelet records that login even for a public image.",
                "Use IfNotPresent, or list the secret that pulled the image.",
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
        is_in_doubt = reason is Reason.MAYBE_PRIVATE
        if is_in_doubt and reference and (hint := privacy.listed_by.get(reference.repository)):
            return f"{who} uses {images}, for which {hint} lists a secret."
        if reason is Reason.SECRET_UNPROVEN and verdict.diagnosis:
            own = usable_secrets(verdict.diagnosis)
            near = self.auditor.unread.near_names(self.subject.namespace, own)
            others = f" Other pods list {_quote_secrets(near)}, nearly the same." * bool(near)
            return f"{who} uses {images} with {_quote_secrets(sorted(own))}.{others}"
        if reason is Reason.NODE_MAY_HAVE_LOGIN and verdict.diagnosis:
            return f"{who} uses {images}. {describe_credentials(verdict.diagnosis)}".strip()
        if reason is not Reason.WILL_BREAK:
            return f"{who} uses {images}."
        nodes = pods.nodes if pods else 0
        puller = pulls.puller(nodes) if pulls else None
        if puller is pods and pods:
            return f"{who} runs {images} from its node's cache."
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
