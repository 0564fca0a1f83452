"""An audit's verdict on one container, and the reasons that it can have."""

from dataclasses import dataclass
from enum import IntEnum, auto

from kindpull._analysis.diagnosis import Diagnosis
from kindpull._analysis.registry_verdict import RegistryVerdict
from kindpull._audit.online import NOT_ASKED
from kindpull._audit.pull_history import ImagePulls
from kindpull._audit.snapshot import PodGroup
from kindpull._objects.pods import Container
from kindpull._report.model import Status


class Reason(IntEnum):
    """The reasons for a verdict are ordered, most severe first. faults.py explains each."""

    FAILING_NOW = auto()
    WILL_BREAK = auto()
    IMAGE_NOT_FOUND = auto()
    NEXT_POD_BREAKS = auto()
    NEEDS_RESTART = auto()
    NO_REPLY = auto()
    MAYBE_PRIVATE = auto()
    NO_POD_HAS_SECRET = auto()
    NODE_MAY_HAVE_LOGIN = auto()
    NEXT_POD_UNKNOWN = auto()
    OTHER_PULL_ERROR = auto()
    DELETED_POD_REFUSED = auto()
    SECRET_UNPROVEN = auto()
    MAYBE_NOT_PRELOADED = auto()
    NEEDS_PULL_RECORD = auto()
    CREDENTIALS_MAY_DIFFER = auto()
    NO_SERVICE_ACCOUNT = auto()
    OUTDATED_SECRETS = auto()
    PRELOADED = auto()
    OK = auto()

    @property
    def status(self) -> Status:
        if self <= Reason.NEEDS_RESTART:
            return Status.DENIED
        return Status.NOT_TESTED if self <= Reason.NO_SERVICE_ACCOUNT else Status.OK


@dataclass(frozen=True)
class ContainerVerdict:
    container: Container
    reason: Reason
    diagnosis: Diagnosis | None = None
    pulls: ImagePulls | None = None
    works_today: bool = True
    pods: PodGroup | None = None
    """This is None for a container that only a pod template has."""
    next_secrets: tuple[str, ...] = ()
    asked: RegistryVerdict = NOT_ASKED
