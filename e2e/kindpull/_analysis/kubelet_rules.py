"""The kubelet's rules as pure functions. They predict and explain; they never give a verdict."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto

from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._host.policy import Policy


class Holder(Enum):
    SECRET = auto()
    NODE = auto()
    ACCOUNT = auto()
    """A credential provider gave it for the token of the pod's ServiceAccount."""


@dataclass(frozen=True)
class PodCredential:
    """A credential that the kubelet may try for a pod, and that matches the image's registry."""

    identity: str
    """Of the secret or the account. It changes when that is recreated, not when it is edited."""
    hash: str
    holder: Holder = Holder.SECRET


@dataclass(frozen=True)
class PullRecord:
    """Who has shown that they may use the image, under one repository name."""

    open: bool = False
    hashes: Mapping[str, str] = field(default_factory=dict)
    """By secret: each has only its latest."""
    accounts: frozenset[str] = frozenset()


@dataclass(frozen=True)
class CachedImage:
    present: bool = False
    kubelet_pulled: bool = False
    """Whether its ID has a record under any name."""
    record: PullRecord | None = None
    allowlisted: bool = False


@dataclass(frozen=True)
class Situation:
    policy: Policy
    pull_policy: str
    image: CachedImage
    keys: Sequence[PodCredential] = ()

    @property
    def record(self) -> PullRecord:
        return self.image.record or PullRecord()

    def held_by(self, holder: Holder) -> list[PodCredential]:
        return [key for key in self.keys if key.holder is holder]


class RuleName(StrEnum):
    ALWAYS = "always"
    ABSENT = "absent"
    GATE_OFF = "gate-off"
    NEVER_VERIFY = "never-verify"
    PRELOADED = "preloaded"
    ALLOWLISTED = "allowlisted"
    NO_RECORD = "no-record"
    OPEN = "open"
    SAME_CREDENTIALS = "same-credentials"
    SAME_SECRET = "same-secret"
    SAME_ACCOUNT = "same-account"
    UNRECORDED = "unrecorded"


@dataclass(frozen=True)
class Rule:
    name: RuleName
    uses_cache: bool
    applies: Callable[[Situation], bool]
    says: str


@dataclass(frozen=True)
class Prediction:
    outcome: PullOutcome
    rule: Rule
    asks_registry: bool
    image: CachedImage
    """The node's image afterwards."""


RULES = (
    Rule(
        RuleName.ALWAYS,
        False,
        lambda s: s.pull_policy == "Always",
        "The pull policy is Always, so only the registry decides.",
    ),
    Rule(RuleName.ABSENT, False, lambda s: not s.image.present, "The image is not on the node."),
    Rule(
        RuleName.GATE_OFF,
        True,
        lambda s: s.policy is Policy.OFF,
        "Verification is off, so any pod may use a cached image.",
    ),
    Rule(
        RuleName.NEVER_VERIFY,
        True,
        lambda s: s.policy is Policy.NEVER_VERIFY,
        "NeverVerify lets any pod use a cached image.",
    ),
    Rule(
        RuleName.PRELOADED,
        True,
        lambda s: s.policy is Policy.NEVER_VERIFY_PRELOADED_IMAGES and not s.image.kubelet_pulled,
        "The kubelet has no record of pulling the image, so it counts as preloaded and is exempt.",
    ),
    Rule(
        RuleName.ALLOWLISTED,
        True,
        lambda s: s.policy is Policy.NEVER_VERIFY_ALLOWLISTED_IMAGES and s.image.allowlisted,
        "The image's name is on the kubelet's allowlist.",
    ),
    Rule(
        RuleName.NO_RECORD,
        False,
        lambda s: s.image.record is None,
        "The node has no record of a pull under this name, so the pod must prove its access.",
    ),
    Rule(
        RuleName.OPEN,
        True,
        lambda s: s.record.open,
        "The image was once pulled with no credentials or the node's, so it is open to every pod.",
    ),
    Rule(
        RuleName.SAME_CREDENTIALS,
        True,
        lambda s: any(key.hash in s.record.hashes.values() for key in s.held_by(Holder.SECRET)),
        "The pod has credentials that are in the node's record.",
    ),
    Rule(
        RuleName.SAME_SECRET,
        True,
        lambda s: any(key.identity in s.record.hashes for key in s.held_by(Holder.SECRET)),
        "The pod has a secret that is in the node's record, whatever that secret holds now.",
    ),
    Rule(
        RuleName.SAME_ACCOUNT,
        True,
        lambda s: any(key.identity in s.record.accounts for key in s.held_by(Holder.ACCOUNT)),
        "The pod's ServiceAccount is in the node's record, and the provider still answers for it.",
    ),
    Rule(
        RuleName.UNRECORDED,
        False,
        lambda _: True,
        "None of the pod's credentials is in the node's record, so the pod must prove its access.",
    ),
)


def deciding_rule(situation: Situation, rules: Sequence[Rule] = RULES) -> Rule:
    return next(rule for rule in rules if rule.applies(situation))


def predict(
    situation: Situation, *, public: bool, accepted: Collection[str], rules: Sequence[Rule] = RULES
) -> Prediction:
    """`accepted` holds the hashes of the credentials that the registry takes at this moment."""
    rule, image = deciding_rule(situation, rules), situation.image
    if rule.uses_cache:
        if rule.name in (RuleName.SAME_CREDENTIALS, RuleName.SAME_SECRET):
            image = _recording(image, _first_recognised(situation))
        return Prediction(PullOutcome.CACHED, rule, False, image)
    if situation.pull_policy == "Never":
        return Prediction(
            PullOutcome.DENIED if image.present else PullOutcome.ABSENT, rule, False, image
        )

    # A pull tries each key in turn, and is anonymous only if the pod has none.
    working = next((key for key in situation.keys if public or key.hash in accepted), None)
    if not (working or public):
        return Prediction(PullOutcome.DENIED, rule, True, image)
    image = replace(image, present=True)
    after = image if situation.policy is Policy.OFF else _recording(image, working)
    return Prediction(PullOutcome.PULLED, rule, True, after)


def _first_recognised(situation: Situation) -> PodCredential | None:
    hashes, keys = situation.record.hashes, situation.held_by(Holder.SECRET)
    return next((k for k in keys if k.identity in hashes or k.hash in hashes.values()), None)


def _recording(image: CachedImage, key: PodCredential | None) -> CachedImage:
    record = image.record or PullRecord()
    if key is None or key.holder is Holder.NODE or record.open:
        record = PullRecord(open=True)
    elif key.holder is Holder.ACCOUNT:
        record = replace(record, accounts=record.accounts | {key.identity})
    else:
        record = replace(record, hashes={**record.hashes, key.identity: key.hash})
    return replace(image, kubelet_pulled=True, record=record)


def is_allowlisted(repository: str, allowlist: Sequence[str], minor_version: int) -> bool:
    """Before 1.36 an entry with no wildcard never matches a tagged image."""
    prefixes = tuple(entry.removesuffix("*") for entry in allowlist if entry.endswith("/*"))
    return repository.startswith(prefixes) or (minor_version >= 36 and repository in allowlist)


def always_warns_of_missing_secrets(minor_version: int) -> bool:
    """Later kubelets may give that warning only beside a failed pull."""
    return minor_version <= 36


def parses_secrets_only_when_needed(minor_version: int) -> bool:
    """Earlier kubelets fail on a secret that they cannot parse even if the image is open to all."""
    return minor_version >= 35


def records_accounts(minor_version: int) -> bool:
    """Whether a provider can be given a ServiceAccount's token, with a record of that account."""
    return minor_version >= 34
