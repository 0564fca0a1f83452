"""Only what Flux or Argo CD would apply counts."""

import json

import pytest

from support.checking import predict
from support.gitops import DECRYPTING, MINE, application, helm_release, kustomization, repository
from support.objects import deployment, hook, job, secret, stream, write_files

ANOTHER = "https://git.example/acme/other.git"
APP = deployment("app", secrets=["mine"])


@pytest.fixture
def check(tmp_path):
    def checked(holder, files, *flags):
        files = {"cluster/a.yaml": stream(holder), **files}
        root = write_files(repository(tmp_path), files)
        return predict("cluster", *flags, cwd=root, may_stop=True)

    return checked


def hooks_for(*events):
    jobs = (job(each, f"r.example/{each}:1", annotations=hook(each)) for each in events)
    return {"charts/shop/templates/hooks.yaml": stream(*jobs)}


def judged(checked):
    return {name.removeprefix("Job/") for name, _ in checked.codes()}


@pytest.mark.parametrize("flags", [[], ["--rotate"], ["--explore"]])
def test_argo_cd_neither_tests_nor_rolls_back(check, flags):
    run = "pre-install", "post-upgrade", "post-delete"
    files = hooks_for(*run, "test", "pre-rollback")

    checked = check(application(helm={"valuesObject": MINE}), files, *flags)

    assert judged(checked) == set(run)
    assert "never runs these hooks" in checked.notes


def test_argo_cd_runs_a_test_that_is_also_a_hook_of_its_own(check):
    both = job("both", annotations=hook("test") | {"argocd.argoproj.io/hook": "PostSync"})
    files = {"charts/shop/templates/b.yaml": stream(both)}

    assert judged(check(application(helm={"valuesObject": MINE}), files)) == {"both"}


@pytest.mark.parametrize("flags", [[], ["--rotate"]])
@pytest.mark.parametrize(
    ("holder", "code"),
    [(application(helm={"valuesObject": MINE}), 0), (helm_release(values=MINE), 1)],
)
def test_argo_cd_renders_no_upgrade(check, holder, code, flags):
    later = f"{{{{ if .Release.IsUpgrade }}}}\n{stream(job('later'))}{{{{ end }}}}"

    assert check(holder, {"charts/shop/templates/b.yaml": later}, *flags).code == code


@pytest.mark.parametrize(
    ("action", "event"),
    [
        ("install", "pre-install"),
        ("upgrade", "post-upgrade"),
        ("rollback", "pre-rollback"),
        ("uninstall", "post-delete"),
    ],
)
def test_a_helm_release_disables_the_hooks_of_one_action(check, action, event):
    events = {"pre-install", "post-upgrade", "pre-rollback", "post-delete"}
    holder = helm_release(values=MINE, **{action: {"disableHooks": True}})

    assert judged(check(holder, hooks_for(*sorted(events)))) == events - {event}


@pytest.mark.parametrize(("disabled", "code"), [(False, 0), (True, 1)])
def test_a_hook_that_never_runs_gives_another_release_nothing(check, disabled, code):
    chart = {"chart": "./charts/keys"}
    keys = helm_release("keys", chart, install={"disableHooks": disabled})
    files = {
        "cluster/b.yaml": stream(keys),
        "charts/keys/Chart.yaml": "{apiVersion: v2, name: keys, version: 1.0.0}",
        "charts/keys/templates/a.yaml": stream(secret("mine", annotations=hook("pre-install"))),
    }

    checked = check(helm_release(values=MINE, dependsOn=[{"name": "keys"}]), files, "--as-is")

    assert checked.code == code


@pytest.mark.parametrize(
    ("holder", "code"), [(kustomization("apps", "./apps"), 4), (application(path="apps"), 0)]
)
def test_flux_reads_no_json(check, holder, code):
    files = {"apps/a.yaml": stream(APP), "apps/pull.json": json.dumps(secret("mine"))}

    checked = check(holder, files)

    assert (checked.code, "would not apply apps/pull.json" in checked.output) == (code, code == 4)


def test_json_that_is_no_object_does_not_stand_in_its_way(check):
    files = {"apps/a.yaml": stream(APP, secret("mine")), "apps/board.json": '{"kind": "Panel"}'}

    assert check(kustomization("apps", "./apps"), files).code == 0


@pytest.mark.parametrize(
    ("spec", "annotations", "code"),
    [
        (DECRYPTING, None, 0),
        ({}, None, 4),
        ({}, {"kustomize.toolkit.fluxcd.io/decrypt": "Disabled"}, 0),
    ],
)
def test_an_encrypted_secret_needs_a_kustomization_that_decrypts(check, spec, annotations, code):
    encrypted = secret("database", annotations=annotations) | {"type": "Opaque", "sops": {}}
    files = {"apps/a.yaml": stream(APP, secret("mine"), encrypted)}

    checked = check(kustomization("apps", "./apps", **spec), files)

    assert (checked.code, "no spec.decryption" in checked.output) == (code, code == 4)


@pytest.mark.parametrize("flags", [[], ["--rotate"]])
def test_argo_cd_runs_install_and_upgrade_hooks_together(check, flags):
    name = "{{ (first .Values.imagePullSecrets).name }}"
    early = secret(name, annotations=hook("pre-install", weight=-5, delete="hook-succeeded"))
    migration = job("migrate", secrets=[name], annotations=hook("pre-upgrade"))
    files = {"charts/shop/templates/api.yaml": stream(early, migration)}

    checked = check(application(helm={"valuesObject": MINE}), files, "--secret=mine", *flags)

    assert (checked.code, checked.workloads["Job/migrate"]["status"]) == (0, "ok")


@pytest.mark.parametrize(
    ("holder", "files", "said"),
    [
        (kustomization("root", "./cluster"), {"s.json": json.dumps(secret("mine"))}, "s.json"),
        (application(path="cluster", plugin={}), {"s.yaml": stream(secret("mine"))}, "plugin"),
        (
            application(path="cluster", repoURL=ANOTHER),
            {"s.yaml": stream(secret("mine"))},
            "not fetched",
        ),
    ],
)
def test_a_folder_does_not_vouch_for_the_object_that_lies_in_it(check, holder, files, said):
    beside = {f"cluster/{name}": content for name, content in files.items()}

    checked = check(holder, beside | {"cluster/app.yaml": stream(APP)})

    (finding,) = checked.findings
    assert (checked.code, finding["code"]) == (4, "image-not-checked")
    assert said in finding["message"]


@pytest.mark.parametrize(
    "paths", [["."], ["cluster", "apps"], ["cluster", "cluster/../apps"], ["cluster", "link"]]
)
@pytest.mark.parametrize(
    ("objects", "denied"),
    [
        ([APP, secret("mine", namespace="default")], "Deployment/app"),
        (
            [
                job("early", secrets=["mine"], annotations=hook("pre-upgrade"), namespace="shop"),
                secret("mine", namespace="shop"),
            ],
            "Job/early",
        ),
    ],
)
def test_a_folder_that_is_given_is_still_synced_as_its_application_says(
    tmp_path, paths, objects, denied
):
    files = {"cluster/a.yaml": stream(application(path="apps")), "apps/a.yaml": stream(*objects)}
    files |= {"apps/kustomization.yaml": "resources: [a.yaml]"} if paths[1:] else {}
    root = write_files(tmp_path, files)
    (root / "link").symlink_to("apps")

    assert predict(*paths, cwd=root).by_release() == {("release/shop", denied, "secret-not-found")}


def test_a_bootstrap_needs_its_decryption_too(check):
    files = {"cluster/s.yaml": stream(APP, secret("mine") | {"sops": {}})}

    checked = check(kustomization("root", "./cluster"), files)

    assert (checked.code, "no spec.decryption" in checked.output) == (4, True)


API = deployment("api", secrets=["mine"], namespace="shop")
ITS_SECRET = secret("mine", namespace="shop")


def deployed(tmp_path, files, *flags):
    return predict("clusters", *flags, cwd=write_files(repository(tmp_path), files))


def test_folders_that_deploy_the_same_workload_are_different_clusters(tmp_path):
    files = {f"clusters/{e}/k.yaml": stream(kustomization(e, f"apps/{e}")) for e in ("a", "b")}
    files |= {"apps/a/all.yaml": stream(API, ITS_SECRET), "apps/b/all.yaml": stream(API)}

    found = deployed(tmp_path, files).by_release()

    assert found == {("release/b", "Deployment/api", "secret-not-found")}


@pytest.mark.parametrize(
    ("spec", "code"), [({}, 0), ({"wait": True}, 1), ({"healthChecks": [{"name": "api"}]}, 1)]
)
def test_a_kustomization_waits_for_its_pods_only_if_it_says_so(tmp_path, spec, code):
    later = kustomization("infra", "infra", dependsOn=[{"name": "apps"}])
    files = {"clusters/k.yaml": stream(kustomization("apps", "apps", **spec), later)}
    files |= {"apps/all.yaml": stream(API), "infra/all.yaml": stream(ITS_SECRET)}

    assert deployed(tmp_path, files).code == code


@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--secret=other/mine"], 1)])
def test_a_folder_has_secrets_by_hand_in_any_namespace_unless_told_where(tmp_path, flags, code):
    web = deployment("web", secrets=["mine"], namespace="web")
    files = {
        "clusters/k.yaml": stream(kustomization("apps", "apps")),
        "apps/a.yaml": stream(API, web),
    }

    assert deployed(tmp_path, files, *flags).code == code


def test_a_generated_secrets_hash_is_named(tmp_path):
    generator = (
        "{name: mine, type: kubernetes.io/dockerconfigjson, files: [.dockerconfigjson=login]}"
    )
    files = {
        "clusters/k.yaml": stream(kustomization("apps", "apps")),
        "apps/a.yaml": stream(helm_release(values=MINE)),
        "apps/login": ITS_SECRET["stringData"][".dockerconfigjson"],
        "apps/kustomization.yaml": "namespace: shop\nresources: [a.yaml]\n"
        f"secretGenerator: [{generator}]",
    }

    finding = deployed(tmp_path, files).finding("Deployment/shop", "secret-not-found")

    assert "disableNameSuffixHash" in finding["fix"]
