"""The lines of a proved fix, as a reader is shown them."""

from collections.abc import Iterator, Sequence

from kindpull._report.cleaning import one_line
from kindpull._report.model import Edit

HEADING = "Proved fix:"
_MOST_EDITS = 3
_MOST_LINES = 8


def shown(edits: Sequence[Edit], *, in_full: bool) -> Iterator[tuple[str, str]]:
    """Yield each line after its role: `place`, `removed`, `added` or `rest`."""
    for edit in edits if in_full else edits[:_MOST_EDITS]:
        yield "place", f"{one_line(edit.name)}:{edit.line}"
        for role, sign, lines in (("removed", "-", edit.removed), ("added", "+", edit.added)):
            most = len(lines) if in_full or len(lines) <= _MOST_LINES + 1 else _MOST_LINES
            yield from ((role, f"{sign} {each}".rstrip()) for each in lines[:most])
            if len(lines) > most:
                yield "rest", f"{sign} and {len(lines) - most} more lines, which -v shows"
    if not in_full and (left := len(edits[_MOST_EDITS:])):
        yield "rest", f"and {left} more, which -v shows"
