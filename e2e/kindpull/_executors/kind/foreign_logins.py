"""A kept cluster may hold the user's pull secrets and accounts. The input's pods get neither."""

from kindpull._executors.kind.removal import remove_alone
from kindpull._executors.kind.undo_log import UndoLog
from kindpull._kube.api import Api, Object
from kindpull._objects.pull_secrets import DATA_KEYS


class ForeignLogins:
    """They are listed before the check starts, so that none of an operator's is among them."""

    def __init__(self, api: Api, undo_log: UndoLog, timeout: float) -> None:
        self._api, self._undo_log, self._timeout = api, undo_log, timeout
        accounts = api.items("v1", "ServiceAccount")
        self._accounts = {each["metadata"]["uid"] for each in accounts if not _is_built_in(each)}
        self._holders = [
            *(each for each in api.items("v1", "Secret") if each.get("type") in DATA_KEYS),
            *(each for each in accounts if each.get("imagePullSecrets")),
        ]

    def includes_account(self, item: Object) -> bool:
        """It cannot be set aside, since that would void the tokens of the pods that run as it."""
        return item["metadata"]["uid"] in self._accounts

    def set_aside(self, namespace: str) -> None:
        """Until the check is undone."""
        own = (each for each in self._holders if each["metadata"]["namespace"] == namespace)
        for each in own:
            live = self._api.current(each)
            if not live or live["metadata"]["uid"] != each["metadata"]["uid"]:
                continue  # it was an earlier check's, and has gone with its namespace
            self._undo_log.restore_later(live)
            if live["kind"] == "Secret":
                remove_alone(self._api, live, self._timeout)
            else:
                self._api.patch(live, {"imagePullSecrets": None})


def _is_built_in(account: Object) -> bool:
    metadata = account["metadata"]
    return bool(metadata["name"] == "default" or metadata["namespace"] == "kube-system")
