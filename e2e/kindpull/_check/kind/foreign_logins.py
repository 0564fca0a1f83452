"""A kept cluster may hold pull secrets of the user's. The input's pods must not pull by them."""

from kindpull._check.kind.removal import remove
from kindpull._check.kind.undo_log import UndoLog
from kindpull._kube.api import Api
from kindpull._objects.pull_secrets import DATA_KEYS


class ForeignLogins:
    """They are listed before the check starts, so that none of an operator's is among them."""

    def __init__(self, api: Api, undo_log: UndoLog, timeout: float) -> None:
        self._api, self._undo_log, self._timeout = api, undo_log, timeout
        self._holders = [
            *(each for each in api.items("v1", "Secret") if each.get("type") in DATA_KEYS),
            *(each for each in api.items("v1", "ServiceAccount") if each.get("imagePullSecrets")),
        ]

    def set_aside(self, namespace: str) -> None:
        """Until the check is undone."""
        own = (each for each in self._holders if each["metadata"]["namespace"] == namespace)
        for each in own:
            live = self._api.current(each)
            if not live or live["metadata"]["uid"] != each["metadata"]["uid"]:
                continue  # it was an earlier check's, and has gone with its namespace
            self._undo_log.restore_later(live)
            if live["kind"] == "Secret":
                remove(self._api, [live], self._timeout)
            else:
                self._api.patch(live, {"imagePullSecrets": None})
