"""What a run found, in the shape that every report is written from."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from kindpull._host.errors import Exit
from kindpull._host.redaction import Redactor
from kindpull._objects.images import parsed


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCOMPLETE = "incomplete"
    ERROR = "error"


VERDICTS_WORST_FIRST = (Verdict.ERROR, Verdict.FAIL, Verdict.INCOMPLETE, Verdict.PASS)
EXIT_CODES = {
    Verdict.PASS: Exit.PASSED,
    Verdict.FAIL: Exit.FAILED,
    Verdict.ERROR: Exit.ENVIRONMENT,
    Verdict.INCOMPLETE: Exit.INCOMPLETE,
}


def worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=VERDICTS_WORST_FIRST.index)


class Basis(StrEnum):
    OBSERVED = "observed"
    """A real kubelet gave each verdict."""
    PREDICTED = "predicted"


class ScenarioOutcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    SKIPPED = "skipped"


class Status(StrEnum):
    OK = "ok"
    DENIED = "denied"
    NOT_TESTED = "not-tested"


WORST_FIRST = (Status.DENIED, Status.NOT_TESTED, Status.OK)


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=WORST_FIRST.index, default=Status.NOT_TESTED)


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True)
class ClusterFacts:
    name: str = ""
    kubelet_version: str = ""
    runtime: str = ""
    policy: str = ""
    api_server_version: str = ""


@dataclass(frozen=True)
class Provenance:
    started: str = ""
    """In UTC, such as `2026-01-02T03:17:00Z`."""
    commit: str = ""
    dirty: bool = False
    """A tracked file differed from that commit."""
    kindpull_version: str = ""
    architecture: str = ""


@dataclass(frozen=True, order=True)
class ChartVersion:
    name: str
    version: str


@dataclass(frozen=True)
class TimelineEntry:
    """One line of a failure's timeline: an event, a registry's answer, or a step of kindpull's."""

    time: datetime
    source: str
    """`registry`, `kindpull`, or the pod's name."""
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Evidence:
    """What a failure leaves for someone who reads it after the cluster has gone."""

    timeline: tuple[TimelineEntry, ...] = ()
    files: dict[str, str] = field(default_factory=dict)
    """File name to content, for `--artifacts`."""


@dataclass(frozen=True)
class MatrixCell:
    policy: str
    origin: str
    credentials: str
    pull_policy: str
    expected: str
    observed: str
    """`cached`, `pulled`, `denied`, `absent` or `error`, as `expected` is."""


@dataclass(frozen=True)
class ScenarioResult:
    id: str
    group: str
    outcome: ScenarioOutcome
    seconds: float = 0
    shows: str = ""
    message: str = ""
    """Why it failed, erred or was skipped."""
    reproduce: str = ""
    cell: MatrixCell | None = None
    evidence: Evidence | None = None


@dataclass(frozen=True)
class ContainerResult:
    name: str
    image: str
    status: Status


@dataclass(frozen=True)
class WorkloadResult:
    kind: str
    namespace: str
    name: str
    source: str
    """The template file, or who created it."""
    status: Status
    masked_by_cache: bool = False
    containers: tuple[ContainerResult, ...] = ()
    remarks: tuple[str, ...] = ()
    """Short notes, such as `pre-delete hook`, or why it was not tested."""
    path: str = ""
    """Where the pod spec lies within a custom resource or a ConfigMap."""
    qualifier: str = ""
    """What tells it from others of the same kind, namespace and name."""
    accepted: bool = False
    """The reason that it was not tested has been accepted."""
    stable_id: str = ""
    """What it is called within its release and namespace, from one run to the next."""
    release: str = ""
    variant: str = ""
    """The values file or the switches that bring it about, if the release's own values do not."""


class RegistryAnswer(StrEnum):
    """What an image's registry said with `--online`. Of two, the earlier one here is reported."""

    NOT_FOUND = "not-found"
    PRIVATE = "private"
    PUBLIC = "public"
    UNKNOWN = "unknown"
    OUT_OF_REACH = "out-of-reach"
    NOT_ASKED = "not-asked"


@dataclass(frozen=True)
class ImageResult:
    image: str
    status: Status
    places: tuple[str, ...]
    registry: RegistryAnswer = RegistryAnswer.NOT_ASKED


def each_image_once(images: Iterable[ImageResult]) -> list[ImageResult]:
    found: dict[str, list[ImageResult]] = {}
    for each in images:
        found.setdefault(str(parsed(each.image) or each.image), []).append(each)
    return [
        ImageResult(
            same[0].image,
            worst(each.status for each in same),
            tuple(dict.fromkeys(place for each in same for place in each.places)),
            min((each.registry for each in same), key=list(RegistryAnswer).index),
        )
        for same in found.values()
    ]


@dataclass(frozen=True)
class Edit:
    """One part of a proved fix. Its lines have no endings."""

    file: Path
    name: str
    """The file as the patch names it."""
    line: int
    """The first that is removed, or else the one that the new lines go before."""
    removed: tuple[str, ...]
    added: tuple[str, ...]
    old: bytes = b""
    new: bytes = b""
    """These two are the same lines exactly as the file has them, before and after."""


@dataclass(frozen=True)
class Place:
    file: Path
    line: int = 1


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    kind: str
    namespace: str
    name: str
    message: str
    fix: str
    source: str = ""
    """As in WorkloadResult."""
    file: Path | None = None
    """The file on disk to annotate, where there is one."""
    line: int | None = None
    ignored: bool = False
    """Accepted by `--ignore` or a baseline: listed, but of no weight in the verdict."""
    incomplete: bool = False
    """It means that something was not tested."""
    evidence: Evidence | None = None
    path: str = ""
    qualifier: str = ""
    stable_id: str = ""
    release: str = ""
    variant: str = ""
    """These five are as in WorkloadResult."""
    quotes: bool = False
    """Its message holds another program's words."""
    cause: str = ""
    """The part of its message that other objects' findings may share."""
    shared_fix: str = ""
    """The part of its fix that they may share."""
    particulars: str = ""
    """The line of its message that stands for it among those others."""
    chart: str = ""
    """The one that its fix is about."""
    images: tuple[str, ...] = ()
    """The repositories that it is about."""
    reason: str | None = None
    """The baseline's, if it is in one."""
    edits: tuple[Edit, ...] = ()
    places: tuple[Place, ...] = ()
    """For `--sarif`: where a person might mend it, the best first. Not all need exist."""


@dataclass(frozen=True)
class ReleaseResult:
    name: str
    namespace: str
    verdict: Verdict
    summary: str = ""
    error: str = ""
    """Why it could not be checked."""
    reproduce: str = ""
    counts: bool = True
    """One that only deploys others is left out of the summary."""


@dataclass
class Report:
    """Filled in as a command goes, so that an interrupted one still has something to write."""

    command: str
    """`run`, `check` or `audit`."""
    reproduce: str = ""
    """The command line that repeats it, with no credential in it."""
    cluster: ClusterFacts = field(default_factory=ClusterFacts)
    scenarios: list[ScenarioResult] = field(default_factory=list)
    workloads: list[WorkloadResult] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What kindpull set, left out or changed on the way."""
    error: str = ""
    """Why the command could not finish."""
    seconds: float = 0
    basis: Basis = Basis.OBSERVED
    images: list[ImageResult] = field(default_factory=list)
    watched_seconds: float = 0
    """How long operators were given to work."""
    releases: list[ReleaseResult] = field(default_factory=list)
    """Empty for a check of just the paths that were given."""
    answer: str = ""
    """What an audit's summary starts with."""
    question: str = ""
    """What a check's summary starts with."""
    coverage: str = ""
    """How many of several releases were judged. It stands before the question."""
    made_by_hand: list[str] = field(default_factory=list)
    """The secrets, as NAMESPACE/NAME, that a pull rests on and that kindpull cannot see."""
    notices: list[str] = field(default_factory=list)
    """The notes that ask for attention. The others are on method."""
    may_be_empty: bool = False
    """It is a part of a larger check, whose other parts may hold all the workloads."""
    provenance: Provenance = field(default_factory=Provenance)
    patch: bytes = b""
    root: Path = field(default_factory=Path.cwd)
    """The repository's, from which the patch and SARIF name each file."""
    charts: list[ChartVersion] = field(default_factory=list)
    redactor: Redactor = field(default_factory=Redactor)
    """It knows the credentials that this command has met, which no form of the report shows."""

    @property
    def verdict(self) -> Verdict:
        outcomes = {scenario.outcome for scenario in self.scenarios}
        findings = [finding for finding in self.findings if not finding.ignored]
        if self.error or ScenarioOutcome.ERROR in outcomes:
            return Verdict.ERROR
        if ScenarioOutcome.FAILED in outcomes or any(
            f.severity is Severity.ERROR for f in findings
        ):
            return Verdict.FAIL
        untested = (
            not (self.scenarios or self.workloads or self.may_be_empty)
            or ScenarioOutcome.SKIPPED in outcomes
            or any(finding.incomplete for finding in findings)
            or any(w.status is Status.NOT_TESTED and not w.accepted for w in self.workloads)
        )
        return Verdict.INCOMPLETE if untested else Verdict.PASS

    @property
    def exit_code(self) -> Exit:
        return EXIT_CODES[self.verdict]
