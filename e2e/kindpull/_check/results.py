"""Joins the passes of a release, and the releases of a repository, into one report."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from kindpull._analysis.idle_flags import idle_flags
from kindpull._analysis.notes import Note, Topic, notices, paragraphs
from kindpull._check.one_pass import Pass
from kindpull._check.reporting import Judged
from kindpull._config.options import Options
from kindpull._objects.images import parsed
from kindpull._report import digest
from kindpull._report.model import (
    ChartVersion,
    Finding,
    ImageResult,
    ReleaseResult,
    Report,
    Severity,
    Status,
    Verdict,
    WorkloadResult,
    each_image_once,
    worst_verdict,
)
from kindpull._sources.gaps import Gap, Reason
from kindpull._sources.release import Contents, Release

_QUESTIONS = {
    frozenset([True]): "Can a user give every pod a pull secret? kindpull set the chart's keys.",
    frozenset([False]): "Will every pod pull, as this is written? kindpull set no value.",
    frozenset([True, False]): (
        "Will every deployment pull as it is written, and can a user of each bare chart give "
        "every pod a pull secret?"
    ),
}
"""By whether the keys of each release were set."""
_OF_NO_ONE_RELEASE = (
    *(Topic.NODE_CREDENTIALS, Topic.NOT_PRIVATE, Topic.LOOKUP, Topic.UPGRADED),
    *(Topic.ASKED, Topic.NO_REPLY, Topic.OUT_OF_REACH, Topic.NOT_TRIED),
)


@dataclass
class Results:
    """What the passes of one release found. A later pass adds only what is new."""

    name: str
    options: Options
    reproduce: str
    errors: list[str] = field(default_factory=list)
    is_finished: bool = False
    left_off: set[str] = field(default_factory=set)
    """The keys of each switch that was left off, and the variants that did not render."""
    gap: Gap | None = None
    """Why it, or one form of it, is not checked."""
    variants: set[str] = field(default_factory=set)
    passes: list[Pass] = field(default_factory=list)
    """Those that ran to their end."""
    parts: list[Judged] = field(default_factory=list)
    _seen: set[Hashable] = field(default_factory=set)
    _inputs: list[object] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return [each for part in self.parts for each in part.findings]

    @property
    def workloads(self) -> list[WorkloadResult]:
        return [each for part in self.parts for each in part.workloads]

    @property
    def images(self) -> set[str]:
        return {each.image for part in self.parts for each in part.images if parsed(each.image)}

    @property
    def left_public(self) -> set[str]:
        """The repositories that count as public only because `--private` does not match them."""
        return {each for part in self.parts for each in part.left_public}

    @property
    def made_by_hand(self) -> set[str]:
        return {f"{e.namespace}/{e.name}" for part in self.parts for e in part.made_by_hand}

    def is_new(self, release: Release, contents: Contents) -> bool:
        """Remember this form of the release, and tell whether it differs from each earlier one."""
        objects = [each.body for each in (*contents.manifests, *contents.dependencies)]
        form = (
            release.options,
            release.deployer,
            release.rendering,
            [each.chart.path for each in contents.charts],
            objects,
        )
        self._inputs += [form] * (is_new := form not in self._inputs)
        return is_new

    def keep(self, done: Pass) -> None:
        self.add(done.judged, done.release.variant)
        self.variants.add(done.release.variant)
        self.passes.append(done)

    def has_checked(self, variant: str) -> bool:
        """A variant that was not met is gone, unless it may be a switch that was left off."""
        may_be_off = any(each in variant for each in self.left_off)
        return not (self.errors or self.gap) and (variant in self.variants or not may_be_off)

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
        self.parts.append(
            replace(
                judged,
                workloads=[replace(w, release=self.name, variant=variant) for w in workloads],
                findings=findings,
            )
        )

    def add_to(self, report: Report) -> None:
        report.workloads += self.workloads
        report.findings += self.findings
        report.watched_seconds += sum(each.watched_seconds for each in self.parts)

    def result(self) -> ReleaseResult:
        alone = Report("check", may_be_empty=True, made_by_hand=sorted(self.made_by_hand))
        self.add_to(alone)
        verdict = alone.verdict if self.is_finished else Verdict.INCOMPLETE
        if self.gap:
            verdict = worst_verdict([verdict, Verdict.INCOMPLETE])
        summary = digest.tally(alone) if alone.workloads or alone.findings else "no workload"
        return ReleaseResult(
            self.name,
            self.options.namespace,
            Verdict.ERROR if self.errors else verdict,
            summary if self.passes or (self.parts and not self.gap) else self._why_not_checked,
            "\n".join(self.errors),
            self.reproduce,
            self.counts,
        )

    @property
    def counts(self) -> bool:
        """A release that only deploys others, or holds no workload, is not counted."""
        has_failed = any(each.severity is Severity.ERROR for each in self.findings)
        return bool(self.workloads or self.gap or self.errors or has_failed)

    @property
    def _why_not_checked(self) -> str:
        return f"not checked: it {self.gap.reason.value[0]}" if self.gap else "not checked"


def report_an_idle_rotation(releases: Sequence[Results]) -> None:
    """A release with no private image is no fault, unless no release has one."""
    if not any(part.has_rotated_any for each in releases for part in each.parts):
        idle = ((each, part.if_none_rotated) for each in releases for part in each.parts)
        for release, part in [(each, part) for each, part in idle if part][:1]:
            release.add(part)


def fill_report(
    report: Report, releases: Sequence[Results], more: Iterable[Note], *, is_a_project: bool
) -> None:
    by_release = is_a_project or len(releases) > 1 or any(each.errors for each in releases)
    notes, images = list(more), list[ImageResult]()
    for release in releases:
        release.add_to(report)
        prefix = f"{release.name}: " * by_release
        for each in release.parts:
            notes += (_of_release(n, prefix) if by_release else n for n in each.notes)
            images += (replace(i, places=tuple(prefix + p for p in i.places)) for i in each.images)
    # A release that was cut short might have used a flag.
    if all(each.is_finished and not each.errors for each in releases):
        notes += _idle_flags(releases)
    shown = (i for each in releases for part in each.parts for i in part.images_outside_secrets)
    report.redactor.spare(filter(parsed, shown))
    report.images, report.notes = each_image_once(images), paragraphs(notes)
    report.notices = notices(notes)
    passes = [one.release for each in releases for one in each.passes]
    charts = (chart.chart.parts[0] for each in passes for chart in each.contents.charts)
    report.charts = sorted({ChartVersion(each.name, each.version) for each in charts})
    passes = [each for each in passes if each.contents.inventory.templates] or passes
    report.question = _QUESTIONS.get(frozenset(each.sets_keys for each in passes), "")
    if old := dict.fromkeys(str(e) for each in releases for e in each.options.upgrade_from):
        report.question += f" It is judged as an upgrade from {', '.join(old)}." * bool(passes)
    if any(part.has_rotated_any for each in releases for part in each.parts):
        report.question += " Its secrets were then rotated."
    report.made_by_hand = sorted({name for each in releases for name in each.made_by_hand})
    report.releases = [each.result() for each in releases] if by_release else []
    report.coverage = _coverage(releases) if by_release else ""


def _coverage(releases: Sequence[Results]) -> str:
    counted = [each for each in releases if each.counts]
    reasons = Counter(
        each.gap.reason if each.gap else Reason.DOES_NOT_RENDER
        for each in counted
        if each.gap or each.errors
    )
    judged = f"{len(counted) - reasons.total()} of {digest.many(len(counted), 'release')} judged"
    rest = (f"{count} {reason.value[count > 1]}" for reason, count in reasons.most_common())
    return "; ".join([judged, *rest]) + "." if counted else ""


def _idle_flags(releases: Sequence[Results]) -> Iterator[Note]:
    parts = [part for each in releases for part in each.parts]
    images = {image for each in releases for image in each.images}
    ignores = {each for part in parts for each in part.used_ignores}
    with_real_runs = images.union(*(part.images_run for part in parts))
    for options in (each.options for each in releases):
        yield from idle_flags(options, images, ignores)
        idle = (each for each in options.images if not any(map(each.matches, with_real_runs)))
        yield from (Note(Topic.IDLE_FLAG, f"--image {each.name}") for each in idle)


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
