import base64
import hashlib
import json

import pytest

from kindpull import Credentials, UsageError
from kindpull._pulls.keyring import DOCKER_CONFIG_JSON, Entry, Unparsable, entries, matching
from kindpull._registry.reference import Reference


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


@pytest.mark.parametrize("name", ["", "a/B", "a.example/../b", "a:", "../a", "a b"])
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
        ("https://index.docker.io/v1/", "a.example/nginx", False),
    ],
)
def test_keys_match_as_the_kubelets_do(key, image, matches):
    assert bool(matching([Entry(key, Credentials())], image)) is matches


def secret(content, kind=DOCKER_CONFIG_JSON):
    data = {".dockerconfigjson": base64.b64encode(json.dumps(content).encode()).decode()}
    return {"metadata": {"name": "s"}, "type": kind, "data": data}


def test_auth_overrides_the_fields_beside_it_and_opaque_is_ignored():
    fields = {"username": "x", "password": "y", "auth": base64.b64encode(b"me:p:w").decode()}

    assert entries(secret({"auths": {"h": fields}})) == [Entry("h", Credentials("me", "p:w"))]
    assert entries(secret({"auths": {"h": fields}}, "Opaque")) == []
    with pytest.raises(Unparsable):
        entries(secret({"auths": {"h": {"auth": "bm8gY29sb24="}}}))


def test_the_hash_uses_gos_escaping():
    expected = hashlib.sha256('{"username":"é","password":"a\\u0026b"}'.encode()).hexdigest()

    assert Entry("h", Credentials("é", "a&b")).hash == expected
