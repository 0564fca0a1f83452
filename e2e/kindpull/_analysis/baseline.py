"""The baseline file: findings that are accepted for now, each with room for a reason."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Self

from kindpull._analysis.codes import Code
from kindpull._host.documents import as_yaml, parse
from kindpull._host.errors import InfrastructureError, UsageError
from kindpull._host.folders import write_atomically
from kindpull._host.project_files import refuse_unknown
from kindpull._host.text import read_text
from kindpull._objects.trees import mapping
from kindpull._report.model import Finding

VERSION = 1
_USUAL_COMMAND = "check"
_HEADER = """\
# Findings that `kindpull {} --baseline` accepts. Say why in each `reason`:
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


@dataclass(frozen=True)
class BaselineEntry:
    reason: str = ""
    images: frozenset[str] = frozenset()
    """The repositories that it was written for. With none it accepts any."""
    variant: str = ""
    """With one, it accepts the finding under any variant, and not under the release's values."""

    @classmethod
    def of(cls, finding: Finding) -> Self:
        return cls(finding.reason or "", frozenset(finding.images), finding.variant)

    def applies_to(self, finding: Finding) -> bool:
        return bool(finding.variant or not self.variant) and self.shares_an_image_with(finding)

    def shares_an_image_with(self, finding: Finding) -> bool:
        return not (self.images and finding.images and self.images.isdisjoint(finding.images))

    def __or__(self, other: "BaselineEntry") -> "BaselineEntry":
        reasons = dict.fromkeys(filter(None, (self.reason, other.reason)))
        return BaselineEntry("\n".join(reasons), self.images | other.images, self.variant)


Baseline = Mapping[BaselineKey, Mapping[str, BaselineEntry]]
"""A finding has an entry for each variant in which it is about other images."""

_FIELDS = [each.name for each in fields(BaselineKey)]


def reason_for(finding: Finding, baseline: Baseline, *, takes_new_ones: bool) -> str | None:
    """None if it is not accepted."""
    entries = baseline.get(BaselineKey.of(finding), {})
    nearest = max(
        entries.values(),
        key=lambda e: (e.variant == finding.variant, e.shares_an_image_with(finding), e.reason),
        default=BaselineEntry(),
    )
    listed = [each.images for each in entries.values() if each.applies_to(finding)]
    is_listed = not all(listed) or frozenset[str]().union(*listed).issuperset(finding.images)
    return nearest.reason if takes_new_ones or (listed and is_listed) else None


def entries_of(baseline: Baseline) -> Iterator[tuple[BaselineKey, BaselineEntry]]:
    return ((key, entry) for key in sorted(baseline) for _, entry in sorted(baseline[key].items()))


def read_baseline(path: Path, command: str) -> Baseline:
    if not os.access(path, os.F_OK):
        raise UsageError(f"There is no baseline {path}.", f"--write-baseline {path} makes one.")
    documents = parse(read_text(path), str(path), unique_keys=True)
    if not documents:
        return {}
    stored = mapping(documents[0].data)
    version, entries = stored.get("version"), stored.get("findings") or []
    if type(version) is int and version > VERSION and "findings" in stored:
        raise UsageError(f"{path} is a baseline of version {version}.", "Use a newer kindpull.")
    is_one = len(documents) == 1 and stored.keys() - {"command"} == {"version", "findings"}
    if not (is_one and version == VERSION and isinstance(entries, list)):
        raise UsageError(
            f"{path} is not a baseline.",
            f"One holds `version: {VERSION}` and a list of `findings`.",
        )
    if entries and (owner := stored.get("command", _USUAL_COMMAND)) != command:
        raise UsageError(
            f"{path} is the baseline of `kindpull {owner}`.", f"Give {command} a file of its own."
        )
    numbered = enumerate(entries, 1)
    return joined(_entry(each, f"Finding {number} of {path}") for number, each in numbered)


def joined(entries: Iterable[tuple[BaselineKey, BaselineEntry]]) -> Baseline:
    baseline: dict[BaselineKey, dict[str, BaselineEntry]] = {}
    for key, entry in entries:
        by_variant = baseline.setdefault(key, {})
        by_variant[entry.variant] = by_variant.get(entry.variant, entry) | entry
    return baseline


def write_baseline(path: Path, command: str, baseline: Baseline) -> None:
    entries = []
    for key, entry in entries_of(baseline):
        limits = {"variant": entry.variant, "images": sorted(entry.images)}
        entries.append(
            asdict(key) | {k: v for k, v in limits.items() if v} | {"reason": entry.reason}
        )
    owner = {} if command == _USUAL_COMMAND else {"command": command}
    written = as_yaml({"version": VERSION, **owner, "findings": entries})
    try:
        write_atomically(Path(os.path.realpath(path)), _HEADER.format(command) + written)
    except OSError as error:
        raise InfrastructureError(
            f"Could not write the baseline {path}: {error.strerror}."
        ) from None


def _entry(written: object, where: str) -> tuple[BaselineKey, BaselineEntry]:
    given = {key: "" if value is None else value for key, value in mapping(written).items()}
    refuse_unknown(given, [*_FIELDS, "variant", "images", "reason"], where, "field")
    entry, images = {"reason": "", "variant": ""} | given, given.get("images") or []
    for name in (*_FIELDS, "reason", "variant"):
        if not isinstance(entry.get(name), str):
            raise UsageError(f"{where} has no text for {name}.", "Give it, in quotes if need be.")
    if not (isinstance(images, list) and all(isinstance(each, str) for each in images)):
        raise UsageError(f"{where} has images that are not a list of names.")
    refuse_unknown([entry["code"]], list(Code), where, "code")
    key = BaselineKey(*(entry[name] for name in _FIELDS))
    return key, BaselineEntry(entry["reason"], frozenset(images), entry["variant"])
