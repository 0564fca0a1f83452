"""Every change that a check makes to the cluster, so that it can be undone.

The changes are also written to a file. After a SIGKILL the next check undoes them first.
"""

import contextlib
import functools
import json
from collections.abc import Iterable

from kindpull._check.resources import Ref
from kindpull._check.trees import Tree, mapping
from kindpull._check.trial.removal import remove
from kindpull._cluster.cluster import Cluster
from kindpull._cluster.leftovers import TEMPORARY
from kindpull._host.signals import uninterrupted
from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.api import Object, Refused, Reply
from kindpull._kube.applying import create_or_update
from kindpull._kube.templates import merge_patch, stub

_CANNOT_BE_UPDATED = ("Pod", "Job")


def ref_of(item: Object) -> Ref:
    return Ref(item["kind"], item["metadata"].get("namespace", ""), item["metadata"]["name"])


class Ledger:
    def __init__(self, cluster: Cluster) -> None:
        self._api, self._timeout = cluster.api, cluster.settings.timeout
        self._file = cluster.home.folder / "check-ledger.jsonl"
        self._created: dict[str, Object] = {}
        self._originals: dict[Ref, Object] = {}
        self._written: dict[tuple[str, Ref], tuple[Object, Object]] = {}
        """What was sent, and what the API server made of it."""
        if self._file.exists():
            self._undo_a_killed_check()
        cluster.expect_litter()

    def put(self, item: Object) -> Reply:
        """Create an object, or update it. One that was there before is restored at the end."""
        name = item["metadata"].get("name")
        if not name or not isinstance(name, str):
            reply = self._create(item)
            self._written[item["apiVersion"], ref_of(reply.body)] = item, reply.body
            return reply
        sent, stored = self._written.get((item["apiVersion"], ref_of(item)), ({}, {}))
        if sent == item:
            return Reply(stored)
        update = functools.partial(self._update, item, sent)
        reply = create_or_update(self._api, item, self._create, update, self._timeout)
        self._written[item["apiVersion"], ref_of(item)] = item, reply.body
        return reply

    def _update(self, item: Object, earlier: Object, live: Object) -> Reply:
        if live["metadata"]["uid"] not in self._created:
            self.preserve(live)
        if item["kind"] in _CANNOT_BE_UPDATED or _is_other_secret(live, item):
            remove(self._api, [live], self._timeout)
            return self._create(item)
        return self._api.patch(item, merge_patch(earlier, item), validation="Warn")

    def _create(self, item: Object) -> Reply:
        if not item["metadata"].get("namespace"):
            labels = mapping(item, "metadata", "labels") | {TEMPORARY: "true"}
            item = item | {"metadata": item["metadata"] | {"labels": labels}}
        with uninterrupted():
            reply = self._api.create(item, validation="Warn")
            self.adopt(reply.body)
        return reply

    def adopt(self, item: Object) -> None:
        """Delete this at the end."""
        ref, uid = ref_of(item), item["metadata"]["uid"]
        if uid not in self._created:
            self._created[uid] = stub(item["apiVersion"], ref.kind, ref.name, ref.namespace)
            self._created[uid]["metadata"]["uid"] = uid
            self._append({"created": self._created[uid]})

    def preserve(self, item: Object) -> None:
        """Restore this at the end to what it is now."""
        if ref_of(item) not in self._originals:
            self._originals[ref_of(item)] = item
            self._append({"original": item})

    def has_made(self, item: Object) -> bool:
        return any(
            stored["metadata"]["uid"] == item["metadata"]["uid"]
            for _, stored in self._written.values()
        )

    def take_back(self, refs: Iterable[Ref]) -> None:
        """Delete some objects now. A namespace stays, since it may hold others."""
        wanted = {ref for ref in refs if ref.kind != "Namespace"}
        keys = [key for key in self._written if key[1] in wanted]
        doomed = [self._written.pop(key)[1] for key in keys if self._deletes(key)]
        remove(self._api, doomed, self._timeout)
        for key in keys:
            if key in self._written:
                self._restore(self._originals[key[1]])
                del self._written[key]

    def _deletes(self, key: tuple[str, Ref]) -> bool:
        """Another's Secret is deleted too: while the check runs, that name is the check's."""
        return key[1] not in self._originals or key[1].kind == "Secret"

    def stop_operators(self) -> None:
        """Delete everything but the namespaces and definitions, which hold what they made."""
        holders = ("Namespace", "CustomResourceDefinition")
        made = [item for item in self._created.values() if item["kind"] not in holders]
        remove(self._api, made, self._timeout)

    def undo(self, *, complete: bool = True) -> None:
        """`complete` says that nothing was created which the ledger does not know of."""
        remove(self._api, self._created.values(), self._timeout, emptied=complete)
        for original in self._originals.values():
            self._restore(original)
        self._created, self._originals, self._written = {}, {}, {}
        self._file.unlink(missing_ok=True)

    def _restore(self, original: Object) -> None:
        def attempt() -> None:
            live = self._api.current(original)
            if live and _is_other_secret(live, original):
                remove(self._api, [live], self._timeout)
                live = None
            identity = {
                key: mapping(live, "metadata").get(key) for key in ("uid", "resourceVersion")
            }
            wanted = original | {"metadata": original["metadata"] | identity}
            ref = ref_of(original)
            endpoint = self._api.endpoint(original["apiVersion"], ref.kind)
            try:
                if live:
                    self._api.request("PUT", endpoint.path(ref.namespace, ref.name), wanted)
                else:
                    self._api.create(wanted, validation="Warn")
            except Refused as error:
                if error.status == 409:
                    raise NotYet(error.message) from None
                if error.status not in (403, 404):  # it went with its namespace
                    raise

        wait_for(f"{ref_of(original)} to be restored", attempt, timeout=self._timeout)

    def _append(self, entry: Tree) -> None:
        self._file.touch(mode=0o600)
        with self._file.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry) + "\n")

    def _undo_a_killed_check(self) -> None:
        for line in self._file.read_text(encoding="utf-8").splitlines():
            with contextlib.suppress(ValueError):  # the last line may be cut short
                entry = json.loads(line)
                if created := entry.get("created"):
                    self._created[created["metadata"]["uid"]] = created
                else:
                    self._originals[ref_of(entry["original"])] = entry["original"]
        self.undo(complete=False)


def _is_other_secret(live: Object, wanted: Object) -> bool:
    """A Secret's type cannot be changed, and nothing can of an immutable one."""
    return bool(
        (live["apiVersion"], live["kind"]) == ("v1", "Secret")
        and (live.get("immutable") or live.get("type") != (wanted.get("type") or "Opaque"))
    )
