"""What each answer of a registry means, and how often a login is sent."""

import json
import logging
from urllib.parse import parse_qs, urlsplit

import pytest

from kindpull._asking import tokens
from kindpull._asking.lockout import MOST_DOUBTS
from kindpull._asking.messages import Challenge, parse_challenges
from kindpull._asking.registries import Answer, Registries
from kindpull._cli.arguments import build_parser
from kindpull._config.project import resolve_check
from kindpull._config.resolving import resolve_audit
from kindpull._config.settings import Settings
from kindpull._objects.credentials import Credentials, basic_auth
from support.asking import GOOD, WRONG, certified, mocks, on  # noqa: F401
from support.registries import JSON, MANIFEST

SERVED, REFUSED, NOT_FOUND, UNKNOWN, _ = Answer
HTML, TEXT = {"Content-Type": "text/html; charset=utf-8"}, {"Content-Type": "text/plain"}
MANY = [f"app{n:02}:1" for n in range(20)]
both_schemes = pytest.mark.parametrize("scheme", ["Basic", "Bearer"])


def answers(registry, names, login):
    registries, images = Registries(10), [registry.image(each) for each in names]
    registries.ask_all((each, login) for each in images)
    made = len(registry.requests)
    found = [registries.ask(each, login).answer for each in images]
    assert len(registry.requests) == made
    return found


@both_schemes
def test_each_image_with_each_login(mocks, scheme):
    registry = mocks.registry(scheme, logins={"ann": GOOD.password, "bob": "b"}, rights={"bob": []})
    names = ["open:1", "open:2", "app:1", "app:2"]
    anonymous = [SERVED, NOT_FOUND, REFUSED, REFUSED]

    assert answers(registry, names, None) == anonymous
    assert answers(registry, names, Credentials("ann", "")) == anonymous
    assert registry.logins_sent == []
    assert answers(registry, names, GOOD) == [SERVED, NOT_FOUND, SERVED, NOT_FOUND]
    assert answers(registry, names, Credentials("bob", "b")) == anonymous
    # Only a registry that challenges for a public image ever sees the bad login.
    assert answers(registry, names, WRONG) == (anonymous if scheme == "Basic" else [REFUSED] * 4)


def test_it_asks_with_head_and_shares_replies_and_tokens(mocks):
    digest = f"sha256:{'a' * 64}"
    registry = mocks.registry(private=["app:latest", "app:1", f"app@{digest}"])
    names = ["app", "app:latest", "app:1", f"app@{digest}", f"app:other@{digest}"]

    assert answers(registry, names, GOOD) == [SERVED] * 5

    (token,) = [each for each in registry.requests if each.method == "GET"]
    heads = [each for each in registry.requests if each.method == "HEAD"]
    assert token.path == "/token?scope=repository%3Aapp%3Apull&service=mock"
    assert len(heads) == 6
    assert all(MANIFEST["Content-Type"] in each.headers["Accept"] for each in heads)


def test_it_gets_the_manifest_where_head_is_not_allowed(mocks):
    registry = mocks.registry()
    registry.intercept = lambda request: (405,) if request.method == "HEAD" else None

    assert answers(registry, ["app:1"], GOOD) == [SERVED]
    assert [each.method for each in registry.requests] == ["HEAD", "GET", "GET", "GET"]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("Basic", [("basic", {})]),
        ('BEARER Realm = "a,b=c" , scope=x:y', [("bearer", {"realm": "a,b=c", "scope": "x:y"})]),
        (r'Basic realm="\"Bearer\\", x=""', [("basic", {"realm": '"Bearer\\', "x": ""})]),
        ('Basic a="1", Bearer a="2"', [("basic", {"a": "1"}), ("bearer", {"a": "2"})]),
        ('realm="a"', []),
    ],
)
def test_challenges_are_parsed(header, expected):
    assert parse_challenges(header) == [Challenge(*each) for each in expected]


def test_bearer_comes_before_basic_and_keeps_the_realms_query_and_scopes(mocks):
    registry = mocks.registry()
    challenge = f'Basic realm="x", bearer realm="{registry.realm}?a=b",scope="repository:x:pull"'
    registry.intercept = lambda request: (
        None if "Authorization" in request.headers else (401, {"WWW-Authenticate": challenge})
    )

    assert answers(registry, ["app:1"], GOOD) == [SERVED]
    query = parse_qs(urlsplit(registry.requests[1].path).query)
    assert query == {"a": ["b"], "scope": ["repository:x:pull", "repository:app:pull"]}


ANSWERS = {
    "ACR's refusal": (on("/token", 401, JSON), REFUSED, ""),
    "GitLab's refusal": (on("/token", 403, JSON, b'{"errors":[{"code":"DENIED"}]}'), REFUSED, ""),
    "an empty token": (on("/token", 200, JSON, b'{"token": ""}'), REFUSED, ""),
    "a 403 to the token": (on("Bearer", 403, JSON), REFUSED, ""),
    "nginx's challenge": (on("/", 401, HTML | {"WWW-Authenticate": "Basic"}), REFUSED, ""),
    "a 403 at once": (on("/", 403, JSON), UNKNOWN, "blocked address"),
    "a 401 with no challenge": (on("/", 401), UNKNOWN, "no way to log in"),
    "another scheme": (on("/", 401, {"WWW-Authenticate": "Negotiate"}), UNKNOWN, "no way"),
    "no realm": (on("/", 401, {"WWW-Authenticate": "Bearer"}), UNKNOWN, "names no service"),
    "a portal": (on("/", 200, HTML), UNKNOWN, "web page"),
    "a web server": (on("/", 404, HTML), UNKNOWN, "web page"),
    "an ingress": (on("/", 404, TEXT), UNKNOWN, "not seem to be a registry"),
    "a page for a token": (on("/token", 403, HTML), UNKNOWN, "token service that answered 403"),
    "ACR's firewall": (on("/token", 403, JSON, b"client with IP 'x'"), UNKNOWN, "block"),
    "no token service": (on("/token", 404), UNKNOWN, "token service that answered 404"),
    "no token": (on("/token", 200, JSON, b"[]"), UNKNOWN, "gave no token"),
    "a token of two lines": (on("/token", 200, JSON, rb'{"token":"a\nb"}'), UNKNOWN, "no token"),
    "a fault": (on("Bearer", 502), UNKNOWN, "answered 502"),
    "a loop": (on("/", 307, {"Location": "/again"}), UNKNOWN, "redirects too often"),
}


@pytest.mark.parametrize(("intercept", "answer", "why"), ANSWERS.values(), ids=ANSWERS)
def test_only_a_registrys_own_refusal_is_a_verdict(mocks, intercept, answer, why):
    registry = mocks.registry(tls=True)
    registry.intercept = intercept

    reply = Registries(10).ask(registry.image("open:1"))

    assert (reply.answer, why in reply.why, bool(reply.why)) == (answer, True, bool(why))


def test_a_404_in_plain_text_counts_from_a_registry(mocks):
    registry = mocks.registry(tls=True)
    registry.intercept = lambda request: (200 if request.path == "/v2/" else 404, TEXT)

    assert answers(registry, ["app:1"], None) == [NOT_FOUND]


def test_a_host_of_public_images_can_refuse_only_a_login(mocks):
    public = ["library/nginx:latest"]
    registry, _ = mocks.behind_a_proxy("registry-1.docker.io", "auth.example", public=public)
    questions = [("nginx", None), ("nginx", WRONG), ("absent", None), ("absent", WRONG)]
    registries = Registries(10)

    found = [registries.ask(*each).answer for each in [*questions, ("acme/app", None)]]

    assert found == [SERVED, REFUSED, UNKNOWN, UNKNOWN, REFUSED]
    assert registry.requests[0].headers["Host"] == "registry-1.docker.io"


def test_an_expired_token_is_replaced_once(mocks, monkeypatch):
    monkeypatch.setattr(tokens, "_SHORTEST_LIFE", 0)
    registry, registries = mocks.registry(private=["app:1", "app:2"]), Registries(10)
    registries.ask(registry.image("app:1"), GOOD)
    registry.tokens.clear()

    assert registries.ask(registry.image("app:2"), GOOD).answer is SERVED
    assert len(registry.logins_sent) == 2
    assert registries.ask(registry.image("app:2")).answer is REFUSED


@both_schemes
def test_a_rejected_login_is_sent_once_and_shown_nowhere(mocks, scheme, caplog):
    caplog.set_level(logging.DEBUG)
    registry = mocks.registry(scheme, private=MANY)

    assert answers(registry, MANY, WRONG) == [REFUSED] * 20
    assert len(registry.logins_sent) == 1
    assert "REFUSED" in caplog.text
    assert WRONG.password not in caplog.text
    assert basic_auth(WRONG) not in caplog.text


def test_a_known_user_gets_the_one_image_that_is_theirs(mocks):
    registry = mocks.registry(private=MANY, rights={"ann": ["app19"]})

    assert answers(registry, MANY, GOOD) == [REFUSED] * 19 + [SERVED]


@both_schemes
def test_a_login_that_has_worked_goes_on_after_any_403(mocks, scheme):
    registry = mocks.registry(scheme, private=MANY)
    registry.intercept = lambda request: (
        (403, JSON) if request.login and "1" not in request.path.partition("app")[2][:2] else None
    )

    assert answers(registry, MANY, GOOD) == [SERVED if "1" in e[:5] else REFUSED for e in MANY]


@pytest.mark.parametrize(
    ("scheme", "response"),
    [
        pytest.param("Basic", (403, JSON), id="ECR"),
        pytest.param("Bearer", (403, JSON), id="GHCR"),
        pytest.param("Bearer", (200, JSON, b'{"access_token": "for-nobody"}'), id="Harbor"),
    ],
)
def test_a_login_that_may_be_bad_has_few_tries_on_the_first_images(mocks, scheme, response):
    registry = mocks.registry(scheme, private=MANY)
    registry.intercept = on("Basic", *response)

    found = answers(registry, [*reversed(MANY), "app00:2"], WRONG)

    assert found == [UNKNOWN] * (20 - MOST_DOUBTS) + [REFUSED] * (MOST_DOUBTS + 1)
    assert len(registry.logins_sent) == MOST_DOUBTS


def test_a_login_that_is_revoked_midway_has_few_tries(mocks):
    registry, registries = mocks.registry("Basic", private=MANY), Registries(10)
    registries.ask(registry.image(MANY[0]), GOOD)
    registry.logins.clear()

    found = [registries.ask(registry.image(each), GOOD) for each in MANY[1:]]

    assert len(registry.logins_sent) == 1 + MOST_DOUBTS
    assert "might lock the account" in found[-1].why


def test_the_users_own_logins_are_not_used(mocks, tmp_path, monkeypatch):
    registry = mocks.registry("Basic")
    (tmp_path / ".docker").mkdir()
    auths = {registry.host: {"auth": basic_auth(GOOD)}}
    (tmp_path / ".docker/config.json").write_text(json.dumps({"auths": auths}))
    (tmp_path / ".netrc").write_text(f"default login ann password {GOOD.password}")
    monkeypatch.setenv("HOME", str(tmp_path))

    assert (answers(registry, ["app:1"], None), registry.logins_sent) == ([REFUSED], [])


def test_a_name_that_is_not_valid_is_unknown():
    registries = Registries(10)
    registries.ask_all([("Not An Image", None)])

    assert registries.ask("Not An Image").answer is UNKNOWN
    assert registries.ask("127.0.0.1:99999/app").answer is UNKNOWN


def test_a_flag_or_a_file_switches_it_on_and_no_pull_requests_file_does(tmp_path, monkeypatch):
    def resolved(*flags):
        check, audit = (["check", ".", *flags], ["audit", *flags])
        config = resolve_check(vars(build_parser().parse_args(check)), Settings())
        options, _ = resolve_audit(vars(build_parser().parse_args(audit)), Settings())
        assert config.options.unused == options.unused == ()
        return {config.options.online, options.online}

    monkeypatch.chdir(tmp_path)
    assert (resolved(), resolved("--online")) == ({False}, {True})
    (tmp_path / "kindpull.toml").write_text("online = true")
    monkeypatch.setenv("GITHUB_BASE_REF", "")
    assert resolved() == {True}
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    assert (resolved(), resolved("--online")) == ({False}, {True})
