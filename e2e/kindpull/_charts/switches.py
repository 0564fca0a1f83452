"""The workloads that a chart's values switch off, and the values that switch each on."""

import functools
import heapq
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kindpull._charts.branches import Branch, branches
from kindpull._charts.chart import Chart
from kindpull._charts.terms import Read
from kindpull._charts.workload_sites import UNREADABLE, Sites
from kindpull._objects.resources import Resource
from kindpull._objects.trees import KeyPath, Tree, dig, format_key, last_key, merged, with_value

_MOST_TRIALS = 300
"""For one workload. A trial walks one template, and does not run Helm."""
_MOST_GUESSES = 12
_NAMED_LIKE_A_SWITCH = re.compile(r"(?i:enable|create|install|deploy|active|disable)|^use[A-Z]")
_AS_SWITCHES = {"true": True, "false": False}

Switches = Mapping[KeyPath, Any]


@dataclass(frozen=True)
class SwitchedOff:
    chart: Chart
    branch: Branch

    @property
    def line(self) -> int:
        return self.chart.templates[self.branch.template].count("\n", 0, self.branch.calls[0]) + 1

    @property
    def is_unreadable(self) -> bool:
        return self.branch.kind == UNREADABLE

    @property
    def keys(self) -> list[str]:
        """Those that the conditions in its way read."""
        return list(dict.fromkeys(format_key(path) for path, _ in _in_the_way(self.branch)))

    def __str__(self) -> str:
        behind = f", behind {', '.join(self.keys)}" if self.keys else ""
        what = "perhaps a workload" if self.is_unreadable else self.branch.kind or "a workload"
        return f"{self.branch.template}:{self.line}: {what}{behind}"


def describe_switches(switches: Switches) -> str:
    shown = {p: v if isinstance(v, str) else json.dumps(v) for p, v in switches.items()}
    return ",".join(sorted(f"{format_key(path)}={value}" for path, value in shown.items()))


class Switchboard:
    """A chart's workloads under one set of values."""

    def __init__(self, chart: Chart, given: Tree, rendered: Iterable[Resource]) -> None:
        self.chart, self.values = chart, merged(chart.defaults, given)
        self._sites = Sites(chart)
        own = {each.id: each for each in rendered if each.origin.chart == chart.path}
        self.counts = Counter((r.origin.template, k) for r in own.values() for k in (r.kind, ""))
        """Of rendered objects, by template and kind. The empty kind stands for any."""
        self.on: list[Branch] = []
        self.off: list[SwitchedOff] = []
        alike: dict[tuple[str, str], list[Branch]] = {}
        for template in self._sites.templates():
            for each in self._branches(template, {}):
                alike.setdefault((template, each.kind), []).append(each)
        for place, group in alike.items():
            if place[1] == UNREADABLE:  # with no switch, it is a place for the user's own objects
                self.on += (each for each in group if each.is_taken is not False)
                off = [b for b in group if b.is_taken is False and any(self.ways_to(b))]
            else:
                off = _unrendered(group, self.counts[place])
                self.on += (each for each in group if each not in off)
            self.off += (SwitchedOff(chart, each) for each in off)

    def ways_to(self, wanted: Branch) -> Iterator[Switches]:
        """Changes that may switch it on, the likeliest first. Only a rendering can tell."""
        for switches, found in self._solutions(wanted):
            yield from [switches] if switches else ()
            guesses = self._moves(found, switches)  # for the conditions that cannot be worked out
            together = {path: value for path, value in guesses if value is True}
            yield from [{**switches, **together}] if len(together) > 1 else ()
            yield from ({**switches, path: value} for path, value in guesses[:_MOST_GUESSES])

    def changed(self, switches: Switches) -> Tree:
        return functools.reduce(lambda tree, s: with_value(tree, *s), switches.items(), self.values)

    def _solutions(self, wanted: Branch) -> Iterator[tuple[Switches, Branch]]:
        """A best-first search, so that each condition in a row adds to the cost only once."""
        order = itertools.count()
        queue: list[tuple[int, int, Switches, Branch]] = [(_distance(wanted), 0, {}, wanted)]
        seen: set[frozenset[tuple[KeyPath, Any]]] = set()
        while queue:
            distance, _, switches, found = heapq.heappop(queue)
            if not distance:
                yield self._without_idle_ones(wanted, switches), found
                continue
            for path, value in self._moves(found, switches):
                trial = {**switches, path: value}
                if len(seen) < _MOST_TRIALS and frozenset(trial.items()) not in seen:
                    seen.add(frozenset(trial.items()))
                    if after := self._under(wanted, trial):
                        heapq.heappush(queue, (_distance(after), 1 + next(order), trial, after))

    def _without_idle_ones(self, wanted: Branch, switches: Switches) -> Switches:
        for path in list(switches):
            fewer = {other: value for other, value in switches.items() if other != path}
            if (after := self._under(wanted, fewer)) and not _distance(after):
                switches = fewer
        return switches

    def _moves(self, branch: Branch, taken: Switches) -> list[tuple[KeyPath, Any]]:
        moves = (
            (path, _other(path, dig(self.values, *path), c)) for path, c in _in_the_way(branch)
        )
        return list(dict.fromkeys(m for m in moves if m[1] is not None and m[0] not in taken))

    def _under(self, wanted: Branch, switches: Switches) -> Branch | None:
        found = filter(wanted.stands_for, self._branches(wanted.template, switches))
        return min(found, key=_distance, default=None)

    def _branches(self, template: str, switches: Switches) -> list[Branch]:
        return branches(self.chart, self._sites, template, self.changed(switches))


def _unrendered(group: Sequence[Branch], rendered: int) -> list[Branch]:
    """Of the branches that write one kind in one template. Helm's count overrules their own."""
    likely = [each for each in group if each.is_taken is not False]
    if rendered and not likely:
        return list(group[rendered:])
    likely.sort(key=lambda each: each.is_taken is None)
    return [each for each in group if each not in likely[:rendered]]


def _distance(branch: Branch) -> int:
    return sum(each.distance for each in branch.conditions if each.truth is False)


def _in_the_way(branch: Branch) -> list[Read]:
    """What its false conditions read, or with none of those, its unknown ones."""
    doubted = False if _distance(branch) else None
    reads = (sorted(each.reads, key=str) for each in branch.conditions if each.truth is doubted)
    return [read for each in reads for read in each]


def _other(path: KeyPath, now: Any, compared: Any) -> Any:
    """Another value for a key, or None if it would take one that only the user knows."""
    is_a_switch = isinstance(now, bool) or now in (None, "-")
    if isinstance(compared, str):
        wanted = _AS_SWITCHES.get(compared, compared) if is_a_switch else compared
        if wanted != now and not isinstance(now, dict | list):
            return wanted
    if isinstance(now, bool):
        return not now
    if isinstance(now, int | float):
        return int(compared or 0) + 1 if isinstance(compared, int | None) and now < 2 else 0
    if now is None:
        return True if compared is True or _NAMED_LIKE_A_SWITCH.search(last_key(path)) else None
    return "" if now and isinstance(now, str) and compared is None else None
