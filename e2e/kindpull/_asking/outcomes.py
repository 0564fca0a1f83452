"""Reads a response as a registry's word, unless it could be that of a firewall or a fault."""

import re
from enum import Enum, auto

from kindpull._asking.messages import Response
from kindpull._asking.replies import Answer, NoVerdict

_OF_A_FIREWALL = re.compile(rb"\bIP\b|(?i:firewall|vpcServiceControls)")
"""ACR and Artifact Registry block an address with the 403 that others refuse an image with."""


class Outcome(Enum):
    SERVED = auto()
    NOT_FOUND = auto()
    LOGIN_REJECTED = auto()
    """Whatever checks the password has answered 401."""
    NO_RIGHT = auto()
    """The registry knows the user, and refuses the repository."""
    REFUSED = auto()
    """Either of the two above, or no login was sent."""

    @property
    def answer(self) -> Answer:
        found = {Outcome.SERVED: Answer.SERVED, Outcome.NOT_FOUND: Answer.NOT_FOUND}
        return found.get(self, Answer.REFUSED)


def require_understood(response: Response, *statuses: int) -> None:
    """A web server that asks for a registry's passwords sends a page too, but with a challenge."""
    status = response.status
    if status not in statuses:
        raise NoVerdict(f"answered {status}")
    if "html" in response.media_type and not response.challenge:
        raise NoVerdict(f"answered {status} with a web page, as to a blocked address")
    if status == 403 and _OF_A_FIREWALL.search(response.body):
        raise NoVerdict("answered 403, and seems to block this address")


def before_a_challenge(response: Response) -> Outcome:
    if response.status in (401, 403):
        raise NoVerdict(
            f"answered {response.status} with no way to log in, as to a blocked address"
        )
    require_understood(response, 200, 404)
    return Outcome.SERVED if response.status == 200 else Outcome.NOT_FOUND


def after_a_challenge(response: Response, *, on_401: Outcome, on_403: Outcome) -> Outcome:
    status = response.status
    if status in (401, 403) and response.is_of_another_host:
        raise NoVerdict(f"redirects to a host that answered {status}, and gets no login")
    require_understood(response, 200, 401, 403, 404)
    return {200: Outcome.SERVED, 401: on_401, 403: on_403, 404: Outcome.NOT_FOUND}[status]
