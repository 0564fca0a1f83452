"""A release gets what its controller would apply, and the secrets of the releases around it."""

from support.gitops import MINE, application, helm_release, in_wave, repository
from support.objects import (
    DOCKER_CONFIG_JSON,
    deployment,
    hook,
    job,
    login,
    named,
    resource,
    secret,
    stream,
    write_files,
)


def external(name, **template):
    made = {"target": {"template": template}, "dataFrom": [{"extract": {"key": "a"}}]}
    spec = {"externalSecretSpec": made, "namespaces": ["deployed"]}
    return resource("external-secrets.io/v1", "ClusterExternalSecret", name, spec=spec)


def test_the_typed_one_pulls_and_the_opaque_one_does_not(check, tmp_path):
    spec = {"path": "./apps", "sourceRef": {"kind": "GitRepository", "name": "platform"}}
    apps = resource("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", spec=spec)
    pods = (deployment(name, secrets=[name], namespace="deployed") for name in ("typed", "regcred"))
    files = {
        "flux/a.yaml": stream(
            external("typed", type=DOCKER_CONFIG_JSON), external("regcred"), apps
        ),
        "apps/a.yaml": stream(*pods),
    }

    checked = check("flux", cwd=write_files(tmp_path, files))

    assert checked.workloads["Deployment/typed"]["status"] == "ok"
    assert checked.by_release() == {("release/apps", "Deployment/regcred", "secret-unusable")}


def test_a_reflected_secret_has_only_the_logins_of_its_source_in_a_dependency(check, tmp_path):
    prefix = "reflector.v1.k8s.emberstack.com"
    allowed = {f"{prefix}/reflection-allowed": "true"}
    source = secret("source", {"r.example": login()}, namespace="lender", annotations=allowed)
    app = (
        secret("copy", {}, annotations={f"{prefix}/reflects": "lender/source"}),
        deployment("covered", secrets=["copy"]),
        deployment("other", "other.example/app:1", secrets=["copy"]),
    )
    write_files(tmp_path, {"base.yaml": stream(source), "app.yaml": stream(*app)})

    checked = check("app.yaml", "--with=base.yaml", cwd=tmp_path)

    assert checked.workloads["Deployment/covered"]["status"] == "ok"
    assert checked.codes() == {("Deployment/other", "secret-unusable")}


def test_an_application_gets_its_siblings_secrets_and_the_accounts_of_earlier_waves(
    check, tmp_path
):
    lending = resource("v1", "ServiceAccount", "default", "shop", imagePullSecrets=named("good"))
    unfit = secret("mine", {"other.example": login()}, namespace="shop")
    files = {
        "argo/a.yaml": stream(
            in_wave("0", "keys", "keys"),
            application(helm={"valuesObject": MINE}),
            in_wave("1", "later", "apps"),
        ),
        "keys/a.yaml": stream(lending, secret("good", namespace="shop"), unfit),
        "apps/a.yaml": stream(deployment("later", namespace="shop")),
    }

    checked = check("argo", cwd=write_files(repository(tmp_path), files))

    assert checked.workloads["Deployment/later"]["status"] == "ok"
    assert checked.by_release() == {("release/shop", "Deployment/shop", "secret-unusable")}


def test_a_chart_has_lookup_and_hooks_as_its_controller_gives_them(check, tmp_path):
    def pair(name, **of_secret):
        return stream(secret(name, **of_secret), deployment(name, secrets=[name]))

    copy = '{{ if lookup "v1" "Secret" "lender" "source" }}\n' + stream(secret("copy"))
    without_hooks = helm_release("no-hooks", install={"disableHooks": True}, targetNamespace="own")
    holders = application(), helm_release("flux", test={"enable": True}), without_hooks
    files = {
        "cluster/a.yaml": stream(*holders, secret("source", namespace="lender")),
        "charts/shop/templates/api.yaml": stream(deployment("copy", secrets=["copy"])),
        "charts/shop/templates/copy.yaml": copy + "{{ end }}",
        "charts/shop/templates/hook.yaml": pair("hook", annotations=hook("pre-install")),
        "charts/shop/templates/test.yaml": stream(
            job("test", "r.example/t:1", annotations=hook("test"))
        ),
    }

    checked = check("cluster", cwd=write_files(repository(tmp_path), files))

    assert checked.by_release() == {
        ("release/shop", "Deployment/copy", "secret-not-found"),
        ("release/flux", "Job/test", "no-pull-secret"),
        ("release/no-hooks", "Deployment/hook", "secret-not-found"),
    }
