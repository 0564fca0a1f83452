"""A pod that never pulls gets no credit for a pull that comes later, or that may never come."""

import pytest

from support.objects import deployment, hook, job, pod, stream

GOOD = {"secrets": ["regcred"]}


def never(name, at=None):
    annotations = at and hook(at)
    return job(name, f"r.example/{name}:1", policy="Never", annotations=annotations, **GOOD)


def puller(name, at=None):
    return job(f"for-{name}", f"r.example/{name}:1", annotations=at and hook(at), **GOOD)


@pytest.fixture(scope="module")
def statuses(check):
    idle = deployment("for-idle", "r.example/idle:1", **GOOD)
    idle["spec"]["replicas"] = 0
    objects = [
        *(never("beside"), puller("beside")),
        *(never("later", "pre-delete"), puller("later")),
        *(never("early", "pre-install"), puller("early")),
        *(never("waiting"), puller("waiting", "pre-delete")),
        *(never("untested", "pre-delete"), puller("untested", "test")),
        *(never("idle"), idle),
        pod("closed", "cloud.example/app:1", policy="Never"),
        pod("closes", "cloud.example/app:1", **GOOD),
        job("opens", "cloud.example/app:1", policy="Always", annotations=hook("pre-delete")),
    ]
    checked = check("-", "--node-credentials=cloud.example", stdin=stream(*objects))
    return {each["name"]: each["status"] for each in checked.report["workloads"]}


@pytest.mark.parametrize(
    ("name", "status"),
    [
        *((name, "ok") for name in ("beside", "later")),
        *((name, "not-tested") for name in ("early", "waiting", "untested", "idle")),
        ("closed", "denied"),
    ],
)
def test_only_a_pull_that_has_surely_happened_counts(statuses, name, status):
    assert statuses[name] == status
