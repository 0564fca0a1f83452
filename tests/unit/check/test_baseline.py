"""`--write-baseline`, `--baseline`, and `--ignore` with a namespace."""

import pytest
import yaml

from support.auditing import dump, run_audit, running
from support.checking import predict
from support.objects import (
    IMAGE,
    deployment,
    project,
    secret,
    stream,
    template,
    write_chart,
    write_files,
)

# As users have stored it. Every later release must read this text.
VERSION_1 = """\
# Findings that `kindpull check --baseline` accepts. Say why in each `reason`:
# --write-baseline keeps the reasons, and no comment.
version: 1
findings:
- release: a
  namespace: default
  object: Deployment/old
  code: no-pull-secret
  images:
  - r.example/app
  reason: 'Wird ersetzt: größer #12'
- release: b
  namespace: prod
  object: Deployment/old
  code: no-pull-secret
  images:
  - r.example/app
  reason: ''
"""
WRITE, READ = "--write-baseline=known.yaml", "--baseline=known.yaml"


@pytest.fixture
def root(tmp_path):
    b = {"name": "b", "paths": ["b.yaml"], "namespace": "prod"}
    files = dict.fromkeys(("a.yaml", "b.yaml"), stream(deployment("old")))
    releases = project(b, {"name": "a", "paths": ["a.yaml"]})
    return write_files(tmp_path, {**files, "kindpull.toml": releases, "known.yaml": VERSION_1})


def stored(root):
    findings = yaml.safe_load((root / "known.yaml").read_text())["findings"]
    return [(each["release"], each["object"]) for each in findings]


def test_version_1_is_read_and_written_unchanged(root):
    checked = predict(READ, cwd=root)

    assert checked.code == 0
    assert [f["reason"] for f in checked.findings if f["ignored"]] == [
        "",
        "Wird ersetzt: größer #12",
    ]
    assert predict(WRITE, cwd=root).code == 0
    assert (root / "known.yaml").read_text() == VERSION_1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_means_the_same(root, encoding):
    (root / "known.yaml").write_text(VERSION_1, encoding, newline="\r\n")

    assert predict(READ, cwd=root).code == 0


@pytest.mark.parametrize(
    ("now", "new"),
    [
        (deployment("new"), ("a", "Deployment/new", "no-pull-secret")),
        (deployment("old", namespace="prod"), ("a", "Deployment/old", "no-pull-secret")),
        (deployment("old", IMAGE, "r.example/new:1"), ("a", "Deployment/old", "no-pull-secret")),
        (deployment("old", secrets=["typo"]), ("a", "Deployment/old", "secret-not-found")),
    ],
)
def test_another_name_namespace_image_or_code_is_new(root, now, new):
    (root / "a.yaml").write_text(stream(secret("pull"), now))

    checked = predict(READ, cwd=root)

    assert (checked.code, checked.by_release()) == (1, {new})


def test_a_new_tag_is_the_same_finding(root):
    (root / "a.yaml").write_text(stream(deployment("old", "r.example/app:2")))

    assert predict(READ, cwd=root).code == 0


def test_an_entry_for_a_workload_that_is_off_stays_and_does_not_accept_it_once_it_is_on(tmp_path):
    files = {
        "templates/api.yaml": template("api", keyed=True),
        "templates/x.yaml": template("x", when=".Values.enabled"),
        "templates/y.yaml": template("y", when=".Values.url"),
    }
    write_chart(tmp_path / "app", files, "{imagePullSecrets: [], enabled: false, url: ''}")
    predict("app", "--explore", WRITE, cwd=tmp_path)

    assert predict("app", "--explore", READ, cwd=tmp_path).code == 0
    assert "0 added, 2 kept, 0 removed" in predict("app", WRITE, cwd=tmp_path).notes
    assert predict("app", "--set=enabled=true", READ, cwd=tmp_path).code == 1


def test_an_entry_that_no_longer_matches_is_reported_and_then_dropped(root):
    (root / "b.yaml").write_text(stream(deployment("old", secrets=["regcred"])))

    checked = predict(READ, cwd=root)

    assert checked.code == 0
    assert "b: Deployment/old in prod [no-pull-secret]" in checked.notes
    assert "0 added, 1 kept, 1 removed" in predict(WRITE, cwd=root).notes
    assert stored(root) == [("a", "Deployment/old")]


def test_the_entries_of_a_release_that_was_not_checked_stay(root):
    assert "Deployment/old" not in predict(READ, "--release=b", cwd=root).notes
    predict(WRITE, "--shard=1/2", cwd=root)
    (root / "a.yaml").write_text("kind: [")

    assert predict(WRITE, cwd=root, may_stop=True).code == 2
    assert (root / "known.yaml").read_text() == VERSION_1


def test_the_file_may_name_a_baseline_that_is_yet_to_be_written(root):
    (root / "known.yaml").unlink()
    (root / "kindpull.toml").write_text(
        project({"name": "a", "paths": ["a.yaml"]}, baseline="known.yaml")
    )

    assert predict(cwd=root, may_stop=True).code == 2
    assert (predict(WRITE, cwd=root).code, predict(cwd=root).code) == (0, 0)


def test_a_random_name_is_the_same_finding_tomorrow(tmp_path):
    file = tmp_path / "known.yaml"
    predict("test-pod", f"--write-baseline={file}")

    checked = predict("test-pod", f"--baseline={file}")

    assert checked.code == 0
    assert any(each["ignored"] for each in checked.findings)


@pytest.mark.parametrize("flag", [READ, WRITE])
@pytest.mark.parametrize(
    ("text", "said"),
    [
        (VERSION_1.replace("version: 1", "version: 2"), "newer kindpull"),
        (VERSION_1.replace("reason:", "reson:"), "Did you mean reason?"),
        (VERSION_1.replace("no-pull-secret", "no-pull-secrets"), "Did you mean no-pull-secret?"),
        (VERSION_1.replace("  object: Deployment/old\n", ""), "no text for object"),
        (VERSION_1.replace("  reason: ''", "  reason: mine\n  reason: ''"), "is repeated"),
        (stream(deployment("mine")), "is not a baseline"),
    ],
)
def test_what_is_no_baseline_is_refused_and_left_alone(root, flag, text, said):
    (root / "known.yaml").write_text(text)

    checked = predict(flag, cwd=root, may_stop=True)

    assert (checked.code, said in checked.report["error"]) == (2, True)
    assert (root / "known.yaml").read_text() == text


@pytest.mark.parametrize(
    ("target", "left"),
    [
        ("prod/Deployment/old", {"a"}),
        ("*/Deployment/old", set()),
        ("Deployment/old", set()),
        ("other/Deployment/old", {"a", "b"}),
    ],
)
def test_ignore_takes_a_namespace(root, target, left):
    checked = predict(f"--ignore=no-pull-secret:{target}", cwd=root)

    assert {release for release, _, _ in checked.by_release()} == left


@pytest.fixture
def varied(tmp_path):
    """Its pod is denied one image, and under its variant another."""
    files = {
        "templates/a.yaml": template("a", "r.example/{{ .Values.name }}:1"),
        "ci/two-values.yaml": "name: two",
    }
    write_chart(tmp_path / "app", files, "name: one")
    write_files(tmp_path, {"kindpull.toml": project({"name": "app", "paths": ["app"]})})
    predict(WRITE, cwd=tmp_path)
    return tmp_path


def test_an_image_that_is_accepted_for_a_variant_is_new_in_the_releases_own_values(varied):
    assert predict(READ, cwd=varied).code == 0
    assert predict(READ, "--set=name=two", cwd=varied).code == 1


def test_a_variant_that_breaks_keeps_its_images(varied):
    before = (varied / "known.yaml").read_text()
    write_files(varied, {"app/ci/two-values.yaml": "["})

    assert predict(WRITE, cwd=varied, may_stop=True).code == 2
    assert "r.example/two" in before
    assert (varied / "known.yaml").read_text() == before


def test_a_misspelt_private_takes_no_image_from_an_entry(root):
    (root / "a.yaml").write_text(stream(deployment("old", IMAGE, "other.example/b:1")))
    predict(WRITE, cwd=root)
    own = {"name": "a", "paths": ["a.yaml"], "private": ["r.example", "other.exmaple"]}
    write_files(root, {"kindpull.toml": project(own)})

    assert predict(WRITE, cwd=root, may_stop=True).code == 2
    assert "other.example/b" in (root / "known.yaml").read_text()


@pytest.mark.parametrize(
    ("flags", "removed"),
    [([], 0), (["--rotate"], 1), (["--rotate", "--release=a", "--upgrade-from=a.yaml"], 0)],
)
def test_an_entry_of_rotation_goes_only_once_that_is_checked(root, flags, removed):
    stale = VERSION_1.replace("no-pull-secret", "stale-after-rotation", 1)
    write_files(root, {"known.yaml": stale})

    assert f"{removed} removed" in predict(WRITE, *flags, cwd=root).notes


@pytest.mark.parametrize("name", ["y", "n", "1e3", "0o7", "007", "null"])
def test_a_name_that_yaml_reads_as_another_type_is_read_back(root, name):
    predict(WRITE, f"-n={name}", cwd=root)

    assert predict(READ, f"-n={name}", cwd=root).code == 0


def test_check_and_audit_do_not_write_over_each_others_entries(root):
    def audit(file):
        flags = "--from=-", "--private=r.example", f"--write-baseline={root / file}"
        return run_audit(*flags, stdin=dump(running("a"))).code

    assert (audit("known.yaml"), audit("live.yaml")) == (2, 0)
    assert predict("--write-baseline=live.yaml", cwd=root, may_stop=True).code == 2
    assert (root / "known.yaml").read_text() == VERSION_1


def test_a_renamed_variant_keeps_the_reason_for_its_image(varied):
    written = yaml.safe_load((varied / "known.yaml").read_text())
    for each in written["findings"]:
        each["reason"] = {"r.example/one": "z", "r.example/two": "a"}[each["images"][0]]
    (varied / "known.yaml").write_text(yaml.safe_dump(written))
    (varied / "app/ci/two-values.yaml").rename(varied / "app/ci/other-values.yaml")

    predict(WRITE, cwd=varied)

    findings = yaml.safe_load((varied / "known.yaml").read_text())["findings"]
    assert [each["reason"] for each in findings] == ["z", "a"]


def test_a_deleted_variants_entry_goes_though_a_workload_is_switched_off(varied):
    (varied / "app/ci/two-values.yaml").unlink()
    write_files(varied, {"app/templates/x.yaml": template("x", when=".Values.x")})

    assert "Deployment/a in default" in predict(READ, cwd=varied).notes
    assert "1 kept, 1 removed" in predict(WRITE, cwd=varied).notes


def test_a_switch_that_no_longer_renders_keeps_its_entry(varied):
    off = template("x", when=".Values.x")
    write_files(varied, {"app/templates/x.yaml": off, "app/values.yaml": "{name: one, x: false}"})
    predict(WRITE, "--explore", cwd=varied)
    needy = off.replace("---", '# {{ required "a host" .Values.host }}\n---')
    write_files(varied, {"app/templates/x.yaml": needy})

    assert "1 added, 3 kept, 0 removed" in predict(WRITE, "--explore", cwd=varied).notes


def test_ignore_takes_no_entry_away(root):
    predict(WRITE, "--ignore=no-pull-secret", cwd=root)

    assert (root / "known.yaml").read_text() == VERSION_1
