"""No report replaces an input, and no message shows a credential."""

import json

import pytest

from support.checking import predict
from support.gitops import application, repository
from support.objects import pod, resource, secret, stream, write_chart, write_files

GOOD = stream(pod("api", secrets=["regcred"]))


@pytest.fixture
def project(tmp_path):
    write_chart(tmp_path / "app", {"templates/a.yaml": GOOD}, "a: 1")
    files = {"deploy/a.yaml": GOOD, "base/a.yaml": GOOD, "prod.yaml": "a: 1", "cr.yaml": GOOD}
    write_files(tmp_path, files | {"overlay/kustomization.yaml": "resources: [../base]"})
    write_files(tmp_path, {"base/settings.json": "{}", "shared.json": "{}"})
    write_files(tmp_path, {"base/kustomization.yaml": "resources: [a.yaml]"})
    (tmp_path / "app/shared.json").symlink_to("../shared.json")
    (tmp_path / "link.json").symlink_to("prod.yaml")
    deploying = stream(application(helm={"valueFiles": ["/envs/prod.yaml"]}))
    write_files(tmp_path, {"argo.yaml": deploying, "kindpull.toml": 'private = ["r.example"]'})
    return repository(write_files(tmp_path, {"commented-values.yaml": "# replicas: 1\n"}))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "words",
    [
        "deploy/a.yaml --json deploy/../deploy/a.yaml",
        "deploy --junit deploy/a.yaml",
        "deploy --apply cr.yaml --html cr.yaml",
        "app -f prod.yaml --json link.json",
        "app --json app/values.yaml",
        "overlay --json base/a.yaml",
        "overlay --json base/kustomization.yaml",
        "overlay --json base/settings.json",
        "app --json shared.json",
        "- --json deploy/a.yaml",
        "argo.yaml --json envs/prod.yaml",
        "argo.yaml --json charts/shop/Chart.yaml",
        "argo.yaml --html charts/shop/values.yaml",
        "deploy --json kindpull.toml",
        "deploy --write-baseline commented-values.yaml",
    ],
)
def test_a_report_path_that_is_an_input_is_refused(kindpull, project, words):
    before = contents(project)

    done = kindpull("check", "--predict", *words.split(), cwd=project, stdin=GOOD)

    assert (done.returncode, "that kindpull wrote" in done.stderr) == (2, True)
    assert contents(project) == before


@pytest.mark.parametrize("command", ["run -k crd", "audit --from=-", "status"])
def test_no_other_command_replaces_a_file_of_the_users(kindpull, project, command):
    no_docker = {"DOCKER_HOST": f"unix://{project}/absent.sock"}

    done = kindpull(*command.split(), "--json=prod.yaml", cwd=project, env=no_docker)

    assert (done.returncode, "that kindpull wrote" in done.stderr) == (2, True)
    assert (project / "prod.yaml").read_text() == "a: 1"


@pytest.mark.parametrize(
    "words",
    [
        "check --predict deploy --json new --write-baseline ./new",
        "check --predict deploy --json link-to-new --write-baseline new",
        "check --predict deploy --json empty --baseline empty",
        "check --predict deploy --json empty --html hard-link",
        "audit --from=- --junit new --write-baseline new",
    ],
)
def test_one_file_for_two_outputs_is_refused_before_any_work(kindpull, project, words):
    (project / "empty").touch()
    (project / "hard-link").hardlink_to(project / "empty")
    (project / "link-to-new").symlink_to("new")
    before = contents(project)

    done = kindpull(*words.split(), cwd=project)

    assert (done.returncode, "both go to" in done.stderr) == (2, True)
    assert contents(project) == before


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
