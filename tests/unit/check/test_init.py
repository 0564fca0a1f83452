"""`kindpull init`."""

import tomllib

import pytest

from kindpull._cli.main import main
from support.checking import predict
from support.gitops import MINE, application, helm_release, kustomization, repository
from support.objects import deployment, resource, secret, stream, template, write_chart, write_files

FILES = {"templates/api.yaml": template("api", keyed=True)}
VALUES = "imagePullSecrets: []\nreplicas: 1\n"


@pytest.fixture
def init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def releases():
        assert main(["init"]) == 0
        listed = tomllib.loads((tmp_path / "kindpull.toml").read_text())["release"]
        return {each.pop("name"): each for each in listed}

    return releases


def test_it_lists_charts_environments_overlays_and_manifests(init, tmp_path):
    write_chart(tmp_path / "charts/shop", FILES | {"values-dev.yaml": "replicas: 2"}, VALUES)
    write_chart(tmp_path / "charts/shop/charts/db", {})
    write_chart(tmp_path / "vendor/other", FILES)
    files = {
        "charts/lib/Chart.yaml": "{apiVersion: v2, name: lib, version: 1.0.0, type: library}",
        "envs/prod/shop.yaml": "replicas: 3",
        "base/kustomization.yaml": "resources: [a.yaml]",
        "base/a.yaml": stream(deployment("a")),
        "overlays/eu/kustomization.yaml": "resources: [../../base]",
        'odd "jobs"/a.yaml': stream(deployment("b")),
        "config/settings.yaml": stream(resource("v1", "ConfigMap", "a")),
        ".github/workflows/ci.yaml": "on: push",
    }
    write_files(tmp_path, files)
    shop = {"paths": ["charts/shop"], "release": "shop"}

    assert init() == {
        "shop": {"paths": ["charts/shop"]},
        "shop-dev": shop | {"values": ["charts/shop/values-dev.yaml"]},
        "shop-prod": shop | {"values": ["envs/prod/shop.yaml"]},
        "eu": {"paths": ["overlays/eu"]},
        "odd-jobs": {"paths": ['odd "jobs"']},
    }
    verdicts = predict(cwd=tmp_path).verdicts()
    assert verdicts == {"shop": "pass"} | dict.fromkeys(
        ("shop-dev", "shop-prod", "eu", "odd-jobs"), "fail"
    )


def test_namesakes_are_told_apart_by_their_folders(init, tmp_path):
    for team in ("red", "blue"):
        write_chart(tmp_path / team / "app", FILES, VALUES)

    assert list(init()) == ["blue-app", "red-app"]


def test_what_it_leaves_out_is_named(init, tmp_path, capsys):
    needy = FILES | {"templates/b.yaml": '# {{ required "a" .Values.host }}'}
    write_chart(tmp_path / "shop", needy | {"values-prod.yaml": "host: a"}, VALUES)
    write_files(tmp_path, {"values/unknown.yaml": "colour: red"})

    assert list(init()) == ["shop-prod"]
    said = capsys.readouterr().out
    assert "shop with its default values" in said
    assert "values/unknown.yaml" in said


def test_a_folder_that_an_application_deploys_is_checked_through_it(init, tmp_path):
    spec = {"source": {"repoURL": "https://git.example/a.git", "path": "web"}}
    application = resource("argoproj.io/v1alpha1", "Application", "web", spec=spec)
    files = {"apps/web.yaml": stream(application), "web/a.yaml": stream(deployment("a"))}
    write_files(tmp_path, files)

    assert list(init()) == ["apps"]
    assert predict(cwd=tmp_path).by_release() == {("apps/web", "Deployment/a", "no-pull-secret")}


@pytest.mark.parametrize(("in_git", "denied"), [(["staging"], {"prod/apps/shop"}), ([], set())])
def test_where_git_keeps_a_pull_secret_no_cluster_is_assumed_one(init, tmp_path, in_git, denied):
    files = {}
    for stage in ("prod", "staging"):
        own = [secret("mine", namespace="shop")] * (stage in in_git)
        files[f"clusters/{stage}/a.yaml"] = stream(kustomization("apps", f"./apps/{stage}"))
        files[f"apps/{stage}/a.yaml"] = stream(helm_release(values=MINE), *own)
    write_files(repository(tmp_path), files)

    assert not any("as-is" in release for release in init().values())
    assert {release for release, _, _ in predict(cwd=tmp_path).by_release()} == denied


def test_a_chart_of_applications_deploys_others_as_a_folder_of_them_does(init, tmp_path):
    staged = application(path="envs/{{ .Values.stage }}")
    files = {"templates/a.yaml": stream(staged), "values-prod.yaml": "stage: prod"}
    write_chart(repository(tmp_path) / "apps", files, "stage: staging")
    app = deployment("app", secrets=["regcred"])
    own = {"envs/staging/a.yaml": stream(app, secret("regcred")), "envs/prod/a.yaml": stream(app)}
    write_files(tmp_path, own)

    releases = init()

    assert {"apps", "apps-prod"} <= releases.keys()
    assert not {"prod", "staging"} & releases.keys()
    assert predict(cwd=tmp_path).by_release() == {
        ("apps-prod/shop", "Deployment/app", "secret-not-found")
    }


@pytest.mark.parametrize(("namespace", "code"), [("shop", 0), ("default", 1)])
def test_a_folder_that_holds_its_application_is_checked_in_its_namespace(
    init, tmp_path, namespace, code
):
    own = deployment("app", secrets=["mine"]), secret("mine", namespace=namespace)
    write_files(tmp_path, {"k8s/a.yaml": stream(application(path="k8s"), *own)})

    assert list(init()) == ["k8s"]
    assert predict(cwd=tmp_path).code == code


def test_a_chart_that_nothing_deploys_gives_no_cluster_its_pull_secret(init, tmp_path):
    own = kustomization("root", "./cluster"), deployment("app", secrets=["regcred"])
    write_files(repository(tmp_path), {"cluster/a.yaml": stream(*own)})
    write_files(tmp_path, {"charts/shop/templates/s.yaml": stream(secret("regcred"))})

    assert init()["cluster"] == {"paths": ["cluster"]}
    checked = predict("--release=cluster", cwd=tmp_path)
    assert (checked.code, checked.report["made_by_hand"]) == (0, ["default/regcred"])


@pytest.mark.parametrize(
    ("name", "text"),
    [("kindpull.toml", "# mine"), ("pyproject.toml", "[[tool.kindpull.release]]\nname = 'a'")],
)
def test_it_never_overwrites_or_hides_a_file(tmp_path, monkeypatch, capsys, name, text):
    monkeypatch.chdir(write_files(tmp_path, {name: text}))
    write_chart(tmp_path / "shop", FILES, VALUES)

    assert main(["init"]) == 2
    assert "is there already" in " ".join(capsys.readouterr().err.split())
    assert {each.name: each.read_text() for each in tmp_path.glob("*.toml")} == {name: text}


def test_with_nothing_to_list_it_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    assert (main(["init"]), list(tmp_path.iterdir())) == (2, [])
