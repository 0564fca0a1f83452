"""The baseline files of one command: read before it, and compared or written after it."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from kindpull._analysis.baseline import Baseline, BaselineKey, read_baseline, write_baseline
from kindpull._analysis.findings.collect import Acceptance
from kindpull._analysis.notes import Note, Topic
from kindpull._check.options import Options
from kindpull._host.errors import UsageError
from kindpull._report.model import Finding


class Baselines:
    def __init__(self, given: Sequence[Path | None], destination: Path | None) -> None:
        self._destination = destination
        self._read = {
            path: {} if self._is_yet_to_be_written(path) else read_baseline(path)
            for path in filter(None, (*given, destination))
        }
        if destination:
            folder = next(filter(Path.exists, destination.absolute().parents))
            if not (folder.is_dir() and os.access(folder, os.W_OK)):
                raise UsageError(f"--write-baseline: cannot write to {destination}.")

    def acceptance(self, release: str, options: Options) -> Acceptance:
        if self._destination:
            return Acceptance(release, options.ignores, self._all, takes_new_ones=True)
        own = self._read[options.baseline] if options.baseline else {}
        return Acceptance(release, options.ignores, own)

    def settle(
        self, findings: Sequence[Finding], was_checked: Callable[[str], bool]
    ) -> Iterator[Note]:
        """The entries of a release that was not checked to its end are left as they are."""
        found = {BaselineKey.of(each): each.reason for each in findings if each.reason is not None}
        gone = [key for key in self._all if key not in found and was_checked(key.release)]
        if self._destination is None:
            yield from (Note(Topic.IDLE_BASELINE, str(key)) for key in gone)
            return
        kept = {key: reason for key, reason in self._all.items() if key not in gone}
        write_baseline(self._destination, kept | found)
        counts = f"{len(found.keys() - kept)} added, {len(kept)} kept, {len(gone)} removed"
        yield Note(Topic.BASELINE_WRITTEN, f"{self._destination}: {counts}")

    @functools.cached_property
    def _all(self) -> Baseline:
        entries: dict[BaselineKey, str] = {}
        for key, reason in (pair for each in self._read.values() for pair in each.items()):
            entries[key] = reason or entries.get(key, "")
        return entries

    def _is_yet_to_be_written(self, path: Path) -> bool:
        is_it = self._destination and os.path.realpath(path) == os.path.realpath(self._destination)
        return bool(is_it) and not os.access(path, os.F_OK)
