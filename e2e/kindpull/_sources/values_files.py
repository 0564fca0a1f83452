"""Tells which chart a values file is for, by its path and its keys."""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

from kindpull._charts.chart import read_chart
from kindpull._charts.values import load_values
from kindpull._host.errors import UsageError

_HOLDS_VALUES = ("values", "env", "envs", "environment", "environments")
_SHARED = ("common", "base", "default", "defaults", "shared", "global")
_SAYS_NOTHING = (*_HOLDS_VALUES, "helm", "chart", "charts", "deploy", "config")


def assign(
    files: Sequence[Path], charts: Sequence[Path]
) -> tuple[dict[Path, dict[str, list[Path]]], list[Path]]:
    """Return each chart's values files by environment, and those that suit no one chart."""
    keys = {chart: _keys_of_chart(chart) for chart in charts}
    assigned: dict[Path, dict[str, list[Path]]] = {}
    unmatched = []
    for file in (
        each for each in files if not (each.name == "values.yaml" and each.parent in charts)
    ):
        is_values_like = bool(set(_words(file)) & set(_HOLDS_VALUES))
        if file.suffix == ".json" or not (own := _keys_of_file(file)):
            continue
        if chart := _chart_for(file, own, keys, is_values_like=is_values_like):
            inside = file.relative_to(chart) if chart in file.parents else file
            words = [
                w for w in _words(inside) if w not in (*_SAYS_NOTHING, *_words(Path(chart.name)))
            ]
            assigned.setdefault(chart, {}).setdefault("-".join(words) or "values", []).append(file)
        elif is_values_like:
            unmatched.append(file)
    return {chart: _with_shared_first(each) for chart, each in assigned.items()}, unmatched


def _chart_for(
    file: Path, own: set[str], keys: dict[Path, set[str]], *, is_values_like: bool
) -> Path | None:
    fitting = [chart for chart, known in keys.items() if 2 * len(own & known) >= len(own)]
    if around := [each for each in keys if each in file.parents]:
        return around[-1] if is_values_like and "tests" not in file.parts else None
    name = f"-{'-'.join(_words(file))}-"
    named = [
        c
        for c in (keys if is_values_like else fitting)
        if f"-{'-'.join(_words(Path(c.name)))}-" in name
    ]
    longest = [each for each in named if len(each.name) == max(len(c.name) for c in named)]
    candidates = longest or (fitting if is_values_like else [])
    if len(candidates) > 1:
        candidates = [each for each in candidates if own <= keys[each]]
    return candidates[0] if len(candidates) == 1 else None


def _with_shared_first(environments: dict[str, list[Path]]) -> dict[str, list[Path]]:
    shared = [file for name in _SHARED for file in environments.get(name, ())]
    others = {name: [*shared, *own] for name, own in environments.items() if name not in _SHARED}
    return others or environments


def _words(path: Path) -> list[str]:
    return re.findall(r"[a-z0-9]+", re.sub(r"\.ya?ml$", "", str(path).lower()))


def _keys_of_chart(chart: Path) -> set[str]:
    with contextlib.suppress(UsageError):
        read = read_chart(chart)
        used = re.findall(r"\.Values\.(\w+)", "\n".join(read.parts[0].templates.values()))
        return {*read.defaults, *used, "global"}
    return set()


def _keys_of_file(file: Path) -> set[str]:
    with contextlib.suppress(UsageError):
        return set(load_values([file], ()).tree)
    return set()
