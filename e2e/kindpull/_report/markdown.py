"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable

from kindpull._report.cleaning import one_line

_BLOCK_CHARACTERS = 8000


def table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = (header, ("---",) * len(header), *rows)
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def _backticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    """Only in code does GitHub leave links, @mentions and :emoji: alone, as well as Markdown."""
    ticks = _backticks(text, 1)
    return f"{ticks} {one_line(text)} {ticks}" if text.strip() else ""


def fenced(text: str, language: str = "text") -> str:
    if len(text) > _BLOCK_CHARACTERS:
        text = f"{text[:_BLOCK_CHARACTERS]}\n[cut short]"
    fence = _backticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"
