"""Learns what mutating webhooks make of a pod, from a dry run of the whole of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kindpull._analysis.diagnosis import AdmittedPod
from kindpull._analysis.outcomes import Obstacle, Phase, PodResult, PullResult
from kindpull._check.kind.runnable import claimed_volumes, without_image_volumes
from kindpull._check.kind.webhooks import ADMISSION, MUTATING
from kindpull._check.pull_secret_view import PullSecretView
from kindpull._kube.api import Api, Refused
from kindpull._objects.pods import PodTemplate, container_specs, containers, secret_names
from kindpull._objects.resources import is_dns_label
from kindpull._objects.trees import Tree, mapping, mappings, text, without
from kindpull._report.model import Status

_NEEDS_OTHER_OBJECTS = (
    "ephemeralContainers",
    "overhead",
    "preemptionPolicy",
    "priority",
    "priorityClassName",
    "runtimeClassName",
)
_FAILED_OPEN = re.compile(r'webhook_fail_open_count\{name="([^"]+)",type="admit"\} (\S+)')


Pods = Sequence[tuple[PodTemplate, Phase]]


@dataclass(frozen=True)
class _Admitted:
    template: PodTemplate
    problem: str = ""
    """Why it is not known what the webhooks make of it."""


def through_webhooks(api: Api, view: PullSecretView, pods: Pods) -> tuple[Pods, list[PodResult]]:
    """The pods as they are left, and a result for each one of which that is not known."""
    if not (pods and _has_pod_webhook(api)):
        return pods, []
    admitted = _admit_all(api, view, [each for each, _ in pods])
    paired = [(each, phase) for each, (_, phase) in zip(admitted, pods, strict=True)]
    unknown = [
        PodResult(each.template, phase, dict.fromkeys(each.template.containers, pull))
        for each, phase in paired
        if each.problem
        for pull in [PullResult(Status.NOT_TESTED, None, Obstacle.POD_REFUSED, each.problem)]
    ]
    return [(each.template, phase) for each, phase in paired], unknown


def _admit_all(api: Api, view: PullSecretView, templates: list[PodTemplate]) -> list[_Admitted]:
    before = _failed_calls(api)
    admitted = [_dry_run(api, view, each) for each in templates]
    if not (failed := _failed_calls(api) - before):
        return admitted
    if len(templates) > 1:  # to learn whose call it was
        return [one for each in templates for one in _admit_all(api, view, [each])]
    return [_Admitted(each, f"the webhook {min(failed)[0]} failed on it") for each in templates]


def _has_pod_webhook(api: Api) -> bool:
    hooks = (hook for each in api.items(ADMISSION, MUTATING) for hook in mappings(each, "webhooks"))
    rules = (rule for hook in hooks for rule in mappings(hook, "rules"))
    return any({"pods", "*", "*/*"} & set(rule["resources"]) for rule in rules)


def _failed_calls(api: Api) -> set[tuple[str, str]]:
    """Each webhook's count. Nothing else shows that a failure was ignored."""
    return set(_FAILED_OPEN.findall(api.text("/metrics")))


def _dry_run(api: Api, view: PullSecretView, template: PodTemplate) -> _Admitted:
    is_admitted_already = template.owner.origin.by_operator and template.owner.is_a("Pod")
    if is_admitted_already or not (template.containers and is_dns_label(template.namespace)):
        return _Admitted(template)
    if not isinstance(usual := view.admit(template.identity), AdmittedPod):
        return _Admitted(template)  # its probe says why
    path = f"/api/v1/namespaces/{template.namespace}/pods"
    try:
        reply = api.request("POST", path, _whole_pod(template), query={"dryRun": "All"})
    except Refused as error:
        return _Admitted(template, error.message)
    return _Admitted(_with_changes(template, reply.body["spec"], usual))


def _whole_pod(template: PodTemplate) -> Tree:
    spec = without(without_image_volumes(template.spec), *_NEEDS_OTHER_OBJECTS)
    spec["volumes"] = [*mappings(spec, "volumes"), *claimed_volumes(template.owner)]
    if template.path:  # its controller would fill in the rest
        members = [{"name": f"c{n}", "image": c.image} for n, c in enumerate(template.containers)]
        listed = {"imagePullSecrets": spec.get("imagePullSecrets")}
        spec = {"containers": members, "serviceAccountName": template.identity.account} | listed
    metadata: Tree = {"generateName": "kindpull-dry-run-", "namespace": template.namespace}
    metadata |= {key: mapping(template.body, "metadata", key) for key in ("labels", "annotations")}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _with_changes(template: PodTemplate, admitted: Tree, usual: AdmittedPod) -> PodTemplate:
    """Only in what decides a pull. Secrets that its account lends stay the account's."""
    sent = {each.image for each in containers(_whole_pod(template)["spec"])}
    changes: Tree = {}
    if secret_names(admitted) != usual.secrets:
        changes["imagePullSecrets"] = admitted.get("imagePullSecrets")
    if text(admitted, "serviceAccountName") != usual.account:
        changes["serviceAccountName"] = admitted["serviceAccountName"]
    injected = [each for each in container_specs(admitted) if each["image"] not in sent]
    if template.path and injected:
        changes["containers"] = [*mappings(template.spec, "containers"), *injected]
    elif not (template.path or set(containers(admitted)) <= set(template.containers)):
        changes |= {key: admitted.get(key) for key in ("initContainers", "containers")}
    if not changes:
        return template
    own = {each.name for each in template.containers}
    return replace(
        template,
        body=template.body | {"spec": template.spec | changes},
        is_mutated=True,
        injected=tuple(each["name"] for each in injected if each["name"] not in own),
    )
