"""Sends a report to the terminal and to every destination that was asked for."""

import contextlib
import functools
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from kindpull._config.parsers import STANDARD_OUTPUT
from kindpull._config.settings import Settings
from kindpull._host.errors import InfrastructureError, UsageError
from kindpull._host.folders import write_atomically
from kindpull._host.progress import require_standard_output, silence_closed_output
from kindpull._host.redaction import Redactor
from kindpull._report import github
from kindpull._report.artifacts import write_artifacts
from kindpull._report.cleaning import clean_text, cleaned
from kindpull._report.html import render_html
from kindpull._report.json_report import render_json
from kindpull._report.junit import render_junit
from kindpull._report.model import Report
from kindpull._report.protection import OutputKind, refuse_shared_file, refuse_to_replace_other_file
from kindpull._report.sarif import render_sarif
from kindpull._report.terminal import print_summary

_RENDERERS: dict[str, Callable[[Report], str]] = {
    "json": render_json,
    "junit": render_junit,
    "html": render_html,
    "sarif": render_sarif,
    "patch": lambda report: report.patch.decode(),
}


def check_destinations(
    settings: Settings, other_files: Mapping[str, str | None] | None = None
) -> None:
    """Refuse, before any work, a destination that the report could not reach, or must not.

    `other_files` are the baselines or reports that the command reads or writes, each by its origin.
    """
    require_standard_output()
    destinations = files_of(settings)
    if settings.artifacts == STANDARD_OUTPUT:
        origin = origin_of(settings, "artifacts")
        raise UsageError(f"{origin} cannot go to standard output.", "Name a folder.")
    if settings.artifacts:
        destinations["artifacts"] = settings.artifacts
    by_origin = {origin_of(settings, name): path for name, path in destinations.items()}
    refuse_shared_file(by_origin)
    for flag, file in (other_files or {}).items():
        if file:  # one at a time, since a baseline may be both read and written
            refuse_shared_file(by_origin | {flag: Path(file).absolute()})
    _refuse_file_as_folder(by_origin, settings)
    for name, path in files_of(settings).items():
        if path != STANDARD_OUTPUT:
            refuse_to_replace_other_file(path, OutputKind[name.upper()], origin_of(settings, name))
    for name, path in destinations.items():
        if path != STANDARD_OUTPUT:
            _prepare(path, origin_of(settings, name), is_folder=name == "artifacts")


def write_reports(report: Report, settings: Settings, *, files_only: bool = False) -> None:
    """Write every form. Any that failed are raised as one InfrastructureError, after the rest."""
    report = cleaned(report)
    files = files_of(settings)
    problems: list[str] = []
    writing = functools.partial(noting_failure, problems, report.redactor)

    for name, path in files.items():
        # A patch has no other spelling for a line that GitHub's runner would obey.
        is_raw = name == "patch" and path == STANDARD_OUTPUT
        paused = github.commands_paused(sys.stderr) if is_raw else contextlib.nullcontext()
        with writing(f"{origin_of(settings, name)} to {path}"), paused:
            save(path, _RENDERERS[name](report))
    evidence: dict[str, Path] = {}
    if settings.artifacts:
        with writing(f"{origin_of(settings, 'artifacts')} to {settings.artifacts}"):
            evidence = write_artifacts(report, settings.artifacts)
    stream = sys.stderr if STANDARD_OUTPUT in files.values() else sys.stdout
    if not files_only:
        with writing("the summary"), github.commands_paused(stream):
            print_summary(report, evidence, stream)
    if github.on_actions() and not files_only:
        with writing("the job summary"):
            github.append_job_summary(github.summary_blocks(report))
        with writing("the annotations"):
            github.print_annotations(report, stream)
    if problems:
        raise InfrastructureError("\n".join(problems))


@contextlib.contextmanager
def noting_failure(problems: list[str], redactor: Redactor, what: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # the reader has all it wants, as `head` does
        silence_closed_output()
    except Exception as error:
        reason = getattr(error, "strerror", None) or repr(error)
        problems.append(clean_text(f"Could not write {what}: {reason}", redactor))


def files_of(settings: Settings) -> dict[str, Path]:
    return {
        name: STANDARD_OUTPUT if path == Path("/dev/stdout") else path
        for name in _RENDERERS
        if (path := getattr(settings, name))
    }


def origin_of(settings: Settings, name: str) -> str:
    return settings.origins.get(name, f"--{name}")


def _refuse_file_as_folder(paths_by_origin: Mapping[str, Path], settings: Settings) -> None:
    taken = {
        os.path.realpath(path): origin
        for origin, path in paths_by_origin.items()
        if path != STANDARD_OUTPUT
    }
    for name, path in files_of(settings).items():
        inside = f"{os.path.realpath(path)}/"
        if other := next((taken[place] for place in taken if place.startswith(inside)), None):
            raise UsageError(
                f"{origin_of(settings, name)} needs {path} as a file, and {other} as a folder.",
                "Give each its own destination.",
            )


def _prepare(path: Path, origin: str, *, is_folder: bool) -> None:
    try:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            path.lstat()  # from Python 3.14 `exists` hides a name that is too long
        if path.exists() and path.is_dir() != is_folder:
            found, wanted = ("file", "folder") if is_folder else ("folder", "file")
            raise UsageError(f"{origin}: {path} is a {found}.", f"Name a {wanted}.")
        if path.exists() and not is_folder:
            if not os.access(path, os.W_OK):
                raise UsageError(f"{origin}: {path} is read-only.", "Name another file.")
            return
        folder = path if is_folder else Path(os.path.realpath(path)).parent
        with contextlib.suppress(FileExistsError):  # the next line names that fault better
            folder.mkdir(parents=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UsageError(
            f"{origin}: cannot write to {path}: {error.strerror}.",
            "Name a place that this user may write to.",
        ) from None


def save(path: Path, text: str) -> None:
    if path == STANDARD_OUTPUT:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())  # UTF-8, as the report says, whatever the locale
        sys.stdout.buffer.flush()
    elif path.exists() or path.is_symlink():
        # In place: it may be a pipe, a device, a link or a mounted file, and it keeps its mode.
        path.write_text(text, encoding="utf-8")
    else:
        write_atomically(path, text)
