"""One rule of a policy that may change a pull, and how to tell that from its text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kindpull._objects.policies.scopes import Scope
from kindpull._objects.resources import Resource
from kindpull._objects.trees import Tree, last_key, strings, walk

ANY_SECRET = "?*"
NO_SECRET = ""
"""It stands for the secret of a pod that lists none, and which an account may lend one."""

FIELDS = "(image|imagePullSecrets|serviceAccount|serviceAccountName)"
_CONTAINERS = "(initC|ephemeralC|c)ontainers"
_KEY = re.compile(rf"(\+\()?{FIELDS}\)?")
_IN_TEXT = re.compile(
    rf"/{FIELDS}(?![\w.~-])|(?<![\w.(-]){FIELDS}[\"']?\s*:"
    rf"|/{_CONTAINERS}(/-|/\d+)?([\"'\s,}}]|$)|path[\"']?\s*:\s*[\"']?(\{{\{{|/spec[\"'\s])"
)


@dataclass(frozen=True, eq=False)
class Rule:
    policy: Resource
    scope: Scope
    body: Tree | None = None
    """What Kyverno's CLI is given: an entry of `rules`, or the spec of a policy that has none."""
    obstacle: str = ""
    """Why it is not run, if it has no body. It follows the policy's name in a sentence."""
    makes: str | None = None
    """If it generates: a glob for the names of the pull secrets that it may bring."""
    images: Sequence[str] = ("*",)
    """Globs for the images that it may change."""
    reaches_existing: bool = False
    """It also generates for what was there before it."""

    @property
    def is_kyvernos(self) -> bool:
        return self.policy.group.endswith("kyverno.io")

    @property
    def doubt(self) -> str:
        return f"{self.policy.ref} {self.obstacle}"


def patch_touches_pulls(patch: object) -> bool:
    """Tell whether a strategic merge sets an image, a pull secret or an account.

    A key in an anchor such as `(image)` is only a condition. A variable in the place of a whole
    spec or container may hold anything.
    """
    for path, value in walk(patch):
        key = last_key(path)
        is_whole = isinstance(value, str) and re.fullmatch(f"|spec|template|{_CONTAINERS}", key)
        if "metadata" not in path and (_KEY.fullmatch(key) or is_whole):
            return True
    return False


def text_touches_pulls(tree: object) -> bool:
    """Tell whether a JSON patch or an expression sets an image, a pull secret or an account."""
    return any(_IN_TEXT.search(value) for _, value in strings(tree))
