"""no-pull-secret, secret-not-found and secret-unusable.

`explain_denial` says why a pod was denied. This adds what only the rest of the input can tell.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from kindpull._analysis.denial import (
    Cause,
    Explanation,
    describe_refusal,
    explain_denial,
    hint_at_node_credentials,
    shared_message,
)
from kindpull._analysis.diagnosis import Diagnosis, Standing
from kindpull._analysis.findings.advice import Advice, Advisor
from kindpull._analysis.findings.fault import SECRET_FIELDS, Fault
from kindpull._analysis.findings.masking import CacheMasking
from kindpull._analysis.findings.missing_secret import whereabouts
from kindpull._analysis.findings.stale import is_stale
from kindpull._analysis.outcomes import Outcomes, Phase, PodResult, Rejection
from kindpull._analysis.wording import listing, when
from kindpull._charts import hooks
from kindpull._config.codes import Code
from kindpull._objects.images import Reference
from kindpull._objects.managed_secrets import SOPS, why_not_made
from kindpull._objects.pods import secret_names
from kindpull._objects.pull_secrets import DOCKER_CONFIG_JSON, SecretName
from kindpull._objects.resources import Ref, Resource
from kindpull._report.model import Severity

_AS_WRITTEN = "Its controller may add a secret that is not written here. --image would show that."
_EARLIER = (
    "Make the Secret a hook of the same event with a lower helm.sh/hook-weight, or move this pod "
    "to a point at which the Secret exists."
)
_EARLIER_WAVE = (
    "Give the Secret this pod's argocd.argoproj.io/hook if it has one, and a sync-wave that is no "
    "higher. Or move the pod to a later phase or wave."
)


def find(outcomes: Outcomes, advisor: Advisor) -> Iterator[Fault]:
    masking, context = CacheMasking(outcomes), _Context(outcomes, advisor)
    reported: set[tuple[Hashable, Code]] = set()
    for pod in outcomes.pods:
        if not pod.denied or is_stale(pod, outcomes) or _was_denied_before_rotation(pod, outcomes):
            continue
        by_code: dict[Code, list[Diagnosis]] = {}
        for diagnosis in filter(None, (pull.diagnosis for pull in pod.denied.values())):
            own = _as_its_real_pod(diagnosis) if pod.template.predates_its_secrets else diagnosis
            by_code.setdefault(explain_denial(own).code, []).append(own)
        for code, diagnoses in by_code.items():
            if (pod.template.id, code) in reported:
                continue
            reported.add((pod.template.id, code))
            explanation = explain_denial(diagnoses[0])
            advice = context.advise(pod, diagnoses[0], explanation)
            images = listing(each.image for each in diagnoses)
            sibling = masking.masked_by(pod)
            refused = {key.image for key, pull in pod.denied.items() if pull.registry}
            why_private = (
                advisor.privacy.grounds(e.image).describe(e.image)
                for e in diagnoses
                if not (e.image in refused or advisor.privacy.is_public(e.image))
            )
            said = [describe_refusal(each.image) for each in diagnoses if each.image in refused]
            hints = dict.fromkeys([*said, *why_private, *map(hint_at_node_credentials, diagnoses)])
            lines = (
                f"It cannot pull {images}{when(pod.phase)}.",
                _on_injected(pod),
                explanation.message,
                advice.cause,
                _AS_WRITTEN * bool(pod.template.path),
                *hints,
                f"{sibling} pulls the same image, so this works on a shared node until "
                "Kubernetes 1.35." * bool(sibling),
            )
            message = "\n".join(filter(None, lines))
            fault = Fault(
                code, Severity.ERROR, pod.template, message, advice.fix, SECRET_FIELDS, pod.evidence
            )
            shared = shared_message(explanation)
            cause = "\n".join(filter(None, (shared, advice.cause, *hints)))
            yield replace(fault, cause=cause, images=[each.image for each in diagnoses])


def _as_its_real_pod(diagnosis: Diagnosis) -> Diagnosis:
    return replace(diagnosis, pod=replace(diagnosis.pod, secrets=(), from_account=True))


def _on_injected(pod: PodResult) -> str:
    names = [f'"{each.name}"' for each in pod.denied if each.name in pod.template.injected]
    return f"A webhook adds {listing(names)} to this pod." if names else ""


def _was_denied_before_rotation(pod: PodResult, outcomes: Outcomes) -> bool:
    earlier = (each for each in outcomes.pods_of(pod.template) if not each.phase.rotated)
    return pod.phase.rotated and any(each.denied for each in earlier)


class _Context:
    def __init__(self, outcomes: Outcomes, advisor: Advisor) -> None:
        self._advisor, self._resources = advisor, outcomes.resources
        refused = {each.resource.id for each in outcomes.of_type(Rejection)}
        self._defined: dict[tuple[str, str], list[Resource]] = {}
        self._refused: dict[Ref, Resource] = {}
        for each in outcomes.resources:
            if each.id in refused:
                self._refused[each.ref] = each
            elif each.is_a("Secret", "ServiceAccount"):
                self._defined.setdefault((each.kind, each.name), []).append(each)

    def advise(self, pod: PodResult, diagnosis: Diagnosis, explanation: Explanation) -> Advice:
        if pod.template.is_inherited:
            return Advice(
                "The old operator made it, and the new one has left it as it was.",
                "Have the operator update the workloads that an earlier version made.",
            )
        match explanation.cause:
            case Cause.NO_SECRET:
                return self._on_no_secret(pod)
            case Cause.ACCOUNT_CHANGED_SINCE if pod.template.predates_its_secrets:
                return Advice("", "Have the operator create the account with its secrets in it.")
            case Cause.SECRET_MISSING:
                return self._on_missing(pod, diagnosis.having(Standing.MISSING)[0].name)
            case Cause.OTHER_REGISTRY:
                repository = Reference.parse(diagnosis.image).repository
                public = f"If the image needs none, pass --public '{repository}'."
                return Advice("", f"{explanation.fix} {public}")
            case Cause.SECRET_UNFIT:
                for secret in diagnosis.having(Standing.WRONG_TYPE):
                    for each in self._defined.get(("Secret", secret.name), ()):
                        if (maker := each.origin.made_by) and maker != SOPS:
                            fix = f"Give the type {DOCKER_CONFIG_JSON} in the template of {maker}."
                            return Advice(f"{maker} makes it Opaque.", fix)
        return Advice("", explanation.fix)

    def _on_no_secret(self, pod: PodResult) -> Advice:
        template = pod.template
        for account in self._defined.get(("ServiceAccount", template.identity.account), ()):
            if account.namespace == template.namespace and any(secret_names(account.body)):
                return Advice(
                    f"The account has one at another time, from {account.origin.label}, and lends "
                    "secrets only to the pods that are created meanwhile.",
                    "Give the account its secrets before this pod is created, or list them on "
                    "the pod.",
                )
        return self._advisor.on_missing_secret(pod)

    def _on_missing(self, pod: PodResult, name: str) -> Advice:
        template, advisor = pod.template, self._advisor
        if name.startswith(("map[", "[")):
            return advisor.on_values(template) or Advice(
                "The template prints a mapping or a list where a name belongs.",
                "Read the key in one shape throughout the chart: a list of names, or of "
                "{name: ...}.",
            )
        defined = self._defined.get(("Secret", name), [])
        if _is_deleted_by_the_upgrade(Ref("Secret", template.namespace, name), defined, advisor):
            return Advice(
                "The old version has it as an ordinary object and the new one does not, so the "
                "upgrade deletes it.",
                "Give the hook the annotation helm.sh/resource-policy: keep."
                if defined
                else "Keep that Secret, or list the one that replaces it.",
            )
        for secret in (each for each in defined if each.namespace == template.namespace):
            if advisor.pull_secrets.old and hooks.events(secret) == ("pre-install",):
                cause = f"{secret.origin.label} defines it as a hook that no upgrade runs."
                return Advice(cause, "Add pre-upgrade to its helm.sh/hook.")
            return _on_lifetime(secret, pod.phase)
        if refused := self._refused.get(Ref("Secret", template.namespace, name)):
            cause = f"{refused.origin.label} defines it, but the API server refuses that."
            return Advice(cause, "Correct that Secret.")
        wanted, installed = SecretName(template.namespace, name), advisor.pull_secrets.release
        if stopped := why_not_made(wanted, [*self._resources, *installed.contents.dependencies]):
            maker, stop = stopped
            return Advice(f"{maker.ref} would not make it: {stop.why}.", stop.fix)
        return whereabouts(wanted, advisor.pull_secrets) or Advice(
            "",
            f'Define "{name}" in "{template.namespace}", or list a secret that is there. If it is '
            f"made by hand, pass --secret {template.namespace}/{name}.",
        )


def _is_deleted_by_the_upgrade(secret: Ref, new: Sequence[Resource], advisor: Advisor) -> bool:
    def has_it(resources: Sequence[Resource]) -> bool:
        return any(each.ref == secret and not hooks.events(each) for each in resources)

    return has_it(advisor.pull_secrets.of_the_old_version) and not has_it(new)


def _on_lifetime(secret: Resource, phase: Phase) -> Advice:
    is_spent = hooks.is_deleted_on_success(secret) and phase.hook not in hooks.events(secret)
    state = (
        "has been deleted" if is_spent or phase.hook == "post-delete" else "has not been created"
    )
    if phase.by_argo_cd:
        fix = _EARLIER_WAVE
    elif phase.hook:
        fix = _EARLIER
    elif is_spent:
        fix = "Take hook-succeeded out of the Secret's helm.sh/hook-delete-policy."
    else:
        fix = "Make the Secret an ordinary object of the chart, or a pre-install hook."
    return Advice(f"{secret.origin.label} defines it, but it {state} by then.", fix)
