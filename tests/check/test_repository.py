"""Several releases in one command, on one cluster and in one report."""

import pytest

from support.objects import (
    account,
    deployment,
    project,
    secret,
    stream,
    template,
    write_chart,
    write_files,
)

ON_SHARED = stream(deployment("api", secrets=["shared"]))


@pytest.fixture(scope="module")
def checked(check, tmp_path_factory):
    root = tmp_path_factory.mktemp("repository")
    write_chart(root / "broken", {"templates/a.yaml": '{{ fail "no licence key" }}'})
    files = {
        "templates/api.yaml": template("api", keyed=True),
        "templates/csi.yaml": template("csi", when=".Values.csi.enabled"),
    }
    write_chart(root / "shop", files, "imagePullSecrets: []\ncsi: {enabled: false}\n")
    releases = project(
        {"name": "platform", "paths": ["platform.yaml"]},
        {"name": "stranger", "paths": ["on-shared.yaml", "on-default.yaml"], "as-is": True},
        {"name": "broken", "paths": ["broken"]},
        {"name": "friend", "paths": ["on-shared.yaml"], "needs": ["platform"]},
        {"name": "cloud", "paths": ["bare.yaml"], "node-credentials": ["r.example"]},
        {"name": "ground", "paths": ["bare.yaml"]},
        {"name": "open", "paths": ["bare.yaml"], "public": ["r.example/*"]},
        {"name": "closed", "paths": ["bare.yaml"]},
        {"name": "shop", "paths": ["shop"], "explore": True},
        private=["r.example"],
    )
    platform = stream(secret("shared"), account("default", "shared"), deployment("base"))
    files = {
        "kindpull.toml": releases,
        "platform.yaml": platform,
        "on-shared.yaml": ON_SHARED,
        "on-default.yaml": stream(deployment("lent"), deployment("cache", "redis:7")),
        "bare.yaml": stream(deployment("bare")),
    }
    return check(cwd=write_files(root, files), may_stop=True)


def of(checked, release):
    return {(name, code) for own, name, code in checked.by_release() if own == release}


def test_a_release_sees_neither_the_secret_nor_the_account_of_an_earlier_one(checked):
    assert of(checked, "platform") == set()
    assert of(checked, "stranger") == {
        ("Deployment/api", "secret-not-found"),
        ("Deployment/lent", "no-pull-secret"),
    }


def test_it_sees_those_of_one_that_it_needs(checked):
    assert checked.verdicts()["friend"] == "pass"
    assert [w["name"] for w in checked.report["workloads"] if w["release"] == "friend"] == ["api"]


def test_the_nodes_credentials_end_with_their_release(checked):
    assert of(checked, "cloud") == set()
    assert of(checked, "ground") == {("Deployment/bare", "no-pull-secret")}


def test_an_image_that_an_earlier_release_pulled_openly_is_not_open_to_the_next(checked):
    assert of(checked, "open") == set()
    assert of(checked, "closed") == {("Deployment/bare", "no-pull-secret")}


def test_an_image_outside_the_private_ones_needs_no_secret(checked):
    assert checked.workloads["Deployment/cache"]["status"] == "ok"


def test_one_that_does_not_render_is_reported_and_the_rest_go_on(checked):
    (broken,) = (each for each in checked.report["releases"] if each["error"])

    assert (checked.code, broken["name"], broken["verdict"]) == (2, "broken", "error")
    assert "no licence key" in broken["error"]
    assert broken["reproduce"].endswith("--release broken")


def test_a_workload_that_was_switched_on_says_by_what(checked):
    assert of(checked, "shop") == {("Deployment/csi", "no-pull-secret")}
    assert checked.finding("Deployment/csi", "no-pull-secret")["variant"] == "csi.enabled=true"
