"""A release that Flux deploys gets the secrets that controllers make of its parent's objects."""

from support.objects import DOCKER_CONFIG_JSON, deployment, resource, stream, write_files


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
