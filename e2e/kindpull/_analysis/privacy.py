"""Decides whether an image is private, and on what grounds. `check` and `audit` both ask here."""

import fnmatch
import functools
from collections.abc import Container, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from kindpull._config.options import CommonOptions
from kindpull._host.documents import parse
from kindpull._host.folders import data_path
from kindpull._objects.images import Reference, is_within
from kindpull._objects.named_images import NamedImage
from kindpull._objects.node_credentials import matches_images


class Privacy(Enum):
    PUBLIC = auto()
    PRIVATE = auto()
    UNKNOWN = auto()


class Grounds(Enum):
    """Each has its answer, and a sentence for a reader who may wonder why an image is private."""

    NAMED_PUBLIC = Privacy.PUBLIC, "--public matches it."
    NAMED_PRIVATE = Privacy.PRIVATE, ""
    REFUSED = Privacy.PRIVATE, "The registry has refused {repository} to a pod with no login."
    SERVED = Privacy.PUBLIC, "The registry has served it to a pod with no login."
    OUTSIDE_PRIVATE = Privacy.PUBLIC, "--private does not match it."
    PUBLIC_HOST = Privacy.PUBLIC, "Its registry has only public images."
    KEYS_SET = (
        Privacy.PRIVATE,
        "The chart's users may need a login for {host}, so the image is taken as private.",
    )
    OWNER_HAS_SECRET = (
        Privacy.PRIVATE,
        "A pod of this release lists a secret for {owner}, so the image is taken as private.",
    )
    MIXED_HOST = Privacy.UNKNOWN, "{host} has both public and private images."
    OTHER_HOST = (
        Privacy.PRIVATE,
        "{host} is not a known public registry, so the image is taken as private.",
    )

    def __init__(self, privacy: Privacy, sentence: str) -> None:
        self.privacy, self._sentence = privacy, sentence

    def describe(self, image: str) -> str:
        reference = Reference.parse(image)
        names = {"host": reference.host, "repository": reference.repository}
        return self._sentence.format(**names, owner=reference.owner)


@dataclass(frozen=True)
class ImagePrivacy:
    options: CommonOptions
    refused: Container[str] = ()
    served: Container[str] = ()
    """These two hold the repositories for which a registry has answered a pull with no login."""
    keys_are_set: bool = False
    owners_with_a_secret: Container[str] = ()
    """These two never make an image public, so an executor needs neither."""

    def grounds(self, image: str) -> Grounds:
        """The first line that applies answers."""
        reference = Reference.parse(image)
        if named := self._named(image):
            return named
        if reference.repository in self.refused:
            return Grounds.REFUSED
        if reference.repository in self.served:
            return Grounds.SERVED
        if _is_listed(image, "public"):
            return Grounds.PUBLIC_HOST
        if self.options.private:
            return Grounds.OUTSIDE_PRIVATE
        if not _is_listed(image, "mixed"):
            return Grounds.OTHER_HOST
        if self.keys_are_set:
            return Grounds.KEYS_SET
        has_secret = reference.owner in self.owners_with_a_secret
        return Grounds.OWNER_HAS_SECRET if has_secret else Grounds.MIXED_HOST

    def is_public(self, image: str) -> bool:
        return self.grounds(image).privacy is Privacy.PUBLIC

    def needs_no_secret(self, named: NamedImage) -> bool:
        """Only `--public` can vouch for an image whose host is a variable."""
        grounds = self.grounds(named.image)
        is_public = grounds is Grounds.NAMED_PUBLIC or (
            grounds.privacy is Privacy.PUBLIC and not named.has_unknown_host
        )
        return is_public or matches_images(self.options.node_credentials, named.image)

    def _named(self, image: str) -> Grounds | None:
        """If both flags match, `--public` wins unless `--private` names a part of it."""
        options = self.options
        public = [each for each in options.public if is_within(image, each)]
        private = [e for e in options.private + options.also_private if is_within(image, e)]
        if any(not _has_exception(each, private) for each in public):
            return Grounds.NAMED_PUBLIC
        return Grounds.NAMED_PRIVATE if private else None


def _has_exception(glob: str, others: Iterable[str]) -> bool:
    folder = glob.lower().rstrip("/*")
    narrower = (each.lower().rstrip("/*") for each in others)
    return any(fnmatch.fnmatchcase(each, f"{folder}/?*".lstrip("/")) for each in narrower)


@functools.lru_cache(maxsize=2**14)
def _is_listed(image: str, kind: str) -> bool:
    return any(is_within(image, glob) for glob in _registries()[kind])


@functools.cache
def _registries() -> dict[str, list[str]]:
    file = data_path("manifests/check/registries.yaml")
    return dict(parse(file.read_text(), file.name)[0].data)
