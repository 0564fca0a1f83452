"""A misspelt `--private` leaves its images public, and so lets their pulls pass."""

from collections.abc import Iterable, Sequence

from kindpull._analysis.idle_flags import glob_note
from kindpull._analysis.notes import Topic
from kindpull._analysis.wording import listing
from kindpull._check.merging import ReleaseFindings
from kindpull._host.errors import UsageError


def unmatched(globs: Iterable[str], releases: Sequence[ReleaseFindings]) -> list[str]:
    passes = [one for each in releases for one in each.passes]
    return [g for g in globs if not any(one.flags.get(glob_note("--private", g)) for one in passes)]


def left_public(releases: Sequence[ReleaseFindings]) -> list[str]:
    """The repositories that an unmatched glob may have been meant for."""
    notes = (note for each in releases for one in each.passes for note in one.notes)
    return sorted({each.subject for each in notes if each.topic is Topic.NOT_PRIVATE})


def misspelt(
    globs: Iterable[str],
    releases: Sequence[ReleaseFindings],
    elsewhere: Sequence[ReleaseFindings] = (),
) -> list[str]:
    """Those that match nothing and may hide a fault. A release with an error may have matched."""
    seen = [*releases, *elsewhere]
    is_telling = left_public(releases) and not any(each.errors for each in seen)
    return unmatched(globs, seen) if is_telling else []


def refusal(globs: Sequence[str], releases: Sequence[ReleaseFindings]) -> UsageError:
    first, *more = left_public(releases)
    images = f"{first} and {len(more)} more" if more else first
    return UsageError(
        f"No image matches --private {listing(globs)}, so {images} may be wrongly taken as public.",
        "Correct or remove it, in the command or the project's file, or name the public images "
        "with --public. If its images are in a switched-off workload, add --explore.",
    )
