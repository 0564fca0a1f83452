"""The passes over one release: its own values, each variant, and each switch of `--explore`."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kindpull._analysis.codes import Code
from kindpull._analysis.findings import switched_off
from kindpull._analysis.findings.collect import collect_findings
from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.identities import BY_NAME
from kindpull._analysis.idle_flags import ignore_flags
from kindpull._analysis.notes import Note, Topic
from kindpull._charts.assignments import FLAGS, Assignment
from kindpull._charts.render import RenderError
from kindpull._charts.switches import Switchboard, SwitchedOff, Switches, describe_switches
from kindpull._check.merging import EXPLORED, ReleaseFindings
from kindpull._check.one_pass import Checker, Pass
from kindpull._check.options import Options
from kindpull._check.reporting import Judged
from kindpull._host.errors import UsageError
from kindpull._objects.resources import Resource
from kindpull._objects.trees import dig, up_to_first_index
from kindpull._report.model import Finding, Severity

_MOST_ATTEMPTS = 8
"""To switch one workload on. The first is nearly always the last."""


@dataclass(frozen=True)
class Variant:
    label: str
    file: Path


@dataclass
class Passes:
    checker: Checker
    found: ReleaseFindings
    announce: Callable[[str], None]
    under: str = ""
    """The variant of the release that deploys this one."""
    done: list[tuple[Options, Pass]] = field(default_factory=list)

    def run(self, options: Options, variants: Sequence[Variant]) -> None:
        try:
            self._keep(options, "")
        except RenderError:
            if not variants:
                raise
            self.found.add(Judged(notes=[Note(Topic.ONLY_VARIANTS, str(options.paths[0]))]))
        for each in variants:
            with self._apart(each.label):
                files = (*options.values_files, each.file)
                self._keep(replace(options, values_files=files), each.label)
        for first, checked in self.done[:1]:
            self._settle_what_is_off(first, checked.switchboards)

    def _keep(self, options: Options, variant: str) -> None:
        checked = self._check(options, variant)
        self.found.add(checked.judged, checked.variant)
        self.found.variants.add(checked.variant)
        self.done.append((options, checked))

    def _check(self, options: Options, variant: str) -> Pass:
        label = " and ".join(filter(None, (self.under, variant)))
        self.announce(label)
        checked = self.checker.of(label).check(options, lambda part: self.found.add(part, label))
        self.found.has_unfollowed |= bool(checked.following.obstacles)
        return checked

    @contextlib.contextmanager
    def _apart(self, variant: str) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            self.found.errors.append(f"With {variant}: {error}")

    def _settle_what_is_off(self, options: Options, boards: Sequence[Switchboard]) -> None:
        failures = {
            id(off): self._switch_on(options, board, off)
            for board in boards
            for off in sorted(board.off, key=lambda each: len(each.keys))  # an outer switch first
            if options.explore and not self._was_on(off)
        }
        left = [off for board in boards for off in board.off if not self._was_on(off)]
        faults: list[Fault] = [
            switched_off.fault_of(off, options.namespace, failures[id(off)])
            for off in left
            if id(off) in failures
        ]
        notes = [Note(Topic.SWITCHED_OFF, str(off)) for off in left if id(off) not in failures]
        self._add_unexplored(faults, notes, options)
        self.found.has_unexplored |= bool(left)

    def leave_unchecked(self, holder: Resource, error: RenderError, options: Options) -> None:
        """A switch of its parent brought this release, which needs more values than that."""
        fault = switched_off.fault_of_deployed(holder, self.under, error.helm_says)
        self._add_unexplored([fault], [], options)
        self.found.has_unexplored = True

    def _add_unexplored(self, faults: list[Fault], notes: list[Note], options: Options) -> None:
        collected = collect_findings(faults, BY_NAME, self.checker.acceptance.of(EXPLORED))
        flags = ignore_flags(options.ignores, collected.used_ignores)
        self.found.add(Judged(findings=collected.findings, notes=notes, flags=flags), EXPLORED)
        self.found.variants.update([EXPLORED] * options.explore)

    def _switch_on(self, options: Options, board: Switchboard, off: SwitchedOff) -> str:
        """Returns Helm's first complaint, if it had one."""
        complaint = ""
        for switches in itertools.islice(board.ways_to(off.branch), _MOST_ATTEMPTS):
            label, changed = describe_switches(switches), _with(options, board, switches)
            try:
                checked = self._check(changed, label)
            except RenderError as error:
                complaint = complaint or f"With {label} Helm says:\n{error.helm_says}"
                continue
            if _is_on(off, checked):
                findings = list(map(_allowing_for_missing_values, checked.judged.findings))
                notes = [*checked.judged.notes, Note(Topic.SWITCHED_ON, label)]
                judged = replace(checked.judged, findings=findings, notes=notes)
                self.found.add(judged, checked.variant)
                self.found.variants.add(checked.variant)
                self.done.append((changed, checked))
                break
        return complaint

    def _was_on(self, off: SwitchedOff) -> bool:
        return any(_is_on(off, checked) for _, checked in self.done)


def _is_on(off: SwitchedOff, checked: Pass) -> bool:
    own = (board for board in checked.switchboards if board.chart.path == off.chart.path)
    return any(off.branch.stands_for(branch) for board in own for branch in board.on)


def _with(options: Options, board: Switchboard, switches: Switches) -> Options:
    """They come after all of the user's own. A list cannot be overridden in part."""
    values, paths = board.changed(switches), map(up_to_first_index, switches)
    more = (Assignment(FLAGS[-1], path, dig(values, *path)) for path in paths)
    return replace(options, assignments=(*options.assignments, *more))


def _allowing_for_missing_values(finding: Finding) -> Finding:
    """An object that is not valid may only lack what a user would set beside its switch."""
    if finding.code != Code.REJECTED:
        return finding
    fix = "It may need other values beside the switch. Give them, and check again."
    return replace(finding, severity=Severity.WARNING, incomplete=True, fix=fix)
