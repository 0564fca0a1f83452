"""What each of a pod's secrets is worth for one image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from kindpull._analysis.kubelet_rules import PodCredential
from kindpull._objects.credentials import Credentials, has_stray_line_break, is_complete
from kindpull._objects.pull_secrets import DockerAuth, ParsedSecret, matching


class Standing(Enum):
    MISSING = auto()
    WRONG_TYPE = auto()
    UNPARSABLE = auto()
    NO_ENTRY = auto()
    INCOMPLETE_LOGIN = auto()
    STRAY_LINE_BREAK = auto()
    REFUSED = auto()
    ACCEPTED = auto()


@dataclass(frozen=True)
class AdmittedPod:
    """A pod's pull secrets, once the API server has added those of its ServiceAccount."""

    account: str
    account_secrets: tuple[str, ...]
    secrets: tuple[str, ...]
    """An entry with no name is an empty string."""
    from_account: bool


@dataclass(frozen=True)
class PodSecret:
    name: str
    standing: Standing
    parse_error: str = ""


@dataclass(frozen=True)
class Diagnosis:
    pod: AdmittedPod
    image: str
    pull_policy: str
    secrets: tuple[PodSecret, ...]
    credentials: tuple[PodCredential, ...]
    """Those that match the image, in the order that the kubelet tries them."""
    accepted: frozenset[str]
    """The hashes of those that the registry takes."""

    def having(self, *standings: Standing) -> list[PodSecret]:
        return [secret for secret in self.secrets if secret.standing in standings]

    @property
    def would_pull(self) -> bool:
        return bool(self.accepted) and not self.having(Standing.UNPARSABLE)


def diagnose(
    pod: AdmittedPod,
    image: str,
    pull_policy: str,
    secret_named: Callable[[str], ParsedSecret | None],
    accepts: Callable[[Credentials], bool],
) -> Diagnosis:
    """`secret_named` looks in the pod's namespace, and `accepts` asks the registry."""
    found = {name: secret_named(name) for name in pod.secrets if name}
    holders = {id(auth): each for each in filter(None, found.values()) for auth in each.auths}
    tried = matching([auth for each in filter(None, found.values()) for auth in each.auths], image)
    working = frozenset(auth.hash for auth in tried if accepts(auth.credentials))
    secrets = tuple(
        PodSecret(
            name,
            _standing(secret, [auth for auth in tried if holders[id(auth)] is secret], working),
            secret.parse_error if secret else "",
        )
        for name, secret in found.items()
    )
    credentials = tuple(PodCredential(holders[id(auth)].identity, auth.hash) for auth in tried)
    return Diagnosis(pod, image, pull_policy, secrets, credentials, working)


def _standing(
    secret: ParsedSecret | None, tried: Sequence[DockerAuth], working: frozenset[str]
) -> Standing:
    if secret is None:
        return Standing.MISSING
    if not secret.has_pull_type:
        return Standing.WRONG_TYPE
    if secret.parse_error:
        return Standing.UNPARSABLE
    if not tried:
        return Standing.NO_ENTRY
    if any(auth.hash in working for auth in tried):
        return Standing.ACCEPTED
    if any(has_stray_line_break(auth.credentials) for auth in tried):
        return Standing.STRAY_LINE_BREAK
    if not any(is_complete(auth.credentials) for auth in tried):
        return Standing.INCOMPLETE_LOGIN
    return Standing.REFUSED
