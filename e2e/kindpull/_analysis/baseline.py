"""The baseline file: findings that are accepted for now, each with room for a reason."""

import os
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Self

import yaml

from kindpull._analysis.codes import Code
from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.folders import write_atomically
from kindpull._host.project_files import refuse_unknown
from kindpull._host.text import read_text
from kindpull._objects.trees import mapping
from kindpull._report.model import Finding

VERSION = 1
_HEADER = """\
# Findings that `kindpull check --baseline` accepts. Say why in each `reason`:
# --write-baseline keeps the reasons, and no comment.
"""


@dataclass(frozen=True, order=True)
class BaselineKey:
    release: str
    namespace: str
    object: str
    code: str

    @classmethod
    def of(cls, finding: Finding) -> Self:
        return cls(finding.release, finding.namespace, finding.stable_id, str(finding.code))

    def __str__(self) -> str:
        where = self.namespace and f" in {self.namespace}"
        return f"{self.release}: {self.object}{where} [{self.code}]"


Baseline = Mapping[BaselineKey, str]
"""With the reason for each."""

_FIELDS = [each.name for each in fields(BaselineKey)]


def read_baseline(path: Path) -> Baseline:
    if not os.access(path, os.F_OK):
        raise UsageError(f"There is no baseline {path}.", f"--write-baseline {path} makes one.")
    documents = parse(read_text(path), str(path))
    if not documents:
        return {}
    stored = mapping(documents[0].data)
    version, entries = stored.get("version"), stored.get("findings") or []
    if type(version) is int and version > VERSION and "findings" in stored:
        raise UsageError(f"{path} is a baseline of version {version}.", "Use a newer kindpull.")
    is_one = len(documents) == 1 and stored.keys() == {"version", "findings"}
    if not (is_one and version == VERSION and isinstance(entries, list)):
        raise UsageError(
            f"{path} is not a baseline.",
            f"One holds `version: {VERSION}` and a list of `findings`.",
        )
    baseline: dict[BaselineKey, str] = {}
    for number, entry in enumerate(entries, 1):
        key, reason = _entry(entry, f"Finding {number} of {path}")
        reasons = dict.fromkeys(filter(None, (baseline.get(key), reason)))  # a merge may repeat one
        baseline[key] = "\n".join(reasons)
    return baseline


def write_baseline(path: Path, baseline: Baseline) -> None:
    entries = [
        dict(zip(_FIELDS, astuple(key), strict=True)) | {"reason": reason}
        for key, reason in sorted(baseline.items())
    ]
    document = {"version": VERSION, "findings": entries}
    written = yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=100)
    write_atomically(Path(os.path.realpath(path)), _HEADER + written)


def _entry(written: object, where: str) -> tuple[BaselineKey, str]:
    entry = mapping(written)
    refuse_unknown(entry, [*_FIELDS, "reason"], where, "field")
    entry = {"reason": ""} | {key: "" if value is None else value for key, value in entry.items()}
    for name in (*_FIELDS, "reason"):
        if not isinstance(entry.get(name), str):
            raise UsageError(f"{where} has no text for {name}.", "Give it, in quotes if need be.")
    refuse_unknown([entry["code"]], list(Code), where, "code")
    return BaselineKey(*(entry[name] for name in _FIELDS)), entry["reason"]
