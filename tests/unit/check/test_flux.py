"""Flux's transforms, variables, sources and dependencies."""

import json

import pytest

from kindpull._charts import remote
from kindpull._charts.remote import RemoteChart
from kindpull._sources import flux_charts
from kindpull._sources.flux_artifacts import generated
from kindpull._sources.flux_ignore import SourceFiles
from kindpull._sources.source import NotFollowed
from support.checking import predict
from support.gitops import DECRYPTING, MINE, URL, helm_release, kustomization, repository
from support.objects import (
    account,
    deployment,
    hook,
    job,
    login,
    pod,
    resource,
    secret,
    stream,
    write_files,
)

SOPS = {"sops": {"mac": "ENC[made-up]"}}
LISTS_MINE = [
    {"op": "add", "path": "/spec/template/spec/imagePullSecrets", "value": [{"name": "mine"}]}
]
PATCH = {"target": {"kind": "Deployment|Job"}, "patch": json.dumps(LISTS_MINE)}


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path / "repository")


@pytest.fixture
def check(root):
    def checked(objects, files, *flags):
        write_files(root, {"cluster/all.yaml": stream(*objects), **files})
        return predict("cluster", *flags, cwd=root)

    return checked


def source(kind, name, namespace="flux", **spec):
    return resource("source.toolkit.fluxcd.io/v1", kind, name, namespace, spec=spec)


def from_source(kind, name):
    return {"sourceRef": {"kind": kind, "name": name}}


def by_reference(name, kind):
    made = helm_release(name, chartRef={"kind": kind, "name": name}, values=MINE)
    del made["spec"]["chart"]
    return made


def statuses(checked):
    return {each["name"]: each["status"] for each in checked.report["workloads"]}


def said_of(checked):
    return {each["name"]: each["message"] for each in checked.findings}


def test_a_bootstrap_applies_each_transform_once_and_keeps_the_files(root):
    apps = kustomization(
        "apps",
        "./apps",
        targetNamespace="shop",
        namePrefix="a-",
        nameSuffix="-z",
        components=["../pull", "../absent"],
        ignoreMissingComponents=True,
        images=[{"name": "nginx", "newName": "r.example/nginx"}],
        patches=[PATCH | {"target": {"name": "api"}}],
    )
    settings = [{"kind": "ConfigMap", "name": "settings"}]
    bootstrap = kustomization(
        "flux",
        "./cluster",
        commonMetadata={"labels": {"team": "a"}},
        postBuild={"substituteFrom": settings},
    )
    files = {
        "cluster/sync/sync.yaml": stream(bootstrap),
        "cluster/sync/kustomization.yaml": "resources: [sync.yaml]",
        "cluster/apps.yaml": stream(apps).replace("./apps", "./${FOLDER}"),
        "cluster/settings.yaml": stream(
            resource("v1", "ConfigMap", "settings", "flux", data={"FOLDER": "apps"})
        ),
        "apps/api.yaml": "\ufeff" + stream(deployment("api")).replace("\n", "\r\n"),
        "apps/web/kustomization.yaml": "resources: [../../base/web.yaml]",
        "base/web.yaml": stream(deployment("web", "nginx:1")),
        "pull/kustomization.yaml": "{kind: Component, resources: [secret.yaml]}",
        "pull/secret.yaml": stream(secret("mine")),
    }
    before = sorted(write_files(root, files).rglob("*"))

    checked = predict("cluster", cwd=root)

    found = {
        (w["namespace"], w["name"], w["source"], w["status"]) for w in checked.report["workloads"]
    }
    assert found == {
        ("shop", "a-api-z", "apps/api.yaml", "ok"),
        ("shop", "a-web-z", "base/web.yaml", "denied"),
    }
    assert [name.count("flux") for name in checked.verdicts() if name.endswith("/apps")] == [1]
    assert sorted(root.rglob("*")) == before


def test_namesakes_from_one_base_are_named_for_their_own_kustomizations(check):
    files = {
        "base/kustomization.yaml": "resources: [a.yaml]",
        "base/a.yaml": stream(helm_release(values=MINE)),
    }
    for each in "ab":
        files[f"apps/{each}/kustomization.yaml"] = f"{{namespace: {each}, resources: [../../base]}}"

    checked = check([kustomization("apps", "./apps")], files)

    assert {"release/apps/shop@apps/a", "release/apps/shop@apps/b"} < set(checked.verdicts())


def test_an_unknown_variable_leaves_only_what_depends_on_it_unchecked(check, monkeypatch):
    monkeypatch.setenv("UNSET", "of-the-runner")
    hidden = {"HIDDEN": "ENC[made-up]"}
    sources = [
        resource("v1", "ConfigMap", "plain", "flux", data={"HOST": "r.example", "NAME": "wrong"}),
        resource("v1", "Secret", "open", "flux", stringData={"TAG": "7"}),
        resource("v1", "Secret", "shut", "flux", stringData=hidden) | SOPS,
    ]
    listed = [{"kind": each["kind"], "name": each["metadata"]["name"]} for each in sources]
    listed.append({"kind": "Secret", "name": "absent", "optional": True})
    scaled = deployment("scaled", secrets=["mine"])
    scaled["spec"]["replicas"] = "${UNSET}"
    whole = resource("v1", "Secret", "whole", data={".dockerconfigjson": "${CONFIG}"})
    objects = [
        secret("mine"),
        secret("encrypted")
        | {"stringData": {".dockerconfigjson": "ENC[made-up]"}, "data": {}}
        | SOPS,
        secret("any-host", {"${HIDDEN}": login()}),
        secret("any-login", {"r.example": login(password="${HIDDEN}")}),
        whole | {"type": "kubernetes.io/dockerconfigjson"},
        account("lending", "${UNSET}"),
        account("annotated", annotations={"role": "${UNSET}"}),
        pod("known", "${HOST}/${APP:=app}:${TAG}", secrets=["${NAME}"]),
        scaled,
        pod("by-login", secrets=["any-login"]),
        pod("by-sops", secrets=["encrypted"]),
        pod("forgetful", account="annotated", annotations={"host": "${HIDDEN}"}),
        pod("image", "${HIDDEN}/app:1", secrets=["mine"]),
        pod("secret", secrets=["${UNSET}"]),
        pod("account", account="${UNSET}"),
        pod("namespace", namespace="${UNSET}", secrets=["mine"]),
        pod("host", secrets=["any-host"]),
        pod("content", secrets=["whole"]),
        pod("lent", account="lending"),
        helm_release("chart", values={"imagePullSecrets": [{"name": "${HIDDEN}"}]}),
        kustomization("path", "./${UNSET}"),
    ]
    post_build = {"substitute": {"NAME": "mine"}, "substituteFrom": listed}
    apps = kustomization("apps", "./apps", postBuild=post_build, **DECRYPTING)

    checked = check([apps, *sources], {"apps/a.yaml": stream(*objects)})

    unknown = ["image", "secret", "account", "namespace", "host", "content", "lent", "chart"]
    assert statuses(checked) == {
        **dict.fromkeys(["known", "scaled", "by-login", "by-sops"], "ok"),
        **dict.fromkeys(unknown, "not-tested"),
        "forgetful": "denied",
    }
    assert checked.workloads["Pod/known"]["containers"][0]["image"] == "r.example/app:7"
    for name in (*unknown, "path"):
        assert "depends on unknown-variable-" in said_of(checked)[name]
    assert "rejected" not in {code for _, code in checked.codes()}
    assert "of-the-runner" not in checked.output


def test_a_default_is_unknown_if_a_source_of_variables_cannot_be_read(check):
    post_build = {"substituteFrom": [{"kind": "Secret", "name": "by-hand"}]}
    files = {"apps/a.yaml": stream(pod("a", "${IMAGE:=nginx}"), pod("b", "nginx"))}

    checked = check([kustomization("apps", "./apps", postBuild=post_build)], files)

    assert statuses(checked) == {"a": "not-tested", "b": "ok"}


def test_a_readable_copy_stands_for_an_encrypted_source_of_variables(check):
    def holding(value):
        return resource("v1", "Secret", "shut", "flux", stringData={"IMAGE": value})

    post_build = {"substituteFrom": [{"kind": "Secret", "name": "shut"}]}
    objects = [kustomization("apps", "./apps", postBuild=post_build), holding("ENC[a]") | SOPS]
    files = {"apps/a.yaml": stream(pod("a", "${IMAGE}")), "copy.yaml": stream(holding("nginx"))}

    assert statuses(check(objects, files, "--with=copy.yaml")) == {"a": "ok"}


def test_values_come_from_generated_and_encrypted_objects(check):
    one = {"kind": "Secret", "name": "shut", "valuesKey": "k"}
    releases = [
        helm_release("generated", valuesFrom=[{"kind": "ConfigMap", "name": "v"}]),
        helm_release("aside", values=MINE, valuesFrom=[one | {"targetPath": "password"}]),
        helm_release("named", valuesFrom=[one | {"targetPath": "imagePullSecrets[0].name"}]),
        helm_release("whole", valuesFrom=[one]),
        resource("v1", "Secret", "shut", "shop", stringData={"k": "ENC[made-up]"}) | SOPS,
    ]
    fields = [{"path": "spec/valuesFrom/name", "kind": "HelmRelease"}]
    generator = {"name": "v", "namespace": "shop", "files": ["values.yaml=../envs/prod.yaml"]}
    listed = {"resources": ["a.yaml"], "configMapGenerator": [generator], "configurations": ["c"]}
    files = {
        "apps/a.yaml": stream(*releases),
        "apps/c": json.dumps({"nameReference": [{"kind": "ConfigMap", "fieldSpecs": fields}]}),
        "apps/kustomization.yaml": json.dumps(listed),
    }

    checked = check([kustomization("apps", "./apps", **DECRYPTING)], files)

    assert statuses(checked) == {"generated": "ok", "aside": "ok", "named": "not-tested"}
    assert "cannot be read" in said_of(checked)["whole"]


def test_post_renderers_run_in_turn_and_reach_hooks_only_if_asked(check):
    moved = {"images": [{"name": "nginx", "newName": "r.example/nginx"}]}
    steps = [{"kustomize": {"patches": [PATCH]}}, {"kustomize": moved}]
    faulty = {"patch": json.dumps(deployment("absent"))}
    name = "{{ .Release.Name }}"
    others = job(f"{name}-hook", annotations=hook("post-install")), pod(f"{name}-pod", "nginx:1")
    releases = [
        helm_release("a", postRenderers=steps),
        helm_release("b", postRenderers=steps[:1], postRenderStrategy="combined"),
        helm_release("c", postRenderers=[{"kustomize": {"patches": [faulty]}}]),
    ]

    checked = check(releases, {"charts/shop/templates/b.yaml": stream(*others)})

    denied = dict.fromkeys(["a-hook", "a-pod"], "denied")
    assert statuses(checked) == dict.fromkeys(["a", "b", "b-hook", "b-pod"], "ok") | denied
    assert checked.workloads["Deployment/a"]["source"] == "templates/api.yaml"
    assert "post-renderer does not build" in said_of(checked)["c"]


def test_each_kind_of_source_asks_for_its_chart(check, root, monkeypatch):
    asked, chart = set(), root / "charts/shop"
    monkeypatch.setattr(flux_charts, "supply", lambda wanted, _: asked.add(wanted) or chart)
    other, oci = "https://git.example/acme/other", "oci://r.example/charts"
    of_http = {"chart": "a", "version": "1.x", **from_source("HelmRepository", "http")}
    objects = [
        source("HelmRepository", "http", "shop", url="https://charts.example"),
        source("HelmRepository", "oci", "shop", url=oci, type="oci"),
        source("GitRepository", "git", "shop", url=other, ref={"branch": "b", "tag": "v1"}),
        source("OCIRepository", "d", "shop", url=f"{oci}/d", ref={"tag": "1.0.0_b1"}),
        source("HelmChart", "e", "shop", **of_http | {"chart": "e"}),
        helm_release("a", of_http | {"valuesFiles": ["p.yaml"]}),
        helm_release("b", {"chart": "b", **from_source("HelmRepository", "oci")}, values=MINE),
        helm_release(
            "c",
            {
                "chart": "./x/c",
                "valuesFiles": ["x/c/p.yaml"],
                **from_source("GitRepository", "git"),
            },
        ),
        by_reference("d", "OCIRepository"),
        by_reference("e", "HelmChart"),
        by_reference("f", "OCIRepository"),
    ]

    checked = check(objects, {})

    assert asked == {
        RemoteChart("a", "1.x", "https://charts.example"),
        RemoteChart("b", "", oci),
        RemoteChart("c", "v1", other, "x/c"),
        RemoteChart("d", "1.0.0+b1", oci),
        RemoteChart("e", "1.x", "https://charts.example"),
    }
    assert statuses(checked) == dict.fromkeys("abcde", "ok")
    assert "which chart OCIRepository/f is" in said_of(checked)["f"]


def test_another_repository_is_built_from_its_checkout_and_may_be_included(
    check, root, monkeypatch
):
    monkeypatch.setattr(remote, "checkout", lambda *_: root / "far")
    included = [{"repository": {"name": "far"}, "fromPath": "apps", "toPath": "mixed/far"}]
    objects = [
        source("GitRepository", "far", url="https://git.example/acme/far"),
        source("GitRepository", "both", url=URL, include=included),
        kustomization("far", "./apps", **from_source("GitRepository", "far")),
        kustomization("both", "./mixed", namePrefix="in-", **from_source("GitRepository", "both")),
    ]
    files = {
        "far/apps/a.yaml": stream(pod("far")),
        "apps/a.yaml": stream(pod("near")),
        "mixed/a.yaml": stream(pod("own")),
    }

    assert set(statuses(check(objects, files))) == {"far", "in-far", "in-own"}


def test_an_artifact_is_traced_to_the_files_that_it_was_copied_from(root):
    merging = {"from": "@a/envs/prod.yaml", "to": "@artifact/shop/values.yaml", "strategy": "Merge"}
    artifacts = {
        "apps": [
            {"from": "@a/apps/base/**", "to": "@artifact/shared/"},
            {"from": "@a/apps/prod/**", "to": "@artifact/site/"},
        ],
        "plain": [{"from": "@a/charts/shop/**", "to": "@artifact/"}],
        "merged": [{"from": "@a/charts/shop/", "to": "@artifact/"}, merging],
    }
    spec = {
        "sources": [{"alias": "a", "kind": "GitRepository", "name": "platform"}],
        "artifacts": [{"name": name, "copy": copy} for name, copy in artifacts.items()],
    }
    releases = [by_reference(each, "ExternalArtifact") for each in ("plain", "merged")]
    for each in releases:
        each["spec"]["chartRef"]["namespace"], each["spec"]["values"] = "flux", {}
    objects = [
        resource(
            "source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "g", "flux", spec=spec
        ),
        kustomization("apps", "./site", **from_source("ExternalArtifact", "apps")),
    ]
    files = {
        "cluster/a.yaml": stream(*objects[1:], *releases),
        "elsewhere/a.yaml": stream(objects[0]),
        "apps/base/a.yaml": stream(pod("app")),
        "apps/prod/kustomization.yaml": "resources: [../shared/a.yaml]",
    }

    on_github = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(root)}

    checked = predict("cluster", cwd=write_files(root, files), env=on_github)

    assert statuses(checked) == {"app": "denied", "plain": "denied", "merged": "ok"}
    assert checked.workloads["Pod/app"]["source"] == "apps/base/a.yaml"
    assert "file=charts/shop/templates/api.yaml," in checked.output


@pytest.mark.parametrize(
    ("copy", "expected"),
    [
        ({"from": "@s/a/**", "to": "@artifact/t/"}, ["t/b/y.md", "t/x.yaml"]),
        ({"from": "@s/a/**", "to": "@artifact/", "exclude": ["*.md"]}, ["x.yaml"]),
        ({"from": "@s/a/", "to": "@artifact/", "exclude": ["b/**"]}, ["a/x.yaml"]),
        ({"from": "@s/a/*.yaml", "to": "@artifact/t/"}, ["t/a/x.yaml"]),
        ({"from": "@s/a/x.yaml", "to": "@artifact/t/"}, ["t/x.yaml"]),
        ({"from": "@s/a/x.yaml", "to": "@artifact/z.yaml"}, ["z.yaml"]),
        ({"from": "@s/a/x.yaml", "to": "@artifact/../z.yaml"}, "outside the artifact"),
        ({"from": "@s/../outside.yaml", "to": "@artifact/"}, "outside the repository"),
        ({"from": "@s/a/link.yaml", "to": "@artifact/"}, "outside the repository"),
        ({"from": "@s/absent/**", "to": "@artifact/"}, "finds nothing"),
        ({"from": "@s/a.tgz", "to": "@artifact/", "strategy": "Extract"}, "extracts"),
    ],
)
def test_an_artifact_generator_copies_as_cp_does(tmp_path, copy, expected):
    write_files(tmp_path, dict.fromkeys(["s/a/x.yaml", "s/a/b/y.md", "outside.yaml"], ""))
    (tmp_path / "s/a/link.yaml").symlink_to(tmp_path / "outside.yaml")
    files = SourceFiles(tmp_path / "s")

    if isinstance(expected, str):
        with pytest.raises(NotFollowed, match=expected):
            generated([copy], lambda *_: files)
    else:
        made = generated([copy], lambda *_: files).root
        assert sorted(str(f.relative_to(made)) for f in made.rglob("*.*")) == expected


@pytest.mark.parametrize(
    ("files", "fields", "left"),
    [
        ({}, {}, "a/x.yaml a/b/x.yaml x.yaml"),
        ({".sourceignore": "\ufeff# all\r\n/*\r\n!/a/\r\n"}, {}, "a/x.yaml a/b/x.yaml"),
        ({".sourceignore": "x.yaml"}, {"ignore": "!/a/b"}, "a/b/x.yaml .github/y.yaml"),
        ({"a/.sourceignore": "/x.yaml"}, {}, "a/b/x.yaml x.yaml"),
        ({}, {"ignore": "a/**/x.yaml\nx.yaml/"}, "x.yaml .github/y.yaml"),
        ({}, {"sparse": ("a/b",)}, "a/b/x.yaml"),
    ],
)
def test_what_a_source_leaves_out(tmp_path, files, fields, left):
    packed = SourceFiles(write_files(tmp_path, files), **fields)

    names = ["a/x.yaml", "a/b/x.yaml", "x.yaml", ".github/y.yaml"]
    assert [each for each in names if not packed.leaves_out(tmp_path / each)] == left.split()


def test_what_is_suspended_or_ignored_cannot_be_counted_on(check):
    def own(name, **more):
        return secret(name, namespace="default", **more)

    doubted = ["suspended", "disabled"]
    objects = [
        source("GitRepository", "platform", url=URL, ignore="ignored.yaml"),
        kustomization("keys", "./keys", suspend=True),
        kustomization("apps", "./apps"),
        kustomization("broken", "./broken"),
    ]
    pods = [pod(each, secrets=[each]) for each in (*doubted, "declared", "ignored", "twice")]
    disabled = own("disabled", annotations={"kustomize.toolkit.fluxcd.io/reconcile": "disabled"})
    held = [own(each) for each in ("suspended", "declared", "twice")]
    files = {
        "keys/a.yaml": stream(*held, pod("beside-it", secrets=["suspended"])),
        "apps/a.yaml": stream(*pods, disabled, own("twice")),
        "apps/ignored.yaml": stream(own("ignored")),
        "broken/kustomization.yaml": "resources: [ignored.yaml]",
        "broken/ignored.yaml": stream(pod("never")),
    }

    checked = check(objects, files, "--secret=default/declared")

    assert statuses(checked) == {
        **dict.fromkeys(["beside-it", "declared", "twice"], "ok"),
        **dict.fromkeys([*doubted, "ignored"], "not-tested"),  # the broken one may deploy that
    }
    assert "Kustomization/keys is suspended" in said_of(checked)["suspended"]
    assert "broken/ignored.yaml, which its source ignores" in said_of(checked)["broken"]


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_dependson_that_is_circular_or_missing_from_a_whole_cluster_is_no_pass(check, is_whole):
    waits = {"a": "b", "b": "a", "c": "absent"}
    objects = [helm_release(n, values=MINE, dependsOn=[{"name": waits[n]}]) for n in waits]
    objects += [source("GitRepository", "flux-system", "flux-system", url=URL)] * is_whole

    checked = check(objects, {})

    assert (checked.code, statuses(checked)) == (4, {} if is_whole else {"c": "ok"})
    assert "leads back to it" in said_of(checked)["a"]
    assert ("HelmRelease shop/absent, which its cluster lacks" in checked.output) == is_whole


def test_a_kustomization_reaches_nothing_outside_or_online(check, root):
    outside = write_files(root.parent, {"outside/a.yaml": stream(pod("of-the-machine"))})
    (root / "linked").mkdir()
    (root / "linked/a.yaml").symlink_to(outside / "outside/a.yaml")
    objects = [
        kustomization("path", "../outside"),
        kustomization("link", "./linked"),
        kustomization("component", "./envs", components=["../../outside"]),
        kustomization("address", "./envs", components=["https://git.example/acme/far//a"]),
        kustomization("base", "./based"),
        source("GitRepository", "far", url="https://git.example/acme/far"),
        kustomization("source", "./envs", **from_source("GitRepository", "far")),
    ]

    checked = check(objects, {"based/kustomization.yaml": "resources: [github.com/acme/far/a]"})

    said = said_of(checked)
    assert all("outside the repository" in said[each] for each in ("path", "link", "component"))
    assert all("was not fetched" in said[each] for each in ("base", "source"))
    assert "only a relative path" in said["address"]
    assert (checked.code, checked.workloads) == (4, {})
