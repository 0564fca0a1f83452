"""Makes a report fit to leave the process: no credential and no control character in it."""

import dataclasses
import functools
import re
from enum import Enum
from pathlib import Path
from typing import Any

from kindpull._host.redaction import Redactor
from kindpull._report.model import (
    ChartVersion,
    Edit,
    Finding,
    ImageResult,
    Place,
    Provenance,
    ReleaseResult,
    Report,
    WorkloadResult,
)

# What moves a terminal's cursor, reorders a line, or has no form in XML or UTF-8.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def cleaned(report: Report) -> Report:
    """A copy with every string cleaned. Writers see only this: an escaped secret can't be found."""
    copy: Report = _clean(report, report.redactor, is_our_own=False)
    return copy


def clean_text(text: str, redactor: Redactor, *, is_our_own: bool = False) -> str:
    # This spelling is valid inside JSON and YAML strings, so evidence files still parse.
    return _UNPRINTABLE.sub(
        lambda found: f"\\u{ord(found[0]):04x}",
        redactor.redact(text, is_our_own=is_our_own).replace("\r\n", "\n"),
    )


def one_line(text: str) -> str:
    return " ".join(text.split())


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def _clean(value: Any, redactor: Redactor, *, is_our_own: bool) -> Any:
    clean = functools.partial(_clean, redactor=redactor, is_our_own=is_our_own)
    if isinstance(value, Enum):
        return value
    if isinstance(value, str | Path):
        return type(value)(clean_text(str(value), redactor, is_our_own=is_our_own))
    if isinstance(value, list | tuple):
        return type(value)(map(clean, value))
    if isinstance(value, dict):
        return {clean(key): clean(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = (each.name for each in dataclasses.fields(value))
        changes = {n: clean(getattr(value, n), is_our_own=_is_our_own(value, n)) for n in names}
        return dataclasses.replace(value, **changes)
    return value


def _is_our_own(holder: object, field: str) -> bool:
    """Whether kindpull has written it, and quotes no other program in it."""
    if isinstance(holder, Finding):
        return not (field in ("message", "cause") and holder.quotes)
    if isinstance(holder, ReleaseResult):
        return field != "error"
    return isinstance(
        holder, Edit | Place | WorkloadResult | ImageResult | ChartVersion | Provenance
    ) or field in (
        "notes",
        "notices",
        "question",
        "made_by_hand",
        "reproduce",
        "root",
    )
