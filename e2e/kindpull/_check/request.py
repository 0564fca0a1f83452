"""What one command is asked to check, from its command line and the project's files."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kindpull._check.command_line import command_line
from kindpull._check.flags import read_flags
from kindpull._check.release_specs import (
    ReleaseSpec,
    chosen,
    file_with_releases,
    given_paths,
    is_predicted,
    listed_releases,
    listing_file,
    on_registries,
    private_in_releases,
)
from kindpull._host.errors import UsageError
from kindpull._host.project_files import ProjectFile, project_files
from kindpull._host.settings import Settings
from kindpull._report.model import Basis, Report

_WHOLE = (1, 1)


@dataclass(frozen=True)
class CheckRequest:
    releases: Sequence[ReleaseSpec]
    settings: Settings
    root: Path
    reproduce: Callable[[str], str]
    """The command for one release."""
    write_baseline: Path | None
    listed: Sequence[str] = ()
    """The names of all the project's releases. Empty for a check of given paths."""
    must_match: Sequence[str] = ()
    """The `private` globs that some image must match, of these releases or of the others."""
    others: Callable[[], Sequence[ReleaseSpec]] = tuple
    """The releases that were not chosen, as predictions."""


def read_request(arguments: argparse.Namespace, settings: Settings, report: Report) -> CheckRequest:
    """The report gets its basis and its command line as soon as they are known."""
    files = project_files(Path.cwd())
    report.basis = Basis.PREDICTED if is_predicted(arguments, files) else Basis.OBSERVED
    if arguments.write_baseline in ("", "-"):
        raise UsageError("--write-baseline needs the name of a file.")
    baseline = Path(arguments.write_baseline) if arguments.write_baseline else None
    if arguments.paths:
        if arguments.shard != _WHOLE:
            raise UsageError("--shard divides a project's releases.", "Leave it or the PATH out.")
        spec = given_paths(arguments, settings, files)
        report.reproduce = command_line(spec.options, settings)
        globs = list(spec.options.private)
        if globs and file_with_releases(files):  # a check of those holds the file to its globs
            in_the_file = [*on_registries(files).get("private", ()), *private_in_releases(files)]
            globs = [each for each in globs if each not in in_the_file]
        return CheckRequest(
            [spec], settings, Path.cwd(), lambda _: report.reproduce, baseline, (), globs
        )
    arguments.release = arguments.release.partition("/")[0]  # it is checked through its parent
    given = read_flags(arguments)
    shard = " --shard {}/{}".format(*arguments.shard) * (arguments.shard != _WHOLE)
    report.reproduce = command_line(given, settings, arguments) + shard
    of_any_release = command_line(replace(given, release="release"), settings, arguments)
    listed = listed_releases(arguments, files)
    name = arguments.release if "release" in arguments.given else None
    report.may_be_empty = bool(shard)
    specs = chosen(listed, name, arguments.shard)
    return CheckRequest(
        specs,
        settings,
        listing_file(files).path.parent,
        lambda each: f"{of_any_release} --release {each}",
        baseline,
        [each.name for each in listed],
        list(dict.fromkeys(glob for each in specs for glob in each.options.private)),
        lambda: _others(specs, arguments, files),
    )


def _others(
    specs: Sequence[ReleaseSpec], arguments: argparse.Namespace, files: Sequence[ProjectFile]
) -> list[ReleaseSpec]:
    changes: dict[str, object] = {"predict": True, "baseline": None, "image": []}
    flags = argparse.Namespace(
        **vars(arguments) | changes | {"given": {*arguments.given, *changes}}
    )
    taken = {(each.name, each.options.namespace) for each in specs}
    return [s for s in listed_releases(flags, files) if (s.name, s.options.namespace) not in taken]
