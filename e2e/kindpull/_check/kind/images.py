"""Puts something behind every image name of the input: a stand-in, or the user's own image."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

from kindpull._analysis.notes import Note, Topic
from kindpull._objects.images import Reference, parsed
from kindpull._registry.oci import Blueprint
from kindpull._registry.registry import Registry

_THE_NODES_OWN = re.compile(
    r"registry\.k8s\.io/(pause|etcd|coredns/coredns|kube-(apiserver|controller-manager|scheduler"
    r"|proxy)(-\w+)?)|docker\.io/kindest/.*"
)


def served_name(image: str) -> str:
    """The name as written, unless a stand-in cannot or must not be served under it."""
    reference = parsed(image)
    if reference and (reference.digest or _THE_NODES_OWN.fullmatch(reference.repository)):
        version = hashlib.sha256(str(reference).encode()).hexdigest()[:12]
        return f"{reference.repository}:kindpull-{version}"
    return image


class ServedImages:
    def __init__(
        self,
        registry: Registry,
        evict: Callable[[Iterable[str]], None],
        blueprint_for: Callable[[str], Blueprint],
        withdraw_later: Callable[[str], None],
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
        with ThreadPoolExecutor(1) as pool:
            eviction = pool.submit(self._evict, names)
            for image, public in is_public.items():
                if _stored(image) not in self._served:
                    self._served[_stored(image)] = image, public
                    self._withdraw_later(_stored(image))
                    self._publish(image, public)
            eviction.result()
        self._evicted |= names

    def renew(self) -> None:
        """Empty the cache. New IDs also void the kubelet's records of the old credentials."""
        for image, public in self._served.values():
            self._publish(image, public)
        self._evict(self._served)

    def _publish(self, image: str, public: bool) -> None:
        self._registry.publish(served_name(image), self._blueprint_for(image), public=public)


def renaming_notes(images: Iterable[str]) -> Iterator[Note]:
    for image in images:
        if served_name(image) != image:
            is_pinned = Reference.parse(image).digest
            yield Note(Topic.PINNED_DIGEST if is_pinned else Topic.NODES_OWN_IMAGE, image)


def _stored(image: str) -> str:
    return str(Reference.parse(served_name(image)))
