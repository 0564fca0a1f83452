"""Creates a denied workload for real, so that a person can look at its pod."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from kindpull._executors.kind.runnable import Runnable
from kindpull._executors.kind.running import CANNOT_PULL
from kindpull._executors.kind.writer import ObjectWriter
from kindpull._host.waiting import NotYet
from kindpull._kube.api import Api, Object
from kindpull._kube.rollout import rollout
from kindpull._kube.watch import Watch
from kindpull._objects.pods import TEMPLATE_PATHS, PodTemplate, container_specs
from kindpull._objects.resources import Resource, stub
from kindpull._objects.trees import Tree, text, with_value, without
from kindpull._pulls.observe import container_statuses

_NEED_THE_REAL_PROGRAM = (
    *("command", "args", "workingDir", "lifecycle", "ports", "restartPolicy", "securityContext"),
    *("livenessProbe", "readinessProbe", "startupProbe"),
)


@dataclass(frozen=True)
class Exhibit:
    api: Api
    watch: Watch
    writer: ObjectWriter
    node: Tree
    is_own: Callable[[str], bool]
    timeout: float

    def create(self, template: PodTemplate) -> Object:
        """Return its pod, once the kubelet has refused that an image."""
        runnable, owner = Runnable(lambda _: True, self.node), template.owner
        if template.path or owner.origin.by_operator or template.is_mutated:
            # Editing an operand would start a fight, so a copy of its pod stands beside it.
            plain = stub("v1", "Pod", owner.name, template.namespace)
            plain["metadata"] |= without(template.body.get("metadata") or {}, "name", "namespace")
            body = runnable.pod(self._with_spec(replace(owner, body=plain), template))
        else:
            body = runnable.workload(self._with_spec(owner, template))
        body = with_value(body, ("metadata", "namespace"), template.namespace)
        stored = self.writer.put(body).body

        def attempt() -> Object:
            for pod in rollout(self.api, self.watch, self.api.current(stored) or stored).pods:
                reasons = (text(s, "state", "waiting", "reason") for s in container_statuses(pod))
                if any(each in CANNOT_PULL for each in reasons):
                    return pod
            raise NotYet

        return self.watch.wait(f"{owner.ref} to be refused", attempt, timeout=self.timeout)

    def _with_spec(self, workload: Resource, template: PodTemplate) -> Resource:
        """All containers start at once, since a stand-in would never end as an init container."""
        written = {text(each, "name"): each for each in container_specs(template.spec)}
        members: list[Tree] = []
        for number, each in enumerate(template.containers):
            own = written.get(each.name, {})
            unfit = ("restartPolicy",) if self.is_own(each.image) else _NEED_THE_REAL_PROGRAM
            named = {"name": each.name or f"c{number}", "image": each.image}
            members.append(without(own, *unfit) | named)
        spec = without(template.spec, "initContainers", "securityContext") | {"containers": members}
        where = (*TEMPLATE_PATHS[workload.kind], "spec")
        return replace(workload, body=with_value(workload.body, where, spec))
