"""A misspelt `--private` makes every image public, and so lets every pull pass."""

from collections.abc import Iterable, Sequence

from kindpull._analysis.idle_flags import glob_note
from kindpull._check.merging import ReleaseFindings
from kindpull._host.errors import UsageError


def unmatched(globs: Iterable[str], releases: Sequence[ReleaseFindings]) -> list[str]:
    passes = [one for each in releases for one in each.passes]
    return [g for g in globs if not any(one.flags.get(glob_note("--private", g)) for one in passes)]


def require_a_match(globs: Sequence[str], releases: Sequence[ReleaseFindings]) -> None:
    """For any of these globs. A release with an error may have had one."""
    if unmatched(globs, releases) == list(globs) and not any(each.errors for each in releases):
        raise UsageError(
            f"No image is within the private {' or '.join(globs)}, so a missing secret could go "
            "unseen.",
            "Correct it or leave it out. If its images are in a switched-off workload, add "
            "--explore.",
        )
