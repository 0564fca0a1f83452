"""The places in a chart's text where a workload is written, whether or not it is rendered."""

import functools
import itertools
import re
from collections.abc import Iterator, Mapping

from kindpull._charts.chart import Chart
from kindpull._charts.go_template import Block, parse_template
from kindpull._objects.known_kinds import known_kinds
from kindpull._objects.pods import TEMPLATE_PATHS
from kindpull._objects.resources import is_built_in

UNREADABLE = "?"
"""The kind of a document that a template puts together, so that only a rendering shows it."""

_KIND = re.compile(r"^kind: *[\"']?(\w*)", re.MULTILINE)
_ITEM = re.compile(rf"^ {{0,4}}(?:- )?kind: *[\"']?({'|'.join(TEMPLATE_PATHS)})\b", re.MULTILINE)
_BOUNDARY = re.compile(r"^---|^kind:|\{\{-?\s*define\s", re.MULTILINE)
_GROUP = re.compile(r"^apiVersion:.*?([\w.-]+)/v\d", re.MULTILINE)
_IMAGE = re.compile(r"^\s*(?:- )?(?:containers|image):", re.MULTILINE)
_CALL = re.compile(r'\b(?:include|template)\s+"([^"]+)"')
_PUTS_TOGETHER = re.compile(r'\b(?:tpl|toYaml|toJson|Files)\b|\binclude\s+[($.]|"kind"')
_SETS = re.compile(r"\bset\s+[.$(]")
_JUMPS = re.compile(r"\{\{-?\s*(?:\$\w+\s*=|continue\b|break\b)")


class Sites:
    def __init__(self, chart: Chart) -> None:
        self._sources = chart.templates
        self.helpers: dict[str, tuple[str, Block]] = {
            name: (file, block)
            for file, source in reversed(chart.templates.items())  # a parent's own is the one used
            if "define" in source or "block" in source
            for name, block in parse_template(source).definitions.items()
        }
        self.kinds_in = functools.cache(self._kinds_in)
        self.matters = functools.cache(self._matters)

    def templates(self) -> Iterator[str]:
        """Those that write a workload, or call a helper that does."""
        for file, source in self._sources.items():
            reached = () if _is_partial(file) else self._reached_from(file, range(len(source)))
            if any(offset in span for each, span in reached for offset in self.kinds_in(each)):
                yield file

    def _matters(self, file: str, span: range) -> bool:
        """Whether this stretch may write a workload, or change what a later condition reads."""
        return bool(_JUMPS.search(self._text(file, span))) or any(
            _SETS.search(self._text(each, part)) or any(at in part for at in self.kinds_in(each))
            for each, part in self._reached_from(file, span)
        )

    def _kinds_in(self, file: str) -> Mapping[int, str]:
        """By offset. A kind that is computed is empty."""
        source = self._sources[file]
        if re.search(r"(?m)^kind: *List\b", source):
            return {each.start(1) - 1: each[1] for each in _ITEM.finditer(source)}
        found = _KIND.finditer(source)
        kinds = {each.start(): each[1] for each in found if self._is_a_workload(file, each)}
        return kinds | dict.fromkeys(
            () if _is_partial(file) else self._unreadable(file), UNREADABLE
        )

    def _unreadable(self, file: str) -> Iterator[int]:
        source = self._sources[file]
        starts = [0, *(each.start() for each in re.finditer(r"(?m)^---", source)), len(source)]
        for start, stop in itertools.pairwise(starts):
            if not self._reaches(_KIND, file, range(start, stop)):
                calls = _CALL.finditer(source, start, stop)
                yield from (each.start() for each in _PUTS_TOGETHER.finditer(source, start, stop))
                yield from (
                    each.start()
                    for each in calls
                    if self._reaches(_PUTS_TOGETHER, file, range(*each.span()))
                )

    def _reaches(self, pattern: re.Pattern[str], file: str, span: range) -> bool:
        return any(pattern.search(self._text(*each)) for each in self._reached_from(file, span))

    def _is_a_workload(self, file: str, written: re.Match[str]) -> bool:
        source, kind = written.string, written[1]
        if kind in TEMPLATE_PATHS:
            return True
        end = _BOUNDARY.search(source, written.end())
        document = range(written.start(), end.start() if end else len(source))
        if not kind:
            return any("containers:" in self._text(*p) for p in self._reached_from(file, document))
        start = max(source.rfind("\n---", 0, written.start()), 0)
        groups = _GROUP.findall(source, start, document.stop)
        if not groups or is_built_in(groups[-1]):
            return False
        if known := known_kinds().get((groups[-1], kind)):
            return bool(known.release or not known.no_pods)
        return bool(_IMAGE.search(source, document.start, document.stop))

    def _reached_from(self, file: str, span: range) -> list[tuple[str, range]]:
        """The stretch itself, and the helpers that it calls at any remove."""
        reached, seen = [(file, span)], set[str]()
        for each in reached:  # it grows
            names = (self.helpers.keys() & _CALL.findall(self._text(*each))) - seen
            seen |= names
            reached += ((self.helpers[name][0], self.helpers[name][1].span) for name in names)
        return reached

    def _text(self, file: str, span: range) -> str:
        return self._sources[file][span.start : span.stop]


def _is_partial(file: str) -> bool:
    return file.rpartition("/")[2].startswith("_") or file.endswith("NOTES.txt")
