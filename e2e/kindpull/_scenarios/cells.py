"""The policy matrix: its cells, what the model expects of each, and the usual sample."""

import functools
import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from kindpull._analysis.kubelet_rules import (
    RULES,
    CachedImage,
    PodCredential,
    Prediction,
    Rule,
    Situation,
    predict,
)
from kindpull._host.policy import DEFAULT_POLICY, Policy

SAMPLE_SIZE = 216
MATRIX_PULL_POLICIES = ("IfNotPresent", "Never", "Always")


class ImageOrigin(StrEnum):
    ABSENT = "absent"
    SIDE_LOADED = "side-loaded"
    ANONYMOUS = "anonymous"
    PULLED = "pulled"
    OTHER_NAME = "other-name"


class Holding(StrEnum):
    """What the pod has, beside the secret that first pulled the image."""

    NONE = "none"
    SAME_SECRET = "same-secret"
    SAME_CREDENTIALS = "same-credentials"
    EDITED = "edited"
    OTHER_USER = "other-user"
    WRONG_PASSWORD = "wrong-password"
    OTHER_HOST = "other-host"
    MISSING = "missing"
    OPAQUE = "opaque"
    DOCKERCFG = "dockercfg"


_ORIGINS = {
    ImageOrigin.ABSENT: "an image that is not on the node",
    ImageOrigin.SIDE_LOADED: "a side-loaded image",
    ImageOrigin.ANONYMOUS: "an image pulled anonymously",
    ImageOrigin.PULLED: "an image pulled with a secret",
    ImageOrigin.OTHER_NAME: "an image pulled with a secret under another name",
}
_LOGINS = {
    Holding.SAME_SECRET: "first",
    Holding.SAME_CREDENTIALS: "first",
    Holding.DOCKERCFG: "first",
    Holding.OTHER_USER: "second",
    Holding.EDITED: "garbage",
    Holding.WRONG_PASSWORD: "wrong",
}
_ACCEPTED = ("first", "second")


@dataclass(frozen=True)
class Cell:
    policy: Policy
    listed: bool
    """Whether the image's name is on the allowlist, under the policy that has one."""
    origin: ImageOrigin
    holding: Holding
    pull_policy: str

    @property
    def setting(self) -> str:
        return f"{self.policy}-listed" if self.listed else str(self.policy)

    @property
    def values(self) -> tuple[str, str, str, str]:
        return self.setting, self.origin, self.holding, self.pull_policy

    @property
    def id(self) -> str:
        return "/".join(self.values)

    @property
    def first_secret(self) -> Holding:
        """The secret that pulls the image first. The one to be edited has to be that one."""
        return Holding.EDITED if self.holding is Holding.EDITED else Holding.SAME_SECRET

    @property
    def shows(self) -> str:
        expected = self.expected()
        return (
            f"{self.setting}, {_ORIGINS[self.origin]}, credentials {self.holding}, "
            f"{self.pull_policy}: {expected.outcome}. {expected.rule.says}"
        )

    def expected(self, rules: Sequence[Rule] = RULES) -> Prediction:
        public = self.origin is ImageOrigin.ANONYMOUS
        image = CachedImage(present=self.origin is ImageOrigin.SIDE_LOADED, allowlisted=self.listed)
        if self.origin not in (ImageOrigin.ABSENT, ImageOrigin.SIDE_LOADED):
            first = [] if public else [PodCredential(self.first_secret, "first")]
            warm_up = Situation(self.policy, "IfNotPresent", image, first)
            image = predict(warm_up, public=public, accepted=_ACCEPTED).image
        if self.origin is ImageOrigin.OTHER_NAME:
            image = replace(image, record=None)
        keys = (
            [PodCredential(self.holding, _LOGINS[self.holding])] if self.holding in _LOGINS else []
        )
        situation = Situation(self.policy, self.pull_policy, image, keys)
        return predict(situation, public=public, accepted=_ACCEPTED, rules=rules)


def all_cells() -> list[Cell]:
    policies = sorted(Policy, key=lambda policy: policy is not DEFAULT_POLICY)
    allowlisting = Policy.NEVER_VERIFY_ALLOWLISTED_IMAGES
    return [
        Cell(policy, listed, *rest)
        for policy in policies
        for listed in ((False, True) if policy is allowlisting else (False,))
        for rest in itertools.product(ImageOrigin, Holding, MATRIX_PULL_POLICIES)
    ]


@functools.cache
def _sample() -> frozenset[Cell]:
    """What most clusters meet, in full; then every pair of values and rules; then any others."""
    cells = sorted(all_cells(), key=lambda cell: hashlib.sha256(cell.id.encode()).digest())
    cells.sort(key=lambda cell: (cell.policy, cell.pull_policy) != (DEFAULT_POLICY, "IfNotPresent"))
    chosen = cells[: len(ImageOrigin) * len(Holding)]
    covered: set[tuple[str, str]] = set()
    for cell in cells:
        rule = f"rule {cell.expected().rule.name}"
        pairs = {
            *itertools.combinations(cell.values, 2),
            (rule, cell.setting),
            (rule, cell.pull_policy),
        }
        if not pairs <= covered and cell not in chosen:
            chosen.append(cell)
        covered |= pairs
    others = [cell for cell in cells if cell not in chosen]
    return frozenset(chosen + others[: max(0, SAMPLE_SIZE - len(chosen))])


def sample_cells() -> list[Cell]:
    return [cell for cell in all_cells() if cell in _sample()]
