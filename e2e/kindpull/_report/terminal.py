"""The summary that a command ends with."""

import textwrap
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from rich.text import Text

from kindpull._host.logs import is_verbose
from kindpull._host.progress import console_for
from kindpull._report import digest, edits
from kindpull._report.causes import shared_causes
from kindpull._report.cleaning import clean_text, first_line, one_line
from kindpull._report.model import Basis, Edit, Report, ScenarioOutcome, Verdict

_IN_FULL = 20
"""When hundreds of cells break for one cause, the later ones get a line of their message each."""
_MOST_RELEASES = 12
_MOST_MEMBERS = {"bad": 10, "warn": 3, "quiet": 3}
"""How many of a cause's objects a check of several releases lists, unless it is verbose."""

STYLES = {
    **dict.fromkeys(("pass", "passed", "ok"), "green"),
    **dict.fromkeys(("fail", "failed", "error", "denied", "bad"), "bold red"),
    **dict.fromkeys(("incomplete", "skipped", "not-tested", "warn"), "yellow"),
    "quiet": "dim",
}
_OF_EDITS = {"place": "bold", "removed": "red", "added": "green", "rest": "dim"}


def print_summary(report: Report, evidence: Mapping[str, Path], stream: TextIO) -> None:
    """`evidence` gives the folder that was kept for each entry's key."""
    shown = report.notes if report.command != "check" or is_verbose() else report.notices
    notes = [Text(textwrap.indent(note, "  ").lstrip()) for note in shown]
    opening = digest.opening(report)
    blocks = [
        [Text(each, "bold") for each in opening] or notes,
        _scenario_table(report),
        [] if report.releases or report.answer else _workload_table(report),
        *_entries(report, evidence),
        _accepted(report),
        notes if opening else [],
        _release_table(report),
        _way_to_the_pod(report),
        list(_skipped(report)),
        list(_verdict(report)),
    ]
    print_blocks(blocks, stream, starts_blank=not (report.coverage or report.question))


def print_blocks(blocks: Iterable[Sequence[Text]], stream: TextIO, *, starts_blank: bool) -> None:
    console = console_for(stream)
    with console.capture() as captured:
        for number, block in enumerate(filter(None, blocks)):
            if number or starts_blank:
                console.print()
            console.print(*block, sep="\n")
    stream.write(
        captured.get().encode(console.encoding, "backslashreplace").decode(console.encoding)
    )
    stream.flush()


def _scenario_table(report: Report) -> list[Text]:
    if not report.scenarios:
        return []
    rows = [[Text(word, "bold") for word in ("group", *ScenarioOutcome, "seconds")]]
    for group in digest.groups(report):
        counts = ((group.count(outcome), outcome) for outcome in ScenarioOutcome)
        rows.append(
            [
                Text(one_line(group.name)),
                *(Text(str(n), STYLES[outcome] if n else "dim") for n, outcome in counts),
                Text(f"{group.seconds:.1f}"),
            ]
        )
    return aligned(rows, right=range(1, len(rows[0])))


def _workload_table(report: Report) -> list[Text]:
    if not report.workloads:
        return []
    rows = [[Text(word, "bold") for word in ("status", "workload", "namespace", "source")]]
    for workload in digest.failures_first(report.workloads):
        remarks = digest.remarks(workload)
        rows.append(
            [
                Text(workload.status, STYLES[workload.status]),
                Text(one_line(digest.object_name(workload))),
                Text(one_line(workload.namespace)),
                Text.assemble(
                    one_line(workload.source), (remarks and f"  ({one_line(remarks)})", "dim")
                ),
            ]
        )
    return aligned(rows)


def _release_table(report: Report) -> list[Text]:
    shown = [each for each in digest.releases_by_verdict(report) if each.counts or is_verbose()]
    if not shown or (len(shown) > _MOST_RELEASES and not is_verbose()):
        return []
    rows = [[Text(word, "bold") for word in ("verdict", "release", "namespace", "found")]]
    for each in shown:
        cells = map(one_line, (each.name, each.namespace, each.summary))
        rows.append([Text(each.verdict, STYLES[each.verdict]), *map(Text, cells)])
    return aligned(rows)


def aligned(rows: Sequence[Sequence[Text]], right: Container[int] = ()) -> list[Text]:
    """Unlike rich's tables these never wrap or cut a name, so the output can be searched."""
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        for index, cell in enumerate(row):
            cell.align("right" if index in right else "left", widths[index])
    lines = [Text("  ").join(row) for row in rows]
    for line in lines:
        line.rstrip()
    return lines


def _entries(report: Report, evidence: Mapping[str, Path]) -> Iterator[list[Text]]:
    for index, cause in enumerate(shared_causes(report)):
        entry, heading = cause.first, Text(cause.heading)
        if entry.finding and entry.finding.reason is not None:
            continue
        heading.stylize(STYLES[entry.tone], 0, len(entry.label))
        in_full = entry.finding or entry.release or index < _IN_FULL
        most = _MOST_MEMBERS[entry.tone] if report.releases and not is_verbose() else None
        lines = [cause.cut_to(most) if in_full else first_line(entry.body)]
        if entry.reproduce and not entry.finding:
            lines.append(f"Reproduce: {entry.reproduce}")
        if entry.key in evidence:
            others = "" if cause.is_single else ", and a folder beside it for each of the others"
            lines.append(
                f"Evidence: {clean_text(str(evidence[entry.key]), report.redactor)}{others}"
            )
        body = (Text(textwrap.indent(line, "  ")) for line in lines if line)
        yield [heading, *body, *_proved_fix(cause.edits)]


def _proved_fix(own: Sequence[Edit]) -> Iterator[Text]:
    if own:
        yield Text(f"  {edits.HEADING}")
    for role, line in edits.shown(own, in_full=is_verbose()):
        yield Text(f"    {line}", _OF_EDITS[role])


def _accepted(report: Report) -> list[Text]:
    """Those of a baseline have been read before, so each gets one line."""
    return [
        Text(f"{entry.heading}  {one_line(entry.finding.reason)}".rstrip(), "dim")
        for entry in digest.entries(report)
        if entry.finding and entry.finding.reason is not None
    ]


def _way_to_the_pod(report: Report) -> list[Text]:
    """A log of CI may be all that someone has of a real run."""
    if report.basis is Basis.PREDICTED or "--keep-failed" in report.reproduce:
        return []
    lines = (each.reproduce for each in digest.entries(report) if each.is_failure)
    keeping = [each for each in lines if each.endswith("--keep-failed")]
    return [Text(f"To look at a denied pod:\n  {each}") for each in keeping[:1]]


def _skipped(report: Report) -> Iterator[Text]:
    by_reason: dict[str, list[str]] = {}
    for scenario in report.scenarios:
        if scenario.outcome is ScenarioOutcome.SKIPPED:
            by_reason.setdefault(first_line(scenario.message), []).append(one_line(scenario.id))
    for reason, (first, *others) in by_reason.items():
        more = f" and {len(others)} more" if others else ""
        yield Text.assemble(("SKIPPED", "yellow"), f"  {first}{more}", reason and f": {reason}")


def _verdict(report: Report) -> Iterator[Text]:
    verdict = report.verdict
    yield Text.assemble(
        (digest.verdict(report).replace(verdict, verdict.upper()), f"bold {STYLES[verdict]}"),
        f"  {digest.tally(report)}",
        (f"  ({report.seconds:.1f} s)", "dim"),
    )
    if verdict is Verdict.ERROR and report.error:
        yield Text(f"It did not finish: {first_line(report.error)}")
    if basis := digest.describe_basis(report):
        yield Text(basis, "dim")
