"""Runs one audit: it reads a cluster or its dumps, judges each workload and fills the report."""

import contextlib
import gc
from collections.abc import Iterable, Iterator, Sequence

from kindpull._analysis.baseline import BaselineKey
from kindpull._analysis.baseline_files import BaselineFiles
from kindpull._analysis.findings.collect import collect_findings
from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.identities import BY_NAME
from kindpull._analysis.notes import paragraphs
from kindpull._analysis.registry_verdict import registry_answer
from kindpull._analysis.wording import listing
from kindpull._asking.registries import Answer, Registries
from kindpull._audit.auditor import Auditor
from kindpull._audit.dumps import read_dumps
from kindpull._audit.faults import FaultWriter, empty_namespace_fault, forbidden_fault
from kindpull._audit.online import OnlinePulls
from kindpull._audit.snapshot import ClusterSnapshot
from kindpull._audit.summary import audit_notes, headline
from kindpull._audit.verdicts import ContainerVerdict, Reason
from kindpull._audit.workloads import LiveWorkload
from kindpull._config.codes import Ignore
from kindpull._config.options import AuditOptions
from kindpull._host.errors import InfrastructureError, UsageError
from kindpull._host.text import label
from kindpull._objects.resources import Origin, Ref, Resource, stub
from kindpull._report.model import (
    ClusterFacts,
    ContainerResult,
    Finding,
    ImageResult,
    RegistryAnswer,
    Report,
    Status,
    WorkloadResult,
    each_image_once,
)


def run_audit(options: AuditOptions, timeout: float, report: Report) -> None:
    pause = _gc_paused() if options.dumps else contextlib.nullcontext()
    with pause, contextlib.suppress(MemoryError):  # what was read is freed only with the error
        return _audit(options, timeout, report)
    report.findings, report.workloads = [], []
    what = listing(map(label, options.dumps)) if options.dumps else "the cluster"
    raise InfrastructureError(
        f"There is not enough memory to audit {what}.",
        "A dump takes twice its size. Give it to --from as several files, such as one for each "
        "namespace, or audit the cluster itself, which takes far less."
        if options.dumps
        else "Audit fewer namespaces at a time, with -n.",
    )


def _audit(options: AuditOptions, timeout: float, report: Report) -> None:
    baselines = BaselineFiles("audit", [options.baseline], options.write_baseline)
    snapshot = _read_snapshot(options, timeout, report)
    registries = Registries(timeout) if options.online else None
    auditor, used_ignores = Auditor(snapshot, options, registries), set[Ignore]()

    def findings(faults: Iterable[Fault], release: str) -> list[Finding]:
        acceptance = baselines.acceptance(release, options.ignores, options.baseline)
        collected = collect_findings(faults, BY_NAME, acceptance)
        used_ignores.update(collected.used_ignores)
        return collected.findings

    def was_read(key: BaselineKey, _variant: str) -> bool:
        return options.covers(key.namespace) and not snapshot.forbidden.keys() & {"", key.namespace}

    judged: dict[Ref, list[ContainerVerdict]] = {}
    for each in auditor.workloads:
        verdicts = judged[each.ref] = auditor.judge(each)
        subject = _subject(each.ref, each.release and f"Helm release {each.release}")
        own = findings(FaultWriter(auditor, subject).faults(verdicts), each.release)
        report.findings += own
        report.workloads.append(_workload_result(each, subject, verdicts, own))
    for namespace, resources in snapshot.forbidden.items():
        subject = _subject(Ref("Namespace", namespace, namespace or "*"), "")
        report.findings += findings([forbidden_fault(subject, resources)], "")
    empty = {*options.namespaces} - {each.namespace for each in judged} - {*snapshot.forbidden}
    for namespace in sorted(empty):
        subject = _subject(Ref("Namespace", namespace, namespace), "")
        report.findings += findings([empty_namespace_fault(subject)], "")
    verdicts = [each for own in judged.values() for each in own]
    if options.write_baseline:
        _require_matching_globs(auditor, verdicts)
    report.images = each_image_once(_image_results(report.workloads, auditor.online, verdicts))
    notes = list(audit_notes(auditor, verdicts, options, used_ignores))
    report.notes = paragraphs([*notes, *baselines.settle(report.findings, was_read)])
    reasons = {ref: own[0].reason if own else Reason.OK for ref, own in judged.items()}
    report.answer = headline(reasons, is_complete=not (snapshot.forbidden or empty))


@contextlib.contextmanager
def _gc_paused() -> Iterator[None]:
    """Pause garbage collection, which takes a fifth of a large audit and frees next to nothing."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _require_matching_globs(auditor: Auditor, verdicts: Iterable[ContainerVerdict]) -> None:
    """Refuse to write a baseline under a misspelt --private, which would drop real entries."""
    globs = auditor.privacy.unused_globs
    if globs and any(each.reason is Reason.MAYBE_PRIVATE for each in verdicts):
        raise UsageError(
            f"No image matches --private {listing(globs)}, so the baseline was not written.",
            "Correct or remove it, or name the public images with --public.",
        )


def _read_snapshot(options: AuditOptions, timeout: float, report: Report) -> ClusterSnapshot:
    if options.dumps:
        report.cluster = ClusterFacts(", ".join(map(label, options.dumps)), policy=options.policy)
        return read_dumps(options.dumps)
    from kindpull._audit.live.listing import read_cluster  # a dump needs no client

    return read_cluster(options, timeout, report)


def _subject(ref: Ref, source: str) -> Resource:
    return Resource(stub("v1", ref.kind, ref.name), Origin(source), ref.namespace)


def _workload_result(
    workload: LiveWorkload,
    subject: Resource,
    verdicts: Sequence[ContainerVerdict],
    findings: Sequence[Finding],
) -> WorkloadResult:
    """Sum up a workload from its verdicts, which must come most severe first."""
    statuses: dict[tuple[str, str], Status] = {}
    for each in verdicts:
        statuses.setdefault((each.container.name, each.container.image), each.reason.status)
    denied = [each for each in verdicts if each.reason.status is Status.DENIED]
    return WorkloadResult(
        kind=subject.kind,
        namespace=subject.namespace,
        name=subject.name,
        source=subject.origin.label,
        status=next(iter(statuses.values()), Status.OK),
        masked_by_cache=bool(denied) and all(each.works_today for each in denied),
        containers=tuple(ContainerResult(*key, status) for key, status in statuses.items()),
        remarks=() if workload.has_pods else ("no pod now",),
        accepted=all(each.ignored for each in findings if each.incomplete),
        release=workload.release,
    )


def _image_results(
    workloads: Iterable[WorkloadResult], online: OnlinePulls, verdicts: Iterable[ContainerVerdict]
) -> Iterator[ImageResult]:
    missing = {each.container.image for each in verdicts if each.asked.answer is Answer.NOT_FOUND}
    answers = {
        e: registry_answer(online.privacy, e, is_missing=e in missing) for e in online.images
    }
    for each in workloads:
        place = (f"{each.namespace}/{each.kind}/{each.name}",)
        for own in each.containers:
            answer = answers.get(own.image, RegistryAnswer.NOT_ASKED)
            yield ImageResult(own.image, own.status, place, answer)
