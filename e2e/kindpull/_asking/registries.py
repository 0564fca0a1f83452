"""Asks each image's registry once, and remembers the reply."""

import functools
import re
from collections.abc import Iterable

from kindpull._asking import addresses
from kindpull._asking.replies import Answer, Reply
from kindpull._host.memo import Memo
from kindpull._host.parallel import in_parallel
from kindpull._objects.credentials import Credentials, basic_auth
from kindpull._objects.images import parsed

__all__ = ["Answer", "Registries", "Reply"]
_ANSWERS = {200: Answer.SERVED, 401: Answer.REFUSED, 403: Answer.REFUSED, 404: Answer.NOT_FOUND}


class Registries:
    """One serves a whole command, from any thread."""

    def __init__(self, timeout: float) -> None:
        self._timeout, self._replies = timeout, Memo()

    def ask(self, image: str, login: Credentials | None = None) -> Reply:
        return self._replies.once((image, login), lambda: self._ask(image, login))

    def ask_all(self, questions: Iterable[tuple[str, Credentials | None]]) -> None:
        """Ask them side by side, so that `ask` then returns at once."""
        in_parallel(functools.partial(self.ask, *each) for each in questions)

    def _ask(self, image: str, login: Credentials | None) -> Reply:
        import urllib3

        if not (name := parsed(image)):
            return Reply(Answer.UNKNOWN, "its name is not valid")
        host = name.host.partition(":")[0]
        try:
            addresses.getaddrinfo(host, None)
        except OSError:
            return Reply(Answer.OUT_OF_REACH, f"the name {host} does not resolve")
        if host not in ("localhost", "127.0.0.1"):
            return Reply(Answer.UNKNOWN, f"{name.host} is not on this machine")
        send = functools.partial(urllib3.request, timeout=self._timeout, retries=False)
        url = f"http://{name.host}/v2/{name.path}/manifests/{name.digest or name.tag}"
        headers = {"Authorization": f"Basic {basic_auth(login)}"} if login else {}
        try:
            got = send("HEAD", url)
            if realm := re.match('Bearer realm="(.*?)"', got.headers.get("WWW-Authenticate", "")):
                got = send("GET", f"{realm[1]}?scope=repository:{name.path}:pull", headers=headers)
                if got.status == 200:
                    bearer = {"Authorization": f"Bearer {got.json()['token']}"}
                    got = send("HEAD", url, headers=bearer)
            elif got.status == 401 and login:
                got = send("HEAD", url, headers=headers)
        except urllib3.exceptions.HTTPError:
            return Reply(Answer.UNKNOWN, f"{name.host} did not answer")
        if got.status in _ANSWERS:
            return Reply(_ANSWERS[got.status])
        return Reply(Answer.UNKNOWN, f"{name.host} answered {got.status}")
