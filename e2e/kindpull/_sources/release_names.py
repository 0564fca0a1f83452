"""Names the releases that a search has found, and spells each as a `[[release]]`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_LONGEST_NAME = 48
_BOOTSTRAP = "flux-system"


@dataclass(frozen=True)
class Found:
    words: tuple[str, ...]
    """What it may be named by. The last tells the most."""
    paths: tuple[Path, ...]
    values: tuple[Path, ...] = ()
    chart_name: str = ""

    @property
    def folder(self) -> Path:
        return self.paths[0] if self.paths[0].is_dir() else self.paths[0].parent


def as_tables(releases: Sequence[Found]) -> list[dict[str, object]]:
    named = sorted(zip(_names(releases), releases, strict=True), key=lambda pair: pair[0])
    return [_table(name, each) for name, each in named]


def as_name(words: Sequence[str]) -> str:
    """Return a name that Helm accepts for a release."""
    plain = re.sub(r"[^a-z0-9]+", "-", "-".join(words).lower())
    return plain[-_LONGEST_NAME:].strip("-") or "release"


def _table(name: str, found: Found) -> dict[str, object]:
    release = as_name([found.chart_name]) if found.chart_name else name
    table = {
        "name": name,
        "release": release if release != name else None,
        "paths": list(map(str, found.paths)),
        "values": list(map(str, found.values)),
    }
    return {key: value for key, value in table.items() if value}


def _names(releases: Sequence[Found]) -> list[str]:
    """Each has as many of its last words as it takes to tell it from the others."""
    words = [r.words[:-1] if r.words[1:][-1:] == (_BOOTSTRAP,) else r.words for r in releases]
    lengths = [1] * len(releases)
    for _ in range(max(map(len, words)) + 1):
        names = [as_name(each[-n:]) for each, n in zip(words, lengths, strict=True)]
        counts = Counter(names)
        lengths = [n + (counts[name] > 1) for n, name in zip(lengths, names, strict=True)]
    seen: Counter[str] = Counter()
    for place, name in enumerate(names):
        seen[name] += 1
        names[place] += f".{seen[name]}" * (seen[name] > 1)
    return names
