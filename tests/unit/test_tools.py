"""Which kind and kubectl each version and platform gets. The maker's site is one on loopback."""

import functools
import hashlib
import http.server
import threading
from dataclasses import replace
from unittest import mock

import pytest

from kindpull import InfrastructureError, UsageError
from kindpull._cluster import creation
from kindpull._cluster.state import Home
from kindpull._config import tools
from kindpull._config.settings import Settings
from kindpull._config.tools import KUBECTL, kind_for
from kindpull._host import downloads, packages
from kindpull._host.downloads import Download

PROGRAM = b"#!/bin/sh\n"


@pytest.fixture
def release(tmp_path, monkeypatch):
    monkeypatch.setenv("KINDPULL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(downloads, "this_platform", lambda: "darwin/amd64")
    (tmp_path / "tool-1.0-darwin-amd64").write_bytes(PROGRAM)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/tool-{{version}}-{{system}}-{{architecture}}"
        yield Download("tool", "1.0", url, {"darwin/amd64": hashlib.sha256(PROGRAM).hexdigest()})
        server.shutdown()


def test_a_download_is_executable_and_is_made_once(release):
    path = release.install()

    assert (path.read_bytes(), path.stat().st_mode & 0o111) == (PROGRAM, 0o111)
    assert replace(release, url=f"{release.url}-gone").install() == path


@pytest.mark.parametrize(
    ("change", "said"),
    [({"checksums": {"darwin/amd64": "0"}}, "pinned checksum"), ({"version": "2.0"}, "404")],
)
def test_a_bad_download_installs_nothing(release, tmp_path, change, said):
    with pytest.raises(InfrastructureError, match=f"(?s){said}.*KINDPULL_TOOL"):
        replace(release, **change).install()

    assert list((tmp_path / "cache").rglob("tool*")) == []


@pytest.mark.parametrize(
    ("host", "is_packaged"),
    [
        ("linux/amd64", True),
        ("darwin/arm64", True),
        ("linux/arm64", False),
        ("darwin/amd64", False),
    ],
)
def test_kubectl_comes_from_its_maker_where_conda_forge_has_none(
    monkeypatch, tmp_path, host, is_packaged
):
    monkeypatch.setattr(tools, "this_platform", lambda: host)
    monkeypatch.setattr(packages, "install", lambda *_: tmp_path / "packaged")
    monkeypatch.setattr(Download, "install", lambda _: tmp_path / "downloaded/kubectl")

    assert KUBECTL.path(Settings()).parent.name == ("packaged" if is_packaged else "downloaded")


@pytest.mark.parametrize(
    ("version", "official", "kind"),
    [
        ("1.35.0", True, "0.31.0"),
        ("1.36.4", True, "0.33.0"),
        ("1.36.2", False, "0.31.0"),
        ("1.37.0", False, "0.33.0"),
    ],
)
def test_each_version_gets_a_kind_that_boots_it(version, official, kind):
    assert kind_for(version, official=official).own_version == kind


@pytest.mark.parametrize("asked", [{"kubernetes": "1.37"}, {"node_image": "kindest/node:v1.37.0"}])
def test_a_kind_that_is_too_old_is_refused_before_any_download(monkeypatch, tmp_path, asked):
    kind = tmp_path / "kind"
    kind.write_text("#!/bin/sh\necho kind v0.31.0 go1.25.5 linux/amd64\n")
    kind.chmod(0o755)
    monkeypatch.setattr(creation, "choose_images", mock.Mock(side_effect=AssertionError))

    with pytest.raises(UsageError, match=r"(?s)too old for Kubernetes 1\.37.*0\.32 or later"):
        creation.create(Home("a"), Settings(kind=kind, **asked))
