"""no-pull-secret, secret-not-found and secret-unusable: why the kubelet denied a pull."""

from collections.abc import Iterator

from kindpull._check import hooks
from kindpull._check.findings.advice import Advice, Advisor
from kindpull._check.findings.base import finding, listing, when
from kindpull._check.findings.masking import masked_by
from kindpull._check.findings.stale import is_stale
from kindpull._check.options import Code
from kindpull._check.resources import Resource
from kindpull._check.trial.record import Probed, Pull, Record
from kindpull._check.workloads import pod_spec, secret_names
from kindpull._pulls.diagnosis import Diagnosis, Standing
from kindpull._registry.reference import Reference
from kindpull._report.model import Finding, Severity


def find(record: Record, advisor: Advisor) -> Iterator[Finding]:
    denied_before = {p.workload.ref for p in record.probes if p.denied and not p.moment.rotated}
    for probed in record.probes:
        is_known = probed.moment.rotated and probed.workload.ref in denied_before
        if is_known or is_stale(probed, record):
            continue
        by_code: dict[Code, list[tuple[Pull, Diagnosis]]] = {}
        for pull in probed.denied:
            if pull.diagnosis:
                by_code.setdefault(_code(pull.diagnosis), []).append((pull, pull.diagnosis))
        for code, denials in by_code.items():
            pulls = [pull for pull, _ in denials]
            advice = _EXPLAIN[code](probed, denials[0][1], record, advisor)
            lines = [f"It cannot pull {listing(p.container.image for p in pulls)}.", advice.cause]
            if sibling := masked_by(probed, record):
                lines.append(
                    f"{sibling} pulls the same image, so this works on a shared node until "
                    "Kubernetes 1.35."
                )
            yield finding(
                code,
                Severity.ERROR,
                probed.workload,
                "\n".join(lines),
                advice.fix,
                near=("imagePullSecrets", "containers"),
                evidence=probed.evidence,
            )


def _code(diagnosis: Diagnosis) -> Code:
    standings = {secret.standing for secret in diagnosis.secrets}
    if not standings:
        return Code.NO_PULL_SECRET
    if Standing.MISSING in standings and Standing.UNPARSABLE not in standings:
        return Code.SECRET_NOT_FOUND
    return Code.SECRET_UNUSABLE


def _no_secret(probed: Probed, diagnosis: Diagnosis, record: Record, advisor: Advisor) -> Advice:
    account = f'its ServiceAccount "{diagnosis.account}"'
    cause = f"It names no pull secret, and neither does {account}."
    if diagnosis.account_secrets:
        return Advice(
            f"Its imagePullSecrets has an entry with no name, which hides those of {account}.",
            "Write imagePullSecrets only when there is a name to put in it.",
        )
    for later in _defined(record, "ServiceAccount", diagnosis.account, probed.workload):
        if secret_names(later.body):
            return Advice(
                f"{cause}\nThe account gets one only later, from {later.origin.label}, and lends "
                "secrets only to the pods that are created after that.",
                "Give the account its secrets before this pod is created, or list them on the pod.",
            )
    advice = advisor.on_missing_secret(probed.workload)
    return Advice(f"{cause}\n{advice.cause}".strip(), advice.fix)


def _not_found(probed: Probed, diagnosis: Diagnosis, record: Record, advisor: Advisor) -> Advice:
    workload = probed.workload
    name = next(each.name for each in diagnosis.secrets if each.standing is Standing.MISSING)
    through = f', through its ServiceAccount "{diagnosis.account}"' * diagnosis.from_account
    cause = (
        f'It names the secret "{name}"{through}, which is not in the namespace '
        f'"{workload.namespace}"{when(probed.moment)}.'
    )
    if hidden := _hidden(diagnosis, workload):
        return Advice(f"{cause}\n{hidden.cause}", hidden.fix)
    if name.startswith(("map[", "[")):
        advice = advisor.on_values(workload) or Advice(
            "The template prints a mapping or a list where a name belongs.",
            "Read the key in one shape throughout the chart: a list of names, or of {name: ...}.",
        )
        return Advice(f"{cause}\n{advice.cause}", advice.fix)
    for secret in _defined(record, "Secret", name, workload):
        return Advice(f"{cause}\n{secret.origin.label} {_its_lifetime(secret, probed)}", _EARLIER)
    elsewhere = [each.namespace for each in advisor.secrets if each.name == name]
    elsewhere += [r.namespace for r in record.resources if r.is_a("Secret") and r.name == name]
    if elsewhere:
        return Advice(
            f'{cause}\nIt is in "{elsewhere[0]}", and a pod can use only its own namespace\'s.',
            "Create or copy the secret there too. If users are to do that by hand, add "
            f"--secret {workload.namespace}/{name}.",
        )
    if misused := advisor.on_values(workload):
        return Advice(f"{cause}\n{misused.cause}", misused.fix)
    source = "take the name from the values" if workload.origin.chart else "correct the name"
    return Advice(
        cause, f"If users create that secret by hand, pass --secret {name}. Else {source}."
    )


_EARLIER = (
    "Make the Secret a hook of the same event with a lower helm.sh/hook-weight, or move this pod "
    "to a point at which the Secret exists."
)


def _its_lifetime(secret: Resource, probed: Probed) -> str:
    if probed.moment.hook == "post-delete" or (
        hooks.is_deleted_on_success(secret) and probed.moment.hook not in hooks.events(secret)
    ):
        return "defines it, but Helm has deleted it by then."
    return "defines it, but it has not been created by then."


def _unusable(probed: Probed, diagnosis: Diagnosis, record: Record, advisor: Advisor) -> Advice:
    host = Reference.parse(diagnosis.image).host
    if diagnosis.would_pull:
        return Advice(
            "Its pull policy is Never, and the node's copy was pulled with other credentials.",
            "Use IfNotPresent, so that the pod can prove its own access.",
        )
    cause = " ".join(
        f'The secret "{each.name}" {each.standing}.'.replace("the image's registry", host)
        for each in diagnosis.secrets
    )
    if hidden := _hidden(diagnosis, probed.workload):
        return Advice(f"{cause}\n{hidden.cause}", hidden.fix)
    standings = {each.standing for each in diagnosis.secrets}
    if Standing.UNPARSABLE in standings:
        return Advice(cause, "Correct the Docker configuration in that Secret.")
    if Standing.WRONG_TYPE in standings:
        return Advice(cause, "Give that Secret the type kubernetes.io/dockerconfigjson.")
    return Advice(
        cause,
        f"Give the secret a login for {host}, or list another that has one. If the image needs "
        f"none, pass --public '{Reference.parse(diagnosis.image).repository}'.",
    )


def _hidden(diagnosis: Diagnosis, workload: Resource) -> Advice | None:
    own = secret_names(pod_spec(workload))
    if own and (hidden := [name for name in diagnosis.account_secrets if name not in own]):
        return Advice(
            f'Its own list hides {listing(hidden)} of its ServiceAccount "{diagnosis.account}".',
            f"Add {listing(hidden)} to the pod's imagePullSecrets, or leave that list out.",
        )
    return None


def _defined(record: Record, kind: str, name: str, beside: Resource) -> list[Resource]:
    return [
        each
        for each in record.resources
        if each.is_a(kind) and (each.namespace, each.name) == (beside.namespace, name)
        if not any(
            r.resource.origin == each.origin and r.resource.kind == kind for r in record.refusals
        )
    ]


_EXPLAIN = {
    Code.NO_PULL_SECRET: _no_secret,
    Code.SECRET_NOT_FOUND: _not_found,
    Code.SECRET_UNUSABLE: _unusable,
}
