"""The places in the user's files that a chart's values come from, the weakest first."""

from collections.abc import Iterator
from pathlib import Path

from kindpull._objects.resources import Resource
from kindpull._objects.trees import dig, mapping, mappings, strings, text
from kindpull._patching.case import Case
from kindpull._patching.written_objects import beside, own_place, patches_to
from kindpull._patching.yaml_place import Place, documents_of, places_in


def of_the_release(case: Case, chart: Path) -> Iterator[Place]:
    """The last may be one that is not written yet."""
    release, holder = case.release, case.release.holder
    for each in release.options.values_files:
        yield from of_a_file(case, each if isinstance(each, Path) else None)
    if holder and holder.kind == "HelmRelease":
        yield from _of_config_maps(case, holder)
        written = (own_place(case, holder), *patches_to(case, holder))
        yield from (each.at("spec", "values") for each in written if each)
    elif holder and holder.kind == "Application":
        yield from _of_an_application(case, holder, chart)
    elif holder:
        yield from _of_a_helmfile(case, holder)


def of_a_helm_chart(case: Case, entry: Place) -> Iterator[Place]:
    """`entry` is one of a kustomization's `helmCharts`."""
    yield from of_a_file(case, beside(entry, text(entry.data, "valuesFile")))
    yield entry.at("valuesInline")
    for _, name in strings(dig(entry.data, "additionalValuesFiles")):
        yield from of_a_file(case, beside(entry, name))


def of_a_file(case: Case, file: Path | None) -> Iterator[Place]:
    if file and (content := case.read(file)) is not None:
        yield from places_in(case, file) if documents_of(content) else [Place(file, content)]


def _of_config_maps(case: Case, holder: Resource) -> Iterator[Place]:
    """A Secret is left alone, since the lines around a change may be credentials."""
    maps = {each.name: each for each in case.release.value_holders if each.is_a("ConfigMap")}
    for reference in mappings(holder.body, "spec", "valuesFrom"):
        found, key = maps.get(text(reference, "name")), text(reference, "valuesKey")
        if not found or text(reference, "targetPath"):
            continue
        if own := own_place(case, found):
            yield own.at("data", key or "values.yaml")
        for place in places_in(case, found.origin.file):
            generators = mappings(place.data, "configMapGenerator")
            own_files = (e.get("files") for e in generators if text(e, "name") in found.name)
            for _, written in strings(list(own_files)):
                name, _, path = written.rpartition("=")
                if (name or Path(path).name) == (key or "values.yaml"):
                    yield from of_a_file(case, beside(place, path))


def _of_an_application(case: Case, holder: Resource, chart: Path) -> Iterator[Place]:
    """Argo CD reads `values` only if there is no `valuesObject`."""
    sources = mappings(holder.body, "spec", "sources")
    names = [Path(text(each, "chart") or text(each, "path")).name for each in sources]
    fitting = (n for n, name in enumerate(names) if name and chart.name.startswith(name))
    index = next(fitting, next((n for n, each in enumerate(sources) if "helm" in each), 0))
    for each in filter(None, (own_place(case, holder), *patches_to(case, holder))):
        helm = each.at("spec", *(("sources", index) if sources else ("source",)), "helm")
        is_text = text(helm.data, "values").strip() and not mapping(helm.data, "valuesObject")
        yield helm.at("values" if is_text else "valuesObject")


def _of_a_helmfile(case: Case, holder: Resource) -> Iterator[Place]:
    for place in places_in(case, Path(holder.origin.label)):
        for number, each in enumerate(mappings(place.data, "releases")):
            if text(each, "name") != case.release.options.release:
                continue
            listed = each["values"] if isinstance(each.get("values"), list) else []
            inline = [n for n, one in enumerate(listed) if isinstance(one, dict)]
            yield from (place.at("releases", number, "values", n) for n in inline or [len(listed)])
