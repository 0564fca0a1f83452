"""Reading a cluster through kubectl, from a server on loopback that misbehaves to order."""

import json
import socket

import pytest

from support.api_server import TOKEN, ApiServer, listed
from support.auditing import run_audit, running

PODS = [running(name, "nginx:1") for name in "abc"]
NOW = {"Retry-After": "0"}


@pytest.fixture
def server():
    with ApiServer() as made:
        yield made


@pytest.fixture
def audit(server, tmp_path):
    def audited(*flags):
        done = run_audit("-v", "--kubeconfig", server.kubeconfig(tmp_path), *flags)
        assert TOKEN not in done.output
        return done

    return audited


def test_no_pod_is_lost_to_pages_retries_or_an_expired_token(server, audit):
    answers = [
        (429, {}, NOW),
        listed(PODS[0], more="1"),
        *((status, {}, NOW) for status in (429, 500, 504)),
        listed(more="2"),
        (410, {"metadata": {"continue": "3"}}),
        listed(PODS[1], more="4"),
        (410, {}),
        "hang up",
        listed(*PODS),
    ]
    server.answers["/api/v1/pods"] = list(answers)

    audited = audit()

    assert (audited.code, set(audited.workloads)) == (0, {"Pod/a", "Pod/b", "Pod/c"})
    asked = [each for each in server.asked if each.path == "/api/v1/pods"]
    assert [each.query.get("continue", "-") for each in asked] == [*"--1111234--"]
    assert {(each.query["limit"], each.headers["Accept-Encoding"]) for each in asked} == {
        ("500", "gzip")
    }
    assert f"Reading mine at {server.url}" in audited.output


@pytest.mark.parametrize(
    ("answers", "said", "requests"),
    [
        ([(401, {})], "may have expired", 2),
        ([(403, {"message": 'User "system:anonymous" cannot list'})], "may have expired", 1),
        ([(500, {"message": f"etcd is down, {TOKEN}"})], "etcd is down", 1),
        ([(503, {"message": "still starting"}, NOW)], "still starting", 11),
        ([(200, "a proxy's page")], "no list", 1),
        ([(200, {}, {"Content-Length": "1000"})], "the connection broke", 1),
        ([listed(more="1"), (410, {})] * 4, "keeps expiring", 8),
    ],
)
def test_a_failure_part_of_the_way_is_no_verdict(server, audit, answers, said, requests):
    path = "/apis/batch/v1/cronjobs"
    server.answers |= {"/api/v1/pods": [listed(*PODS)], path: list(answers)}

    audited = audit()

    assert (audited.code, said in audited.report["error"]) == (3, True), audited.output
    assert [each.path for each in server.asked].count(path) == requests


def test_a_server_that_is_silent_or_unreachable_is_named(server, tmp_path):
    with socket.socket() as other:
        other.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{other.getsockname()[1]}"
        config = server.kubeconfig(tmp_path, cluster={"server": f"https://me:{TOKEN}@{address}"})
        refused = run_audit("-v", "--kubeconfig", config)
        other.listen()
        silent = run_audit("-v", "--kubeconfig", config, "--timeout=0.1")

    for audited, why in ((refused, "connection refused"), (silent, "answer in 0.1 s")):
        assert (audited.code, TOKEN in audited.output) == (3, False)
        assert f"Cannot reach https://{address}: " in audited.report["error"]
        assert why in audited.report["error"]


def test_an_image_may_have_been_pulled_in_a_namespace_that_was_left_out(server, audit):
    pods = [listed(running("a", policy="Never", namespace="shop"))]
    server.answers |= {"/api/v1/pods": pods, "/api/v1/namespaces/shop/pods": pods}

    assert [audit("--private=r.example", *more).code for more in ([], ["-n=shop"])] == [0, 4]


def test_an_empty_cluster_is_no_pass(audit):
    assert audit().code == 4


def test_a_namespace_that_may_not_be_read_is_no_pass(server, audit):
    names = ({"metadata": {"name": name}} for name in ("open", "shut"))
    server.answers |= {
        "/api/v1/pods": [(403, {})],
        "/api/v1/namespaces": [listed(*names)],
        "/api/v1/namespaces/open/pods": [listed(running("a", "nginx:1", namespace="open"))],
        "/api/v1/namespaces/shut/pods": [(403, {})],
    }

    audited = audit()

    assert (audited.code, audited.codes()) == (4, {("Namespace/shut", "image-not-checked")})
    assert list(audited.workloads) == ["Pod/a"]
    assert audit("-n=open").code == 0


def test_with_no_right_to_list_namespaces_it_reads_its_own_and_says_so(server, audit):
    server.answers |= {f"/api/v1/{each}": [(403, {})] for each in ("pods", "namespaces")}
    server.answers["/api/v1/namespaces/own/pods"] = [listed(*PODS)]

    audited = audit()

    assert (audited.code, len(audited.workloads)) == (4, 3)


def test_secrets_are_asked_for_only_by_the_flag_and_by_name(server, audit):
    path = "/api/v1/namespaces/default/secrets/own"
    pods = [running("a", secrets=["own"]), running("b", "nginx:1", secrets=[".", "..", "a/b"])]
    server.answers |= {"/api/v1/pods": [listed(*pods)], path: [(403, {})]}

    assert audit().code == 0
    assert "secrets" not in json.dumps([each.path for each in server.asked])
    assert audit("--read-secrets").code == 4
    assert [each.path for each in server.asked if "secrets" in each.path] == [path]
