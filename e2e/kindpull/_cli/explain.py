"""`kindpull explain`."""

import argparse
import contextlib

from kindpull._cluster.cluster import Cluster
from kindpull._cluster.lifecycle import existing_cluster
from kindpull._host.errors import UsageError
from kindpull._host.redaction import redact
from kindpull._host.settings import Settings
from kindpull._kube.api import Object
from kindpull._pulls.explain import explain as explanations


def explain(arguments: argparse.Namespace, settings: Settings) -> None:
    with contextlib.closing(existing_cluster(settings)) as cluster:
        pod = _find(cluster, arguments.pod.removeprefix("pod/"), arguments.namespace)
        print(f"Pod {pod['metadata']['namespace']}/{pod['metadata']['name']}")
        for container, outcome, lines in explanations(cluster, pod):
            heading = f"{container['name']}: {container['image']} ({container['imagePullPolicy']})"
            print(f"\n{outcome.upper()}  {heading}")
            for label, text in lines:
                print(redact(f"  {label + ':':10}{text}"))


def _find(cluster: Cluster, name: str, namespace: str | None) -> Object:
    pods = cluster.api.items("v1", "Pod", namespace or "")
    found = [pod for pod in pods if pod["metadata"]["name"] == name]
    if len(found) == 1:
        return found[0]
    if found:
        namespaces = ", ".join(pod["metadata"]["namespace"] for pod in found)
        raise UsageError(f"There is a pod {name!r} in each of {namespaces}.", "Choose one with -n.")
    where = f"the namespace {namespace!r}" if namespace else "any namespace"
    similar = [pod["metadata"]["name"] for pod in pods if name in pod["metadata"]["name"]]
    hint = f"Did you mean {' or '.join(similar[:3])}?" if similar else ""
    raise UsageError(f"There is no pod {name!r} in {where}.", hint)
