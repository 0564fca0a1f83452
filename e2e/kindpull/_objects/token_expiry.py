"""The expiry that a registry's token states in the clear. No signature is checked."""

import base64
import json
from datetime import UTC, datetime

from kindpull._objects.credentials import Credentials, could_be_valid
from kindpull._objects.trees import Tree, mapping


def expired_at(credentials: Credentials, now: datetime) -> datetime | None:
    """Return when the password expired, if it is an ECR token or a JWT whose time has passed."""
    match credentials.password.strip().split("."):
        case [whole] if "datakey" in (fields := _decoded(whole)):
            seconds = fields.get("expiration")
        case [header, claims, _] if "alg" in _decoded(header):
            seconds = _decoded(claims).get("exp")
        case _:
            return None
    # Some issuers write zero for a token that never expires.
    if isinstance(seconds, int | float) and 0 < seconds <= now.timestamp():
        return datetime.fromtimestamp(seconds, UTC)
    return None


def could_be_valid_now(credentials: Credentials) -> bool:
    """Tell whether a real registry might accept a login today. A check takes each such as good."""
    return could_be_valid(credentials) and not expired_at(credentials, datetime.now(UTC))


def _decoded(part: str) -> Tree:
    """Read a JSON object in either alphabet of base64, with or without its padding."""
    try:
        return mapping(json.loads(base64.urlsafe_b64decode(part + "==")))
    except (ValueError, RecursionError):
        return {}
