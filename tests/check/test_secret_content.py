"""Docker configurations that only Go's own reading settles. They share one run."""

import base64
import json
import textwrap

import pytest

from support.objects import account, ecr_token, jwt, pod, secret, stream


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def config(entry, key="r.example"):
    return json.dumps({"auths": {key: entry}})


LOGIN = {"username": "robot", "password": "example-only"}
GOOD = config(LOGIN)
EXPIRED, FRESH = ecr_token(1_700_000_000), ecr_token(9_000_000_000)
WORKING = {
    "capitals": json.dumps({"Auths": {"r.example": {"Auth": encoded("robot:example-only")}}}),
    "no-padding": config({"auth": encoded("robo:example-only").rstrip("=")}),
    "escaped-path": config(LOGIN, "r.example/%74eam"),
    "fresh-token": config({"username": "AWS", "password": FRESH}),
    "auths-twice": GOOD[:-1] + ', "auths": {}}',
}
BROKEN = {
    "encoded-twice": config({"auth": encoded(encoded("robot:example-only"))}),
    "expired-token": config({"username": "AWS", "password": EXPIRED}),
    "expired-jwt": config({"auth": encoded(f"ci:{jwt(exp=1_700_000_000)}")}),
    "number": config(LOGIN | {"password": 20481024}),
    "line-break": config({"auth": encoded("robot:example-only\n")}),
    "headers": GOOD[:-1] + ', "HttpHeaders": "x"}',
    "null-later": GOOD[:-1] + ', "Auths": null}',
    "bad-twin": '{"auths": {"r.example": {"auth": "!!"}, "r.example": ' + json.dumps(LOGIN) + "}}",
    "bad-escape": config(LOGIN, "r.example#%zz"),
    "space": config(LOGIN, "a b@r.example"),
}
HOSTS = {
    "nine-labels": "a.b.c.d.e.f.g.h.example",
    "ipv6": "[2001:db8::1]",
    "ipv6-port": "[2001:db8::1]:5000",
}


@pytest.fixture(scope="module")
def checked(check):
    objects = [account("lending", "regcred")]
    for name, content in (WORKING | BROKEN).items():
        wrapped = textwrap.fill(encoded(content), 40) + "\n"
        objects.append(secret(name) | {"stringData": {}, "data": {".dockerconfigjson": wrapped}})
        objects.append(pod(name, f"r.example/team/{name}:1", secrets=[name]))
    for name, host in HOSTS.items():
        objects += [
            pod(name, f"{host}/a:1", secrets=["regcred"]),
            pod(f"{name}-not", f"{host}/b:1"),
        ]
    objects.append(pod("null-entry", account="lending", imagePullSecrets=[None]))
    return check("-", "--secret=regcred", stdin=stream(*objects))


@pytest.mark.parametrize("name", [*WORKING, *HOSTS])
def test_it_pulls(checked, name):
    assert checked.workloads[f"Pod/{name}"]["status"] == "ok"


@pytest.mark.parametrize("name", BROKEN)
def test_the_secret_is_unusable(checked, name):
    assert "accepts" not in checked.finding(f"Pod/{name}", "secret-unusable")["message"]


@pytest.mark.parametrize("name", ["expired-token", "expired-jwt"])
def test_an_expired_token_is_dated_and_not_quoted(checked, name):
    message = checked.finding(f"Pod/{name}", "secret-unusable")["message"]

    assert "expired on 2023-11-14 at 22:13 UTC" in message
    assert "eyJ" not in checked.output


@pytest.mark.parametrize("name", ["null-entry", *(f"{each}-not" for each in HOSTS)])
def test_it_has_no_secret(checked, name):
    assert checked.finding(f"Pod/{name}", "no-pull-secret")["severity"] == "error"
