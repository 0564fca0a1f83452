"""An Application's sources are built with their options, and joined as Argo CD joins them."""

import subprocess
import tarfile

import pytest

from support.checking import predict
from support.gitops import AS_TEXT, MINE, URL, application, repository
from support.objects import (
    deployment,
    hook,
    job,
    secret,
    stream,
    template,
    write_chart,
    write_files,
)

HOST = "r.example"


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path / "repository")


def check(root, applications, files, *flags, **options):
    """Each Application goes to a namespace of its own name."""
    for name, each in applications.items():
        each["metadata"]["name"] = each["spec"]["destination"]["namespace"] = name
    write_files(root, {"cluster/all.yaml": stream(*applications.values()), **files})
    return predict("cluster", *flags, cwd=root, **options)


def statuses(checked):
    return {f"{w['namespace']}/{w['name']}": w["status"] for w in checked.report["workloads"]}


def images(checked):
    found = checked.report["workloads"]
    return {f"{w['namespace']}/{w['name']}": w["containers"][0]["image"] for w in found}


def reasons(checked):
    return {each["name"]: each["message"] for each in checked.findings}


def source(path, **fields):
    return {"repoURL": URL, "path": path, **fields}


def test_each_chart_has_its_own_values_and_a_later_source_replaces_an_object(root):
    second = source("charts/shop", helm={"releaseName": "second", "valuesObject": MINE})
    bare = source("charts/shop", helm={"releaseName": "api"})
    applications = {
        "charts": application([second, source("secret")]),
        "folder-last": application([source("api"), source("secret")], helm=bare["helm"]),
        "chart-last": application([bare, source("secret")], path="api"),
    }
    files = {
        "secret/a.yaml": stream(secret("mine")),
        "api/a.yaml": stream(deployment("api", secrets=["mine"])),
    }

    checked = check(root, applications, files)

    assert len(checked.report["workloads"]) == 4
    assert statuses(checked) == {
        "charts/charts": "denied",
        "charts/second": "ok",
        "folder-last/api": "ok",
        "chart-last/api": "denied",
    }


def test_a_hook_of_one_source_comes_before_the_secret_of_another(root):
    migration = job("migrate", secrets=["mine"], annotations=hook("pre-install"))
    write_chart(root / "charts/hooked", {"templates/a.yaml": stream(migration)})
    both = application([source("charts/hooked"), source("secret")], helm={"valuesObject": MINE})

    checked = check(root, {"shop": both}, {"secret/a.yaml": stream(secret("mine"))})

    assert statuses(checked) == {"shop/shop": "ok", "shop/migrate": "denied"}


def test_helm_gets_its_options_and_only_argo_cds_variables(root):
    tag = "{{ .Values.tag }}-{{ .Release.Namespace }}"
    of_argo_cd = hook("test") | {"argocd.argoproj.io/hook": "PostSync"}
    test = "{{ if .Values.test }}\n" + stream(job("test", annotations=of_argo_cd)) + "{{ end }}"
    chart = {"templates/a.yaml": template("a", f"{HOST}/a:{tag}"), "templates/b.yaml": test}
    write_chart(root / "charts/tagged", chart, "tag: own")
    files = {
        "envs/a.yaml": "tag: a",
        "envs/deep/b.yaml": "tag: b",
        "envs/tag.txt": "text",
        "envs/named.yaml": "tag: of-its-name",
        "charts/tagged/.argocd-source-later.yaml": "helm: {parameters: [{name: tag, value: new}]}",
    }

    def tagged(**helm):
        return application([{"repoURL": URL, "ref": "v"}], path="charts/tagged", helm=helm)

    def tag_of(value):
        return [{"name": "tag", "value": value}]

    applications = {
        "variables": tagged(parameters=tag_of("${ARGOCD_APP_NAME}$OF_THE_RUNNER")),
        "commit": tagged(parameters=tag_of("c$ARGOCD_APP_REVISION_SHORT")),
        "named": tagged(valueFiles=["$v/envs/$ARGOCD_APP_NAME.yaml"]),
        "pattern": tagged(
            valueFiles=["/envs/**/?.yaml", "none.yaml"], ignoreMissingValueFiles=True
        ),
        "file": tagged(fileParameters=[{"name": "tag", "path": "$v/envs/tag.txt"}]),
        "told": tagged(namespace="other", skipTests=True, values="test: true"),
        "later": tagged(parameters=tag_of("old")),
    }
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "commit", "-qm.", "--allow-empty", "--no-gpg-sign"], cwd=root, check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], cwd=root, text=True)

    checked = check(root, applications, files, env={"OF_THE_RUNNER": "leaked"})

    assert {name: image.partition(":")[2] for name, image in images(checked).items()} == {
        "variables/a": "variables-variables",
        "commit/a": f"c{commit[:7]}-commit",
        "named/a": "of-its-name-named",
        "pattern/a": "b-pattern",
        "file/a": "text-file",
        "told/a": "own-other",
        "later/a": "new-later",
    }


def test_a_remote_chart_is_supplied_with_the_values_files_in_it(root, tmp_path):
    files = {"templates/a.yaml": template("{{ .Release.Name }}", keyed=True), "p.yaml": AS_TEXT}
    chart = write_chart(tmp_path / "far", files, "imagePullSecrets: []")
    (tmp_path / "supplied").mkdir()
    with tarfile.open(tmp_path / "supplied/far-1.0.0.tgz", "w:gz") as archive:
        archive.add(chart, "far")

    def remote(url, *others, file="p.yaml", chart="far"):
        return application(others, repoURL=url, path="", chart=chart, helm={"valueFiles": [file]})

    applications = {
        "http": remote("https://charts.example"),
        "oci": remote("charts.example/a", {"repoURL": URL, "ref": "v"}, file="$v/envs/prod.yaml"),
        "native": remote("oci://charts.example/far", chart=""),
        "absent": remote("https://charts.example", source("api"), chart="absent"),
    }
    files = {"api/a.yaml": stream(deployment("api"))}

    checked = check(root, applications, files, "--charts", tmp_path / "supplied")

    assert statuses(checked) == {"http/http": "ok", "oci/oci": "ok", "native/native": "ok"}
    assert (checked.code, "chart absent" in reasons(checked)["absent"]) == (4, True)


def test_kustomize_gets_its_options(root):
    listing = "- {op: add, path: /spec/template/spec/imagePullSecrets, value: [{name: mine}]}"
    renamed = {"name": "app", "newName": f"{HOST}/a"}
    patches = [{"target": {"kind": "Deployment"}, "patch": listing}]
    files = {
        "base/a.yaml": stream(deployment("a", "app:1")),
        "base/kustomization.yaml": f"resources: [a.yaml]\nimages: [{renamed}]",
        "login/a.yaml": stream(secret("mine")),
        "login/kustomization.yaml": "kind: Component\nresources: [a.yaml]",
    }
    options = {
        "moved": {"images": [f"app={HOST}:5000/b:$ARGOCD_APP_NAME"], "namespace": "other"},
        "kept": {"images": ["app=*:2"], "replicas": [{"name": "a", "count": "2"}]},
        "replaced": {"images": ["app:3"], "commonLabels": {"a": "b"}},
        "patched": {
            "namePrefix": "x-",
            "nameSuffix": "-y",
            "commonAnnotations": {"a": "b"},
            "components": ["../login", "../none"],
            "ignoreMissingComponents": True,
            "patches": patches,
        },
    }
    applications = {name: application(path="base", kustomize=own) for name, own in options.items()}

    checked = check(root, applications, files)

    assert images(checked) == {
        "other/a": f"{HOST}:5000/b:moved",
        "kept/a": f"{HOST}/a:2",
        "replaced/a": "app:3",
        "patched/x-a-y": f"{HOST}/a:1",
    }
    assert (statuses(checked)["patched/x-a-y"], statuses(checked)["kept/a"]) == ("ok", "denied")


def test_a_directory_gives_the_files_that_its_options_pick(root):
    files = {f"apps/{name}.yaml": stream(deployment(name[-1])) for name in ("a", "b", "deep/c")}
    files["apps/d.yaml"] = "# +argocd:skip-file-rendering\n" + stream(deployment("d"))
    files["apps/values.yaml"] = "nested: {apiVersion: v1}"
    options = {
        "flat": {},
        "in": {"recurse": True, "include": "{a,*c}.yaml"},
        "ex": {"recurse": True, "exclude": "[^d].yaml"},
    }
    applications = {name: application(path="apps", directory=own) for name, own in options.items()}

    checked = check(root, applications, files)

    assert set(statuses(checked)) == {"flat/a", "flat/b", "in/a", "in/c", "ex/c"}


def test_a_pull_secret_that_nothing_decrypts_is_of_no_use(root):
    encrypted = secret("mine") | {"stringData": {".dockerconfigjson": "ENC[...]"}, "sops": {}}
    files = {"apps/a.yaml": stream(deployment("a", secrets=["mine"]), encrypted)}

    checked = check(root, {"shop": application(path="apps")}, files)

    assert (checked.code, statuses(checked)) == (1, {"shop/a": "denied"})
    assert "SOPS" in checked.finding("Secret/mine", "rejected")["fix"]


def test_what_cannot_be_built_is_named_and_nothing_outside_is_read(root, tmp_path):
    outside = write_files(tmp_path / "outside", {"a.yaml": stream(deployment("leaked"))})
    write_files(root, {"jsonnet/a.jsonnet": "{}", "linked/b.txt": "", "k/kustomization.yaml": ""})
    write_files(root, {"overridden/.argocd-source.yaml": "plugin: {name: own}"})
    (root / "linked/a.yaml").symlink_to(outside / "a.yaml")
    (root / "charts/shop/.argocd-source-override.yaml").symlink_to(outside / "a.yaml")
    file = [{"name": "a", "path": "/../outside/a.yaml"}]
    cases = {
        "link": (application(path="linked"), "outside"),
        "override": (application(), "outside"),
        "file": (application(helm={"fileParameters": file}), "outside"),
        "pattern": (application(helm={"valueFiles": ["/../outside/*"]}), "outside"),
        "component": (application(path="k", kustomize={"components": [str(outside)]}), "outside"),
        "jsonnet": (application(path="jsonnet"), "Jsonnet"),
        "plugin": (application(path="overridden"), "plugin"),
        "address": (application(helm={"valueFiles": ["secrets://a.yaml"]}), "address"),
        "values": (application(helm={"valueFiles": ["none.yaml"]}), "no values file"),
        "path": (application(path="none"), "has no none"),
        "mixed": (application(helm={"values": "a: b"}, kustomize={"namespace": "a"}), "both"),
        "plain": (
            application(path="charts", directory={"recurse": True, "include": "*/C*"}),
            "plain manifest",
        ),
    }

    checked = check(root, {name: each for name, (each, _) in cases.items()}, {})

    said = reasons(checked)
    assert {name: said[name] for name, (_, why) in cases.items() if why not in said[name]} == {}
    assert (checked.code, "leaked" in checked.output) == (4, False)
