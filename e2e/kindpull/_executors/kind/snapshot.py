"""What was on the cluster before any operator ran. Operators label nothing as kindpull's."""

import contextlib
import json
import math
import os
import threading
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Self

from kindpull._executors.kind.undo_log import UndoLog
from kindpull._kube.api import Api, Object, Refused
from kindpull._objects.pods import is_made_by_a_workload
from kindpull._objects.trees import KeyPath, dig

_NOT_AN_OPERATORS = ("Event", "ComponentStatus", "CertificateSigningRequest", "IPAddress")
_ANNOTATIONS = ("metadata", "annotations")
_HEARTBEAT_SECONDS = 1
_LAST_MOMENTS = 5
# What operators are known to change in objects that are not theirs, and that bears on a pod.
_WATCHED: dict[str, list[KeyPath]] = {
    "ServiceAccount": [("imagePullSecrets",), ("automountServiceAccountToken",), _ANNOTATIONS],
    "Namespace": [("metadata", "labels"), _ANNOTATIONS],
    "Node": [("metadata", "labels"), ("spec",)],
}


class Snapshot:
    def __init__(self, api: Api, before: Mapping[str, Object | None]) -> None:
        self._api, self._before = api, before

    @classmethod
    def of(cls, api: Api) -> Self:
        found = _everything(api)
        return cls(api, {i["metadata"]["uid"]: i if i["kind"] in _WATCHED else None for i in found})

    @contextlib.contextmanager
    def kept_in(self, file: Path) -> Iterator[None]:
        """For the next check, if this one is killed. The file's time tells when that was."""
        file.touch(mode=0o600)
        file.write_text(json.dumps(self._before), encoding="utf-8")
        ended = threading.Event()

        def beat() -> None:
            with contextlib.suppress(OSError):
                while not ended.wait(_HEARTBEAT_SECONDS):
                    os.utime(file)

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    @classmethod
    def undo_a_killed_check(cls, api: Api, file: Path, undo_log: UndoLog) -> None:
        """What has appeared since the kill may be the user's, and stays."""
        with contextlib.suppress(FileNotFoundError, ValueError):  # it may be cut short
            before = json.loads(file.read_text(encoding="utf-8"))
            cls(api, before).log_changes(undo_log, file.stat().st_mtime + _LAST_MOMENTS)
            undo_log.undo(complete=False)
        file.unlink(missing_ok=True)

    def is_new(self, item: Object) -> bool:
        metadata = item["metadata"]
        owners = (owner["uid"] for owner in metadata.get("ownerReferences", []))
        is_replacement = is_made_by_a_workload(item) and any(uid in self._before for uid in owners)
        return metadata["uid"] not in self._before and not is_replacement

    def log_changes(self, undo_log: UndoLog, until: float = math.inf) -> None:
        """Have what is new deleted, and what was changed restored."""
        for item in _everything(self._api):
            before = self._before.get(item["metadata"]["uid"])
            if self.is_new(item) and item["kind"] != "Node":
                created = datetime.fromisoformat(item["metadata"]["creationTimestamp"])
                if created.timestamp() <= until:
                    undo_log.delete_later(item)
            elif before and any(
                dig(before, *path) != dig(item, *path) for path in _WATCHED[item["kind"]]
            ):
                undo_log.restore_later(before)


def _everything(api: Api) -> Iterator[Object]:
    groups = api.request("GET", "/apis").body["groups"]
    versions = [each["groupVersion"] for group in groups for each in group["versions"]]
    for version in ("v1", *versions):
        with contextlib.suppress(Refused):  # an API that is just going, or is not available
            for each in api.endpoints(version):
                if each.kind not in _NOT_AN_OPERATORS and {"list", "delete"} <= each.verbs:
                    yield from api.items(version, each.kind)
