"""The kinds of finding, and accepting one with `--ignore`."""

import fnmatch
import re
from dataclasses import dataclass
from enum import StrEnum

from kindpull._host.errors import UsageError
from kindpull._objects.resources import Resource


class Code(StrEnum):
    NO_PULL_SECRET = "no-pull-secret"
    SECRET_NOT_FOUND = "secret-not-found"
    SECRET_UNUSABLE = "secret-unusable"
    IMAGE_NOT_FOUND = "image-not-found"
    STALE_AFTER_ROTATION = "stale-after-rotation"
    NOT_ROTATED = "not-rotated"
    UNKNOWN_FIELD = "unknown-field"
    REJECTED = "rejected"
    OPERATOR_NOT_RUN = "operator-not-run"
    IMAGE_NOT_CHECKED = "image-not-checked"
    NEEDS_CLUSTER = "needs-cluster"
    DANGLING_SECRET = "dangling-secret"
    PRIORITY_OUTLIER = "priority-outlier"
    NOT_PROPAGATED = "not-propagated"


@dataclass(frozen=True)
class Ignore:
    code: Code
    target: str = ""
    """[NAMESPACE/]KIND/NAME, perhaps with globs. Empty for every object."""

    def accepts(self, code: Code, subject: Resource) -> bool:
        names = [
            f"{subject.kind}/{n}" for n in {subject.name, subject.origin.live_name or subject.name}
        ]
        if self.target.count("/") > 1:
            names += [f"{subject.namespace}/{each}" for each in names]
        matches = (fnmatch.fnmatchcase(each.lower(), self.target.lower()) for each in names)
        return code == self.code and (not self.target or any(matches))

    def __str__(self) -> str:
        return f"{self.code}:{self.target}".rstrip(":")


def parse_ignore(text: str) -> Ignore:
    code, has_target, target = text.partition(":")
    if code not in tuple(Code):
        raise UsageError(f"there is no finding {code!r}.", f"The codes are {', '.join(Code)}.")
    if has_target and not re.fullmatch(r"[^/]+/.+", target):
        raise UsageError(
            f"{target!r} is not KIND/NAME.",
            "Give one such as Job/cleanup, or shop/Job/cleanup with its namespace.",
        )
    return Ignore(Code(code), target)
