"""What a release can use of the other releases on its cluster."""

import pytest

from support.checking import predict
from support.gitops import (
    AS_TEXT,
    DECRYPTING,
    MINE,
    application,
    helm_release,
    in_wave,
    kustomization,
    repository,
)
from support.objects import (
    DOCKER_CONFIG_JSON,
    account,
    deployment,
    login,
    resource,
    secret,
    stream,
    template,
    write_chart,
    write_files,
)

GOOD = secret("mine", namespace="shop")
LENDING = account("default", "mine", namespace="shop")
ELSEWHERE = secret("mine", {"other.example": login()}, namespace="shop")
REPLICATED = {"replicator.v1.mittwald.de/replicate-to": "shop"}


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path)


def external(**template):
    made = {"target": {"template": template}, "dataFrom": [{"extract": {"key": "a"}}]}
    spec = {"externalSecretSpec": made, "namespaces": ["shop"]}
    return resource("external-secrets.io/v1", "ClusterExternalSecret", "mine", spec=spec)


def of_chart(name, **spec):
    return helm_release(name, chart={"chart": f"./charts/{name}"}, **spec)


def codes(checked):
    return {code for _, _, code in checked.by_release()}


LAYOUTS = {
    "Applications": {
        "cluster/a.yaml": stream(application(helm={"valuesObject": MINE}), in_wave("0", "i", "i"))
    },
    "Kustomizations": {
        "cluster/a.yaml": stream(
            kustomization("apps", "./apps"), kustomization("i", "./i", **DECRYPTING)
        ),
        "apps/a.yaml": stream(helm_release(values=MINE)),
    },
    "cousins": {
        "cluster/a.yaml": stream(kustomization("apps", "./apps"), kustomization("b", "./base")),
        "apps/a.yaml": stream(helm_release(values=MINE)),
        "base/a.yaml": stream(kustomization("i", "./i", **DECRYPTING)),
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("deployed", "code"),
    [
        (GOOD, None),
        (GOOD | {"type": "Opaque"}, "secret-unusable"),
        (ELSEWHERE, "secret-unusable"),
        (secret("spelt-otherwise", namespace="shop"), "secret-not-found"),
        (secret("mine", namespace="infra"), "secret-not-found"),
        (GOOD | {"sops": {}}, None),
        (GOOD | {"sops": {}, "type": "Opaque"}, "secret-unusable"),
        (external(type=DOCKER_CONFIG_JSON), None),
        (external(), "secret-unusable"),
        (secret("mine", {"other.example": login()}, annotations=REPLICATED), "secret-unusable"),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--as-is"]])
def test_a_secret_that_another_release_deploys_is_not_assumed(root, layout, deployed, code, flags):
    write_files(root, LAYOUTS[layout] | {"i/a.yaml": stream(deployed)})

    checked = predict("cluster", *flags, cwd=root)

    assert codes(checked) == ({code} if code else set())
    assert (checked.report["made_by_hand"], "made by hand" in checked.notes) == ([], False)


@pytest.mark.parametrize(
    "unrelated",
    [
        resource("v1", "Secret", "mine", "another", stringData={"password": "example-only"}),
        resource("v1", "Secret", "database", "shop", stringData={"password": "example-only"}),
    ],
)
def test_one_that_none_deploys_is_still_made_by_hand(root, unrelated):
    write_files(root, LAYOUTS["Kustomizations"] | {"i/a.yaml": stream(unrelated)})

    checked = predict("cluster", cwd=root)

    assert (checked.code, checked.report["made_by_hand"]) == (0, ["shop/mine"])


def test_a_secret_on_another_cluster_is_not_this_ones(root):
    remote = kustomization("i", "./i", kubeConfig={"secretRef": {"name": "prod"}})
    files = {
        "cluster/a.yaml": stream(helm_release(values=MINE), remote),
        "i/a.yaml": stream(kustomization("inner", "./inner")),
        "inner/a.yaml": stream(GOOD),
    }

    assert codes(predict("cluster", cwd=write_files(root, files))) == {"secret-not-found"}


@pytest.mark.parametrize("place", ["clusters/{}/a.yaml", "clusters/{}.yaml"])
def test_each_cluster_in_one_input_has_its_own_relatives(root, place):
    files = {"apps/a.yaml": stream(helm_release(values=MINE))}
    for each, deployed in {"prod": ELSEWHERE, "staging": GOOD, "test": secret("other")}.items():
        holders = kustomization("apps", "./apps"), kustomization("i", f"./i/{each}")
        files |= {place.format(each): stream(*holders), f"i/{each}/a.yaml": stream(deployed)}

    checked = predict("clusters", cwd=write_files(root, files))

    assert [w["status"] for w in checked.report["workloads"]] == ["denied", "ok", "denied"]


@pytest.mark.parametrize(
    ("wanted", "code"),
    [("keys", None), ("middle", None), ("last", None), ("absent", "no-pull-secret")],
)
def test_a_dependson_is_followed_into_another_kustomization(root, wanted, code):
    contents = {"keys": [GOOD, LENDING], "middle": [secret("a")], "last": [secret("b")]}
    for name, content in contents.items():
        write_chart(root / "charts" / name, {"templates/a.yaml": stream(*content)})
    files = {
        "cluster/a.yaml": stream(*(kustomization(n, f"./{n}") for n in ("apps", "i", "j"))),
        "apps/a.yaml": stream(helm_release(dependsOn=[{"name": wanted}])),
        "i/a.yaml": stream(
            of_chart("middle", dependsOn=[{"name": "keys"}]),
            of_chart("last", dependsOn=[{"name": "middle"}]),
        ),
        "j/a.yaml": stream(of_chart("keys")),
    }

    checked = predict("cluster", "--as-is", cwd=write_files(root, files))

    assert codes(checked) == ({code} if code else set())


@pytest.mark.parametrize(("listed", "denied"), [([], ["early", "same"]), (["mine"], ["early"])])
def test_an_account_must_be_of_an_earlier_wave_and_a_secret_of_no_later_one(root, listed, denied):
    waves = {"early": "-1", "same": "0", "late": "1"}
    files = {
        "cluster/a.yaml": stream(*(in_wave(wave, name, "apps") for name, wave in waves.items())),
        "cluster/b.yaml": stream(in_wave("0", "keys", "i")),
        "cluster/far/a.yaml": stream(in_wave("1", "far", "apps")),
        "apps/a.yaml": stream(deployment("app", secrets=listed, namespace="shop")),
        "i/a.yaml": stream(GOOD, LENDING),
    }

    checked = predict("cluster", cwd=write_files(root, files))

    assert {release for release, _, _ in checked.by_release()} == {f"release/{n}" for n in denied}


@pytest.mark.parametrize("depth", ["./apps", "./outer"])
@pytest.mark.parametrize(
    ("awaited", "wait", "deployed", "code"),
    [
        ([], True, GOOD, None),
        ([], True, ELSEWHERE, "secret-unusable"),
        ([], True, secret("mine", namespace="another"), "secret-not-found"),
        (["apps"], True, GOOD, "secret-not-found"),
        (["middle"], True, GOOD, "secret-not-found"),
        (["apps"], False, GOOD, None),  # Flux then calls it ready before its pods are
    ],
)
def test_a_secret_may_come_late_unless_it_waits_for_its_pods(
    root, depth, awaited, wait, deployed, code
):
    files = {
        "cluster/a.yaml": stream(
            kustomization("apps", depth, wait=wait),
            kustomization("middle", "./middle", dependsOn=[{"name": "apps"}]),
            kustomization("i", "./i", dependsOn=[{"name": each} for each in awaited]),
        ),
        "outer/a.yaml": stream(kustomization("inner", "./apps", wait=wait)),
        "apps/a.yaml": stream(deployment("app", secrets=["mine"], namespace="shop")),
        "middle/a.yaml": stream(secret("other")),
        "i/a.yaml": stream(deployed),
    }

    checked = predict("cluster", cwd=write_files(root, files))

    assert codes(checked) == ({code} if code else set())


def test_the_advice_knows_of_another_releases_secrets(root):
    write_files(root, LAYOUTS["Kustomizations"] | {"i/a.yaml": stream(secret("mine"))})
    misplaced = predict("cluster", cwd=root).finding("Deployment/shop", "secret-not-found")
    files = {"i/a.yaml": stream(GOOD), "charts/shop/templates/b.yaml": template("b")}
    unlisted = predict("cluster", cwd=write_files(root, files))

    assert 'It is in "default"' in misplaced["message"]
    assert "--secret" not in unlisted.finding("Deployment/b", "no-pull-secret")["fix"]


def test_a_variant_that_spoils_a_relatives_secret_checks_the_release_again(root):
    holders = helm_release(values=MINE), kustomization("i", "./i/{{ .Values.stage }}")
    chart = {"templates/a.yaml": stream(*holders), "ci/a-values.yaml": "stage: bad"}
    write_chart(root / "parent", chart, "stage: good")
    files = {
        "i/good/a.yaml": stream(GOOD),
        "i/bad/a.yaml": stream(ELSEWHERE),
        "kindpull.toml": '[[release]]\nname = "parent"\npaths = ["parent"]',
    }

    checked = predict(cwd=write_files(root, files))

    assert [w["status"] for w in checked.report["workloads"]] == ["ok", "denied"]


def test_a_relative_that_cannot_be_read_is_not_checked(root):
    write_files(root, LAYOUTS["Kustomizations"] | {"i/a.yaml": "apiVersion: v1\nkind: ["})

    checked = predict("cluster", cwd=root, may_stop=True)

    assert checked.code == 4
    assert checked.verdicts()["release/i"] == "incomplete"
    assert "a.yaml" in checked.finding("Kustomization/i", "image-not-checked")["message"]


@pytest.mark.parametrize("place", ["clusters/{}/{}.yaml", "clusters/{0}.yaml"])
@pytest.mark.parametrize("broken", ["a", "b"])
@pytest.mark.parametrize(
    "objects",
    [
        [account("default", "mine", namespace="shop")],
        [account("default", "mine", namespace="shop"), ELSEWHERE],
        [GOOD],
    ],
)
def test_what_lies_beside_one_clusters_holder_is_not_the_others(root, place, broken, objects):
    files = {"apps/a.yaml": stream(deployment("app", namespace="shop"))}
    for each in "ab":
        own = objects if each == broken else [account("default", "mine", namespace="shop"), GOOD]
        for name, part in {"apps": [kustomization("apps", "./apps")], "keys": own}.items():
            file = place.format(each, name)
            files[file] = files.get(file, "") + stream(*part)

    checked = predict("clusters", cwd=write_files(root, files))

    statuses = [each["status"] for each in checked.report["workloads"]]
    assert statuses == ["denied" if each == broken else "ok" for each in "ab"]


def test_each_clusters_helm_release_has_its_own_values(root):
    holder = helm_release(valuesFrom=[{"kind": "ConfigMap", "name": "v"}])
    files = {}
    for each, values in {"a": AS_TEXT, "b": "{}"}.items():
        own = resource("v1", "ConfigMap", "v", "shop", data={"values.yaml": values})
        files |= {f"clusters/{each}/a.yaml": stream(holder), f"clusters/{each}/v.yaml": stream(own)}

    checked = predict("clusters", cwd=write_files(root, files))

    assert {release for release, _, _ in checked.by_release()} == {"release/shop@clusters/b"}


def test_an_earlier_wave_reaches_what_a_later_one_deploys(root):
    files = {
        "cluster/a.yaml": stream(in_wave("-1", "keys", "i"), in_wave("0", "team", "team")),
        "team/a.yaml": stream(in_wave("0", "app", "apps")),
        "apps/a.yaml": stream(deployment("app", namespace="shop")),
        "i/a.yaml": stream(GOOD, account("default", "mine", namespace="shop")),
    }

    checked = predict("cluster", cwd=write_files(root, files))

    assert (checked.code, checked.workloads["Deployment/app"]["status"]) == (0, "ok")


@pytest.mark.parametrize(("allowed", "code"), [("shop", None), ("web", "secret-unusable")])
def test_an_empty_copy_is_filled_in_from_its_source_in_any_release(root, allowed, code):
    prefix = "reflector.v1.k8s.emberstack.com/"
    offer = {
        f"{prefix}reflection-allowed": "true",
        f"{prefix}reflection-allowed-namespaces": allowed,
    }
    copy = secret("mine", {}, namespace="shop", annotations={f"{prefix}reflects": "infra/source"})
    files = {
        "apps/a.yaml": stream(copy, deployment("app", secrets=["mine"], namespace="shop")),
        "i/a.yaml": stream(secret("source", namespace="infra", annotations=offer)),
    }

    checked = predict("cluster", cwd=write_files(root, LAYOUTS["Kustomizations"] | files))

    assert codes(checked) == ({code} if code else set())


def test_values_may_come_from_what_the_parent_depends_on(root):
    holders = kustomization("apps", "./apps", dependsOn=[{"name": "i"}]), kustomization("i", "./i")
    values = resource("v1", "ConfigMap", "v", "shop", data={"values.yaml": AS_TEXT})
    files = {
        "cluster/a.yaml": stream(*holders),
        "apps/a.yaml": stream(helm_release(valuesFrom=[{"kind": "ConfigMap", "name": "v"}])),
        "i/a.yaml": stream(values, GOOD),
    }

    checked = predict("cluster", cwd=write_files(root, files))

    assert (checked.code, checked.workloads["Deployment/shop"]["status"]) == (0, "ok")
