"""One node's container: its images, its kubelet's log and its pull records."""

import functools
import io
import json
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from kindpull._docker.engine import address_of, execute, write_files
from kindpull._objects.images import Reference
from kindpull._registry.oci import Blueprint, write_archive

_CTR_IMAGES = ("ctr", "--namespace=k8s.io", "images")
_RECORDS = "/var/lib/kubelet/image_manager/pulled"


class Node:
    def __init__(self, name: str) -> None:
        self.name = name
        self._known_present: set[str] = set()

    @functools.cached_property
    def address(self) -> str:
        return address_of(self.name)

    def run(self, *command: str, timeout: int = 60) -> str:
        output = io.BytesIO()
        execute(self.name, command, output, timeout)
        return output.getvalue().decode(errors="replace")

    def stopped_services(self) -> list[str]:
        names = ("containerd", "kubelet")
        states = self.run("sh", "-c", 'systemctl is-active "$@" || true', "sh", *names).split()
        return [name for name, state in zip(names, states, strict=False) if state != "active"]

    def kubelet_invocation(self) -> str:
        """systemd's ID, which is new at each start of the kubelet."""
        return self.run("systemctl", "show", "kubelet", "--property=InvocationID", "--value")

    def has_image(self, name: str) -> bool:
        """Asked of containerd: the node's status lists only the largest images, and late."""
        stored = str(Reference.parse(name))
        if stored not in self._known_present:
            self._known_present = set(self.image_names())
        return stored in self._known_present

    def image_names(self) -> list[str]:
        return self.run(*_CTR_IMAGES, "list", "--quiet").split()

    def image_id(self, name: str) -> str | None:
        return next((each for each in self._aliases([name]) if each.startswith("sha256:")), None)

    def side_load(self, images: Mapping[str, Blueprint]) -> None:
        """Put images on the node behind the kubelet's back, as `kind load` does."""
        if not images:
            return
        archive, path = io.BytesIO(), f"/var/tmp/{uuid.uuid4().hex}.tar"
        write_archive(archive, {str(Reference.parse(n)): image for n, image in images.items()})
        write_files(self.name, {path: archive.getvalue()})
        self.run("sh", "-c", '"$@" && rm "$0"', path, *_CTR_IMAGES, "import", path)

    def evict(self, names: Iterable[str], *, wait: bool = True) -> None:
        """Remove images from the cache, with their digest and ID aliases."""
        self._known_present = set()
        if aliases := self._aliases(names):
            detached = () if wait else ("systemd-run", "--quiet", "--collect")
            self.run(*detached, *_CTR_IMAGES, "remove", *aliases, timeout=120)

    def pull_records(self) -> list[dict[str, Any]]:
        """The kubelet's record of who pulled each image."""
        each_on_a_line = 'cd "$0" 2>/dev/null || exit 0; grep -rh "" --include="sha256-*" . || true'
        lines = self.run("sh", "-c", each_on_a_line, _RECORDS).splitlines()
        return [json.loads(line) for line in lines if line.endswith("}")]

    def kubelet_log(self) -> str:
        return self.run("journalctl", "--unit=kubelet", "--no-pager", "--lines=2000")

    def _aliases(self, names: Iterable[str]) -> list[str]:
        """Every name that containerd has for these images.

        Only a full row gives a digest, and ctr reads an image's content to make one. So this asks
        for as few of them as it can.
        """
        if not (by_name := [f'name=="{Reference.parse(name)}"' for name in names]):
            return []
        rows = self.run(*_CTR_IMAGES, "list", *by_name).splitlines()[1:]
        by_digest = {f'target.digest=="{row.split()[2]}"' for row in rows}
        return self.run(*_CTR_IMAGES, "list", "--quiet", *by_digest).split() if rows else []
