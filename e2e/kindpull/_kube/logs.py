"""A container's log."""

from kindpull._kube.api import Api, Object


def pod_log(api: Api, pod: Object, container: str, **query: str) -> str:
    """Raises Refused if it has not started."""
    path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}/log"
    return api.text(path, {"container": container, **query})
