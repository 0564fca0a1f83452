"""Charts and Git repositories that are fetched with --online, and never without it."""

import json
import logging
import os
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from kindpull._charts.chart import read_chart
from kindpull._charts.remote import RemoteChart, checkout, downloads, supply
from kindpull._config.options import Options
from kindpull._config.settings import Settings
from kindpull._host.errors import FetchError, NotHere
from kindpull._host.folders import cache_folder
from support import remotes
from support.checking import predict
from support.gitops import application, helm_release
from support.objects import resource, stream, write_files
from support.remotes import LOGIN, PASSWORD, USER, chart_files, git, write_archive

KINDS = pytest.mark.parametrize("kind", ["http", "oci", "git"])


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    root = tmp_path_factory.mktemp("published")
    with remotes.registry() as port:
        remotes.publish(root, port)
        yield root, port


@pytest.fixture
def home(tmp_path_factory, monkeypatch):
    """A user with no login, who has fetched nothing."""
    folder = tmp_path_factory.mktemp("home")
    for shared in ("packages", "schemas"):
        (cache_folder() / shared).mkdir(parents=True, exist_ok=True)
        (folder / shared).symlink_to(cache_folder() / shared)
    for name in list(os.environ):
        if name.startswith(("HELM_", "GIT_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name in ("KINDPULL_CACHE_DIR", "HELM_CONFIG_HOME", "HELM_CACHE_HOME", "DOCKER_CONFIG"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(folder / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return folder


@pytest.fixture
def server(published, home):
    with remotes.Server(*published) as started:
        yield started


def online(**settings):
    return Options(online=True, settings=Settings(**settings))


def version_from(url, version, options, name="web"):
    wanted = RemoteChart(name, version, url, git_path=name * url.endswith(".git"))
    return read_chart(supply(wanted, options)).parts[0].version


def problem_of(*asked):
    with pytest.raises(FetchError) as caught:
        version_from(*asked)
    assert PASSWORD not in str(caught.value)
    return caught.value.problem


@KINDS
def test_a_version_or_a_range_is_fetched_once_and_then_serves_offline(server, kind):
    url, run = getattr(server, kind), online()
    wanted = {"1.0.0": "1.0.0", "1.x": "1.2.0", "~1.3.0-0": "1.3.0-rc.1", "": "2.0.0"}

    assert {each: version_from(url, each, run) for each in wanted} == wanted
    assert "does not have" in problem_of(url, "3.x", run)
    assert server.requests.count("/charts/index.yaml") == (kind == "http")

    server.connections = 0
    assert {each: version_from(url, each, run) for each in wanted} == wanted
    assert {each: version_from(url, each, Options()) for each in wanted} == wanted
    assert version_from(url, ">=1.0.0 <2", Options()) == "1.2.0"
    with pytest.raises(NotHere):
        version_from(url, "3.x", Options())
    assert server.connections == 0


def test_a_digest_is_fetched_from_a_registry_that_is_named_with_no_scheme(server):
    with urllib.request.urlopen(f"http://{server.host}/v2/charts/web/manifests/1.2.0") as answer:
        digest = answer.headers["Docker-Content-Digest"]

    for options in (online(), Options()):
        assert version_from(f"{server.host}/charts", digest, options) == "1.2.0"


@KINDS
def test_the_users_own_login_is_used_and_never_shown(server, home, kind, caplog):
    url, server.mood = getattr(server, kind), "login"
    caplog.set_level(logging.DEBUG)

    assert "wants a login" in problem_of(url, "1.0.0", online())

    listed = {"name": "mine", "url": f"{server.http}/", "username": USER, "password": PASSWORD}
    logins = {
        "repositories.yaml": json.dumps({"repositories": [listed]}),
        "registry/config.json": json.dumps({"auths": {server.host: {"auth": LOGIN}}}),
        "gitconfig": f"[credential]\nhelper = store --file={home}/stored",
        "stored": f"http://{USER}:{PASSWORD}@{server.host}\n",
    }
    write_files(home, logins)

    assert version_from("@mine" if kind == "http" else url, "^1", online()) == "1.2.0"
    assert " run " in caplog.text
    assert PASSWORD not in caplog.text


@pytest.mark.parametrize("kind", ["http", "git"])
def test_a_login_within_an_address_reaches_only_the_server(server, kind, caplog):
    url, server.mood = getattr(server, kind), "login"
    caplog.set_level(logging.DEBUG)

    wrong = problem_of(url.replace("//", f"//nobody:{PASSWORD}@"), "1.0.0", online())
    assert wrong == f"the repository {url} wants a login, or refuses yours"
    assert version_from(url.replace("//", f"//{USER}:{PASSWORD}@"), "1.0.0", online()) == "1.0.0"
    assert PASSWORD not in caplog.text + "".join(map(str, downloads().rglob("*")))


@pytest.mark.parametrize(
    ("kind", "mood", "said"),
    [
        *((kind, "down", "cannot be reached") for kind in ("http", "oci", "git")),
        *((kind, "slow", "did not answer in time") for kind in ("http", "oci", "git")),
        *((kind, "failing", "answers with an error of its own") for kind in ("http", "git")),
        *((kind, "login", "wants a login, or refuses yours") for kind in ("http", "oci", "git")),
    ],
)
def test_a_repository_in_trouble_gives_its_releases_one_error(server, kind, mood, said):
    url, server.mood = getattr(server, kind), mood
    run = online(timeout=0.5 if mood == "slow" else 60)

    assert problem_of(url, "1.0.0", run) == f"the repository {url} {said}"
    tried = server.connections

    assert problem_of(url, "2.0.0", run) == f"the repository {url} {said}"
    assert server.connections == tried
    assert tried == 3 or mood not in ("down", "failing")
    assert not list(downloads().rglob("*"))


def test_git_gives_a_branch_a_tag_or_a_commit_and_runs_nothing(server, home):
    commit = git(server.root / "git/web.git", "rev-parse", "v1.2.0^{commit}")
    other = git(server.root / "git/web.git", "rev-parse", "--short", "v1.3.0-rc.1^{commit}")
    mark = f"touch {home}/ran"
    own = f'[filter "mine"]\nsmudge = {mark}\n[core]\nhooksPath = {home}/hooks\n'
    write_files(home, {"gitconfig": own + "[protocol]\nallow = always"})
    for hook in ("post-checkout", "reference-transaction", "post-index-change"):
        write_files(home, {f"hooks/{hook}": f"#!/bin/sh\n{mark}"})
        (home / "hooks" / hook).chmod(0o700)
    wanted = {"old": "1.0.0", "refs/tags/v2.0.0": "2.0.0", commit: "1.2.0", other: "1.3.0-rc.1"}

    for options in (online(), Options()):
        assert {each: version_from(server.git, each, options) for each in wanted} == wanted
    assert not list((checkout(server.git, "old", Options()) / "module").iterdir())
    for revision in ("none", "0" * 40, f"--upload-pack={mark}"):
        assert "does not have" in problem_of(server.git, revision, online())
    assert "no chart at db" in problem_of(server.git, "old", Options(), "db")
    local = server.root / "git/web.git"
    for url in (f"ext::{mark} .git", f"file://{local}", str(local), f"--upload-pack={mark} .git"):
        assert "is not an address" in problem_of(url, "main", online())
    assert not (home / "ran").exists()


@pytest.mark.parametrize("kind", ["http", "git"])
def test_runs_side_by_side_share_the_cache(server, kind):
    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(version_from, getattr(server, kind), "1.x", online()) for _ in range(3)]

    assert [each.result() for each in runs] == ["1.2.0"] * 3
    assert not list(downloads().rglob(".draft-*"))


def test_dependencies_are_fetched_as_the_lock_says_and_not_into_the_users_tree(server, tmp_path):
    files = chart_files(
        "app",
        "1.0.0",
        f"name: web, version: 1.x, repository: '{server.oci}'",
        f"name: db, version: '*', repository: '{server.http}', alias: store",
    )
    lock = f"dependencies: [{{name: web, version: 1.0.0, repository: '{server.oci}'}}]"
    write_files(tmp_path, files | {"Chart.lock": lock})
    before = sorted(tmp_path.rglob("*"))

    for flags in (["--online"], []):
        found = predict(tmp_path, "--as-is", *flags, cwd=tmp_path)
        assert {each["name"] for each in found.report["workloads"]} == {"app", "web", "store"}
        server.mood = "down"

    assert sorted(each.parent.name for each in downloads().rglob("*.tgz")) == ["1.0.0"] * 2
    assert sorted(tmp_path.rglob("*")) == before


def test_flux_and_argo_cd_reach_their_sources_only_with_online(server, tmp_path):
    def from_source(name, kind, spec):
        source = resource("source.toolkit.fluxcd.io/v1", kind, name, "shop", spec=spec)
        chart = {"chart": "web", "sourceRef": {"kind": kind, "name": name}}
        return source, helm_release(name, chart, targetNamespace=name)

    objects = (
        *from_source("http", "HelmRepository", {"url": server.http}),
        *from_source("oci", "HelmRepository", {"url": server.oci, "type": "oci"}),
        *from_source("git", "GitRepository", {"url": server.git, "ref": {"semver": "1.x"}}),
        application(repoURL=server.git, path="web", targetRevision="old"),
    )
    write_files(tmp_path, {"apps.yaml": stream(*objects)})

    def coverage(*flags):
        return predict("apps.yaml", *flags, cwd=tmp_path).report["coverage"]

    assert (coverage().startswith("0 of 4"), server.connections) == (True, 0)
    assert coverage("--online").startswith("4 of 4")
    server.connections = 0
    assert (coverage().startswith("4 of 4"), server.connections) == (True, 0)


def test_without_online_nothing_is_contacted(server, tmp_path):
    at = f"http://{server.host}"
    schemas = [
        {"$ref": f"{at}/a.json"},
        {"$id": f"{at}/b.json", "properties": {"a": {"$ref": "c.json"}}},
        {"$schema": f"{at}/d.json"},
        {"allOf": [{"$ref": f"file://{tmp_path}/never.json"}]},
    ]
    own, *others = ({"values.schema.json": json.dumps(each)} for each in schemas)
    write_files(tmp_path, {"never.json": "false"})
    root = tmp_path / "repository"
    beside = "name: beside, version: 1.0.0, repository: 'file://../beside'"
    write_files(root / "app", chart_files("app", "1.0.0", beside, **own))
    write_files(root / "app/charts/folder", chart_files("folder", "1.0.0", **others[0]))
    write_archive(root / "app/charts/packed.tgz", chart_files("packed", "1.0.0", **others[1]))
    write_files(root / "beside", chart_files("beside", "1.0.0", **others[2], x=""))
    write_archive(root / "alone.tgz", chart_files("alone", "1.0.0", **own))
    for kind in ("http", "oci"):
        needs = f"name: web, version: 1.0.0, repository: '{getattr(server, kind)}'"
        write_files(root / kind, chart_files(kind, "1.0.0", needs))
    write_files(root, {"base/kustomization.yaml": f"resources: ['{server.git}//web?ref=main']"})
    pulls = f"helmCharts: [{{name: web, version: 1.0.0, repo: '{server.http}'}}]"
    write_files(root, {"pulls/kustomization.yaml": pulls})

    found = predict("app", "alone.tgz", "--as-is", cwd=root)
    assert len(found.report["workloads"]) == 5
    found = predict(".", cwd=root)
    assert "4 need their chart or source" in found.report["coverage"]
    for kind in ("http", "oci", "git"):
        with pytest.raises(NotHere):
            version_from(getattr(server, kind), "1.0.0", Options())
    assert server.connections == 0
