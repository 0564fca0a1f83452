"""The copies that controllers make in other namespaces, by the table in copiers.yaml."""

import contextlib
import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from kindpull._objects.json_templates import is_json_object
from kindpull._objects.known_kinds import as_fields, read_table
from kindpull._objects.labels import Namespaces, parse_selector, selects
from kindpull._objects.pull_secrets import DATA_KEYS, SecretName, secret_content
from kindpull._objects.resources import Ref, Resource, stub
from kindpull._objects.trees import Tree, mapping, text, without

_CONTENT = ("data", "stringData", "imagePullSecrets")


@dataclass(frozen=True)
class Reach:
    """The annotations with which a source picks namespaces."""

    names: str
    selector: str = ""
    switch: str = ""
    empty_is_all: bool = False

    def is_on(self, settings: Mapping[str, str]) -> bool:
        return not self.switch or settings.get(self.switch, "").lower() == "true"

    def includes(self, settings: Mapping[str, str], namespace: str, labels: Tree) -> bool:
        names, selector = settings.get(self.names, ""), settings.get(self.selector)
        if self.empty_is_all and not selector:
            selector = None if names else ""
        is_selected = selector is not None and selects(parse_selector(selector), labels)
        return self.is_on(settings) and (is_selected or _matches(names, namespace))


@dataclass(frozen=True)
class Copier:
    prefix: str
    kinds: Sequence[str]
    source: str
    allowed: Reach
    pushed: Sequence[Reach]
    overwrites: bool = False


@functools.cache
def copiers() -> list[Copier]:
    table = []
    for fields in read_table("copiers.yaml"):
        fields["allowed"] = Reach(**as_fields(fields["allowed"]))
        fields["pushed"] = [Reach(**as_fields(each)) for each in fields["pushed"]]
        table.append(Copier(**fields))
    return table


def directs_a_copier(annotation: str) -> bool:
    return any(annotation.startswith(f"{each.prefix}/") for each in copiers())


def source_of(copy: Resource) -> SecretName | None:
    """Return the namespace and the name of what an empty copy asks to be filled from."""
    return next((wanted for _, wanted in _requests(copy)), None)


class Copies:
    """Decides what is copied where, among the objects of one cluster."""

    def __init__(self, namespaces: Namespaces, resources: Iterable[Resource]) -> None:
        self._namespaces = namespaces
        self._known = {r.ref: r for r in resources if r.is_a("Secret", "ServiceAccount")}
        self._sources: dict[tuple[str, str], list[Resource]] = {}
        for each in self._known.values():
            if any(_settings(each)):
                self._sources.setdefault((each.kind, each.name), []).append(each)

    def pushed_from(self, source: Resource) -> Iterator[Tree]:
        """Yield the copies that other namespaces get unasked."""
        for namespace in self._namespaces if any(_settings(source)) else ():
            if any(self._pushers(source, namespace)):
                content = _fields(source, "type", *_CONTENT)
                yield stub("v1", source.kind, source.name, namespace) | content

    def filled_in(self, copy: Resource) -> tuple[Tree, Resource] | None:
        """Return what an object becomes and its source, if a controller replaces its content."""
        for source in self._sources_for(copy):
            if copy.is_a("ServiceAccount") or (_is_valid(copy, copy) and _is_valid(copy, source)):
                return without(copy.body, *_CONTENT) | _fields(source, *_CONTENT), source
        return None

    def absent_source(self, copy: Resource) -> SecretName | None:
        """Return the source of an empty pull secret, if that is made outside the input.

        It is not if the input offers one of that name or namespace, which nothing copies.
        """
        wanted = source_of(copy)
        if not (wanted and _is_valid(copy, copy)) or _ref(copy, wanted) in self._known:
            return None
        is_missed = any(
            e.namespace == wanted.namespace or e.name == wanted.name for e in self._idle
        )
        return None if is_missed else wanted

    @functools.cached_property
    def _idle(self) -> set[SecretName]:
        offered = {SecretName(r.namespace, r.name) for r in self._known.values() if _waits(r)}
        return offered - {source_of(r) for r in self._known.values() if r.is_a("Secret")}

    def _sources_for(self, copy: Resource) -> Iterator[Resource]:
        labels = self._namespaces.get(copy.namespace, {})
        for copier, wanted in _requests(copy):
            if (source := self._known.get(_ref(copy, wanted))) and any(
                own is copier and copier.allowed.includes(settings, copy.namespace, labels)
                for own, settings in _settings(source)
            ):
                yield source
        if copy.ref in self._known:
            for source in self._sources.get((copy.kind, copy.name), ()):
                if any(each.overwrites for each in self._pushers(source, copy.namespace)):
                    yield source

    def _pushers(self, source: Resource, namespace: str) -> Iterator[Copier]:
        labels = self._namespaces.get(namespace, {})
        for copier, settings in _settings(source) if namespace != source.namespace else ():
            if all(each.includes(settings, namespace, labels) for each in copier.pushed):
                yield copier


def _settings(resource: Resource) -> Iterator[tuple[Copier, dict[str, str]]]:
    """Yield each controller that an object directs, with its annotations less their prefix."""
    for copier in (each for each in copiers() if resource.is_a(*each.kinds)):
        written, prefix = mapping(resource.body, "metadata", "annotations"), f"{copier.prefix}/"
        own = {k.removeprefix(prefix): text(v) for k, v in written.items() if k.startswith(prefix)}
        if own:
            yield copier, own


def _requests(copy: Resource) -> Iterator[tuple[Copier, SecretName]]:
    for copier, settings in _settings(copy):
        if wanted := settings.get(copier.source, "").strip():
            yield copier, SecretName(*wanted.partition("/")[::2])


def _waits(source: Resource) -> bool:
    """Tell whether it holds a login that is copied only to where an empty copy asks for it."""
    return bool(secret_content(source.body).keys() & DATA_KEYS.values()) and any(
        copier.allowed.is_on(settings)
        and not all(each.switch and each.is_on(settings) for each in copier.pushed)
        for copier, settings in _settings(source)
    )


def _is_valid(copy: Resource, holder: Resource) -> bool:
    """Tell whether the API server takes a pull secret of one's type with the other's content."""
    key = DATA_KEYS.get(text(copy.body, "type"), "")
    return is_json_object(secret_content(holder.body).get(key, ""))


def _ref(copy: Resource, source: SecretName) -> Ref:
    return Ref(copy.kind, source.namespace, source.name)


def _fields(resource: Resource, *keys: str) -> Tree:
    return {key: resource.body[key] for key in keys if key in resource.body}


def _matches(patterns: str, namespace: str) -> bool:
    for pattern in map(str.strip, patterns.split(",")):
        with contextlib.suppress(re.error):
            if re.fullmatch(pattern, namespace):
                return True
    return False
