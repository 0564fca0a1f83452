"""Why a pod was denied an image, and what to do: the one explanation that every command gives."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from kindpull._analysis.diagnosis import Diagnosis, PodSecret, ProviderStanding, Standing
from kindpull._analysis.wording import listing
from kindpull._config.codes import Code
from kindpull._objects.images import Reference
from kindpull._objects.node_credentials import cloud_of


class Cause(Enum):
    NO_SECRET = auto()
    NAMELESS_ENTRY = auto()
    ACCOUNT_CHANGED_SINCE = auto()
    ACCOUNT_HIDDEN = auto()
    SECRET_MISSING = auto()
    SECRET_UNFIT = auto()
    """It is there, and has the wrong type, a fault in its content, or a login that is refused."""
    OTHER_REGISTRY = auto()
    POLICY_NEVER = auto()
    MENDED_SINCE = auto()
    NO_SUCH_IMAGE = auto()


@dataclass(frozen=True)
class Explanation:
    code: Code
    cause: Cause
    message: str
    fix: str


_STANDINGS = {
    Standing.MISSING: "does not exist in the pod's namespace",
    Standing.WRONG_TYPE: "has a type that the kubelet ignores",
    Standing.UNPARSABLE: "cannot be parsed, which spoils the pod's other secrets too",
    Standing.NO_ENTRY: "has no entry for the image's registry",
    Standing.INCOMPLETE_LOGIN: "has an entry for the registry with no user name or no password",
    Standing.STRAY_LINE_BREAK: "has a password that ends in a line break, which is sent with it",
    Standing.EXPIRED: "has a token for the registry that expired",
    Standing.REFUSED: "matches the registry, which refuses its credentials",
    Standing.OTHER_REPOSITORY: "has a login that is valid, but not for this repository",
    Standing.ACCEPTED: "matches the registry, which accepts its credentials",
}
_PROVIDER_STANDINGS = {
    ProviderStanding.OTHER_IMAGES: "does not match this image",
    ProviderStanding.FAILS: "fails, which only the kubelet's log tells",
    ProviderStanding.OTHER_ACCOUNTS: "has no login for the pod's ServiceAccount",
    ProviderStanding.REFUSED: "gives a login that the registry refuses",
    ProviderStanding.ACCEPTED: "gives a login that the registry accepts",
}
_REPAIRS = {
    Standing.UNPARSABLE: 'Correct the Docker configuration in "{name}".',
    Standing.STRAY_LINE_BREAK: 'Make "{name}" again without it: use printf or `echo -n`.',
    Standing.EXPIRED: (
        'Give "{name}" a lasting login for {host}, or have a controller renew its token.'
    ),
    Standing.REFUSED: 'Recreate "{name}" with a valid login for {host}.',
    Standing.OTHER_REPOSITORY: 'Let the user in "{name}" read this repository at {host}.',
    Standing.INCOMPLETE_LOGIN: 'Give "{name}" a user name and a password for {host}.',
    Standing.WRONG_TYPE: 'Give "{name}" the type kubernetes.io/dockerconfigjson.',
}


def describe_secret(secret: PodSecret) -> str:
    when = f" on {secret.expiry:%Y-%m-%d at %H:%M} UTC" if secret.expiry else ""
    return _STANDINGS[secret.standing] + when + (secret.parse_error and f": {secret.parse_error}")


def describe_provider(diagnosis: Diagnosis) -> str:
    standing = diagnosis.provider
    return f"The node's credential provider {_PROVIDER_STANDINGS[standing]}." if standing else ""


def describe_credentials(diagnosis: Diagnosis) -> str:
    return f"{_describe_secrets(diagnosis)} {describe_provider(diagnosis)}".strip()


def _describe_secrets(diagnosis: Diagnosis) -> str:
    pod = diagnosis.pod
    through = f' of the ServiceAccount "{pod.account}"' * pod.from_account
    return " ".join(
        f'The secret "{each.name}"{through} {describe_secret(each)}.' for each in diagnosis.secrets
    )


def explain_denial(diagnosis: Diagnosis) -> Explanation:
    if diagnosis.would_pull:
        return _despite_a_good_login(diagnosis)
    found = _with_secrets(diagnosis) if diagnosis.secrets else _with_no_secret(diagnosis)
    if diagnosis.provider in (None, ProviderStanding.ACCEPTED):  # an unparsable secret spoils it
        return found
    return replace(found, message=f"{found.message}\n{describe_provider(diagnosis)}")


def explain_not_found(image: str) -> Explanation:
    reference = Reference.parse(image)
    return Explanation(
        Code.IMAGE_NOT_FOUND,
        Cause.NO_SUCH_IMAGE,
        f"{reference.host} was asked, and has no such image.",
        f"Correct its name or its {'digest' if reference.digest else 'tag'}, or push the image.",
    )


def describe_refusal(image: str) -> str:
    """Return the sentence that says whose word it is that a pod's logins do not work."""
    return (
        f"{Reference.parse(image).host} was asked, and refused every login that the pod has for it."
    )


def shared_message(explanation: Explanation) -> str:
    """As it holds for several pods."""
    if explanation.cause is Cause.NO_SECRET:
        return "These pods name no pull secret, and neither do their ServiceAccounts."
    return explanation.message


def hint_at_node_credentials(diagnosis: Diagnosis) -> str:
    found = cloud_of(diagnosis.image)
    if not found or diagnosis.provider is ProviderStanding.ACCEPTED:
        return ""
    cloud, pattern = found
    flag = f"--node-credentials {pattern}"
    return f"If your nodes have their own login for it, as on {cloud}, pass {flag}"


def _with_secrets(diagnosis: Diagnosis) -> Explanation:
    pod, host = diagnosis.pod, Reference.parse(diagnosis.image).host
    said, missing = _describe_secrets(diagnosis), diagnosis.having(Standing.MISSING)
    spoilt = bool(diagnosis.having(Standing.UNPARSABLE))
    code = Code.SECRET_NOT_FOUND if missing and not spoilt else Code.SECRET_UNUSABLE
    hidden = [name for name in pod.account_secrets if name and name not in pod.secrets]
    if hidden and not (spoilt or pod.from_account):
        names, account = listing(hidden), f'its ServiceAccount "{pod.account}"'
        return Explanation(
            code,
            Cause.ACCOUNT_HIDDEN,
            f"{said}\nThe pod's own list hides {names} of {account}.",
            f"Add {names} to the pod's imagePullSecrets, or leave that list out.",
        )
    if code is Code.SECRET_NOT_FOUND:
        fix = f'Create "{missing[0].name}" as a docker-registry secret with a login for {host}.'
        return Explanation(code, Cause.SECRET_MISSING, said, fix)
    for standing, repair in _REPAIRS.items():
        for secret in diagnosis.having(standing):
            fix = repair.format(name=secret.name, host=host)
            return Explanation(code, Cause.SECRET_UNFIT, said, fix)
    fix = f"Give the secret a login for {host}, or list another that has one."
    return Explanation(code, Cause.OTHER_REGISTRY, said, fix)


def _despite_a_good_login(diagnosis: Diagnosis) -> Explanation:
    if diagnosis.pull_policy == "Never":
        return Explanation(
            Code.SECRET_UNUSABLE,
            Cause.POLICY_NEVER,
            "Its pull policy is Never, and the node's copy was pulled with other credentials.",
            "Use IfNotPresent, so that the pod can prove its own access.",
        )
    return Explanation(
        Code.SECRET_UNUSABLE,
        Cause.MENDED_SINCE,
        f"{describe_credentials(diagnosis)} That was not so when the kubelet last tried.",
        "Wait out the back-off, or delete the pod so that a new one tries at once.",
    )


def _with_no_secret(diagnosis: Diagnosis) -> Explanation:
    pod, host = diagnosis.pod, Reference.parse(diagnosis.image).host
    account = f'its ServiceAccount "{pod.account}"'
    if not any(pod.account_secrets):
        cause = Cause.NO_SECRET
        message = f"The pod names no pull secret, and neither does {account}."
        fix = f"Name a secret for {host} in imagePullSecrets, on the pod or its ServiceAccount."
    elif pod.secrets and not pod.from_account:
        cause = Cause.NAMELESS_ENTRY
        message = f"Its imagePullSecrets has an entry with no name, which hides those of {account}."
        fix = "Write imagePullSecrets only when there is a name to put in it."
    else:
        cause = Cause.ACCOUNT_CHANGED_SINCE
        message = f"The pod names no pull secret, and {account} got its own only afterwards."
        fix = "Delete the pod: a ServiceAccount lends its secrets only when a pod is created."
    return Explanation(Code.NO_PULL_SECRET, cause, message, fix)
