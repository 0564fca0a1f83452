"""Pull secrets: writing them, and reading them as the kubelet does."""

import base64
import fnmatch
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from kindpull._kube.api import Object
from kindpull._registry.reference import DOCKER_HUB, Reference
from kindpull._registry.users import Credentials, basic_auth

DOCKER_CONFIG_JSON = "kubernetes.io/dockerconfigjson"
LEGACY_DOCKERCFG = "kubernetes.io/dockercfg"
DATA_KEYS = {DOCKER_CONFIG_JSON: ".dockerconfigjson", LEGACY_DOCKERCFG: ".dockercfg"}

_GO_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}


class Unparsable(ValueError):
    """The kubelet gives up on all of a pod's secrets when it meets one of these."""


@dataclass(frozen=True)
class Entry:
    key: str
    """A registry's host, perhaps with globs and a path."""
    credentials: Credentials
    email: str = ""

    @property
    def hash(self) -> str:
        """The `credentialHash` of a pull record."""
        given = self.credentials
        fields = {"username": given.username, "password": given.password, "email": self.email}
        present = {name: value for name, value in fields.items() if value}
        text = json.dumps(present, separators=(",", ":"), ensure_ascii=False)
        return hashlib.sha256(text.translate(_GO_ESCAPES).encode()).hexdigest()


def secret_data(
    credentials: Credentials, hosts: Iterable[str], secret_type: str = DOCKER_CONFIG_JSON
) -> dict[str, str]:
    auths = {host: {"auth": basic_auth(credentials)} for host in hosts}
    content = auths if secret_type == LEGACY_DOCKERCFG else {"auths": auths}
    key = DATA_KEYS.get(secret_type, DATA_KEYS[DOCKER_CONFIG_JSON])
    return {key: base64.b64encode(json.dumps(content).encode()).decode()}


def entries(secret: Object) -> list[Entry]:
    """What the kubelet finds in a Secret: nothing at all, if it has the wrong type."""
    secret_type = secret.get("type", "")
    if not (data := (secret.get("data") or {}).get(DATA_KEYS.get(secret_type))):
        return []
    try:
        content = json.loads(base64.b64decode(data))
        auths = content if secret_type == LEGACY_DOCKERCFG else content.get("auths")
        return [_entry(key, fields) for key, fields in (auths or {}).items()]
    except (ValueError, AttributeError, TypeError):
        raise Unparsable(secret["metadata"]["name"]) from None


def _entry(key: str, fields: dict[str, str]) -> Entry:
    username, password = fields.get("username", ""), fields.get("password", "")
    if auth := fields.get("auth"):
        username, password = base64.b64decode(auth.strip() + "==").decode().split(":", 1)
    return Entry(key, Credentials(username, password), fields.get("email", ""))


def matching(candidates: Iterable[Entry], image: str) -> list[Entry]:
    """The entries that the kubelet would try for an image, given all those of a pod."""
    reference = Reference.parse(image)
    located = [(entry, *_location(entry.key)) for entry in candidates]
    found = [
        entry
        for entry, host, path in located
        if _host_matches(host, reference.host) and f"/{reference.path}".startswith(path)
    ]
    if not found and reference.host == DOCKER_HUB:
        return [entry for entry, host, path in located if (host, path) == ("index.docker.io", "")]
    return found


def _location(key: str) -> tuple[str, str]:
    try:
        url = urlsplit(key if key.startswith(("http://", "https://")) else f"https://{key}")
    except ValueError:
        return "", ""
    path = url.path[3:] if url.path.startswith(("/v1/", "/v2/")) else url.path
    return url.netloc, "" if path == "/" else path


def _host_matches(pattern: str, host: str) -> bool:
    (pattern, _, wanted_port), (host, _, port) = pattern.partition(":"), host.partition(":")
    globs, labels = pattern.split("."), host.split(".")
    same_shape = wanted_port == port and len(globs) == len(labels)
    return same_shape and all(map(fnmatch.fnmatchcase, labels, globs))
