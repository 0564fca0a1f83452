"""`kindpull explain`."""

import argparse
import contextlib

from kindpull._cluster.lifecycle import existing_cluster
from kindpull._config.settings import Settings
from kindpull._host.errors import UsageError
from kindpull._host.redaction import mask_known_shapes
from kindpull._kube.api import Api, Object
from kindpull._kube.rollout import rollout
from kindpull._kube.watch import Watch
from kindpull._objects.pods import WORKLOAD_API_VERSIONS
from kindpull._objects.trees import mappings
from kindpull._pulls.explain import PodExplainer
from kindpull._pulls.observe import Observer

_CONTROLLER_SECONDS = 10


def explain(arguments: argparse.Namespace, settings: Settings) -> None:
    with contextlib.closing(existing_cluster(settings)) as cluster:
        written, has_kind, name = arguments.pod.rpartition("/")
        kind = _kind(cluster.api, written) if has_kind else "Pod"
        pods = _pods_of(
            cluster.api, cluster.watch, _find(cluster.api, kind, name, arguments.namespace)
        )
        observer = Observer(cluster.watch, cluster.registry, cluster.nodes, settings.timeout)
        explainer = PodExplainer(
            cluster.api, cluster.registry, observer, cluster.minor_version, cluster.provider
        )
        if not pods:
            print(f"{kind}/{name} has no pod now. `kindpull check` judges a template without one.")
        for number, pod in enumerate(sorted(pods, key=lambda each: each["metadata"]["name"])):
            print(
                "\n" * bool(number)
                + f"Pod {pod['metadata']['namespace']}/{pod['metadata']['name']}"
            )
            for container, outcome, lines in explainer.explain(pod):
                heading = (
                    f"{container['name']}: {container['image']} ({container['imagePullPolicy']})"
                )
                print(f"\n{outcome.upper()}  {heading}")
                for label, text in lines:
                    print(mask_known_shapes(f"  {label + ':':10}{text}"))


def _kind(api: Api, written: str) -> str:
    """From any of kubectl's spellings, such as `ds`, `daemonsets` or `DaemonSet.apps`."""
    for kind, api_version in WORKLOAD_API_VERSIONS.items():
        served = api.endpoint(api_version, kind)
        if written.lower().partition(".")[0] in (kind.lower(), served.plural, *served.short_names):
            return kind
    kinds = ", ".join(sorted(WORKLOAD_API_VERSIONS))
    raise UsageError(f"{written!r} is not a kind of workload.", f"The kinds are {kinds}.")


def _pods_of(api: Api, watch: Watch, workload: Object) -> list[Object]:
    """Those of its current template."""
    if workload["kind"] == "Pod":
        return [workload]
    if workload["kind"] == "CronJob":
        uid, jobs = workload["metadata"]["uid"], api.items("batch/v1", "Job")
        own = [
            j
            for j in jobs
            if any(o["uid"] == uid for o in mappings(j, "metadata", "ownerReferences"))
        ]
        latest = sorted(own, key=lambda job: job["metadata"]["creationTimestamp"])[-1:]
        return [pod for job in latest for pod in _pods_of(api, watch, job)]

    def attempt() -> list[Object]:
        return rollout(api, watch, api.current(workload) or workload).pods

    return watch.wait(
        f"the pods of {workload['metadata']['name']}", attempt, timeout=_CONTROLLER_SECONDS
    )


def _find(api: Api, kind: str, name: str, namespace: str | None) -> Object:
    items, noun = (
        api.items(WORKLOAD_API_VERSIONS[kind], kind, namespace or ""),
        kind.replace("Pod", "pod"),
    )
    found = [each for each in items if each["metadata"]["name"] == name]
    if len(found) == 1:
        return found[0]
    if found:
        namespaces = ", ".join(each["metadata"]["namespace"] for each in found)
        raise UsageError(
            f"There is a {noun} {name!r} in each of {namespaces}.", "Choose one with -n."
        )
    where = f"the namespace {namespace!r}" if namespace else "any namespace"
    similar = [each["metadata"]["name"] for each in items if name in each["metadata"]["name"]]
    hint = f"Did you mean {' or '.join(similar[:3])}?" if similar else ""
    raise UsageError(f"There is no {noun} {name!r} in {where}.", hint)
