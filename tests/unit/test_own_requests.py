"""A pod's timeline holds its own requests, of all that a registry was asked for its image."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from kindpull._kube.watch import Event
from kindpull._pulls.evidence import EvidenceCollector
from kindpull._registry.access_log import Request

BORN = datetime(2026, 1, 1, tzinfo=UTC)
PULLING = "Pulling", 'Pulling image "a:1"'
PULLED = "Pulled", 'Successfully pulled image "a:1" in 20ms'
CACHED = "Pulled", 'Container image "a:1" already present on machine'
DENIED = "Failed", 'Failed to pull image "a:1": 401 Unauthorized'
BROKEN = "Failed", 'Failed to pull image "a:1": unexpected EOF'
LOG = [
    (-3, "here", 401),  # before the pod
    (0.1, "elsewhere", 403),
    (0.2, "here", 401),
    (0.3, "here", 401),  # a neighbour's challenge
    (0.4, "here", 200),
    (12.5, "here", 401),
]


def collect(events, node="node"):
    requests = [Request(BORN + timedelta(seconds=t), c, "HEAD", "a", "1", s) for t, c, s in LOG]
    seen = [Event(*what, False, 1, "c", BORN + timedelta(seconds=t)) for t, what in events]
    collector = EvidenceCollector(
        api=None,
        watch=SimpleNamespace(events=lambda _: seen, pod=lambda _: None),
        registry=SimpleNamespace(requests=lambda _: requests),
        nodes={"node": SimpleNamespace(address="here")},
        with_files=True,
    )
    pod = {
        "metadata": {"name": "p", "uid": "u", "creationTimestamp": BORN.isoformat()},
        "spec": {"nodeName": node, "containers": [{"name": "c", "image": "a:1"}]},
    }
    return collector.collect([pod])


@pytest.fixture(autouse=True)
def _no_node_files(monkeypatch):
    monkeypatch.setattr(EvidenceCollector, "_node_files", lambda *_: {})


def timeline(events, node="node"):
    return [
        ((each.time - BORN).total_seconds(), int(each.text[-3:]))
        for each in collect(events, node).timeline
        if each.source == "registry"
    ]


@pytest.mark.parametrize(
    ("events", "requests"),
    [
        ([(0, PULLING), (0, DENIED)], [(0.2, 401)]),
        ([(12, PULLING), (12, DENIED)], [(0.2, 401), (12.5, 401)]),  # a retry updates its events
        ([(0, PULLING), (0, PULLED)], [(0.2, 401), (0.4, 200)]),
        ([(0, PULLING), (0, BROKEN)], [(0.2, 401), (0.4, 200)]),
        ([(0, CACHED)], []),
        ([(12, PULLING), (0, DENIED)], [(0.2, 401), (0.4, 200), (12.5, 401)]),  # under way
        ([], [(0.2, 401), (0.4, 200), (12.5, 401)]),  # the kubelet has dropped its events
    ],
)
def test_only_requests_that_fit_the_pods_node_time_and_outcome_are_shown(events, requests):
    assert timeline(events) == requests


def test_the_artifacts_keep_every_request_for_the_image():
    files = collect([(0, CACHED)]).files

    assert [int(line[-3:]) for line in files["registry.log"].splitlines()] == [s for *_, s in LOG]
    assert files["events.txt"] == f"{BORN.isoformat()} p Pulled: {CACHED[1]}\n"


def test_a_pod_with_no_node_has_asked_for_nothing():
    assert timeline([], node=None) == []
