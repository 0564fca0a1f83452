import json
import subprocess
import tarfile

import pytest
import yaml

from kindpull._charts import render
from kindpull._config.tools import HELM
from kindpull._host import packages
from kindpull._host.errors import UsageError
from kindpull._objects.sensitive import credentials_in
from support.loading import config_of, configured, graph_of, options_of

ECHO = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: echo}
data:
  json: {{ toJson .Values | quote }}
  printed: {{ print .Values | quote }}
  kind: {{ kindOf .Values.tokenSeconds }}
"""


@pytest.fixture(params=["3.19.0", HELM.pinned])
def helm(request):
    return packages.install([HELM.package], request.param) / "helm"


def test_values_reach_the_chart_as_helms_own_flags_would_bring_them(
    tmp_path, chart, pod, release, helm
):
    folder = chart({"templates/echo.yaml": ECHO, "templates/pod.yaml": pod()}, "gone: 1\nkept: 2\n")
    (tmp_path / "a.yaml").write_text("list: [{a: 1}, {b: 2}]\nclock: 12:30\nmap: {x: 1, y: 2}\n")
    (tmp_path / "b.yaml").write_text("map: {y: 3}\nbig: 1000000\nflag: 1\n")
    (tmp_path / "c.yaml").write_text("emptied: {a: 1}\nreplaced: {inner: {old: 1}, other: 1}\n")
    flags = [
        f"--values={tmp_path / 'a.yaml'},{tmp_path / 'b.yaml'}",
        f"--values={tmp_path / 'c.yaml'}",
        "--set-string=order=007,text=true",
        r"--set=order=1,list[1].c=3,fresh[1][0]=x,dotted\.key=a\,b,gone=null,flag=true",
        "--set=count=1000000,zero=0,padded=007,minus=-5,empty=,items={1,b,true},eq=a=b,ü=😀",
        '--set-json=doc={"a": [1000000, null]},order=2,emptied={},replaced.inner={"new": 1}',
        "--set=db.password=12345678,tokenSeconds=5,env[0].value=9007199254740993",
    ]

    (echoed, _) = release(folder, *flags, helm=helm).charts[0].render()

    direct = [helm, "template", folder, "--show-only=templates/echo.yaml", *flags]
    expected = yaml.safe_load(subprocess.run(direct, capture_output=True, check=True).stdout)
    assert echoed.body["data"] == expected["data"]
    assert json.loads(expected["data"]["json"])["list"] == [{"a": 1}, {"b": 2, "c": 3}]


def test_a_values_file_from_windows_is_read(tmp_path, chart, pod, release):
    folder = chart({"templates/pod.yaml": pod(name="{{ .Values.name }}")})
    (tmp_path / "v.yaml").write_bytes("# mine\r\nname: from-windows\r\n".encode("utf-16"))

    assert release(folder, "-f", tmp_path / "v.yaml").charts[0].render()[0].name == "from-windows"


def test_no_set_value_that_could_be_a_credential_is_on_a_command_line(
    chart, pod, release, monkeypatch
):
    words = [
        chart({"templates/pod.yaml": pod()}),
        "--set=a=open-sesame,db.pin=1234,env[0].value=123456,replicas=2",
    ]
    commands, run = [], render.run
    monkeypatch.setattr(render, "run", lambda c, **more: (commands.append(c), run(c, **more)))

    release(*words)

    shown = f"{commands} {config_of(*words).reproduce}"
    assert "sesame" not in shown
    assert "=1234" not in shown
    assert shown.count("replicas=2") == len(commands) + 1


def test_credentials_of_the_values_and_of_secrets_are_found(chart, pod, release):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata: {token: czNjcmV0IQ==}\n"
    folder = chart({"templates/pod.yaml": pod(name="postgres"), "templates/secret.yaml": secret})
    loaded = release(
        folder,
        "--set=auth.password=postgres,apiKey=key-one,url=db://me:url-two@host,color=blue",
        "--set=env[0].name=DB_PASSWORD,env[0].value=env-three,existingSecret=my-login",
    )

    found = credentials_in([loaded.charts[0].values.tree], loaded.install().resources)

    assert set(found) == {"s3cret!", "s3cret%21", "key-one", "url-two", "env-three"}


def test_a_packed_chart_renders_and_has_no_file_to_point_at(tmp_path, chart, pod, release):
    with tarfile.open(tmp_path / "app-1.0.0.tgz", "w:gz") as archive:
        archive.add(chart({"templates/pod.yaml": pod()}), "app")

    (rendered,) = release(tmp_path / "app-1.0.0.tgz").charts[0].render()

    assert (rendered.origin.label, rendered.origin.file) == ("templates/pod.yaml", None)


DEPENDENT = "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: db, version: 1.0.0}]"


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"Chart.yaml": DEPENDENT}, "the chart db 1.0.0, which is not here.*--online"),
        ({"templates/a.yaml": '{{ required "name a size" .Values.size }}'}, "name a size.*--set"),
        ({"templates/a.yaml": "{{ if }}"}, r"a\.yaml:1.*Correct that template"),
        ({"values.schema.json": '{"required": ["size"]}'}, "size.*Correct those values"),
        ({"values.yaml": "a: 1\n b: 2\n"}, r"values\.yaml, line 2"),
        ({"templates/a.yaml": "# nothing"}, "no workload"),
    ],
)
def test_a_bad_chart_is_refused_with_the_remedy(chart, release, helm, files, said):
    with pytest.raises(UsageError, match=f"(?s){said}"):
        release(chart(files), helm=helm)


def test_a_failure_that_a_cluster_may_cure_waits_for_one(chart):
    helper = '{{ define "has" }}{{ .Capabilities.APIVersions.Has "a.io/v1" }}{{ end }}'
    guard = '{{ if ne (include "has" .) "true" }}{{ fail "needs a.io" }}{{ end }}'

    definition = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n"
    files = {"templates/_h.tpl": helper, "templates/guard.yaml": guard}

    given = options_of(chart(files | {f"crds/{n}.yaml": definition for n in "ab"}))

    waiting = graph_of(given).given.contents

    assert len(waiting.definitions) == 2
    with pytest.raises(UsageError, match=r"needs a\.io"):
        configured(given)[1].install()
