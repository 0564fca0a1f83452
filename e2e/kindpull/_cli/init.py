"""`kindpull init`."""

import argparse
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from kindpull._config.options import Options
from kindpull._config.project_files import OWN_FILE, project_files
from kindpull._config.settings import Settings
from kindpull._executors.predict.executor import Predictor
from kindpull._host.errors import UsageError
from kindpull._objects.files import chart_at
from kindpull._report.cleaning import one_line
from kindpull._sources.discovery import discover
from kindpull._sources.loading import Loader

_LONGEST_NAME = 50
_HEADER = """\
# `kindpull check` checks each release here. Any of its flags can be set for one, or here for all.

# Say which images need a secret. Then all others are public.
# private = ["registry.example.com/*"]

# Also check the workloads that the values switch off.
# explore = true
"""


def init(_: argparse.Namespace, settings: Settings) -> None:
    file = Path(OWN_FILE)
    listing = (each.path for each in project_files(Path.cwd()) if each.table.get("release"))
    for path in [file] if os.path.lexists(file) else (p for p in listing if p.parent == Path.cwd()):
        raise UsageError(f"{path} is there already.", "Edit it, or move it away first.")
    found = discover(settings, Loader(Path.cwd(), lambda options: Predictor(options).target))
    if not found.releases:
        raise UsageError(
            "There is no chart, kustomization or workload beneath this folder.",
            "Run this at the repository's root.",
        )
    named = sorted(zip(_names(found.releases), found.releases, strict=True), key=lambda p: p[0])
    left_out = [one_line(ascii(each)[1:-1]) for each in found.left_out]
    blocks = [_HEADER, *("\n".join(_lines(*pair)) + "\n" for pair in named)]
    blocks += ["".join(f"# Left out: {each}.\n" for each in left_out)] if left_out else []
    try:
        _create(file, "\n".join(blocks))
    except OSError as error:
        raise UsageError(f"Cannot write {file.absolute()}: {error.strerror}.") from None
    print(f"Wrote {file} with {len(named)} release{'s' * (len(named) > 1)}.")
    print(*(f"Left out: {each}.\n" for each in left_out), sep="", end="")
    print("Name your private registry in it, then run `kindpull check --predict`.")


def _create(file: Path, text: str) -> None:
    """Make a new file whole, or not at all."""
    file.touch(exist_ok=False)
    try:
        file.write_text(text, encoding="utf-8", errors="replace")
    except OSError:
        file.unlink()
        raise


def _lines(name: str, release: Options) -> Iterator[str]:
    def listed(paths: Sequence[object]) -> str:
        return json.dumps([str(each) for each in paths], ensure_ascii=False)

    yield from ("[[release]]", f'name = "{name}"')
    if chart_at(release.paths[0]) and release.release and _as_name([release.release]) != name:
        yield f'release = "{_as_name([release.release])}"'
    yield f"paths = {listed(release.paths)}"
    if release.values_files:
        yield f"values = {listed(release.values_files)}"


def _names(releases: Sequence[Options]) -> list[str]:
    """Each has as many of its last words as it takes to tell it from the others."""
    lengths, words = [1] * len(releases), [each.name.split("/") for each in releases]
    for _ in range(max(map(len, words)) + 1):
        names = [_as_name(each[-n:]) for each, n in zip(words, lengths, strict=True)]
        lengths = [n + (names.count(name) > 1) for n, name in zip(lengths, names, strict=True)]
    seen: Counter[str] = Counter()
    for place, name in enumerate(names):
        seen[name] += 1
        names[place] += f".{seen[name]}" * (seen[name] > 1)
    return names


def _as_name(words: Sequence[str]) -> str:
    plain = re.sub(r"[^a-z0-9]+", "-", "-".join(words).lower())
    return plain[-_LONGEST_NAME:].strip("-") or "root"
