"""`--private` leaves every other image public, so a glob that misses must not give a pass."""

import itertools

import pytest

from kindpull._objects.images import is_within
from support.checking import predict
from support.objects import deployment, project, stream, write_files

DIGEST = "@sha256:" + "0" * 64
FINE = {"name": "fine", "paths": ["fine.yaml"]}
BARE = {"name": "bare", "paths": ["bare.yaml"]}
OPEN = {"name": "open", "paths": ["open.yaml"]}
WRITE = "--write-baseline=accepted.yaml"


@pytest.fixture
def check(tmp_path):
    files = {
        "fine.yaml": stream(deployment("fine", "a.example/app:1", secrets=["regcred"])),
        "bare.yaml": stream(deployment("bare", "b.example/app:1")),
        "open.yaml": stream(deployment("open", "redis:7")),
    }
    write_files(tmp_path, files)

    def checked(text, *arguments):
        (tmp_path / "kindpull.toml").write_text(text)
        return predict(*arguments, cwd=tmp_path, may_stop=True)

    return checked


@pytest.mark.parametrize(
    ("globs", "spellings", "others"),
    [
        (
            ["r.example", "R.Example/", "*.example/*", "r.example/*"],
            ["r.example/team/app:1", "R.example:5000/app", f"r.example/app{DIGEST}"],
            ["redis:7", "r.example.org/app"],
        ),
        (
            ["r.example/team", "r.example/team/app", "r.example/team/app:*", "r.example/*/app:1"],
            ["r.example/team/app:2", "R.example:5000/team/app", f"r.example/team/app{DIGEST}"],
            ["r.example/teammate:1", "other.example/team/app:1"],
        ),
        (["r.example:5000", "r.example:5000/app"], ["r.example:5000/app"], ["r.example:1/app"]),
        (
            ["acme", "acme/*", "docker.io/acme/*", "index.docker.io/acme", "acme/app:1"],
            ["acme/app", "docker.io/acme/app:2", "index.docker.io/acme/app:1"],
            ["r.example/acme/app", "redis"],
        ),
        (
            ["redis", "redis:7", "library/redis", "docker.io/redis", "docker.io/library/*"],
            ["redis", "library/redis:6", f"index.docker.io/library/redis{DIGEST}"],
            ["acme/redis"],
        ),
    ],
)
def test_a_glob_covers_a_repository_however_either_is_spelt(globs, spellings, others):
    for glob in globs:
        assert [each for each in spellings + others if is_within(each, glob)] == spellings, glob


def test_the_order_of_two_spellings_does_not_count():
    pods = (
        deployment("a", "acme/app:1", secrets=["regcred"]),
        deployment("b", "index.docker.io/acme/app:1"),
    )

    for order in itertools.permutations(pods):
        assert predict("-", "--private=index.docker.io/acme/*", stdin=stream(*order)).code == 1


def test_other_images_are_public_and_so_are_the_exceptions(check):
    paths = "bare.yaml", "open.yaml", "--private=b.example"

    assert check("", *paths).codes() == {("Deployment/bare", "no-pull-secret")}
    assert check("", *paths, "--public=*/app").code == 0


@pytest.mark.parametrize("part", [[], ["--release=bare"], ["--shard=2/2"]])
@pytest.mark.parametrize(
    ("shared", "own", "typed"),
    [
        (["a.example", "b.exmaple"], [], []),
        (["a.example"], ["b.exmaple"], []),
        (["a.example"], [], ["--private=b.exmaple"]),
        ([], [], ["--private=a.example", "--private=b.exmaple"]),
    ],
)
def test_a_misspelt_glob_is_refused_and_leaves_the_baseline(
    check, tmp_path, shared, own, typed, part
):
    check(project(FINE, BARE), WRITE)
    accepted = (tmp_path / "accepted.yaml").read_text()

    checked = check(project(FINE, BARE | {"private": own}, private=shared), WRITE, *typed, *part)

    assert checked.code == 2
    assert checked.verdicts()["bare"] != "pass"
    assert "matches --private b.exmaple, so b.example/app may" in " ".join(checked.output.split())
    assert "Deployment/bare" in accepted
    assert (tmp_path / "accepted.yaml").read_text() == accepted


@pytest.mark.parametrize(
    ("text", "flags", "code"),
    [
        ("", ["--private=a.example", "--private=b.exmaple"], 2),
        (project(private=["b.exmaple"]), [], 2),
        (project(FINE, private=["a.example"]), ["--private=b.exmaple"], 2),
        (project(BARE | {"private": ["b.example"]}, private=["a.example"]), [], 1),
        (project(BARE | {"private": ["b.example"]}), ["--private=a.example"], 1),
        (project(FINE | {"private": ["a.example"]}), [], 1),
    ],
)
def test_given_paths_get_no_pass_from_a_glob_that_is_misspelt_or_missing(check, text, flags, code):
    assert check(text, "fine.yaml", "bare.yaml", *flags).code == code


@pytest.mark.parametrize("part", [["--release=open"], ["--shard=2/2"], ["open.yaml"]])
@pytest.mark.parametrize("typed", [[], ["--private=a.example"]])
def test_a_part_of_a_project_may_have_no_private_image(check, part, typed):
    checked = check(project(FINE, OPEN, private=["a.example"]), *part, *typed)

    assert checked.code == 0
    assert "fine" not in checked.output


def test_a_glob_that_matches_nothing_is_a_note_if_it_can_hide_nothing(check):
    flags = "--private=a.example", "--private=unused.example", "--public=redis"

    checked = check("", "fine.yaml", "open.yaml", *flags)

    assert checked.code == 0
    assert "--private unused.example" in checked.notes


def test_a_release_that_fails_may_have_matched_so_the_baseline_stays(check, tmp_path):
    check(project(BARE), WRITE)

    check(project(BARE, {"name": "broken", "paths": ["absent.yaml"]}, private=["b.exmaple"]), WRITE)

    assert "Deployment/bare" in (tmp_path / "accepted.yaml").read_text()


def test_a_part_drops_a_mended_entry_though_a_glob_matches_only_elsewhere(check):
    check(project(FINE, BARE), WRITE)
    mended = project(FINE, BARE | {"paths": ["open.yaml"]}, private=["a.example"])

    assert "1 removed" in check(mended, WRITE, "--release=bare").notes


def test_releases_of_one_name_answer_for_their_own_globs_and_entries(check, tmp_path):
    staging = FINE | {"name": "app", "namespace": "staging"}
    prod = BARE | {"name": "app", "namespace": "prod"}
    own = {"private": ["a.example"]}
    check(project(staging, prod), WRITE)

    assert check(project(staging | own, prod | own), WRITE).code == 2
    assert check(project(staging, prod), WRITE, "--shard=1/2").code == 0
    assert "Deployment/bare" in (tmp_path / "accepted.yaml").read_text()
