"""The error paths of reading a cluster, against a server on loopback that misbehaves to order."""

import json
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from support.auditing import run_audit, running

PODS = [running(name, "nginx:1") for name in "abc"]
TOKEN = "example-only-token"


def listed(*items, more=""):
    return 200, {"items": items, "metadata": {"continue": more}}


def kubeconfig(folder, server, name="mine", user=None, current=True):
    config = {
        "current-context": name * current,
        "contexts": [
            {"name": name, "context": {"cluster": name, "user": name, "namespace": "own"}}
        ],
        "clusters": [{"name": name, "cluster": {"server": server}}],
        "users": [{"name": name, "user": user or {"token": TOKEN}}],
    }
    (folder / name).write_text(json.dumps(config))
    return str(folder / name)


@pytest.fixture
def server():
    """`answers` has a path's answers in turn, and the last one stays."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            made.asked.append((url.path, parse_qs(url.query), self.headers["Authorization"]))
            answers = made.answers.get(url.path) or [made.usual]
            status, body = answers.pop(0) if answers[1:] else answers[0]
            self.send_response(status)
            self.send_header("Retry-After", "0")
            if made.promised_bytes:
                self.send_header("Content-Length", str(made.promised_bytes))
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as made:
        made.answers, made.asked, made.usual = {"/version": [(200, {})]}, [], listed()
        made.url, made.promised_bytes = f"http://127.0.0.1:{made.server_port}", 0
        threading.Thread(target=made.serve_forever, args=[0.01]).start()
        yield made
        made.shutdown()


@pytest.fixture
def audit(server, tmp_path):
    def audited(*flags, **config):
        done = run_audit("-v", "--kubeconfig", kubeconfig(tmp_path, server.url, **config), *flags)
        assert TOKEN not in done.output
        return done

    return audited


@pytest.mark.parametrize(
    "answers",
    [
        [listed(PODS[0], more="1"), listed(more="2"), listed(*PODS[1:])],
        [(429, {}), listed(PODS[0], more="1"), (429, {}), (429, {}), listed(*PODS[1:])],
        [listed(PODS[0], more="1"), (410, {"metadata": {"continue": "2"}}), listed(*PODS[1:])],
        [listed(PODS[0], more="1"), (410, {}), listed(*PODS)],
    ],
)
def test_no_pod_is_lost_to_pages_throttling_or_an_expired_token(server, audit, answers):
    server.answers["/api/v1/pods"] = list(answers)

    audited = audit()

    assert (audited.code, set(audited.workloads)) == (0, {"Pod/a", "Pod/b", "Pod/c"})
    asked = [query for path, query, _ in server.asked if path == "/api/v1/pods"]
    assert [each["limit"] for each in asked] == [["500"]] * len(answers)
    assert f"Reading mine at {server.url}" in audited.output


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((401, {}), "may have expired"),
        ((403, {"message": 'User "system:anonymous" cannot list'}), "may have expired"),
        ((500, {"message": "etcd is down"}), "etcd is down"),
        ((200, "a proxy's page"), "no list"),
    ],
)
def test_a_failure_part_of_the_way_is_no_verdict(server, audit, answer, said):
    server.answers |= {"/api/v1/pods": [listed(*PODS)], "/apis/batch/v1/cronjobs": [answer]}

    audited = audit()

    assert (audited.code, said in audited.report["error"]) == (3, True)


def test_a_list_that_keeps_expiring_is_no_verdict(server, audit):
    server.answers["/api/v1/pods"] = [listed(PODS[0], more="1"), (410, {})] * 4

    audited = audit()

    assert (audited.code, "keeps expiring" in audited.report["error"]) == (3, True)


def test_a_connection_that_breaks_is_no_verdict(server, audit):
    server.promised_bytes = 1000

    audited = audit()

    assert (audited.code, "the connection broke" in audited.report["error"]) == (3, True)


def test_an_image_may_have_been_pulled_in_a_namespace_that_was_left_out(server, audit):
    pods = [listed(running("a", policy="Never", namespace="shop"))]
    server.answers |= {"/api/v1/pods": pods, "/api/v1/namespaces/shop/pods": pods}

    assert [audit("--private=r.example", *more).code for more in ([], ["-n=shop"])] == [0, 4]


def test_an_unreachable_server_is_named(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"https://127.0.0.1:{closed.getsockname()[1]}"
        audited = run_audit("--kubeconfig", kubeconfig(tmp_path, url))

    assert (audited.code, f"Cannot reach {url}" in audited.report["error"]) == (3, True)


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
    server.answers |= {"/api/v1/pods": [listed(running("a", secrets=["own"]))], path: [(403, {})]}

    assert audit().code == 0
    assert not any("secrets" in each for each, _, _ in server.asked)
    assert audit("--read-secrets").code == 4
    assert [each for each, _, _ in server.asked if "secrets" in each] == [path]


def plugin(program):
    version = "client.authentication.k8s.io/v1"
    status = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": TOKEN}}
    arguments = ["-c", program, json.dumps(status)]
    return {"exec": {"apiVersion": version, "command": sys.executable, "args": arguments}}


def test_a_plugin_gives_the_login(server, audit):
    audit(user=plugin("import sys; print(sys.argv[1])"))

    assert {login for _, _, login in server.asked} == {f"Bearer {TOKEN}"}


def test_a_plugin_that_fails_is_quoted_and_nothing_is_asked(server, audit):
    audited = audit(user=plugin("raise SystemExit('the session has expired')"))

    assert (audited.code, server.asked) == (3, [])
    assert "the session has expired" in audited.report["error"]


def test_of_several_kubeconfigs_the_first_to_name_a_context_wins(server, tmp_path):
    (tmp_path / "empty").touch()
    files = [
        *(str(tmp_path / name) for name in ("absent", "empty")),
        kubeconfig(tmp_path, server.url, "silent", current=False),
        *(kubeconfig(tmp_path, server.url, name) for name in ("first", "second")),
    ]

    def read(*flags):
        return run_audit(*flags, env={"KUBECONFIG": ":".join(files)}).report

    assert read()["cluster"]["name"] == "first"
    assert read("--context=second")["cluster"]["name"] == "second"
    assert "Did you mean second?" in read("--context=secnd")["error"]


@pytest.mark.parametrize("content", ["", f"users: [{{token: {TOKEN}", "current-context: a"])
def test_a_kubeconfig_that_will_not_do_is_bad_input_and_is_not_quoted(tmp_path, content):
    (tmp_path / "config").write_text(content)

    audited = run_audit("--kubeconfig", tmp_path / "config")

    assert (audited.code, TOKEN in audited.output) == (2, False)
