"""Follows redirects, and decides where a host may send kindpull. Every request passes here."""

from collections.abc import Mapping
from dataclasses import replace

from kindpull._asking.addresses import Zone, find_route, is_loopback
from kindpull._asking.messages import Origin, Response, Url
from kindpull._asking.replies import NoVerdict
from kindpull._asking.servers import Server
from kindpull._host.memo import Memo

_LONGEST_REQUEST = 20
_LONGEST_PAUSES = 60
_MOST_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)


class Client:
    def __init__(self, timeout: float) -> None:
        self._timeout = min(timeout, _LONGEST_REQUEST)
        self._patience = min(timeout, _LONGEST_PAUSES)
        self._servers = Memo()

    def send(self, method: str, url: Url, headers: Mapping[str, str]) -> Response:
        """Authorization is dropped for good at the first redirect to another scheme, host or port.

        A URL that a server has given must come from `follow`.
        """
        response = self.server(url.origin).send(method, url, headers)
        for _ in range(_MOST_REDIRECTS):
            if response.status not in _REDIRECTS or "Location" not in response.headers:
                return response
            try:
                onward = self.follow(response, response.headers["Location"])
                has_left = response.is_of_another_host or onward.origin != url.origin
                kept = {k: v for k, v in headers.items() if not (has_left and k == "Authorization")}
                response = self.server(onward.origin).send(method, onward, kept)
            except NoVerdict as error:
                raise error.of_another_host("redirects to a host") from None
            response = replace(response, is_of_another_host=has_left)
        raise NoVerdict("redirects too often")

    def follow(self, response: Response, location: str) -> Url:
        """Return a redirect's or a token service's URL, if this host may send kindpull there."""
        url = Url.parse(location, response.url)
        source, target = response.url.origin, url.origin
        if target.scheme == "http" and (source.scheme == "https" or not is_loopback(target.host)):
            raise NoVerdict("does not use HTTPS")
        server = self.server(target)
        if target != source and max(server.zones) > min(self.server(source).zones):
            raise NoVerdict("has a private address, where that registry may not send kindpull")
        server.require_up()
        return url

    def server(self, origin: Origin) -> Server:
        """Each origin is looked up once."""
        found = self._servers.once(origin, lambda: self._find(origin))
        if isinstance(found, NoVerdict):
            raise found.again()
        return found

    def _find(self, origin: Origin) -> Server | NoVerdict:
        try:
            route = find_route(origin.host, origin.port, self._timeout)
            if origin.scheme == "http" and route.zones != {Zone.LOOPBACK}:
                return NoVerdict("does not use HTTPS")
            return Server(origin, route, self._timeout, self._patience)
        except NoVerdict as error:
            return error
