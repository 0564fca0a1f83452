"""The summary that `kindpull report` prints. Its columns go by their numbers, to stay narrow."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import TextIO

from rich.text import Text

from kindpull._report import digest
from kindpull._report.cleaning import first_line, one_line
from kindpull._report.merged.table import Merged, Row
from kindpull._report.terminal import STYLES, aligned, print_blocks

_MOST_GAPS = 10
_IN_FULL = 20
_STYLES = STYLES | {"unchecked": "yellow", "accepted": "dim"}


def print_merged(merged: Merged, stream: TextIO) -> None:
    verdict = Text.assemble(
        (merged.verdict.upper(), f"bold {_STYLES[merged.verdict]}"), f"  {merged.tally}"
    )
    hidden = len(merged.gaps) - _MOST_GAPS
    more = [Text(f"and {hidden} more, which --html and --junit list", "dim")] * (hidden > 0)
    blocks = [
        _runs(merged),
        list(_problems(merged)),
        _rows(merged, "finding", merged.findings),
        _rows(merged, "not checked in some runs", merged.gaps[:_MOST_GAPS]) + more,
        _totals(merged),
        *_details(merged),
        [verdict],
    ]
    print_blocks(blocks, stream, starts_blank=False)


def _runs(merged: Merged) -> list[Text]:
    rows = [
        [
            Text(str(each.number)),
            Text(each.run.verdict, _STYLES[each.run.verdict]),
            Text(each.name),
            Text(one_line(digest.tally(each.run.report))),
        ]
        for each in merged.columns
    ]
    header = [Text(word, "bold") for word in ("#", "verdict", "run", "found")]
    return aligned([header, *rows]) if rows else []


def _problems(merged: Merged) -> Iterator[Text]:
    for column in merged.columns:
        for problem in column.run.problems:
            yield Text.assemble((f"Run {column.number}: ", "bold red"), first_line(problem))


def _numbered(merged: Merged, heading: str, rows: Sequence[list[Text]]) -> list[Text]:
    header = [Text(str(each), "bold") for each in (*(c.number for c in merged.columns), heading)]
    return aligned([header, *rows]) if rows else []


def _rows(merged: Merged, heading: str, rows: Sequence[Row]) -> list[Text]:
    lines = [[*(Text(c.mark, _STYLES[c.tone]) for c in row.cells), Text(row.name)] for row in rows]
    return _numbered(merged, heading, lines)


def _totals(merged: Merged) -> list[Text]:
    lines = [
        [*(Text(str(each), _STYLES[each.tone]) for each in totals), Text(one_line(group))]
        for group, totals in merged.totals.items()
    ]
    return _numbered(merged, "passed", lines)


def _details(merged: Merged) -> Iterator[list[Text]]:
    counting = [row for row in merged.findings if row.tone in ("bad", "warn")]
    for index, row in enumerate(counting):
        lines = [Text(row.name, _STYLES[row.tone])]
        for account in (e for e in merged.accounts(row) if e.cell.tone != "accepted"):
            cell, numbers = account.cell, ", ".join(str(each.number) for each in account.columns)
            body = cell.text if index < _IN_FULL else first_line(cell.text)
            reproduce = cell.reproduce and cell.tone == "bad" and f"Reproduce: {cell.reproduce}"
            runs = "runs" if len(account.columns) > 1 else "run"
            lines.append(Text(f"  {cell.mark.capitalize()} in {runs} {numbers}:"))
            lines += (Text(textwrap.indent(each, "    ")) for each in (body, reproduce) if each)
        yield lines
