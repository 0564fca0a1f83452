"""The errors that users see: a cause, a remedy and an exit code, never a traceback."""

import contextlib
import difflib
from collections.abc import Collection, Iterable, Iterator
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


class NotHere(UsageError):
    """The input names a remote chart or folder, and nothing that was given supplies it."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"The input needs {what}, which is not here.",
            "Pass --online to fetch it, or --charts DIR to supply charts from disk.",
        )
        self.what = what


class FetchError(UsageError):
    """A repository is down, refuses, or lacks what was asked for. `problem` names it."""

    def __init__(self, what: str, problem: str, remedy: str = "") -> None:
        super().__init__(f"Could not fetch {what}: {problem}.", remedy)
        self.what, self.problem = what, problem


class InfrastructureError(KindpullError):
    """Docker, kind, a node or the registry failed. This is never a verdict on a pull."""


@contextlib.contextmanager
def blaming(where: str) -> Iterator[None]:
    """Put the flag, key or file that is at fault before any UsageError from within."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{where}: {error.cause}", error.remedy) from None


def refuse_unknown(keys: Iterable[str], known: Collection[str], where: str, what: str) -> None:
    for key in sorted(set(keys) - set(known)):
        close = difflib.get_close_matches(key.replace("_", "-").lower(), known, n=1)
        remedy = f"Did you mean {close[0]}?" if close else f"It takes {', '.join(known)}."
        raise UsageError(f"{where} has no {what} named {key!r}.", remedy)
