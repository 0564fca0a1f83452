"""What a user made on a kept cluster changes no verdict, and outlasts the check."""

import os
import subprocess
import sys
import time

import pytest

from kindpull._executors.kind.undo_log import UNDO_FILE, UndoLog
from kindpull._objects.resources import stub
from kindpull._registry.routes import PRIVATE_HOST
from support.objects import account, deployment, hook, job, named, resource, secret, stream

ONLY_REGCRED = "--as-is", "--secret=regcred"


@pytest.fixture
def create(cluster):
    made = []

    def created(item):
        made.append(cluster.api.create(item).body)
        return made[-1]

    yield created
    for each in made:
        cluster.api.delete(each)


def owned_by(owner, item):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    return item | {"metadata": item["metadata"] | {"ownerReferences": [reference]}}


@pytest.fixture
def own_login(cluster):
    """A pull secret, and a default account that lends it and the usual one."""
    mine = cluster.api.create(secret("mine", namespace="default")).body
    default = stub("v1", "ServiceAccount", "default", "default")
    lending = cluster.api.patch(default, {"imagePullSecrets": named("mine", "regcred")}).body
    yield mine, lending
    cluster.api.patch(default, {"imagePullSecrets": None})
    cluster.api.delete(secret("mine", namespace="default"))


def test_no_pod_pulls_by_the_users_own_secret_or_account_and_both_come_back(
    observe, cluster, own_login
):
    pods = deployment("bare"), deployment("named", secrets=["mine"])

    checked = observe("-", *ONLY_REGCRED, stdin=stream(*pods))

    assert checked.codes() == {
        ("Deployment/bare", "no-pull-secret"),
        ("Deployment/named", "secret-not-found"),
    }
    for each, field in zip(own_login, ("data", "imagePullSecrets"), strict=True):
        assert cluster.api.current(each)[field] == each[field]


def test_the_users_account_is_there_only_while_the_inputs_own_would_be(observe, create):
    create(account("app", namespace="default"))
    create(account("other", namespace="default"))
    given = (
        account("app", "regcred"),
        job("early", account="app", annotations=hook("pre-install"), secrets=["regcred"]),
        deployment("api", account="app"),
        job("late", account="app", annotations=hook("post-delete"), secrets=["regcred"]),
        deployment("lacking", account="other", secrets=["regcred"]),
    )

    checked = observe("-", *ONLY_REGCRED, stdin=stream(*given))

    refused = "Job/early", "Job/late", "Deployment/lacking"
    assert checked.codes() == {(name, "rejected") for name in refused}
    assert checked.workloads["Deployment/api"]["status"] == "ok"


def test_what_a_secret_of_the_users_owns_outlasts_it(observe, cluster, create):
    first = create(secret("a-first", namespace="default"))
    last = create(secret("z-last", namespace="default"))
    opaque = create(stub("v1", "Secret", "regcred", "default"))
    owned = [
        create(owned_by(first, stub("v1", "ConfigMap", "of-first", "default"))),
        create(owned_by(opaque, stub("v1", "ConfigMap", "of-opaque", "default"))),
        create(owned_by(last, secret("middle", namespace="default"))),
    ]

    assert observe("-", stdin=stream(deployment("api", secrets=["regcred"]))).code == 0

    for each in owned:
        assert "ownerReferences" not in cluster.api.current(each)["metadata"]


def test_an_image_that_the_user_pushed_stays(observe, cluster):
    name = f"{PRIVATE_HOST}/pushed-by-hand:1"
    cluster.registry.publish(name, cluster.blueprint())
    digest = cluster.registry.private.client.digest("pushed-by-hand", "1")
    pods = deployment("api", name, secrets=["regcred"]), deployment("bare", name)

    checked = observe("-", stdin=stream(*pods))

    assert checked.codes() == {("Deployment/bare", "no-pull-secret")}
    assert cluster.registry.private.client.digest("pushed-by-hand", "1") == digest


def test_a_refusal_names_the_users_namesake(observe, create):
    create(resource("v1", "ConfigMap", "fixed", "default", data={"a": "b"}, immutable=True))
    given = resource("v1", "ConfigMap", "fixed", data={"a": "c"})

    checked = observe("-", stdin=stream(given, deployment("api", secrets=["regcred"])))

    assert checked.codes() == {("ConfigMap/fixed", "rejected")}
    assert "already has one of that name" in checked.report["findings"][0]["message"]


def test_after_a_kill_the_user_is_warned_and_a_newer_edit_stays(observe, cluster, create):
    file = cluster.home.folder / UNDO_FILE
    killed = UndoLog(cluster.api, None, None, file, 60)
    edited, labelled = (
        create(resource("v1", "ConfigMap", name, "default", data={"a": "the user's"}))
        for name in ("edited", "labelled")
    )
    for each in (edited, labelled):
        killed.restore_later(each)
        cluster.api.patch(each, {"data": {"a": "the check's"}})
    os.utime(file, (time.time() - 60,) * 2)
    edits = {"edited": {"data": {"a": "newer"}}, "labelled": {"metadata": {"labels": {"a": "b"}}}}
    for name, edit in edits.items():
        cluster.api.request(
            "PATCH",
            f"/api/v1/namespaces/default/configmaps/{name}",
            edit,
            query={"fieldManager": "kubectl-patch"},
            content_type="application/merge-patch+json",
        )

    def status():
        command = [sys.executable, "-m", "kindpull", "status"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stderr

    warned = status()
    checked = observe("-", stdin=stream(deployment("api", secrets=["regcred"])))

    assert ("aside" in warned, "aside" in status()) == (True, False)
    assert "ConfigMap/edited was edited" in checked.output
    assert [cluster.api.current(r)["data"]["a"] for r in (edited, labelled)] == [
        "newer",
        "the user's",
    ]
