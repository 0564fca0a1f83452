"""`audit --from`: the shapes that a dump comes in, and those that are none."""

import json
import subprocess
import sys

import pytest
import yaml

from support.auditing import dump, run_audit, running, verdicts
from support.objects import resource, stream

PODS = [running("puller", secrets=["good"]), running("a")]
UNTYPED = [{key: each[key] for key in ("metadata", "spec", "status")} for each in PODS]
AS_YAML = yaml.safe_dump({"apiVersion": "v1", "items": PODS, "kind": "List"})
EMBEDDED = resource("a.example/v1", "Workflow", "w", spec={"manifest": running("inner")})


def typed(items, **metadata):
    return json.dumps({"kind": "PodList", "apiVersion": "v1", "metadata": metadata, "items": items})


@pytest.mark.parametrize(
    "content",
    [
        dump(*PODS, EMBEDDED, resource("v1", "Service", "s")),
        dump(*PODS).replace("\n", "\r\n").encode("utf-16"),
        dump(*PODS).encode("utf-8-sig"),
        dump(PODS[0]) + dump(PODS[1]) + typed(None),
        typed(UNTYPED),
        json.dumps(PODS),
        AS_YAML,
        stream(*PODS),
    ],
)
def test_each_shape_gives_the_same_verdicts(content):
    audited = run_audit("--from=-", "--private=r.example", stdin=content)

    assert verdicts(audited) == {"Pod/a": "breaks", "Pod/puller": "ok"}


def test_several_files_make_one_cluster(tmp_path):
    for number, each in enumerate(PODS):
        (tmp_path / f"{number}.json").write_text(dump(each))

    assert run_audit("--from", "0.json", "1.json", cwd=tmp_path).code == 1


@pytest.mark.parametrize("whole", [dump(*PODS), typed(UNTYPED), AS_YAML])
def test_a_dump_that_is_cut_anywhere_is_refused(whole):
    for length in range(0, len(whole) - 2, 97):
        audited = run_audit("--from=-", stdin=whole[:length])

        assert (length, audited.code) == (length, 2)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (dump(*PODS)[:500], "cut short"),
        (AS_YAML.partition("kind: List")[0], "cut short"),
        (typed(UNTYPED, **{"continue": "abc"}), "only one page"),
        ("", "is empty"),
        (stream(resource("v1", "Pod", "a")), "Pod/a has no container"),
        ("NAME   READY\napi    1/1\n", "no Kubernetes object"),
        ("[" * 100_000, "not a dump"),
    ],
)
def test_what_is_no_whole_dump_is_named(content, said):
    audited = run_audit("--from=-", stdin=content)

    assert (audited.code, said in audited.report["error"]) == (2, True)


def test_an_empty_cluster_is_no_pass():
    audited = run_audit("--from=-", stdin=dump())

    assert (audited.code, "No workload was found" in audited.output) == (4, True)


def test_a_dump_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(4 * 2**30 + 1)

    assert "4096 MiB" in run_audit("--from=huge.json", cwd=tmp_path).report["error"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_a_dump_that_does_not_fit_in_memory_gets_a_plain_message(tmp_path):
    limit = 2**28
    with (tmp_path / "large.json").open("wb") as file:
        file.truncate(limit)
    limited = (
        f"import resource, runpy; resource.setrlimit(resource.RLIMIT_AS, ({limit}, {limit})); "
        "runpy.run_module('kindpull', run_name='__main__')"
    )

    command = [sys.executable, "-c", limited, "audit", "--from=large.json"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    said = result.stdout + result.stderr
    assert result.returncode == 3, said
    assert "There is not enough memory to audit large.json." in said
    assert "MemoryError" not in said
