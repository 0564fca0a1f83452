"""The baseline files of one command: read before it, and compared or written after it."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from kindpull._analysis.baseline import (
    BaselineEntry,
    BaselineKey,
    entries_of,
    joined,
    read_baseline,
    write_baseline,
)
from kindpull._analysis.codes import Ignore
from kindpull._analysis.findings.collect import Acceptance
from kindpull._analysis.notes import Note, Topic
from kindpull._host.errors import UsageError
from kindpull._report.model import Finding
from kindpull._report.protection import OutputKind, refuse_to_replace_other_file


class BaselineFiles:
    def __init__(
        self, command: str, given: Sequence[Path | None], destination: Path | None
    ) -> None:
        self._command, self._destination = command, destination
        self._read = {
            path: {} if self._is_yet_to_be_written(path) else read_baseline(path, command)
            for path in filter(None, (*given, destination))
        }
        self._all = joined(pair for each in self._read.values() for pair in entries_of(each))
        if destination:
            refuse_to_replace_other_file(destination, OutputKind.BASELINE, "--write-baseline")
            folder = next(filter(Path.exists, destination.absolute().parents))
            if not (folder.is_dir() and os.access(folder, os.W_OK)):
                raise UsageError(f"--write-baseline: cannot write to {destination}.")

    def acceptance(self, release: str, ignores: Sequence[Ignore], file: Path | None) -> Acceptance:
        if self._destination:
            return Acceptance(release, ignores, self._all, takes_new_ones=True)
        return Acceptance(release, ignores, self._read[file] if file else {})

    def settle(
        self, findings: Sequence[Finding], was_checked: Callable[[BaselineKey, str], bool]
    ) -> Iterator[Note]:
        """An entry stays unless its variant was checked to the end, and no `--ignore` hid it."""
        hidden = {BaselineKey.of(each) for each in findings if each.ignored and each.reason is None}
        stored = list(entries_of(self._all))
        unchecked = [
            (key, entry)
            for key, entry in stored
            if key in hidden or not was_checked(key, entry.variant)
        ]
        if self._destination is None:
            in_use = {
                (key, entry)
                for each in findings
                for key in [BaselineKey.of(each)]
                for entry in self._all.get(key, {}).values()
                if entry.applies_to(each)
            }.union(unchecked)
            yield from (Note(Topic.IDLE_BASELINE, str(e[0])) for e in stored if e not in in_use)
            return
        accepted = (each for each in findings if each.reason is not None)
        found = ((BaselineKey.of(each), BaselineEntry.of(each)) for each in accepted)
        written = joined((*unchecked, *found))
        write_baseline(self._destination, self._command, written)
        old, new = ({(k, e.variant) for k, e in entries_of(each)} for each in (self._all, written))
        counts = f"{len(new - old)} added, {len(new & old)} kept, {len(old - new)} removed"
        yield Note(Topic.BASELINE_WRITTEN, f"{self._destination}: {counts}")

    def _is_yet_to_be_written(self, path: Path) -> bool:
        is_it = self._destination and os.path.realpath(path) == os.path.realpath(self._destination)
        return bool(is_it) and not os.access(path, os.F_OK)
