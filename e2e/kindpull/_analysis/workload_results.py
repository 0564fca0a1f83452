"""The report's line for each workload: its worst verdict over the release's whole life."""

from collections.abc import Container, Hashable
from dataclasses import replace

from kindpull._analysis.findings.masking import CacheMasking
from kindpull._analysis.findings.operator_not_run import describe_run
from kindpull._analysis.identities import Identities
from kindpull._analysis.outcomes import Obstacle, Outcomes, PullResult
from kindpull._analysis.wording import describe_obstacle
from kindpull._charts import argo_cd, hooks
from kindpull._objects.pods import PodTemplate
from kindpull._report.model import ContainerResult, Status, WorkloadResult, worst

_UNREACHED = PullResult(Status.NOT_TESTED, obstacle=Obstacle.CUT_SHORT)


def workload_results(
    outcomes: Outcomes, identities: Identities, accepted: Container[Hashable]
) -> list[WorkloadResult]:
    """`accepted` are the templates that may go untested."""
    masking = CacheMasking(outcomes)
    return [
        replace(
            _result(each, outcomes, masking),
            qualifier=identities.qualifier(each),
            stable_id=identities.stable_id(each),
            accepted=key in accepted,
        )
        for key, each in outcomes.templates.items()
    ]


def _result(template: PodTemplate, outcomes: Outcomes, masking: CacheMasking) -> WorkloadResult:
    owner, pods = template.owner, outcomes.pods_of(template)
    pulls = [pair for pod in pods for pair in pod.pulls.items()]
    pulls = pulls or [(container, _UNREACHED) for container in template.containers]
    statuses: dict[tuple[str, str], list[Status]] = {}
    for container, pull in pulls:
        statuses.setdefault((container.name, container.image), []).append(pull.status)
    events = hooks.events(owner) or argo_cd.own_phases(owner)
    remarks = [f"{', '.join(events)} hook"] if events else []
    remarks += ["as written"] * bool(template.path)
    remarks += ["changed by a webhook"] * template.is_mutated
    remarks += [describe_obstacle(container, pull) for container, pull in pulls if pull.obstacle]
    if not pulls:
        remarks.append("it has no container with an image")
    if run := outcomes.runs.get(template.id):
        remarks.append(describe_run(run))
    return WorkloadResult(
        kind=owner.kind,
        namespace=template.namespace,
        name=owner.name,
        source=owner.origin.label,
        status=worst([pull.status for _, pull in pulls]),
        masked_by_cache=any(map(masking.masked_by, pods)),
        containers=tuple(ContainerResult(*key, worst(each)) for key, each in statuses.items()),
        path=template.path,
        remarks=tuple(dict.fromkeys(remarks)),
    )
