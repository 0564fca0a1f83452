"""Hosts that are slow, busy or down. The tests count requests, and measure no time."""

import itertools
import signal
import threading

import pytest

from kindpull._asking import servers
from kindpull._asking.registries import Answer, Registries
from kindpull._asking.threads import MOST_AT_ONCE
from kindpull._host.signals import Interrupted, interruptible
from support.asking import GOOD, certified, mocks, on  # noqa: F401
from support.registries import JSON, MANIFEST

SERVED, REFUSED, NOT_FOUND, UNKNOWN, _ = Answer


def replies(registry, count, timeout=10):
    registries, images = Registries(timeout), [registry.image(f"a{n}") for n in range(count)]
    registries.ask_all((each, None) for each in images)
    return {registries.ask(each) for each in images}


@pytest.fixture
def ended():
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def clock(monkeypatch):
    """A pause passes at once."""

    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    monkeypatch.setattr(servers, "time", Clock())
    monkeypatch.setattr(servers, "_SHORT_PAUSE", 0)
    return servers.time


def test_hosts_are_asked_at_once_and_each_up_to_its_limit(mocks):
    pair = [mocks.registry(tls=True) for _ in "ab"]
    full, seen = threading.Barrier(2 * MOST_AT_ONCE), []

    def wait_for_the_rest(_):
        if full.wait(10) == 0:
            seen.append(min(len(each.requests) for each in pair))
        full.wait(10)
        return 200, MANIFEST

    for each in pair:
        each.intercept = wait_for_the_rest
    images = [each.image(f"a{n}") for each in pair for n in range(2 * MOST_AT_ONCE)]
    registries = Registries(10)
    registries.ask_all((each, None) for each in images)

    assert seen == [MOST_AT_ONCE, 2 * MOST_AT_ONCE]
    assert {registries.ask(each).answer for each in images} == {SERVED}


def test_a_silent_host_costs_one_timeout(mocks, ended):
    registry = mocks.registry()
    registry.intercept = lambda _: ended.wait() and (200,)

    (reply,) = replies(registry, 100, timeout=0.3)

    assert reply.why == f"{registry.host} did not answer within 0.3 s"
    assert len(registry.requests) <= MOST_AT_ONCE


def test_a_host_that_has_answered_is_left_alone_at_its_second_failure_in_a_row(mocks, clock):
    registry, registries = mocks.registry("Basic", tls=True), Registries(10)
    registry.intercept = on("/v2/busy", 429)
    names = ["a", "busy1", "b", "busy2", "busy3", "c"]

    found = [registries.ask(registry.image(each)).answer for each in names]

    assert found == [REFUSED, UNKNOWN, REFUSED, UNKNOWN, UNKNOWN, UNKNOWN]


def test_a_connection_that_breaks_within_a_tunnel_is_opened_again(mocks):
    registry, proxy = mocks.behind_a_proxy("r.example", scheme="Basic")

    def hang_up_once(_):
        if len(registry.requests) == 1:
            raise ConnectionError

    registry.intercept = hang_up_once

    assert (Registries(10).ask("r.example/open:1").answer, len(proxy.requests)) == (SERVED, 2)


def test_a_trickle_meets_the_deadline_and_a_flood_is_cut_off(mocks, ended):
    registry = mocks.registry(tls=True)
    trickle = (b" " for _ in iter(lambda: ended.wait(0.02), True))

    registry.intercept = on("/token", 200, JSON, trickle)
    assert "did not answer" in Registries(0.3).ask(registry.image("open:1")).why
    registry.intercept = on("/token", 200, JSON, itertools.repeat(b" " * 2**16))
    assert "gave no token" in Registries(10).ask(registry.image("open:1")).why


@pytest.mark.parametrize(
    ("busy", "waited"),
    [((429, {"Retry-After": 7}), 7), ((503, {"Retry-After": "soon"}), 0), ((500,), 0)],
)
def test_a_busy_host_is_asked_again_when_it_says(mocks, clock, busy, waited):
    registry, first = mocks.registry(tls=True), iter([busy])
    registry.intercept = lambda _: next(first, None)

    assert (Registries(10).ask(registry.image("open:1")).answer, clock.now) == (SERVED, waited)


@pytest.mark.parametrize("wait", ["", "4", "3600", "Fri, 31 Dec 2100 23:59:59 GMT"])
def test_a_host_that_stays_busy_is_left_alone(mocks, clock, wait):
    registry, registries = mocks.registry(tls=True), Registries(10)
    registry.intercept = on("/", 429, {"Retry-After": wait})

    found = {registries.ask(registry.image(f"a{n}")) for n in range(20)}

    assert [(each.answer, "429" in each.why) for each in found] == [(UNKNOWN, True)]
    assert (len(registry.requests) <= 4, clock.now <= 10) == (True, True)


def test_a_fault_for_one_image_spoils_no_other_and_spends_few_logins(mocks, clock):
    registry, registries = mocks.registry("Basic", tls=True), Registries(10)
    registry.intercept = on("Basic", 500)

    found = {registries.ask(registry.image(f"a{n}"), GOOD).answer for n in range(10)}

    assert (found, len(registry.logins_sent)) == ({UNKNOWN}, 6)
    assert registries.ask(registry.image("open:1")).answer is SERVED


def test_the_next_address_is_tried(mocks):
    registry = mocks.registry(tls=True)
    mocks.resolve(lambda _: ["127.0.0.2", "127.0.0.1"])

    assert Registries(10).ask(registry.image("open:1")).answer is SERVED
    assert mocks.strays.pop() == ("127.0.0.2", registry.server_port)


def test_ctrl_c_waits_for_no_request(mocks, ended):
    registry, first = mocks.registry(), iter([True])

    def interrupt(_):
        if next(first, False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return ended.wait() and (200,)

    registry.intercept, before = interrupt, set(threading.enumerate())
    registries = Registries(600)

    with pytest.raises(Interrupted), interruptible():
        registries.ask_all([(registry.image("app"), None)])

    left = set(threading.enumerate()) - before
    assert {each.daemon for each in left} == {True}
