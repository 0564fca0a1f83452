"""Which of a baseline's entries a command has put to the test. It leaves the others alone."""

from collections.abc import Sequence
from pathlib import Path

from kindpull._analysis.baseline import BaselineKey, GivenInput
from kindpull._analysis.codes import Code
from kindpull._check.merging import ReleaseFindings
from kindpull._check.private_globs import left_public, unmatched
from kindpull._check.request import CheckRequest


def given_input(request: CheckRequest) -> GivenInput | None:
    """Return what a `check PATH` was given, or None for a project's releases."""
    if request.listed:
        return None
    options = request.releases[0].options
    values = (each for each in options.values_files if isinstance(each, Path))
    return GivenInput.of([*options.paths, *values, *options.apply], options.namespace)


def was_checked(
    request: CheckRequest,
    found: Sequence[ReleaseFindings],
    elsewhere: Sequence[ReleaseFindings],
    key: BaselineKey,
    variant: str,
) -> bool:
    """To its end. So counts a release that is no longer in the project."""
    name, top = key.release, key.release.partition("/")[0]
    if request.listed and top not in request.listed:
        return top != "release"  # the name that a `check PATH` has by default
    specs = [each for each in request.releases if each.name == top]
    within = [each for each in found if f"{name}/".startswith(f"{each.name}/")]
    globs = (glob for each in specs for glob in each.options.private)
    is_left_out = not within or len(specs) < request.listed.count(top)
    is_only_predicted = any(each.not_run for each in specs)
    is_not_rotated = key.code == Code.STALE_AFTER_ROTATION and not all(
        each.options.rotate for each in specs
    )
    is_not_followed = any(r.has_unfollowed for r in within) and all(r.name != name for r in within)
    may_be_left_public = unmatched(globs, [*found, *elsewhere]) and left_public(within)
    if is_left_out or is_only_predicted or is_not_rotated or is_not_followed or may_be_left_public:
        return False
    return all(each.has_checked(variant) for each in within)
