"""`audit --online`, against a registry on loopback."""

import pytest

from support.auditing import audit, cron_job, deployed, owned, running, verdicts
from support.objects import account, deployment, secret
from support.registries import MockRegistry

GOOD, OLD = ("ann", "example-only"), ("bob", "example-revoked")


@pytest.fixture
def registry():
    with MockRegistry(public=["open:1"], private=["app:1"], logins=[GOOD]) as server:
        yield server


def secrets(registry):
    return [
        secret(name, {registry.host: {"username": user, "password": password}})
        for name, (user, password) in {"good": GOOD, "old": OLD}.items()
    ]


def test_each_login_is_tried_once_while_every_pod_runs(registry):
    app, public = registry.image("app:1"), registry.image("open:1")
    objects = [
        *(running("good", app, secrets=["good"]), running("spare", app, secrets=["old", "good"])),
        *(running("revoked", app, secrets=["old"]), cron_job("idle", app, secrets=["old"])),
        *(running("none", app), running("public", public)),
        running("spoilt", public, secrets=["old"]),
        running("gone", registry.image("app:0"), secrets=["good"]),
        running("loaded", registry.image("open:0"), image_id=f"sha256:{'0' * 64}"),
        running("never", registry.image("unasked:1"), policy="Never"),
        *(account("lender", "old"), *deployed("next", app, has=["good"], account="lender")),
        owned(
            deployment("next-0", registry.image("unasked:0"), kind="ReplicaSet"), "Deployment/next"
        ),
        *secrets(registry),
    ]

    offline, unasked = audit(objects), list(registry.requests)
    audited = audit(objects, "--online")

    assert (verdicts(offline)["Pod/revoked"], unasked) == ("ok", [])
    assert audited.codes() == {
        *((name, "secret-unusable") for name in ("Pod/revoked", "CronJob/idle", "Pod/spoilt")),
        ("Pod/none", "no-pull-secret"),
        ("Pod/gone", "image-not-found"),
        ("Deployment/next", "stale-after-rotation"),
    }
    assert {verdicts(audited)[name] for name, _ in audited.codes()} == {"breaks"}
    assert all(f"{registry.host} was asked" in each["message"] for each in audited.findings)
    assert {e["image"].partition("/")[2]: e["registry"] for e in audited.report["images"]} == {
        "app:1": "private",
        "open:1": "public",
        **dict.fromkeys(("app:0", "open:0"), "not-found"),
        "unasked:1": "not-asked",
    }
    assert not any("unasked" in each.path for each in registry.requests)
    assert registry.logins_sent.count(OLD) <= 2
    assert "example-" not in audited.output
    assert ("No registry was" in offline.output, "No registry was" in audited.output) == (
        True,
        False,
    )


def test_an_unread_secret_is_not_tried_and_a_refusal_leaves_the_nodes_login_open(registry):
    app = registry.image("app:1")

    unread = audit([running("a", app, secrets=["good"])], "--online")
    alone = audit([running("a", app)], "--online")
    settled = audit([running("a", app)], "--online", f"--node-credentials={registry.host}")

    assert (unread.code, alone.code, settled.code, registry.logins_sent) == (0, 4, 0, [])
    assert "No registry was asked about their logins" in unread.notes
    assert "--node-credentials" in alone.finding("Pod/a", "image-not-checked")["fix"]


def test_no_clear_answer_is_no_verdict_and_a_host_out_of_reach_is_judged_offline(registry):
    registry.intercept = lambda _: (500,)
    app = registry.image("app:1")
    objects = [running("a", app, secrets=["good"]), running("b", app), running("c", "nginx:1")]

    audited = audit([*objects, *secrets(registry)], "--online")

    assert verdicts(audited) == {"Pod/a": "not-tested", "Pod/b": "not-tested", "Pod/c": "ok"}
    assert all("500" in each["message"] for each in audited.findings)
    assert "Out of reach from here" in audited.notes
