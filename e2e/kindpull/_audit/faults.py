"""A workload's prospects as findings: why, when, and what to do."""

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
from kindpull._audit.population import Population
from kindpull._audit.prospects import Fate, Forecast, Prospect
from kindpull._config.codes import Code
from kindpull._host.policy import Policy
from kindpull._objects.images import Reference
from kindpull._objects.resources import Resource
from kindpull._report.model import Severity, Status

_NODES_SHOWN = 3
_WHEN = {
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
_DOUBTS = {
    Fate.MAYBE_PRIVATE: (
        "It has no usable secret for an image that may be private.",
        "Name your private registries with --private, and none that matches no image. Or name "
        "this image with --public or --node-credentials.",
    ),
    Fate.NEXT_POD_IN_DOUBT: (
        "Its pods have a secret that neither their template nor their ServiceAccount gives. "
        "Unless a webhook adds it, the next pod lacks it.",
        "List the secret in the template or the account. If a webhook adds it, pass --ignore "
        f"{Code.STALE_AFTER_ROTATION}, and if the image needs none, --public.",
    ),
    Fate.FAILS_OTHERWISE: (
        "It cannot pull now, and neither its status nor an event shows a refusal.",
        "See why with `kubectl describe pod`, and audit again once it pulls.",
    ),
    Fate.WAS_REFUSED: (
        "An event shows that the registry refused one of its pods, which is gone.",
        "Check its login. If you have mended it since, audit again when the event has expired.",
    ),
    Fate.MAYBE_PULLED: (
        "Its pull policy is Never. That is fine if the image was preloaded, but a pod that was "
        "not seen may have pulled it.",
        "Use IfNotPresent with a secret, or audit all namespaces while that pod runs.",
    ),
    Fate.AWAITS_RECORD: (
        "Its pull policy is Never, so it starts only once another pod has pulled the image since "
        "the upgrade.",
        "Use IfNotPresent, or a policy that spares preloaded images.",
    ),
    Fate.OTHER_LOGIN: (
        "Its pull policy is Never, so it needs the very login that pulled the image.",
        "Pass --read-secrets to compare the two, or use IfNotPresent.",
    ),
    Fate.NO_ACCOUNT: (
        "Its template lists no secret, and its ServiceAccount was not found.",
        "Create that account, or add ServiceAccounts to the dump.",
    ),
    Fate.OUTDATED: (
        "Its pods hold other pull secrets than their template and ServiceAccount now give.",
        f"{_RESTART} Do that before the old secret is revoked.",
    ),
}
_OF_STALE_SECRETS = (Fate.NEXT_POD_BREAKS, Fate.POD_IS_STALE, Fate.NEXT_POD_IN_DOUBT, Fate.OUTDATED)


@dataclass(frozen=True)
class FaultWriter:
    population: Population
    forecast: Forecast
    policy: Policy

    def faults(self, subject: Resource, prospects: Sequence[Prospect]) -> Iterator[Fault]:
        """One for each code and severity, in the words of its gravest prospect."""
        alike: dict[tuple[Code, Severity], list[Prospect]] = {}
        for each in (each for each in prospects if each.fate <= Fate.OUTDATED):
            alike.setdefault(self._kind(each, subject.namespace), []).append(each)
        for (code, severity), own in alike.items():
            first, images = own[0], [each.container.image for each in own]
            particulars = self._particulars(first, listing(images))
            message, cause, fix = self._why(first, subject.namespace)
            fault = Fault(code, severity, subject, f"{particulars}\n{message}", fix, cause=cause)
            yield replace(
                fault,
                images=images,
                particulars=particulars,
                untested=first.fate.status is Status.NOT_TESTED,
            )

    def _kind(self, prospect: Prospect, namespace: str) -> tuple[Code, Severity]:
        is_denied = prospect.fate.status is Status.DENIED
        severity = Severity.ERROR if is_denied else Severity.WARNING
        if prospect.fate in _OF_STALE_SECRETS:
            return Code.STALE_AFTER_ROTATION, severity
        if is_denied and prospect.diagnosis:
            return self._explain(prospect, prospect.diagnosis, namespace).code, severity
        return Code.IMAGE_NOT_CHECKED, severity

    def _why(self, prospect: Prospect, namespace: str) -> tuple[str, str, str]:
        """Its message, the same as others may share it, and its fix."""
        fate, diagnosis = prospect.fate, prospect.diagnosis
        if fate in _DOUBTS or not diagnosis:
            return _DOUBTS[fate][0], *_DOUBTS[fate]
        explanation = self._explain(prospect, diagnosis, namespace)
        more = [_WHEN[self.policy]] * prospect.works_today
        if fate is Fate.BREAKS and diagnosis.pull_policy == "Always" and not diagnosis.secrets:
            more = ["Its pull policy is Always, so the node may have a login: --node-credentials."]
        more += filter(None, [hint_at_node_credentials(diagnosis)])
        return (
            "\n".join([explanation.message, *more]),
            "\n".join([shared_message(explanation), *more]),
            _RESTART if fate is Fate.POD_IS_STALE else explanation.fix,
        )

    def _explain(self, prospect: Prospect, diagnosis: Diagnosis, namespace: str) -> Explanation:
        if diagnosis.pull_policy == "Never" and not prospect.pullers:
            return Explanation(
                Code.SECRET_UNUSABLE,
                Cause.POLICY_NEVER,
                "Its pull policy is Never, and the kubelet's policy would verify preloaded images.",
                "Use IfNotPresent, or a policy that spares this image.",
            )
        refused = [each.name for each in diagnosis.having(Standing.REFUSED)]
        if any(self.forecast.logins.is_unread(namespace, name) for name in refused):
            return Explanation(
                Code.SECRET_UNUSABLE,
                Cause.SECRET_UNFIT,
                f"The registry has refused a pod that lists {listing(refused)}.",
                "Check its type, registry and login. --read-secrets tells the first two.",
            )
        return explain_denial(diagnosis)

    def _particulars(self, prospect: Prospect, images: str) -> str:
        pods, pullers, fate = prospect.pods, prospect.pullers, prospect.fate
        if fate in _OF_STALE_SECRETS and pods:
            held, next_ones = map(_names, (pods.shape.identity.secrets, prospect.next_secrets))
            return f"For {images}, {pods.first_pod} has {held}, and the next pod gets {next_ones}."
        who = pods.first_pod if pods else "Its next pod"
        if fate is Fate.FAILING:
            return f"{who} cannot pull {images}."
        if fate is Fate.MAYBE_PRIVATE and (globs := self.forecast.privacy.unmatched):
            return f"{who} uses {images}, and no image matches --private {listing(globs)}."
        if fate is Fate.MAYBE_PRIVATE:
            hint = self.forecast.privacy.hints[Reference.parse(prospect.container.image).repository]
            return f"{who} uses {images}, for which {hint} lists a secret."
        if fate is not Fate.BREAKS:
            return f"{who} uses {images}."
        nodes = pods.nodes if pods else 0
        puller = pullers.nearest(nodes) if pullers else None
        if not puller or (nodes and not nodes & puller.nodes):
            return f"{who} runs {images} from its node's cache, where no pod has a login for it."
        shared = self.population.node_names(puller.nodes & (nodes or -1), _NODES_SHOWN)
        source = f"{puller.shape.identity.namespace}/{puller.first_pod}"
        where = f", on {listing(shared)}" if shared else ""
        return f"{who} {'runs' if nodes else 'may get'} {images} from the pull of {source}{where}."


def unread_fault(subject: Resource, resources: Sequence[str]) -> Fault:
    message = f"This login may not read {listing(resources)} there."
    if resources == ["namespaces"]:
        message = "This login may not list namespaces, so only its context's own was read."
    fix = "Have the role `view` bound to it for the cluster, or name your namespaces with -n."
    if resources == ["secrets"]:
        fix = "Give it `get` on secrets, or leave --read-secrets out."
    return Fault(Code.IMAGE_NOT_CHECKED, Severity.WARNING, subject, message, fix)


def empty_fault(subject: Resource) -> Fault:
    message, fix = "No workload was found there.", "Check the name that -n gives."
    return Fault(Code.IMAGE_NOT_CHECKED, Severity.WARNING, subject, message, fix)


def _names(secrets: Sequence[str]) -> str:
    return listing(f'"{each}"' for each in secrets) if any(secrets) else "no secret"
