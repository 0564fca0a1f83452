"""Turns the record of a check into the report's workloads, findings and notes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from kindpull._check import hooks
from kindpull._check.findings import (
    dangling,
    denied,
    not_propagated,
    operator_not_run,
    priority_outlier,
    rejected,
    stale,
    unknown_field,
)
from kindpull._check.findings.advice import Advisor
from kindpull._check.findings.masking import masked_by
from kindpull._check.options import Options
from kindpull._check.release import Release
from kindpull._check.resources import Ref, Resource
from kindpull._check.trial.record import Probed, Pull, Record
from kindpull._check.workloads import Container, containers, pod_spec
from kindpull._report.model import (
    ContainerResult,
    Finding,
    Report,
    Severity,
    Status,
    WorkloadResult,
)

_WORST_FIRST = (Status.DENIED, Status.NOT_TESTED, Status.OK)


def fill(
    report: Report, record: Record, release: Release, options: Options, *, whole: bool
) -> None:
    """`whole` is false for a check that was cut short."""
    probes: defaultdict[Ref, list[Probed]] = defaultdict(list)
    for probed in record.probes:
        probes[probed.workload.ref].append(probed)
    report.workloads = [_result(w, probes[ref], record) for ref, w in record.workloads.items()]

    # An object can meet the same fault at several points of the release's life.
    distinct: dict[object, Finding] = {}
    for each in _findings(record, release, Advisor(release, options, record, ask=whole)):
        distinct.setdefault((each.code, each.severity, each.kind, each.namespace, each.name), each)
    report.findings = [
        replace(each, ignored=any(ignore.accepts(each) for ignore in options.ignores))
        for each in sorted(distinct.values(), key=lambda f: list(Severity).index(f.severity))
    ]

    idle = [i for i in options.ignores if whole and not any(map(i.accepts, report.findings))]
    asides = record.asides | {"Matched no finding": [f"--ignore {ignore}" for ignore in idle]}
    for sentence, things in asides.items():
        if things:
            report.notes.append(f"{sentence}:\n" + "\n".join(dict.fromkeys(things)))


def _findings(record: Record, release: Release, advisor: Advisor) -> Iterator[Finding]:
    yield from denied.find(record, advisor)
    yield from stale.find(record)
    yield from rejected.find(record, advisor)
    yield from unknown_field.find(record, [*release.definitions, *record.resources])
    yield from operator_not_run.find(record)
    yield from priority_outlier.find(record)
    yield from not_propagated.find(record, release.values.tree if release.charts else None)
    yield from dangling.find(record)


def _result(workload: Resource, probes: list[Probed], record: Record) -> WorkloadResult:
    pulls = [pull for probed in probes for pull in probed.pulls] or [
        Pull(each, Status.NOT_TESTED, obstacle="the check ended first")
        for each in containers(pod_spec(workload))
    ]
    statuses: defaultdict[Container, list[Status]] = defaultdict(list)
    for pull in pulls:
        statuses[pull.container].append(pull.status)
    remarks = [f"{', '.join(events)} hook"] if (events := hooks.events(workload)) else []
    remarks += [pull.obstacle for pull in pulls if pull.obstacle]
    if not pulls:
        remarks.append("it has no container with an image")
    if trouble := record.troubles.get(workload.ref):
        remarks.append(trouble.what.partition(" (")[0])
    elif workload.ref in record.started:
        remarks.append("really run")
    return WorkloadResult(
        kind=workload.kind,
        namespace=workload.namespace,
        name=workload.name,
        source=workload.origin.label,
        status=_worst([pull.status for pull in pulls]),
        masked_by_cache=any(masked_by(probed, record) for probed in probes),
        containers=tuple(ContainerResult(c.name, c.image, _worst(s)) for c, s in statuses.items()),
        remarks=tuple(dict.fromkeys(remarks)),
    )


def _worst(statuses: list[Status]) -> Status:
    return min(statuses, key=_WORST_FIRST.index, default=Status.NOT_TESTED)
