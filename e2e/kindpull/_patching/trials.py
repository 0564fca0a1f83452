"""Tries changes on the copy, many at a time, and keeps those that are proved."""

import itertools
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kindpull._patching.case import Case, Change
from kindpull._patching.diff import IsSecret, can_be_shown
from kindpull._patching.edited_file import Splice
from kindpull._patching.prediction import Prediction
from kindpull._patching.proposers import changes_for
from kindpull._patching.workspace import Workspace

MOST_TRIES = 8

_Splices = frozenset[tuple[Path, Splice]]


@dataclass
class _Proposal:
    splices: _Splices
    findings: set[Hashable]
    release: str
    is_local: bool
    """It changes only the file of its finding's object, so it is unlikely to mend another."""


@dataclass
class Trials:
    workspace: Workspace
    predict: Callable[[Collection[int]], dict[int, Prediction]]
    """Predicts some of the chosen releases, each by its index, as the copy now stands."""
    readers_of: Callable[[Path], Iterable[int]]
    is_secret: IsSecret
    mended: dict[Hashable, set[tuple[Path, int]]] = field(default_factory=dict)
    """For each finding that is gone, the places in the original files where that was done."""
    failures: dict[Hashable, dict[Hashable, str]] = field(default_factory=dict)
    """For each finding, why each change that was tried was not kept."""
    _now: dict[int, Prediction] = field(default_factory=dict)
    _random: dict[int, set[Hashable]] = field(default_factory=dict)

    def run(self, releases: Collection[int], wanted: Collection[Hashable]) -> None:
        """A batch that does harm is halved, until the change that does it stands alone."""
        self._now |= self.predict(releases)
        most = len(wanted)
        while batch := self._compatible(self._proposals(wanted))[:most]:
            most = len(wanted) if self._try(batch) else len(batch) // 2

    def _proposals(self, wanted: Collection[Hashable]) -> Iterator[_Proposal]:
        findings = {k: v for each in self._now.values() for k, v in each.findings.items()}
        for key in (each for each in wanted if each in findings):
            (finding, advisor), failed = findings[key], self.failures.setdefault(key, {})
            changes = changes_for(Case(finding, advisor, self.workspace.read)) if advisor else ()
            for splices in map(self._splices, itertools.islice(changes, MOST_TRIES)):
                if not all(self._can_be_shown(*each) for each in splices):
                    failed[self._gist(splices)] = "would have the patch quote a credential"
                    break  # a later change would only work round the right one
                if splices and self._gist(splices) not in failed:
                    own = finding.file.resolve() if finding.file else None
                    is_local = all(path == own for path, _ in splices)
                    yield _Proposal(splices, {key}, finding.release, is_local)
                    break

    def _compatible(self, proposals: Iterable[_Proposal]) -> list[_Proposal]:
        """A change that may mend its release's other findings goes first, and by itself."""
        batch: dict[_Splices, _Proposal] = {}
        taken, busy = dict[Path, list[Splice]](), set[str]()
        for each in sorted(proposals, key=lambda each: each.is_local):
            clashes = (s.touches(o) for path, s in each.splices for o in taken.get(path, ()))
            if each.splices in batch:
                batch[each.splices].findings |= each.findings
            elif each.release in busy or any(clashes):
                continue
            else:
                batch[each.splices] = each
                for path, splice in each.splices:
                    taken.setdefault(path, []).append(splice)
            busy |= set() if each.is_local else {each.release}
        return list(batch.values())

    def _try(self, batch: list[_Proposal]) -> bool:
        """Keep the batch, or drop some of it. Return False if it is unknown which does harm."""
        splices = [each for proposal in batch for each in proposal.splices]
        before = {path: self.workspace.files[path] for path, _ in splices}
        changed = {p: f.spliced(s for at, s in splices if at == p) for p, f in before.items()}
        readers = {index for path in changed for index in self.readers_of(path)}
        self._now |= self.predict(readers - self._now.keys())
        self.workspace.write(changed)
        after = self.predict(readers)
        self.workspace.write(before)

        harm = next(filter(None, (self._harm(index, each) for index, each in after.items())), "")
        if harm and len(batch) > 1:
            return False
        gone = {k for n in after for k in self._now[n].findings.keys() - after[n].findings.keys()}
        dropped = [each for each in batch if harm or gone.isdisjoint(each.findings)]
        for each in dropped:
            for key in each.findings:
                self.failures[key][self._gist(each.splices)] = harm or "does not mend it"
        if not dropped:
            self._credit(batch, gone)
            self.workspace.write(changed)
            self._now |= after
        return True

    def _harm(self, index: int, after: Prediction) -> str:
        before = self._now[index]
        if harm := after.harm_since(before):
            return harm
        if (differences := after.differences(before)) and index not in self._random:
            self._random[index] = self.predict([index])[index].differences(before)
        return "changes more than pull secrets" * bool(differences - self._random.get(index, set()))

    def _credit(self, batch: list[_Proposal], gone: Collection[Hashable]) -> None:
        findings: Mapping[Hashable, str] = {
            key: finding.release
            for each in self._now.values()
            for key, (finding, _) in each.findings.items()
        }
        for key in gone:
            own = [each for each in batch if key in each.findings]
            own = own or [each for each in batch if each.release == findings[key]] or batch
            self.mended[key] = {
                (path, self.workspace.files[path].place_in_the_original(splice.start))
                for each in own
                for path, splice in each.splices
            }

    def _splices(self, change: Change) -> _Splices:
        files = ((path.resolve(), text) for path, text in change.items())
        return frozenset(
            (p, s) for p, text in files for s in self.workspace.files[p].splices_to(text)
        )

    def _can_be_shown(self, path: Path, splice: Splice) -> bool:
        return can_be_shown(self.workspace.files[path], splice, self.is_secret)

    def _gist(self, splices: _Splices) -> Hashable:
        """It stays the same when other changes move the lines."""
        files = self.workspace.files
        return frozenset((p, files[p].place_in_the_original(s.start), s.lines) for p, s in splices)
