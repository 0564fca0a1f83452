"""Where the old version comes from, and what is refused. tests/check has the verdicts."""

import subprocess

import pytest

from support.checking import predict, run_command
from support.gitops import MINE, helm_release, repository
from support.objects import (
    deployment,
    hook,
    job,
    project,
    resource,
    secret,
    stream,
    write_chart,
    write_files,
)

BROKEN = {("Job/migrate", "secret-not-found")}


def version(name):
    migrate = job("migrate", secrets=[name], annotations=hook("pre-upgrade"))
    return stream(secret(name), deployment("api", secrets=[name]), migrate)


def git(folder, *words):
    who = ["-c", "user.name=tests", "-c", "user.email=tests@example.com"]
    done = subprocess.run(["git", *who, *words], cwd=folder, check=True, capture_output=True)
    return done.stdout


def commit(folder):
    for words in (["init"], ["add", "--all"], ["commit", "--message=old"], ["tag", "v1"]):
        git(folder, *words)


@pytest.fixture
def renamed(tmp_path):
    """The values name the secret, and have changed since v1."""
    write_chart(tmp_path / "app", {"templates/all.yaml": version("{{ .Values.name }}")})
    write_files(tmp_path, {"prod.yaml": "name: a", ".gitattributes": "* export-ignore"})
    commit(tmp_path)
    return write_files(tmp_path, {"prod.yaml": "name: b"})


def test_a_revision_gives_the_same_paths_and_values_files_as_they_were(renamed):
    before = git(renamed, "status", "--porcelain")

    checked = predict(".", "-f../prod.yaml", "--upgrade-from=git:v1", cwd=renamed / "app")

    assert checked.codes() == BROKEN
    assert checked.report["question"].endswith("It is judged as an upgrade from git:v1.")
    assert git(renamed, "status", "--porcelain") == before


def test_a_path_gets_the_same_values(renamed):
    assert predict("app", "-fprod.yaml", "--upgrade-from=app", cwd=renamed).code == 0


def test_a_release_has_the_key_and_one_that_is_new_is_installed(renamed):
    app = {"name": "app", "paths": "app", "values": "prod.yaml", "upgrade_from": "git:v1"}
    new = {"name": "new", "paths": "new.yaml", "upgrade_from": "git:v1"}
    write_files(renamed, {"kindpull.toml": project(app, new), "new.yaml": version("c")})

    checked = predict(cwd=renamed)

    assert checked.verdicts() == {"app": "fail", "new": "pass"}
    assert "because the old version lacks them:\nnew" in checked.notes


def test_a_release_that_an_object_deploys_is_upgraded_from_its_own_old_form(tmp_path):
    files = {"charts/shop/templates/own.yaml": version("{{ .Values.name }}")}
    write_files(repository(tmp_path), files)

    def deploy(**names):
        for cluster, name in names.items():
            holder = helm_release(values={"name": name, "imagePullSecrets": [{"name": name}]})
            write_files(tmp_path, {f"clusters/{cluster}/shop.yaml": stream(holder)})

    deploy(prod="a", staging="b")
    commit(tmp_path)
    deploy(prod="b", staging="b")

    checked = predict("clusters", "--upgrade-from=git:v1", cwd=tmp_path)

    assert checked.by_release() == {("release/shop@clusters/prod", *each) for each in BROKEN}


def test_a_variant_is_upgraded_from_the_same_variant(tmp_path):
    files = {"templates/all.yaml": version("{{ .Values.name }}"), "ci/b-values.yaml": "name: b"}
    write_chart(tmp_path / "app", files, "name: a")
    write_files(tmp_path, {"kindpull.toml": project({"name": "app", "paths": "app"})})
    commit(tmp_path)

    assert predict("--upgrade-from=git:v1", cwd=tmp_path).code == 0


def with_dependency(folder, number, address):
    described = f"dependencies: [{{name: db, version: {number}, repository: '{address}'}}]"
    chart = f"apiVersion: v2\nname: app\nversion: 1.0.0\n{described}"
    write_files(folder, {"app/Chart.yaml": chart, ".gitignore": "app/charts\n"})


def test_a_local_dependency_comes_from_the_same_revision(tmp_path):
    with_dependency(tmp_path, "1.0.0", "file://../db")
    write_chart(tmp_path / "db", {"templates/all.yaml": version("a")})
    commit(tmp_path)
    write_chart(tmp_path / "app/charts/db", {"templates/all.yaml": version("b")})

    assert predict("app", "--upgrade-from=git:v1", cwd=tmp_path).codes() == BROKEN


@pytest.mark.parametrize(("old", "code"), [("1.0.0", 0), ("0.9.0", 2)])
def test_a_remote_dependency_is_borrowed_only_in_the_same_version(tmp_path, old, code):
    with_dependency(tmp_path, old, "https://charts.example")
    commit(tmp_path)
    with_dependency(tmp_path, "1.0.0", "https://charts.example")
    write_chart(tmp_path / "db", {"templates/all.yaml": version("a")})
    (tmp_path / "app/charts").mkdir()
    subprocess.run(["tar", "czf", "app/charts/db-1.0.0.tgz", "db"], cwd=tmp_path, check=True)

    checked = predict("app", "--upgrade-from=git:v1", cwd=tmp_path, may_stop=True)

    assert (checked.code, "the chart db 0.9.0" in checked.output) == (code, code == 2)


def test_the_old_versions_faults_are_not_reported_unless_the_new_one_has_them(tmp_path):
    misspelt = resource("v1", "ServiceAccount", "own", imagePulSecrets=MINE["imagePullSecrets"])
    old = stream(misspelt, deployment("api"), deployment("gone", secrets=["mine"]))
    new = stream(misspelt, deployment("api", secrets=["mine"]))
    write_files(tmp_path, {"old.yaml": old, "new.yaml": new})

    checked = predict("new.yaml", "--upgrade-from=old.yaml", cwd=tmp_path)

    assert checked.codes() == {("ServiceAccount/own", "unknown-field")}
    assert checked.workloads.keys() == {"Deployment/api"}


def test_a_secret_that_the_old_version_had_by_hand_is_still_there_and_is_named(tmp_path):
    new = stream(secret("own"), deployment("api", secrets=["mine"]))
    write_files(
        tmp_path, {"old.yaml": stream(deployment("api", secrets=["mine"])), "new.yaml": new}
    )

    checked = predict("new.yaml", "--upgrade-from=old.yaml", cwd=tmp_path)

    assert (checked.code, checked.report["made_by_hand"]) == (0, ["default/mine"])


@pytest.mark.parametrize(("flags", "code"), [([], 4), (["--secret=b", "--rotate"], 0)])
def test_a_secret_by_hand_that_only_the_new_version_needs_is_in_doubt(tmp_path, flags, code):
    files = {f"{each}.yaml": stream(deployment("api", secrets=[each])) for each in "ab"}

    checked = predict("b.yaml", "--upgrade-from=a.yaml", *flags, cwd=write_files(tmp_path, files))

    assert checked.code == code


def test_a_workload_that_is_kept_and_pulls_is_no_fault(tmp_path):
    api = deployment("api", secrets=["mine"])
    kept = deployment("agent", secrets=["mine"], annotations={"helm.sh/resource-policy": "keep"})
    write_files(tmp_path, {"old.yaml": stream(api, kept), "new.yaml": stream(api)})

    checked = predict("new.yaml", "--upgrade-from=old.yaml", cwd=tmp_path)

    assert (checked.code, checked.workloads["Deployment/agent"]["status"]) == (0, "ok")


def test_an_old_version_with_no_object_is_refused(renamed):
    write_files(renamed, {"empty/README.md": "text"})

    checked = predict("app", "-fprod.yaml", "--upgrade-from=empty", cwd=renamed, may_stop=True)

    assert (checked.code, "empty holds no Kubernetes object" in checked.output) == (2, True)


def test_a_link_does_not_lead_back_to_the_working_tree(tmp_path):
    write_chart(tmp_path / "app", {})
    write_files(tmp_path, {"shared/all.yaml": version("a")})
    (tmp_path / "app/templates").symlink_to(tmp_path / "shared")
    commit(tmp_path)
    write_files(tmp_path, {"shared/all.yaml": version("b")})

    assert predict("app", "--upgrade-from=git:v1", cwd=tmp_path).codes() == BROKEN


def test_a_values_file_is_followed_through_a_rename_or_said_to_be_new(tmp_path):
    rest = "".join(f"key{number}: {number}\n" for number in range(20))
    write_chart(tmp_path / "app", {"templates/all.yaml": version("{{ .Values.name }}")})
    commit(write_files(tmp_path, {"prod.yaml": f"{rest}name: a"}))
    git(tmp_path, "mv", "prod.yaml", "live.yaml")
    write_files(tmp_path, {"live.yaml": f"{rest}name: b", "more.yaml": "{}"})

    checked = predict("app", "-flive.yaml", "-fmore.yaml", "--upgrade-from=git:v1", cwd=tmp_path)

    assert checked.codes() == BROKEN
    assert "as they are now:\n  more.yaml\n\n" in checked.output


@pytest.mark.parametrize(("lost", "code"), [("slides.pdf", 1), ("prod.yaml", 2)])
def test_a_file_that_the_clone_lacks_matters_only_if_it_may_be_read(tmp_path, lost, code):
    write_chart(tmp_path / "app", {"templates/all.yaml": version("{{ .Values.name }}")})
    commit(write_files(tmp_path, {"prod.yaml": "name: a", "slides.pdf": "slides"}))
    blob = git(tmp_path, "rev-parse", f"v1:{lost}").decode().strip()
    (tmp_path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    write_files(tmp_path, {"prod.yaml": "name: b"})

    checked = predict("app", "-fprod.yaml", "--upgrade-from=git:v1", cwd=tmp_path, may_stop=True)

    assert checked.code == code


IMAGES = "--image=r.example/app"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--upgrade-from=git:v9"], "Git finds no revision 'v9'"),
        (["--upgrade-from=git:--output=x"], "Git finds no revision"),
        (["--upgrade-from=git:"], "--upgrade-from: it is empty"),
        (["--upgrade-from=absent"], "For a revision, give git:absent"),
        (["--upgrade-from=app", "--upgrade-from=app"], "at most one path for each PATH"),
        (["--upgrade-from=app", IMAGES], "needs --old-image"),
        (["--upgrade-from=app", "--old-image=x"], "--old-image needs --upgrade-from, and"),
        (["--upgrade-from=app", IMAGES, "--old-image=r.example/typo"], "No workload of the old"),
        (["--keep-failed", "--predict"], "--keep-failed leaves a pod"),
        (["--keep-failed", "--write-baseline=b.yaml"], "would keep none"),
    ],
)
def test_what_cannot_work_is_refused_before_a_cluster_starts(renamed, flags, cause):
    no_docker = {"DOCKER_HOST": "unix:///nowhere"}

    checked = run_command("check", "app", "-fprod.yaml", *flags, cwd=renamed, env=no_docker)

    assert (checked.code, cause in checked.output) == (2, True), checked.output


def test_a_path_that_the_revision_lacks_is_refused(renamed):
    write_files(renamed, {"new.yaml": version("c")})

    checked = predict("new.yaml", "--upgrade-from=git:v1", cwd=renamed, may_stop=True)

    assert (checked.code, "v1 has no new.yaml" in checked.output) == (2, True)


@pytest.mark.parametrize(("others", "code"), [([], 4), (["private"], 0)])
def test_a_rotation_of_nothing_is_no_pass(tmp_path, others, code):
    releases = [{"name": each, "paths": f"{each}.yaml"} for each in ("public", *others)]
    files = {"public.yaml": stream(deployment("web", "nginx:1")), "private.yaml": version("a")}
    write_files(tmp_path, files | {"kindpull.toml": project(*releases)})

    checked = predict("--rotate", cwd=tmp_path)

    assert checked.code == code
    assert checked.codes() == ({("Deployment/web", "not-rotated")} if code else set())
