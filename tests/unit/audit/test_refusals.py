"""Which failed pulls are refusals, in the words of containerd, CRI-O and Docker."""

import pytest

from kindpull._audit.refusals import is_refusal

IMAGE = "r.example/acme/app:1"
CONTAINERD = 'failed to pull and unpack image "{0}": failed to resolve reference "{0}": '
HEAD = f"{CONTAINERD}unexpected status from HEAD request to https://r.example/v2/a/manifests/1: "
TOKEN = (
    f"{CONTAINERD}failed to authorize: failed to fetch anonymous token: unexpected status from "
    "GET request to https://r.example/token?scope=repository%3Aa%3Apull: "
)
SOURCE = "initializing source docker://{0}: "
CRI_O = f"{SOURCE}reading manifest 1 in r.example/acme/app: "
DOCKER = 'Error response from daemon: Head "https://r.example/v2/acme/app/manifests/1": '
MIRROR = f"{SOURCE}(Mirrors also failed: [m.example/app:1: reading manifest 1 in m.example/app: "
NO_ACCESS = "pull access denied, repository does not exist or may require authorization: "

REFUSALS = [
    f"{HEAD}401 Unauthorized",
    f"{HEAD}403 Forbidden",
    f"{HEAD}401",
    f"{TOKEN}401 Unauthorized",
    f"{TOKEN}403 Forbidden",
    f"{CONTAINERD}pulling from host r.example failed with status code [manifests 1]: 403 Forbidden",
    f"{CONTAINERD}{NO_ACCESS}server message: insufficient_scope: authorization failed",
    f"{CONTAINERD}{NO_ACCESS}authorization failed: no basic auth credentials",
    f"[{TOKEN}403 Forbidden, {TOKEN}401 Unauthorized]",
    f"{CRI_O}requested access to the resource is denied",
    f"{CRI_O}unauthorized: access to the requested resource is not authorized",
    f"{CRI_O}authentication required",
    f"{CRI_O}denied",
    f"{CRI_O}unauthorized",
    f"{CRI_O}errors:\ndenied: access forbidden\n",
    f'{CRI_O}StatusCode: 401, ""',
    f"{CRI_O}denied; artifact err: get manifest: build image source: denied",
    f"{SOURCE}unable to retrieve auth token: invalid username/password",
    f"{SOURCE}unable to retrieve auth token: invalid username/password: unknown: Bad credentials",
    f"{SOURCE}Requesting bearer token: invalid status code from registry 403 (Forbidden)",
    f"{SOURCE}Requesting bearer token: received unexpected HTTP status: 403 Forbidden",
    f"{MIRROR}manifest unknown]): {IMAGE}: reading manifest 1 in r.example/acme/app: denied",
    f"{DOCKER}denied",
    f"{DOCKER}unauthorized",
    f"{DOCKER}no basic auth credentials",
    f"{DOCKER}unknown: Authentication is required",
    f"{DOCKER}denied: Your authorization token has expired. Reauthenticate and try again.",
    f'{DOCKER}denied: Permission "download" denied on resource "a/b" (or it may not exist)',
    "Error response from daemon: pull access denied for {0}, repository does not exist",
]
OTHERS = [
    "",
    'Back-off pulling image "{0}"',
    f"{CONTAINERD}{{0}}: not found",
    f"[{CONTAINERD}{{0}}: not found, {TOKEN}401 Unauthorized]",
    f"[{TOKEN}401 Unauthorized, no match for platform in manifest: not found]",
    f"[manifest for {{0}} not found: manifest unknown, {DOCKER}unauthorized]",
    f"[{CRI_O}manifest unknown, {CRI_O}authentication required]",
    f"[{HEAD}503 Service Unavailable, {TOKEN}401 Unauthorized]",
    f"[{CONTAINERD}dial tcp 192.0.2.1:443: i/o timeout, {TOKEN}401 Unauthorized]",
    f"{HEAD}429 Too Many Requests",
    f"{HEAD}403 Forbidden - Server message: toomanyrequests: Rate exceeded",
    f"{CRI_O}denied: You have reached your unauthenticated pull rate limit.",
    f"{MIRROR}unauthorized]): {IMAGE}: pinging container registry r.example: EOF",
    f"{DOCKER}Forbidden",
    f"{DOCKER}Proxy Authentication Required",
    f'{DOCKER}error parsing HTTP 403 response body: "<html>Blocked</html>"',
    "failed to copy: unexpected status code https://r.example/v2/a/blobs/sha256:0: 403 Forbidden",
    "failed to extract layer: open /var/lib/containerd/a: permission denied",
    f"{CONTAINERD}tls: failed to verify certificate: x509: certificate signed by unknown authority",
]


@pytest.mark.parametrize("in_case", [str, str.upper, str.lower])
def test_each_wording_in_any_letter_case(in_case):
    def refusals(messages):
        return [each for each in messages if is_refusal(in_case(each.format(IMAGE)), IMAGE)]

    assert refusals(REFUSALS) == REFUSALS
    assert refusals(OTHERS) == []


@pytest.mark.parametrize(
    "image",
    [
        "r.example/unauthorized:denied",
        "r.example/insufficient_scope:401",
        "r.example/toomanyrequests:name_unknown",
        "denied.example/app:unauthorized",
    ],
)
def test_words_in_an_images_name_count_for_nothing(image):
    repository, _, tag = image.partition(":")
    asked = f'Failed to pull image "{image}": {image}: reading manifest {tag} in {repository}: '

    assert not is_refusal(f"{asked}EOF", image)
    assert is_refusal(f"{asked}denied", image)


@pytest.mark.parametrize("image", ["registry.k8s.io/pause:3", "public.ecr.aws/a/b", "nginx"])
def test_a_registry_with_only_public_images_refuses_only_a_bad_login(image):
    assert not is_refusal(f"{HEAD}403 Forbidden".format(image), image)
    assert not is_refusal(f"{CRI_O}denied".format(image), image)
    assert is_refusal(f"{DOCKER}unauthorized: incorrect username or password", image)
