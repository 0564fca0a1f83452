"""GitHub Actions: the job summary, annotations, and keeping users' text from acting as commands."""

import contextlib
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from kindpull._report import digest, edits
from kindpull._report.causes import shared_causes
from kindpull._report.digest import Entry
from kindpull._report.markdown import code, fenced, table
from kindpull._report.model import Report, ScenarioOutcome

_SUMMARY_BYTES = 500_000
"""GitHub drops a step's whole summary above 1 MiB, and the step may write more than ours."""
_LEVELS = {"bad": "error", "warn": "warning", "quiet": "notice"}


def on_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS", "") not in ("", "false")


@contextlib.contextmanager
def commands_paused(stream: TextIO) -> Iterator[None]:
    """Have the runner take whatever is printed meanwhile as plain text."""
    if not on_actions():
        yield
        return
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", file=stream, flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", file=stream, flush=True)


def inert_markup(markup: str) -> str:
    """The same XML or HTML, spelt so that no line of it is a command when it is printed."""
    return re.sub(r"(?m)^([^\S\n]*)::", r"\1&#58;:", markup).replace("##[", "#&#35;[")


def print_annotations(report: Report, stream: TextIO) -> None:
    if report.error:
        title = {"title": f"kindpull {report.command} did not finish"}
        print(_command("error", title, report.error), file=stream)
    for entry in digest.entries(report):
        if entry.finding and entry.finding.ignored:
            continue
        title = {"title": f"{entry.finding.code}: {entry.title}" if entry.finding else entry.title}
        reproduce = f"\nReproduce: {entry.reproduce}" if not entry.finding else ""
        variant = entry.finding.variant if entry.finding else ""
        parts = (entry.release and f"release {entry.release}", variant and f"with {variant}")
        where = f"({', '.join(filter(None, parts))})\n" if any(parts) else ""
        properties = {**_position(entry), **title}
        print(
            _command(_LEVELS[entry.tone], properties, where + entry.body + reproduce), file=stream
        )
    stream.flush()


def _position(entry: Entry) -> dict[str, str]:
    """GitHub places an annotation only by a path relative to the checkout."""
    if not (entry.finding and entry.finding.file):
        return {}
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or Path.cwd()).resolve()
    file = entry.finding.file.resolve()
    if not file.is_relative_to(workspace):
        return {}
    return {"file": file.relative_to(workspace).as_posix(), "line": str(entry.finding.line or 1)}


def _command(name: str, properties: dict[str, str], message: str) -> str:
    def escaped(text: str, special: str) -> str:
        return "".join(f"%{ord(c):02X}" if c in special else c for c in text)

    always = "%\r\n"
    listed = ",".join(f"{key}={escaped(text, always + ':,')}" for key, text in properties.items())
    return f"::{name} {listed}::{escaped(message, always)}"


def append_job_summary(blocks: Iterable[str]) -> None:
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    room = _SUMMARY_BYTES
    with Path(path).open("a", encoding="utf-8") as summary:
        for block in blocks:
            room -= len(block.encode())
            if room < 0:
                summary.write("The rest does not fit here. `--html` and `--json` have it all.\n\n")
                return
            summary.write(f"{block}\n\n")


def summary_blocks(report: Report) -> Iterator[str]:
    yield f"\n## kindpull {report.command}: {digest.verdict(report)}"
    yield from filter(None, [*digest.opening(report), f"{digest.tally(report).capitalize()}."])
    if basis := digest.describe_basis(report):
        yield code(basis)
    if report.error:
        yield fenced(report.error)
    if report.scenarios:
        yield table(
            ("group", *ScenarioOutcome, "seconds"),
            (
                (code(g.name), *(str(g.count(o)) for o in ScenarioOutcome), f"{g.seconds:.1f}")
                for g in digest.groups(report)
            ),
        )
    if report.releases:
        yield table(
            ("verdict", "release", "namespace", "found"),
            (
                (each.verdict, *map(code, (each.name, each.namespace, each.summary)))
                for each in digest.releases_by_verdict(report)
            ),
        )
    for cause in shared_causes(report):
        entry = cause.first
        yield f"### {entry.label} {' '.join(map(code, (cause.title, *cause.details)))}"
        yield fenced(cause.body)
        if lines := [line for _, line in edits.shown(cause.edits, in_full=True)]:
            yield edits.HEADING + "\n\n" + fenced("\n".join(lines), "diff")
        if entry.is_failure and entry.reproduce:
            yield f"Reproduce:\n\n{fenced(entry.reproduce)}"
    if report.workloads and not (report.releases or report.answer):
        yield "### Workloads\n\n" + table(
            ("status", "workload", "namespace", "source", "remarks"),
            (
                (
                    w.status,
                    *map(code, (digest.object_name(w), w.namespace, w.source, digest.remarks(w))),
                )
                for w in digest.failures_first(report.workloads)
            ),
        )
    if report.notes:
        yield "### Notes\n\n" + "\n".join(f"- {code(note)}" for note in report.notes)
