"""`--explore`: switches on each workload that a release's values leave off."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

from kindpull._analysis.findings import switched_off
from kindpull._analysis.findings.collect import Acceptance, collect_findings
from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.identities import BY_NAME
from kindpull._analysis.notes import Note, Topic
from kindpull._charts.render import RenderError
from kindpull._charts.switches import Switchboard, SwitchedOff, Switches, describe_switches
from kindpull._check.one_pass import Pass
from kindpull._check.reporting import Judged
from kindpull._check.results import Results
from kindpull._config.assignments import FLAGS, Assignment
from kindpull._config.codes import Code
from kindpull._config.parsers import Variant
from kindpull._host.errors import FetchError, NotHere
from kindpull._objects.trees import dig, up_to_first_index
from kindpull._report.model import Finding, Severity
from kindpull._sources.release import Release

EXPLORED = "--explore"
"""The variant that is reported for what no switch turned on."""
_MOST_ATTEMPTS = 8
"""The limit for one workload. The first attempt is nearly always the last."""

IsWanted = Callable[[Pass], bool]
Attempt = Callable[[Variant, IsWanted], bool]
"""Checks the release with a variant, and keeps that pass if it is wanted."""


def explore(first: Pass, results: Results, attempt: Attempt, acceptance: Acceptance) -> None:
    """Without `--explore`, this only names what is switched off."""
    options, complaints = first.release.options, dict[int, str]()

    def is_off(off: SwitchedOff) -> bool:
        return not any(_is_on(off, each) for each in earlier_passes(results, first))

    for board in first.switchboards if options.explore else ():
        for off in filter(
            is_off, sorted(board.off, key=lambda each: len(each.keys))
        ):  # outer first
            complaints[id(off)] = _switch_on(board, off, attempt)
    left = [off for board in first.switchboards for off in board.off if is_off(off)]
    results.left_off.update(key for off in left for key in (*off.keys, EXPLORED))
    if not first.release.looks_for_switches:
        results.left_off.add("")  # any variant may be a switch
    if options.explore:
        results.variants.add(EXPLORED)
        faults = [
            switched_off.fault_of(off, options.namespace, complaints[id(off)]) for off in left
        ]
        if faults:
            leave_unchecked(results, acceptance, faults)
    elif left:
        results.add(Judged(notes=[Note(Topic.SWITCHED_OFF, str(off)) for off in left]))


def leave_unchecked(results: Results, acceptance: Acceptance, faults: Sequence[Fault]) -> None:
    collected = collect_findings(faults, BY_NAME, acceptance.of(EXPLORED))
    results.add(Judged(findings=collected.findings, used_ignores=collected.used_ignores), EXPLORED)
    results.variants.add(EXPLORED)


def earlier_passes(results: Results, done: Pass) -> list[Pass]:
    """Return the passes of the same release and cluster, under the same variant of its parent."""

    def place(release: Release) -> object:
        """An input is not split into clusters until a switch turns on a deploying object."""
        return release.parent or release.cluster or (0,)

    return [each for each in results.passes if place(each.release) == place(done.release)]


def counterpart(release: Release, varied: Sequence[Release]) -> Release:
    """Find a release among those that a variant has made anew."""
    return next((each for each in varied if each.cluster == release.cluster), varied[0])


def as_switched_on(done: Pass, variant: Variant) -> Pass:
    findings = list(map(_allowing_for_missing_values, done.judged.findings))
    notes = [*done.judged.notes, Note(Topic.SWITCHED_ON, variant.label)]
    return replace(done, judged=replace(done.judged, findings=findings, notes=notes))


def _switch_on(board: Switchboard, off: SwitchedOff, attempt: Attempt) -> str:
    """Return Helm's first complaint, if it had one."""
    complaint = ""
    for switches in itertools.islice(board.ways_to(off.branch), _MOST_ATTEMPTS):
        variant = _as_variant(board, switches)
        try:
            if attempt(variant, lambda done: _is_on(off, done)):
                break
        except RenderError as error:
            complaint = complaint or f"With {variant.label} Helm says:\n{error.helm_says}"
        except (NotHere, FetchError) as error:
            complaint = complaint or f"With {variant.label}: {error}"
    return complaint


def _is_on(off: SwitchedOff, done: Pass) -> bool:
    own = (board for board in done.switchboards if board.chart.path == off.chart.path)
    return any(off.branch.stands_for(branch) for board in own for branch in board.on)


def _as_variant(board: Switchboard, switches: Switches) -> Variant:
    """A list cannot be overridden in part, so a switch within one sets the whole list."""
    values, paths = board.changed(switches), map(up_to_first_index, switches)
    assignments = tuple(Assignment(FLAGS[-1], path, dig(values, *path)) for path in paths)
    return Variant(describe_switches(switches), switches=assignments)


def _allowing_for_missing_values(finding: Finding) -> Finding:
    """An object that is not valid may only lack what a user would set beside its switch."""
    if finding.code != Code.REJECTED or finding.severity is not Severity.ERROR:
        return finding
    fix = "It may need other values beside the switch. Give them, and check again."
    return replace(finding, severity=Severity.WARNING, incomplete=True, fix=fix)
