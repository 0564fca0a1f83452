"""The baseline files of one command: read before it, and compared or written after it."""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kindpull._analysis.baseline import (
    BaselineEntry,
    BaselineKey,
    GivenInput,
    edited_baseline,
    joined,
    parse_baseline,
    read_baseline,
)
from kindpull._analysis.findings.collect import Acceptance
from kindpull._analysis.notes import Note, Topic
from kindpull._config.codes import Ignore
from kindpull._host.errors import InfrastructureError, UsageError
from kindpull._host.folders import write_atomically
from kindpull._host.locks import folder_locked
from kindpull._host.text import decode
from kindpull._objects.images import parsed
from kindpull._report.model import Finding, WorkloadResult
from kindpull._report.protection import OutputKind, refuse_to_replace_other_file


class BaselineFiles:
    def __init__(
        self,
        command: str,
        given: Sequence[Path | None],
        destination: Path | None,
        given_input: GivenInput | None = None,
    ) -> None:
        """`given_input` is that of a `check PATH`. A project's check and an audit have none."""
        self._command, self._destination, self._input = command, destination, given_input
        self._read = {
            path: []
            if self._is_destination(path) and not os.path.isfile(path)  # noqa: PTH113 (it never raises)
            else read_baseline(path, command)
            for path in dict.fromkeys(filter(None, (*given, destination)))
        }
        self._accepted = {path: joined(entries) for path, entries in self._read.items()}
        # A new entry takes over a reason, which must not be that of another input.
        self._reasons = joined(e for e in self._entries() if e.input in (None, given_input))
        if destination:
            refuse_to_replace_other_file(destination, OutputKind.BASELINE, "--write-baseline")
            _refuse_unwritable(destination)

    def acceptance(self, release: str, ignores: Sequence[Ignore], file: Path | None) -> Acceptance:
        if self._destination:
            return Acceptance(release, ignores, self._reasons, takes_new_ones=True)
        return Acceptance(release, ignores, self._accepted[file] if file else {})

    def settle(
        self,
        findings: Sequence[Finding],
        was_checked: Callable[[BaselineKey, str], bool],
        workloads: Sequence[WorkloadResult] = (),
    ) -> Iterator[Note]:
        """Write the baseline, or else name the entries that writing it would drop."""
        comparison = _Comparison(self._input, findings, workloads, was_checked)
        if self._destination is None:
            idle = sorted(each.key for each in self._entries() if comparison.is_idle(each))
            yield from (Note(Topic.IDLE_BASELINE, str(key)) for key in idle)
            return
        real = Path(os.path.realpath(self._destination))
        try:
            real.parent.mkdir(parents=True, exist_ok=True)
            with folder_locked(real.parent, f"another kindpull to write {self._destination}"):
                counts = self._write(self._destination, comparison)
        except OSError as error:
            raise InfrastructureError(
                f"Could not write the baseline {self._destination}: {error.strerror}."
            ) from None
        yield Note(Topic.BASELINE_WRITTEN, f"{self._destination}: {counts}")

    def _write(self, path: Path, comparison: "_Comparison") -> str:
        """The file is read again, because another shard may have written it meanwhile."""
        content = path.read_bytes() if path.is_file() else b""
        stored = parse_baseline(decode(content, str(path)), path, self._command)
        taken = {(each.subject, each.input) for each in stored}
        others = (e for p, each in self._read.items() if not self._is_destination(p) for e in each)
        copied = [each for each in dict.fromkeys(others) if (each.subject, each.input) not in taken]
        updated, new = comparison.update([*stored, *copied])
        added = [*filter(None, updated[len(stored) :]), *new]
        changes = list(zip(stored, updated, strict=False))
        _save(path, edited_baseline(content, path, self._command, changes, added))
        removed = updated.count(None)
        return f"{len(new)} added, {len(updated) - removed} kept, {removed} removed"

    def _entries(self) -> Iterator[BaselineEntry]:
        return (entry for entries in self._read.values() for entry in entries)

    def _is_destination(self, path: Path) -> bool:
        destination = self._destination and os.path.realpath(self._destination)
        return os.path.realpath(path) == destination


class _Comparison:
    """What one command found, held against the entries of a baseline."""

    def __init__(
        self,
        given_input: GivenInput | None,
        findings: Sequence[Finding],
        workloads: Sequence[WorkloadResult],
        was_checked: Callable[[BaselineKey, str], bool],
    ) -> None:
        self._input, self._was_checked = given_input, was_checked
        self._hidden = {BaselineKey.of(f) for f in findings if f.ignored and f.reason is None}
        self._accepted = joined(
            BaselineEntry.of(each, given_input) for each in findings if each.reason is not None
        )
        self._findings: dict[BaselineKey, list[Finding]] = defaultdict(list)
        self._images_by_object: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        for found in findings:
            self._findings[BaselineKey.of(found)].append(found)
            self._images_by_object[_object_of(found)].update(found.images)
        for workload in workloads:
            images = filter(None, (parsed(each.image) for each in workload.containers))
            self._images_by_object[_object_of(workload)].update(each.repository for each in images)

    def is_idle(self, entry: BaselineEntry) -> bool:
        return self._may_drop(entry) and not any(map(entry.applies_to, self._findings[entry.key]))

    def update(
        self, entries: Sequence[BaselineEntry]
    ) -> tuple[list[BaselineEntry | None], list[BaselineEntry]]:
        """Return what each entry becomes, or None if it is dropped, and then the new entries."""
        found = {e.subject: e for variants in self._accepted.values() for e in variants.values()}
        unlisted = {subject: set(each.images) for subject, each in found.items()}
        own = [each for each in entries if self._is_about_this_input(each)]
        for entry in (each for each in own if each.subject in found):
            unlisted[entry.subject] -= entry.images or found[entry.subject].images

        def updated(entry: BaselineEntry) -> BaselineEntry | None:
            match = found.get(entry.subject) if self._is_about_this_input(entry) else None
            if match is None:
                return None if self._may_drop(entry) else entry
            if not (entry.images and match.images):
                return entry
            kept = entry.images & match.images if self._may_drop(entry) else entry.images
            images = kept.union(unlisted.pop(entry.subject, ()))
            return replace(entry, images=images) if images else None

        listed = {each.subject for each in own}
        return list(map(updated, entries)), [e for e in found.values() if e.subject not in listed]

    def _may_drop(self, entry: BaselineEntry) -> bool:
        """Its input and its variant were checked to the end, and no `--ignore` hid it."""
        is_checked = self._is_about_this_input(entry) and self._was_checked(*entry.subject)
        return is_checked and entry.key not in self._hidden

    def _is_about_this_input(self, entry: BaselineEntry) -> bool:
        """A check of paths knows an entry that has none by its object and one of its images."""
        if entry.input or not self._input:
            return entry.input == self._input
        key = entry.key
        images = self._images_by_object.get((key.release, key.namespace, key.object))
        return images is not None and (not entry.images or bool(entry.images & images))


def _object_of(subject: Finding | WorkloadResult) -> tuple[str, str, str]:
    return subject.release, subject.namespace, subject.stable_id


def _refuse_unwritable(path: Path) -> None:
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113 (they never raise)
        is_writable = not path.is_dir() and os.access(path, os.W_OK)
    else:
        folder = next(filter(os.path.exists, Path(os.path.realpath(path)).parents))
        is_writable = folder.is_dir() and os.access(folder, os.W_OK)
    if not is_writable:
        raise UsageError(f"--write-baseline: cannot write to {path}.")


def _save(path: Path, content: bytes) -> None:
    real = Path(os.path.realpath(path))
    if not path.exists():
        write_atomically(real, content)
    elif path.is_file():
        write_atomically(real, content, stat.S_IMODE(path.stat().st_mode))
    else:  # a pipe or a device
        path.write_bytes(content)
