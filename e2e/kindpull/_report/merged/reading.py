"""Reads what `--json` wrote. A field that schema 1 gained later has its default if it is absent."""

import dataclasses
import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from kindpull._host.errors import UsageError
from kindpull._host.redaction import Redactor
from kindpull._host.text import label, read_text
from kindpull._report.cleaning import clean_text, cleaned
from kindpull._report.model import Report, Verdict

_ALWAYS_THERE = ("verdict", "error", "reproduce", "scenarios", "workloads", "findings")
_NEVER_SAVED = ("evidence", "file", "redactor")
_MOST_SECONDS = 1e9
_REMEDY = "Give the files that `run`, `check` or `audit` wrote with --json."


@dataclass(frozen=True)
class SavedReport:
    """Two are equal if they say the same, whichever files they come from."""

    file: str = field(compare=False)
    verdict: Verdict
    """As it was saved. The file does not hold all that it was worked out from."""
    report: Report


class _MalformedError(Exception):
    pass


_REDACTOR = Redactor()
_types_of = functools.cache(get_type_hints)


def read_report(path: Path) -> SavedReport:
    name = label(path)
    document = _parse(read_text(path), name)
    schema = document.get("schema") if isinstance(document, dict) else None
    if type(schema) is int and schema > 1:
        raise UsageError(
            f"{name} has schema {schema}, and this kindpull reads schema 1.", "Upgrade kindpull."
        )
    if type(schema) is not int or schema != 1 or "command" not in document:
        raise UsageError(f"{name} is not a kindpull report.", _REMEDY)
    try:
        for key in (each for each in _ALWAYS_THERE if each not in document):
            raise _MalformedError(f".{key} is missing")
        verdict = _convert(document["verdict"], Verdict, ".verdict")
        report = dataclasses.replace(_convert(document, Report, ""), redactor=_REDACTOR)
    except _MalformedError as error:
        raise UsageError(f"{name} is not a whole kindpull report: {error}.", _REMEDY) from None
    return SavedReport(clean_text(name, _REDACTOR), verdict, cleaned(report))


def _parse(text: str, name: str) -> Any:
    if not text.strip():
        raise UsageError(f"{name} is empty.", _REMEDY)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise UsageError(f"{name}, line {error.lineno}: this is not JSON.", _REMEDY) from None
    except (ValueError, RecursionError):  # a number too long, or nesting too deep
        raise UsageError(f"{name} is not a kindpull report.", _REMEDY) from None


def _convert(value: Any, wanted: Any, place: str) -> Any:
    """Turn a JSON value into the type that the model declares for it."""
    origin, arguments = get_origin(wanted), get_args(wanted)
    if origin is UnionType:
        return None if value is None else _convert(value, arguments[0], place)
    if origin in (list, tuple):
        if isinstance(value, list):
            return origin(_convert(v, arguments[0], f"{place}[{n}]") for n, v in enumerate(value))
    elif dataclasses.is_dataclass(wanted):
        if isinstance(value, dict):
            return _convert_object(value, wanted, place)
    elif wanted is float:
        if type(value) in (int, float) and 0 <= value < _MOST_SECONDS:
            return value
    elif isinstance(wanted, type) and issubclass(wanted, Enum):
        if value in list(wanted):
            return wanted(value)
    elif type(value) is wanted:
        return value
    raise _MalformedError(f"{place} has a value that kindpull does not write")


def _convert_object(values: Mapping[str, Any], holder: Any, place: str) -> Any:
    converted = {}
    for each in (each for each in dataclasses.fields(holder) if each.name not in _NEVER_SAVED):
        at = f"{place}.{each.name}"
        if each.name in values:
            converted[each.name] = _convert(values[each.name], _types_of(holder)[each.name], at)
        elif each.default is dataclasses.MISSING and each.default_factory is dataclasses.MISSING:
            raise _MalformedError(f"{at} is missing")
    return holder(**converted)
