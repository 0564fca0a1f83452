"""Where no request and no login may go. The fixture stops any connection that is not to a mock."""

import itertools
import socket

import pytest

from kindpull._asking.addresses import find_route
from kindpull._asking.registries import Answer, Registries
from support.asking import GOOD, certified, mocks, on  # noqa: F401

SERVED, REFUSED, NOT_FOUND, UNKNOWN, OUT_OF_REACH = Answer
LINK_LOCAL = [
    *("169.254.7.7", "0xa9.0xfe.7.7", "0251.0376.7.7", "169.254.1799", "2851997447", "0xa9fe0707"),
    *("[fe80::7]", "[::ffff:a9fe:707]", "[64:ff9b::a9fe:707]", "[::a9fe:707]", "[2002:a9fe:707::]"),
    *("0.0.0.0", "[::]", "224.0.0.7"),
]


def sending_to(url, way):
    if way == "realm":
        return on("/v2", 401, {"WWW-Authenticate": f'Bearer realm="{url}"'})
    return on("/v2" if way == "redirect" else "/token", 307, {"Location": url})


each_way = pytest.mark.parametrize("way", ["realm", "redirect", "redirect of the token"])


@pytest.mark.parametrize("has_proxy", [False, True])
def test_no_image_leads_to_a_link_local_address(mocks, has_proxy):
    _, proxy = mocks.behind_a_proxy("r.example")
    mocks.use_proxies(**{"https": proxy.host} if has_proxy else {})
    names = {"one.example": ["192.0.2.1", "169.254.7.7"], "six.example": ["fe80::7%1"]}
    mocks.resolve(lambda host: names.get(host, []))

    for host in [*LINK_LOCAL, *names]:
        reply = Registries(10).ask(f"{host}:5000/app", GOOD)
        assert (reply.answer, "link-local" in reply.why) == (UNKNOWN, True), host
    assert proxy.requests == []


@each_way
def test_no_registry_leads_to_a_link_local_address(mocks, way):
    registry = mocks.registry(tls=True)
    mocks.resolve(lambda host: ["169.254.7.7" if host == "auth.example" else "127.0.0.1"])

    for host in ("0xa9fe0707", "169.254.7.7.", "a@[fe80::7%25lo]", "auth.example"):
        registry.intercept = sending_to(f"https://{host}/", way)
        assert "link-local" in Registries(10).ask(registry.image("app:1"), GOOD).why


def test_a_name_cannot_change_its_address_after_the_check(mocks):
    registry = mocks.registry("Basic", tls=True)
    given = itertools.chain([["127.0.0.1"]], itertools.repeat(["169.254.7.7"]))
    mocks.resolve(lambda _: next(given))
    closing = {"Connection": "close", "WWW-Authenticate": "Basic"}
    registry.intercept = lambda request: (registry.answer(request)[0], closing)

    assert Registries(10).ask(f"r.example:{registry.server_port}/app:1", GOOD).answer is SERVED


@each_way
def test_a_public_registry_leads_to_no_private_address_and_no_plain_http(mocks, way):
    (registry, proxy), near = mocks.behind_a_proxy("r.example"), mocks.registry(tls=True)
    names = {"auth.example": ["10.0.0.7"], "127.0.0.1": ["127.0.0.1"]}
    mocks.resolve(lambda host: names.get(host, []))
    reasons = {
        near.url: "private address",
        "https://auth.example": "private address",
        "https://100.64.0.7": "private address",
        "https://[fd12::7]": "private address",
        "http://r.example": "not use HTTPS",
        f"http://{near.host}": "not use HTTPS",
        "file:///token": "no valid address",
    }

    for url, why in reasons.items():
        registry.intercept = sending_to(url, way)
        assert why in Registries(10).ask("r.example/app:1", GOOD).why
    assert ({each.path for each in proxy.requests}, near.requests) == ({"r.example:443"}, [])


def test_a_private_registry_leads_to_a_private_address_and_not_to_loopback(mocks):
    registry, _ = mocks.behind_a_proxy("r.example", "auth.example")
    mocks.resolve(lambda host: ["10.0.0.7" if host.endswith(".example") else "127.0.0.1"])

    assert Registries(10).ask("r.example/app:1", GOOD).answer is SERVED
    registry.realm = f"{registry.url}/token"
    assert "private address" in Registries(10).ask("r.example/app:1", GOOD).why


def test_a_public_name_cannot_turn_private_on_another_port(mocks):
    registry, _ = mocks.behind_a_proxy("r.example")
    registry.realm, given = "https://r.example:6443/token", iter([[], ["10.0.0.7"]])
    mocks.resolve(lambda _: next(given))

    assert "private address" in Registries(10).ask("r.example/app:1", GOOD).why


def test_plain_http_is_only_for_a_host_that_is_spelt_as_loopback(mocks):
    plain, secure = mocks.registry(), mocks.registry(tls=True)
    secure.realm = plain.realm
    mocks.resolve(lambda _: ["127.0.0.1"])
    registries = Registries(10)

    assert "not speak HTTPS" in registries.ask(f"r.example:{plain.server_port}/app:1", GOOD).why
    assert "not use HTTPS" in registries.ask(secure.image("app:1"), GOOD).why
    assert plain.requests == []
    assert registries.ask(f"localhost:{plain.server_port}/app:1", GOOD).answer is SERVED


@pytest.mark.parametrize(
    ("scheme", "redirected"),
    [
        ("Basic", "/v2"),
        ("Basic", "Basic"),
        ("Bearer", "/v2"),
        ("Bearer", "/token"),
        ("Bearer", "Bearer"),
    ],
)
def test_no_login_and_no_token_follows_a_redirect(mocks, scheme, redirected):
    registry, other = mocks.registry(scheme, tls=True), mocks.registry(scheme, tls=True)
    registry.intercept = lambda request: on(
        redirected, 307, {"Location": other.url + request.path}
    )(request)

    reply = Registries(10).ask(registry.image("app:1"), GOOD)

    assert (reply.answer, "gets no login" in reply.why) == (UNKNOWN, True)
    assert [each.headers.get("Authorization") for each in other.requests] == [None]


def test_a_vanity_name_and_a_redirect_within_the_host_are_followed(mocks):
    vanity, real = mocks.registry(tls=True), mocks.registry("Basic", tls=True)
    hub = mocks.registry(tls=True)
    vanity.intercept = on("/", 307, {"Location": f"{hub.url}/v2/open/manifests/1"})
    real.intercept = lambda request: (
        (308, {"Location": "/v2/app/manifests/1"})
        if "old" in request.path and request.login
        else None
    )
    registries = Registries(10)

    assert registries.ask(vanity.image("pretty:1")).answer is SERVED
    assert registries.ask(real.image("old:1"), GOOD).answer is SERVED


def test_what_a_server_says_reaches_no_reason(mocks):
    registry = mocks.registry(tls=True)
    registry.intercept = on("Basic", 307, {"Location": f"https://{GOOD.password}.example/"})

    reply = Registries(10).ask(registry.image("app:1"), GOOD)

    told = "names a token service that redirects to a host that does not resolve"
    assert (reply.answer, reply.why) == (UNKNOWN, f"{registry.host} {told}")


def test_a_certificate_must_be_trusted_and_for_that_name(mocks, monkeypatch, tmp_path):
    registry = mocks.registry("Basic", tls=True)
    mocks.resolve(lambda _: ["127.0.0.1"])

    assert "certificate" in Registries(10).ask(f"other.example:{registry.server_port}/app").why
    mocks.behind_a_proxy("other.example")
    mocks.resolve(lambda host: ["127.0.0.1"] if host == "127.0.0.1" else [])
    assert "certificate" in Registries(10).ask("other.example/app").why
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent"))
    assert "certificate" in Registries(10).ask(registry.image("app:1"), GOOD).why
    assert registry.requests == []
    (tmp_path / "junk").write_text("no certificate")
    monkeypatch.setenv("SSL_CERT_DIR", f"{tmp_path}:{mocks.authority.parent}")
    assert Registries(10).ask(registry.image("app:1"), GOOD).answer is SERVED


def test_a_proxy_gets_its_own_login_and_not_the_registrys(mocks):
    registry, proxy = mocks.behind_a_proxy("r.example", scheme="Basic")
    mocks.use_proxies(https=f"me:p%40ss@{proxy.host}")

    assert Registries(10).ask("r.example/app:1", GOOD).answer is SERVED
    assert Registries(10).ask(registry.image("app:1"), GOOD).answer is SERVED
    (tunnel,) = proxy.requests
    headers = {name.lower(): value for name, value in tunnel.headers.items()}
    assert (headers["proxy-authorization"], tunnel.login) == ("Basic bWU6cEBzcw==", None)
    assert all("proxy-auth" not in str(each.headers).lower() for each in registry.requests)


def test_a_host_is_out_of_reach_with_no_address_or_no_way_through_the_proxy(mocks):
    _, proxy = mocks.behind_a_proxy("r.example")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        mocks.own.add(closed.getsockname())
        down = f"127.0.0.1:{closed.getsockname()[1]}"

        for url in ("", f"http://me:hidden@{proxy.host}", down, f"socks5://me:hidden@{down}"):
            mocks.use_proxies(https=url)
            reply = Registries(10).ask("other.example/app")
            assert (reply.answer, "hidden" in reply.why) == (OUT_OF_REACH, False), url
        assert Registries(10).ask(f"{down}/app").why == f"{down} does not accept a connection"


@pytest.mark.parametrize(
    ("host", "exempt", "is_direct"),
    [
        ("a.r.example", "x.example, r.example", True),
        ("a.r.example", "*.r.example", True),
        ("r.example", "r.example:443", True),
        ("r.example", "localhost,*", True),
        ("10.0.0.7", "10.0.0.0/8", True),
        ("ar.example", "r.example,10.0.0.0/8", False),
    ],
)
def test_no_proxy_is_read_as_go_reads_it(mocks, host, exempt, is_direct):
    mocks.use_proxies(https="proxy.example", no=exempt)
    mocks.resolve(lambda _: ["10.0.0.7"])

    assert (find_route(host, 443, 10).proxy == "") is is_direct
