"""What each of a pod's secrets is worth for one image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto

from kindpull._analysis.kubelet_rules import Holder, PodCredential
from kindpull._objects.credentials import Credentials, has_stray_line_break, is_complete
from kindpull._objects.node_credentials import NodeCredentials, matches_images
from kindpull._objects.pull_secrets import DockerAuth, ParsedSecret, matching, recorded_identity
from kindpull._objects.token_expiry import expired_at
from kindpull._objects.trees import Tree, mapping


class Standing(Enum):
    MISSING = auto()
    WRONG_TYPE = auto()
    UNPARSABLE = auto()
    NO_ENTRY = auto()
    INCOMPLETE_LOGIN = auto()
    STRAY_LINE_BREAK = auto()
    EXPIRED = auto()
    REFUSED = auto()
    OTHER_REPOSITORY = auto()
    ACCEPTED = auto()


class ProviderStanding(Enum):
    """What the node's credential provider does for the pod."""

    OTHER_IMAGES = auto()
    FAILS = auto()
    OTHER_ACCOUNTS = auto()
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
    expiry: datetime | None = None
    """When its token for the registry expired, if that is its standing."""


@dataclass(frozen=True)
class Login:
    """An entry of one of a pod's secrets."""

    secret: str
    credentials: Credentials
    hash: str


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
    provider: ProviderStanding | None = None
    logins: tuple[Login, ...] = ()
    """The entries of its secrets that match the image, in the kubelet's order."""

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
    may_read: Callable[[Credentials], bool] = lambda _: True,
    *,
    now: datetime | None = None,
) -> Diagnosis:
    """`secret_named` looks in the pod's namespace. `accepts` asks the registry about a login, and
    `may_read` about that user's right to the image's repository. Without `now` no token is called
    expired."""
    found = {name: secret_named(name) for name in pod.secrets if name}
    holders = {id(auth): each for each in filter(None, found.values()) for auth in each.auths}
    tried = matching([auth for each in filter(None, found.values()) for auth in each.auths], image)
    valid = frozenset(auth.hash for auth in tried if accepts(auth.credentials))
    working = valid.intersection(auth.hash for auth in tried if may_read(auth.credentials))

    def judged(name: str, secret: ParsedSecret | None) -> PodSecret:
        own = [auth for auth in tried if holders[id(auth)] is secret]
        standing = _standing(secret, own, valid, working)
        if now and standing is Standing.REFUSED:
            for expiry in filter(None, (expired_at(auth.credentials, now) for auth in own)):
                return PodSecret(name, Standing.EXPIRED, expiry=expiry)
        return PodSecret(name, standing, secret.parse_error if secret else "")

    secrets = tuple(judged(name, secret) for name, secret in found.items())
    credentials = tuple(PodCredential(holders[id(auth)].identity, auth.hash) for auth in tried)
    names = {id(secret): name for name, secret in found.items()}
    logins = tuple(Login(names[id(holders[id(a)])], a.credentials, a.hash) for a in tried)
    return Diagnosis(pod, image, pull_policy, secrets, credentials, working, logins=logins)


def with_provider(
    diagnosis: Diagnosis, provider: NodeCredentials, *, works: bool, account: Tree | None = None
) -> Diagnosis:
    """The kubelet tries its login after the pod's own. `account` is the pod's, as it is now."""
    if not matches_images(provider.match_images, diagnosis.image):
        return replace(diagnosis, provider=ProviderStanding.OTHER_IMAGES)
    if provider.failing:
        return replace(diagnosis, provider=ProviderStanding.FAILS)
    key = PodCredential("", DockerAuth("", provider.credentials).hash, Holder.NODE)
    if provider.accounts is not None:
        identity = recorded_identity(mapping(account, "metadata"))
        if identity.rpartition("/")[0] not in provider.accounts:
            return replace(diagnosis, provider=ProviderStanding.OTHER_ACCOUNTS)
        key = replace(key, identity=identity, holder=Holder.ACCOUNT)
    return replace(
        diagnosis,
        credentials=(*diagnosis.credentials, key),
        accepted=diagnosis.accepted | {key.hash} if works else diagnosis.accepted,
        provider=ProviderStanding.ACCEPTED if works else ProviderStanding.REFUSED,
    )


def _standing(
    secret: ParsedSecret | None,
    tried: Sequence[DockerAuth],
    valid: frozenset[str],
    working: frozenset[str],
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
    if any(auth.hash in valid for auth in tried):
        return Standing.OTHER_REPOSITORY
    if any(has_stray_line_break(auth.credentials) for auth in tried):
        return Standing.STRAY_LINE_BREAK
    if not any(is_complete(auth.credentials) for auth in tried):
        return Standing.INCOMPLETE_LOGIN
    return Standing.REFUSED
