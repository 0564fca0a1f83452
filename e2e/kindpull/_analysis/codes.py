"""The kinds of finding, and accepting one with `--ignore`."""

import fnmatch
from dataclasses import dataclass
from enum import StrEnum

from kindpull._report.model import Finding


class Code(StrEnum):
    NO_PULL_SECRET = "no-pull-secret"
    SECRET_NOT_FOUND = "secret-not-found"
    SECRET_UNUSABLE = "secret-unusable"
    STALE_AFTER_ROTATION = "stale-after-rotation"
    UNKNOWN_FIELD = "unknown-field"
    REJECTED = "rejected"
    OPERATOR_NOT_RUN = "operator-not-run"
    NEEDS_CLUSTER = "needs-cluster"
    DANGLING_SECRET = "dangling-secret"
    PRIORITY_OUTLIER = "priority-outlier"
    NOT_PROPAGATED = "not-propagated"


@dataclass(frozen=True)
class Ignore:
    code: Code
    target: str = ""
    """KIND/NAME, perhaps with globs. Empty for every object."""

    def accepts(self, finding: Finding) -> bool:
        subject = f"{finding.kind}/{finding.name}".lower()
        return finding.code == self.code and fnmatch.fnmatchcase(
            subject, self.target.lower() or "*"
        )

    def __str__(self) -> str:
        return f"{self.code}:{self.target}".rstrip(":")
