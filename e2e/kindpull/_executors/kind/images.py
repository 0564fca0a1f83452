"""Puts something behind every image name of the input: a stand-in, or the user's own image."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from kindpull._analysis.notes import Note, Topic
from kindpull._objects.images import Reference, parsed
from kindpull._registry.oci import Blueprint
from kindpull._registry.registry import Registry
from kindpull._registry.routes import LOCAL_HOSTS, stored_as

_CALLS_AT_ONCE = 4
_THE_NODES_OWN = re.compile(
    r"registry\.k8s\.io/(pause|etcd|coredns/coredns|kube-(apiserver|controller-manager|scheduler"
    r"|proxy)(-\w+)?)|docker\.io/kindest/.*"
)


def served_name(image: str) -> str:
    """The name as written, unless a stand-in cannot or must not be served under it."""
    reference = parsed(image)
    if reference and _why_renamed(reference):
        version = hashlib.sha256(str(reference).encode()).hexdigest()[:12]
        return f"{reference.repository}:kindpull-{version}"
    return image


class ServedImages:
    def __init__(
        self,
        registry: Registry,
        evict: Callable[[Iterable[str]], None],
        blueprint_for: Callable[[str], Blueprint],
        withdraw_later: Callable[[str, Mapping[str, str]], None],
    ) -> None:
        self._registry, self._evict, self._blueprint_for = registry, evict, blueprint_for
        self._withdraw_later = withdraw_later
        self._evicted: set[str] = set()
        self._served: dict[str, tuple[str, bool]] = {}

    def serve(self, is_public: Mapping[str, bool], later: Iterable[str] = ()) -> None:
        """The node may still hold an image of such a name, which is evicted meanwhile.

        One call is as quick for many, so those that will be served `later` go with them.
        """
        names = {_stored(each) for each in (*is_public, *later) if parsed(each)} - self._evicted
        # Two pushes to one repository would race for its link to their common layer.
        by_repository: dict[str, list[tuple[str, bool]]] = defaultdict(list)
        for image, public in is_public.items():
            if _stored(image) not in self._served:
                self._served[_stored(image)] = image, public
                self._claim(_stored(image))
                by_repository[stored_as(Reference.parse(image))].append((image, public))
        with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
            calls = [pool.submit(self._evict, names)]
            calls += [pool.submit(self._publish, each) for each in by_repository.values()]
        for call in calls:
            call.result()
        self._evicted |= names

    def renew(self) -> None:
        """Empty the cache. New IDs also void the kubelet's records of the old credentials."""
        self._publish(self._served.values())
        self._evict(self._served)

    def _claim(self, name: str) -> None:
        """What the user pushed under the name is logged before it is set aside."""
        pushed = self._registry.pushed_digests(name)
        self._withdraw_later(name, pushed)
        self._registry.set_aside(name, pushed)

    def _publish(self, images: Iterable[tuple[str, bool]]) -> None:
        for image, public in images:
            blueprint = replace(self._blueprint_for(image), is_temporary=True)
            self._registry.publish(served_name(image), blueprint, public=public)


def renaming_notes(images: Iterable[str]) -> Iterator[Note]:
    for image in images:
        if (reference := parsed(image)) and (topic := _why_renamed(reference)):
            yield Note(topic, image)


def _why_renamed(reference: Reference) -> Topic | None:
    if reference.digest:
        return Topic.PINNED_DIGEST
    if reference.host in LOCAL_HOSTS:
        return Topic.USERS_OWN_IMAGE
    return Topic.NODES_OWN_IMAGE if _THE_NODES_OWN.fullmatch(reference.repository) else None


def _stored(image: str) -> str:
    return str(Reference.parse(served_name(image)))
