"""Learns what mutating webhooks make of a workload and its pod, from dry runs of both."""

import contextlib
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kindpull._analysis.diagnosis import AdmittedPod
from kindpull._analysis.outcomes import Obstacle, Phase, PodResult, PullResult
from kindpull._executors.kind.runnable import claimed_volumes, without_image_volumes
from kindpull._executors.kind.webhooks import ADMISSION, MUTATING
from kindpull._executors.pull_secret_view import PullSecretView
from kindpull._kube.api import Api, Refused
from kindpull._kube.applying import dry_run
from kindpull._objects.manifests import as_first_written
from kindpull._objects.pods import (
    MAKES_PODS_THROUGH,
    TEMPLATE_PATHS,
    WORKLOAD_API_VERSIONS,
    PodTemplate,
    container_specs,
    containers,
    secret_names,
)
from kindpull._objects.resources import is_dns_label
from kindpull._objects.trees import Tree, mapping, mappings, text, with_value, without
from kindpull._report.model import Status

Pods = Sequence[tuple[PodTemplate, Phase]]

_SET_AT_ADMISSION = ("ephemeralContainers", "overhead", "preemptionPolicy", "priority")
_MAY_BE_ABSENT = ("priorityClassName", "runtimeClassName")
_FAILED_OPEN = re.compile(r'webhook_fail_open_count\{name="([^"]+)",type="admit"\} (\S+)')


@dataclass(frozen=True)
class _Admitted:
    template: PodTemplate
    problem: str = ""
    """Why it is not known what the webhooks make of it."""


class Injection:
    """By the webhooks that are on the cluster when this is made."""

    def __init__(self, api: Api, view: PullSecretView) -> None:
        self._api, self._view = api, view
        hooks = [h for each in api.items(ADMISSION, MUTATING) for h in mappings(each, "webhooks")]
        rules = (rule for each in hooks for rule in mappings(each, "rules"))
        self._resources = {name.partition("/")[0] for rule in rules for name in rule["resources"]}
        self._has_side_effects = any(each["sideEffects"] != "None" for each in hooks)

    def admit(self, pods: Pods) -> tuple[Pods, list[PodResult]]:
        """The pods as they are left, and a result for each one of which that is not known."""
        if not (pods and any(map(self._is_called_for, TEMPLATE_PATHS))):
            return pods, []
        admitted = self._admit_all([each for each, _ in pods])
        paired = [(each, phase) for each, (_, phase) in zip(admitted, pods, strict=True)]
        unknown = [
            PodResult(each.template, phase, dict.fromkeys(each.template.containers, pull))
            for each, phase in paired
            if each.problem
            for pull in [PullResult(Status.NOT_TESTED, None, Obstacle.POD_REFUSED, each.problem)]
        ]
        return [(each.template, phase) for each, phase in paired], unknown

    def _is_called_for(self, kind: str) -> bool:
        return not self._resources.isdisjoint(("*", f"{kind.lower()}s"))

    def _admit_all(self, templates: list[PodTemplate]) -> list[_Admitted]:
        before = self._failed_calls()
        admitted = [self._admit_pod(self._admit_workload(each)) for each in templates]
        if not (failed := self._failed_calls() - before):
            return admitted
        if len(templates) > 1:  # to learn whose call it was
            return [one for each in templates for one in self._admit_all([each])]
        return [_Admitted(each, f"the webhook {min(failed)[0]} failed on it") for each in templates]

    def _failed_calls(self) -> set[tuple[str, str]]:
        """Each webhook's count. Nothing else shows that a failure was ignored."""
        return set(_FAILED_OPEN.findall(self._api.text("/metrics")))

    def _admit_workload(self, template: PodTemplate) -> PodTemplate:
        """An operand too, which may have been created before the webhook answered."""
        owner = template.owner
        if template.path or owner.kind == "Pod" or not self._is_called_for(owner.kind):
            return template
        where = TEMPLATE_PATHS[owner.kind]
        body = with_value(
            as_first_written([owner])[0].body, ("metadata", "namespace"), owner.namespace
        )
        body = with_value(body, (*where, "spec"), without_image_volumes(template.spec))
        with contextlib.suppress(Refused):  # its install has reported that
            admitted = mapping(dry_run(self._api, body).body, *where)
            labelled = replace(template, body=template.body | without(admitted, "spec"))
            return self._with_changes(labelled, admitted["spec"], template.identity.secrets)
        return template

    def _admit_pod(self, template: PodTemplate) -> _Admitted:
        is_due = (
            self._is_called_for("Pod") and template.containers and is_dns_label(template.namespace)
        )
        if not (is_due and isinstance(usual := self._view.admit(template.identity), AdmittedPod)):
            return _Admitted(template)  # its probe says why, if it would be refused
        problem = ""
        for pod in _pods_to_try(template):
            try:
                admitted = dry_run(self._api, pod).body["spec"]
            except Refused as error:
                problem = error.message
            else:
                return _Admitted(self._with_changes(template, admitted, usual.secrets))
        # A webhook may well refuse to inject into the same pod twice.
        is_admitted_already = template.owner.origin.by_operator and template.owner.is_a("Pod")
        return _Admitted(template, "" if is_admitted_already else problem)

    def _with_changes(
        self, template: PodTemplate, admitted: Tree, usual_secrets: tuple[str, ...]
    ) -> PodTemplate:
        """Only in what decides a pull. Secrets that its account lends stay the account's."""
        own, changes = {each.image for each in template.containers}, {}
        if secret_names(admitted) != usual_secrets:
            changes["imagePullSecrets"] = admitted.get("imagePullSecrets")
        if (text(admitted, "serviceAccountName") or "default") != template.identity.account:
            changes["serviceAccountName"] = admitted.get("serviceAccountName")
        injected = [each for each in container_specs(admitted) if each["image"] not in own]
        if volumes := [each for each in mappings(admitted, "volumes") if "image" in each]:
            changes["volumes"] = [*mappings(template.spec, "volumes"), *volumes]
        if template.path and injected:
            changes["containers"] = [*mappings(template.spec, "containers"), *injected]
        elif not (template.path or set(containers(admitted)) <= set(template.containers)):
            changes |= {key: admitted.get(key) for key in ("initContainers", "containers")}
        if not changes:
            return template
        names = {each.name for each in template.containers}
        # A webhook may create the secret that it lists, but not in a dry run.
        present = self._view.by_name("Secret", template.namespace)
        awaited = set(secret_names(admitted)) - {*usual_secrets, *present}
        return replace(
            template,
            body=template.body | {"spec": template.spec | changes},
            undecided=template.undecided or (self._has_side_effects and bool(awaited)),
            is_mutated=True,
            injected=(*template.injected, *(c["name"] for c in injected if c["name"] not in names)),
        )


def _pods_to_try(template: PodTemplate) -> list[Tree]:
    """As its controller would make it, and then without what names other objects."""
    owner = template.owner
    spec = without(without_image_volumes(template.spec), *_SET_AT_ADMISSION)
    spec["volumes"] = [*mappings(spec, "volumes"), *claimed_volumes(owner)]
    if template.path:  # its controller would fill in the rest
        members = [{"name": f"c{n}", "image": c.image} for n, c in enumerate(template.containers)]
        listed = {"imagePullSecrets": spec.get("imagePullSecrets")}
        spec = {"containers": members, "serviceAccountName": template.identity.account} | listed
    prefix = re.sub("[^a-z0-9]+", "-", owner.name).strip("-")[:40] or "unnamed"
    metadata: Tree = {"generateName": f"{prefix}-", "namespace": template.namespace}
    metadata |= {key: mapping(template.body, "metadata", key) for key in ("labels", "annotations")}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    plain = pod | {"spec": without(spec, *_MAY_BE_ABSENT)}
    if not (template.path or owner.kind == "Pod"):
        kind = MAKES_PODS_THROUGH.get(owner.kind, owner.kind)
        reference = {"apiVersion": WORKLOAD_API_VERSIONS[kind], "kind": kind, "name": prefix}
        references = [reference | {"uid": str(uuid.uuid4()), "controller": True}]
        pod = with_value(pod, ("metadata", "ownerReferences"), references)
    return [pod, with_value(pod, ("spec",), plain["spec"]), plain]
