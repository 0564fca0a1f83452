import json

import pytest

from kindpull._host.errors import UsageError
from kindpull._objects.pods import pod_spec, secret_names

OBJECTS = [{"name": "regcred"}]
AS_IT_IS = "imagePullSecrets: {{ toJson %s }}"
FROM_NAMES = "imagePullSecrets: [{{ range %s }}{name: {{ quote . }} },{{ end }}]"
FROM_ONE = "{{ with %s }}imagePullSecrets: [{name: {{ quote . }} }]{{ end }}"


def keys_set(release):
    chart = release.charts[0]
    return {".".join(key.path): chart.value_of(key) for key in chart.keys_set}


@pytest.mark.parametrize(
    ("values", "template", "key", "value"),
    [
        ("imagePullSecrets: []", AS_IT_IS, "imagePullSecrets", OBJECTS),
        ("image: {pullSecrets: []}", FROM_NAMES, "image.pullSecrets", ["regcred"]),
        ("a: {imagePullSecretName: ''}", FROM_ONE, "a.imagePullSecretName", "regcred"),
        ("pullSecret: {name: '', create: false}", FROM_ONE, "pullSecret.name", "regcred"),
        ("# only the template has it", AS_IT_IS, "imagePullSecrets", OBJECTS),
        ("login: ''", FROM_ONE, "login", "regcred"),
    ],
)
def test_a_key_is_found_with_its_shape(chart, pod, release, values, template, key, value):
    lines = (template % f".Values.{key}").replace("{{ with", "\n  {{ with")
    if key == "login":
        lines = "imagePullSecrets:\n  - name: {{ quote .Values.login }}"

    loaded = release(chart({"templates/pod.yaml": pod(lines)}, values))

    assert keys_set(loaded) == {key: value}
    assert secret_names(pod_spec(loaded.charts[0].render()[0])) == ("regcred",)


def test_keys_of_different_shapes_are_told_apart_though_one_breaks_the_rendering(
    chart, pod, release
):
    joined = 'imagePullSecrets: [{name: {{ first .Values.b.pullSecrets | default "" | trim }} }]'
    files = {
        "templates/a.yaml": pod("{{ with .Values.a }}" + AS_IT_IS % ".pullSecrets" + "{{ end }}"),
        "templates/b.yaml": pod(joined, "b"),
    }

    loaded = release(chart(files, "a: {image: x}\nb: {pullSecrets: []}\nunusedPullSecrets: []"))

    assert keys_set(loaded) == {"a.pullSecrets": OBJECTS, "b.pullSecrets": ["regcred"]}


def test_a_subcharts_key_is_found_under_its_alias(chart, pod, release):
    described = "apiVersion: v2\nname: %s\nversion: 1.0.0\n"
    files = {
        "Chart.yaml": described % "app"
        + "dependencies: [{name: db, alias: store, version: 1.0.0}]",
        "charts/db/Chart.yaml": described % "db",
        "charts/db/templates/pod.yaml": pod(AS_IT_IS % ".Values.pullSecrets"),
    }
    folder = chart(files)

    loaded = release(folder)

    assert keys_set(loaded) == {"store.pullSecrets": OBJECTS}
    assert loaded.charts[0].render()[0].origin.file == folder / "charts/db/templates/pod.yaml"


def test_a_crd_decides_the_shape_that_its_resource_gets(chart, pod, release):
    field = {"pullSecrets": {"type": "array", "items": {"type": "string"}}}
    version = {"name": "v1", "schema": {"openAPIV3Schema": {"properties": field}}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "spec": {"group": "a.io", "names": {"kind": "A"}, "versions": [version]},
    }
    resource = "apiVersion: a.io/v1\nkind: A\npullSecrets: {{ toJson .Values.pullSecrets }}"
    files = {"crds/a.yaml": json.dumps(definition), "templates/a.yaml": resource}

    loaded = release(chart(files | {"templates/pod.yaml": pod()}, "pullSecrets: []"))

    assert keys_set(loaded) == {"pullSecrets": ["regcred"]}


def test_a_key_that_only_an_upgrade_uses_is_found(chart, pod, release):
    late = "{{ if .Release.IsUpgrade }}\n" + pod(AS_IT_IS % ".Values.pullSecrets") + "{{ end }}"

    loaded = release(chart({"templates/late.yaml": late, "templates/pod.yaml": pod()}))

    assert keys_set(loaded) == {"pullSecrets": OBJECTS}


@pytest.fixture
def two_keys(chart, pod):
    pods = {f"templates/{n}.yaml": pod(AS_IT_IS % f".Values.{n}.pullSecrets", n) for n in "ab"}
    return chart(pods, "a: {pullSecrets: []}\nb: {pullSecrets: [{name: regcred}]}")


def test_nothing_is_set_if_the_users_values_mention_the_secret(two_keys, release):
    assert keys_set(release(two_keys, "--set=a.pullSecrets[0].name=regcred")) == {}


def test_secret_key_sets_that_key_alone(two_keys, release):
    loaded = release(two_keys, "--secret-key=a.pullSecrets", "--secret=mine")

    assert keys_set(loaded) == {"a.pullSecrets": [{"name": "mine"}]}


def test_a_secret_key_that_does_nothing_is_refused(two_keys, release):
    with pytest.raises(UsageError, match=r"keys are a\.pullSecrets, b\.pullSecrets"):
        release(two_keys, "--secret-key=imagePullSecrets")


def test_a_rotation_renames_the_secret_in_the_values_and_the_defaults(two_keys, release):
    loaded = release(two_keys, "--set=a.pullSecrets[0].name=regcred")

    rotated = loaded.rotated().upgrade(loaded.install()).resources

    assert [secret_names(pod_spec(each)) for each in rotated] == [("regcred-rotated",)] * 2


def test_no_key_displaces_a_secret_that_the_chart_defines(chart, pod, release):
    files = {
        "templates/pod.yaml": pod(
            'imagePullSecrets: [name: {{ .Values.pullSecret | default "own" }}]'
        ),
        "templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: own}",
    }

    assert keys_set(release(chart(files, "pullSecret: ''"))) == {}
