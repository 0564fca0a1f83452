"""No report replaces an input, and no message shows a credential."""

import json

import pytest

from support.checking import predict
from support.objects import pod, resource, secret, stream, write_chart, write_files

GOOD = stream(pod("api", secrets=["regcred"]))


@pytest.fixture
def project(tmp_path):
    write_chart(tmp_path / "app", {"templates/a.yaml": GOOD})
    files = {"deploy/a.yaml": GOOD, "base/a.yaml": GOOD, "prod.yaml": "a: 1", "cr.yaml": GOOD}
    write_files(tmp_path, files | {"overlay/kustomization.yaml": "resources: [../base]"})
    write_files(tmp_path, {"base/settings.json": "{}", "shared.json": "{}"})
    write_files(tmp_path, {"base/kustomization.yaml": "resources: [a.yaml]"})
    (tmp_path / "app/shared.json").symlink_to("../shared.json")
    (tmp_path / "link.json").symlink_to("prod.yaml")
    return tmp_path


@pytest.mark.parametrize(
    "words",
    [
        "deploy/a.yaml --json deploy/../deploy/a.yaml",
        "deploy --junit deploy/a.yaml",
        "deploy --artifacts deploy",
        "deploy --apply cr.yaml --html cr.yaml",
        "app -f prod.yaml --json link.json",
        "app --json app/values.yaml",
        "app --json app/templates/report.json",
        "overlay --json base/a.yaml",
        "overlay --json base/kustomization.yaml",
        "overlay --json base/settings.json",
        "app --json shared.json",
        "- --json deploy/a.yaml",
    ],
)
def test_a_report_path_that_is_an_input_is_refused(kindpull, project, words):
    def contents():
        return {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}

    before = contents()

    done = kindpull("check", "--predict", *words.split(), cwd=project, stdin=GOOD)

    assert (done.returncode, "part of the input" in done.stderr) == (2, True)
    assert contents() == before


def test_our_own_reports_and_artifacts_are_not_read_as_input(kindpull, project):
    write_files(project, {"deploy/bad.yaml": stream(pod("bad"))})
    words = "check --predict deploy --json deploy/report.json --artifacts deploy/failures".split()  # noqa: SIM905

    def reported():
        assert kindpull(*words, cwd=project).returncode == 1
        report = json.loads((project / "deploy/report.json").read_text())
        return report["workloads"], report["notes"]

    first = reported()
    (kept,) = (project / "deploy/failures").iterdir()
    (kept / "pods.yaml").write_text(stream(pod("probe")))  # as a real cluster's evidence has

    assert reported() == first


@pytest.mark.parametrize(
    ("template", "password"),
    [
        ("a: {{ .Values.word }}", "*sesame99"),
        ("a: {{ .Values.word }}", "{{sesame99}}"),
        ('{{ fail (printf "%q is too weak" .Values.word) }}', "sesame99\t\\é"),
        ('{{ fail (printf "%s is too weak" .Values.word) }}', "sesame99"),
        ('{{ fail (printf "%q is too weak" (upper .Values.word)) }}', "sesame99"),
        ('{{ fail (printf "bad: db://%s" (urlquery .Values.word | upper)) }}', "sesame@9/+"),
        ("{{ tpl .Values.word . }}", "{{ sesame99 }}"),
    ],
)
def test_helms_error_does_not_quote_a_value(tmp_path, template, password):
    chart = write_chart(tmp_path / "app", {"templates/a.yaml": template})
    (tmp_path / "v.json").write_text(json.dumps({"word": password}))

    checked = predict(chart, "-f", tmp_path / "v.json", "-v", may_stop=True)

    assert (checked.code, "sesame" in checked.output.lower()) == (2, False)
    assert "a.yaml" in checked.output


def test_helms_error_keeps_the_charts_own_words(tmp_path):
    schema = {"properties": {"mode": {"enum": ["quick", "slow"]}}}
    chart = write_chart(tmp_path / "app", {"values.schema.json": json.dumps(schema)})

    checked = predict(chart, "--set=mode=other", may_stop=True)

    assert "'/mode': value must be one of 'quick', 'slow'" in checked.output


@pytest.mark.parametrize(
    "written",
    [
        "secretGenerator: [{name: a, literals: [password=sesame99, sesame99]}]",
        "patches: [{patch: 'password: sesame99'}]",
    ],
)
def test_kustomizes_error_does_not_quote_a_literal(tmp_path, written):
    checked = predict(write_files(tmp_path, {"kustomization.yaml": written}), may_stop=True)

    assert (checked.code, "sesame" in checked.output) == (2, False)


@pytest.mark.parametrize(
    "body",
    [
        pod("a", secrets=['{"auths": {"r.example": {"password": "sesame99"}}}']),
        pod("a", secrets=["map[password:sesame99 username:robot]"]),
        pod("a", "robot:sesame99@r.example/app:1"),
        secret("a") | {"stringData": {"password:sesame99": None}},
    ],
)
def test_a_login_that_stands_where_a_name_belongs_is_masked(body):
    checked = predict("-", stdin=GOOD + stream(body))

    assert (checked.code in (1, 4), "sesame" in checked.output) == (True, False)


def test_a_misspelt_flag_does_not_echo_its_value(kindpull):
    done = kindpull("check", "app", "--sett", "password=sesame99", "--sat=password=sesame99")

    assert (done.returncode, "--sett" in done.stderr, "sesame" in done.stderr) == (2, True, False)


def test_a_password_that_is_an_ordinary_word_garbles_none_of_our_sentences():
    words = {"password": "cannot", "token": "names", "auth": "neither"}

    checked = predict("-", stdin=stream(pod("a"), resource("v1", "Secret", "s", stringData=words)))

    assert (checked.code, "[redacted]" in checked.output) == (1, False)


def test_the_tail_of_a_password_that_yaml_reads_as_a_field_is_masked(tmp_path):
    template = GOOD.replace('"name": "api"', '"name": "api", "uid": {{ .Values.password }}')
    chart = write_chart(tmp_path / "app", {"templates/a.yaml": template})

    checked = predict(chart, r"--set=password=open\,sesame99")

    assert checked.codes() == {("Pod/api", "unknown-field")}
    assert "sesame" not in checked.output
