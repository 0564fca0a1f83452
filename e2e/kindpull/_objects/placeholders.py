"""The text that stands for a variable whose value the input does not give.

It is valid as a name, a label and a part of an image, so what merely mentions it is still admitted.
"""

import re

from kindpull._objects.trees import strings

_PREFIX = "unknown-variable"
_PLACEHOLDER = re.compile(rf"{_PREFIX}[a-z0-9-]*", re.IGNORECASE)
_LONGEST = 45


def placeholder(variable: str) -> str:
    return f"{_PREFIX}-{variable.lower().replace('_', '-')}"[:_LONGEST].rstrip("-")


def is_a_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(value))


def placeholder_in(*trees: object) -> str:
    """Return the first placeholder among their values, or nothing."""
    found = (_PLACEHOLDER.search(value) for _, value in strings(list(trees)))
    return next((each[0] for each in found if each), "")
