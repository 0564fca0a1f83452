"""What was on the cluster before any operator ran. Operators label nothing as kindpull's."""

import contextlib
from collections.abc import Iterator

from kindpull._check.trees import KeyPath, dig
from kindpull._check.trial.ledger import Ledger
from kindpull._check.workloads import is_made_by_a_workload
from kindpull._kube.api import Api, Object, Refused

_NOT_AN_OPERATORS = ("Event", "ComponentStatus", "CertificateSigningRequest", "IPAddress")
# What operators are known to change in objects that are not theirs, and that bears on a pod.
_WATCHED: dict[str, list[KeyPath]] = {
    "ServiceAccount": [("imagePullSecrets",)],
    "Namespace": [("metadata", "labels")],
    "Node": [("metadata", "labels"), ("spec",)],
}


class Census:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._before = {
            item["metadata"]["uid"]: item if item["kind"] in _WATCHED else None
            for item in self._everything()
        }

    def is_new(self, item: Object) -> bool:
        metadata = item["metadata"]
        owners = (owner["uid"] for owner in metadata.get("ownerReferences", []))
        is_replacement = is_made_by_a_workload(item) and any(uid in self._before for uid in owners)
        return metadata["uid"] not in self._before and not is_replacement

    def enter_changes(self, ledger: Ledger) -> None:
        """Have the ledger delete what is new and restore what was changed."""
        for item in self._everything():
            before = self._before.get(item["metadata"]["uid"])
            if self.is_new(item) and item["kind"] != "Node":
                ledger.adopt(item)
            elif before and any(
                dig(before, *path) != dig(item, *path) for path in _WATCHED[item["kind"]]
            ):
                ledger.preserve(before)

    def _everything(self) -> Iterator[Object]:
        groups = self._api.request("GET", "/apis").body["groups"]
        versions = [each["groupVersion"] for group in groups for each in group["versions"]]
        for version in ("v1", *versions):
            with contextlib.suppress(Refused):  # an API that is just going, or is not available
                for each in self._api.endpoints(version):
                    if each.kind not in _NOT_AN_OPERATORS and {"list", "delete"} <= each.verbs:
                        yield from self._api.items(version, each.kind)
