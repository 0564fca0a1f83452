"""The `[[release]]` tables of a project's file, and the flags that choose among them."""

import shlex

import pytest

from kindpull._cli.main import main
from support.checking import predict
from support.objects import (
    deployment,
    login,
    project,
    secret,
    stream,
    template,
    write_chart,
    write_files,
)

FINE = {"name": "fine", "paths": ["fine.yaml"]}
BARE = {"name": "bare", "paths": ["bare.yaml"]}
SHOP = {"name": "shop", "paths": ["shop"]}
DENIED = ("bare", "Deployment/bare", "no-pull-secret")


@pytest.fixture
def root(tmp_path):
    files = {
        "templates/api.yaml": template("api", keyed=True),
        "templates/extra.yaml": template("extra", when=".Values.extra"),
    }
    write_chart(tmp_path / "shop", files, "imagePullSecrets: []\nextra: false\n")
    files = {
        "fine.yaml": stream(deployment("fine", secrets=["regcred"])),
        "bare.yaml": stream(deployment("bare")),
        "envs/extra.yaml": "extra: true\n",
    }
    return write_files(tmp_path, files)


@pytest.fixture
def check(root):
    def checked(text, *arguments, cwd=root):
        (root / "kindpull.toml").write_text(text)
        return predict(*arguments, cwd=cwd, may_stop=True)

    return checked


def test_paths_count_from_the_file(check, root):
    checked = check(project(FINE, SHOP | {"values": ["envs/extra.yaml"]}), cwd=root / "envs")

    assert (checked.code, checked.verdicts()) == (1, {"fine": "pass", "shop": "fail"})


def test_pyproject_may_hold_them(root):
    text = project(FINE, BARE).replace("[[release]]", "[[tool.kindpull.release]]")
    (root / "pyproject.toml").write_text(text)

    assert predict(cwd=root).by_release() == {DENIED}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_means_the_same(root, encoding):
    (root / "kindpull.toml").write_text(project(FINE, BARE), encoding, newline="\r\n")

    assert predict(cwd=root).by_release() == {DENIED}


@pytest.mark.parametrize(
    ("text", "arguments", "failing"),
    [
        (project(BARE, BARE | {"name": "b", "public": ["r.example/*"]}), [], ["bare"]),
        (project(BARE, BARE | {"name": "b"}, public=["r.example/*"]), [], []),
        (project(BARE, BARE | {"name": "b"}), ["--public=r.example/*"], []),
        (project(BARE | {"public": ["other/*"]}, public=["r.example/*"]), [], []),
        (project(SHOP, SHOP | {"name": "b", "explore": False}, explore=True), [], ["shop"]),
        (project(SHOP | {"explore": False}), ["--explore"], ["shop"]),
        (project(SHOP, FINE, set=["extra=true"]), [], ["shop"]),
        (project(SHOP) + "set = { extra = true }", [], ["shop"]),
        (project(SHOP, set=["extra=false"]) + "set = { extra = true }", [], ["shop"]),
        (project(SHOP | {"set-string": ["extra="]}), ["--set=extra=true"], ["shop"]),
        (project(SHOP | {"variants": ["shop/values.yaml"]}, variants=["envs/*"]), [], ["shop"]),
    ],
)
def test_a_flag_holds_for_all_releases_or_for_one(check, text, arguments, failing):
    checked = check(text, *arguments)

    assert checked.code == bool(failing)
    assert [name for name, verdict in checked.verdicts().items() if verdict != "pass"] == failing


def test_release_picks_one_and_still_gives_it_what_it_needs(check):
    needy = {"name": "needy", "paths": ["fine.yaml"], "as-is": True, "needs": ["base"]}
    text = project(BARE | {"name": "base", "secret": ["regcred"]}, needy)

    assert check(text, "--release=needy").verdicts() == {"needy": "pass"}
    assert check(text.replace("needs", "#"), "--release=needy").verdicts() == {"needy": "fail"}


def test_the_shards_together_hold_each_release_once(check):
    names = [f"r{number}" for number in range(5)]
    text = project(*(FINE | {"name": name} for name in names))

    shards = [list(check(text, f"--shard={n}/3").verdicts()) for n in (1, 2, 3)]

    assert sorted(name for each in shards for name in each) == names
    assert [len(each) for each in shards] == [2, 2, 1]


def test_a_path_is_checked_alone_with_the_keys_at_the_top_of_the_file(check):
    keys = {"ignore": ["no-pull-secret"], "namespace": "other"}

    checked = check(project(FINE, **keys), "bare.yaml")

    assert (checked.code, list(checked.workloads)) == (0, ["Deployment/bare"])
    assert [(f["namespace"], f["ignored"]) for f in checked.findings] == [("other", True)]
    assert check(project(BARE | keys), "bare.yaml").code == 1
    assert check(project(FINE, private=["other.example"]), "bare.yaml").code == 0


def test_chart_testings_values_are_variants(check, root):
    write_files(root, {"shop/ci/all-values.yaml": "extra: true", "shop/ci/same-values.yaml": "{}"})

    checked = check(project(SHOP))

    assert [(w["name"], w["variant"]) for w in checked.report["workloads"]] == [
        ("api", ""),
        ("extra", "ci/all-values.yaml"),
    ]
    assert checked.code == 1
    assert check(project(SHOP | {"variants": []})).code == 0
    assert check(project(SHOP, variants=[])).code == 0
    assert check(project(SHOP, variants=["shop/values.yaml"])).code == 1


def test_a_variant_that_breaks_a_workload_is_not_hidden_by_the_one_that_pulls(check, root):
    write_files(root, {"shop/ci/own-values.yaml": "serviceAccount: own"})
    spec = template("api", secrets=["{{ if not .Values.serviceAccount }}regcred{{ end }}"])
    write_files(root, {"shop/templates/api.yaml": spec})

    checked = check(project(SHOP))

    assert [w["status"] for w in checked.report["workloads"]] == ["ok", "denied"]
    assert checked.code == 1


def test_a_chart_that_needs_values_is_checked_by_its_variants(check, root):
    needy = '# {{ required "give a licence" .Values.licence }}'
    write_files(root, {"shop/templates/x.yaml": needy, "shop/ci/a-values.yaml": "licence: x"})
    assert check(project(SHOP)).code == 0

    write_files(root, {"shop/ci/b-values.yaml": "extra: true"})
    checked = check(project(SHOP))

    assert checked.code == 2
    assert "With ci/b-values.yaml" in checked.report["releases"][0]["error"]


def test_a_missing_path_stops_only_its_release(check):
    checked = check(project({"name": "gone", "paths": ["gone"]}, BARE))

    assert (checked.code, checked.verdicts()) == (2, {"gone": "error", "bare": "fail"})


def test_releases_with_no_workload_at_all_are_no_pass(check, root):
    (root / "bare.yaml").write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")

    assert check(project(BARE)).code == 4
    assert check(project(BARE, FINE)).code == 0


@pytest.mark.parametrize(
    ("text", "arguments", "said"),
    [
        (project(FINE | {"namespce": "a"}), [], "Did you mean namespace?"),
        (project(FINE, privte=["a"]), [], "Did you mean private?"),
        (project(FINE) + "as_is = true", [], "Did you mean as-is?"),
        (project(FINE).replace("[[release]]", "[[releases]]"), [], "Did you mean release?"),
        (project(FINE).replace("[[release]]", "[release]"), [], "two brackets"),
        (project(FINE), ["--release=fin"], "Did you mean fine?"),
        (project(FINE | {"needs": ["bar"]}, BARE), [], "Did you mean bare?"),
        (project(FINE | {"needs": ["bare"]}, BARE | {"needs": ["fine"]}), [], "in a circle"),
        (project(FINE, FINE), [], "2 releases named 'fine'"),
        (project({"name": "a"}), [], "has no paths"),
        (project({"paths": ["a"]}), [], "has no name"),
        (project(FINE | {"rotate": "yes"}), [], "kindpull.toml: it must be true or false"),
        (project(FINE | {"secret": [1]}), [], "secret of the release 'fine'"),
        (project(FINE | {"kubernetes": "1.34"}), [], "Move it above"),
        (project(FINE | {"paths": ["-"]}), [], "standard input"),
        (project(SHOP | {"variants": ["none/*"]}), [], "matches no file"),
        (project(FINE), ["--shard=2/2"], "only 1 release"),
        (project(FINE), ["--shard=1/2", "fine.yaml"], "--shard"),
        (project(FINE, private=["a.example, b.example"]), [], "can match no image"),
        ("", [], "kindpull check ."),
    ],
)
def test_a_mistake_is_named(root, capsys, monkeypatch, text, arguments, said):
    (root / "kindpull.toml").write_text(text)
    monkeypatch.chdir(root)

    assert main(["check", "--predict", *arguments]) == 2
    assert said in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize("arguments", [[], ["shop", "--with=base.yaml"]])
def test_no_key_is_overwritten_that_points_at_the_secret_of_a_dependency(check, root, arguments):
    files = {
        "shop/values.yaml": "imagePullSecrets: [{name: pull}]",
        "base.yaml": stream(secret("pull", {"other.example": login()})),
    }
    write_files(root, files)
    text = project({"name": "base", "paths": ["base.yaml"]}, SHOP | {"needs": ["base"]})

    assert check(text, *arguments).codes() == {("Deployment/api", "secret-unusable")}


@pytest.mark.parametrize(
    ("own", "flags", "code"),
    [({}, ["--secret=regcred"], 0), ({"secret": ["shop/regcred"]}, ["-n=default"], 1)],
)
def test_the_reproduce_commands_give_the_same_verdict(check, root, own, flags, code):
    first = check(project(FINE | {"namespace": "shop", "as-is": True} | own), *flags)
    commands = first.report["reproduce"], first.report["releases"][0]["reproduce"]

    again = [predict(*shlex.split(each)[2:], cwd=root).code for each in commands]

    assert [first.code, *again] == [code] * 3
