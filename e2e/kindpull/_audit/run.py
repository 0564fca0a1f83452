"""One audit, from a cluster or its dumps to the report."""

from collections.abc import Iterable, Iterator, Sequence

from kindpull._analysis.baseline import BaselineKey
from kindpull._analysis.baseline_files import BaselineFiles
from kindpull._analysis.findings.collect import collect_findings
from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.identities import BY_NAME
from kindpull._analysis.idle_flags import ignore_flags
from kindpull._analysis.notes import paragraphs
from kindpull._analysis.wording import listing
from kindpull._audit.answer import answer
from kindpull._audit.dumps import read_dumps
from kindpull._audit.faults import FaultWriter, empty_fault, unread_fault
from kindpull._audit.limits import notes_on
from kindpull._audit.population import Population
from kindpull._audit.prospects import Fate, Forecast, Prospect
from kindpull._audit.workloads import LiveWorkload, live_workloads
from kindpull._config.codes import Ignore
from kindpull._config.options import AuditOptions
from kindpull._host.errors import UsageError
from kindpull._host.text import label
from kindpull._objects.resources import Origin, Ref, Resource, stub
from kindpull._report.model import (
    ClusterFacts,
    ContainerResult,
    Finding,
    ImageResult,
    Report,
    Status,
    WorkloadResult,
    each_image_once,
)


def run_audit(options: AuditOptions, timeout: float, report: Report) -> None:
    baselines = BaselineFiles("audit", [options.baseline], options.write_baseline)
    population = _read(options, timeout, report)
    forecast, used_ignores = Forecast(population, options), set[Ignore]()
    writer = FaultWriter(population, forecast, options.policy)

    def findings(faults: Iterable[Fault], release: str) -> list[Finding]:
        acceptance = baselines.acceptance(release, options.ignores, options.baseline)
        collected = collect_findings(faults, BY_NAME, acceptance)
        used_ignores.update(collected.used_ignores)
        return collected.findings

    def was_read(key: BaselineKey, _variant: str) -> bool:
        return options.covers(key.namespace) and not population.unread.keys() & {"", key.namespace}

    judged: dict[Ref, list[Prospect]] = {}
    for each in (w for w in live_workloads(population) if options.covers(w.ref.namespace)):
        prospects = judged[each.ref] = forecast.of(each)
        subject = _subject(each.ref, each.release and f"Helm release {each.release}")
        own = findings(writer.faults(subject, prospects), each.release)
        report.findings += own
        report.workloads.append(_result(each, subject, prospects, own))
    for namespace, resources in population.unread.items():
        subject = _subject(Ref("Namespace", namespace, namespace or "*"), "")
        report.findings += findings([unread_fault(subject, resources)], "")
    empty = {*options.namespaces} - {each.namespace for each in judged} - {*population.unread}
    for namespace in sorted(empty):
        subject = _subject(Ref("Namespace", namespace, namespace), "")
        report.findings += findings([empty_fault(subject)], "")
    if options.write_baseline:
        _refuse_doubtful_baseline(forecast, judged.values())
    report.images = each_image_once(_images(report.workloads))
    idle = (
        note for note, is_used in ignore_flags(options.ignores, used_ignores).items() if not is_used
    )
    notes = [*notes_on(population, forecast, judged, options), *idle]
    report.notes = paragraphs([*notes, *baselines.settle(report.findings, was_read)])
    fates = {ref: own[0].fate if own else Fate.FINE for ref, own in judged.items()}
    report.answer = answer(fates, is_whole=not (population.unread or empty))


def _refuse_doubtful_baseline(forecast: Forecast, judged: Iterable[Sequence[Prospect]]) -> None:
    """It would lose the entries of the registry that was meant, and accept the doubts for good."""
    globs = forecast.privacy.unmatched
    if globs and any(each.fate is Fate.MAYBE_PRIVATE for own in judged for each in own):
        raise UsageError(
            f"No image matches --private {listing(globs)}, so the baseline was not written.",
            "Correct or remove it, or name the public images with --public.",
        )


def _read(options: AuditOptions, timeout: float, report: Report) -> Population:
    if options.dumps:
        report.cluster = ClusterFacts(", ".join(map(label, options.dumps)), policy=options.policy)
        return read_dumps(options.dumps)
    from kindpull._audit.live.listing import read_cluster  # a dump needs no client

    return read_cluster(options, timeout, report)


def _subject(ref: Ref, source: str) -> Resource:
    return Resource(stub("v1", ref.kind, ref.name), Origin(source), ref.namespace)


def _result(
    workload: LiveWorkload,
    subject: Resource,
    prospects: Sequence[Prospect],
    findings: Sequence[Finding],
) -> WorkloadResult:
    """`prospects` come gravest first."""
    statuses: dict[tuple[str, str], Status] = {}
    for each in prospects:
        statuses.setdefault((each.container.name, each.container.image), each.fate.status)
    denied = [each for each in prospects if each.fate.status is Status.DENIED]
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


def _images(workloads: Iterable[WorkloadResult]) -> Iterator[ImageResult]:
    for each in workloads:
        place = (f"{each.namespace}/{each.kind}/{each.name}",)
        yield from (ImageResult(own.image, own.status, place) for own in each.containers)
