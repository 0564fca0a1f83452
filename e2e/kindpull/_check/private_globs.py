"""A misspelt `--private` leaves its images public, and so would let their pulls pass."""

from collections.abc import Iterable, Mapping, Sequence

from kindpull._analysis.wording import listing
from kindpull._check.results import Results
from kindpull._config.options import Options
from kindpull._host.errors import UsageError
from kindpull._objects.images import is_within


def blame_own_globs(options: Options, results: Mapping[object, Results]) -> None:
    """A glob that was written for one release must match an image of that release."""
    own = list(results.values())
    if _may_hide_a_fault(globs := unmatched(options.own_private, own), own):
        own[0].errors.append(str(_refusal(globs, own)))


def refuse_misspelt(
    globs: Iterable[str], releases: Sequence[Results], others: Iterable[Sequence[Results]]
) -> list[str]:
    """A part of a project may rightly match none, so the others are asked until one does.

    Return the globs that match nothing, and were let through.
    """
    left, seen = unmatched(globs, releases), list(releases)
    for each in others if _may_hide_a_fault(left, releases) else ():
        seen += each
        if not (left := unmatched(left, each)):
            break
    if _may_hide_a_fault(left, releases) and not _may_lack_images(seen):
        for one in releases:
            one.is_finished = not one.left_public
        raise _refusal(left, releases)
    return left


def unmatched(globs: Iterable[str], releases: Sequence[Results]) -> list[str]:
    images = {image for each in releases for image in each.images}
    return [glob for glob in globs if not any(is_within(image, glob) for image in images)]


def _may_hide_a_fault(globs: Sequence[str], releases: Sequence[Results]) -> bool:
    has_public = any(each.left_public for each in releases)
    return bool(globs) and has_public and not _may_lack_images(releases)


def _may_lack_images(releases: Sequence[Results]) -> bool:
    """A release that is not checked may have the image, and keeps the check from passing."""
    is_open = any(f.incomplete and not f.ignored for each in releases for f in each.findings)
    return any(each.errors or (each.gap and is_open) for each in releases)


def _refusal(globs: Sequence[str], releases: Sequence[Results]) -> UsageError:
    first, *more = sorted({name for each in releases for name in each.left_public})
    images = f"{first} and {len(more)} more" if more else first
    return UsageError(
        f"No image matches --private {listing(globs)}, so {images} may be wrongly taken as public.",
        "Correct or remove it, in the command or the project's file, or name the public images "
        "with --public. If its images are in a switched-off workload, add --explore.",
    )
