"""The merged report as Markdown, for a job's summary on GitHub."""

from collections.abc import Iterator, Sequence

from kindpull._report import digest
from kindpull._report.markdown import code, fenced, table
from kindpull._report.merged.table import Merged, Row

_MOST_ROWS = 200
"""A table that does not fit in the summary would be dropped whole."""


def merged_blocks(merged: Merged) -> Iterator[str]:
    yield f"\n## kindpull report: {merged.verdict}"
    yield f"{merged.tally}."
    yield from map(fenced, merged.unreadable)
    if not merged.columns:
        return
    yield table(
        ("run", "verdict", "found"),
        ((code(c.name), c.run.verdict, code(digest.tally(c.run.report))) for c in merged.columns),
    )
    for column in merged.columns:
        yield from (f"{code(column.name)}:\n\n{fenced(each)}" for each in column.run.problems)
    yield from _rows(merged, "Findings", merged.findings)
    if merged.totals:
        totals = ((code(group), *map(str, each)) for group, each in merged.totals.items())
        yield f"### What passed\n\n{table(_header(merged), totals)}"
    for row in merged.findings:
        yield f"### {code(row.name)}"
        for account in merged.accounts(row):
            cell = account.cell
            yield f"{cell.mark.capitalize()} in {code(account.where)}:\n\n{fenced(cell.text)}"
            if cell.reproduce and cell.tone == "bad":
                yield f"Reproduce:\n\n{fenced(cell.reproduce)}"
    yield from _rows(merged, "Not checked in some runs", merged.gaps)


def _header(merged: Merged) -> tuple[str, ...]:
    return "", *(code(each.name) for each in merged.columns)


def _rows(merged: Merged, heading: str, rows: Sequence[Row]) -> Iterator[str]:
    lines = [
        (code(row.name), *(f"**{c.mark}**" if c.tone == "bad" else c.mark for c in row.cells))
        for row in rows[:_MOST_ROWS]
    ]
    if lines:
        yield f"### {heading}\n\n{table(_header(merged), lines)}"
    if hidden := len(rows) - len(lines):
        yield f"`--html` has {hidden} more."
