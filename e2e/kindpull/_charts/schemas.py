"""Finds the values schemas for which Helm would fetch an address, or read a file of the machine."""

import json
import re
from pathlib import Path

from kindpull._charts.chart_files import files_in, unpacked

_SCHEMA = re.compile(r"(charts/.+/)?values\.schema\.json", re.DOTALL)
PACKED_SUBCHART = re.compile(r"(charts/[^/]+/)*charts/[^/_.][^/]*\.tgz")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_BUILT_INTO_HELM = re.compile(
    r"https?://json-schema\.org/(draft-0[467]/|draft/2019-09/|draft/2020-12/|)schema#?"
)


def has_an_open_schema(chart: Path) -> bool:
    """Tell whether a chart or a subchart has a schema that refers to another document."""
    if not chart.is_dir():
        return _holds_one("charts/chart.tgz", chart.read_bytes())
    return any(
        _holds_one(name, file.read_bytes())
        for name, file in files_in(chart)
        if _SCHEMA.fullmatch(name) or PACKED_SUBCHART.fullmatch(name)
    )


def _holds_one(name: str, content: bytes) -> bool:
    if PACKED_SUBCHART.fullmatch(name):
        return any(_holds_one(*each) for each in unpacked(content, name).items())
    return is_an_open_schema(name, content)


def is_an_open_schema(name: str, content: bytes) -> bool:
    """One that cannot be parsed counts too, since Helm's parser may make more of it."""
    if not _SCHEMA.fullmatch(name):
        return False
    pairs: list[tuple[str, object]] = []
    try:
        json.loads(content.decode("utf-8-sig", "replace"), object_pairs_hook=pairs.extend)
    except (ValueError, RecursionError):
        return True
    return any(_leads_out(key, value) for key, value in pairs if isinstance(value, str))


def _leads_out(key: str, value: str) -> bool:
    if key == "$schema":
        return not _BUILT_INTO_HELM.fullmatch(value)
    return key in _REFERENCES and not value.startswith("#")
