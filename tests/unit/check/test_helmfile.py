"""A helmfile's releases, as the real helmfile builds them, and what it is kept from doing."""

import base64
import http.server
import threading

import pytest

from kindpull._charts.remote import RemoteChart
from kindpull._sources.helmfile_templates import guarded
from support.checking import predict
from support.loading import graph_of, options_of
from support.objects import deployment, secret, stream, template, write_chart, write_files

CHART = {
    "templates/api.yaml": template(
        "{{ .Release.Name }}", "{{ .Values.registry }}/app:{{ .Values.tag }}", keyed=True
    )
}
DEFAULTS = "{registry: r.example, tag: '1', imagePullSecrets: []}"
MINE = "imagePullSecrets: [{name: mine}]"
PRIVATE = "hunter2-of-the-runner"


@pytest.fixture
def repository(tmp_path, monkeypatch):
    write_chart(tmp_path / "repo/app", CHART, DEFAULTS)
    monkeypatch.chdir(tmp_path / "repo")
    return lambda files: write_files(tmp_path / "repo", files)


def releases(path="."):
    graph = graph_of(options_of(path, "--predict"))
    return {each.holder.name: each for each in graph.releases if each.holder}


def gaps(found):
    return {n: f"{r.gap.why} {r.gap.detail}" for n, r in found.items() if not r.is_followed}


def listing(**own):
    lines = (f"- name: {name}\n  chart: ./app\n  {more}\n" for name, more in own.items())
    return "releases:\n" + "".join(lines)


def test_each_environment_is_a_cluster_of_its_own(repository):
    helmfile = """\
bases: [environments.yaml]
---
helmfiles:
- path: nested/*.yaml
  selectors: [tier=web]
  values: [{team: {{ .Values.team }}}]
releases:
- {name: keys, namespace: shop, chart: ./keys, condition: keys.enabled}
- {name: old, chart: ./app, installed: false}
"""
    environments = """\
environments:
{{- range list "staging" "prod" }}
  {{ . }}: {values: [{keys: {enabled: {{ eq . "staging" }} }}, team.yaml.gotmpl]}
{{- end }}
"""
    nested = """\
templates:
  app: {chart: ../app, namespace: shop, values: ['{{ .Release.Name }}.gotmpl']}
releases:
- {name: api, inherit: [{template: app}], labels: {tier: web}}
- {name: other, inherit: [{template: app}]}
"""
    files = {
        "helmfile.yaml.gotmpl": "\ufeff" + helmfile.replace("\n", "\r\n"),
        "environments.yaml": environments,
        "team.yaml.gotmpl": "team: {{ .Environment.Name }}-team",
        "keys/secret.yaml": stream(secret("mine")),
        "nested/apps.yaml": nested,
        "nested/_names.tpl": '{{ define "tag" }}{{ .Values.team }}{{ end }}',
        "nested/api.gotmpl": '{{ tpl (print "shared" ".txt" | readFile) . }}',
        "nested/shared.txt": '{{ readFile "../mine.yaml" }}\ntag: {{ include "tag" . }}',
        "mine.yaml": MINE,
    }

    found = predict(".", cwd=repository(files))

    assert found.by_release() == {("release/prod.api", "Deployment/api", "secret-not-found")}
    assert {
        c["image"]: c["status"] for w in found.report["workloads"] for c in w["containers"]
    } == {
        "r.example/app:staging-team": "ok",
        "r.example/app:prod-team": "denied",
    }


def test_a_release_gets_its_chart_values_order_and_cluster(repository):
    helmfile = """\
repositories: [{name: hub, url: r.example/charts, oci: true, password: hunter2}]
helmDefaults: {wait: true}
releases:
- name: api
  namespace: shop
  chart: ../app
  needs: [data/db]
  valuesTemplate: [{own: '{{ .Release.Name }}', size: 1}]
  values: [{size: 2, version: "1.10"}, absent.yaml]
  missingFileHandler: Warn
  set: [{name: a.b, value: 'x,y'}, {name: list, values: [1, two]}, {name: text, file: ../text}]
  setString: [{name: tag, value: 1.10}]
- {name: db, namespace: data, chart: hub/app, version: 1.0}
- {name: far, namespace: far, chart: ../overlay, kubeContext: edge, wait: false}
- {name: absent, chart: oci://r.example/charts/absent, version: 1.0.0}
"""
    files = {"helmfile.d/a.yaml": helmfile, "text": "a, b"}
    files["overlay/kustomization.yaml"] = "{namespace: near, resources: [web.yaml]}"
    repository(files | {"overlay/web.yaml": stream(deployment("web"))})

    graph = graph_of(options_of("helmfile.d", "--charts=app", "--predict"))
    api, db, far, absent = graph.children_of(graph.releases[0])

    assert api.contents.values.tree == {
        "own": "api",
        "size": 2,
        "version": "1.10",
        "tag": "1.10",
        "a": {"b": "x,y"},
        "list": [1, "two"],
        "text": "a, b",
    }
    assert (api.options.release, api.options.namespace) == ("api", "shop")
    assert api.depends_on == (db.holder.ref,)
    assert db.remote_charts == (RemoteChart("app", "1.0", "oci://r.example/charts"),)
    assert (db.awaits_pods, far.awaits_pods) == (True, False)
    assert api.cluster == db.cluster != far.cluster
    assert [each.namespace for each in far.contents.written] == ["far"]
    assert "absent" in absent.gap.detail


def test_none_of_its_code_runs_and_its_tree_stays_as_it_is(repository, tmp_path):
    script = tmp_path / "repo/run.sh"
    hook = f"{{events: [prepare, cleanup], command: {script}}}"
    hidden = base64.b64encode(f"hooks: [{hook}]".encode()).decode()
    helmfile = f"helmBinary: {script}\nkustomizeBinary: {script}\n"
    helmfile += f"hooks: [{{events: [cleanup], command: {script}}}]\n" + listing(
        plain=f"values: [{{a: {{{{ exec `{script}` list }}}}}}, runs.gotmpl]",
        hooked=f'{{{{ b64dec "{hidden}" }}}}',
        rendered=f"postRenderer: {script}",
        patched="strategicMergePatches: [{kind: Pod}]",
        encrypted="secrets: [secrets.yaml]",
    )
    files = {"helmfile.yaml.gotmpl": helmfile + "- {name: plugin, chart: ./plugin}"}
    files["runs.gotmpl"] = f"a: {{{{ envExec dict `{script}` list }}}}\nb: ref+exec://{script}"
    files["plugin/kustomization.yaml"] = "generators: [run.yaml]"
    files["plugin/run.yaml"] = (
        "{apiVersion: a/v1, kind: Run, metadata: {name: run, annotations: "
        f"{{config.kubernetes.io/function: 'exec: {{path: {script}}}'}}}}}}"
    )
    repository(files | {"run.sh": f"#!/bin/sh\necho > {tmp_path}/ran\n"})
    script.chmod(0o755)
    before = {each: each.stat().st_mtime_ns for each in tmp_path.rglob("*")}

    found = releases()

    assert {each: each.stat().st_mtime_ns for each in tmp_path.rglob("*")} == before
    assert found["plain"].contents.written
    assert found["plugin"].error
    assert gaps(found) == {
        "hooked": "kindpull does not apply its prepare hook ",
        "rendered": "kindpull does not apply its postRenderer ",
        "patched": "kindpull does not apply its strategicMergePatches ",
        "encrypted": "kindpull does not decrypt its secrets ",
    }


def test_no_file_outside_is_read(repository, tmp_path):
    (outside := tmp_path / "outside.yaml").write_text(f"tag: {PRIVATE}")
    templates = {
        "read": '{{ readFile "../outside.yaml" }}',
        "listed": 'a: {{ readDir ".." }}',
        "hidden": '{{ tpl (print "{{ read" "File `../outside.yaml` }}") . }}',
    }
    own = {name: f"values: [{name}.gotmpl]" for name in templates} | {
        "path": f"values: [{outside}]",
        "link": "values: [link.yaml]",
        "set": "set: [{name: tag, file: ../outside.yaml}]",
    }
    files = {f"{name}.gotmpl": content for name, content in templates.items()}
    files["helmfile.yaml"] = "helmfiles: [base.yaml, environment.yaml, ../outside.yaml]\n"
    files["helmfile.yaml"] += listing(**own, ref=f"values: [{{tag: 'ref+file://{outside}'}}]")
    files["base.yaml"] = "bases: [../outside.yaml]"
    files["environment.yaml"] = "environments: {default: {values: [link.yaml]}}"
    (repository(files) / "link.yaml").symlink_to(outside)

    found = releases()

    refused = {name for name, why in gaps(found).items() if "leads outside" in why}
    assert refused == {*own, "base.yaml", "environment.yaml", "helmfile.yaml"}
    assert found["ref"].contents.values.tree == {"tag": "kindpull-withheld"}


def test_nothing_that_it_names_is_contacted(repository):
    requests = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def handle(self):
            requests.append(self.client_address)

    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        host = f"127.0.0.1:{server.server_port}"
        ref = f"ref+httpjson://{host}/a?insecure=true#/a"
        helmfile = f"helmfiles: ['git::http://{host}/a.git@a.yaml', base.yaml]\n"
        helmfile += listing(store="values: [store.gotmpl]", far=f"values: ['http://{host}/a.yaml']")
        helmfile += f"- {{name: oci, chart: 'oci://{host}/a', version: 1.0.0, plainHttp: true}}\n"
        files = {"helmfile.yaml": helmfile, "base.yaml": f"bases: ['http://{host}/a.yaml']"}
        files["store.gotmpl"] = (
            f'a: {{{{ "{ref}" | fetchSecretValue }}}}\nb: {ref}\n'
            f'c: {{{{ dict "d" "{ref}" | expandSecretRefs | toJson }}}}'
        )
        repository(files)
        try:
            found = releases()
        finally:
            server.shutdown()

    assert requests == []
    assert gaps(found).keys() == {"far", "oci", "base.yaml", "helmfile.yaml"}
    assert "ref+" not in str(found["store"].contents.values.tree)


def test_what_is_withheld_is_unknown_only_where_a_pull_depends_on_it(repository):
    templates = {
        "harmless": 'tag: {{ requiredEnv "OWN" }}\na: {{ expandenv "$OWN" }}{{ .Values.token }}',
        "registry": 'registry: {{ env "OWN" | default "docker.io/library" }}',
        "switch": 'extra: {{ env "OWN" | quote }}',
        "branch": '{{ $own := env "OWN" }}{{ if eq $own "a" }}tag: a{{ end }}',
        "encrypted": "{{ if .Values.token }}tag: a{{ end }}",
        "number": 'port: {{ env "OWN" }}',
        "dotenv": 'tag: {{ readFile ".env" }}',
    }
    files = {f"{name}.gotmpl": content for name, content in templates.items()}
    files["helmfile.yaml"] = "environments: {default: {secrets: [secrets.yaml]}}\n---\n" + listing(
        **{name: f"values: [mine.yaml, {name}.gotmpl]" for name in templates},
        stored="values: [{imagePullSecrets: [{name: 'ref+echo://mine'}]}]",
        condition="condition: feature.enabled",
    )
    files["helmfile.yaml"] += "helmfiles: [typed.yaml.gotmpl]"
    files["typed.yaml.gotmpl"] = listing(typed='installed: {{ env "OWN" }}')
    files["secrets.yaml"] = "token: ENC[a]\nfeature:\n  enabled: ENC[b]\nsops: {version: 3}"
    files["app/templates/extra.yaml"] = template("extra", when=".Values.extra")
    files["app/templates/port.yaml"] = (
        "{apiVersion: v1, kind: Service, metadata: {name: api}, "
        "spec: {ports: [{port: {{ .Values.port | default 80 }} }]}}"
    )
    repository(files | {"mine.yaml": MINE, ".env": f"OWN={PRIVATE}"})

    found = predict(".", env={"OWN": PRIVATE, "HELMFILE_NAMESPACE": PRIVATE}, cwd=".")

    assert found.code == 4
    assert PRIVATE not in found.output
    assert {name: each["status"] for name, each in found.workloads.items()} == {
        "Deployment/harmless": "ok"
    }
    unknown = {*templates, "stored", "condition", "typed.yaml.gotmpl"} - {"harmless"}
    assert "does not render" not in found.output
    assert found.codes() == {(f"Helmfile/{name}", "image-not-checked") for name in unknown}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("values: []\n---\nreleases: [", "helmfile.yaml.gotmpl, line 4"),
        ("releases: api", "releases must be a list"),
        ("a: hunter2\nreleases: {{ .Values.absent }}", 'no entry for key "absent"'),
        ("values: [absent.yaml]\nreleases: []", '"absent.yaml" does not exist'),
        ("helmfiles: [helmfile.yaml.gotmpl]", "nested in itself"),
    ],
)
def test_a_broken_helmfile_is_an_error_that_names_the_cause(repository, content, said):
    root = repository({"helmfile.yaml.gotmpl": content})

    found = predict("helmfile.yaml.gotmpl", cwd=root, may_stop=True)

    assert found.code == 2
    assert said in found.output
    assert "hunter2" not in found.output
    assert "staged" not in found.output


def test_only_calls_are_rewritten():
    kept = 'env {{ .env }} {{ $env }} {{/* env " */}} {{ "}} env" }} {{ `\nenv` }} {{ \'"\' }}'
    call = '{{- print (readFile "a|b") | trim -}}'

    assert guarded(kept, "a") == kept
    assert guarded(kept + call, "a") == kept + (
        '{{- print (list "readFile" "a|b" | include "kindpull.ask" | fromJson) | trim -}}'
    )
