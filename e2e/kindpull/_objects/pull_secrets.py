"""Pull secrets: writing them, and reading them as the kubelet does (pkg/credentialprovider)."""

import base64
import fnmatch
import functools
import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from kindpull._objects.credentials import Credentials, basic_auth
from kindpull._objects.images import DOCKER_HUB, Reference, parsed
from kindpull._objects.trees import Tree, mapping, text, without

DOCKER_CONFIG_JSON = "kubernetes.io/dockerconfigjson"
LEGACY_DOCKERCFG = "kubernetes.io/dockercfg"
DATA_KEYS = {DOCKER_CONFIG_JSON: ".dockerconfigjson", LEGACY_DOCKERCFG: ".dockercfg"}

_MOST_LABELS = 8
_GO_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}
_PADDED = re.compile(r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_AUTH_FIELDS = ("username", "password", "email", "auth")
_NO_URL_TO_GO = re.compile(r"[\x00-\x1f]|%(?![0-9A-Fa-f]{2})|[ \"<>^`{|}][^/]*@")

_Pairs = tuple[tuple[str, object], ...]
"""A JSON object. Go reads each of its pairs in turn, even those that repeat a key."""


@dataclass(frozen=True)
class SecretName:
    namespace: str
    name: str


@dataclass(frozen=True)
class DockerAuth:
    """One entry of a Docker configuration."""

    key: str
    """A registry's host, perhaps with globs and a path."""
    credentials: Credentials
    email: str = ""

    @functools.cached_property
    def hash(self) -> str:
        """The `credentialHash` of a pull record."""
        given = self.credentials
        fields = {"username": given.username, "password": given.password, "email": self.email}
        present = {name: value for name, value in fields.items() if value}
        written = json.dumps(present, separators=(",", ":"), ensure_ascii=False)
        return hashlib.sha256(written.translate(_GO_ESCAPES).encode(errors="replace")).hexdigest()

    @functools.cached_property
    def location(self) -> tuple[str, str]:
        """Its host and path. The scheme and a leading /v1/ or /v2/ do not count."""
        has_scheme = self.key.startswith(("http://", "https://"))
        try:
            url = urlsplit(self.key if has_scheme else f"https://{self.key}")
        except ValueError:
            return "", ""
        if _NO_URL_TO_GO.search(self.key):
            return "", ""
        path = url.path[3:] if url.path.startswith(("/v1/", "/v2/")) else url.path
        return url.netloc.rpartition("@")[2], "" if path == "/" else unquote(path)


@dataclass(frozen=True)
class ParsedSecret:
    identity: str
    """It changes when the secret is recreated, and not when it is edited."""
    has_pull_type: bool
    auths: tuple[DockerAuth, ...] = ()
    parse_error: str = ""
    """Why the kubelet cannot parse it. It then gives up on all of the pod's secrets."""


class _Unparsable(Exception):
    """Its text quotes nothing of the secret."""


def recorded_identity(metadata: Tree) -> str:
    """From a Secret's or a ServiceAccount's metadata, or from its entry in a pull record."""
    return "/".join(text(metadata, key) for key in ("namespace", "name", "uid"))


def secret_data(
    credentials: Credentials, hosts: Iterable[str], secret_type: str = DOCKER_CONFIG_JSON
) -> dict[str, str]:
    return docker_config_data(dict.fromkeys(hosts, credentials), secret_type)


def keys_for_every_registry(images: Iterable[str]) -> list[str]:
    """A glob stands for one label of a host, and none matches a port. So some need their own."""
    hosts = {reference.host for reference in filter(None, map(parsed, images))}
    unmatched = {host for host in hosts if ":" in host or host.count(".") >= _MOST_LABELS}
    return [*(".".join("*" * labels) for labels in range(1, _MOST_LABELS + 1)), *sorted(unmatched)]


def docker_config_data(logins: Mapping[str, Credentials], secret_type: str) -> dict[str, str]:
    """A Secret's `data`, with these logins under these keys."""
    auths = {key: {"auth": basic_auth(credentials)} for key, credentials in logins.items()}
    content = auths if secret_type == LEGACY_DOCKERCFG else {"auths": auths}
    key = DATA_KEYS.get(secret_type, DATA_KEYS[DOCKER_CONFIG_JSON])
    return {key: base64.b64encode(json.dumps(content).encode()).decode()}


def with_logins(secret: Tree, change: Callable[[Credentials], Credentials]) -> Tree:
    """Return the Secret with each login changed. If none changes, it stays as it is written."""
    written = {auth.key: auth.credentials for auth in parse_secret(secret).auths}
    changed = {key: change(each) for key, each in written.items()}
    if changed == written:
        return secret
    data = docker_config_data(changed, secret["type"])
    return secret | {
        "data": mapping(secret, "data") | data,
        "stringData": without(mapping(secret, "stringData"), *data),
    }


def decode_base64(encoded: str) -> str | None:
    """As Go does: line breaks are skipped, and the padding must be right."""
    joined = re.sub(r"[\r\n]", "", encoded)
    return base64.b64decode(joined).decode(errors="replace") if _PADDED.fullmatch(joined) else None


def secret_content(body: Tree) -> dict[str, str]:
    """A Secret's entries in the clear. One that is not valid base64 is given as it is."""
    written = {key: str(value or "") for key, value in mapping(body, "data").items()}
    decoded = {key: decode_base64(value) or value for key, value in written.items()}
    return decoded | {key: str(value or "") for key, value in mapping(body, "stringData").items()}


def parse_secret(body: Tree) -> ParsedSecret:
    identity, secret_type = recorded_identity(mapping(body, "metadata")), text(body, "type")
    if secret_type not in DATA_KEYS:
        return ParsedSecret(identity, has_pull_type=False)
    content = secret_content(body).get(DATA_KEYS[secret_type], "")
    try:
        config = docker_config(content)
        auths = _auths(config) if secret_type == LEGACY_DOCKERCFG else _auths_within(config)
        return ParsedSecret(identity, True, tuple(auths.values()))
    except (_Unparsable, ValueError) as error:
        return ParsedSecret(identity, True, parse_error=str(error))


def docker_config(content: str) -> _Pairs:
    """Raises ValueError unless it is a JSON object, which is all that the API server asks."""

    def refuse(_constant: str) -> None:
        raise ValueError

    try:
        return _object(json.loads(content, parse_constant=refuse, object_pairs_hook=tuple), "it")
    except (ValueError, RecursionError, _Unparsable):
        raise ValueError("it is not a JSON object") from None


def _object(value: object, name: str) -> _Pairs:
    if not isinstance(value, tuple | None):
        raise _Unparsable(f"{name} is not a JSON object")
    return value or ()


def _auths_within(config: _Pairs) -> dict[str, DockerAuth]:
    auths: dict[str, DockerAuth] = {}
    for key, value in config:
        if key.lower() == "auths":
            auths = {} if value is None else auths | _auths(_object(value, "auths"))
        headers = _object(value, "HttpHeaders") if key.lower() == "httpheaders" else ()
        if not all(isinstance(each, str | None) for _, each in headers):
            raise _Unparsable("a value of HttpHeaders is not a string")
    return auths


def _auths(table: _Pairs) -> dict[str, DockerAuth]:
    return {key: _auth(key, entry) for key, entry in table}


def _auth(key: str, written: object) -> DockerAuth:
    fields = dict.fromkeys(_AUTH_FIELDS, "")
    for name, value in _object(written, "an entry"):
        if name.lower() in fields and value is not None:  # Go matches names in any letter case
            if not isinstance(value, str):
                raise _Unparsable(f"its {name.lower()} is not a string")
            fields[name.lower()] = value
    username, password = fields["username"], fields["password"]
    if auth := re.sub(r"[\r\n]", "", fields["auth"]) or fields["auth"]:
        decoded = decode_base64(auth if auth.endswith("=") else auth + "=" * (-len(auth) % 4))
        username, colon, password = (decoded or "").partition(":")
        if not colon:
            raise _Unparsable("its auth is not USER:PASSWORD in base64")
    return DockerAuth(key, Credentials(username, password), fields["email"])


def matching(candidates: Sequence[DockerAuth], image: str) -> list[DockerAuth]:
    """The entries that the kubelet tries for an image, in its order, given all of a pod's."""
    reference = Reference.parse(image)
    found = [
        each
        for each in candidates
        if host_matches(each.location[0], reference.host)
        and f"/{reference.path}".startswith(each.location[1])
    ]
    # To the kubelet, a first part with no dot or port, such as `localhost`, is a Docker Hub user.
    if not found and (reference.host == DOCKER_HUB or not {".", ":"} & set(reference.host)):
        return [each for each in candidates if each.location == ("index.docker.io", "")]
    return sorted(found, key=lambda each: "".join(each.location), reverse=True)


@functools.lru_cache(maxsize=2**12)
def host_matches(pattern: str, host: str) -> bool:
    (globs, wanted_port), (labels, port) = _split_host(pattern), _split_host(host)
    same_shape = wanted_port == port and len(globs) == len(labels)
    return same_shape and all(map(fnmatch.fnmatchcase, labels, globs))


def _split_host(host: str) -> tuple[list[str], str]:
    """As Go's net.SplitHostPort, which takes the brackets off only where there is a port."""
    if found := re.fullmatch(r"(?:\[(.*)\]|([^:]*)):([^:]*)", host):
        return (found[1] or found[2] or "").split("."), found[3]
    return host.split("."), ""
