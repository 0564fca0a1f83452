"""Objects that the API server refuses or prunes, and some that look as if it would."""

import pytest

from support.objects import (
    account,
    definition,
    deployment,
    job,
    named,
    pod,
    resource,
    secret,
    stream,
)

GOOD = {"secrets": ["regcred"]}
STRING = {"type": "string"}
ENFORCING = {"kubernetes.io/enforce-mountable-secrets": "true"}


def edited(body, path, value):
    *parents, last = path.split(".")
    holder = body
    for key in parents:
        holder = holder[int(key)] if isinstance(holder, list) else holder.setdefault(key, {})
    holder[last] = value
    return body


def changed(name, path, value):
    return edited(deployment(name, **GOOD), path, value)


def box(name, **spec):
    return resource("example.com/v1", "Box", name, spec={"size": 1, **spec})


CONTAINER = "spec.template.spec.containers.0"
BOX = definition(
    "Box",
    {
        "size": {"type": "integer"},
        "colour": STRING | {"enum": ["red"], "default": "red"},
        "port": {"x-kubernetes-int-or-string": True},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
        "closed": {"type": "object"},
        "byName": {
            "type": "object",
            "additionalProperties": {"type": "object", "properties": {"image": STRING}},
        },
        "pullSecrets": {"type": "array", "items": STRING},
        "anyKey": {"type": "object", "additionalProperties": True},
        "freeItems": {
            "type": "array",
            "x-kubernetes-preserve-unknown-fields": True,
            "items": {"type": "object"},
        },
    },
    required=["size", "colour"],
)
REJECTED = [
    changed("number-in-env", f"{CONTAINER}.env", [{"name": "A", "value": 1}]),
    changed("string-replicas", "spec.replicas", "2"),
    changed("number-label", "metadata.labels.version", 1.5),
    changed("plus-in-label", "metadata.labels.version", "1+2"),
    changed("no-selector", "spec.selector", None),
    changed("other-selector", "spec.selector", {"matchLabels": {"app": "y"}}),
    changed("one-secret", "spec.template.spec.imagePullSecrets", {"name": "regcred"}),
    changed("number-secret", "spec.template.spec.imagePullSecrets", named(0)),
    changed("no-containers", "spec.template.spec.containers", []),
    changed("container-name", f"{CONTAINER}.name", "Main"),
    changed("policy", f"{CONTAINER}.imagePullPolicy", "always"),
    changed("mount", f"{CONTAINER}.volumeMounts", [{"name": "absent", "mountPath": "/a"}]),
    changed("Upper", "spec.replicas", 1),
    job("restarts", restartPolicy=None, **GOOD),
    job("j" * 64, **GOOD),
    pod("no-account", account="absent", **GOOD),
    pod("unlisted", account="enforcing", **GOOD),
    pod("slash", namespace="a/b"),
    secret("no-config") | {"stringData": {"config.json": "{}"}},
    secret("not-json") | {"stringData": {".dockerconfigjson": "robot:example-only"}},
    secret("bad-key") | {"type": "Opaque", "stringData": {"a b": ""}},
    resource("policy/v1beta1", "PodDisruptionBudget", "gone"),
    resource("example.com/v2", "Box", "other-version"),
    resource(
        "rbac.authorization.k8s.io/v1",
        "ClusterRoleBinding",
        "no-namespace",
        roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"},
        subjects=[{"kind": "ServiceAccount", "name": "default"}],
    ),
    box("objects-for-names", pullSecrets=named("regcred")),
    box("null-item", pullSecrets=[None]),
    account("label-key") | {"metadata": {"name": "label-key", "labels": {"a b": "c"}}},
    secret("dots") | {"type": "Opaque", "stringData": {"..": ""}},
    box("no-size", size=None),
    box("blue", colour="blue"),
]
PRUNED = [
    changed("misspelt", "spec.template.spec.imagePullSecret", named("regcred")),
    changed("too-high", "spec.imagePullSecrets", named("regcred")),
    changed("letter-case", "spec.Replicas", 1),
    changed("in-metadata", "metadata.owner", "me"),
    box("closed", closed={"a": 1}),
    box("any-key", anyKey={"a": {"b": 1}}),
    box("in-a-list", workers=[{"imagePullSecrets": ["regcred"]}]),
    box("by-name", byName={"a": {"imagePullSecrets": []}}),
]
SOUND = [
    changed("quantity", f"{CONTAINER}.resources", {"limits": {"cpu": 1, "memory": "1Gi"}}),
    changed("port", f"{CONTAINER}.livenessProbe", {"tcpSocket": {"port": 80}}),
    changed("null", f"{CONTAINER}.env", None),
    changed(
        "expressions",
        "spec.selector",
        {"matchExpressions": [{"key": "app", "operator": "In", "values": ["x"]}]},
    ),
    account("enforcing", "own", annotations=ENFORCING),
    box("free", free={"a": {"b": [1]}}, port="http", anyKey={"a": 1}, freeItems=[{"a": 1}]),
    account("lax", "own", annotations=dict.fromkeys(ENFORCING, "tRue")),
    pod("lax", account="lax", **GOOD),
    secret("own"),
    BOX,
]


@pytest.fixture(scope="module")
def checked(check):
    return check("-", "--as-is", "--secret=regcred", stdin=stream(*REJECTED, *PRUNED, *SOUND))


def name_of(body):
    return f"{body['kind']}/{body['metadata']['name']}"


@pytest.mark.parametrize(
    ("body", "codes"),
    [
        pytest.param(body, codes, id=name_of(body)[:40])
        for group, codes in ((REJECTED, {"rejected"}), (PRUNED, {"unknown-field"}), (SOUND, set()))
        for body in group
    ],
)
def test_each_object_gets_its_answer(checked, body, codes):
    assert {code for name, code in checked.codes() if name == name_of(body)} == codes


def test_only_a_dropped_pull_secret_is_an_error(checked):
    pruned = [each for each in checked.findings if each["code"] == "unknown-field"]

    errors = {each["name"] for each in pruned if each["severity"] == "error"}

    assert errors == {"misspelt", "too-high", "by-name", "in-a-list"}
