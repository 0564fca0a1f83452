"""The errors that users see: a cause, a remedy and an exit code, never a traceback."""

from enum import IntEnum


class Exit(IntEnum):
    PASSED = 0
    FAILED = 1
    USAGE = 2
    ENVIRONMENT = 3
    INCOMPLETE = 4


class KindpullError(Exception):
    """Something kept kindpull from giving a verdict."""

    exit_code = Exit.ENVIRONMENT

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}\n{self.remedy}".rstrip()


class UsageError(KindpullError):
    """A flag, setting or input file is wrong."""

    exit_code = Exit.USAGE


class InfrastructureError(KindpullError):
    """Docker, kind, a node or the registry failed. This is never a verdict on a pull."""
