"""Resolves images on one registry, in the steps of containerd's resolver and authorizer."""

import functools
from dataclasses import replace

from kindpull._asking.addresses import is_loopback
from kindpull._asking.client import Client
from kindpull._asking.connections import Closed, Dropped
from kindpull._asking.lockout import LoginGuard
from kindpull._asking.messages import Response, Url
from kindpull._asking.outcomes import Outcome, after_a_challenge, before_a_challenge
from kindpull._asking.replies import NoVerdict
from kindpull._asking.tokens import Token, Tokens
from kindpull._host.memo import Memo
from kindpull._objects.credentials import Credentials, basic_auth
from kindpull._objects.images import Reference

_MANIFESTS = (
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.oci.image.index.v1+json",
    "*/*",
)


class Registry:
    def __init__(self, host: str, client: Client) -> None:
        self._host, self._client = host, client
        self._scheme = "https"
        self._tokens = Tokens(client)
        self._memo = Memo()

    def guard(self, login: Credentials) -> LoginGuard:
        return self._memo.once(login, LoginGuard)

    def first_response(self, image: Reference) -> Response | NoVerdict:
        """Every pull begins with no login, so this serves for all of an image's logins."""

        def ask() -> Response | NoVerdict:
            try:
                return self._open(f"/v2/{image.path}/manifests/{image.digest or image.tag}")
            except NoVerdict as error:
                return error

        return self._memo.once(image, ask)

    def resolve(self, image: Reference, login: Credentials | None) -> Outcome:
        first = self.first_response(image)
        if isinstance(first, NoVerdict):
            raise first.again()
        if not (challenge := first.challenge):
            return self._unchallenged(first)
        if login and first.is_of_another_host:
            raise NoVerdict("redirects to another host, which gets no login")
        if challenge.scheme == "bearer":
            service = self._tokens.url(first, challenge, image.path)
            send = functools.partial(self._with_a_token, first, service, login)
        elif login:
            send = functools.partial(self._with_a_password, first, login)
        else:
            return Outcome.REFUSED
        self._client.server(first.url.origin).require_up()
        return self.guard(login).use(image.path, send) if login else send()

    def _open(self, target: str) -> Response:
        """HTTPS comes first. Only a host on loopback that has never spoken it may go without."""
        url = Url.parse(f"{self._scheme}://{self._host}{target}")
        try:
            return self._request("HEAD", url)
        except (Dropped, Closed):
            may_be_plain = url.origin.scheme == "https" and is_loopback(url.origin.host)
            if not may_be_plain or self._client.server(url.origin).answers:
                raise
        self._scheme = "http"
        return self._open(target)

    def _request(self, method: str, url: Url, authorization: str = "") -> Response:
        headers = {"Accept": ", ".join(_MANIFESTS)}
        headers |= {"Authorization": authorization} if authorization else {}
        response = self._client.send(method, url, headers)
        if (method, response.status) == ("HEAD", 405):
            return self._client.send("GET", url, headers)
        return response

    def _unchallenged(self, response: Response) -> Outcome:
        """An ingress with no route to the registry answers 404 too, in plain text, to any path."""
        if (response.status, response.media_type) == (404, "text/plain"):
            root = replace(response.url, target="/v2/")
            if self._memo.once(root, lambda: self._request("GET", root).status) not in (200, 401):
                raise NoVerdict("answered 404, and does not seem to be a registry")
        return before_a_challenge(response)

    def _with_a_password(self, first: Response, login: Credentials) -> Outcome:
        response = self._request(first.method, first.url, f"Basic {basic_auth(login)}")
        return after_a_challenge(response, on_401=Outcome.LOGIN_REJECTED, on_403=Outcome.REFUSED)

    def _with_a_token(
        self, first: Response, service: Url, login: Credentials | None, spent: Token | None = None
    ) -> Outcome:
        token = self._tokens.get(service, login, spent)
        if isinstance(token, Outcome):
            return token
        response = self._request(first.method, first.url, f"Bearer {token.value}")
        if not spent and token.may_have_expired(response):
            return self._with_a_token(first, service, login, token)
        refusal = Outcome.NO_RIGHT if login and token.names_a_user else Outcome.REFUSED
        return after_a_challenge(response, on_401=refusal, on_403=refusal)
