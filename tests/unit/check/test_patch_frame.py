"""Whatever a proposer offers, only a proved change reaches the patch, and Git takes that."""

import subprocess

import pytest

from kindpull._cli.main import main
from kindpull._patching import proposers
from support.checking import predict
from support.objects import deployment, project, resource, secret, stream, write_chart, write_files

POD = """\
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  containers: [{name: a, image: "r.example/app:1"}]
"""
LISTED = "spec:\n  imagePullSecrets: [{name: mine}]\n"


@pytest.fixture
def patch(tmp_path, monkeypatch):
    """Offers each replacement in turn, applies the patch, and gives the check that made it."""

    def run(files, *replacements, arguments=(".",)):
        def offer(case):
            text = case.read(case.finding.file)
            yield from ({case.finding.file: text.replace(*each)} for each in replacements if text)

        monkeypatch.setattr(proposers, "PROPOSERS", [offer])
        root = tmp_path / "repository"
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content.encode())
        subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
        checked = predict(*arguments, f"--patch={tmp_path}/fix.patch", cwd=root)
        assert {name: (root / name).read_bytes().decode() for name in files} == files
        checked.patch = (tmp_path / "fix.patch").read_bytes().decode()
        if checked.patch:
            subprocess.run(["git", "apply", tmp_path / "fix.patch"], cwd=root, check=True)
        checked.files = {name: (root / name).read_bytes().decode() for name in files}
        return checked

    return run


@pytest.mark.parametrize(
    "saved",
    [str, lambda t: "\ufeff" + t.replace("\n", "\r\n"), str.rstrip],
    ids=["plain", "windows", "no last line feed"],
)
def test_every_other_byte_stays(patch, saved):
    name = 'k8s/ü "a" b.yaml'

    checked = patch({name: saved(POD), "s.yaml": stream(secret("mine"))}, ("spec:\n", LISTED))

    assert checked.files[name] == saved(POD.replace("spec:\n", LISTED))
    assert (checked.code, "1 of 1 finding" in checked.notes) == (1, True)


@pytest.mark.parametrize(
    ("replacement", "said"),
    [
        (("spec:\n", "spec:\n  # mended\n"), "does not mend it"),
        (("spec:\n", LISTED + "  hostNetwork: true\n"), "changes more than pull secrets"),
        (("r.example/app", "busybox"), "changes more than pull secrets"),
        (("spec:\n", LISTED.replace("mine", "other")), 'needs a secret "other"'),
        (("spec:\n", LISTED + "  nonsense: 1\n"), "brings unknown-field"),
        (("spec:\n", "spec: [\n"), "does not render"),
    ],
)
def test_what_is_not_proved_is_left_out_and_listed(patch, replacement, said):
    checked = patch(
        {"a.yaml": POD, "b.yaml": stream(deployment("b", secrets=["mine"]))}, replacement
    )

    assert checked.patch == ""
    assert f"Pod/a [no-pull-secret], since the change that was tried {said}" in checked.notes


def test_a_bad_change_does_not_take_the_good_ones_with_it(patch):
    files = {f"{n}.yaml": POD.replace("{name: a}", f"{{name: a{n}}}") for n in range(4)}
    harmful = "{name: a2}\nspec:\n", "{name: b}\n" + LISTED

    checked = patch(files, harmful, ("spec:\n", LISTED), arguments=(".", "--secret=mine"))

    assert checked.files == {name: text.replace("spec:\n", LISTED) for name, text in files.items()}


def test_no_line_with_a_credential_is_quoted(patch):
    before = "  # hunter2-s3cr3t\n"
    after = stream(resource("v1", "Secret", "s", stringData={"a": "hunter2-s3cr3t"}))
    files = {"a.yaml": POD.replace("spec:", before + "spec:") + after}

    checked = patch(files, ("spec:\n", LISTED), arguments=(".", "--secret=mine"))

    assert LISTED in checked.files["a.yaml"]
    assert "hunter2" not in checked.patch


def test_a_random_value_is_no_difference_and_another_release_may_not_be_harmed(patch, tmp_path):
    pod = POD.replace("{name: a}", "{name: a, annotations: {a: x{{ randAlpha 20 }} }}")
    write_chart(tmp_path / "repository/shop", {}, "")
    listed = '[[release]]\nname = "a"\npaths = ["shop"]\nsecret = ["mine"]\nas-is = true\n'
    spoilt = LISTED + '  {{ if eq .Release.Name "b" }}hostNetwork: true{{ end }}\n'
    other = listed.replace('"a"', '"b"') + 'public = ["r.example"]\n'
    files = {"shop/templates/a.yaml": pod, "kindpull.toml": listed + other}

    checked = patch(files, ("spec:\n", spoilt), ("spec:\n", LISTED), arguments=())

    assert checked.files["shop/templates/a.yaml"] == pod.replace("spec:\n", LISTED)


def test_a_patch_replaces_only_a_patch_of_its_own(patch, tmp_path):
    arguments = "a.yaml", "--secret=mine"
    assert patch({"a.yaml": POD}, ("spec:\n", LISTED), arguments=arguments).patch
    assert patch({}, arguments=arguments).patch == ""

    own = write_files(
        tmp_path, {"fix.patch": "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n"}
    )
    assert main(["check", "--predict", "a.yaml", f"--patch={own}/fix.patch"]) == 2
    assert (own / "fix.patch").read_text().endswith("@@ -1 +1 @@\n")


def test_a_release_that_cannot_be_read_costs_the_others_no_fix(tmp_path):
    listed = project({"name": "a", "paths": ["a.yaml"]}, {"name": "b", "paths": ["absent"]})
    write_files(tmp_path, {"a.yaml": POD, "kindpull.toml": listed})

    checked = predict("--secret=mine", "--patch=fix.patch", cwd=tmp_path, may_stop=True)

    assert (checked.code, "mine" in (tmp_path / "fix.patch").read_text()) == (2, True)


@pytest.mark.parametrize(("gap", "is_mended"), [("    name: a\n", True), ("", False)])
def test_no_command_is_quoted_since_it_may_hold_a_password(patch, gap, is_mended):
    container = f"  - image: r.example/a:1\n{gap}    args: [redis-cli, -a, hunter2]\n"
    pod = POD.partition(" [")[0] + "\n" + container + "    name: a\n" * (not gap)
    listed = "  containers:\n  - image:", f"{LISTED[6:]}  containers:\n  - image: "

    checked = patch({"a.yaml": pod}, listed, arguments=(".", "--secret=mine"))

    assert (bool(checked.patch), "hunter2" in checked.patch) == (is_mended, False)


def test_a_password_that_is_also_a_name_is_not_quoted(patch):
    pod = POD.replace("{name: a}", "\n  name: postgres\n  annotations:\n    password: postgres")

    checked = patch({"a.yaml": pod}, ("spec:\n", LISTED), arguments=(".", "--secret=mine"))

    assert ("mine" in checked.patch, "password" in checked.patch) == (True, False)
