"""What is particular to `--predict`: saying so, and saying what it cannot know."""

import shlex
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from support.checking import CHARTS, predict, run_check
from support.objects import deployment, pod, stream, write_chart

GOOD = stream(deployment("api", secrets=["regcred"]))


def test_every_form_of_the_report_says_that_it_is_a_prediction(tmp_path):
    on_github = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}

    checked = predict("-", "--junit=junit", "--html=html", stdin=GOOD, cwd=tmp_path, env=on_github)

    assert (checked.code, checked.report["basis"]) == (0, "predicted")
    assert "PASS (predicted)  1 workload" in checked.output
    assert checked.report["reproduce"] == "kindpull check - --predict"
    basis = ElementTree.parse(tmp_path / "junit").find(".//property[@name='basis']")
    assert basis.get("value") == "predicted"
    for name in ("html", "summary"):
        assert "no cluster was asked" in (tmp_path / name).read_text()


def test_an_image_cannot_be_run():
    checked = predict("operator", "--image=registry.example.com/operator", may_stop=True)

    assert (checked.code, "--predict has no cluster" in checked.output) == (2, True)


def test_without_the_flag_no_docker_is_an_error_that_mentions_it(kindpull, tmp_path):
    done = kindpull("check", "-", stdin=GOOD, env={"DOCKER_HOST": f"unix://{tmp_path}/absent"})

    assert (done.returncode, "check --predict" in done.stderr) == (3, True)
    assert "ok " not in done.stdout


@pytest.mark.parametrize(
    ("condition", "named"),
    [
        ('lookup "v1" "Service" "mesh" "proxy"', "Pod/agent"),
        ('$found:=lookup "v1" "Service" "mesh" "proxy"', "Pod/agent"),
        ('dig "data" "on" "" (lookup "v1" "ConfigMap" "a" "b")', "templates/b.yaml"),
    ],
)
def test_a_workload_behind_a_lookup_is_not_passed_over(tmp_path, condition, named):
    behind = "{{ if " + condition + " }}\n" + yaml.safe_dump(pod("agent")) + "{{ end }}"
    files = {"templates/a.yaml": GOOD, "templates/b.yaml": behind, ".helmignore": "_*"}
    chart = write_chart(tmp_path / "app", files)

    checked = predict(chart)

    assert (checked.code, checked.codes()) == (4, {("Chart/app", "needs-cluster")})
    assert f"{named} might appear" in checked.findings[0]["message"]
    assert predict(chart, "--ignore=needs-cluster:Chart/app").code == 0


@pytest.mark.parametrize(
    "lookup",
    [
        '(lookup "v1" "Secret" .Release.Namespace "db").data',
        'get (lookup "v1" "Secret" (print "a|" (lower ")")) "db") "data"',
        '"db" | lookup "v1" "Secret" .Release.Namespace | len',
        'len (lookup "v1" "Node" "" "").items',
        'lookup "v1" "Secret" "a" (print "}}" `{{`)',
    ],
)
def test_a_lookup_that_bears_on_no_pod_is_only_noted(tmp_path, lookup):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: other}\n{{ $_ := %s }}"
    guarded = secret % lookup
    chart = write_chart(tmp_path / "app", {"templates/a.yaml": GOOD, "templates/b.yaml": guarded})

    checked = predict(chart)

    assert (checked.code, "use `lookup`" in checked.notes) == (0, True)


def test_a_chart_that_needs_a_cluster_to_render_is_incomplete_and_the_rest_is_checked(tmp_path):
    guard = '{{ if not (lookup "v1" "Node" "" "").items }}{{ fail "no nodes" }}{{ end }}'
    chart = write_chart(tmp_path / "app", {"templates/a.yaml": guard + GOOD})

    checked = predict(chart, "-", stdin=GOOD)

    assert (checked.code, checked.statuses()) == (4, {"ok"})
    assert "no nodes" in checked.finding("Chart/app", "needs-cluster")["message"]


def test_a_failure_that_no_cluster_would_cure_is_bad_input(tmp_path):
    template = '{{ .Capabilities.KubeVersion }}{{ required "give a size" .Values.size }}'

    checked = predict(write_chart(tmp_path / "app", {"templates/a.yaml": template}), may_stop=True)

    assert (checked.code, "give a size" in checked.output) == (2, True)


@pytest.mark.parametrize("packed", [False, True])
def test_a_packed_subchart_gets_a_clusters_answers_too(tmp_path, packed):
    template = (
        '{{ if .Capabilities.APIVersions.Has "batch/v1beta1" }}{{ fail "long gone" }}{{ end }}'
        '{{ if lookup "v1" "Secret" .Release.Namespace "regcred" }}\n' + GOOD + "{{ end }}"
    )
    chart = write_chart(tmp_path / "app", {".helmignore": "deep/\n", "charts/.keep": ""})
    with tarfile.open(chart / "charts/db-1.0.0.tgz", "w:gz") as archive:
        archive.add(write_chart(tmp_path / "db", {"templates/deep/a.yaml": template}), "db")
    with tarfile.open(tmp_path / "app.tgz", "w:gz") as archive:
        archive.add(chart, "app")

    checked = predict(tmp_path / "app.tgz" if packed else chart)

    assert (checked.code, list(checked.workloads)) == (0, ["Deployment/api"])


def test_the_version_decides_what_is_served_and_what_a_chart_sees(tmp_path):
    name = "v{{ .Capabilities.KubeVersion.Minor }}"
    device_class = "apiVersion: resource.k8s.io/v1\nkind: DeviceClass\nmetadata: {name: gpu}\n"
    files = {"templates/a.yaml": GOOD.replace('"api"', name), "templates/b.yaml": device_class}
    chart = write_chart(tmp_path / "app", files)

    old, default = predict(chart, "--kubernetes=1.33"), predict(chart)

    assert (list(old.workloads), old.codes()) == (
        ["Deployment/v33"],
        {("DeviceClass/gpu", "rejected")},
    )
    assert (list(default.workloads), default.codes()) == (["Deployment/v35"], set())


def test_the_schemas_are_read_once_and_a_broken_cache_is_no_matter(kindpull, tmp_path):
    def check():
        done = kindpull(
            "check", "--predict", "-", stdin=GOOD, env={"KINDPULL_CACHE_DIR": str(tmp_path)}
        )
        assert done.returncode == 0, done.stderr

    check()
    (file,) = (tmp_path / "schemas").iterdir()
    whole = file.read_text()
    file.write_text(whole[:100])
    check()

    assert file.read_text() == whole


def test_verbose_logs_each_command_and_step_and_no_credential():
    quiet = predict("hook-order", "--secret=regcred")

    loud = predict("hook-order", "--secret=regcred", "-v", "--set=db.password=open-sesame")

    for said in ("helm template", "step CreateSecrets default/regcred", "step Probe Job/order-"):
        assert (said in loud.output, said in quiet.output) == (True, False)
    assert "sesame" not in loud.output
    assert "not-a-real-password" not in loud.output


def test_the_pre_commit_hook_predicts(tmp_path):
    (hook,) = yaml.safe_load((Path(__file__).parents[3] / ".pre-commit-hooks.yaml").read_text())
    command, subcommand, *flags = shlex.split(hook["entry"])

    checked = run_check(*flags, CHARTS / "hook", env={"DOCKER_HOST": "unix:///nowhere"})

    assert (command, subcommand, hook["pass_filenames"]) == ("kindpull", "check", False)
    assert (checked.code, checked.report["basis"]) == (1, "predicted")
