"""Names that stay the same from run to run, for objects that a chart names at random."""

import contextlib
import functools
import re
from collections.abc import Sequence
from pathlib import Path

from kindpull._charts.configured import ConfiguredChart
from kindpull._charts.render import RenderError
from kindpull._objects.resources import Resource

_WORD = re.compile(r"[a-z0-9]+")
_HASH_OR_TIME = re.compile(r"(?=.*\d)[0-9a-f]{6,}")
_ALWAYS_CHANGES = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]+|(?<![a-z0-9])v?\d+([-.]\d+){2,}"
)
"""A UUID or a version."""


class StableNames:
    def __init__(self, charts: Sequence[ConfiguredChart]) -> None:
        self._charts = {each.chart.path: each for each in charts}
        self._written = functools.cache(self._words_written)
        self._again = functools.cache(self._rendered_again)

    def __call__(self, resource: Resource) -> str:
        """With `*` for each part that the chart has computed, and may compute otherwise."""
        path = resource.origin.chart
        if path is None or path not in self._charts:
            return resource.name

        def word_or_star(word: re.Match[str]) -> str:
            is_stable = word[0] in self._written(path) or (
                not _HASH_OR_TIME.fullmatch(word[0]) and self._recurs(word[0], resource, path)
            )
            return word[0] if is_stable else "*"

        return _WORD.sub(word_or_star, _ALWAYS_CHANGES.sub("*", resource.name.lower()))

    def _recurs(self, word: str, resource: Resource, path: Path) -> bool:
        for upgrade in (False, True):
            again = self._again(path, upgrade)
            if names := [r.name for r in again if r.origin.template == resource.origin.template]:
                return any(word in _WORD.findall(name.lower()) for name in names)
        return True

    def _words_written(self, path: Path) -> set[str]:
        own = self._charts[path]
        names = [own.renderer.release, own.renderer.namespace, *(p.name for p in own.chart.parts)]
        texts = [*own.chart.templates.values(), str(own.chart.defaults), str(own.values.tree)]
        return set(_WORD.findall(" ".join([*names, *texts]).lower()))

    def _rendered_again(self, path: Path, upgrade: bool) -> list[Resource]:
        with contextlib.suppress(RenderError):
            own = self._charts[path]
            return own.renderer.afresh().render(own.values, upgrade=upgrade)
        return []
