import base64
import hashlib
import json
import re

import pytest

from kindpull import Credentials, UsageError
from kindpull._objects.images import Reference
from kindpull._objects.pull_secrets import (
    DOCKER_CONFIG_JSON,
    DockerAuth,
    ParsedSecret,
    matching,
    parse_secret,
)


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("nginx", "docker.io/library/nginx:latest"),
        ("index.docker.io/a/b:1", "docker.io/a/b:1"),
        ("localhost/a", "localhost/a:latest"),
        ("a.example:5000/b/c:v1", "a.example:5000/b/c:v1"),
        (f"a.example/b:1@sha256:{'0' * 64}", f"a.example/b@sha256:{'0' * 64}"),
    ],
)
def test_names_are_completed_as_containerd_does(name, stored):
    assert str(Reference.parse(name)) == stored


TOO_ODD = ["a..example/b", "a.example/" + "b" * 260, f"a@sha256:{'0' * 40}"]


@pytest.mark.parametrize("name", ["", "a/B", "a.example/../b", "a:", "../a", "a b", *TOO_ODD])
def test_invalid_names_are_refused(name):
    with pytest.raises(UsageError, match="not a valid image name"):
        Reference.parse(name)


@pytest.mark.parametrize(
    ("key", "image", "matches"),
    [
        ("https://a.example/v2/", "a.example/b", True),
        ("a.example", "a.example:5000/b", False),
        ("*.example", "a.example/b", True),
        ("*.example", "a.b.example/c", False),
        ("a.example/team", "a.example/team-two/app", True),
        ("a.example/team", "a.example/other/app", False),
        ("https://index.docker.io/v1/", "nginx", True),
        ("https://index.docker.io/v1/", "localhost/app", True),
        ("A.example", "a.example/b", False),
        ("a.example\n", "a.example/b", False),
        ("https://index.docker.io/v1/", "a.example/nginx", False),
    ],
)
def test_keys_match_as_the_kubelets_do(key, image, matches):
    assert bool(matching([DockerAuth(key, Credentials())], image)) is matches


def test_the_most_specific_key_is_tried_first_and_docker_hubs_old_name_last():
    keys = ["index.docker.io", "docker.io", "docker.io/library"]

    found = matching([DockerAuth(key, Credentials()) for key in keys], "nginx")

    assert [each.key for each in found] == ["docker.io/library", "docker.io"]


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def read(content, kind=DOCKER_CONFIG_JSON):
    wrapped = base64.encodebytes(json.dumps(content).encode()).decode()
    return parse_secret({"type": kind, "data": {".dockerconfigjson": wrapped}})


@pytest.mark.parametrize(
    ("fields", "login"),
    [
        ({"username": "x", "password": "y", "auth": encoded("me:p:w")}, ("me", "p:w")),
        ({"UserName": "me", "PASSWORD": "pw", "email": None}, ("me", "pw")),
        ({"auth": encoded("me:pw").rstrip("=")}, ("me", "pw")),
        ({"auth": "bWU6\ncHc=\r\n"}, ("me", "pw")),
        ({"auth": encoded("me:pw\n")}, ("me", "pw\n")),
        (None, ("", "")),
    ],
)
def test_an_entry_is_read_as_go_reads_it(fields, login):
    assert read({"Auths": {"h": fields}}).auths == (DockerAuth("h", Credentials(*login)),)


@pytest.mark.parametrize(
    "auths",
    [
        {"h": {"auth": encoded("no colon")}},
        {"h": {"auth": encoded("me:pw") + "="}},
        {"h": {"auth": " " + encoded("me:pw")}},
        {"h": {"password": 20481024}},
        {"h": "me:pw"},
        [],
    ],
)
def test_what_go_cannot_parse_is_an_error_that_quotes_nothing(auths):
    error = read({"auths": auths}).parse_error

    assert error
    assert not re.search("2048|pw|bWU6", error)


def test_another_type_is_ignored():
    assert read({"auths": {"h": {}}}, "Opaque") == ParsedSecret("//", has_pull_type=False)


def test_the_hash_uses_gos_escaping():
    expected = hashlib.sha256('{"username":"é","password":"a\\u0026b"}'.encode()).hexdigest()

    assert DockerAuth("h", Credentials("é", "a&b")).hash == expected
