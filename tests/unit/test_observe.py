"""Failures that the built node and a healthy registry never give."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._pulls.observe import Observer
from kindpull._registry.access_log import Request


@pytest.mark.parametrize(
    ("message", "statuses", "outcome"),
    [
        ("401 Unauthorized", [401, 401], PullOutcome.DENIED),
        ("failed to resolve image: a:1: not found", [404, 401], PullOutcome.DENIED),  # containerd 2
        ("failed to resolve image: a:1: not found", [404], PullOutcome.ERROR),
        ("failed to copy: content sha256:0: not found", [404, 401, 200], PullOutcome.ERROR),
        ("pull QPS exceeded", [], PullOutcome.ERROR),
        ("pull QPS exceeded", [401], PullOutcome.ERROR),
        ("429 Too Many Requests", [401, 429], PullOutcome.ERROR),
        ("[401 Unauthorized, 503 Service Unavailable]", [401, 503], PullOutcome.ERROR),
        ("http: server gave HTTP response to HTTPS client", [], PullOutcome.ERROR),
        ("401 Unauthorized", [], PullOutcome.ERROR),  # from some other registry
    ],
)
def test_a_denial_needs_both_the_kubelets_word_and_the_registrys(message, statuses, outcome):
    requests = [Request(datetime.now(UTC), "node", "HEAD", "a", "1", each) for each in statuses]
    registry = SimpleNamespace(requests=lambda _: requests, serves=lambda _: True)
    watch = SimpleNamespace(events=lambda _: [])
    observer = Observer(watch, registry, {"node": SimpleNamespace(address="node")}, 1)
    waiting = {"waiting": {"reason": "ErrImagePull", "message": message}}
    pod = {
        "metadata": {"name": "p", "uid": "u", "creationTimestamp": "2026-01-01T00:00:00Z"},
        "spec": {"nodeName": "node", "containers": [{"name": "c", "image": "a:1"}]},
        "status": {"containerStatuses": [{"name": "c", "state": waiting}]},
    }

    assert observer.observe(pod, "c").outcome is outcome
