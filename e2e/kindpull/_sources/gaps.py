"""Why a release that kindpull has found is not checked."""

from dataclasses import dataclass
from enum import Enum

from kindpull._host.errors import FetchError, NotHere, UsageError


class Reason(Enum):
    """Each value follows a count in the summary: first for one release, then for several."""

    NOT_HERE = "needs its chart or source", "need their chart or source"
    NOT_FETCHED = "could not be fetched", "could not be fetched"
    DOES_NOT_RENDER = "does not render", "do not render"
    NOT_FOLLOWED = "is not followed", "are not followed"


@dataclass(frozen=True)
class Gap:
    reason: Reason
    why: str
    """It completes "Not judged, since". Gaps with the same text are shown together."""
    fix: str
    detail: str = ""
    """What sets it apart from those others."""


NOT_GIVEN = Gap(
    Reason.NOT_FOLLOWED,
    "it is not in this repository, and was not given",
    "Correct its path or source, or name that as a PATH of its own, with the same values.",
)


def gap_of(error: Exception) -> Gap:
    if isinstance(error, NotHere):
        return Gap(Reason.NOT_HERE, "it is remote, and was not fetched", error.remedy, error.what)
    if isinstance(error, FetchError):
        return Gap(Reason.NOT_FETCHED, error.problem, error.remedy or "Try again.", error.what)
    if isinstance(error, UsageError):
        fix = "Correct what the error names, or give the release its values in kindpull.toml."
        return Gap(Reason.DOES_NOT_RENDER, "it does not render", fix, error.cause.rstrip("."))
    why = str(error).partition("\n")[0].rstrip(".")
    fix = "Check what that renders to by itself, then --ignore this finding."
    return Gap(Reason.NOT_FOLLOWED, why, fix)
