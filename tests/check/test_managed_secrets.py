"""Secrets that controllers make. Each pod is named after the one that it lists."""

import pytest

from support.checking import predict
from support.objects import DOCKER_CONFIG_JSON, account, login, pod, resource, secret, stream

TYPED = {"template": {"type": DOCKER_CONFIG_JSON}}
DATA = [{"secretKey": ".dockerconfigjson", "remoteRef": {"key": "registry"}}]
REFLECTOR, REPLICATOR = "reflector.v1.k8s.emberstack.com", "replicator.v1.mittwald.de"
ALLOWED = {f"{REFLECTOR}/reflection-allowed": "true"}
AUTOMATIC = ALLOWED | {f"{REFLECTOR}/reflection-auto-enabled": "true"}


def external(name, namespace=None, data=DATA, **target):
    spec = {"target": target, "data": data}
    return resource("external-secrets.io/v1", "ExternalSecret", name, namespace, spec=spec)


def templated(name, host):
    config = '{"auths": {"HOST": {"auth": "{{ printf "%s:%s" .user .word | b64enc }}"}}}'
    data = {".dockerconfigjson": config.replace("HOST", host)}
    return external(name, template={"type": DOCKER_CONFIG_JSON, "data": data})


def sealed(name, namespace=None, **template):
    spec = {"encryptedData": {".dockerconfigjson": "AgB"}, "template": template}
    return resource("bitnami.com/v1alpha1", "SealedSecret", name, namespace, spec=spec)


def vault(name, **destination):
    spec = {"destination": {"name": name, "type": DOCKER_CONFIG_JSON, **destination}}
    return resource(
        "secrets.hashicorp.com/v1beta1", "VaultStaticSecret", "from-vault-" + name, spec=spec
    )


def source(name, annotations, auths=None):
    return secret(name, auths, namespace="infra", annotations=annotations)


def stub(name, annotation):
    return secret(name, {}, annotations={annotation: f"infra/{name}"})


CASES = {
    "external": ([external("external", **TYPED)], None),
    "target": (
        [
            external("other-name", **TYPED)
            | {"spec": {"target": {"name": "target", **TYPED}, "data": DATA}}
        ],
        None,
    ),
    "regcred": ([external("regcred")], "secret-unusable"),
    "next-door": ([external("next-door", "infra", **TYPED)], "secret-not-found"),
    "merged": ([external("merged", creationPolicy="Merge", **TYPED)], "secret-not-found"),
    "merged-into": (
        [external("merged-into", creationPolicy="Merge"), secret("merged-into", {})],
        None,
    ),
    "wrong-key": (
        [external("wrong-key", data=[{"secretKey": "config"}], **TYPED)],
        "secret-not-found",
    ),
    "spelt-out": ([templated("spelt-out", "a.example")], "secret-unusable"),
    "templated": ([templated("templated", "{{ .host }}")], None),
    "everywhere": (
        [
            resource(
                "external-secrets.io/v1",
                "ClusterExternalSecret",
                "everywhere",
                spec={
                    "namespaceSelectors": [{"matchLabels": {"team": "a"}}],
                    "externalSecretSpec": {"target": TYPED, "dataFrom": [{}]},
                },
            )
        ],
        None,
    ),
    "sealed": ([sealed("sealed", type=DOCKER_CONFIG_JSON)], None),
    "sealed-moved": (
        [sealed("sealed-moved", type=DOCKER_CONFIG_JSON, metadata={"namespace": "staging"})],
        "secret-not-found",
    ),
    "never-json": ([templated("never-json", 'r.example" "')], "secret-not-found"),
    "vault": ([vault("vault", create=True)], None),
    "vault-idle": ([vault("vault-idle")], "secret-not-found"),
    "opaque-source": (
        [
            stub("opaque-source", f"{REFLECTOR}/reflects"),
            source("opaque-source", ALLOWED) | {"type": "Opaque"},
        ],
        None,
    ),
    "empty-selector": (
        [source("empty-selector", {f"{REPLICATOR}/replicate-to-matching": ""})],
        None,
    ),
    "sealed-opaque": ([sealed("sealed-opaque")], "secret-unusable"),
    "sealed-copied": (
        [
            sealed(
                "sealed-copied",
                "infra",
                type=DOCKER_CONFIG_JSON,
                metadata={"annotations": AUTOMATIC},
            )
        ],
        None,
    ),
    "sops": (
        [secret("sops") | {"stringData": {".dockerconfigjson": "ENC[...]"}, "sops": {}}],
        None,
    ),
    "sops-key": (
        [secret("sops-key") | {"stringData": {"config.json": "ENC[...]"}, "sops": {}}],
        "secret-not-found",
    ),
    "sops-source": (
        [
            stub("sops-source", f"{REFLECTOR}/reflects"),
            source("sops-source", ALLOWED)
            | {"stringData": {".dockerconfigjson": "ENC[...]"}, "sops": {}},
        ],
        None,
    ),
    "reflected": ([stub("reflected", f"{REFLECTOR}/reflects")], None),
    "replicated": ([stub("replicated", f"{REPLICATOR}/replicate-from")], None),
    "allowed": ([stub("allowed", f"{REFLECTOR}/reflects"), source("allowed", ALLOWED)], None),
    "forbidden": (
        [stub("forbidden", f"{REPLICATOR}/replicate-from"), source("forbidden", {})],
        "secret-unusable",
    ),
    "missed": (
        [
            secret("missed", {}, annotations={f"{REFLECTOR}/reflects": "keys/missed"}),
            secret("misspelt", namespace="keys", annotations=ALLOWED),
        ],
        "secret-unusable",
    ),
    "automatic": ([source("automatic", AUTOMATIC)], None),
    "for-others": (
        [source("for-others", AUTOMATIC | {f"{REFLECTOR}/reflection-auto-namespaces": "man,b"})],
        "secret-not-found",
    ),
    "pushed": ([source("pushed", {f"{REPLICATOR}/replicate-to": "a, man.*"})], None),
    "selected": (
        [source("selected", {f"{REPLICATOR}/replicate-to-matching": "team in (a),!b"})],
        None,
    ),
    "unselected": (
        [source("unselected", {f"{REPLICATOR}/replicate-to-matching": "team!=a"})],
        "secret-not-found",
    ),
    "other-host": ([source("other-host", AUTOMATIC, {"a.example": login()})], "secret-unusable"),
}


@pytest.fixture(scope="module")
def checked(check):
    objects = [resource("v1", "Namespace", "managed", labels={"team": "a"})]
    objects += [account("idle", "absent"), account("provided", "external")]
    pushed = {f"{REPLICATOR}/replicate-to": "borrowing"}
    objects += [account("default", "lent", namespace="infra", annotations=pushed)]
    objects += [source("lent", pushed), pod("lent", namespace="borrowing")]
    for name, (own, _) in CASES.items():
        objects += [*own, pod(name, f"r.example/{name}:1", secrets=[name])]
    return check("-", "-n", "managed", stdin=stream(*objects))


@pytest.mark.parametrize("name", CASES)
def test_each_pod_gets_its_answer(checked, name):
    codes = [code for label, code in checked.codes() if label == f"Pod/{name}"]

    assert codes == list(filter(None, [CASES[name][1]]))


def test_a_replicated_account_lends_its_secrets(checked):
    assert checked.workloads["Pod/lent"]["status"] == "ok"


def test_the_report_says_what_was_assumed_and_who_makes_a_secret_opaque(checked):
    assert "content is assumed" in checked.notes
    assert "managed/reflected: a copy of infra/reflected, which the input lacks" in checked.notes
    assert "managed/target: ExternalSecret/other-name" in checked.notes
    assert "ExternalSecret/regcred" in checked.finding("Pod/regcred", "secret-unusable")["fix"]


def test_an_account_that_names_an_absent_secret_is_reported_though_no_pod_uses_it(checked):
    others = {each for each in checked.codes() if not each[0].startswith("Pod/")}

    assert others == {("ServiceAccount/idle", "dangling-secret"), ("Secret/sops-key", "rejected")}


@pytest.mark.parametrize(
    ("attempt", "hint"),
    [
        (external("regcred", data=[{"secretKey": "config"}], **TYPED), "ExternalSecret/regcred"),
        (external("regcred", "infra", **TYPED), 'It is in "infra"'),
        (secret("regcred", namespace="infra"), 'It is in "infra"'),
        (secret("release-regcred"), "does not exist"),
    ],
)
def test_a_secret_that_the_input_fails_to_make_is_not_assumed(attempt, hint):
    written = stream(attempt, pod("api", secrets=["regcred"]))

    assert hint in predict("-", stdin=written).finding("Pod/api", "secret-not-found")["message"]
    assert predict("-", "--secret=regcred", stdin=written).code == 0


def test_a_note_says_that_regcred_was_assumed():
    checked = predict("-", stdin=stream(pod("api", secrets=["regcred"])))

    assert (checked.code, "--as-is assumes none:\nregcred" in checked.notes) == (0, True)
