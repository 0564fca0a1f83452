"""A finding as its module states it, before it is placed in a file."""

from collections.abc import Sequence
from dataclasses import dataclass

from kindpull._analysis.codes import Code
from kindpull._objects.resources import Resource
from kindpull._report.model import Evidence, Severity


@dataclass(frozen=True)
class Fault:
    code: Code
    severity: Severity
    subject: Resource
    message: str
    fix: str
    near: Sequence[str] = ()
    """The fields to point at, the best first."""
    evidence: Evidence | None = None


SECRET_FIELDS = ("imagePullSecrets", "containers")
"""Where a pod's secrets are, or would go."""
