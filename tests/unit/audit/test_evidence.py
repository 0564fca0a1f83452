"""What an audit concludes about unread secrets and the nodes' logins from the pods that run."""

import pytest

from support.auditing import REFUSED, audit, cron_job, deployed, refusal, running, verdicts
from support.objects import IMAGE, account, login, secret

PRIVATE = "--private=*.example"
PULLER = running("puller", secrets=["good"])
OTHER, ELSEWHERE = "r.example/other:1", "s.example/app:1"
INTERNAL = "image-registry.openshift-image-registry.svc:5000/default/app:1"
GIVEN = "default-dockercfg-8nz6z"


def test_openshifts_secret_is_for_its_internal_registry_alone():
    long = running("long", secrets=["a-very-long-na-1f2e3d4c-dockercfg-x7k2p"])
    objects = [
        *(account("default", GIVEN), PULLER, long, running("outside", secrets=[GIVEN])),
        *(running("inside", INTERNAL, secrets=[GIVEN]), cron_job("idle", INTERNAL)),
        running("both", secrets=[GIVEN, "good"]),
        running("own", OTHER, secrets=["quay-dockercfg-local"]),
        running("platform", "registry.redhat.io/ubi9/a:1", secrets=[GIVEN]),
    ]

    assert verdicts(audit(objects, "--private=*")) == {
        **dict.fromkeys(("Pod/outside", "Pod/long"), "breaks"),
        **dict.fromkeys(("Pod/inside", "CronJob/idle", "Pod/both", "Pod/own", "Pod/puller"), "ok"),
        "Pod/platform": "not-tested",
    }


def test_a_template_needs_a_pod_that_has_run_with_its_secret():
    objects = [
        *(PULLER, cron_job("same", OTHER, secrets=["good"])),
        cron_job("more", secrets=["spare", "good"]),
        running("done", OTHER, secrets=["nightly"], phase="Succeeded"),
        cron_job("has-run", OTHER, secrets=["nightly"]),
        cron_job("public", "nginx:1", secrets=["unheard-of"]),
        cron_job("typo", secrets=["godo"]),
        cron_job("other-registry", ELSEWHERE, secrets=["good"]),
        cron_job("other-namespace", secrets=["good"]),
        *(account("lender", "new"), *deployed("rotated", has=["good"], account="lender")),
    ]
    objects[8]["metadata"]["namespace"] = "shop"

    audited = audit(objects, PRIVATE)

    assert {name for name, each in verdicts(audited).items() if each != "ok"} == {
        *("CronJob/typo", "CronJob/other-registry", "CronJob/other-namespace"),
        "Deployment/rotated",
    }
    assert audited.code == 4
    assert '"good", nearly' in audited.finding("CronJob/typo", "image-not-checked")["message"]


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([running("a", secrets=["own"])], "ok"),
        ([running("a", secrets=["godo"])], "not-tested"),
        ([running("a", secrets=["godo"], node="node-2")], "ok"),
        ([running("a", IMAGE, ELSEWHERE, secrets=["own"])], "not-tested"),
        ([running("a", IMAGE, ELSEWHERE, secrets=["own"], policy="Always")], "ok"),
        ([running("a", OTHER, ELSEWHERE, secrets=["own"])], "ok"),
        ([running("a", IMAGE, ELSEWHERE, secrets=["own", "second"])], "ok"),
    ],
)
def test_a_secret_that_may_be_misspelt_or_for_another_registry_needs_its_own_pull(objects, verdict):
    assert verdicts(audit([PULLER, *objects], PRIVATE))["Pod/a"] == verdict


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([], "not-tested"),
        ([running("b", ELSEWHERE, secrets=["good"])], "not-tested"),
        ([running("b", OTHER, waiting=("ErrImagePull", "not found"))], "not-tested"),
        ([running("b", secrets=["gone"]), secret("unrelated")], "not-tested"),
        ([PULLER, running("b", policy="Always")], "not-tested"),
        ([running("b", OTHER, secrets=["good"])], "breaks"),
        ([cron_job("b", OTHER, secrets=["good"])], "breaks"),
        ([running("b", OTHER, waiting=("ErrImagePull", REFUSED.format(OTHER)))], "breaks"),
        ([refusal()], "breaks"),
    ],
)
def test_the_nodes_may_have_a_login_if_no_pod_has_one_and_none_is_refused(objects, verdict):
    audited = audit([running("a"), *objects], PRIVATE)

    assert verdicts(audited)["Pod/a"] == verdict
    assert ("pass --node-credentials" in audited.output) == (verdict == "not-tested")


def test_on_a_shared_host_a_login_speaks_only_for_its_owner():
    pods = [running(name, f"quay.io/{name}/app:1") for name in ("acme", "platform")]
    puller = running("puller", "quay.io/acme/other:1", secrets=["good"])

    found = verdicts(audit([*pods, puller], "--private=quay.io"))

    assert (found["Pod/acme"], found["Pod/platform"]) == ("breaks", "not-tested")


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([secret("hub", {"docker.io": login()})], "breaks"),
        ([secret("hub", {"docker.io": login()}), running("b", "redis:7")], "ok"),
        ([secret("hub", {"docker.io": login()}), running("b", "redis:7", node="n")], "breaks"),
        ([secret("hub")], "ok"),
        ([], "not-tested"),
    ],
)
def test_a_pull_with_a_secret_locks_a_public_image_until_one_with_none(objects, verdict):
    pods = running("a", "redis:7", policy="Never"), running("puller", "redis:7", secrets=["hub"])

    assert verdicts(audit([*pods, *objects]))["Pod/a"] == verdict


def test_private_does_not_hide_that_a_secret_is_for_another_registry():
    pods = running("a", "acme/a:1", secrets=["hub"]), running("b", secrets=["hub"])

    assert audit([PULLER, *pods], PRIVATE).workloads["Pod/b"]["status"] == "not-tested"
