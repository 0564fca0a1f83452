"""The baseline file: findings that are accepted for now, each with room for a reason."""

import bisect
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Self

import yaml

from kindpull._config.codes import Code
from kindpull._host.documents import as_yaml, parse
from kindpull._host.errors import UsageError, refuse_unknown
from kindpull._host.text import STANDARD_INPUT, decode, read_text
from kindpull._host.yaml_editor import YamlEditor
from kindpull._objects.files import chart_at
from kindpull._objects.trees import Tree, mapping
from kindpull._report.model import Finding

VERSION = 1
_USUAL_COMMAND = "check"
_HEADER = "# Findings that `kindpull {} --baseline` accepts. Say why in each `reason`.\n"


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
class GivenInput:
    """The files and the namespace that a `check PATH` was given."""

    paths: frozenset[Path]
    """Real paths. There are none if any input is a pipe, since a pipe could bring anything."""
    namespace: str

    @classmethod
    def of(cls, paths: Sequence[Path], namespace: str) -> Self:
        real = frozenset(Path(os.path.realpath(chart_at(each) or each)) for each in paths)
        are_on_disk = all(os.path.isfile(each) or os.path.isdir(each) for each in real)  # noqa: PTH112, PTH113 (they never raise)
        return cls(real if are_on_disk and STANDARD_INPUT not in paths else frozenset(), namespace)


@dataclass(frozen=True)
class BaselineEntry:
    key: BaselineKey
    reason: str = ""
    images: frozenset[str] = frozenset()
    """The repositories that it was written for. With none it accepts any."""
    variant: str = ""
    """With one, it accepts the finding under any variant, and not under the release's values."""
    input: GivenInput | None = None
    """It decides which check may change or drop the entry, and not what the entry accepts."""

    @classmethod
    def of(cls, finding: Finding, given: GivenInput | None) -> Self:
        reason, images = finding.reason or "", frozenset(finding.images)
        recorded = given if given and given.paths else None
        return cls(BaselineKey.of(finding), reason, images, finding.variant, recorded)

    @property
    def subject(self) -> tuple[BaselineKey, str]:
        return self.key, self.variant

    def applies_to(self, finding: Finding) -> bool:
        return bool(finding.variant or not self.variant) and self.shares_an_image_with(finding)

    def shares_an_image_with(self, finding: Finding) -> bool:
        return not (self.images and finding.images and self.images.isdisjoint(finding.images))

    def __or__(self, other: "BaselineEntry") -> "BaselineEntry":
        reasons = dict.fromkeys(filter(None, (self.reason, other.reason)))
        return replace(self, reason="\n".join(reasons), images=self.images | other.images)


Baseline = Mapping[BaselineKey, Mapping[str, BaselineEntry]]
"""A finding has an entry for each variant in which it is about other images."""

_FIELDS = [each.name for each in fields(BaselineKey)]
_OPTIONAL_FIELDS = ["variant", "images", "paths", "release-namespace", "reason"]


def reason_for(finding: Finding, baseline: Baseline, *, takes_new_ones: bool) -> str | None:
    """None if it is not accepted."""
    entries = baseline.get(BaselineKey.of(finding), {})
    nearest = max(
        entries.values(),
        key=lambda e: (e.variant == finding.variant, e.shares_an_image_with(finding), e.reason),
        default=BaselineEntry(BaselineKey.of(finding)),
    )
    listed = [each.images for each in entries.values() if each.applies_to(finding)]
    is_listed = not all(listed) or frozenset[str]().union(*listed).issuperset(finding.images)
    return nearest.reason if takes_new_ones or (listed and is_listed) else None


def read_baseline(path: Path, command: str) -> list[BaselineEntry]:
    if not os.access(path, os.F_OK):
        raise UsageError(f"There is no baseline {path}.", f"--write-baseline {path} makes one.")
    return parse_baseline(read_text(path), path, command)


def parse_baseline(text: str, path: Path, command: str) -> list[BaselineEntry]:
    """Return the entries in the order of the file."""
    documents = parse(text, str(path), unique_keys=True)
    if not documents:
        return []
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
    folder, numbered = _folder_of(path), enumerate(entries, 1)
    return [_entry(each, folder, f"Finding {number} of {path}") for number, each in numbered]


def joined(entries: Iterable[BaselineEntry]) -> Baseline:
    baseline: dict[BaselineKey, dict[str, BaselineEntry]] = {}
    for entry in entries:
        by_variant = baseline.setdefault(entry.key, {})
        earlier = by_variant.get(entry.variant)
        by_variant[entry.variant] = earlier | entry if earlier else entry
    return baseline


def edited_baseline(
    content: bytes,
    path: Path,
    command: str,
    changes: Sequence[tuple[BaselineEntry, BaselineEntry | None]],
    added: Sequence[BaselineEntry],
) -> bytes:
    """Return the file with only its changed lines rewritten.

    `changes` pairs each entry of the file with what it becomes: itself, itself with other
    images, or None.
    """
    folder, added = _folder_of(path), sorted(added, key=lambda each: each.subject)
    if not content:
        owner = {} if command == _USUAL_COMMAND else {"command": command}
        findings = [_as_written(each, folder) for each in added]
        written = as_yaml({"version": VERSION, **owner, "findings": findings})
        return (_HEADER.format(command) + written).encode()
    try:
        edited = _edited(content, folder, command, changes, added)
        read_back = parse_baseline(decode(edited, str(path)), path, command)
    except (yaml.YAMLError, UsageError):
        read_back = None
    wanted = [*(new for _, new in changes if new), *added]
    if read_back is None or _meaning(read_back) != _meaning(wanted):
        raise UsageError(
            f"{path} cannot be edited in place, so it was left as it is.",
            "Write out what its YAML anchors and aliases stand for.",
        )
    return edited


def _edited(
    content: bytes,
    folder: Path,
    command: str,
    changes: Sequence[tuple[BaselineEntry, BaselineEntry | None]],
    added: Sequence[BaselineEntry],
) -> bytes:
    editor = YamlEditor(content)
    owner = editor.root.pair("command")
    if added and (owner[1].scalar if owner else _USUAL_COMMAND) != command:  # it had no entries
        editor.set_word(editor.root, "command", command)
    for node, (old, new) in zip(editor.root.items("findings"), changes, strict=False):
        if new and new.images != old.images:
            listed = [each.scalar or "" for each in node.items("images")]
            gone = [index for index, name in enumerate(listed) if name not in new.images]
            more = [(bisect.bisect(listed, name), name) for name in sorted(new.images - old.images)]
            editor.edit_list(node, "images", gone, more)
    subjects = [old.subject for old, _ in changes]
    editor.edit_list(
        editor.root,
        "findings",
        {index for index, (_, new) in enumerate(changes) if new is None},
        [(bisect.bisect(subjects, each.subject), _as_written(each, folder)) for each in added],
    )
    return editor.result()


def _meaning(entries: Iterable[BaselineEntry]) -> Counter[BaselineEntry]:
    """A reason that ends the file gains a newline once another entry follows it."""
    return Counter(replace(each, reason=each.reason.rstrip()) for each in entries)


def _folder_of(path: Path) -> Path:
    return Path(os.path.realpath(path)).parent


def _as_written(entry: BaselineEntry, folder: Path) -> Tree:
    optional: Tree = {"variant": entry.variant, "images": sorted(entry.images)}
    if entry.input:
        optional["paths"] = sorted(os.path.relpath(each, folder) for each in entry.input.paths)
        if entry.input.namespace != entry.key.namespace:
            optional["release-namespace"] = entry.input.namespace
    return asdict(entry.key) | {k: v for k, v in optional.items() if v} | {"reason": entry.reason}


def _entry(written: object, folder: Path, where: str) -> BaselineEntry:
    given = {key: "" if value is None else value for key, value in mapping(written).items()}
    refuse_unknown(given, [*_FIELDS, *_OPTIONAL_FIELDS], where, "field")
    entry = {"reason": "", "variant": "", "release-namespace": given.get("namespace", "")} | given
    for name in (*_FIELDS, "reason", "variant", "release-namespace"):
        if not isinstance(entry.get(name), str):
            raise UsageError(f"{where} has no text for {name}.", "Give it, in quotes if need be.")
    images, paths = (_names(given, field, where) for field in ("images", "paths"))
    refuse_unknown([entry["code"]], list(Code), where, "code")
    key = BaselineKey(*(entry[name] for name in _FIELDS))
    whole_paths = frozenset(Path(os.path.normpath(folder / each)) for each in paths)
    recorded = GivenInput(whole_paths, entry["release-namespace"]) if paths else None
    return BaselineEntry(key, entry["reason"], frozenset(images), entry["variant"], recorded)


def _names(entry: Tree, field: str, where: str) -> list[str]:
    names = entry.get(field) or []
    if not (isinstance(names, list) and all(isinstance(each, str) for each in names)):
        raise UsageError(f"{where} has {field} that are not a list of names.")
    return names
