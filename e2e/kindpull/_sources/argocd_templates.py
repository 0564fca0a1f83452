"""Fills in an ApplicationSet's templates. Helm renders Go's, since it has the same language."""

import base64
import json
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kindpull._charts.chart import read_chart
from kindpull._charts.render import Renderer, RenderError
from kindpull._charts.values import Values
from kindpull._config.settings import Settings
from kindpull._host.errors import UsageError
from kindpull._host.folders import data_path
from kindpull._objects.trees import Tree, text, walk

Job = tuple[Any, Tree]
"""Nested data, and the parameters for the templates in its keys and strings."""

_QUOTED = r""""(?:\\.|[^"\\])*"|`[^`]*`"""
_ACTION = re.compile(rf"""\{{\{{(?:{_QUOTED}|[^"`])*?\}}\}}""")
_OWN_FUNCTION = re.compile(
    rf"{_QUOTED}|(?<![\w.$])(normalize|slugify)\b(?:\s+(\d+))?(?:\s+(true|false))?"
)
_CAUSE = re.compile(r"(?s).*(?:_\d+\.tpl:[\d:]+\)?:?|executing \S+ at)\s*")


@dataclass(frozen=True)
class Templates:
    is_go: bool
    refuses_missing_keys: bool
    settings: Settings

    def filled(self, jobs: Sequence[Job]) -> list[Any]:
        if not self.is_go:
            return [_mapped(data, _plain(parameters)) for data, parameters in jobs]
        rendered = zip(jobs, self._by_helm(jobs), strict=True)
        return [_mapped(data, own.__getitem__) for (data, _), own in rendered]

    def _by_helm(self, jobs: Sequence[Job]) -> list[dict[str, str]]:
        """Return what each template of each job gives. Helm sees only the parameters."""
        used = [list(dict.fromkeys(_templates(data))) for data, _ in jobs]
        distinct = dict.fromkeys(each for own in used for each in own)
        if not (files := {each: f"_{number}.tpl" for number, each in enumerate(distinct)}):
            return [{} for _ in jobs]
        listed = [
            {"parameters": parameters, "files": [files[each] for each in own]}
            for (_, parameters), own in zip(jobs, used, strict=True)
        ]
        results = iter(self._run(files, json.dumps({"jobs": listed}, ensure_ascii=False)))
        found = [{each: next(results) for each in own} for own in used]
        for own in found if self.refuses_missing_keys else ():
            if any("<no value>" in each for each in own.values()):
                raise UsageError("Its template uses a parameter that a generator does not give.")
        return found

    def _run(self, files: dict[str, str], values: str) -> list[str]:
        with tempfile.TemporaryDirectory(prefix="kindpull-") as scratch:
            chart = Path(scratch, "set")
            shutil.copytree(data_path("manifests/check/application-set"), chart)
            for written, name in files.items():
                (chart / "templates" / name).write_bytes(
                    _for_helm(written).encode(errors="replace")
                )
            helm = Renderer(read_chart(chart), "set", "default", self.settings)
            try:
                rendered = helm.render(Values(files=(values,)))
            except RenderError as error:
                cause = " ".join(_CAUSE.sub("", error.helm_says, count=1).split())
                raise UsageError(f"Its template fails: {cause}") from None
        results: list[str] = json.loads(base64.b64decode(text(rendered[0].body, "data", "results")))
        return results


def _templates(data: Any) -> Iterator[str]:
    for path, value in walk(data):
        yield from (each for each in map(text, (*path[-1:], value)) if "{{" in each)


def _mapped(data: Any, fill: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        return {_mapped(key, fill): _mapped(value, fill) for key, value in data.items()}
    if isinstance(data, list):
        return [_mapped(each, fill) for each in data]
    return fill(data) if "{{" in text(data) else data


def _plain(parameters: Tree) -> Callable[[str], str]:
    """A name that is no parameter stays as it is written."""

    def value(tag: re.Match[str]) -> str:
        found = parameters.get(tag[1].strip())
        return found if isinstance(found, str) else tag[0]

    return lambda written: re.sub(r"(?s)\{\{(.*?)\}\}", value, written)


def _for_helm(written: str) -> str:
    """Call the chart's stand-ins for the two functions that only Argo CD has."""
    definitions: dict[str, str] = {}

    def call(found: re.Match[str]) -> str:
        if found[1] != "slugify":
            return 'include "normalize"' if found[1] else found[0]
        arguments = f"{found[2] or 50} {found[3] or 'true'}"
        name = f'"slugify {arguments}"'
        body = f'include "slugify" (list {arguments} .)'
        definitions[name] = "{{ define " + name + " }}{{ " + body + " }}{{ end }}"
        return f"include {name}"

    changed = _ACTION.sub(lambda action: _OWN_FUNCTION.sub(call, action[0]), written)
    return "".join([*definitions.values(), changed])
