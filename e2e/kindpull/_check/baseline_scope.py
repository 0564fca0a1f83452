"""Which of a baseline's entries a command has put to the test. It leaves the others alone."""

from collections.abc import Collection, Sequence
from pathlib import Path

from kindpull._analysis.baseline import BaselineKey, GivenInput
from kindpull._check.results import Results
from kindpull._config.codes import Code
from kindpull._config.options import Options
from kindpull._config.project import CheckConfig


def given_input(config: CheckConfig) -> GivenInput | None:
    """Return what a `check PATH` was given, or None for a project's releases."""
    if config.listed:
        return None
    options = config.options
    values = (each for each in options.values_files if isinstance(each, Path))
    return GivenInput.of([*options.paths, *values, *options.apply], options.namespace)


def was_checked(
    config: CheckConfig,
    results: Sequence[Results],
    idle_globs: Collection[str],
    key: BaselineKey,
    variant: str,
) -> bool:
    """Tell whether the entry's release was checked to its end, or has left the project."""
    name, top = key.release, key.release.partition("/")[0]
    listed = [each for each in config.listed if each.name == top]
    if config.listed and not listed:
        return top != Options.name  # an entry of that name is a `check PATH`'s
    chosen = [each for each in config.chosen if each.name == top]
    within = [each for each in results if f"{name}/".startswith(f"{each.name}/")]
    is_left_out = not within or len(chosen) < len(listed)
    is_only_predicted = any(each.images_not_run for each in chosen)
    is_of_rotation = key.code in (Code.STALE_AFTER_ROTATION, Code.NOT_ROTATED)
    # An upgrade tries no install, so it cannot tell that a finding of one is gone.
    is_skipped = any(e.upgrade_from or (is_of_rotation and not e.rotate) for e in chosen)
    has_idle_glob = any(glob in idle_globs for each in chosen for glob in each.private)
    may_be_left_public = has_idle_glob and any(each.left_public for each in within)
    if is_left_out or is_only_predicted or is_skipped or may_be_left_public:
        return False
    return all(each.has_checked(variant) for each in within)
