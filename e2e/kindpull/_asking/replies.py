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
    """Ends the requests for an image early."""

    def __init__(self, why: str, answer: Answer = Answer.UNKNOWN) -> None:
        super().__init__(why)
        self.reply = Reply(answer, why)
