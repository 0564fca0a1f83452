"""Tells a chart what `helm template` has no flag for, by editing a scratch copy of its templates.

No edit moves a line, so Helm's messages still point into the user's files.
"""

import functools
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from kindpull._charts.go_template import CODE, STRING
from kindpull._host.folders import data_path
from kindpull._objects.trees import KeyPath, Tree, text

_ACTION = re.compile(rf"\{{\{{-?\s*/\*.*?\*/|(?P<open>\{{\{{)(?P<code>{CODE})", re.DOTALL)
_TOKEN = re.compile(rf"{STRING}|[\w.$]+|.", re.DOTALL)
_API_VERSIONS = re.compile(r"((?:\$\w*)?(?:\.\w+)*\.APIVersions)(\.Has)?")


@dataclass(frozen=True)
class Lookups:
    """How `lookup` is answered."""

    objects: Sequence[Tree] = ()
    """Found as well as a cluster's own."""
    find_nothing: bool = False
    find_anything: bool = False
    """Also whatever else is asked for, to learn if that would matter."""
    must_find_in: str = ""
    """The text of a template that fails if a call of its own finds nothing."""


@dataclass(frozen=True)
class TemplateEdits:
    lookups: Lookups
    api_versions: int = 0
    """How many `--api-versions` gives. Helm puts its own before them, some of them long gone."""
    revision: int = 1
    integers: Mapping[KeyPath, int] = field(default_factory=dict)
    """Values that came in a file, where Helm reads every number as a float."""

    def __call__(self, template: str) -> str:
        edited, helpers = template, ""
        if self.api_versions and ".APIVersions" in template:
            edited = _with_code(edited, self._only_served)
        if self.lookups != Lookups() and calls_lookup(template):
            is_strict = json.dumps(template == self.lookups.must_find_in)
            answer = f' | concat (list {is_strict}) | include "kindpull.lookup"'
            edited = _with_code(edited, functools.partial(_redirected, f"{answer} | fromJson "))
            helpers += self._lookup_helper
        if self.revision > 1 or self.integers:
            edited = '{{ include "kindpull.preamble" . }}' + edited
            helpers += self._preamble
        return edited + helpers

    def _only_served(self, tokens: list[str]) -> Iterable[str]:
        for before, token in zip(["", *tokens], tokens, strict=False):
            if before != ")" and (found := _API_VERSIONS.fullmatch(token)):
                start = f"(max 0 (sub (len {found[1]}) {self.api_versions}))"
                token = f"(slice {found[1]} {start}){found[2] or ''}"  # noqa: PLW2901
            yield token

    @functools.cached_property
    def _lookup_helper(self) -> str:
        table: Tree = {}
        for item in self.lookups.objects:
            kind = f"{item['apiVersion']}|{item['kind']}"
            namespace = text(item, "metadata", "namespace") or "*"
            table[f"{kind}|{namespace}|{text(item, 'metadata', 'name')}"] = item
            for scope in {namespace, ""}:
                table.setdefault(f"{kind}|{scope}|", {"items": []})["items"].append(item)
        modes = {"nothing": self.lookups.find_nothing, "anything": self.lookups.find_anything}
        return _helper("lookup.tpl", {"objects": table, **modes})

    @functools.cached_property
    def _preamble(self) -> str:
        # A subchart sees only its own part of the values, so each tail of a path is tried.
        integers = [
            {"parents": path[start:-1], "key": path[-1], "digits": str(value)}
            for path, value in self.integers.items()
            for start in range(len(path))
        ]
        return _helper("preamble.tpl", {"revision": self.revision, "integers": integers})


def calls_lookup(template: str) -> bool:
    return "lookup" in template and any(
        "lookup" in _TOKEN.findall(action["code"] or "") for action in _ACTION.finditer(template)
    )


def _helper(name: str, facts: Tree) -> str:
    written = data_path(f"manifests/check/{name}").read_text().strip()
    return written.replace("FACTS", json.dumps(json.dumps(facts)))


def _with_code(template: str, change: Callable[[list[str]], Iterable[str]]) -> str:
    def changed(action: re.Match[str]) -> str:
        is_comment = not action["open"]
        return action[0] if is_comment else "{{" + "".join(change(_TOKEN.findall(action["code"])))

    return _ACTION.sub(changed, template)


def _redirected(answer: str, tokens: list[str]) -> Iterable[str]:
    """`lookup A B C D` becomes `list A B C D`, piped into the answer where that command ends."""
    open_calls: list[int] = []
    depth = 0
    for token in tokens:
        if token in (")", "|") and open_calls[-1:] == [depth]:
            yield answer
            open_calls.pop()
        depth += (token == "(") - (token == ")")
        if token == "lookup":
            open_calls.append(depth)
        yield "list" if token == "lookup" else token
    yield answer * len(open_calls)
