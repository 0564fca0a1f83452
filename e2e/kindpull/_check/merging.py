"""Joins the passes of a release, and the releases of a repository, into one report."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from kindpull._analysis.notes import Note, Topic, paragraphs
from kindpull._check.reporting import Judged
from kindpull._report import digest
from kindpull._report.model import (
    Finding,
    ImageResult,
    ReleaseResult,
    Report,
    Status,
    Verdict,
    WorkloadResult,
    each_image_once,
)

EXPLORED = "--explore"
"""The variant of what no switch turned on."""
_OF_NO_ONE_RELEASE = (Topic.NODE_CREDENTIALS, Topic.NOT_PRIVATE, Topic.LOOKUP)


def is_of_a_switch(variant: str) -> bool:
    """As `csi.enabled=true` is. Any other is the name of a values file."""
    return "=" in variant or variant == EXPLORED


@dataclass
class ReleaseFindings:
    """A later pass adds only what the earlier ones did not show."""

    name: str
    namespace: str
    reproduce: str
    errors: list[str] = field(default_factory=list)
    is_finished: bool = False
    has_unexplored: bool = False
    has_unfollowed: bool = False
    """It deploys something from the repository that could not be checked."""
    deployed: dict[Hashable, "ReleaseFindings"] = field(default_factory=dict)
    variants: set[str] = field(default_factory=set)
    passes: list[Judged] = field(default_factory=list)
    _seen: set[Hashable] = field(default_factory=set)

    def add(self, judged: Judged, variant: str = "") -> None:
        rows = {digest.place(each): each for each in judged.workloads}
        keyed = [(f, _finding_key(f, rows.get(digest.place(f)))) for f in judged.findings]
        findings = [finding for finding, key in keyed if key not in self._seen]
        with_news = {digest.place(each) for each in findings}
        workloads = [
            each
            for place, each in rows.items()
            if place in with_news or _workload_key(each) not in self._seen
        ]
        self._seen.update(map(_workload_key, rows.values()), (key for _, key in keyed))
        self.passes.append(
            replace(
                judged,
                workloads=[replace(w, release=self.name, variant=variant) for w in workloads],
                findings=findings,
            )
        )

    def has_checked(self, variant: str) -> bool:
        """Or has seen that there is no such variant any more."""
        may_be_off = self.has_unexplored and is_of_a_switch(variant)
        return not self.errors and (variant in self.variants or not may_be_off)

    def fill(self, report: Report) -> None:
        report.workloads += (w for each in self.passes for w in each.workloads)
        report.findings += (f for each in self.passes for f in each.findings)
        report.watched_seconds += sum(each.watched_seconds for each in self.passes)

    def result(self) -> ReleaseResult:
        alone = Report("check", may_be_empty=True)
        self.fill(alone)
        verdict = alone.verdict if self.is_finished else Verdict.INCOMPLETE
        summary = digest.tally(alone) if alone.workloads or alone.findings else "no workload"
        return ReleaseResult(
            self.name,
            self.namespace,
            Verdict.ERROR if self.errors else verdict,
            summary if self.passes else "not checked",
            "\n".join(self.errors),
            self.reproduce,
        )


def fill(
    report: Report, releases: Sequence[ReleaseFindings], more: Iterable[Note], *, by_release: bool
) -> None:
    notes, images = list(more), list[ImageResult]()
    for release in releases:
        release.fill(report)
        prefix = f"{release.name}: " * by_release
        for each in release.passes:
            notes += (_of_release(n, prefix) if by_release else n for n in each.notes)
            images += (replace(i, places=tuple(prefix + p for p in i.places)) for i in each.images)
    notes += _idle_flags(releases)
    report.images, report.notes = each_image_once(images), paragraphs(notes)
    report.releases = [each.result() for each in releases] if by_release else []


def _idle_flags(releases: Sequence[ReleaseFindings]) -> list[Note]:
    """Those that changed nothing in any pass. One that was cut short might have used them."""
    if not all(each.is_finished and not each.errors for each in releases):
        return []
    flags = [pair for each in releases for one in each.passes for pair in one.flags.items()]
    used = {note for note, is_used in flags if is_used}
    return list(dict.fromkeys(note for note, _ in flags if note not in used))


def _of_release(note: Note, prefix: str) -> Note:
    if note.topic in _OF_NO_ONE_RELEASE:
        return note
    return Note(note.topic, prefix + note.subject, "these releases")


def _workload_key(workload: WorkloadResult) -> Hashable:
    images = frozenset(each.image for each in workload.containers if each.status is workload.status)
    return workload.namespace, workload.stable_id, workload.status, images


def _finding_key(finding: Finding, workload: WorkloadResult | None) -> Hashable:
    failing = _workload_key(workload) if workload and workload.status is not Status.OK else None
    return finding.code, finding.namespace, finding.stable_id, finding.cause, failing
