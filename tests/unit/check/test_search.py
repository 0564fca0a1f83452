"""`kindpull check .` with no settings file, and what it says of releases that it cannot check."""

import subprocess

import pytest

from kindpull._cli.main import main
from kindpull._config.project_files import project_files
from kindpull._host.errors import UsageError
from support.checking import predict
from support.gitops import MINE, application, helm_release, kustomization, repository
from support.objects import (
    deployment,
    hook,
    job,
    secret,
    stream,
    template,
    write_chart,
    write_files,
)

FILES = {"templates/api.yaml": template("api", keyed=True)}
VALUES = "imagePullSecrets: []"
NEEDY = FILES | {"templates/b.yaml": '# {{ required "Name a host" .Values.host }}'}
REMOTE = {"chart": "web", "sourceRef": {"kind": "HelmRepository", "name": "charts"}}


def bootstrapped(stage, *objects):
    return {
        f"clusters/{stage}/flux-system/kustomization.yaml": "resources: [gotk-sync.yaml]",
        f"clusters/{stage}/flux-system/gotk-sync.yaml": stream(
            kustomization("flux-system", f"./clusters/{stage}")
        ),
        f"clusters/{stage}/own.yaml": stream(kustomization("apps", "./apps"), *objects),
    }


def test_each_cluster_is_checked_once_and_init_writes_the_same_down(tmp_path):
    files = bootstrapped("prod") | bootstrapped("staging", secret("mine", namespace="shop"))
    files["apps/shop.yaml"] = stream(helm_release(values=MINE))
    write_files(repository(tmp_path), files)
    write_chart(tmp_path / "charts/needy", NEEDY, VALUES)

    found = predict(".", cwd=tmp_path)

    assert found.by_release() == {
        ("prod/flux-system/apps/shop", "Deployment/shop", "secret-not-found"),
        ("needy", "Release/needy", "image-not-checked"),
    }
    assert len(found.report["workloads"]) == 2
    assert found.report["coverage"] == "2 of 3 releases judged; 1 does not render."
    assert found.verdicts()["needy"] == "incomplete"
    assert "Name a host" in found.finding("Release/needy", "image-not-checked")["message"]
    assert predict("clusters/staging", cwd=tmp_path).code == 0
    assert predict(
        ".", "--release=needy", "--ignore=image-not-checked", cwd=tmp_path
    ).verdicts() == {"needy": "incomplete"}

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        assert main(["init"]) == 0
    listed = predict(cwd=tmp_path)
    assert (listed.findings, listed.verdicts()) == (found.findings, found.verdicts())


@pytest.mark.parametrize("is_plain", [False, True])
def test_a_folder_that_a_bootstrap_does_not_reach_gives_its_cluster_no_secret(tmp_path, is_plain):
    files = bootstrapped("prod") | {
        "apps/shop.yaml": stream(deployment("api", secrets=["mine"], namespace="shop")),
        "retired/a.yaml": stream(kustomization("secrets", "./secrets")),
        "secrets/a.yaml": stream(secret("mine", namespace="shop")),
    }
    if is_plain:
        del files["clusters/prod/flux-system/kustomization.yaml"]

    checked = predict(".", cwd=write_files(tmp_path, files))

    assert checked.codes() == {("Deployment/api", "secret-not-found")}


def test_a_kustomization_at_the_root_hides_nothing(tmp_path):
    files = {"kustomization.yaml": "resources: [a.yaml]"}
    files |= {f"{name}.yaml": stream(deployment(name[-1])) for name in ("a", "b", "jobs/c")}
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)

    checked = predict(".", cwd=write_files(tmp_path, files))

    assert checked.verdicts() == {"release": "fail", "jobs": "fail"}
    assert "b.yaml, which the chart or kustomization that it lies in does not use" in checked.notes


def test_one_releases_password_is_not_cut_out_of_anothers_image(tmp_path):
    database = secret("db") | {"type": "Opaque", "data": None, "stringData": {"password": "kanban"}}
    files = {"a/a.yaml": stream(database, deployment("a"))}
    files["b/b.yaml"] = stream(deployment("b", "r.example/kanban-app:1"))
    files["b/kustomization.yaml"] = "resources: [b.yaml]"

    images = predict(".", cwd=write_files(tmp_path, files)).report["images"]

    assert "r.example/kanban-app:1" in [each["image"] for each in images]


@pytest.mark.parametrize(("test", "code"), [({}, 0), ({"enable": True}, 1)])
def test_flux_runs_a_charts_tests_only_if_it_is_asked_to(tmp_path, test, code):
    files = {
        "charts/shop/templates/test.yaml": stream(job("test", annotations=hook("test"))),
        "a.yaml": stream(helm_release(values=MINE, test=test)),
    }

    assert predict("a.yaml", cwd=write_files(repository(tmp_path), files)).code == code


def test_roots_that_define_nothing_twice_are_one_cluster(tmp_path):
    secrets = application(path="secrets") | {"metadata": {"name": "secrets"}}
    files = {
        "argo/apps/shop.yaml": stream(application(helm={"valuesObject": MINE})),
        "argo/infra/secrets.yaml": stream(secrets),
        "envs/prod.yaml": "",
        "secrets/a.yaml": stream(secret("mine", namespace="shop")),
    }
    checked = predict(".", cwd=write_files(repository(tmp_path), files))

    assert (checked.code, checked.report["made_by_hand"]) == (0, [])
    assert [each["release"] for each in checked.report["workloads"]] == ["argo/shop"]


def test_fixtures_are_no_releases_and_an_environment_named_test_is_one(tmp_path):
    write_chart(tmp_path / "charts/shop", FILES | {"tests/values/a.yaml": "a: 1"}, VALUES)
    for folder in ("charts/shop/test-chart", "tests/charts/broken", "hack/fixtures/broken"):
        write_chart(tmp_path / folder, NEEDY, VALUES)
    labelled = "{resources: [a.yaml], labels: [{pairs: {managed-by: argocd}}]}"
    files = {
        "tests/chart_test.go": "",
        "envs/test/kustomization.yaml": labelled,
        "envs/test/a.yaml": stream(deployment("a")),
        "envs/test/argocd/b.yaml": stream(deployment("b")),
    }

    checked = predict(".", cwd=write_files(tmp_path, files))

    assert checked.verdicts() == {"shop": "pass", "test": "fail", "argocd": "fail"}
    assert "tests, which holds tests" in checked.notes


@pytest.mark.parametrize("name", ["A_b", "-", "x" * 80, "ü", "1.2"])
def test_any_folder_gives_a_name_that_check_accepts(tmp_path, name):
    for team in ("a-b", "a_b"):
        files = {"kustomization.yaml": "resources: [a.yaml]", "a.yaml": stream(deployment("a"))}
        write_files(tmp_path / team / name, files)

    assert list(predict(".", cwd=tmp_path).verdicts().values()) == ["fail", "fail"]


def test_missing_charts_are_one_short_block_and_each_is_a_release(tmp_path):
    releases = [helm_release(f"web-{n}", REMOTE) for n in range(30)]
    write_files(tmp_path, {"a.yaml": stream(*releases, deployment("a"))})

    checked = predict("a.yaml", "--private=other.example", cwd=tmp_path)

    assert checked.output.startswith("1 of 31 releases judged; 30 need their chart")
    assert checked.code == 4  # and not 2, since one of those charts may match the glob
    assert checked.verdicts()["release/web-29"] == "incomplete"
    shown = checked.output.partition('{"schema"')[0]
    assert (shown.count("--online"), "and 27 more" in shown) == (1, True)
    assert len(shown.splitlines()) < 20
    assert "HelmRelease/web-29" in predict("a.yaml", "-v", cwd=tmp_path).output.partition('{"s')[0]
    accepted = "--private=other.example", "--ignore=image-not-checked"
    assert predict("a.yaml", *accepted, cwd=tmp_path, may_stop=True).code == 2


def test_a_link_out_of_the_repository_is_not_read(tmp_path):
    write_files(tmp_path, {"outside.yaml": stream(deployment("of-the-runner"))})
    root = write_files(repository(tmp_path / "repo"), {"k8s/a.yaml": stream(deployment("a"))})
    (root / "k8s/b.yaml").symlink_to(tmp_path / "outside.yaml")

    for path in (".", "k8s"):
        checked = predict(path, cwd=root, may_stop=True)
        assert "of-the-runner" not in checked.output
        assert "leads outside the repository" in checked.output


@pytest.mark.parametrize(
    "setting", ['helm = "bin/helm"', 'helm = "/bin/sh"', 'node-binaries = "bin"']
)
def test_a_settings_file_cannot_have_the_repositorys_own_code_run(tmp_path, capsys, setting):
    script = f"#!/bin/sh\ntouch {tmp_path}/ran\n"
    files = {"bin/helm": script, "version": script, ".gitignore": "bin", "kindpull.toml": setting}
    (write_files(repository(tmp_path), files) / "bin/helm").chmod(0o755)
    subprocess.run(["git", "add", "--force", "."], cwd=tmp_path, check=True)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        assert main(["check", "--predict", "charts/shop"]) == 2
    assert "anyone's code" in " ".join(capsys.readouterr().err.split())
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "setting", ['values = ["../own.yaml"]', 'variants = ["links/*"]', 'json = "~/.profile"']
)
def test_a_pull_requests_settings_name_no_path_outside(tmp_path, monkeypatch, setting):
    root = write_files(repository(tmp_path / "repo"), {"kindpull.toml": setting, "links/a": ""})
    (root / "links/b").symlink_to(write_files(tmp_path, {"own.yaml": "a: 1"}) / "own.yaml")
    monkeypatch.setenv("GITHUB_BASE_REF", "")
    assert project_files(root)[0].table

    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    with pytest.raises(UsageError, match="leads outside the repository"):
        project_files(root)
