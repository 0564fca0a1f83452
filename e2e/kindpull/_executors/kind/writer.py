"""Creates, updates and deletes a check's objects, entering each change in the undo log."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace

from kindpull._cluster.leftovers import TEMPORARY
from kindpull._executors.kind.removal import remove, remove_alone
from kindpull._executors.kind.undo_log import UndoLog, is_other_secret, ref_of
from kindpull._host.signals import uninterrupted
from kindpull._kube.api import Api, Object, Refused, Reply
from kindpull._kube.applying import create_or_update
from kindpull._kube.templates import merge_patch
from kindpull._objects.resources import Ref
from kindpull._objects.trees import mapping, without

_CANNOT_BE_UPDATED = ("Pod", "Job")
_IN_THE_WAY = "(The kept cluster already has one of that name, which may be in the way.)"


class ObjectWriter:
    def __init__(self, api: Api, undo_log: UndoLog, timeout: float) -> None:
        self._api, self._undo_log, self._timeout = api, undo_log, timeout
        self._written: dict[tuple[str, Ref], tuple[Object, Reply]] = {}
        """What was sent, and what the API server made of it."""

    def put(self, item: Object) -> Reply:
        """Create an object, or update it. One that was there before is restored at the end."""
        name = item["metadata"].get("name")
        if not name or not isinstance(name, str):
            reply = self._create(item)
            self._written[item["apiVersion"], ref_of(reply.body)] = item, reply
            return reply
        sent, reply = self._written.get((item["apiVersion"], ref_of(item)), ({}, Reply({})))
        if sent == item:
            return reply
        update = functools.partial(self._update, item, sent)
        reply = create_or_update(self._api, item, self._create, update, self._timeout)
        self._written[item["apiVersion"], ref_of(item)] = item, reply
        return reply

    def has_written(self, item: Object) -> bool:
        uid = item["metadata"]["uid"]
        return any(reply.body["metadata"]["uid"] == uid for _, reply in self._written.values())

    def delete(self, refs: Iterable[Ref]) -> None:
        """A namespace stays, since it may hold others. What was there before is restored."""
        wanted = {each for ref in refs for each in (ref, replace(ref, namespace=""))}
        doomed = []
        for key in [
            key for key in self._written if key[1] in wanted and key[1].kind != "Namespace"
        ]:
            _, reply = self._written.pop(key)
            original = self._undo_log.original(key[1])
            # Another's Secret is deleted too: while the check runs, that name is the check's.
            if original and key[1].kind != "Secret":
                self._undo_log.restore(without(original, "imagePullSecrets"))  # still set aside
            else:
                doomed.append(reply.body)
        self._remove(doomed)

    def _update(self, item: Object, earlier: Object, live: Object) -> Reply:
        self._undo_log.restore_later(live)
        if item["kind"] in _CANNOT_BE_UPDATED or is_other_secret(live, item):
            self._remove([live])
            return self._create(item)
        try:
            return self._api.patch(item, merge_patch(earlier, item), validation="Warn")
        except Refused as error:
            if error.status != 422 or not self._undo_log.is_original(live):
                raise
            raise Refused(error.status, f"{error.message} {_IN_THE_WAY}") from None

    def _remove(self, items: Sequence[Object]) -> None:
        for each in filter(self._undo_log.is_original, items):
            remove_alone(self._api, each, self._timeout)
        remove(self._api, items, self._timeout)

    def _create(self, item: Object) -> Reply:
        if not item["metadata"].get("namespace"):
            labels = mapping(item, "metadata", "labels") | {TEMPORARY: "true"}
            item = item | {"metadata": item["metadata"] | {"labels": labels}}
        with uninterrupted():
            self._undo_log.about_to_create(item)
            reply = self._api.create(item, validation="Warn")
            self._undo_log.delete_later(reply.body)
        return reply
