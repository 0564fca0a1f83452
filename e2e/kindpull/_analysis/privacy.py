"""Decides whether an image is private, and on what grounds. `check` and `audit` both ask here."""

import fnmatch
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from kindpull._asking.registries import Answer, Registries, Reply
from kindpull._config.options import CommonOptions
from kindpull._objects.images import Reference, has_tag, is_within, parsed
from kindpull._objects.known_registries import has_both_kinds_of_image, has_only_public_images
from kindpull._objects.named_images import NamedImage
from kindpull._objects.node_credentials import matches_images
from kindpull._objects.placeholders import placeholder_in


class Privacy(Enum):
    PUBLIC = auto()
    PRIVATE = auto()
    UNKNOWN = auto()


class Grounds(Enum):
    """Each has its answer, and a sentence for a reader who may wonder why an image is private."""

    NAMED_PUBLIC = Privacy.PUBLIC, "--public matches it."
    NAMED_PRIVATE = Privacy.PRIVATE, ""
    ASKED_PRIVATE = (
        Privacy.PRIVATE,
        "{host} was asked, and refuses it with no login: it is private, or does not exist.",
    )
    ASKED_PUBLIC = Privacy.PUBLIC, "{host} was asked, and wants no login for it."
    NO_REPLY = Privacy.UNKNOWN, "{host} was asked, and gave no clear answer."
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


_OF_AN_ANSWER = {
    Answer.SERVED: Grounds.ASKED_PUBLIC,
    Answer.NOT_FOUND: Grounds.ASKED_PUBLIC,
    Answer.REFUSED: Grounds.ASKED_PRIVATE,
}


@dataclass(frozen=True)
class ImagePrivacy:
    options: CommonOptions
    refused: Container[str] = ()
    served: Container[str] = ()
    """These two hold the repositories for which a registry has answered a pull with no login."""
    keys_are_set: bool = False
    owners_with_a_secret: Container[str] = ()
    """These two never make an image public, so an executor needs neither."""
    registries: Registries | None = None
    """Only with `--online`."""
    is_unpublished: Callable[[str], bool] = lambda _: False
    """Tells the images that the user has built, and may not have pushed."""

    def grounds(self, image: str) -> Grounds:
        """The first line that applies answers."""
        reference = Reference.parse(image)
        if named := self._named(image):
            return named
        reply = self.reply(image)
        if reply and reply.answer in _OF_AN_ANSWER:
            return _OF_AN_ANSWER[reply.answer]
        if reference.repository in self.refused:
            return Grounds.REFUSED
        if reference.repository in self.served:
            return Grounds.SERVED
        if reply and reply.answer is Answer.UNKNOWN:
            return Grounds.NO_REPLY
        if has_only_public_images(image):
            return Grounds.PUBLIC_HOST
        if self.options.private:
            return Grounds.OUTSIDE_PRIVATE
        if not has_both_kinds_of_image(image):
            return Grounds.OTHER_HOST
        if self.keys_are_set:
            return Grounds.KEYS_SET
        has_secret = reference.owner in self.owners_with_a_secret
        return Grounds.OWNER_HAS_SECRET if has_secret else Grounds.MIXED_HOST

    def reply(self, image: str) -> Reply | None:
        """Return what its registry says to a pull with no login, unless it is not asked."""
        return self.registries.ask(image) if self.registries and self._is_asked(image) else None

    def ask_ahead(self, images: Iterable[str]) -> None:
        """Ask side by side, so that no later question about these images has to wait."""
        if self.registries:
            self.registries.ask_all((e, None) for e in dict.fromkeys(images) if self._is_asked(e))

    def is_public(self, image: str) -> bool:
        return self.grounds(image).privacy is Privacy.PUBLIC

    def needs_no_secret(self, named: NamedImage) -> bool:
        """Only `--public` can vouch for an image whose host is a variable."""
        image = named.image
        if self._named(image) is Grounds.NAMED_PUBLIC:
            return True
        is_public = not named.has_unknown_host and self.is_public(image)
        return (is_public and not self.lacks_tag(image)) or matches_images(
            self.options.node_credentials, image
        )

    def lacks_tag(self, image: str) -> bool:
        """Tell whether its registry, asked with no login, denies having the tag that is written."""
        reply = self.reply(image) if has_tag(image) and not self.is_unpublished(image) else None
        return reply is not None and reply.answer is Answer.NOT_FOUND

    def _is_asked(self, image: str) -> bool:
        """A name such as `controller:dev` only seems to be one of Docker Hub's own."""
        if not parsed(image) or placeholder_in(image):
            return False
        return not (self.is_unpublished(image) and has_only_public_images(image))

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
