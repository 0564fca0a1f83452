"""A patch mends a chart's templates in the way that the chart is written elsewhere."""

import subprocess
from textwrap import indent

import pytest

from support.checking import predict
from support.objects import write_chart

CONTAINERS = "containers:\n  - name: main\n    image: r.example/app:1\n"
OBJECTS = "--set=imagePullSecrets[0].name=regcred"
FLEETS = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: fleets.shop.example}
spec:
  group: shop.example
  scope: Namespaced
  names: {kind: Fleet, plural: fleets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties: {size: {type: integer}, pullSecrets: {type: array, items: {type: string}}}
"""


def habit(column=2, key=".Values.imagePullSecrets"):
    """The block of `helm create`, for a pod spec that will be indented that far."""
    return (
        f"{{{{- with {key} }}}}\nimagePullSecrets:\n"
        f"  {{{{- toYaml . | nindent {column + 2} }}}}\n{{{{- end }}}}\n"
    )


def pod(name, spec=CONTAINERS):
    return f"apiVersion: v1\nkind: Pod\nmetadata:\n  name: {name}\nspec:\n{indent(spec, '  ')}"


def cron_job(name, spec):
    head = f"apiVersion: batch/v1\nkind: CronJob\nmetadata:\n  name: {name}\nspec:\n"
    job = '  schedule: "@daily"\n  jobTemplate:\n    spec:\n      template:\n        spec:\n'
    return head + job + indent(f"{spec}restartPolicy: Never\n{CONTAINERS}", " " * 10)


def account(name, rest=""):
    return f"apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {name}\n{rest}"


def helper(name, body):
    return f'{{{{- define "{name}" -}}}}\n{body}{{{{- end }}}}\n'


@pytest.fixture
def mends(tmp_path):
    """Takes each file's text, or its text before and after, and holds the patch to that."""

    def run(files, *arguments):
        pairs = {k: (v, v) if isinstance(v, str) else v for k, v in files.items()}
        chart = write_chart(tmp_path / "app", {name: old for name, (old, _) in pairs.items()})
        subprocess.run(["git", "init", "--quiet"], cwd=chart, check=True)
        checked = predict(".", *arguments, f"--patch={tmp_path}/fix.patch", cwd=chart)
        subprocess.run(["git", "apply", tmp_path / "fix.patch"], cwd=chart, check=True)
        for name, (_, new) in pairs.items():
            assert (chart / name).read_bytes().decode() == new, checked.notes
        assert "Left out" not in checked.notes

    return run


def gaining(write, addition):
    return write(""), write(addition)


def test_a_pod_gets_the_block_of_the_others_in_its_own_scope(mends):
    def two(spec):
        off = f"{{{{- if .Values.off }}}}\n{pod('off')}{{{{- end }}}}\n"
        return f"{off}---\n{pod('good', habit() + CONTAINERS)}---\n{pod('bad', spec + CONTAINERS)}"

    def looped(spec):
        body = pod("{{ . }}", spec + CONTAINERS)
        return f'{{{{- range list "a" "b" }}}}\n---\n{body}{{{{- end }}}}\n'

    def by_a_helper(spec):
        image = "{{ .root.Values.image }}"
        either = f"{{{{- if .on }}}}\n{CONTAINERS}{{{{- else }}}}\n{CONTAINERS}{{{{- end }}}}\n"
        whole = pod("{{ .name }}", spec + either.replace("r.example/app:1", image))
        return helper("pod", whole)

    def in_a_resource(spec):
        head = "apiVersion: shop.example/v1\nkind: Fleet\nmetadata:\n  name: fleet\nspec:\n"
        off = f"{{{{- if .Values.off }}}}\n  agent:\n{indent(habit(4), '    ')}{{{{- end }}}}\n"
        own = indent(spec + CONTAINERS, " " * 8)
        return f"{head}{off}  groups:\n  - template:\n      spec:\n{own}"

    cron = gaining(lambda spec: cron_job("cron", spec).replace("\n", "\r\n"), habit(10))
    mends(
        {
            "values.yaml": "image: r.example/app:1\n",
            "templates/two.yaml": gaining(two, habit()),
            "templates/cron.yaml": cron,
            "templates/loop.yaml": gaining(looped, habit(2, "$.Values.imagePullSecrets")),
            "templates/call.yaml": '{{ include "pod" (dict "root" . "name" "called") }}\n',
            "templates/_pod.tpl": gaining(by_a_helper, habit(2, ".root.Values.imagePullSecrets")),
            "templates/fleet.yaml": gaining(in_a_resource, habit(8)),
        },
        OBJECTS,
    )


def test_a_helper_is_called_with_the_variables_that_it_needs(mends):
    declared = "{{- $all := concat .Values.imagePullSecrets .Values.more }}\n"
    call = '{{- include "secrets" $all | nindent %d }}\n'
    mends(
        {
            "values.yaml": "imagePullSecrets: []\nmore: []\n",
            "templates/_helpers.tpl": helper("secrets", "imagePullSecrets: {{ toJson . }}\n"),
            "templates/api.yaml": declared + pod("api", call % 2 + CONTAINERS),
            "templates/cron.yaml": gaining(lambda s: cron_job("cron", s), declared + call % 10),
        },
        OBJECTS,
    )


def test_a_chart_that_lends_its_secrets_through_accounts_goes_on_doing_so(mends):
    def runs_as(name):
        return pod(name, f"serviceAccountName: {name}\n{CONTAINERS}")

    mends(
        {
            "templates/api.yaml": f"{account('api', habit(0))}---\n{runs_as('api')}",
            "templates/job.yaml": gaining(
                lambda rest: f"{account('job', rest)}---\n{runs_as('job')}", habit(0)
            ),
        },
        OBJECTS,
    )


def test_a_shared_pod_spec_reads_the_key_of_its_own_component(mends):
    def spec(secrets):
        return helper("spec", secrets + CONTAINERS.replace("r.example", "{{ .Values.job.host }}"))

    mends(
        {
            "values.yaml": "api: {pullSecrets: []}\njob: {host: r.example, pullSecrets: []}\n",
            "templates/api.yaml": pod("api", habit(2, ".Values.api.pullSecrets") + CONTAINERS),
            "templates/job.yaml": pod("job", '{{- include "spec" . | nindent 2 }}\n'),
            "templates/_spec.tpl": gaining(spec, habit(0, ".Values.job.pullSecrets")),
        }
    )


def test_a_custom_resource_gets_the_field_that_its_kind_has(mends):
    def prometheus(secrets):
        head = "apiVersion: monitoring.coreos.com/v1\nkind: Prometheus\nmetadata:\n  name: p\n"
        return f"{head}spec:\n{indent(secrets, '  ')}  image: r.example/app:1\n"

    def fleet(secrets):
        head = "apiVersion: shop.example/v1\nkind: Fleet\nmetadata:\n  name: fleet\n"
        return f"{head}spec:\n  size: 1\n{indent(secrets, '  ')}"

    each = "{{- range . }}\n  - {{ .name }}\n  {{- end }}"
    names = habit().replace("{{- toYaml . | nindent 4 }}", each).replace("\nimageP", "\np")
    mends(
        {
            "crds/fleet.yaml": FLEETS,
            "templates/api.yaml": pod("api", habit() + CONTAINERS),
            "templates/prometheus.yaml": gaining(prometheus, habit()),
            "templates/fleet.yaml": (fleet(habit()), fleet(names)),
        },
        OBJECTS,
    )


def test_a_stray_field_is_moved_or_respelt(mends):
    good = habit() + CONTAINERS
    entries = "  {{- range .Values.imagePullSecrets }}\n  - name: {{ .name }}\n  {{- end }}\n"
    wrong = {
        "in-a-container": pod("x", CONTAINERS + indent(habit(6), "    ")),
        "above": pod("x").replace("\nspec:", f"\n{habit(0)}spec:"),
        "among-containers": pod("x", CONTAINERS + entries),
        "empty": pod("x", f"imagePullSecrets: []\n{CONTAINERS}"),
        "misspelt": pod("x", good.replace("imagePullSecrets:", "imagePullSecret:")),
        "misspelt-key": pod("x", good.replace(".imagePullSecrets", ".imagePulSecrets")),
    }
    files = {
        f"templates/{name}.yaml": (text.replace("name: x", f"name: {name}"), pod(name, good))
        for name, text in wrong.items()
    }

    other = "{{- if .Values.host }}\nhostNetwork: true\n%s{{- end }}\n" + CONTAINERS
    files["templates/off.yaml"] = pod("off1", other % habit()), pod("off1", habit() + other % "")

    mends(files | {"templates/api.yaml": pod("api", good)}, OBJECTS)


def test_a_list_of_the_wrong_shape_and_a_near_miss_are_corrected(mends):
    def listing(name, entries):
        return pod(name, f"imagePullSecrets:\n{indent(entries, '  ')}{CONTAINERS}")

    def each_of(key, entry):
        return f"{{{{- range .Values.{key} }}}}\n- name: {entry}\n{{{{- end }}}}\n"

    either = '{{ if kindIs "string" . }}{{ . }}{{ else }}{{ .name }}{{ end }}'
    good = habit() + CONTAINERS
    mends(
        {
            "templates/api.yaml": pod("api", good),
            "templates/map.yaml": (
                listing("map", each_of("imagePullSecrets", "{{ . }}")),
                pod("map", good),
            ),
            "templates/names.yaml": (
                listing("names", "{{- toYaml .Values.job.pullSecrets | nindent 4 }}\n"),
                listing("names", each_of("job.pullSecrets", either)),
            ),
            "templates/bare.yaml": (
                listing("bare", "- shop-pull\n"),
                listing("bare", "- name: shop-pull\n"),
            ),
            "templates/near.yaml": (listing("near", "- name: reg-cred\n"), pod("near", good)),
            "templates/own.yaml": (
                listing("own", "- name: {{ .Release.Name }}-pul\n"),
                listing("own", "- name: {{ .Release.Name }}-pull\n"),
            ),
        },
        *(OBJECTS, "--set=job.pullSecrets[0]=regcred", "--release=shop"),
        *("--secret=regcred", "--secret=shop-pull"),
    )


def test_the_global_key_reaches_a_vendored_subchart(mends):
    shared = "(.Values.global).imagePullSecrets"
    widened = habit(2, f"(.Values.imagePullSecrets | default {shared})")
    mends(
        {
            "values.yaml": "global:\n  imagePullSecrets: [{name: regcred}]\n",
            "templates/api.yaml": pod("api", habit(2, shared) + CONTAINERS),
            "charts/db/Chart.yaml": "apiVersion: v2\nname: db\nversion: 1.0.0\n",
            "charts/db/templates/db.yaml": (
                pod("db", habit() + CONTAINERS),
                pod("db", widened + CONTAINERS),
            ),
            "charts/web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
            "charts/web/templates/web.yaml": gaining(
                lambda spec: pod("web", spec + CONTAINERS), habit(2, shared)
            ),
        },
        "--set=db.imagePullSecrets=null",
    )


def test_a_chart_with_no_habit_gets_that_of_helm_create(mends):
    key = '    "imagePullSecrets": {"type": "array", "items": {"type": "object"}},\n'
    schema = '{\n  "additionalProperties": false,\n  "properties": {\n%s    "port": {}\n  }\n}\n'
    declared = (
        "\n# Secrets for pulling images from a private registry, each as `- name: my-secret`.\n"
        "imagePullSecrets: []\n"
    )
    mends(
        {
            "values.yaml": gaining("port: 80\n{}".format, declared),
            "values.schema.json": (schema % "", schema % key),
            "templates/api.yaml": gaining(lambda spec: pod("api", spec + CONTAINERS), habit()),
            "templates/cron.yaml": gaining(lambda spec: cron_job("cron", spec), habit(10)),
        }
    )
