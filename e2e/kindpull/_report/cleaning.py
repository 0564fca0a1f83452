"""Makes a report fit to leave the process: no credential and no control character in it."""

import dataclasses
import re
from enum import Enum
from pathlib import Path
from typing import Any

from kindpull._host.redaction import Redactor
from kindpull._report.model import Report

# What moves a terminal's cursor, reorders a line, or has no form in XML or UTF-8.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def cleaned(report: Report) -> Report:
    """A copy with every string cleaned. Writers see only this: an escaped secret can't be found."""
    copy: Report = _clean(report, report.redactor)
    return copy


def clean_text(text: str, redactor: Redactor) -> str:
    # This spelling is valid inside JSON and YAML strings, so evidence files still parse.
    return _UNPRINTABLE.sub(
        lambda found: f"\\u{ord(found[0]):04x}", redactor.redact(text).replace("\r\n", "\n")
    )


def one_line(text: str) -> str:
    return " ".join(text.split())


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def _clean(value: Any, redactor: Redactor) -> Any:
    if isinstance(value, Enum):
        return value
    if isinstance(value, str):
        return clean_text(value, redactor)
    if isinstance(value, Path):
        return Path(clean_text(str(value), redactor))
    if isinstance(value, list | tuple):
        return type(value)(_clean(item, redactor) for item in value)
    if isinstance(value, dict):
        return {_clean(key, redactor): _clean(item, redactor) for key, item in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = (each.name for each in dataclasses.fields(value))
        return dataclasses.replace(value, **{n: _clean(getattr(value, n), redactor) for n in names})
    return value
