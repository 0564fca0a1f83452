"""Mends the values of one chart: a key's name, its shape, or what it lists."""

import functools
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kindpull._analysis.findings.advice import unread_keys
from kindpull._analysis.secrets import nearly_match
from kindpull._charts.candidates import Shape, names_a_pull_secret
from kindpull._charts.configured import ConfiguredChart
from kindpull._charts.keys import SecretKey, find_keys
from kindpull._objects.trees import KeyPath, last_key, mapping, strings, walk
from kindpull._patching import overlays
from kindpull._patching.case import Change
from kindpull._patching.secret_names import SecretChoice, names_in
from kindpull._patching.yaml_place import Place

_MOST_KEYS = 2
"""The template proposers need some of the tries."""


@dataclass(frozen=True)
class ChartValues:
    choice: SecretChoice
    chart: ConfiguredChart
    places: Sequence[Place]
    """The weakest first."""
    defaults: Sequence[Place]
    """The chart's values.yaml, if it is the user's."""
    pod: Hashable
    denied: set[Hashable]

    def changes(self) -> Iterator[Change]:
        yield from self._near_misses()
        yield from self._wrong_shapes()
        yield from self._misspelt()
        is_the_authors = self.choice.case.release.sets_keys_of(self.chart.chart.path)
        for names in () if is_the_authors else self.choice.additions():
            unfilled = [key for key in self._keys if not self._listed(key)]
            filled = [key for key in self._keys if self._listed(key)]
            for key in (filled or unfilled)[:_MOST_KEYS]:
                yield from self._setting(key, [*self._listed(key), *names])

    @functools.cached_property
    def _keys(self) -> list[SecretKey]:
        """Those that reach the pod. One that reaches more of the denied pods comes first."""
        keys = (k for k in self.chart.all_keys() if self.pod in k.reaches and not k.makes_a_secret)
        usable = (key for key in keys if key not in self.chart.keys_set)
        return sorted(usable, key=lambda k: (-len(k.reaches & self.denied), len(k.path)))

    def _listed(self, key: SecretKey) -> list[str]:
        return names_in(self.chart.value_of(key))

    def _near_misses(self) -> Iterator[Change]:
        missing = self.choice.denied.missing_secrets if self.choice.denied else ()
        for place in (*reversed(self.places), *self.defaults) if missing else ():
            new, keys = place, [key.path for key in self._keys]
            for path, name in strings(place.tree):
                is_listed = names_a_pull_secret(path) or any(path[: len(k)] == k for k in keys)
                if name in missing and is_listed:
                    new = new.setting(path, self.choice.corrected(name))
            if new != place:
                yield new.change

    def _wrong_shapes(self) -> Iterator[Change]:
        chart = self.chart
        others = (key for key in chart.all_keys() if key not in self._keys)
        keys = [*self._keys, *(() if self.choice.template else others)]
        for path, value in walk(chart.given.tree):  # no key is looked for where a mapping stands
            if isinstance(value, dict) and value.keys() == {"name"} and names_a_pull_secret(path):
                emptied = chart.given.setting({path: []})
                keys += find_keys(chart.renderer, emptied, [path], chart.definitions)
        for key in keys:
            if holding(key.shape, self._listed(key)) not in (None, [], chart.value_of(key)):
                for place in self.places_for(key, self._listed(key))[:1]:
                    names = self.choice.all_corrected(place.at(*key.path).data)
                    if value := holding(key.shape, names):
                        yield place.setting(key.path, value).change

    def _misspelt(self) -> Iterator[Change]:
        """Rename a key that the chart does not read, or move what it lists."""
        keys = [key for key in self._keys if not self._listed(key)]
        unread = unread_keys(self.chart) if keys else []
        known = [key.path for key in self.chart.all_keys()] if keys else []
        for place in (*reversed(self.places), *self.defaults):
            slips = (
                (*key.path[:-1], each)
                for key in keys
                for each in mapping(place.tree, *key.path[:-1])
                if nearly_match(str(each), last_key(key.path))
            )
            for path in dict.fromkeys(each for each in (*slips, *unread) if each not in known):
                if names := self.choice.all_corrected(place.at(*path).data):
                    key = max(keys, key=functools.partial(_likeness, path))
                    yield _moved(place, path, key, names)
                    yield from self._setting(key, names)

    def _setting(self, key: SecretKey, names: Sequence[str]) -> Iterator[Change]:
        if (value := holding(key.shape, names)) is None:
            return
        case, holder = self.choice.case, self.choice.case.release.holder
        places = self.places_for(key, names)
        if holder and overlays.is_for_others_too(case, holder, names) and not self._listed(key):
            places = [each for each in places if each.file != _real(holder.origin.file)]
        yield from (self._extended(each, key, value).change for each in places[:2])
        if holder and holder.kind == "HelmRelease" and case.release.parent:
            setting = overlays.Setting(holder, ("spec", "values", *key.path), value)
            yield from overlays.patches(case, case.release.parent, [setting])

    def _extended(self, place: Place, key: SecretKey, value: object) -> Place:
        """The entries that are there stay as they are written, as with a variable of Flux."""
        old = place.at(*key.path).data
        if isinstance(old, list) and isinstance(value, list) and len(old) == len(self._listed(key)):
            value = [*old, *value[len(old) :]]
        return place.setting(key.path, value)

    def places_for(self, key: SecretKey, names: Sequence[str]) -> list[Place]:
        """The last that has the key comes first, then one that has the name, then the last."""

        def has_the_key(place: Place) -> bool:
            return key.path[-1] in mapping(place.tree, *key.path[:-1])

        def has_a_name(place: Place) -> bool:
            return any(n in names and names_a_pull_secret(at) for at, n in strings(place.tree))

        places = list(reversed(self.places))
        if setters := [n for n, each in enumerate(places) if has_the_key(each)]:
            return places[setters[0] :: -1]
        places += (each for each in self.defaults if not places or has_a_name(each))
        return sorted(places, key=lambda e: (not has_a_name(e), bool(e.path and e.data is None)))


def _moved(place: Place, path: KeyPath, key: SecretKey, names: Sequence[str]) -> Change:
    if (value := holding(key.shape, names)) is None:
        return {}
    if path[:-1] == key.path[:-1] and key.path[-1] not in mapping(place.tree, *path[:-1]):
        return place.renaming(path, last_key(key.path)).setting(key.path, value).change
    return place.setting(key.path, value).removing(path).change


def _likeness(path: KeyPath, key: SecretKey) -> bool:
    """A key that was meant for one component is not moved to another."""
    return (len(path) > 1 and path[0] == key.path[0]) or path[:-1] == key.path[:-1]


def holding(shape: Shape, names: Sequence[str]) -> object:
    """Return None if there are more names than this shape can hold."""
    values = [shape.holding(each) for each in dict.fromkeys(names)]
    if shape in (Shape.OBJECTS, Shape.STRINGS):
        return [item for each in values for item in each]
    return values[0] if len(values) == 1 else None


def _real(file: Path | None) -> Path | None:
    return file and file.resolve()
