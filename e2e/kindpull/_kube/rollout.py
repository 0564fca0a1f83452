"""Which pods belong to a workload as it is now. Pods of an earlier template do not count."""

from dataclasses import dataclass

from kindpull._host.waiting import NotYet
from kindpull._kube.api import Api, Object
from kindpull._kube.watch import Watch

API_VERSIONS = {
    "Pod": "v1",
    "DaemonSet": "apps/v1",
    "Deployment": "apps/v1",
    "ReplicaSet": "apps/v1",
    "StatefulSet": "apps/v1",
    "Job": "batch/v1",
}
_DEPLOYMENT_REVISION = "deployment.kubernetes.io/revision"


@dataclass(frozen=True)
class Rollout:
    workload: Object
    pods: list[Object]
    desired: int


def rollout(api: Api, watch: Watch, workload: Object) -> Rollout:
    """Raises NotYet until the workload's controller has seen its latest change."""
    kind, metadata, status = workload["kind"], workload["metadata"], workload.get("status", {})
    alive = [
        p for p in watch.pods(metadata["namespace"]) if "deletionTimestamp" not in p["metadata"]
    ]
    if kind == "Pod":
        return Rollout(
            workload, [pod for pod in alive if pod["metadata"]["uid"] == metadata["uid"]], 1
        )
    if kind != "Job" and status.get("observedGeneration") != metadata["generation"]:
        raise NotYet("its controller has not seen it yet")
    owner = _current_replica_set(api, workload) if kind == "Deployment" else workload
    pods = [pod for pod in alive if _owns(owner, pod)]
    if kind == "DaemonSet":
        current = metadata["annotations"]["deprecated.daemonset.template.generation"]
        pods = _labelled(pods, "pod-template-generation", current)
        return Rollout(workload, pods, status["desiredNumberScheduled"])
    if kind == "StatefulSet":
        pods = _labelled(pods, "controller-revision-hash", status.get("updateRevision"))
    return Rollout(workload, pods, workload["spec"].get("replicas", 1))


def _current_replica_set(api: Api, deployment: Object) -> Object:
    metadata = deployment["metadata"]
    current = metadata.get("annotations", {}).get(_DEPLOYMENT_REVISION)
    for each in api.items("apps/v1", "ReplicaSet", metadata["namespace"]):
        revision = each["metadata"].get("annotations", {}).get(_DEPLOYMENT_REVISION)
        # Under the Recreate strategy the revision moves on only after the old pods have gone.
        same = each["spec"]["template"]["spec"] == deployment["spec"]["template"]["spec"]
        if _owns(deployment, each) and revision == current and same:
            return each
    raise NotYet("its ReplicaSet has not been created yet")


def _owns(owner: Object, item: Object) -> bool:
    owners = item["metadata"].get("ownerReferences", [])
    return any(each["uid"] == owner["metadata"]["uid"] for each in owners)


def _labelled(pods: list[Object], label: str, value: str | None) -> list[Object]:
    return [pod for pod in pods if pod["metadata"].get("labels", {}).get(label) == value]
