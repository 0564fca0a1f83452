"""A finding as its module states it, before it is placed in a file."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from kindpull._config.codes import Code
from kindpull._objects.pods import PodTemplate, owner_of
from kindpull._objects.resources import Resource
from kindpull._report.model import Evidence, Severity


@dataclass(frozen=True)
class Fault:
    code: Code
    severity: Severity
    subject: Resource | PodTemplate
    message: str
    fix: str
    near: Sequence[str] = ()
    """The fields to point at, the best first."""
    evidence: Evidence | None = None
    covers: frozenset[Hashable] = frozenset()
    """The templates that are not tested for this reason, and are accepted along with it."""
    alias: tuple[Code, Resource] | None = None
    """Another code and object, whose `--ignore` accepts this too."""
    quotes: bool = False
    """Its message holds another program's words."""
    cause: str = ""
    """The part of its message that other objects' faults may share, if not all of it."""
    shared_fix: str = ""
    """The part of its fix that they may share, if not all of it."""
    images: Sequence[str] = ()
    particulars: str = ""
    """The line that sets it apart from others of its cause."""
    untested: bool = False
    """It leaves its subject with no verdict, although its code does not always."""

    @property
    def owner(self) -> Resource:
        return owner_of(self.subject)


SECRET_FIELDS = ("imagePullSecrets", "containers")
"""Where a pod's secrets are, or would go."""
