"""Writing a baseline loses no entry of another input, and none of the user's text."""

import fcntl
import json
import os
import stat

import pytest
import yaml

from kindpull._analysis import baseline_files
from kindpull._analysis.baseline_files import BaselineFiles
from kindpull._host.errors import UsageError
from kindpull._report.model import Finding, Severity
from support.auditing import dump, run_audit, running
from support.checking import predict
from support.objects import deployment, project, stream, write_chart, write_files

WRITE, READ = "--write-baseline=known.yaml", "--baseline=known.yaml"
HEAD = "version: 1\nfindings:\n"


def entry(name, reason="''", images=("r.example/app",), release="r"):
    listed = "".join(f"  - {each}\n" for each in images)
    return (
        f"- release: {release}\n  namespace: default\n  object: Deployment/{name}\n"
        f"  code: no-pull-secret\n  images:\n{listed}  reason: {reason}\n"
    )


def as_data(*names):
    return yaml.safe_load("".join(map(entry, names)))


def stored(folder):
    return yaml.safe_load((folder / "known.yaml").read_bytes())["findings"]


@pytest.fixture
def root(tmp_path):
    """Two charts whose Deployments have one name."""
    for name in ("shop", "blog"):
        text = stream(deployment("web", f"r.example/{name}:1"), deployment(name))
        write_chart(tmp_path / name, {"templates/a.yaml": text})
    return write_files(tmp_path, {"prod.yaml": "a: 1", "other.yaml": stream(deployment("other"))})


def mend(root):
    mended = deployment("web", "r.example/shop:1", secrets=["regcred"])
    write_files(root, {"shop/templates/a.yaml": stream(mended)})


@pytest.mark.parametrize("other", ["blog", "shop -f prod.yaml", "shop -n prod", "-", ""])
def test_a_check_of_another_input_keeps_the_entries_and_their_reasons(root, other):
    predict("shop", WRITE, cwd=root)
    file = root / "known.yaml"
    file.write_text(file.read_text().replace("reason: ''", "reason: mine"))
    before = stored(root)
    mend(root)
    write_files(root, {"kindpull.toml": project({"name": "other", "paths": ["other.yaml"]})})

    read = predict(*other.split(), READ, cwd=root, stdin=stream(deployment("web")))
    predict(*other.split(), WRITE, cwd=root, stdin=stream(deployment("web")))

    assert "no longer found" not in read.notes
    assert [each for each in stored(root) if each["reason"]] == before


def test_a_check_of_the_same_input_drops_its_own_entries_from_any_folder(root):
    for name in ("shop", "blog"):
        predict(name, WRITE, cwd=root)
    assert [predict(name, READ, cwd=root).code for name in ("shop", "blog")] == [0, 0]
    mend(root)

    checked = predict("Chart.yaml", "--write-baseline=../known.yaml", cwd=root / "shop")

    assert "0 added, 2 kept, 2 removed" in checked.notes
    assert [each["paths"] for each in stored(root)] == [["blog"], ["blog"]]


def test_an_entry_in_another_namespace_than_its_releases_is_dropped_with_its_object(root):
    write_files(root, {"a.yaml": stream(deployment("a", namespace="elsewhere"))})
    predict("a.yaml", WRITE, cwd=root)
    write_files(root, {"a.yaml": stream(deployment("a", secrets=["regcred"]))})

    assert "0 added, 0 kept, 1 removed" in predict("a.yaml", WRITE, cwd=root).notes


def test_an_entry_without_paths_is_dropped_only_by_a_check_that_meets_its_object(root):
    web = entry("web", "mine", ["r.example/shop"], "release")
    text = HEAD + entry("shop", release="release") + web
    write_files(root, {"known.yaml": text})
    write_files(root, {"kindpull.toml": project({"name": "other", "paths": ["other.yaml"]})})

    assert predict("shop", READ, cwd=root).code == 0
    predict("shop", WRITE, cwd=root)
    assert (root / "known.yaml").read_text() == text
    assert "2 added, 2 kept, 0 removed" in predict("blog", WRITE, cwd=root).notes
    assert "1 added, 4 kept, 0 removed" in predict(WRITE, cwd=root).notes
    mend(root)
    assert "0 added, 4 kept, 1 removed" in predict("shop", WRITE, cwd=root).notes
    assert web not in (root / "known.yaml").read_text()


def test_one_pipe_is_not_taken_for_another(tmp_path):
    for name in "ab":
        predict("-", WRITE, stdin=stream(deployment(name)), cwd=tmp_path)

    assert [each["object"] for each in stored(tmp_path)] == ["Deployment/a", "Deployment/b"]


def test_entries_that_are_copied_to_another_folder_name_the_same_paths(root):
    predict("shop", WRITE, cwd=root)

    predict("blog", READ, "--write-baseline=ci/known.yaml", cwd=root)

    assert {each["paths"][0] for each in stored(root / "ci")} == {"../shop", "../blog"}


def finding(name, release="r", images=("r.example/app",)):
    return Finding(
        *("no-pull-secret", Severity.ERROR, "Deployment", "default", name, "", ""),
        stable_id=f"Deployment/{name}",
        release=release,
        images=images,
        ignored=True,
        reason="",
    )


def settle(files, *findings, release="r"):
    return list(files.settle(findings, lambda key, _: key.release == release))


def test_shards_that_started_together_keep_each_others_changes(tmp_path):
    file = tmp_path / "known.yaml"
    file.write_text(HEAD + entry("mended", release="a"))
    shards = {name: BaselineFiles("check", [file], file) for name in "ab"}

    for name, shard in shards.items():
        settle(shard, finding("new", name), release=name)

    assert file.read_text() == HEAD + entry("new", release="a") + entry("new", release="b")
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize("step", ["parse_baseline", "write_atomically"])
def test_no_other_shard_gets_in_between_the_reading_and_the_writing(tmp_path, monkeypatch, step):
    real, other_shard = getattr(baseline_files, step), os.open(tmp_path, os.O_RDONLY)

    def while_locked(*arguments):
        with pytest.raises(BlockingIOError):
            fcntl.flock(other_shard, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return real(*arguments)

    monkeypatch.setattr(baseline_files, step, while_locked)
    settle(BaselineFiles("check", [], tmp_path / "known.yaml"), finding("a"))
    os.close(other_shard)

    assert stored(tmp_path) == as_data("a")


@pytest.fixture
def rewritten(tmp_path):
    def rewrite(content, *findings):
        file = tmp_path / "known.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        found = (finding(each) if isinstance(each, str) else each for each in findings)
        settle(BaselineFiles("check", [], file), *found)
        return file.read_bytes() if isinstance(content, bytes) else file.read_bytes().decode()

    return rewrite


KEPT = "\n# Über 🛒\n" + entry("b", "see issue #4521") + "  # ask the shop's team\n"
COMMENTED = f"# Ours.\n{HEAD}{KEPT}# About d.\n{entry('d', 'gone # since May')}# The end.\n"
EDITED = f"# Ours.\n{HEAD}{entry('a')}{KEPT}{entry('c')}# About d.\n# since May\n# The end.\n"


def test_a_check_keeps_the_users_comments(tmp_path):
    files = {"known.yaml": COMMENTED, "a.yaml": stream(*map(deployment, "abc"))}
    write_files(tmp_path, files | {"kindpull.toml": project({"name": "r", "paths": ["a.yaml"]})})

    assert "2 added, 1 kept, 1 removed" in predict(WRITE, cwd=tmp_path).notes
    assert (tmp_path / "known.yaml").read_text() == EDITED


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")],
)
def test_the_encoding_and_the_line_ends_stay(rewritten, newline, mark, encoding):
    before, after = (
        (mark + each).replace("\n", newline).encode(encoding) for each in (COMMENTED, EDITED)
    )

    assert rewritten(before, *"abc") == after


def indented(text):
    return "".join(f"     {line}" for line in text.splitlines(keepends=True))


LONG = entry("a", "| # why\n    one\n    # two")
A, B, C = (json.dumps(each) for each in as_data(*"abc"))


@pytest.mark.parametrize(
    ("before", "found", "after"),
    [
        (HEAD + indented(entry("a")), "ab", HEAD + indented(entry("a") + entry("b"))),
        (HEAD + entry("a").rstrip(), "a", HEAD + entry("a").rstrip()),
        (HEAD + entry("a").rstrip(), "ab", HEAD + entry("a") + entry("b")),
        (HEAD + entry("c") + entry("a"), "ac", HEAD + entry("c") + entry("a")),
        (HEAD + entry("a", ""), "ab", HEAD + entry("a", "") + entry("b")),
        (HEAD + entry("a", "'#1'"), "b", HEAD + entry("b")),
        (f"{HEAD}{LONG}\n# End\n", "ab", f"{HEAD}{LONG}{entry('b')}\n# End\n"),
        (HEAD + LONG, "", "version: 1\nfindings: []\n# why\n"),
        (HEAD, "a", HEAD + entry("a")),
        ("findings: [] # none\nversion: 1\n", "a", f"findings: # none\n{entry('a')}version: 1\n"),
        (f"---\n{HEAD}{entry('a')}...\n", "ab", f"---\n{HEAD}{entry('a')}{entry('b')}...\n"),
        (f"{HEAD}- {A} # a\n- {B} # b\n", "bc", f"{HEAD}# a\n- {B} # b\n{entry('c')}"),
        (f"{HEAD} [{A}] # a\n", "ab", f"{HEAD} [{A}, {B}] # a\n"),
        (
            f"{HEAD} [\n  {A}, # a\n  {B} # b\n ]\n",
            "bc",
            f"{HEAD} [\n  # a\n  {B}, # b\n  {C}\n ]\n",
        ),
    ],
)
def test_any_layout_is_edited_in_place(rewritten, before, found, after):
    assert rewritten(before, *found) == after


@pytest.mark.parametrize("indent", [None, 2, "\t"])
@pytest.mark.parametrize(
    ("before", "after"), [("", "a"), ("abc", "a"), ("abc", "c"), ("ab", "ac"), ("ab", "")]
)
def test_json_stays_json(rewritten, indent, before, after):
    text = json.dumps({"version": 1, "findings": as_data(*before)}, indent=indent)

    assert json.loads(rewritten(text, *after))["findings"] == (as_data(*after) or [])


def test_only_the_lines_of_the_changed_images_change(rewritten):
    before = entry("a", "see #1", ["x/gone # old", "'x/kept' # ours"])
    after = before.replace("- x/gone ", "").replace("  reason", "  - x/new\n  reason")

    assert rewritten(HEAD + before, finding("a", images=("x/kept", "x/new"))) == HEAD + after


def test_a_finding_may_have_an_entry_and_a_reason_for_each_image(rewritten):
    one, two = entry("a", "one", ["x/one"]), entry("a", "two", ["x/two"])

    assert rewritten(HEAD + one + two, finding("a", images=("x/one", "x/two"))) == HEAD + one + two
    assert rewritten(HEAD + one + two, finding("a", images=("x/two",))) == HEAD + two


def test_aliases_stay_and_an_anchor_that_is_in_use_is_not_dropped(rewritten, tmp_path):
    text = HEAD + entry("a", "&why legacy") + entry("b", "*why")

    assert rewritten(text, *"abc") == text + entry("c")
    with pytest.raises(UsageError, match="cannot be edited in place"):
        rewritten(text, "b")
    assert (tmp_path / "known.yaml").read_text() == text


@pytest.mark.parametrize(
    "text",
    [f"# Ours.\n{HEAD}", f"command: check\n{HEAD}", "{version: 1, findings: []}"],
)
def test_an_audit_takes_over_a_baseline_with_no_entries(tmp_path, text):
    file = write_files(tmp_path, {"known.yaml": text}) / "known.yaml"
    flags = "--from=-", "--private=r.example"

    assert run_audit(*flags, f"--write-baseline={file}", stdin=dump(running("a"))).code == 0
    assert run_audit(*flags, f"--baseline={file}", stdin=dump(running("a"))).code == 0


def test_a_link_and_the_files_mode_stay(tmp_path):
    file = write_files(tmp_path, {"real.yaml": HEAD}) / "real.yaml"
    file.chmod(0o600)
    (tmp_path / "known.yaml").symlink_to(file)

    settle(BaselineFiles("check", [], tmp_path / "known.yaml"), finding("a"))

    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == (HEAD + entry("a"), 0o600)


def test_a_pipe_is_written_through(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)

    settle(BaselineFiles("check", [], tmp_path / "pipe"), finding("a"))

    with os.fdopen(reader) as pipe:
        assert pipe.read().endswith(HEAD + entry("a"))
