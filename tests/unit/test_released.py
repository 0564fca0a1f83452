"""What worked with an earlier release still works. Both run as commands, on the same files."""

import json
import os
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import yaml

from support import surface
from support.auditing import REFUSED, deployed, dump, running
from support.gitops import MINE, URL, helm_release, kustomization, repository
from support.objects import (
    IMAGE,
    account,
    deployment,
    project,
    resource,
    secret,
    stream,
    template,
    write_chart,
    write_files,
)
from support.releases import FIRST_RELEASE, RELEASES, SECOND_RELEASE, broken_fields

FIRST_SETTINGS = {
    "name": "mine",
    "kubernetes": "1.34",
    "node-image": "kindest/node:v1.34.3",
    "images": "pull",
    "policy": "AlwaysVerify",
    "workers": 2,
    "keep": True,
    "timeout": "3m",
    "kind": "bin/kind",
    "kubectl": "bin/kubectl",
    "helm": "bin/helm",
    "json": "out/report.json",
    "junit": "out/junit.xml",
    "html": "out/report.html",
    "artifacts": "out/failures",
}
NODE_SETTINGS = {
    "operator-wait": 5,
    "node-label": ["example.com/gpu=true"],
    "node-resource": ["example.com/gpu=2"],
    "node-preset": "nvidia-gpu",
}
SETTINGS = {
    FIRST_RELEASE: FIRST_SETTINGS,
    SECOND_RELEASE: FIRST_SETTINGS | NODE_SETTINGS | {"node-binaries": "bin"},
}
DEBUG = {"paths": ["shop"], "set": ["debug=true"]}
KEYS_OF_A_RELEASE = {
    "plain": ("pass", {"paths": ["shop"]}),
    "renamed": ("pass", {"paths": ["shop"], "release": "other", "namespace": "elsewhere"}),
    "values": ("fail", {"paths": ["shop"], "values": ["envs/debug.yaml"]}),
    "variants": ("fail", {"paths": ["shop"], "variants": ["envs/*.yaml"]}),
    "explore": ("fail", {"paths": ["shop"], "explore": True}),
    "set": ("fail", DEBUG),
    "set-string": ("fail", {"paths": ["shop"], "set-string": ["debug=false"]}),
    "set-json": ("fail", {"paths": ["shop"], "set-json": ["debug=true"]}),
    "public": ("pass", DEBUG | {"public": ["r.example/*"]}),
    "node-credentials": ("pass", DEBUG | {"node-credentials": ["r.example"]}),
    "ignore": ("pass", DEBUG | {"ignore": ["no-pull-secret:Deployment/debug"]}),
    "baseline": ("pass", DEBUG | {"baseline": "accepted.yaml"}),
    "private": ("pass", {"paths": ["mixed.yaml"], "private": ["r.example/*"]}),
    "bare": ("pass", {"paths": ["bare"]}),
    "as-is": ("fail", {"paths": ["bare"], "as-is": True}),
    "secret-key": ("fail", {"paths": ["bare"], "secret-key": ["imagePullSecrets"]}),
    "rotate": ("fail", {"paths": ["pinned"], "secret-key": ["imagePullSecrets"], "rotate": True}),
    "apply": ("fail", {"paths": ["shop"], "apply": ["worker.yaml"]}),
    "base": ("pass", {"paths": ["base.yaml"]}),
    "needs": ("pass", {"paths": ["worker.yaml"], "needs": ["base"]}),
    "with": ("pass", {"paths": ["worker.yaml"], "with": ["base.yaml"]}),
    "cluster": ("pass", {"paths": ["shop"], "image": [IMAGE], "timeout": 90, **NODE_SETTINGS}),
}
"""A release's result shows that its keys were used. Those of `cluster` are only accepted."""
WITH_TABLES = """
[[release]]
name = "tables"
paths = ["shop"]
set = { debug = true }
node-label = { "example.com/gpu" = true }
node-resource = { "example.com/gpu" = 2 }
"""


@pytest.fixture
def run(kindpull, released, tmp_path):
    """Runs a release, or else today's code, in the test's folder and with no Docker."""

    def command(*arguments, commit=None, env=None):
        own = {"DOCKER_HOST": f"unix://{tmp_path}/none"} | (released(commit) if commit else {})
        return kindpull(*arguments, env=own | (env or {}), cwd=tmp_path)

    return command


@pytest.fixture
def in_both(run):
    """Requires one exit code and the same promised fields of both, and gives today's report."""

    def compare(code, *arguments):
        then, now = (run(*arguments, "--json=-", commit=each) for each in (SECOND_RELEASE, None))
        assert (then.returncode, now.returncode) == (code, code), then.stderr + now.stderr
        assert broken_fields(json.loads(then.stdout), json.loads(now.stdout)) == []
        return json.loads(now.stdout)

    return compare


@pytest.fixture
def inputs(tmp_path):
    api = {"templates/api.yaml": template("{{ .Release.Name }}", keyed=True)}
    debug = {"templates/debug.yaml": template("debug", when=".Values.debug")}
    jobs = template("jobs", keyed=True).replace(".Values.", ".Values.jobs.")
    no_secrets = "imagePullSecrets: []\njobs: {imagePullSecrets: []}"
    write_chart(tmp_path / "shop", api | debug, json.dumps(MINE | {"debug": False}))
    write_chart(tmp_path / "bare", api | {"templates/jobs.yaml": jobs}, no_secrets)
    pinned = {"templates/pinned.yaml": template("pinned", secrets=["mine"])}
    write_chart(tmp_path / "pinned", api | pinned, json.dumps(MINE))
    entry = {"release": "baseline", "namespace": "default", "object": "Deployment/debug"}
    entry |= {"code": "no-pull-secret", "images": ["r.example/app"], "reason": "Known."}
    mixed = deployment("api", secrets=["mine"]), deployment("proxy", "open.example/proxy:1")
    cluster = (
        *deployed("api", secrets=["mine"]),
        *deployed("agent"),
        *deployed("proxy", "open.example/proxy:1"),
        *deployed("on-ecr", "nodes.example/app:1"),
        running("stuck", namespace="lab", waiting=("ErrImagePull", REFUSED.format(IMAGE))),
        *(account("default"), secret("mine")),
    )
    files = {
        "envs/debug.yaml": "debug: true",
        "accepted.yaml": yaml.safe_dump({"version": 1, "findings": [entry]}),
        "mixed.yaml": stream(*mixed),
        "worker.yaml": stream(deployment("worker")),
        "base.yaml": stream(secret("shared"), account("default", "shared"), mixed[0]),
        "dump.json": dump(*cluster),
    }
    return write_files(tmp_path, files)


def as_pyproject(text):
    return f"[tool.kindpull]\n{text}".replace("[[release]]", "[[tool.kindpull.release]]")


def broken(promised, now):
    return {
        key: (value, now.get(key, "gone"))
        for key, value in promised.items()
        if now.get(key) != value
    }


@pytest.fixture(scope="module", params=RELEASES)
def promised(released, request):
    env = released(request.param)
    printed = subprocess.check_output([sys.executable, surface.__file__], env=os.environ | env)
    found = json.loads(printed)
    assert found["file"].startswith(env["PYTHONPATH"])
    return found["surface"]


def test_every_flag_name_signature_and_fixture_is_still_there(promised):
    assert promised["flag check --rotate"] == "takes no value"
    assert promised["flag check -f"] == promised["flag up --workers"] == "takes a value"
    assert {"command completion", "member Sandbox.namespace", "fixture sandbox"} < promised.keys()
    assert broken(promised, surface.surface()) == {}


@pytest.mark.parametrize(
    ("changed", "noticed"),
    [
        (lambda self, name, node=None: None, "argument Sandbox.is_cached(image)"),
        (lambda self, image, *, node=None: None, "argument Sandbox.is_cached(node)"),
        (lambda self, image, node="a": None, "argument Sandbox.is_cached(node)"),
        (lambda self, image, node=None, *, new: None, "call Sandbox.is_cached"),
    ],
)
def test_a_changed_signature_would_be_noticed(promised, monkeypatch, changed, noticed):
    assert noticed not in broken(promised, surface.names())

    monkeypatch.setattr("kindpull.Sandbox.is_cached", changed)

    assert noticed in broken(promised, surface.names())


@pytest.mark.parametrize(
    ("findings", "is_broken"),
    [
        ([{"code": "b"}, {"code": "a", "fix": "Other words.", "new": 1}], False),
        ([{"code": "b", "fix": ""}], True),
        ([{"code": "a", "fix": None}], True),
        ([{"code": "a"}], True),
        ([], True),
    ],
)
def test_a_changed_report_would_be_noticed(findings, is_broken):
    then = {"findings": [{"code": "a", "fix": "Some words."}]}

    assert bool(broken_fields(then, {"findings": findings})) is is_broken


@pytest.mark.parametrize("commit", RELEASES)
def test_every_setting_is_accepted_and_reports_go_where_they_say(run, tmp_path, commit):
    write_files(tmp_path, {"pyproject.toml": as_pyproject(project(**SETTINGS[commit]))})
    reports = []

    for each in (commit, None):
        assert run("run", "--list", commit=each).returncode == 0
        assert run("check", "absent.yaml", commit=each).returncode == 2
        out = (tmp_path / "out").rename(tmp_path / f"out-{each}")
        assert {"report.json", "junit.xml", "report.html"} <= {f.name for f in out.iterdir()}
        reports.append(json.loads((out / "report.json").read_text()))

    assert broken_fields(*reports) == []


@pytest.mark.parametrize(
    "key",
    [
        *("name", "kubernetes", "node-image", "images", "policy", "workers", "keep", "timeout"),
        *("operator-wait", "node-label", "node-resource"),
    ],
)
def test_a_setting_of_the_cluster_is_read_from_its_variable_and_from_the_file(run, tmp_path, key):
    """With no cluster, only the refusal of a bad value shows that."""

    def codes(**env):
        return [run("run", "--list", commit=c, env=env).returncode for c in (SECOND_RELEASE, None)]

    assert codes(**{f"KINDPULL_{key.upper().replace('-', '_')}": "?"}) == [2, 2]
    write_files(tmp_path, {"kindpull.toml": project(**{key: "?"})})
    assert codes() == [2, 2]


def test_the_helm_of_the_settings_is_used(in_both, inputs):
    write_files(inputs, {"kindpull.toml": project(helm="bin/absent")})

    assert "bin/absent" in in_both(2, "check", "--predict", "shop", "--secret=mine")["error"]


def test_every_key_of_a_release_means_what_it_meant(in_both, inputs):
    releases = ({"name": name} | keys for name, (_, keys) in KEYS_OF_A_RELEASE.items())
    listed = project(*releases, predict=True, secret=["mine"]) + WITH_TABLES
    write_files(inputs, {"kindpull.toml": listed})

    report = in_both(1, "check")

    expected = {name: verdict for name, (verdict, _) in KEYS_OF_A_RELEASE.items()}
    assert {r["name"]: r["verdict"] for r in report["releases"]} == expected | {"tables": "fail"}
    assert ("elsewhere", "other") in {(w["namespace"], w["name"]) for w in report["workloads"]}


def test_shared_keys_hold_for_the_releases_that_the_flags_choose(in_both, inputs):
    first = {"name": "first", "paths": ["shop"]}
    second = {"name": "second", "paths": ["shop"], "namespace": "own", "set": ["debug=false"]}
    shared = {"namespace": "shared", "values": ["envs/debug.yaml"], "secret": ["mine"]}
    write_files(inputs, {"pyproject.toml": as_pyproject(project(first, second, **shared))})

    by_name = in_both(1, "check", "--predict", "--release=first")
    by_shard = in_both(0, "check", "--predict", "--shard=2/2")

    assert [(r["name"], r["namespace"]) for r in by_name["releases"]] == [("first", "shared")]
    assert [(r["name"], r["namespace"]) for r in by_shard["releases"]] == [("second", "own")]


@pytest.mark.parametrize(
    ("code", "command"),
    [
        (1, "check shop -f envs/debug.yaml -n lab --release one --secret mine --secret other/two"),
        (1, "check shop --secret mine --set debug=true --set a=1 --set-string b=2 --set-json c=3"),
        (0, "check shop --secret mine --explore --ignore no-pull-secret --ignore secret-not-found"),
        (1, "check pinned --secret mine --secret-key imagePullSecrets --rotate"),
        (1, "check bare --secret mine --as-is"),
        (0, "check shop --secret mine --apply worker.yaml --with base.yaml"),
        (0, "check mixed.yaml --secret mine --public 'open.example/*'"),
        (0, "check mixed.yaml --secret mine --private 'r.example/*'"),
        (0, "check worker.yaml --secret mine --node-credentials r.example"),
        (1, "audit --from dump.json --private r.example --policy AlwaysVerify"),
        (0, "audit --from dump.json -n default --private r.example --ignore no-pull-secret"),
        (1, "audit --from dump.json --public 'open.example/*' --node-credentials nodes.example"),
    ],
)
def test_flags_and_the_line_that_reproduced_them_mean_what_they_meant(run, inputs, code, command):
    arguments = [*shlex.split(command), *["--predict"] * command.startswith("check")]
    then = run(*arguments, "--json=-", "--junit=then.xml", commit=SECOND_RELEASE)
    assert then.returncode == code, then.stderr
    report = json.loads(then.stdout)

    for each in (arguments, shlex.split(report["reproduce"])[1:]):
        now = run(*each, "--json=-", "--junit=now.xml")

        assert now.returncode == code, now.stderr
        assert broken_fields(report, json.loads(now.stdout)) == []
        assert junit_cases(inputs / "then.xml") == junit_cases(inputs / "now.xml") != set()


def junit_cases(file):
    return {
        (suite.get("name"), case.get("name"), *(e.tag for e in case if e.tag != "system-out"))
        for suite in ElementTree.parse(file).iter("testsuite")
        for case in suite.iter("testcase")
    }


@pytest.fixture
def accepted_by_an_old_baseline(run, in_both, tmp_path):
    """Has the earlier release write a baseline, and gives the findings that it accepts today."""

    def accepted(*command):
        file = tmp_path / "baseline.yaml"
        in_both(1, *command)
        assert run(*command, f"--write-baseline={file}", commit=SECOND_RELEASE).returncode == 0
        baseline = yaml.safe_load(file.read_text())
        baseline["findings"] = [each | {"reason": "Known."} for each in baseline["findings"]]
        file.write_text(yaml.safe_dump(baseline))

        findings = in_both(0, *command, f"--baseline={file}")["findings"]

        assert run(*command, f"--write-baseline={file}").returncode == 0
        rewritten = yaml.safe_load(file.read_text())["findings"]
        assert {each.get("reason") for each in rewritten} == {"Known."}
        return {f"{f['namespace']}/{f['name']}" for f in findings if f["reason"] == "Known."}

    return accepted


def test_the_baseline_of_listed_releases_is_accepted(accepted_by_an_old_baseline, inputs):
    shop = {"name": "shop", "paths": ["shop"], "namespace": "shop", "variants": ["envs/*.yaml"]}
    worker = {"name": "worker", "paths": ["worker.yaml"]}
    write_files(inputs, {"kindpull.toml": project(shop, worker, secret=["mine"])})

    assert accepted_by_an_old_baseline("check", "--predict") == {"shop/debug", "default/worker"}


def test_the_baseline_of_an_audit_is_accepted(accepted_by_an_old_baseline, inputs):
    write_files(inputs, {"kindpull.toml": project(private=["r.example"])})

    assert accepted_by_an_old_baseline("audit", "--from=dump.json") == {
        "default/agent",
        "lab/stuck",
    }


def test_the_baseline_of_two_flux_clusters_is_accepted(accepted_by_an_old_baseline, tmp_path):
    source = resource("source.toolkit.fluxcd.io/v1", "GitRepository", "platform", "flux")
    source["spec"] = {"url": URL}
    files = {"charts/shop/templates/debug.yaml": template("debug-{{ .Values.cluster }}")}
    for name in ("staging", "production"):
        files[f"clusters/{name}/apps.yaml"] = stream(
            source, kustomization("apps", f"./apps/{name}")
        )
        files[f"apps/{name}/shop.yaml"] = stream(
            secret("mine", namespace="shop"),
            helm_release(values=MINE | {"cluster": name}),
            deployment(f"worker-{name}", namespace="shop"),
        )
    write_files(repository(tmp_path), files)

    assert accepted_by_an_old_baseline("check", "--predict", "clusters") == {
        *("shop/debug-staging", "shop/debug-production"),
        *("shop/worker-staging", "shop/worker-production"),
    }
