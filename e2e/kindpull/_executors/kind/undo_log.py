"""Every change that a check makes to the cluster, so that it can be undone.

The changes are also written to a file. After a SIGKILL the next check undoes them first.
"""

import contextlib
import json
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path

from kindpull._cluster.leftovers import TEMPORARY
from kindpull._executors.kind.removal import remove, remove_alone
from kindpull._host.folders import write_atomically
from kindpull._host.progress import say
from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.api import Api, Object, Refused
from kindpull._objects.resources import Ref, stub
from kindpull._objects.trees import Tree, mapping, mappings, text

UNDO_FILE = "check-ledger.jsonl"
"""A kept cluster may hold one from any release, so the name stays."""
_USERS_TOOLS = ("kubectl", "helm")
_REQUEST_SECONDS = 5
_MOST_KEPT_IMAGES = 100
"""Their names all go on one command line, and their content stays on the node's disk."""


def ref_of(item: Object) -> Ref:
    return Ref(item["kind"], item["metadata"].get("namespace", ""), item["metadata"]["name"])


class UndoLog:
    def __init__(
        self,
        api: Api,
        remove_user: Callable[[str], None],
        remove_images: Callable[[Mapping[str, Mapping[str, str]]], None],
        file: Path,
        timeout: float,
    ) -> None:
        self._api, self._file, self._timeout = api, file, timeout
        self._remove_user, self._remove_images = remove_user, remove_images
        self._images: dict[str, dict[str, str]] = {}
        """Each name, with the digests of the user's images that were set aside for it."""
        self._users: set[str] = set()
        self._created: dict[str, Object] = {}
        self._originals: dict[Ref, Object] = {}
        if self._file.exists():
            self._undo_a_killed_check()

    def about_to_create(self, item: Object) -> None:
        """A kill may come between the request and the entry that has its UID."""
        named = {key: item["metadata"].get(key) or "" for key in ("name", "namespace")}
        self._append({"creating": stub(item["apiVersion"], item["kind"], **named)})

    def delete_later(self, item: Object) -> None:
        ref, uid = ref_of(item), item["metadata"]["uid"]
        if uid not in self._created:
            self._created[uid] = stub(item["apiVersion"], ref.kind, ref.name, ref.namespace)
            self._created[uid]["metadata"]["uid"] = uid
            self._append({"created": self._created[uid]})

    def restore_later(self, item: Object) -> None:
        """To what it is now, unless the check itself created it."""
        if ref_of(item) not in self._originals and item["metadata"]["uid"] not in self._created:
            self._originals[ref_of(item)] = item
            self._append({"original": item})

    def revoke_later(self, username: str) -> None:
        """Of the local registry."""
        self._users.add(username)
        self._append({"user": username})

    def withdraw_later(self, image: str, set_aside: Mapping[str, str]) -> None:
        """Log an image to take from the registry and the nodes, and the digests to put back."""
        self._images.setdefault(image, {}).update(set_aside)
        self._append({"image": image, "set_aside": dict(set_aside)})

    def original(self, ref: Ref) -> Object | None:
        return self._originals.get(ref)

    def is_original(self, item: Object) -> bool:
        """Whether it is the very object that was there before the check."""
        return text(self.original(ref_of(item)), "metadata", "uid") == text(item, "metadata", "uid")

    def spare_from_sweeps(self) -> None:
        """Have what was created last until a check undoes it."""
        for item in self._created.values():
            if not item["metadata"].get("namespace"):
                with contextlib.suppress(Refused):  # it has been deleted since
                    self._api.patch(item, {"metadata": {"labels": {TEMPORARY: None}}})

    def stop_operators(self) -> None:
        """Delete everything but the namespaces and definitions, which hold what they made."""
        holders = ("Namespace", "CustomResourceDefinition")
        made = [item for item in self._created.values() if item["kind"] not in holders]
        remove(self._api, made, self._timeout)

    def undo(self, *, complete: bool = True, keep_images: bool = False) -> None:
        """`complete` says that nothing was created which the log does not know of.

        With `keep_images` those may stay in the log, since many are as quick to remove as one.
        """
        remove(self._api, self._created.values(), self._timeout, emptied=complete)
        for original in self._originals.values():
            self.restore(original)
        for username in self._users:
            self._remove_user(username)
        if not keep_images or len(self._images) > _MOST_KEPT_IMAGES:
            self._remove_images(self._images)
            self._images = {}
        self._created, self._originals, self._users = {}, {}, set()
        kept = [{"image": name, "set_aside": each} for name, each in self._images.items()]
        if kept:  # in one step, or a kill could lose the digests
            write_atomically(self._file, "".join(f"{json.dumps(e)}\n" for e in kept), mode=0o600)
        else:
            self._file.unlink(missing_ok=True)

    def remove_kept_images(self) -> None:
        """After an `undo` that failed, all that is left waits for the next check."""
        if not (self._created or self._originals or self._users):
            self.undo()

    def restore(self, original: Object) -> None:
        # An owner that comes back has a new UID, and the garbage collector would miss the old one.
        renewed = [r["metadata"]["uid"] for r in self._originals.values() if r["kind"] == "Secret"]
        listed = mappings(original, "metadata", "ownerReferences")
        owners = {"ownerReferences": [each for each in listed if each["uid"] not in renewed]}

        def attempt() -> None:
            live = self._api.current(original)
            if live and is_other_secret(live, original):
                remove_alone(self._api, live, self._timeout)
                live = None
            identity = {
                key: mapping(live, "metadata").get(key) for key in ("uid", "resourceVersion")
            }
            wanted = original | {"metadata": original["metadata"] | identity | owners}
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
        entry: Tree = {}
        for line in self._file.read_text(encoding="utf-8").splitlines():
            with contextlib.suppress(ValueError):  # the last line may be cut short
                entry = json.loads(line)
                if created := entry.get("created"):
                    self._created[created["metadata"]["uid"]] = created
                elif "user" in entry:
                    self._users.add(entry["user"])
                elif "image" in entry:
                    self._images.setdefault(entry["image"], {}).update(mapping(entry, "set_aside"))
                elif "original" in entry:
                    self._originals[ref_of(entry["original"])] = entry["original"]
        if text(entry, "creating", "metadata", "name"):
            self._adopt(entry["creating"], self._file.stat().st_mtime)
        self._keep_what_was_edited(self._file.stat().st_mtime)
        self.undo(complete=False)

    def _keep_what_was_edited(self, killed_at: float) -> None:
        for ref, original in list(self._originals.items()):
            if (live := self._api.current(original)) and _was_edited(live, killed_at):
                say(f"Warning: {ref} was edited after a check was killed, and is kept.", "yellow")
                del self._originals[ref]
                self._created.pop(live["metadata"]["uid"], None)

    def _adopt(self, wanted: Object, asked_at: float) -> None:
        """Unless it is older or younger than the request, and so another's."""
        if live := self._api.current(wanted):
            created = datetime.fromisoformat(live["metadata"]["creationTimestamp"]).timestamp()
            if int(asked_at) <= created <= asked_at + _REQUEST_SECONDS:
                self._created[live["metadata"]["uid"]] = live


def _was_edited(live: Object, since: float) -> bool:
    """By a user's tool, and in more than its metadata."""
    return any(
        text(each, "manager").startswith(_USERS_TOOLS)
        and mapping(each, "fieldsV1").keys() - {"f:metadata"}
        and datetime.fromisoformat(each["time"]).timestamp() > since
        for each in mappings(live, "metadata", "managedFields")
    )


def has_set_aside(file: Path) -> bool:
    """Whether a check that is running, or was killed, has yet to restore objects of the user's."""
    with contextlib.suppress(FileNotFoundError):
        logged = file.read_text(encoding="utf-8")
        return '{"original":' in logged or '"set_aside": {"' in logged
    return False


def is_other_secret(live: Object, wanted: Object) -> bool:
    """A Secret's type cannot be changed, and nothing can of an immutable one."""
    return bool(
        (live["apiVersion"], live["kind"]) == ("v1", "Secret")
        and (live.get("immutable") or live.get("type") != (wanted.get("type") or "Opaque"))
    )
