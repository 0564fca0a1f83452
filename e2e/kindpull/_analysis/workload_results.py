"""The report's line for each workload: its worst verdict over the release's whole life."""

from kindpull._analysis.findings.masking import CacheMasking
from kindpull._analysis.findings.operator_not_run import describe_run
from kindpull._analysis.outcomes import Obstacle, Outcomes, PullResult
from kindpull._charts import hooks
from kindpull._objects.pods import PodTemplate
from kindpull._report.model import ContainerResult, Status, WorkloadResult

_WORST_FIRST = (Status.DENIED, Status.NOT_TESTED, Status.OK)
_OBSTACLES = {
    Obstacle.INVALID_IMAGE: "the image name {image!r} is not valid",
    Obstacle.INVALID_POLICY: "the pull policy is not valid",
    Obstacle.INVALID_NAMESPACE: "its namespace's name is not valid",
    Obstacle.MISSHAPEN_SECRETS: "its imagePullSecrets have the wrong shape",
    Obstacle.ABSENT_ACCOUNT: "its ServiceAccount is absent",
    Obstacle.UNLISTED_SECRET: "its ServiceAccount does not allow its secrets",
    Obstacle.POD_REFUSED: "its pod is refused: {detail}",
    Obstacle.NEVER_PULLED: "its pull policy is Never, and no other pod brings the image",
    Obstacle.CUT_SHORT: "the check ended first",
}
_UNREACHED = PullResult(Status.NOT_TESTED, obstacle=Obstacle.CUT_SHORT)


def workload_results(outcomes: Outcomes) -> list[WorkloadResult]:
    masking = CacheMasking(outcomes)
    return [_result(each, outcomes, masking) for each in outcomes.templates.values()]


def _result(template: PodTemplate, outcomes: Outcomes, masking: CacheMasking) -> WorkloadResult:
    owner, pods = template.owner, outcomes.pods_of(template)
    pulls = [pair for pod in pods for pair in pod.pulls.items()]
    pulls = pulls or [(container, _UNREACHED) for container in template.containers]
    statuses: dict[tuple[str, str], list[Status]] = {}
    for container, pull in pulls:
        statuses.setdefault((container.name, container.image), []).append(pull.status)
    remarks = [f"{', '.join(events)} hook"] if (events := hooks.events(owner)) else []
    remarks += [
        _OBSTACLES[pull.obstacle].format(image=container.image, detail=pull.detail)
        for container, pull in pulls
        if pull.obstacle
    ]
    if not pulls:
        remarks.append("it has no container with an image")
    if run := outcomes.runs.get(template.id):
        remarks.append(describe_run(run))
    return WorkloadResult(
        kind=owner.kind,
        namespace=owner.namespace,
        name=owner.name,
        source=owner.origin.label,
        status=_worst([pull.status for _, pull in pulls]),
        masked_by_cache=any(map(masking.masked_by, pods)),
        containers=tuple(ContainerResult(*key, _worst(each)) for key, each in statuses.items()),
        remarks=tuple(dict.fromkeys(remarks)),
    )


def _worst(statuses: list[Status]) -> Status:
    return min(statuses, key=_WORST_FIRST.index, default=Status.NOT_TESTED)
