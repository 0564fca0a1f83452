"""What a real registry says of one pod's pull, for `check --online` and `audit --online` alike."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from kindpull._analysis.diagnosis import Diagnosis, PodSecret, Standing
from kindpull._analysis.notes import Note, Topic
from kindpull._analysis.privacy import ImagePrivacy
from kindpull._asking.registries import Answer, Registries, Reply
from kindpull._objects.credentials import Credentials
from kindpull._objects.images import Reference
from kindpull._report.model import RegistryAnswer

_DECISIVE_FIRST = (Answer.SERVED, Answer.UNKNOWN, Answer.OUT_OF_REACH, Answer.NOT_FOUND)
_WITH_NO_LOGIN = {
    Answer.SERVED: RegistryAnswer.PUBLIC,
    Answer.REFUSED: RegistryAnswer.PRIVATE,
    Answer.NOT_FOUND: RegistryAnswer.NOT_FOUND,
    Answer.UNKNOWN: RegistryAnswer.UNKNOWN,
    Answer.OUT_OF_REACH: RegistryAnswer.OUT_OF_REACH,
}


@dataclass(frozen=True)
class Pulling:
    """One pod's way of pulling one image."""

    image: str
    logins: tuple[Credentials, ...] = ()
    """Those that the user wrote and that match the image, in the kubelet's order."""
    has_unread: bool = False
    """It has another that matches, or may: one that is assumed, unread, or the node's own."""


@dataclass(frozen=True)
class RegistryVerdict:
    answer: Answer | None = None
    """SERVED, REFUSED (each of its logins was), NOT_FOUND or UNKNOWN (one could not be tried).
    None leaves the verdict to the image's privacy and the offline rules."""
    why: str = ""
    """Completes "Not judged, since ..."."""
    refused: frozenset[Credentials] = frozenset()


def registry_verdict(privacy: ImagePrivacy, pulling: Pulling) -> RegistryVerdict:
    """The kubelet tries each login until one works, and then none: so a bad one can fail a public
    image. The caller leaves out pulls that never reach a registry, such as under `Never`."""
    anonymous, image = privacy.reply(pulling.image), pulling.image
    if not (anonymous and privacy.registries) or anonymous.answer is Answer.OUT_OF_REACH:
        return RegistryVerdict()
    replies = dict(_tried(privacy.registries, pulling))
    refused = frozenset(key for key, reply in replies.items() if reply.answer is Answer.REFUSED)
    decisive = (r for answer in _DECISIVE_FIRST for r in replies.values() if r.answer is answer)
    best = next(decisive, None)
    if best and best.answer in (Answer.SERVED, Answer.NOT_FOUND):
        return RegistryVerdict(best.answer, refused=refused)
    if pulling.has_unread or not replies:
        # Some registries deny having a private image, and --private says that this is one.
        is_missing = anonymous.answer is Answer.NOT_FOUND and privacy.is_public(image)
        return RegistryVerdict(Answer.NOT_FOUND if is_missing else None, refused=refused)
    if best:
        return RegistryVerdict(Answer.UNKNOWN, best.why, refused)
    return RegistryVerdict(Answer.REFUSED, refused=refused)


def ask_ahead(privacy: ImagePrivacy, pullings: Iterable[Pulling]) -> None:
    """Ask side by side all that `registry_verdict` will, and nothing more."""
    due = list(dict.fromkeys(pullings)) if privacy.registries else []
    privacy.ask_ahead(each.image for each in due)
    replies = ((each, privacy.reply(each.image)) for each in due)
    due = [each for each, reply in replies if reply and reply.answer is not Answer.OUT_OF_REACH]
    while (due := [each for each in due if each.logins]) and (registries := privacy.registries):
        asked = {each: (each.image, _sent(each.logins[0])) for each in due}
        registries.ask_all(dict.fromkeys(asked.values()))
        left = (e for e in due if registries.ask(*asked[e]).answer is not Answer.SERVED)
        due = [replace(each, logins=each.logins[1:]) for each in left]


def with_refusals(diagnosis: Diagnosis, refused: Iterable[str]) -> Diagnosis:
    """Return it as it is once the registry has refused the logins with these hashes."""
    accepted = diagnosis.accepted.difference(refused)

    def judged(secret: PodSecret) -> PodSecret:
        own = (each.hash for each in diagnosis.logins if each.secret == secret.name)
        is_refused = secret.standing is Standing.ACCEPTED and accepted.isdisjoint(own)
        return replace(secret, standing=Standing.REFUSED) if is_refused else secret

    return replace(diagnosis, accepted=accepted, secrets=tuple(map(judged, diagnosis.secrets)))


def registry_answer(privacy: ImagePrivacy, image: str, *, is_missing: bool) -> RegistryAnswer:
    """Return the field of `images[]`. `is_missing` says that some pod's verdict was NOT_FOUND."""
    if is_missing:
        return RegistryAnswer.NOT_FOUND
    reply = privacy.reply(image)
    return _WITH_NO_LOGIN[reply.answer] if reply else RegistryAnswer.NOT_ASKED


def registry_notes(privacy: ImagePrivacy, images: Iterable[str]) -> Iterator[Note]:
    for image in images:
        if not (reply := privacy.reply(image)):
            continue
        if reply.answer is Answer.OUT_OF_REACH:
            yield Note(Topic.OUT_OF_REACH, reply.why)
        elif reply.answer is Answer.UNKNOWN:
            yield Note(Topic.NO_REPLY, reply.why)
        else:
            yield Note(Topic.ASKED, Reference.parse(image).host)


def _tried(registries: Registries, pulling: Pulling) -> Iterator[tuple[Credentials, Reply]]:
    for login in pulling.logins:
        yield login, (reply := registries.ask(pulling.image, _sent(login)))
        if reply.answer is Answer.SERVED:
            return


def _sent(login: Credentials) -> Credentials | None:
    """The runtime pulls anonymously with an entry that is empty."""
    return login if login.username or login.password else None
