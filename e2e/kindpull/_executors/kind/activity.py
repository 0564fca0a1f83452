"""Signs that operators are still at work, short of a new workload."""

from collections.abc import Hashable, Iterable

from kindpull._analysis.failure_text import gist
from kindpull._executors.kind.running import RunningWorkload
from kindpull._kube.api import Api

_MADE_BEFORE_A_WORKLOAD = ("Namespace", "ServiceAccount", "Secret", "ConfigMap", "Service")


class Activity:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._seen: set[Hashable] = set()

    def has_any(self, operators: Iterable[RunningWorkload]) -> bool:
        """Since the last call: a new object, or a log line unlike the earlier ones."""
        signs: set[Hashable] = {
            (item["metadata"]["uid"], str(item.get("imagePullSecrets")))
            for kind in _MADE_BEFORE_A_WORKLOAD
            for item in self._api.items("v1", kind)
        }
        for each in operators:
            signs.update((each.template.id, gist(line)) for line in each.recent_log().splitlines())
        is_new = not signs <= self._seen
        self._seen |= signs
        return is_new
