"""Keeps credentials out of everything that is printed or saved."""

import base64
import re
import secrets
from collections.abc import Iterable

MASK = "[redacted]"
SHORTEST = 4
"""Masking anything shorter would garble ordinary words and hide nothing worth hiding."""

_OWN_WORDS = frozenset(
    ("secret", "password", "pass", "token", "test", "pull", "image", "registry", "default", "error")
)
"""Placeholders that kindpull's messages use too. Masking one there would only give it away."""

_ORDINARY_WORDS = re.compile(r"[A-Za-z][a-z]{1,13}([ -][a-z]{1,13})?")
_OWN_PASSWORD = r"kp0[0-9a-f]{32}"
_SHAPES = re.compile(
    rf"{_OWN_PASSWORD}"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"  # a JSON web token
    r"|eyJhdXRocyI[\w+/=]+"  # a Docker config in base64
    r"|LS0tLS1CRUdJTi[\w+/=]+"  # PEM in base64
    r"|(?<=Basic )[\w+/=]{12,}|(?<=Bearer )[\w.+/=-]{12,}",
    re.DOTALL,
)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{47,}={0,2}")


def new_password() -> str:
    """Its shape gives it away, so it is masked in any process without being remembered."""
    return f"kp0{secrets.token_hex(16)}"


def is_own_password(password: str) -> bool:
    return bool(re.fullmatch("kp0[0-9a-f]{32}", password))


def mask_known_shapes(text: str) -> str:
    """Mask what is a credential by its look alone."""
    masked = _SHAPES.sub(MASK, text)
    return _BASE64.sub(lambda run: MASK if _encodes_own_password(run[0]) else run[0], masked)


def _encodes_own_password(run: str) -> bool:
    """The run may begin with a few characters of the text before it."""
    aligned = (run[offset:].rstrip("=") + "AAA" for offset in range(4))
    decoded = (base64.b64decode(each[: len(each) // 4 * 4]) for each in aligned)
    return any(re.search(_OWN_PASSWORD.encode(), each) for each in decoded)


class Redactor:
    """Masks the known shapes, and the values that it was given, as they are and inside base64."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._spellings: set[str] = set()
        self._words: set[str] = set()
        self.add(*values)

    def add(self, *values: str) -> None:
        for value in (each for each in values if len(each) >= SHORTEST):
            self._spellings |= _in_base64(value)
            if value not in _OWN_WORDS:
                (self._words if _ORDINARY_WORDS.fullmatch(value) else self._spellings).add(value)

    def spare(self, names: Iterable[str]) -> None:
        """Stop masking an ordinary word that is part of a name. The gap would give it away."""
        joined = " ".join(names)
        self._words = {each for each in self._words if each not in joined}

    def is_in_a_line(self, line: str) -> bool:
        """Tell whether a line of a file holds a credential, or is one line of a long one."""
        own = line.strip()
        long_ones = (each for each in tuple(self._spellings) if "\n" in each)
        return self.redact(own) != own or (
            len(own) > 2 * SHORTEST and any(own in e for e in long_ones)
        )

    def redact(self, text: str, *, is_our_own: bool = False) -> str:
        """Our own sentences quote no value, so an ordinary word in them is only that word."""
        text = mask_known_shapes(text)
        present = (each for each in tuple(self._spellings) if each in text)
        for spelling in sorted(present, key=len, reverse=True):
            text = text.replace(spelling, MASK)
        words = () if is_our_own else (each for each in tuple(self._words) if each in text)
        for word in sorted(words, key=len, reverse=True):
            text = re.sub(rf"(?<![A-Za-z]){word}(?![a-z])|(?<=\\[nrt]){word}", MASK, text)
        return text


def _in_base64(value: str) -> set[str]:
    raw = value.encode(errors="replace")
    found = {base64.b64encode(raw).decode()}
    for offset in range(3):
        # Within longer base64 a value starts at one of three offsets. Only the characters that
        # its neighbours do not share are certain.
        encoded = base64.b64encode(bytes(offset) + raw).decode()
        certain = encoded[(offset * 4 + 2) // 3 : (offset + len(raw)) * 4 // 3]
        if len(certain) >= 2 * SHORTEST:
            found.add(certain)
    return found
