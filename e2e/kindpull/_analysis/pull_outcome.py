"""What can become of one container's image."""

from enum import StrEnum


class PullOutcome(StrEnum):
    CACHED = "cached"
    """The kubelet used the node's copy without asking the registry."""
    PULLED = "pulled"
    """The registry served it."""
    DENIED = "denied"
    """The registry refused the credentials, or the kubelet could not parse them or, under `Never`,
    refused its own copy."""
    ABSENT = "absent"
    """The pull policy is `Never` and the node has no copy."""
    ERROR = "error"
    """The pull failed for a reason that has nothing to do with credentials."""

    @property
    def usable(self) -> bool:
        return self in (PullOutcome.CACHED, PullOutcome.PULLED)
