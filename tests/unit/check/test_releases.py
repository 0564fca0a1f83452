"""The `[[release]]` tables of a project's file, and the flags that choose among them."""

import pytest

from kindpull._cli.main import main
from support.checking import predict
from support.objects import deployment, project, stream, template, write_chart, write_files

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


def test_a_path_is_checked_alone_with_only_what_the_file_says_of_registries(check):
    text = project(FINE, ignore=["no-pull-secret"], namespace="other")

    assert check(text, "bare.yaml").code == 1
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
        (project(FINE | {"rotate": "yes"}), [], "rotate must be true or false"),
        (project(FINE | {"secret": [1]}), [], "secret must be a list of strings"),
        (project(FINE | {"kubernetes": "1.34"}), [], "Move it above"),
        (project(FINE | {"paths": ["-"]}), [], "standard input"),
        (project(SHOP | {"variants": ["none/*"]}), [], "matches no file"),
        (project(FINE), ["--shard=2/2"], "only 1 release"),
        (project(FINE), ["--shard=1/2", "fine.yaml"], "--shard"),
        (project(FINE, private=["a.example, b.example"]), [], "can match no image"),
        ("", [], "kindpull init"),
    ],
)
def test_a_mistake_is_named(root, capsys, monkeypatch, text, arguments, said):
    (root / "kindpull.toml").write_text(text)
    monkeypatch.chdir(root)

    assert main(["check", "--predict", *arguments]) == 2
    assert said in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(
    ("private", "image", "code"),
    [
        ("r.example/*", "r.example/team/app:1", 1),
        ("r.example", "r.example/team/app:1", 1),
        ("r.example/team", "r.example/team/app:1", 1),
        ("r.example/team", "r.example/teammate:1", 0),
        ("docker.io/acme/*", "acme/app:1", 1),
        ("acme/*", "docker.io/acme/app:1", 1),
        ("*.example/*", "r.example/app@sha256:" + "0" * 64, 1),
        ("r.example/*", "redis:7", 0),
    ],
)
def test_private_names_the_images_that_need_a_secret(private, image, code):
    pods = stream(
        deployment("a", image), deployment("b", "r.example/team/b:1", secrets=["regcred"])
    )

    assert predict("-", "--private", private, "--private=r.example/team/b", stdin=pods).code == code


def test_public_makes_an_exception_to_private(root):
    assert predict("bare.yaml", "--private=r.example", "--public=*/app", cwd=root).code == 0


@pytest.mark.parametrize(
    ("private", "arguments", "code"),
    [
        ([], ["fine.yaml", "--private=r.exmaple"], 2),
        (["r.exmaple"], [], 2),
        (["r.exmaple", "r.example"], [], 2),
        (["r.example"], ["--private=r.exmaple"], 2),
        ([], ["--release=fine", "--private=r.exmaple"], 2),
        (["r.example"], ["fine.yaml", "--private=r.exmaple"], 0),
        (["r.exmaple"], ["fine.yaml"], 0),
        (["r.exmaple"], ["--release=fine"], 0),
        (["r.exmaple"], ["--shard=1/2"], 0),
    ],
)
def test_a_private_that_matches_nothing_is_refused_unless_only_a_part_is_checked(
    check, private, arguments, code
):
    checked = check(project(FINE, SHOP, private=private), *arguments)

    assert checked.code == code
    assert "private r.exmaple" in (checked.report["error"] if code else checked.notes)


@pytest.mark.parametrize("arguments", [[], ["--release=bare"], ["--shard=2/2"]])
def test_a_releases_own_private_must_match_an_image_of_its_own(check, root, arguments):
    (root / "bare.yaml").write_text(stream(deployment("bare", "other.example/app:1")))
    own = {"private": ["r.example"]}

    checked = check(project(FINE | own, BARE | own), *arguments)

    assert (checked.code, checked.verdicts()["bare"]) == (2, "error")


@pytest.mark.parametrize(
    ("other", "arguments"),
    [
        (FINE, []),
        (FINE, ["--release=bare"]),
        (FINE, ["--shard=1/2"]),
        ({"name": "broken", "paths": ["absent.yaml"]}, []),
    ],
)
def test_a_misspelt_private_does_not_empty_the_baseline(check, root, other, arguments):
    check(project(BARE), "--write-baseline=accepted.yaml")
    accepted = (root / "accepted.yaml").read_text()

    check(project(BARE, other, private=["r.exmaple"]), "--write-baseline=accepted.yaml", *arguments)

    assert "Deployment/bare" in accepted
    assert (root / "accepted.yaml").read_text() == accepted
