"""Kubeconfigs, plugins and a pod's login work as for kubectl. Every server here is on loopback."""

import base64
import contextlib
import json
import os
import pty
import select
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from cluster.helpers import until
from kindpull._config.settings import Settings
from kindpull._config.tools import KUBECTL
from kindpull._host import downloads, packages
from kindpull._host.errors import InfrastructureError
from support.api_server import TOKEN, ApiServer, Tunnel, authority, listed
from support.auditing import run_audit, running
from support.in_pod import as_in_a_pod

AUDIT = [sys.executable, "-m", "kindpull", "audit"]
VERSION = "client.authentication.k8s.io/v1"
LOGIN = json.dumps({"apiVersion": VERSION, "kind": "ExecCredential", "status": {"token": "%s"}})


@pytest.fixture
def server(monkeypatch, tmp_path):
    """KUBERNETES_MASTER puts it in the place of localhost:8080, to which kubectl falls back."""
    with ApiServer() as made:
        made.answers["/api/v1/pods"] = [listed(running("a", "nginx:1"))]
        monkeypatch.setenv("KUBERNETES_MASTER", made.url)
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
        monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
        yield made


def audit(*flags, **options):
    audited = run_audit("-v", *flags, **options)
    assert TOKEN not in audited.output
    return audited


def plugin(script, mode="Never", command="sh"):
    own = {"command": command, "args": ["-c", script, LOGIN], "interactiveMode": mode}
    return {"exec": {"apiVersion": VERSION, **own}}


@pytest.mark.parametrize("scheme", ["socks5", "http"])
def test_a_proxy_a_path_and_impersonation_are_used(server, tmp_path, scheme):
    server.answers["/k8s/api/v1/pods"] = server.answers.pop("/api/v1/pods")
    user = {"token": TOKEN, "as": "auditor", "as-groups": ["readers"]}
    address = server.url if scheme == "http" else server.url.removeprefix("https://")
    with Tunnel(server) as tunnel:
        proxy = f"{scheme}://me:{TOKEN}@127.0.0.1:{tunnel.port}"
        cluster = {"server": f"{address}/k8s", "proxy-url": proxy}
        config = server.kubeconfig(tmp_path, user=user, cluster=cluster)
        audited = audit("--kubeconfig", config, env={"NO_PROXY": "*", "no_proxy": "127.0.0.1"})

    assert (audited.code, tunnel.logins) == (0, {f"me:{TOKEN}"})
    seen = [
        server.seen(each) for each in ("Authorization", "Impersonate-User", "Impersonate-Group")
    ]
    assert seen == [{f"Bearer {TOKEN}"}, {"auditor"}, {"readers"}]


def test_an_oidc_refresh_is_saved_and_a_refused_one_is_not_quoted(server, tmp_path):
    fresh = f"e30.{base64.urlsafe_b64encode(json.dumps({'exp': 2**33}).encode()).decode()}.e30"
    fresh = fresh.replace("=", "")
    server.answers |= {
        "/.well-known/openid-configuration": [(200, {"token_endpoint": f"{server.url}/token"})],
        "/token": [
            *[(400, {"error": "invalid_grant", "error_description": f"{TOKEN} is spent"})] * 2,
            (200, {"access_token": "a", "id_token": fresh, "refresh_token": "the-next"}),
        ],
    }
    oidc = {"idp-issuer-url": server.url, "idp-certificate-authority-data": server.certificate}
    oidc |= {"client-id": "me", "refresh-token": TOKEN}
    config = server.kubeconfig(tmp_path, user={"auth-provider": {"name": "oidc", "config": oidc}})

    refused, audited = (audit("--kubeconfig", config) for _ in range(2))

    assert (refused.code, "could not be refreshed" in refused.report["error"]) == (3, True)
    assert (audited.code, server.asked[-1].headers["Authorization"]) == (0, f"Bearer {fresh}")
    saved = yaml.safe_load(Path(config).read_text())["users"][0]["user"]["auth-provider"]
    assert saved["config"]["refresh-token"] == "the-next"


def test_a_plugin_runs_in_the_working_folder_once_and_again_when_refused(server, tmp_path):
    (work := tmp_path / "work").mkdir()
    (tmp_path / "login").symlink_to("/bin/sh")
    counting = plugin('echo >> runs; printf "$0" $(wc -l < runs)', command="./login")
    server.answers["/api/v1/events"] = [(401, {}), listed()]

    audited = audit("--kubeconfig", server.kubeconfig(tmp_path, user=counting), cwd=work)

    logins = [each.headers["Authorization"] for each in server.asked]
    assert (audited.code, set(logins[:-1]), logins[-1]) == (0, {"Bearer 1"}, "Bearer 2")
    assert (work / "runs").read_text() == "\n\n"


def test_a_plugin_that_fails_is_quoted_and_nothing_is_asked(server, tmp_path):
    failing = plugin("echo the session has expired >&2; exit 1")

    audited = audit("--kubeconfig", server.kubeconfig(tmp_path, user=failing))

    assert (audited.code, server.asked, "proxy_server.go" in audited.output) == (3, [], False)
    assert audited.report["error"].splitlines()[:2] == [
        "The kubeconfig's login plugin failed: executable sh failed with exit code 1",
        "  the session has expired",
    ]


@contextlib.contextmanager
def prompting(server, folder):
    """Start a piped audit that has a terminal, and wait until its plugin asks for a code."""
    script = 'printf Code: >&2; read a; read b < /dev/tty; printf "$0" $a$b'
    config = server.kubeconfig(folder, user=plugin(script, "Always"))
    keyboard, terminal = pty.openpty()
    take_terminal = "import os, sys; os.login_tty(os.dup(0)); os.dup2(%d, 1); os.dup2(1, 2)"
    output, piped = os.pipe()
    program = f"{take_terminal % piped}; os.execv(sys.argv[1], sys.argv[1:])"
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as scratch,
        subprocess.Popen(
            [sys.executable, "-c", program, *AUDIT, f"--kubeconfig={config}", "--timeout=30"],
            stdin=terminal,
            pass_fds=[piped],
            env=os.environ | {"TMPDIR": scratch},
        ) as process,
    ):
        os.close(piped)
        try:
            seen = b""
            while not seen.endswith(b"Code:"):
                more = os.read(output, 4096)
                assert more, seen
                seen += more
            yield process, keyboard, next(Path(scratch).glob("*/socket"))
        finally:
            process.kill()
            for each in (keyboard, terminal, output):
                os.close(each)


def test_a_plugin_prompts_and_reads_the_terminal_and_the_socket_is_guarded(server, tmp_path):
    with prompting(server, tmp_path) as (process, keyboard, path):
        assert path.parent.stat().st_mode & 0o777 == 0o700
        for method in (b"POST", b"PUT", b"PATCH", b"DELETE", b"GETS"):
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(str(path))
                client.sendall(method + b" /api/v1/pods HTTP/1.1\r\nHost: localhost\r\n\r\n")
                assert client.recv(12) == b"HTTP/1.1 403"
        os.write(keyboard, b"12\n34\n")

        assert (process.wait(), path.parent.exists()) == (0, False)
    assert server.seen("Authorization") == {"Bearer 1234"}
    assert {each.method for each in server.asked} == {"GET"}


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_kubectl_and_its_plugin_end_with_kindpull(server, tmp_path, number, code):
    script = "exec 3> alive; echo waiting >&2; exec sleep 60"
    os.mkfifo(tmp_path / "alive")
    command = [*AUDIT, "--kubeconfig", server.kubeconfig(tmp_path, user=plugin(script))]
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as scratch,
        subprocess.Popen(
            command, cwd=tmp_path, env=os.environ | {"TMPDIR": scratch}, stderr=subprocess.PIPE
        ) as process,
        (tmp_path / "alive").open() as plugin_is_alive,
        socket.socket(socket.AF_UNIX) as kubectl_is_alive,
    ):
        kubectl_is_alive.connect(str(next(Path(scratch).glob("*/socket"))))
        kubectl_is_alive.settimeout(30)
        process.send_signal(number)

        assert process.wait() == code
        with contextlib.suppress(ConnectionResetError):
            assert kubectl_is_alive.recv(1) == b""
        assert select.select([plugin_is_alive], [], [], 30)[0]
        until("the folder to go", lambda: not any(Path(scratch).iterdir()))


def test_of_several_kubeconfigs_the_first_to_name_a_context_wins(server, tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "user").write_text("\ufeffusers:\r\n- {name: second, user: {token: own}}\r\n")
    files = [
        *(str(tmp_path / name) for name in ("absent", "empty", "user")),
        server.kubeconfig(tmp_path, "silent", current=False),
        *(server.kubeconfig(tmp_path, name) for name in ("first", "second")),
    ]

    def read(*flags):
        return audit(*flags, env={"KUBECONFIG": ":".join(files)}).report

    assert read()["cluster"]["name"] == "first"
    assert read("--context=second")["cluster"]["name"] == "second"
    assert server.asked[-1].headers["Authorization"] == "Bearer own"
    assert "Did you mean second?" in read("--context=secnd")["error"]


def test_a_kubeconfig_that_will_not_do_is_named_and_not_quoted(server, tmp_path):
    user = {"name": "a", "user": {"token": TOKEN}}
    (tmp_path / "torn").write_text(f"users: [{{token: {TOKEN}")
    (tmp_path / "twice").write_text(json.dumps({"users": [user, user]}))
    server.kubeconfig(tmp_path, "serverless", cluster={"server": ""})
    server.kubeconfig(tmp_path, "proxy", cluster={"proxy-url": f"ftp://me:{TOKEN}-2@127.0.0.1"})
    server.kubeconfig(tmp_path, "anonymous", user={})
    expected = {
        "absent": (2, "No kubeconfig names a cluster"),
        "torn": (2, 'torn", line 1'),
        "twice": (2, 'duplicate name "a"'),
        "serverless": (2, "has no server"),
        "proxy": (2, 'unsupported scheme "ftp"'),
        "anonymous": (3, "has no login"),
    }

    for name, (code, said) in expected.items():
        audited = audit(env={"KUBECONFIG": str(tmp_path / name)})
        assert (audited.code, said in audited.report["error"]) == (code, True), audited.output
        assert "me:" not in audited.output
    assert server.asked == []


def test_with_no_kubeconfig_a_pod_uses_its_own_login_and_namespace(server, tmp_path):
    server.answers["/api/v1/namespaces/home/pods"] = server.answers["/api/v1/pods"]
    server.answers |= {f"/api/v1/{each}": [(403, {})] for each in ("pods", "namespaces")}
    account = {"token": TOKEN, "namespace": "home", "ca.crt": authority().cert_pem.bytes().decode()}

    code, report = as_in_a_pod(["audit"], server.url, account, tmp_path)

    assert (code, report["cluster"]["name"], len(report["workloads"])) == (4, "in-cluster", 1)
    assert server.seen("Authorization") == {f"Bearer {TOKEN}"}


def test_with_no_way_to_install_kubectl_the_users_own_is_taken(server, tmp_path, monkeypatch):
    def offline(*_):
        raise InfrastructureError("No network.")

    (tmp_path / "kubectl").symlink_to(KUBECTL.path(Settings()))
    monkeypatch.setattr(packages, "install", offline)
    monkeypatch.setattr(downloads.Download, "install", offline)
    config, nowhere = f"--kubeconfig={server.kubeconfig(tmp_path)}", {"PATH": "/nowhere"}

    on_the_path = audit(config, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    named = audit(config, env=nowhere | {"KINDPULL_KUBECTL": str(tmp_path / "kubectl")})
    lacking = audit(config, env=nowhere)

    assert (on_the_path.code, named.code, lacking.code) == (0, 0, 3)
    assert f"Using {tmp_path}/kubectl" in on_the_path.output
    assert "KINDPULL_KUBECTL" in lacking.report["error"]
