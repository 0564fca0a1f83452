"""Keeps credentials out of everything that is printed or saved."""

import base64
import re
import secrets

MASK = "[redacted]"
SHORTEST = 4
"""Masking anything shorter would garble ordinary words and hide nothing worth hiding."""

_OWN_WORDS = frozenset(
    ("secret", "password", "pass", "token", "test", "pull", "image", "registry", "default", "error")
)
"""Placeholders that kindpull's messages use too. Masking one there would only give it away."""

_SHAPES = re.compile(
    r"kp0[0-9a-f]{32}"  # a password from new_password(), in this process or another
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"  # a JSON web token
    r"|eyJhdXRocyI[\w+/=]+"  # a Docker config in base64
    r"|LS0tLS1CRUdJTi[\w+/=]+"  # PEM in base64
    r"|(?<=Basic )[\w+/=]{12,}|(?<=Bearer )[\w.+/=-]{12,}",
    re.DOTALL,
)
_concealed: set[str] = set()


def new_password() -> str:
    password = f"kp0{secrets.token_hex(16)}"
    conceal(password)
    return password


def conceal(secret: str) -> None:
    """Have redact() mask this value from now on, as it is and inside any base64 text."""
    if len(secret) < SHORTEST:
        return
    raw = secret.encode(errors="replace")
    forms = {base64.b64encode(raw).decode()}
    if secret not in _OWN_WORDS:
        forms.add(secret)
    for offset in range(3):
        # Within longer base64 a value starts at one of three offsets. Only the characters that
        # its neighbours do not share are certain.
        encoded = base64.b64encode(bytes(offset) + raw).decode()
        certain = encoded[(offset * 4 + 2) // 3 : (offset + len(raw)) * 4 // 3]
        if len(certain) >= 2 * SHORTEST:
            forms.add(certain)
    _concealed.update(forms)


def redact(text: str) -> str:
    text = _SHAPES.sub(MASK, text)
    for secret in sorted((s for s in tuple(_concealed) if s in text), key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text
