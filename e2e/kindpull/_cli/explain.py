"""`kindpull explain`."""

import argparse
import contextlib

from kindpull._cluster.lifecycle import existing_cluster
from kindpull._host.errors import UsageError
from kindpull._host.redaction import mask_known_shapes
from kindpull._host.settings import Settings
from kindpull._kube.api import Api, Object
from kindpull._pulls.explain import PodExplainer
from kindpull._pulls.observe import Observer


def explain(arguments: argparse.Namespace, settings: Settings) -> None:
    with contextlib.closing(existing_cluster(settings)) as cluster:
        pod = _find(cluster.api, arguments.pod.removeprefix("pod/"), arguments.namespace)
        observer = Observer(cluster.watch, cluster.registry, cluster.nodes, settings.timeout)
        explainer = PodExplainer(cluster.api, cluster.registry, observer, cluster.minor_version)
        print(f"Pod {pod['metadata']['namespace']}/{pod['metadata']['name']}")
        for container, outcome, lines in explainer.explain(pod):
            heading = f"{container['name']}: {container['image']} ({container['imagePullPolicy']})"
            print(f"\n{outcome.upper()}  {heading}")
            for label, text in lines:
                print(mask_known_shapes(f"  {label + ':':10}{text}"))


def _find(api: Api, name: str, namespace: str | None) -> Object:
    pods = api.items("v1", "Pod", namespace or "")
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
