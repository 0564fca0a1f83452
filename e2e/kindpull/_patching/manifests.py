"""Mends the pull secrets of an object that the user has written as plain YAML."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kindpull._analysis.secrets import nearly_match
from kindpull._charts.candidates import concerns_pull_secrets
from kindpull._objects.known_kinds import known_kind
from kindpull._objects.pods import TEMPLATE_PATHS, PodTemplate, is_workload, secret_names
from kindpull._objects.resources import Resource
from kindpull._objects.trees import KeyPath, format_key, mapping, strings, walk
from kindpull._objects.unfolding import unfolded
from kindpull._patching import overlays
from kindpull._patching.case import Case, Change
from kindpull._patching.secret_names import SecretChoice, names_in
from kindpull._patching.written_objects import own_place, patches_to
from kindpull._patching.yaml_place import Place
from kindpull._sources.release import Release

_FIELD = "imagePullSecrets"
_CONTAINERS = ("initContainers", "containers")
_FREE_FORM = {"labels", "annotations", "matchLabels", "nodeSelector", "volumes"}


def changes(case: Case) -> Iterator[Change]:
    if not (owner := case.owner) or owner.origin.by_operator:
        return
    templates = case.advisor.outcomes.templates.values()
    template = case.template or next((t for t in templates if t.owner.id == owner.id), None)
    choice = SecretChoice(case, owner, template)
    yield from filter(None, _corrections(choice, owner, template))
    if template and choice.account and not template.identity.secrets:
        yield from filter(None, _corrections(choice, choice.account, None))
    if template:
        yield from filter(None, _additions(choice, template))


def _corrections(
    choice: SecretChoice, owner: Resource, template: PodTemplate | None
) -> Iterator[Change]:
    """Give the names that are written their right field, shape and spelling."""
    if not (field := _field_of(owner, template)):
        return
    for place in _places(choice.case, owner):
        strays = list(_strays(place, field, owner))
        names = choice.all_corrected([place.at(*each).data for each in (field, *strays)])
        value = _listing(owner, names)
        if place.at(*field).data in ("", {}):
            yield place.setting(field, []).change
        if not names or (not strays and value == place.at(*field).data):
            continue
        new = place
        for stray in (each for each in strays if each[:-1] == field[:-1]):
            if field[-1] not in mapping(new.at(*field[:-1]).tree):
                new = new.renaming(stray, str(field[-1]))
        new = new.setting(field, value, _CONTAINERS)
        for stray in reversed(strays):
            new = new.removing(stray) if new.at(*stray).data else new
        yield new.change


def _additions(choice: SecretChoice, template: PodTemplate) -> Iterator[Change]:
    case, account = choice.case, choice.account
    for rank, names in enumerate(choice.additions()):
        if account and secret_names(account.body) and not template.identity.secrets:
            yield from _in_its_file(case, account, (_FIELD,), names, ())
        if template.owner.origin.chart or not (field := _field_of(template.owner, template)):
            continue
        yield from _in_its_file(case, template.owner, field, names, _lent(choice))
        yield from _patches(_Build(case.release, template.owner.origin.entry.file, case), rank)


def _in_its_file(
    case: Case, owner: Resource, field: KeyPath, names: Sequence[str], lent: Sequence[str]
) -> Iterator[Change]:
    """A patch that has the list comes first, since it may replace the object's own."""
    places = [each for each in patches_to(case, owner) if each.at(*field).data is not None][-1:]
    if (own := own_place(case, owner)) and not overlays.is_for_others_too(case, owner, names):
        places.append(own)
    for place in places:
        old = place.at(*field).data or _listing(owner, lent)
        if isinstance(old, list):
            new = _listing(owner, [each for each in names if each not in names_in(old)])
            yield place.setting(field, [*old, *new], _CONTAINERS).change


@dataclass(frozen=True)
class _Build:
    """The objects of one kustomization. Its findings all get the same patches."""

    release: Release
    entry: Path | None
    case: Case = dataclasses.field(compare=False)


@functools.lru_cache(maxsize=8)
def _patches(build: _Build, rank: int) -> list[Change]:
    settings = list(_settings(build.case, build.entry, rank))
    return list(overlays.patches(build.case, build.release, settings)) if settings else []


def _settings(case: Case, entry: Path | None, rank: int) -> Iterator[overlays.Setting]:
    """Yield what each denied pod of a kustomization needs, so that none is missed."""
    for template in case.advisor.outcomes.templates.values():
        owner, own = template.owner, SecretChoice(case, template.owner, template)
        is_near = owner.origin.entry.file == entry
        if not (is_near and own.denied and (field := _field_of(owner, template))):
            continue
        for names in list(own.additions())[rank : rank + 1]:
            kept = _lent(own) or [own.as_written(each) for each in template.identity.secrets]
            yield overlays.Setting(owner, field, _listing(owner, [*kept, *names]))


def _lent(choice: SecretChoice) -> list[str]:
    """Return the account's secrets, which a list on the pod would hide."""
    is_borrower = choice.template and not choice.template.identity.secrets
    names = choice.denied.secrets if is_borrower and choice.denied else ()
    return [choice.as_written(each) for each in names]


def _places(case: Case, owner: Resource) -> list[Place]:
    return [*reversed(list(patches_to(case, owner))), *filter(None, [own_place(case, owner)])]


def _field_of(owner: Resource, template: PodTemplate | None) -> KeyPath:
    if is_workload(owner):
        return (*TEMPLATE_PATHS[owner.kind], "spec", _FIELD)
    if not template:
        return (_FIELD,) if owner.is_a("ServiceAccount") else ()
    written = (template.secrets_field or f"{template.path}.{_FIELD}").lstrip(".")
    paths = (path for path, _ in walk(unfolded(owner)) if all(map(_is_a_step, path)))
    above = (each for each in paths if not each or written.startswith(f"{format_key(each)}."))
    known = max(above, key=len)
    return (*known, *written.removeprefix(format_key(known)).lstrip(".").split("."))


def _is_a_step(step: object) -> bool:
    return isinstance(step, str | int)


def _strays(place: Place, field: KeyPath, owner: Resource) -> Iterator[KeyPath]:
    """Yield the keys that are meant for this field. A custom resource may have other uses."""
    is_plain = is_workload(owner) or owner.is_a("ServiceAccount")
    top = () if is_plain else field[:-1]
    found: list[KeyPath] = [field]
    for path, value in walk(place.at(*top).tree, top):
        key = path[-1] if path != top else None
        if not isinstance(key, str) or _FREE_FORM.intersection(path) or not any(strings(value)):
            continue
        is_inside = path[:-1] == top or path[len(top)] in _CONTAINERS
        is_alike = key == field[-1] or nearly_match(key, str(field[-1]))
        is_meant = (is_alike or concerns_pull_secrets((key,))) if is_plain else is_alike
        if is_meant and (is_plain or is_inside) and not any(path[: len(e)] == e for e in found):
            found.append(path)
            yield path
    spec = mapping(place.at(*field[:-1]).tree)
    if _FIELD in spec and not spec[_FIELD]:  # its entries may have slipped among the containers
        containers = spec.get("containers")
        for number, each in enumerate(containers if isinstance(containers, list) else ()):
            if isinstance(each, dict) and each.keys() == {"name"}:
                yield (*field[:-1], "containers", number)


def _listing(owner: Resource, names: Sequence[str]) -> list[object]:
    are_names = any(rule.secrets_are_names for rule in known_kind(owner.body).pods)
    return [each if are_names else {"name": each} for each in dict.fromkeys(names)]
