"""Finds where the user has written an object: in its own file, and in patches to it."""

from collections.abc import Iterator
from pathlib import Path

from kindpull._objects.files import kustomization_at
from kindpull._objects.resources import Resource
from kindpull._objects.trees import dig, mappings, strings, text
from kindpull._patching.case import Case
from kindpull._patching.yaml_place import Place, places_in


def own_place(case: Case, resource: Resource) -> Place | None:
    """An Application may be written as the template of an ApplicationSet."""
    origin, found = resource.origin, list[Place]()
    for whole in places_in(case, None if origin.chart or origin.made_by else origin.file):
        items = (whole.at("items", n) for n, _ in enumerate(mappings(whole.data, "items")))
        found += (each for each in (whole, *items) if text(each.data, "kind") == resource.kind)
        if (text(whole.data, "kind"), resource.kind) == ("ApplicationSet", "Application"):
            found.append(whole.at("spec", "template"))

    def likeness(place: Place) -> tuple[bool, int, bool]:
        name, namespace = (text(place.data, "metadata", key) for key in ("name", "namespace"))
        length = len(name) * (name in resource.name)
        return place.line == origin.line, length, namespace == resource.namespace

    return max(found, key=likeness, default=None)


def written_name(case: Case, resource: Resource) -> str:
    """Return its name before kustomize gave it a prefix, a suffix or a hash."""
    names = [text(own.data, "metadata", "name")] if (own := own_place(case, resource)) else []
    for each in places_in(case, resource.origin.file):
        generators = (mappings(each.data, key) for key in ("secretGenerator", "configMapGenerator"))
        names += (text(one, "name") for own_kind in generators for one in own_kind)
    if fitting := [each for each in names if each and each in resource.name]:
        return max(fitting, key=len)
    built = entry.data if (entry := kustomization_of(case, resource)) else {}
    name = resource.name.removeprefix(text(built, "namePrefix"))
    return name.removesuffix(text(built, "nameSuffix"))


def kustomization_of(case: Case, resource: Resource) -> Place | None:
    """Return the kustomization that was built to give this object."""
    file = None if resource.origin.chart else resource.origin.entry.file
    return next(places_in(case, file and kustomization_at(file)), None)


def patches_to(case: Case, resource: Resource) -> Iterator[Place]:
    """Yield the strategic merge patches that its kustomization has for an object."""
    if not (entry := kustomization_of(case, resource)):
        return
    name = written_name(case, resource)
    files = [each for _, each in strings(dig(entry.data, "patchesStrategicMerge"))]
    found = [place for each in files for place in places_in(case, beside(entry, each))]
    for number, each in enumerate(mappings(entry.data, "patches")):
        inline = entry.at("patches", number, "patch")
        found += places_in(case, beside(entry, text(each, "path"))) if "path" in each else [inline]
    for place in found:
        about = text(place.tree, "kind"), text(place.tree, "metadata", "name")
        if about == (resource.kind, name):
            yield place


def beside(place: Place, name: str) -> Path | None:
    return place.file.parent / name if name and name.isprintable() and len(name) < 255 else None
