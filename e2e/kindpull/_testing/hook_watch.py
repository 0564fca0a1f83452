"""Watches the pods of a release's hooks while Helm waits for them."""

import contextlib

from kindpull._host.waiting import NotYet
from kindpull._kube.api import Object
from kindpull._objects.trees import mappings, text
from kindpull._pulls.workspace import Workspace
from kindpull._testing import conditions
from kindpull._testing.failures import describe_failure

__tracebackhide__ = True

HOOK = "helm.sh/hook"


class HookWatch:
    """Make it before Helm starts, so that a hook which failed earlier does not count."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._settled = {pod["metadata"]["uid"] for pod in self._pods()}
        """The pods that need no further look."""

    def require_pulls(self) -> None:
        """Raise AssertionError if the pod of a hook has been denied an image."""
        for pod in self._pods():
            if pod["metadata"]["uid"] not in self._settled:
                with contextlib.suppress(NotYet):
                    self._require_pull(pod)
                    self._settled.add(pod["metadata"]["uid"])

    def _require_pull(self, pod: Object) -> None:
        if (hook := self._hook_of(pod)) is None:
            return
        try:
            conditions.has_images(self._space, pod)
        except conditions.Never as never:
            metadata = hook["metadata"]
            name = f"{metadata['annotations'][HOOK]} hook {hook['kind']}/{metadata['name']}"
            expected = f"the {name} to get its image"
            failure = describe_failure(self._space, [pod], expected, str(never), never.cause)
            raise AssertionError(failure) from None

    def _hook_of(self, pod: Object) -> Object | None:
        """Helm waits only for a Pod or a Job."""
        api, namespace = self._space.cluster.api, pod["metadata"]["namespace"]
        owners = mappings(pod, "metadata", "ownerReferences")
        names = (each["name"] for each in owners if each["kind"] == "Job")
        candidates = [pod, *(api.get("batch/v1", "Job", name, namespace) for name in names)]
        return next((c for c in candidates if text(c, "metadata", "annotations", HOOK)), None)

    def _pods(self) -> list[Object]:
        made = (each for each in self._space.footprint.objects if each["kind"] == "Namespace")
        namespaces = {self._space.namespace, *(each["metadata"]["name"] for each in made)}
        return [pod for each in namespaces for pod in self._space.cluster.watch.pods(each)]
