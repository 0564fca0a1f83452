"""What running an operator needs, as far as that can be tested with no cluster."""

import json

import pytest

from kindpull._analysis.failure_text import reason_in, telling_lines
from kindpull._config.codes import Code, Ignore
from kindpull._config.resolving import node_features, resolve_settings
from kindpull._objects.node_features import NodeFeatures, flags_asked_for
from kindpull._objects.resources import Origin, Resource
from kindpull._objects.stable_names import stable_name
from support.checking import predict
from support.objects import pod, resource, stream, write_files

UUID = "3f2b8c1e-9d4a-4b7e-8f01-a2c3d4e5f607"
GOOD = stream(pod("api", secrets=["regcred"]))


@pytest.mark.parametrize(
    ("metadata", "stable"),
    [
        ({"name": f"daemon-{UUID}"}, "daemon"),
        ({"name": f"helper-{UUID[:21]}"}, "helper"),
        ({"name": f"pvc-{UUID}-copy"}, "pvc-copy"),
        ({"name": "driver-ubuntu24.04-7d9f8b6c4d"}, "driver-ubuntu24.04"),
        ({"name": "backup-20261225-x7k2p"}, "backup"),
        ({"name": "daemon-ab12c", "generateName": f"daemon-{UUID}-"}, "daemon"),
        ({"name": "db-0a1b2c3-worker-1"}, "db-worker-1"),
        ({"name": "pgsql-dcgm-exporter"}, "pgsql-dcgm-exporter"),
        ({"name": "facade"}, "facade"),
        ({"name": UUID}, "unnamed"),
    ],
)
def test_a_name_loses_its_random_parts_and_keeps_the_inputs_words(metadata, stable):
    assert stable_name({"metadata": metadata}, {"pgsql"}) == stable


@pytest.mark.parametrize(
    ("target", "accepts"), [("Pod/daemon", True), ("Pod/daemon-*", True), ("Pod/other", False)]
)
def test_an_ignore_matches_the_stable_name_or_the_operators_own(target, accepts):
    made = Resource(pod("daemon"), Origin("", live_name=f"daemon-{UUID}"), "default")

    assert Ignore(Code.NO_PULL_SECRET, target).accepts(Code.NO_PULL_SECRET, made) is accepts


RUNC = (
    "failed to create containerd task: failed to create shim task: OCI runtime create failed: "
    "runc create failed: unable to start container process: error during container init: "
)


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (
            RUNC + 'exec: "bash": executable file not found in $PATH: unknown',
            "its image has no bash",
        ),
        (RUNC + 'exec: "/a": stat /a: no such file or directory: unknown', "its image has no /a"),
        (
            RUNC + "error mounting /dev/x:\n not permitted: unknown",
            "error mounting /dev/x: not permitted",
        ),
        ("word " * 40 + "p" * 100, "word " * 40 + "..."),
    ],
)
def test_a_reason_is_one_line(message, reason):
    assert reason_in(message) == reason


def test_a_log_is_cut_to_its_complaints_and_its_end():
    def line(msg, **more):
        return json.dumps({"level": "info", "ts": 1.5, "msg": msg, "stacktrace": "a\nb", **more})

    log = [
        *(line(word) for word in ("starting", "loading")),
        *(line(f"reconcile {n}", level="error", error="no such CRD") for n in range(30)),
        *(line(word) for word in ("serving", "syncing", "sleeping")),
        "panic: oh dear\n\ngoroutine 1 [running]:\nmain.run(0x1)\n\t/src/main.go:12 +0x1d",
    ]

    assert telling_lines("\n".join(log)) == [
        "error: reconcile 29: no such CRD",
        "info: sleeping",
        "panic: oh dear",
    ]


def test_labels_are_suggested_from_selectors_and_a_preset_from_its_hint():
    terms = [
        {"key": "a.io/model", "operator": "In", "values": ["big", "small"]},
        {"key": "a.io/broken", "operator": "DoesNotExist"},
    ]
    spec = {
        "daemon": {
            "nodeSelector": {"a.io/gpu": "yes", "a.io/had": "1", "kubernetes.io/os": "linux"}
        },
        "affinity": {"nodeSelectorTerms": [{"matchExpressions": terms}]},
    }
    asking = [Resource(resource("nvidia.com/v1", "A", "a", spec=spec), Origin(""), "default")]
    labels = ["--node-label a.io/gpu=yes", "--node-label a.io/model=big"]

    assert flags_asked_for(asking, NodeFeatures({"a.io/had": "1"})) == [
        "--node-preset nvidia-gpu",
        *labels,
    ]
    assert flags_asked_for(asking, NodeFeatures.of({"a.io/had": 1}, {}, "nvidia-gpu")) == labels


@pytest.mark.parametrize(
    "written", ['["a.io/gpu=true", "b="]', '{"a.io/gpu" = true, b = ""}', '"a.io/gpu=true, b="']
)
def test_the_setting_is_a_list_a_table_or_text(tmp_path, written):
    more = 'node-preset = "nvidia-gpu"\nnode-resource = ["nvidia.com/gpu=8"]'
    write_files(tmp_path, {"pyproject.toml": f"[tool.kindpull]\nnode-label = {written}\n{more}"})

    features = node_features(resolve_settings({}, tmp_path))

    assert features.labels.items() > {"a.io/gpu": "true", "b": ""}.items()
    assert features.resources == {"nvidia.com/gpu": "8"}


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("--node-label=gpu", "KEY=VALUE"),
        ("--node-label=a b=c", "not a valid node label"),
        ("--node-label=kubernetes.io/hostname=a", "the kubelet's own"),
        ("--node-resource=cpu=4", "extended resource"),
        ("--node-resource=a.io/gpu=0.5", "whole number"),
        ("--node-preset=nvidia", "nvidia-gpu"),
        ("--operator-wait=0", "above zero"),
        ("--with=absent", "no file or folder absent"),
    ],
)
def test_a_bad_value_is_refused_before_any_cluster(flag, said):
    checked = predict("-", flag, stdin=GOOD, may_stop=True)

    assert (checked.code, said in checked.output) == (2, True)


def test_the_line_that_repeats_a_check_has_these_flags(tmp_path):
    write_files(tmp_path, {"a.yaml": GOOD})
    flags = "--with a.yaml --node-label a=b --node-resource a.io/b=1 --node-preset nvidia-gpu"
    flags += " --operator-wait 30"

    line = predict("a.yaml", *flags.split(), cwd=tmp_path).report["reproduce"]

    assert flags in line.replace(" --predict", "")
