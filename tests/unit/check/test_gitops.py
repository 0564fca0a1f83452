"""Flux's and Argo CD's objects are followed into the repository, with their values."""

import pytest

from support.checking import predict
from support.gitops import (
    AS_TEXT,
    MINE,
    URL,
    application,
    helm_release,
    kustomization,
    repository,
)
from support.objects import (
    DOCKER_CONFIG_JSON,
    account,
    deployment,
    hook,
    login,
    project,
    resource,
    secret,
    stream,
    template,
    write_chart,
    write_files,
)


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path)


@pytest.fixture
def check(root):
    def checked(*objects):
        return predict("cluster", cwd=write_files(root, {"cluster/all.yaml": stream(*objects)}))

    return checked


@pytest.mark.parametrize("holder", [helm_release(), application()])
def test_values_that_name_no_secret_are_not_mended(check, holder):
    checked = check(holder)

    assert checked.by_release() == {("release/shop", "Deployment/shop", "no-pull-secret")}
    assert checked.workloads["Deployment/shop"]["namespace"] == "shop"


@pytest.mark.parametrize(
    "objects",
    [
        [helm_release(values=MINE)],
        [helm_release(chart={"valuesFiles": ["./envs/prod.yaml"]})],
        [
            helm_release(valuesFrom=[{"kind": "ConfigMap", "name": "v"}]),
            resource("v1", "ConfigMap", "v", "shop", data={"values.yaml": AS_TEXT}),
        ],
        [
            helm_release(
                valuesFrom=[
                    {"kind": "Secret", "name": "absent", "optional": True},
                    {
                        "kind": "Secret",
                        "name": "v",
                        "valuesKey": "k",
                        "targetPath": "imagePullSecrets[0].name",
                    },
                ]
            ),
            resource("v1", "Secret", "v", "shop", stringData={"k": "mine"}),
        ],
        [application(helm={"valuesObject": MINE, "values": "imagePullSecrets: []"})],
        [application(helm={"values": AS_TEXT})],
        [application(helm={"valueFiles": ["p.yaml"]})],
        [application(helm={"valueFiles": ["/envs/prod.yaml"]})],
        [application(helm={"parameters": [{"name": "imagePullSecrets[0].name", "value": "a"}]})],
        [application([{"repoURL": URL, "ref": "v"}], helm={"valueFiles": ["$v/envs/prod.yaml"]})],
    ],
)
def test_each_way_to_give_values_is_read(check, objects):
    checked = check(*objects)

    assert (checked.code, checked.workloads["Deployment/shop"]["status"]) == (0, "ok")


def test_the_release_has_the_name_that_its_controller_gives_it(check):
    checked = check(helm_release(targetNamespace="web"), helm_release("b", releaseName="own"))

    assert {(w["namespace"], w["name"]) for w in checked.report["workloads"]} == {
        ("web", "web-shop"),
        ("shop", "own"),
    }


@pytest.mark.parametrize(
    ("holder", "said"),
    [
        (helm_release(valuesFrom=[{"kind": "ConfigMap", "name": "v"}]), "not in the input"),
        (helm_release(chart={"sourceRef": {"kind": "HelmRepository", "name": "a"}}), ""),
        (kustomization("apps", "./absent"), ""),
        (application(repoURL="https://git.example/other/charts.git"), ""),
        (application(plugin={"name": "own"}), "plugin"),
        (application(helm={"valueFiles": ["../../../outside.yaml"]}), "outside the repository"),
    ],
)
def test_what_would_not_be_rendered_as_its_controller_does_stays_unchecked(check, holder, said):
    checked = check(holder)

    (finding,) = checked.findings
    assert (checked.code, finding["code"], checked.workloads) == (4, "image-not-checked", {})
    assert said in finding["message"]


def test_a_kustomization_sees_only_the_accounts_that_it_depends_on(check, root):
    infra = stream(secret("shared"), account("default", "shared"))
    write_files(root, {"infra/a.yaml": infra, "apps/a.yaml": stream(deployment("app"))})

    checked = check(
        kustomization("patient", "./apps", dependsOn=[{"name": "infra"}]),
        kustomization("infra", "./infra"),
        kustomization("hasty", "./apps"),
    )

    assert checked.by_release() == {("release/hasty", "Deployment/app", "no-pull-secret")}


def test_a_bootstrap_that_deploys_itself_ends(check):
    checked = check(kustomization("flux", "./cluster"), helm_release(values=MINE))

    assert (checked.code, list(checked.verdicts())) == (0, ["release", "release/shop"])


def test_where_the_repository_brings_a_pull_secret_another_name_is_a_mistake(check):
    assert check(helm_release(values=MINE), secret("mine", namespace="shop")).code == 0
    assert check(helm_release(values=MINE), secret("own", namespace="shop")).code == 1


def test_another_cluster_sees_nothing_of_this_one(check, root):
    write_files(root, {"apps/a.yaml": stream(deployment("app", secrets=["shared"]))})
    remote = application(path="apps")
    remote["spec"]["destination"]["server"] = "https://prod.example"

    checked = check(
        *(secret("shared", namespace=each) for each in ("default", "shop")),
        kustomization("here", "./apps"),
        kustomization("there", "./apps", kubeConfig={"secretRef": {"name": "prod"}}),
        remote,
    )

    assert {release for release, _, _ in checked.by_release()} == {"release/there", "release/shop"}


def test_each_clusters_folder_depends_on_its_own_namesake(root):
    files = {
        "apps/a.yaml": stream(deployment("app", secrets=["shared"])),
        "infra/staging/a.yaml": stream(secret("shared")),
        "infra/prod/a.yaml": stream(secret("other")),
    }
    for each in ("prod", "staging"):
        apps = kustomization("apps", "./apps", dependsOn=[{"name": "infra"}])
        files[f"clusters/{each}/a.yaml"] = stream(apps, kustomization("infra", f"./infra/{each}"))

    checked = predict("clusters", cwd=write_files(root, files))

    assert {release for release, _, _ in checked.by_release()} == {"release/apps@clusters/prod"}


def test_a_dependent_gets_no_secret_that_only_explore_switches_on(root):
    extra = template("extra", when=".Values.extra", secrets=["pull"])
    files = {"templates/a.yaml": extra.replace("---", f"{stream(secret('pull'))}---")}
    write_chart(root / "charts/infra", files, "extra: false")
    infra = helm_release("infra", chart={"chart": "./charts/infra"})
    web = helm_release(
        values={"imagePullSecrets": [{"name": "pull"}]}, dependsOn=[{"name": "infra"}]
    )
    write_files(root, {"cluster/all.yaml": stream(infra, web)})

    checked = predict("cluster", "--as-is", "--explore", cwd=root)

    assert checked.workloads["Deployment/extra"]["status"] == "ok"
    assert checked.by_release() == {("release/shop", "Deployment/shop", "secret-not-found")}


@pytest.mark.parametrize("lender", ["the parent", "a dependency"])
def test_a_variant_that_spoils_a_secret_checks_the_releases_that_see_it_again(root, lender):
    objects = [
        kustomization("apps", "./apps", dependsOn=[{"name": "infra"}]),
        kustomization("infra", "./infra/{{ .Values.host }}"),
    ]
    if lender == "the parent":
        objects[1] = secret("pull", {"{{ .Values.host }}": login()})
    write_chart(root / "parent", {"templates/a.yaml": stream(*objects)}, "host: r.example")
    files = {
        "apps/a.yaml": stream(deployment("app", secrets=["pull"])),
        "infra/r.example/a.yaml": stream(secret("pull")),
        "infra/other.example/a.yaml": stream(secret("pull", {"other.example": login()})),
        "parent/ci/a-values.yaml": "unused: true",
        "parent/ci/b-values.yaml": "host: other.example",
        "kindpull.toml": project({"name": "parent", "paths": ["parent"]}),
    }

    checked = predict(cwd=write_files(root, files))

    assert [(w["release"], w["variant"], w["status"]) for w in checked.report["workloads"]] == [
        ("parent/apps", "", "ok"),
        ("parent/apps", "ci/b-values.yaml", "denied"),
    ]
    assert "parent/apps with ci/a-values.yaml" not in checked.output


def test_the_baseline_keeps_the_entries_of_a_release_that_is_off_or_not_followed(root):
    text = f"{{{{- if .Values.shop }}}}\n{stream(helm_release())}{{{{- end }}}}\n"
    files = {"templates/a.yaml": text, "templates/b.yaml": template("b", keyed=True)}
    write_chart(root / "parent", files, "{shop: false, imagePullSecrets: []}")
    write = "parent", "--write-baseline=known.yaml"
    predict(*write, "--explore", cwd=root)

    assert "1 kept, 0 removed" in predict(*write, cwd=root).notes
    assert predict("parent", "--baseline=known.yaml", "--set=shop=true", cwd=root).code == 1

    unread = helm_release(valuesFrom=[{"kind": "Secret", "name": "absent"}])
    write_files(root, {"parent/templates/a.yaml": stream(unread)})

    assert "1 kept, 0 removed" in predict(*write, cwd=root).notes


def external(kind="ExternalSecret", **template):
    spec = {"target": {"template": template}, "dataFrom": [{"extract": {"key": "a"}}]}
    if kind != "ExternalSecret":
        spec = {"externalSecretSpec": spec, "namespaces": ["shop"]}
    return resource("external-secrets.io/v1", kind, "regcred", "shop", spec=spec)


def reflected(host):
    copied = {"replicator.v1.mittwald.de/replicate-to": "sh.*"}
    return secret("regcred", {host: login()}, namespace="infra", annotations=copied)


@pytest.mark.parametrize(
    "arguments",
    [["base.yaml", "app.yaml"], ["app.yaml", "--with=base.yaml"], ["--release=app"], ["flux"]],
)
@pytest.mark.parametrize(
    ("maker", "code"),
    [
        (external(type=DOCKER_CONFIG_JSON), None),
        (external(), "secret-unusable"),
        (external("ClusterExternalSecret", type=DOCKER_CONFIG_JSON), None),
        (external("ClusterExternalSecret"), "secret-unusable"),
        (secret("regcred", namespace="shop") | {"sops": {}}, None),
        (reflected("r.example"), None),
        (reflected("other.example"), "secret-unusable"),
    ],
)
def test_a_controllers_secret_counts_the_same_from_any_release(root, maker, code, arguments):
    app = stream(deployment("app", secrets=["regcred"], namespace="shop"))
    releases = {"name": "base", "paths": ["base.yaml"]}, {"name": "app", "paths": ["app.yaml"]}
    files = {
        "base.yaml": stream(maker),
        "app.yaml": app,
        "apps/a.yaml": app,
        "flux/a.yaml": stream(maker, kustomization("apps", "./apps")),
        "kindpull.toml": project(releases[0], releases[1] | {"needs": ["base"]}),
    }

    checked = predict(*arguments, "--as-is", cwd=write_files(root, files))

    assert checked.codes() == ({("Deployment/app", code)} if code else set())


@pytest.mark.parametrize(
    "spoilt",
    [
        secret("mine", namespace="shop") | {"type": "Opaque"},
        secret("mine", namespace="shop", annotations=hook("pre-install", delete="hook-succeeded")),
        resource("v1", "ConfigMap", "v", "shop", data={"values.yaml": "imagePullSecrets: []"}),
    ],
)
def test_whatever_a_variant_changes_reaches_the_releases_two_levels_down(root, spoilt):
    values = resource("v1", "ConfigMap", "v", "shop", data={"values.yaml": AS_TEXT})
    good = {"Secret": secret("mine", namespace="shop"), "ConfigMap": values}
    bad = good | {spoilt["kind"]: spoilt}
    text = (
        f"{stream(kustomization('apps', './apps'))}{{{{ if .Values.bad }}}}\n"
        f"{stream(*bad.values())}{{{{ else }}}}\n{stream(*good.values())}{{{{ end }}}}"
    )
    write_chart(root / "parent", {"templates/a.yaml": text, "ci/a-values.yaml": "bad: true"})
    files = {
        "apps/a.yaml": stream(helm_release(valuesFrom=[{"kind": "ConfigMap", "name": "v"}])),
        "kindpull.toml": project({"name": "parent", "paths": ["parent"]}),
    }

    checked = predict("--as-is", cwd=write_files(root, files))

    assert [w["status"] for w in checked.report["workloads"]] == ["ok", "denied"]


def test_a_switchs_entry_does_not_accept_a_namesake_that_has_it_on(root):
    files = {"templates/a.yaml": template("a", when=".Values.a")}
    write_chart(root / "charts/shop", files, "{a: false, imagePullSecrets: [{name: mine}]}")
    write_files(root, {"cluster/dev.yaml": stream(application())})
    predict("cluster", "--explore", "--write-baseline=known.yaml", cwd=root)
    write_files(root, {"cluster/prod.yaml": stream(application(helm={"values": "a: true"}))})

    assert predict("cluster", "--explore", "--baseline=known.yaml", cwd=root).code == 1


def test_a_release_that_needs_more_than_its_parents_switch_is_not_checked(root):
    write_files(root, {"charts/shop/templates/x.yaml": '# {{ required "a host" .Values.host }}'})
    text = f"{{{{- if .Values.shop }}}}\n{stream(helm_release())}{{{{- end }}}}\n"
    files = {"templates/a.yaml": text, "templates/b.yaml": template("b", keyed=True)}
    write_chart(root / "parent", files, "{shop: false, imagePullSecrets: []}")
    release = {"name": "parent", "paths": ["parent"], "variants": ["on.yaml"]}
    write_files(root, {"on.yaml": "shop: true", "kindpull.toml": project(release)})

    explored = predict("parent", "--explore", cwd=root)
    varied = predict(cwd=root, may_stop=True)

    assert (explored.code, varied.code) == (4, 4)
    assert "a host" in explored.finding("HelmRelease/shop", "image-not-checked")["message"]
    assert varied.finding("HelmRelease/shop", "image-not-checked")["variant"] == "on.yaml"
