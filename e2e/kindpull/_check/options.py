"""What the user asked `check` to do."""

import fnmatch
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from kindpull._check.helm.assignments import Assignment
from kindpull._check.trees import KeyPath
from kindpull._registry.reference import Reference
from kindpull._report.model import Finding


class Code(StrEnum):
    NO_PULL_SECRET = "no-pull-secret"
    SECRET_NOT_FOUND = "secret-not-found"
    SECRET_UNUSABLE = "secret-unusable"
    STALE_AFTER_ROTATION = "stale-after-rotation"
    UNKNOWN_FIELD = "unknown-field"
    REJECTED = "rejected"
    OPERATOR_NOT_RUN = "operator-not-run"
    DANGLING_SECRET = "dangling-secret"
    PRIORITY_OUTLIER = "priority-outlier"
    NOT_PROPAGATED = "not-propagated"


@dataclass(frozen=True)
class SecretName:
    namespace: str
    name: str


@dataclass(frozen=True)
class OwnImage:
    name: str
    """As the input writes it. With no tag it stands for every tag of its repository."""
    local: str
    """An image in the local Docker engine, or an archive."""

    def matches(self, image: Reference) -> bool:
        wanted = Reference.parse(self.name)
        if wanted.repository != image.repository:
            return False
        if wanted.digest:
            return wanted.digest == image.digest
        return ":" not in self.name.rpartition("/")[2] or wanted.tag == image.tag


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


@dataclass(frozen=True)
class Options:
    paths: tuple[Path, ...]
    namespace: str
    release: str
    secrets: tuple[SecretName, ...]
    """The first is the one that goes into a chart's values."""
    values_files: tuple[Path, ...] = ()
    assignments: tuple[Assignment, ...] = ()
    secret_keys: tuple[KeyPath, ...] = ()
    public: tuple[str, ...] = ()
    images: tuple[OwnImage, ...] = ()
    apply: tuple[Path, ...] = ()
    rotate: bool = False
    ignores: tuple[Ignore, ...] = ()
