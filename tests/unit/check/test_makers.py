"""Variations on what controllers make and copy. Each pod lists the secret "pull"."""

import pytest

from kindpull._objects.json_templates import is_never_json, registries_in
from support.checking import predict
from support.gitops import kustomization, repository
from support.objects import (
    DOCKER_CONFIG_JSON,
    account,
    login,
    pod,
    resource,
    secret,
    stream,
    write_files,
)

KEY = ".dockerconfigjson"
REFLECTOR, REPLICATOR = "reflector.v1.k8s.emberstack.com", "replicator.v1.mittwald.de"
ALLOWED = {f"{REFLECTOR}/reflection-allowed": "true"}
PUSHED = {f"{REPLICATOR}/replicate-to": "prod"}
OFFERED = {
    f"{REPLICATOR}/replication-allowed": "true",
    f"{REPLICATOR}/replication-allowed-namespaces": "prod",
}
EMPTY = secret("pull", {})
REFLECTION = secret("pull", {}, annotations={f"{REFLECTOR}/reflects": "infra/pull"})
NO_COMMA = '{"auths":{"r.example":{"username":"{{ .user }}" "password":"{{ .word }}"}}}'


def sealed(name="pull", scope=None, **sealed_for):
    annotations = {f"sealedsecrets.bitnami.com/{scope}": "true"} if scope else None
    metadata = {key.removeprefix("for_"): value for key, value in sealed_for.items()}
    template = {"type": DOCKER_CONFIG_JSON, "metadata": metadata}
    spec = {"encryptedData": {KEY: "AgB"}, "template": template}
    return resource("bitnami.com/v1alpha1", "SealedSecret", name, None, annotations, spec=spec)


def external(namespace=None, key=KEY, template=None, **target):
    target["template"] = {"type": DOCKER_CONFIG_JSON} | (template or {})
    spec = {"target": target, "data": [{"secretKey": key}]}
    return resource("external-secrets.io/v1", "ExternalSecret", "pull", namespace, spec=spec)


def opaque_source(key):
    return external("infra", key, {"type": "Opaque", "metadata": {"annotations": ALLOWED}})


def vault(**destination):
    spec = {"destination": {"name": "pull", "type": DOCKER_CONFIG_JSON, **destination}}
    return resource("secrets.hashicorp.com/v1beta1", "VaultStaticSecret", "v", spec=spec)


def checked(*objects):
    return predict("-", "-n", "prod", stdin=stream(*objects, pod("api", secrets=["pull"])))


@pytest.mark.parametrize(
    "template",
    [
        NO_COMMA,
        '{"auths": {"r.example": {"auth": "{{ printf "%s:%s" .a .b | b64enc }}"}}',
        '{"auths": {"r.example": {"auth": "{{ .a }}",}}}',
        "{'auths': {}}",
        '{{- $a := .b -}}{{/* "why" */}}{"auths": {"{{ $a }}": {}} {}}',
        '["{{ .a }}"]',
    ],
)
def test_a_template_can_never_be_json(template):
    assert is_never_json(template)


@pytest.mark.parametrize(
    "template",
    [
        "{{ .config | toString }}",
        "${CONFIG}",
        '{"auths":{"a":{"auth":"{{ printf "%s}}:\\"%s" .a `"` | b64enc }}"}}}',
        '{"auths":{"a":{"username":{{ .a | toJson }}{{ .comma }}"password":"b"}}}',
        '{"auths":{ {{- range $i, $e := .a }}{{ if $i }},{{ end }}"{{ $e }}":{}{{ end -}} }}',
        '{"auths":{"a{{ if .b }}":{},"c{{ else }}"{{ end }}":{}}}',
        '{"auths":{"a":{"auth":"\n  {{- .a\n | b64enc -}}\n"}}}',
        '{"auths":{"a":{"auth":"\\{{ .a }}\\u{{ .b }}"}}}',
        '{{ $a := printf "%s" .b }}\n{"auths":{"a\\"":{"auth":"{{ $a }}"}}}',
        '{{ "{" }}"auths":{}}',
    ],
)
def test_a_template_may_be_json(template):
    assert not is_never_json(template)


@pytest.mark.parametrize(
    ("template", "registries"),
    [
        ('{"auths":{"a":{"username":{{ .a | toJson }}},"b":{}}}', ["a", "b"]),
        ('{"auths":{"a":{},"{{ .b }}.example":{}}}', []),
        ('{"auths":{"a":{}{{ if .b }},"b":{}{{ end }}}}', []),
        ('{"auths":{{ .all }}}', []),
    ],
)
def test_registries_count_only_if_all_are_spelt_out(template, registries):
    assert registries_in(template) == registries


@pytest.mark.parametrize(
    "objects",
    [
        [sealed(for_name="pull", for_namespace="prod")],
        [sealed(scope="namespace-wide", for_name="old", for_namespace="prod")],
        [sealed(scope="cluster-wide", for_name="old", for_namespace="staging")],
        [vault(), EMPTY],
        [vault(create=True, overwrite=True), EMPTY],
        [vault(create=True, transformation={"templates": {"other": {"text": "a"}}})],
        [opaque_source(KEY), REFLECTION],
        [secret("pull", namespace="infra", annotations=PUSHED), EMPTY],
        [
            secret("pull", type="Opaque", namespace="infra", annotations=OFFERED),
            secret("pull", {}, annotations={f"{REPLICATOR}/replicate-from": "infra/pull"}),
        ],
    ],
)
def test_the_secret_works(objects):
    assert checked(*objects).code == 0


@pytest.mark.parametrize(
    ("maker", "why", "fix"),
    [
        (sealed(for_namespace="staging"), 'for the namespace "staging"', "Seal it again"),
        (sealed(scope="namespace-wide", for_namespace="a"), 'namespace "a"', "Seal it again"),
        (sealed(for_name="old"), 'for the name "old"', "Seal it again"),
        (sealed("prod-pull", for_name="pull"), 'under "prod-pull"', "Seal it again"),
        (external(template={"data": {KEY: NO_COMMA}}), "never gives a JSON object", "commas"),
        (external(key="config"), f"gives no key {KEY}", f"under the key {KEY}"),
        (external(creationPolicy="None"), "is None", "to Owner"),
        (external(creationPolicy="Merge"), "is Merge", "define the Secret"),
        (external(name="other"), 'names its Secret "other"', 'make "pull"'),
        (vault(create=False), "without destination.create", "to true"),
        (
            vault(create=True, transformation={"templates": {KEY: {"text": NO_COMMA}}}),
            "never gives a JSON object",
            "commas",
        ),
        (
            vault(create=True, transformation={"templates": {"a": {}}, "excludes": [".*"]}),
            f"gives no key {KEY}",
            f"under the key {KEY}",
        ),
        (
            resource(
                "external-secrets.io/v1",
                "ClusterExternalSecret",
                "pull",
                spec={"externalSecretSpec": external()["spec"], "namespaces": ["staging"]},
            ),
            'does not select the namespace "prod"',
            'List "prod"',
        ),
    ],
)
def test_a_denial_says_what_stops_the_maker(maker, why, fix):
    finding = checked(maker, secret("pull", namespace="dev")).finding("Pod/api", "secret-not-found")

    assert why in finding["message"]
    assert fix in finding["fix"]


@pytest.mark.parametrize(
    "objects",
    [
        [vault(create=True, type=None)],
        [vault(create=True), EMPTY],
        [vault(), EMPTY | {"type": "Opaque"}],
        [opaque_source("config"), REFLECTION],
        [external("infra", template={"data": {KEY: NO_COMMA}}), REFLECTION],
        [
            secret("pull", type="Opaque", namespace="infra", annotations=ALLOWED)
            | {"stringData": {"config": "ENC[...]"}, "sops": {}},
            REFLECTION,
        ],
        [secret("pull", namespace="infra", annotations=ALLOWED), REFLECTION | {"type": "Opaque"}],
        [
            secret("pull", {"a.example": login()}, namespace="infra", annotations=PUSHED),
            secret("pull"),
        ],
    ],
)
def test_the_secret_is_there_and_unusable(objects):
    assert checked(*objects).codes() == {("Pod/api", "secret-unusable")}


@pytest.mark.parametrize("is_apart", [False, True], ids=["together", "in another release"])
@pytest.mark.parametrize(
    ("annotations", "own", "code"),
    [
        (PUSHED, None, 0),
        (PUSHED, {}, 0),
        (OFFERED, {f"{REPLICATOR}/replicate-from": "infra/app"}, 0),
        ({}, {f"{REPLICATOR}/replicate-from": "infra/app"}, 1),
        ({f"{REPLICATOR}/replicate-to": "staging"}, {}, 1),
        (ALLOWED | {f"{REFLECTOR}/reflection-auto-enabled": "true"}, {}, 1),
    ],
)
def test_only_the_replicator_copies_an_account(tmp_path, is_apart, annotations, own, code):
    source = [account("app", "pull", namespace="infra", annotations=annotations)]
    apps = [secret("pull", namespace="prod"), pod("api", namespace="prod", account="app")]
    apps += [] if own is None else [account("app", namespace="prod", annotations=own)]
    files = {
        "cluster/a.yaml": stream(kustomization("apps", "./apps"), kustomization("i", "./i")),
        "apps/a.yaml": stream(*apps, *([] if is_apart else source)),
        "i/a.yaml": stream(account("idle"), *(source if is_apart else [])),
    }

    assert predict("cluster", cwd=write_files(repository(tmp_path), files)).code == code
