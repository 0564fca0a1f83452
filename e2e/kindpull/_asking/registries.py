"""Asks each image's registry once, and remembers the reply."""

import functools
import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from kindpull._asking.replies import Answer, NoVerdict, Reply
from kindpull._asking.threads import MOST_AT_ONCE, side_by_side
from kindpull._host.memo import Memo
from kindpull._host.progress import ticker
from kindpull._objects.credentials import Credentials
from kindpull._objects.images import DOCKER_HUB, Reference, parsed
from kindpull._objects.known_registries import has_only_public_images

if TYPE_CHECKING:
    from kindpull._asking.registry import Registry

__all__ = ["Answer", "Registries", "Reply"]

_Question = tuple[Reference, Credentials | None]
_MOST_HOSTS = 32
_log = logging.getLogger(__name__)


class Registries:
    """One serves a whole command, from any thread."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._replies, self._registries = Memo(), Memo()

    def ask(self, image: str, login: Credentials | None = None) -> Reply:
        if question := _question(image, login):
            return self._reply(question)
        return Reply(Answer.UNKNOWN, "the image's name is not valid")

    def ask_all(self, questions: Iterable[tuple[str, Credentials | None]]) -> None:
        """Ask them side by side, so that `ask` then returns at once."""
        by_host: dict[str, list[_Question]] = defaultdict(list)
        for each in dict.fromkeys(_question(*each) for each in questions):
            if each and each not in self._replies:
                by_host[_server_of(each[0])].append(each)
        stop, tick = threading.Event(), ticker("answers from registries")
        ask_one_host = functools.partial(self._ask_one_host, stop=stop, tick=tick)
        side_by_side(ask_one_host, by_host.values(), _MOST_HOSTS, stop)

    def _ask_one_host(
        self, questions: list[_Question], stop: threading.Event, tick: Callable[[], None]
    ) -> None:
        """A login has few tries, so it spends them in a fixed order, private images first."""
        registry = self._registry(questions[0][0])
        public: set[Reference] = set()
        by_login: dict[Credentials, list[Reference]] = defaultdict(list)
        for image, login in questions:
            if login:
                by_login[login].append(image)

        def begin(question: _Question) -> None:
            image, login = question
            registry.first_response(image)
            if not login and self._reply(question).answer is Answer.SERVED:
                public.add(image)
            tick()

        def put_on_trial(login: Credentials) -> None:
            for image in sorted(by_login[login], key=lambda each: (each in public, str(each))):
                if registry.guard(login).is_on_trial and not stop.is_set():
                    self._reply((image, login))

        def finish(question: _Question) -> None:
            self._reply(question)
            tick()

        side_by_side(begin, questions, MOST_AT_ONCE, stop)
        side_by_side(put_on_trial, by_login, MOST_AT_ONCE, stop)
        side_by_side(finish, (each for each in questions if each[1]), MOST_AT_ONCE, stop)

    def _reply(self, question: _Question) -> Reply:
        return self._replies.once(question, lambda: self._ask(*question))

    def _ask(self, image: Reference, login: Credentials | None) -> Reply:
        try:
            reply = Reply(self._registry(image).resolve(image, login).answer)
            if reply.answer is Answer.REFUSED and self._could_be_blocked(image, login):
                raise NoVerdict("refused an image that should be public, as to a blocked address")
        except NoVerdict as error:
            reply = Reply(error.answer, f"{image.host} {error.what}")
        how = "a login" if login else "no login"
        _log.debug("Asked for %s with %s: %s %s", image, how, reply.answer.name, reply.why)
        return reply

    def _could_be_blocked(self, image: Reference, login: Credentials | None) -> bool:
        """A host with only public images may refuse a bad login, but no address that it serves."""
        if not has_only_public_images(str(image)):
            return False
        return not login or self._reply((image, None)).answer is Answer.UNKNOWN

    def _registry(self, image: Reference) -> "Registry":
        # These load urllib3, which a run without --online does not need.
        from kindpull._asking.client import Client
        from kindpull._asking.registry import Registry

        host, client = _server_of(image), self._registries.once(None, lambda: Client(self._timeout))
        return self._registries.once(host, lambda: Registry(host, client))


def _question(image: str, login: Credentials | None) -> _Question | None:
    """containerd takes a login that lacks a name or a password as none."""
    if not (name := parsed(image)):
        return None
    name = replace(name, host=name.host.lower(), tag="" if name.digest else name.tag)
    return name, login if login and login.username and login.password else None


def _server_of(image: Reference) -> str:
    return "registry-1.docker.io" if image.host == DOCKER_HUB else image.host
