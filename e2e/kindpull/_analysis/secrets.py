"""Decides whether a pull secret exists, and on what grounds. `check` and `audit` both ask here."""

import difflib
import re
from collections.abc import Callable, Collection, Container
from dataclasses import dataclass
from enum import Enum, auto

from kindpull._objects.pull_secrets import SecretName

_ALIKE = 0.85


class Existence(Enum):
    DEFINED = auto()
    """The input makes it on that cluster, itself or through a known controller."""
    DECLARED = auto()
    """`--secret` says that it is there."""
    BY_HAND = auto()
    """Nothing shows it, and nothing speaks against it."""
    MISSING = auto()


@dataclass(frozen=True)
class KnownSecrets:
    defined: Container[SecretName]
    is_complete: bool
    """The input is where pull secrets are kept, so one that it lacks is missing."""
    declared: Collection[SecretName] = ()
    attested: Container[SecretName] = ()
    """A script of the input creates these with kubectl, or the old version pulled with them."""
    namespace: str | None = None
    """The only one in which a secret may be made by hand. With None it may be in any."""
    is_reported_missing: Callable[[SecretName], bool] = lambda _: False

    def existence(self, secret: SecretName) -> Existence:
        """The first line that applies answers."""
        if secret in self.defined:
            return Existence.DEFINED
        if secret in self.declared:
            return Existence.DECLARED
        if secret in self.attested:
            return Existence.BY_HAND
        if self.is_complete or self.is_reported_missing(secret):
            return Existence.MISSING
        if self.namespace not in (None, secret.namespace):
            return Existence.MISSING
        is_mistaken = any(
            nearly_match(secret.name, each.name)
            if each.namespace == secret.namespace
            else each.name == secret.name
            for each in self.declared
        )
        return Existence.MISSING if is_mistaken else Existence.BY_HAND


def nearly_match(one: str, other: str) -> bool:
    """Tell whether two names differ by no more than a slip of the keys."""
    a, b = (re.sub(r"[-_.]", "", each.lower()) for each in (one, other))
    differences = sum(x != y for x, y in zip(a, b, strict=False))
    is_slip = len(a) == len(b) and (
        differences < 2 or (differences == 2 and sorted(a) == sorted(b))
    )
    return one != other and (is_slip or difflib.SequenceMatcher(None, a, b).ratio() >= _ALIKE)
