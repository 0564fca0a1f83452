"""Small pieces of English that several messages share."""

from collections.abc import Iterable

from kindpull._analysis.outcomes import Phase


def listing(words: Iterable[str], joiner: str = "and") -> str:
    *others, last = list(dict.fromkeys(words))
    return f"{', '.join(others)} {joiner} {last}" if others else last


def when(phase: Phase) -> str:
    return f" when the {phase.hook} hook runs" if phase.hook else ""
