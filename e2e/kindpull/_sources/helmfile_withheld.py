"""Tells whether a withheld value could change a chart's verdict."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from kindpull._charts.completing import complete_chart
from kindpull._charts.render import Renderer, RenderError
from kindpull._charts.values import Values, load_values
from kindpull._config.options import Options
from kindpull._objects.inventory import Inventory
from kindpull._objects.resources import is_built_in
from kindpull._objects.trees import format_key, strings
from kindpull._sources.helmfile_templates import WITHHELD
from kindpull._sources.pull_secret_files import is_pull_secret
from kindpull._sources.source import NotFollowed

_TAG = re.compile(r"(:[^/:@]*)?(@[^/]*)?$")
_FREE_TEXT = {
    *("annotations", "labels", "stringData", "env", "args", "command", "image", "host", "hosts")
}
_DEPLOYING = (".fluxcd.io", "argoproj.io")


def refuse_if_it_matters(chart: Path, options: Options) -> None:
    """A value matters if it reaches what decides a pull, or if that changes when it is empty."""
    values = load_values(options.values_files, options.assignments)
    keys = [path for path, value in strings(values.tree) if WITHHELD in value]
    if not keys:
        return
    renderer = Renderer(
        complete_chart(chart, options), options.release, options.namespace, options.settings
    )

    def pulls(given: Values) -> list[str] | None:
        try:
            return sorted(_what_decides_pulls(renderer, given, has_tags=options.online))
        except RenderError:
            return None

    named = ", ".join(map(format_key, keys[:3])) + ", ..." * (len(keys) > 3)
    unknown = NotFollowed(f"its pulls may depend on values that kindpull withholds: {named}")
    if (filled := pulls(values)) is None or any(WITHHELD in each for each in filled):
        raise unknown
    emptied = [pulls(values.setting(dict.fromkeys(keys, "")))]
    if emptied == [None]:  # the chart requires one of them
        emptied = [pulls(values.setting({key: ""})) for key in keys]
    if any(each not in (None, filled) for each in emptied):
        raise unknown


def _what_decides_pulls(renderer: Renderer, values: Values, *, has_tags: bool) -> Iterator[str]:
    """A tag counts only if the registry is asked for it."""
    objects = renderer.render(values)
    for pod in Inventory(objects).templates:
        images = [each.image if has_tags else _TAG.sub("", each.image) for each in pod.containers]
        yield f"{pod.owner.kind} {pod.identity} {images}"
    for each in objects:
        if is_pull_secret(each) or each.group.endswith(_DEPLOYING):
            yield json.dumps(each.body)
        elif each.is_a("ServiceAccount"):
            yield f"{each.ref!r} {each.body.get('imagePullSecrets')}"
        if is_built_in(each.group):  # the API server may refuse the stand-in, as for a number
            free = _FREE_TEXT | ({"data"} if each.is_a("ConfigMap") else set())
            typed = (value for path, value in strings(each.body) if free.isdisjoint(path))
            yield from (value for value in typed if WITHHELD in value)
