"""What a registry has said of an image."""

from dataclasses import dataclass
from enum import Enum, auto


class Answer(Enum):
    SERVED = auto()
    REFUSED = auto()
    NOT_FOUND = auto()
    UNKNOWN = auto()
    """The registry was not understood, or a guard stopped the request. It is never a verdict."""
    OUT_OF_REACH = auto()
    """Nothing could be asked: the name does not resolve, or the proxy will not connect."""


@dataclass(frozen=True)
class Reply:
    answer: Answer
    why: str = ""
    """Completes "Not judged, since ...", with no full stop. It holds no text from a server."""


class NoVerdict(Exception):
    """Ends the requests for an image. `what` is a sentence that lacks only the host's name."""

    def __init__(self, what: str, answer: Answer = Answer.UNKNOWN) -> None:
        super().__init__(what)
        self.what, self.answer = what, answer

    def again(self) -> "NoVerdict":
        """Return a copy to raise, since several threads may meet one remembered failure."""
        return type(self)(self.what, self.answer)

    def of_another_host(self, relation: str) -> "NoVerdict":
        """Return the same trouble as that of a host which the registry has named."""
        return NoVerdict(f"{relation} that {self.what}")
