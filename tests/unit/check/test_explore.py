"""Workloads that the values switch off: named without `--explore`, and checked with it."""

import json

import pytest

from support.checking import predict
from support.objects import deployment, template, write_chart

API = {"templates/api.yaml": template("api", keyed=True)}
HELPERS = """\
{{- define "is-on" }}{{ if eq (toString .Values.a.on) "true" }}true{{ end }}{{ end }}
{{- define "set-mode" }}{{ $_ := set . "mode" (ternary "ha" "single" .Values.a.on) }}{{ end }}
"""
VALUES = """\
imagePullSecrets: []
a: {"on": false}
b: {enabled: false, inner: {enabled: false}}
mode: single
replicas: 0
disabled: true
workers: {one: {enabled: false}}
jobs: [{enabled: false}]
url: ""
"""
BARE = template("x")


@pytest.fixture
def check(chart):
    return lambda files, *flags: predict(
        chart({**API, "templates/_helpers.tpl": HELPERS, **files}, VALUES), *flags
    )


def denied(checked):
    return {w["name"]: w["variant"] for w in checked.report["workloads"] if w["status"] == "denied"}


@pytest.mark.parametrize(
    ("text", "switches"),
    [
        ("{{ if .Values.a.on }}%{{ end }}", "a.on=true"),
        ("{{ if not .Values.disabled }}%{{ end }}", "disabled=false"),
        ("{{ if .Values.disabled }}{{ else }}%{{ end }}", "disabled=false"),
        ('{{ if eq .Values.mode "ha" }}%{{ end }}', "mode=ha"),
        ("{{ if gt (int .Values.replicas) 0 }}%{{ end }}", "replicas=1"),
        ("{{ if or .Values.url .Values.a.on }}%{{ end }}", "a.on=true"),
        ("{{ if and .Values.a.on .Values.b.enabled }}%{{ end }}", "a.on=true,b.enabled=true"),
        (
            "{{ with .Values.b }}{{ if .enabled }}{{ if .inner.enabled }}%{{end}}{{end}}{{end}}",
            "b.enabled=true,b.inner.enabled=true",
        ),
        ("{{ $b := .Values.b }}{{ if $b.enabled }}%{{ end }}", "b.enabled=true"),
        ('{{ if include "is-on" . }}%{{ end }}', "a.on=true"),
        ('{{ template "set-mode" . }}{{ if eq .mode "ha" }}%{{ end }}', "a.on=true"),
        ('{{ if dig "c" "enabled" false .Values.b }}%{{ end }}', "b.c.enabled=true"),
        ('{{ if dig "c" "enabled" false .Values.AsMap }}%{{ end }}', "c.enabled=true"),
        ('{{ if index .Values "a" "on" | default false }}%{{ end }}', "a.on=true"),
        ("{{ if (.Values.absent).enabled }}%{{ end }}", "absent.enabled=true"),
        ("{{ range .Values.workers }}{{ if .enabled }}%{{end}}{{end}}", "workers.one.enabled=true"),
        ("{{ range .Values.jobs }}{{ if .enabled }}%{{ end }}{{ end }}", "jobs[0].enabled=true"),
        ('{{ define "w" }}%{{ end }}{{ if .Values.a.on }}{{ include "w" . }}{{end}}', "a.on=true"),
    ],
)
def test_each_kind_of_switch_is_found(check, text, switches):
    checked = check({"templates/x.yaml": text.replace("%", f"\n{BARE}")}, "--explore")

    assert (checked.code, denied(checked)) == (1, {"x": switches})
    assert f"with {switches}" in checked.output


@pytest.mark.parametrize(
    "prints",
    [
        '{{ tpl (.Files.Get "files/x.yaml") . }}',
        '{{ range $path, $_ := .Files.Glob "files/*" }}{{ $.Files.Get $path }}{{ end }}',
        '{{ include (printf "w.%s" .Values.mode) . }}',
        '{{ include "from-a-file" . }}',
        json.dumps(deployment("x"), indent=1),
    ],
)
def test_a_template_that_cannot_be_read_is_named_and_tried(check, prints):
    helpers = (
        f'{{{{ define "w.single" }}}}\n{BARE}{{{{ end }}}}'
        '{{ define "from-a-file" }}{{ .Files.Get "files/x.yaml" }}{{ end }}'
    )
    text = f"{API['templates/api.yaml']}---\n{{{{ if .Values.a.on }}}}{prints}{{{{ end }}}}"
    files = {"templates/api.yaml": text, "files/x.yaml": BARE, "templates/_w.tpl": helpers}

    assert "perhaps a workload, behind a.on" in check(files).notes
    assert denied(check(files, "--explore")) == {"x": "a.on=true"}


def test_a_place_for_the_users_own_objects_is_no_workload(check):
    extra = "{{ range .Values.extraObjects }}\n---\n{{ tpl (toYaml .) $ }}\n{{ end }}"

    checked = check({"templates/extra.yaml": extra}, "--explore")

    assert (checked.code, "extra.yaml" in checked.output) == (0, False)


def test_without_the_flag_each_is_named_even_in_a_shared_file(check):
    shared = API["templates/api.yaml"] + template("x", when=".Values.a.on")

    checked = check({"templates/api.yaml": shared})

    assert checked.code == 0
    assert "templates/api.yaml:" in checked.notes
    assert "Deployment, behind a.on" in checked.notes


def test_a_subchart_is_switched_on_with_its_own_switches(chart):
    top = chart(API, "imagePullSecrets: []\ndb: {enabled: false}\n")
    files = {
        "templates/db.yaml": template("db"),
        "templates/backup.yaml": template("backup", when=".Values.backup"),
    }
    write_chart(top / "charts" / "db", files, "backup: false")
    with (top / "Chart.yaml").open("a") as described:
        described.write("dependencies: [{name: db, version: 1.0.0, condition: db.enabled}]\n")

    assert denied(predict(top, "--explore")) == {
        "db": "db.enabled=true",
        "backup": "db.backup=true,db.enabled=true",
    }


def test_a_switch_overrides_the_users_own_and_keeps_the_rest(check):
    files = {"templates/x.yaml": template("x", when=".Values.a.on", keyed=True)}

    checked = check(files, "--explore", "--set=a.on=false,imagePullSecrets[0].name=mine")

    assert (checked.code, set(checked.workloads)) == (0, {"Deployment/api", "Deployment/x"})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (template("x", when=".Values.url"), "url"),
        (template("x", when='.Capabilities.APIVersions.Has "a.example/v1"'), "cluster's APIs"),
        (template('{{ required "give a url" .Values.url }}', when=".Values.a.on"), "give a url"),
    ],
)
def test_what_needs_other_values_is_not_checked(check, text, said):
    files = {"templates/x.yaml": text}

    checked = check(files, "--explore")

    assert (checked.code, checked.codes()) == (4, {("Deployment/x", "image-not-checked")})
    assert said in checked.findings[0]["message"]
    assert check(files, "--explore", "--ignore=image-not-checked:Deployment/x").code == 0


def test_the_passes_grow_with_the_switches_and_not_their_combinations(check):
    files = {f"templates/{n}.yaml": template(f"x{n}", when=f".Values.enable{n}") for n in range(6)}

    checked = check(files, "--explore", "-v")

    assert denied(checked) == {f"x{n}": f"enable{n}=true" for n in range(6)}
    assert checked.output.count("Checking release with") == 6
