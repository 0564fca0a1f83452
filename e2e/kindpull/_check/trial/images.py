"""Puts something behind every image name of the input: a stand-in, or the user's own image."""

import fnmatch
import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence

from kindpull._check.options import OwnImage
from kindpull._check.trial.record import Record
from kindpull._cluster.cluster import Cluster
from kindpull._host.errors import UsageError
from kindpull._registry.oci import Blueprint
from kindpull._registry.reference import Reference

_THE_NODES_OWN = re.compile(
    r"registry\.k8s\.io/(pause|etcd|coredns/coredns|kube-(apiserver|controller-manager|scheduler"
    r"|proxy)(-\w+)?)|docker\.io/kindest/.*"
)


def parsed(image: str) -> Reference | None:
    try:
        return Reference.parse(image)
    except UsageError:
        return None


def served_name(image: str) -> str:
    """The name as written, unless a stand-in cannot or must not be served under it."""
    reference = parsed(image)
    if reference and (reference.digest or _THE_NODES_OWN.fullmatch(reference.repository)):
        version = hashlib.sha256(str(reference).encode()).hexdigest()[:12]
        return f"{reference.repository}:kindpull-{version}"
    return image


class Images:
    def __init__(
        self,
        cluster: Cluster,
        public: Sequence[str],
        own: Mapping[OwnImage, Blueprint],
        record: Record,
    ) -> None:
        self._cluster, self._public, self._own, self._record = cluster, public, own, record
        self._evicted: set[str] = set()
        self._served: dict[str, str] = {}
        self._used: set[str | OwnImage] = set()

    def is_own(self, image: str) -> bool:
        return self._own_for(image) is not None

    def is_public(self, image: str) -> bool:
        reference = Reference.parse(image)
        untagged = re.sub(r"(:[^/@]*)?(@.*)?$", "", image)
        spellings = {image, untagged, str(reference), reference.repository}
        globs = {g for g in self._public if any(fnmatch.fnmatchcase(s, g) for s in spellings)}
        self._used |= globs
        return bool(globs)

    def clear_cache_of(self, images: Iterable[str]) -> None:
        """A kept node may still hold an image of that name. One call is as quick for many."""
        names = {_stored(image) for image in images if parsed(image)} - self._evicted
        self._cluster.evict(names)
        self._evicted |= names

    def serve(self, images: Iterable[str]) -> None:
        wanted = [image for image in images if parsed(image)]
        self.clear_cache_of(wanted)
        for image in wanted:
            if _stored(image) not in self._served:
                self._served[_stored(image)] = image
                self._publish(image)

    def renew(self) -> None:
        """Empty the cache. New IDs also void the kubelet's records of the old credentials."""
        for image in self._served.values():
            self._publish(image)
        self._cluster.evict(self._served)

    def withdraw(self) -> None:
        for name in self._served:
            self._cluster.registry.withdraw(name)
        self._cluster.evict(self._served)

    def unused_flags(self) -> list[str]:
        return [
            *(f"--public {glob}" for glob in self._public if glob not in self._used),
            *(f"--image {own.name}" for own in self._own if own not in self._used),
        ]

    def _publish(self, image: str) -> None:
        own = self._own_for(image)
        blueprint = self._own[own] if own else self._cluster.blueprint()
        self._cluster.registry.publish(served_name(image), blueprint, public=self.is_public(image))
        if Reference.parse(image).digest:
            aside = "Probed under a tag, because nothing else can be served under a pinned digest"
            self._record.asides[aside].append(image)
        elif served_name(image) != image:
            aside = "Probed under another tag, because the node itself needs the real image"
            self._record.asides[aside].append(image)

    def _own_for(self, image: str) -> OwnImage | None:
        reference = parsed(image)
        own = next((each for each in self._own if reference and each.matches(reference)), None)
        self._used |= {own} if own else set()
        return own


def _stored(image: str) -> str:
    return str(Reference.parse(served_name(image)))
