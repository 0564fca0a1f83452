"""Gives a chart the answers that a cluster would, where Helm has no flag for them.

With no cluster, Helm's `lookup` finds nothing, and its `.Capabilities` has API versions that are
long gone. So those calls are redirected, in a scratch copy of the chart.
"""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from kindpull._host.folders import data_path
from kindpull._objects.resources import is_built_in
from kindpull._objects.trees import Tree, text

_ACTION = re.compile(r"(\{\{(?!-?\s*/\*)-?)(.*?)(-?\}\})", re.DOTALL)
_TOKEN = re.compile(r"\"(?:\\.|[^\"\\])*\"|`[^`]*`|[()|]|[^\s()|\"`]+|.", re.DOTALL)
_HAS = re.compile(r"(APIVersions\.Has\s+\(?\")([\w.]+/\w+)(?=\")")
_ANSWER = ' | include "kindpull.lookup" | fromJson '


@dataclass(frozen=True)
class OfflineCluster:
    """What Helm is told when there is no cluster to ask."""

    version: str | None = None
    api_versions: frozenset[str] = frozenset()
    """As in `.Capabilities.APIVersions`. With none, Helm's own list stands."""
    objects: Callable[[], Iterable[Tree]] | None = None
    """What `lookup` finds, at the moment of rendering."""
    finds_anything: bool = False
    """Have `lookup` also find whatever else it asks for, to learn if that would matter."""

    def edit(self, template: str) -> str:
        if self.api_versions:
            template = _HAS.sub(self._unless_gone, template)
        if self.objects and "lookup" in template:
            template = _ACTION.sub(lambda at: at[1] + _redirected(at[2]) + at[3], template)
        return template

    def lookup_helper(self) -> str:
        table: Tree = {}
        for item in self.objects() if self.objects else ():
            kind = f"{item['apiVersion']}|{item['kind']}"
            namespace = text(item, "metadata", "namespace") or "*"
            table[f"{kind}|{namespace}|{item['metadata']['name']}"] = item
            for scope in {namespace, ""}:
                table.setdefault(f"{kind}|{scope}|", {"items": []})["items"].append(item)
        answers = json.dumps({"objects": table, "anything": self.finds_anything})
        helper = data_path("manifests/check/lookup.tpl").read_text()
        return helper.replace("ANSWERS", json.dumps(answers))

    def _unless_gone(self, call: re.Match[str]) -> str:
        is_gone = is_built_in(call[2].partition("/")[0]) and call[2] not in self.api_versions
        return call[0] + "-gone" * is_gone


def _redirected(action: str) -> str:
    """`lookup A B C D` becomes `list A B C D`, piped into the helper where that command ends."""
    written: list[str] = []
    open_calls: list[int] = []
    depth = 0
    for token in _TOKEN.findall(action):
        if token in (")", "|") and open_calls[-1:] == [depth]:
            written.append(_ANSWER)
            open_calls.pop()
        depth += (token == "(") - (token == ")")
        if token == "lookup":
            open_calls.append(depth)
        written.append("list" if token == "lookup" else token)
    return "".join(written) + _ANSWER * len(open_calls)


def as_capabilities(kinds: Iterable[tuple[str, str]]) -> frozenset[str]:
    """From apiVersions and kinds. Helm lists each version, and each kind under its version."""
    return frozenset(each for version, kind in kinds for each in (version, f"{version}/{kind}"))
