"""The counts, headings and lists that more than one form of a report shows."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC

from kindpull._config.reproduce import keeping_the_fault
from kindpull._report.cleaning import one_line
from kindpull._report.model import (
    VERDICTS_WORST_FIRST,
    WORST_FIRST,
    Basis,
    Evidence,
    Finding,
    RegistryAnswer,
    ReleaseResult,
    Report,
    ScenarioOutcome,
    ScenarioResult,
    Severity,
    Status,
    TimelineEntry,
    Verdict,
    WorkloadResult,
)

BROKEN = (ScenarioOutcome.FAILED, ScenarioOutcome.ERROR)
MASKED = "hidden by the node's cache"
_MOST_NAMES = 8
_OF_IMAGES = ("ok", "denied", "not-checked")


@dataclass(frozen=True)
class Group:
    name: str
    scenarios: tuple[ScenarioResult, ...]

    def count(self, outcome: ScenarioOutcome) -> int:
        return sum(scenario.outcome is outcome for scenario in self.scenarios)

    @property
    def tone(self) -> str:
        if any(map(self.count, BROKEN)):
            return "bad"
        return "warn" if self.count(ScenarioOutcome.SKIPPED) else "ok"

    @property
    def seconds(self) -> float:
        return sum(scenario.seconds for scenario in self.scenarios)


@dataclass(frozen=True)
class Entry:
    """A broken scenario or release, or a finding, as a reader meets it."""

    key: str
    """The scenario's id, or the finding's code and object."""
    label: str
    tone: str
    """`bad`, `warn` or `quiet`."""
    title: str
    details: tuple[str, ...]
    message: str
    reproduce: str
    evidence: Evidence | None
    finding: Finding | None = None
    release: str = ""
    denied_images: tuple[str, ...] = ()

    @property
    def is_failure(self) -> bool:
        """Whether it kept the run from passing."""
        found = self.finding
        return self.tone == "bad" or bool(found and found.incomplete and not found.ignored)

    @property
    def heading(self) -> str:
        return "  ".join(one_line(part) for part in (self.label, self.title, *self.details))

    @property
    def body(self) -> str:
        fix = f"Fix: {self.finding.fix}" if self.finding and self.finding.fix else ""
        reason = f"Reason: {self.finding.reason}" if self.finding and self.finding.reason else ""
        return "\n".join(filter(None, (self.message.rstrip(), fix, reason)))

    @property
    def timeline(self) -> list[TimelineEntry]:
        moments = self.evidence.timeline if self.evidence else ()
        return sorted(moments, key=lambda moment: moment.time.timestamp())


def groups(report: Report) -> list[Group]:
    members: dict[str, list[ScenarioResult]] = {}
    for scenario in report.scenarios:
        members.setdefault(scenario.group, []).append(scenario)
    return [Group(name, tuple(scenarios)) for name, scenarios in members.items()]


def identity(item: WorkloadResult | Finding) -> tuple[str, ...]:
    return item.release, item.variant, *place(item)


def place(item: WorkloadResult | Finding) -> tuple[str, str, str, str]:
    """Within one pass over one release."""
    return item.kind, item.namespace, item.name, item.qualifier


def failures_first(workloads: Iterable[WorkloadResult]) -> list[WorkloadResult]:
    return sorted(workloads, key=lambda each: WORST_FIRST.index(each.status))


def releases_by_verdict(report: Report) -> list[ReleaseResult]:
    return sorted(report.releases, key=lambda each: VERDICTS_WORST_FIRST.index(each.verdict))


def object_name(item: WorkloadResult | Finding) -> str:
    return "/".join(filter(None, (item.kind, item.name)))


def remarks(workload: WorkloadResult) -> str:
    at, variant = (
        workload.path and f"at {workload.path}",
        workload.variant and f"with {workload.variant}",
    )
    return ", ".join(
        filter(None, (at, variant, *workload.remarks, MASKED * workload.masked_by_cache))
    )


def entries(report: Report) -> list[Entry]:
    """Broken scenarios and releases in the order run, then findings, gravest first."""
    workloads = {identity(workload): workload for workload in report.workloads}
    namespaces = {w.namespace for w in report.workloads} | {f.namespace for f in report.findings}
    has_several = len(namespaces - {""}) > 1 or bool(report.answer)
    findings = sorted(
        report.findings,
        key=lambda f: (f.ignored, list(Severity).index(f.severity), not f.incomplete),
    )
    return [
        *(scenario_entry(s, report) for s in report.scenarios if s.outcome in BROKEN),
        *(release_entry(each) for each in report.releases if each.error),
        *(_finding_entry(f, workloads.get(identity(f)), report, has_several) for f in findings),
    ]


def scenario_entry(scenario: ScenarioResult, report: Report) -> Entry:
    return Entry(
        key=scenario.id,
        label=scenario.outcome.upper(),
        tone="bad",
        title=scenario.id,
        details=(),
        message=scenario.message,
        reproduce=scenario.reproduce or report.reproduce,
        evidence=scenario.evidence,
    )


def release_entry(release: ReleaseResult) -> Entry:
    return Entry(
        key=f"release/{release.namespace}/{release.name}",
        label="ERROR",
        tone="bad",
        title=f"Release {release.name}",
        details=(),
        message=release.error,
        reproduce=release.reproduce,
        evidence=None,
        release=release.name,
    )


def _finding_entry(
    finding: Finding, workload: WorkloadResult | None, report: Report, with_namespace: bool
) -> Entry:
    label = finding.severity.upper()
    tone = {Severity.ERROR: "bad", Severity.WARNING: "warn"}.get(finding.severity, "quiet")
    if finding.ignored:
        label, tone = "IGNORED", "quiet"
    elif tone == "bad" and workload and workload.status is Status.DENIED:
        label = "DENIED"
    source = finding.source or (workload.source if workload else "")
    namespace = f"in {finding.namespace}" if with_namespace and finding.namespace else ""
    # The message of an incomplete finding says what these remarks would.
    remarks = workload.remarks if workload and not finding.incomplete else ()
    aside = f"({', '.join(remarks)})" if remarks else ""
    release = next((each for each in report.releases if each.name == finding.release), None)
    name, variant = release.name if release else "", finding.variant and f"with {finding.variant}"
    containers = workload.containers if workload else ()
    reproduce = release.reproduce if release else report.reproduce
    is_denied = report.command == "check" and workload and workload.status is Status.DENIED
    return Entry(
        key="/".join(filter(None, (name, finding.code, *place(finding), finding.variant))),
        label=label,
        tone=tone,
        title=object_name(finding) + (finding.path and f" at {finding.path}"),
        details=tuple(
            filter(
                None,
                (name and f"of {name}", namespace, source, aside, variant, f"[{finding.code}]"),
            )
        ),
        message=finding.message,
        reproduce=keeping_the_fault(reproduce) if is_denied and reproduce else reproduce,
        evidence=finding.evidence,
        finding=finding,
        release=name,
        denied_images=tuple(
            dict.fromkeys(c.image for c in containers if c.status is Status.DENIED)
        ),
    )


def opening(report: Report) -> list[str]:
    return list(filter(None, (report.coverage, report.answer or report.question)))


def tally(report: Report) -> str:
    """Such as `3 workloads: 2 ok, 1 denied; 1 finding: 1 error; 2 images: 1 ok, 1 denied`."""
    counted = {
        "release": _counts((each.verdict for each in report.releases if each.counts), Verdict),
        "scenario": _counts((s.outcome for s in report.scenarios), ScenarioOutcome),
        "workload": _counts((w.status for w in report.workloads), Status),
        "finding": _counts(
            ("ignored" if f.ignored else f.severity for f in report.findings),
            (*Severity, "ignored"),
        ),
        "image": _counts(
            (i.status.replace("tested", "checked") for i in report.images), _OF_IMAGES
        ),
    }
    parts = [
        f"{many(sum(counts.values()), noun)}: {', '.join(many(n, w) for w, n in counts.items())}"
        for noun, counts in counted.items()
        if counts
    ]
    if by_hand := report.made_by_hand:
        more = f" and {len(by_hand) - _MOST_NAMES} more" * (len(by_hand) > _MOST_NAMES)
        parts.append(f"made by hand: {', '.join(by_hand[:_MOST_NAMES])}{more}")
    return "; ".join(parts) or "nothing was tested"


def _counts(words: Iterable[str], order: Iterable[str]) -> dict[str, int]:
    counts = Counter(words)
    return {word.replace("-", " "): counts[word] for word in order if counts[word]}


def many(count: int, word: str) -> str:
    is_noun = word in (
        "scenario",
        "run",
        "release",
        "namespace",
        "workload",
        "finding",
        "image",
        *Severity,
    )
    return f"{count} {word}{'s' if is_noun and count != 1 else ''}"


def verdict(report: Report) -> str:
    return f"{report.verdict} (predicted)" if report.basis is Basis.PREDICTED else report.verdict


def describe_basis(report: Report) -> str:
    """Who gave the verdicts."""
    cluster = report.cluster
    if report.command == "audit":
        source = f"Predicted from the kubelet's rules and {cluster.name}, under {cluster.policy}."
        was_asked = any(each.registry is not RegistryAnswer.NOT_ASKED for each in report.images)
        registries = "The registries were asked too." if was_asked else "No registry was asked."
        return one_line(f"{source} {registries}") if cluster.name else ""
    if report.basis is Basis.PREDICTED:
        return "Predicted from the kubelet's rules: no cluster was asked."
    if not cluster.kubelet_version:
        return ""
    policy = cluster.policy and f"policy {cluster.policy}"
    server = cluster.api_server_version and f"API server {cluster.api_server_version}"
    facts = filter(None, (f"kubelet {cluster.kubelet_version}", server, cluster.runtime, policy))
    return one_line(f"Cluster {cluster.name}: {', '.join(facts)}")


def provenance(report: Report) -> dict[str, str]:
    """The facts of a page's header that are known, each by its heading."""
    facts = {
        "Started": _started(report),
        "Commit": commit(report),
        "Chart": charts(report),
        "kindpull": report.provenance.kindpull_version,
    }
    return {term: fact for term, fact in facts.items() if fact}


def _started(report: Report) -> str:
    return re.sub(r"T(\d\d:\d\d):\d\dZ$", r" \1 UTC", report.provenance.started)


def commit(report: Report) -> str:
    return report.provenance.commit[:12] + " (dirty)" * report.provenance.dirty


def charts(report: Report) -> str:
    named = [f"{each.name} {each.version}".strip() for each in report.charts]
    more = f" and {len(named) - _MOST_NAMES} more" * (len(named) > _MOST_NAMES)
    return ", ".join(named[:_MOST_NAMES]) + more


def clock(moment: TimelineEntry) -> str:
    return f"{moment.time.astimezone(UTC):%H:%M:%S}"


def timeline_text(entry: Entry) -> str:
    width = max((len(moment.source) for moment in entry.timeline), default=0)
    return "\n".join(
        f"{moment.time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ} {'!' if moment.warning else ' '} "
        f"{one_line(moment.source):{width}}  {one_line(moment.text)}"
        for moment in entry.timeline
    )
