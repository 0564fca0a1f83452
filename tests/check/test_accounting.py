"""No workload vanishes, and each image that is in no pod is said to be unchecked."""

import base64
from xml.etree import ElementTree

import pytest

from support.checking import predict
from support.objects import (
    account,
    deployment,
    job,
    pod,
    resource,
    secret,
    stream,
    write_chart,
    write_files,
)

GOOD = {"secrets": ["regcred"]}
RBAC = "rbac.authorization.k8s.io"


def with_env(body, **variables):
    container = body["spec"]["template"]["spec"]["containers"][0]
    container["env"] = [{"name": name, "value": value} for name, value in variables.items()]
    return body


def generated(image, **spec):
    return job("", image, **spec) | {"metadata": {"generateName": "migrate-"}}


def flux(name):
    spec = {"chart": {"spec": {"chart": name}}}
    return resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec=spec)


def application(name, **source):
    return resource("argoproj.io/v1alpha1", "Application", name, spec={"sources": [source]})


def operator(name, *objects, lends=(), **spec):
    rules = [
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["create"]},
        {"apiGroups": [f"{name}.example.com"], "resources": ["*"], "verbs": ["watch"]},
    ]
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "accounting"}],
    }
    return [
        account(name, *lends),
        resource(f"{RBAC}/v1", "Role", name, rules=rules),
        resource(f"{RBAC}/v1", "RoleBinding", name, **binding),
        with_env(deployment(name, account=name, **GOOD, **spec), AGENT_IMAGE=f"{name}/agent:1"),
        *objects,
    ]


TRUNCATED = "{{ printf `%s-SUFFIX` (repeat 63 `n`) | trunc 63 }}"
BY_PHASE = "{{ if .Release.IsUpgrade }}regcred{{ end }}"
CHART = stream(
    deployment(TRUNCATED.replace("SUFFIX", "a"), "r.example/cut-first:1"),
    deployment(TRUNCATED.replace("SUFFIX", "b"), "r.example/cut-last:1", **GOOD),
    job("setup", "r.example/setup:{{ .Release.Revision }}", secrets=[BY_PHASE]),
)
FILES = {
    "generated.yaml": stream(
        generated("r.example/schema:1"), generated("r.example/data:1", **GOOD)
    ),
    "prod/api.yaml": stream(deployment("api", "r.example/api:1")),
    "staging/api.yaml": stream(deployment("api", "r.example/api:2", **GOOD)),
    "prod/web.yaml": stream(account("web"), pod("web", "r.example/web:1", account="web")),
    "staging/web.yaml": stream(
        account("web", "regcred"), pod("web", "r.example/web:2", account="web")
    ),
    "injector.yaml": stream(
        with_env(
            deployment("injector", "r.example/injector:1", **GOOD),
            SIDECAR_IMAGE="r.example/sidecar:1",
            OWN_IMAGE="r.example/injector:1",
            INIT_IMAGE="public.example/init:1",
        )
    ),
    "releases.yaml": stream(
        flux("database"),
        resource("helm.cattle.io/v1", "HelmChart", "app", spec={"chart": "app"}),
        application("remote", chart="cache"),
        application("absent", path="apps/absent"),
        application("given", path="./deploy/prod"),
    ),
    "operator.yaml": stream(
        *operator(
            "teams",
            resource("teams.example.com/v1", "Team", "red", spec={"image": "teams/member:1"}),
            resource("v1", "ConfigMap", "teams", data={"proxyImage": "teams/proxy:1"}),
        ),
        *operator(
            "volumes",
            resource(
                "v1", "ConfigMap", "helper", data={"pod": stream(pod("a", "volumes/helper:1"))}
            ),
            lends=["regcred"],
            volumes=[{"name": "helper", "configMap": {"name": "helper"}}],
        ),
    ),
    "never.yaml": stream(pod("never", "r.example/never:1", policy="Never", colour="red", **GOOD)),
    "rejected.yaml": stream(
        secret("unused"), account("absent", namespace="far"), pod("homeless", account="absent")
    ),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("accounting")
    write_files(made / "deploy", FILES)
    write_chart(made / "app", {"templates/all.yaml": CHART})
    return made


@pytest.fixture(scope="module")
def checked(check, folder):
    flags = [
        "-n",
        "accounting",
        "--secret=regcred",
        "--public=public.example/*",
        "--junit=junit.xml",
    ]
    return check("deploy", "app", *flags, cwd=folder)


@pytest.mark.parametrize(
    ("denied", "ok"),
    [
        ("schema:1", "data:1"),
        ("api:1", "api:2"),
        ("web:1", "web:2"),
        ("cut-first:1", "cut-last:1"),
        ("setup:1", "setup:2"),
    ],
)
def test_workloads_with_one_name_are_each_judged(checked, denied, ok):
    containers = [
        each for workload in checked.report["workloads"] for each in workload["containers"]
    ]
    statuses = {each["image"].removeprefix("r.example/"): each["status"] for each in containers}

    assert (statuses[denied], statuses[ok]) == ("denied", "ok")


def test_namesakes_have_a_test_case_each(checked, folder):
    cases = ElementTree.parse(folder / "junit.xml").iter("testcase")

    failed = {each.get("name"): each.find("failure") is not None for each in cases}

    assert failed.items() >= {
        ("accounting/Job/migrate-", True),
        ("accounting/Job/migrate- #2", False),
        ("default/Deployment/api", True),  # an Application deploys deploy/prod
        ("accounting/Deployment/api deploy/staging/api.yaml", False),
    }


def test_what_is_named_and_in_no_pod_is_not_checked(checked):
    assert {name for name, code in checked.codes() if code == "image-not-checked"} == {
        "Deployment/injector",
        "HelmRelease/database",
        "Application/remote",
        "Application/absent",
        "Pod/never",
    }
    found = checked.finding("Deployment/injector", "image-not-checked")
    assert found["message"].splitlines()[1:] == [
        "  r.example/sidecar:1, in SIDECAR_IMAGE, since no pod has it"
    ]
    assert all(flag in found["fix"] for flag in ("--image", "--public", "--ignore"))


def test_what_is_accounted_for_on_an_assumption_is_noted(checked):
    for said in ("HelmChart/app", "Application/given", "injector:1, in OWN_IMAGE"):
        assert said in checked.notes


def test_one_warning_covers_an_operator_and_its_images(checked):
    teams, volumes = (
        checked.finding(f"Deployment/{n}", "operator-not-run") for n in ("teams", "volumes")
    )

    assert all(f"teams/{name}:1" in teams["message"] for name in ("agent", "member", "proxy"))
    assert all(f"volumes/{name}:1" in volumes["message"] for name in ("agent", "helper"))
    assert len(checked.codes("deploy/operator.yaml")) == 2


def test_the_summary_ends_with_the_count_and_the_report_has_each_place(checked):
    images = {each["image"]: each for each in checked.report["images"]}

    assert "20 images: 7 ok, 5 denied, 8 not checked; made by hand: " in checked.output
    (place,) = images["r.example/sidecar:1"]["places"]
    assert place == "release: Deployment/injector at SIDECAR_IMAGE"
    assert images["public.example/init:1"]["status"] == "ok"


@pytest.mark.parametrize(
    ("file", "ignored", "code"),
    [
        ("operator.yaml", "operator-not-run:Deployment/*", 0),
        ("operator.yaml", "image-not-checked", 4),
        ("injector.yaml", "image-not-checked:Deployment/injector", 0),
        ("injector.yaml", "operator-not-run", 4),
        ("never.yaml", "unknown-field", 4),
        ("never.yaml", "image-not-checked", 0),
        ("rejected.yaml", "rejected", 0),
    ],
)
def test_an_ignore_excuses_only_what_its_finding_left_untested(folder, file, ignored, code):
    checked = predict(f"deploy/{file}", "-n", "accounting", f"--ignore={ignored}", cwd=folder)

    assert checked.code == code


def test_a_chart_by_reference_is_an_input_by_itself():
    assert predict("-", stdin=stream(flux("database"))).code == 4


SHARED = "r.example/shared:1.0"
BINARY = base64.b64encode(stream(pod("a", SHARED)).encode()).decode()
TEMPLATED = f"{{{{ if .On }}}}\ncontainers:\n- image: {SHARED}\n{{{{ end }}}}"
OWNER = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "api", "controller": True}


def owned(body):
    return body | {"metadata": body["metadata"] | {"ownerReferences": [OWNER]}}


@pytest.mark.parametrize(
    ("other", "code"),
    [
        (resource("v1", "ConfigMap", "a", data={"pod": TEMPLATED}), 4),
        (resource("v1", "ConfigMap", "a", binaryData={"pod": BINARY}), 1),
        (resource("v1", "ConfigMap", "a", data={"release": stream(flux("database"))}), 4),
        (resource("v1", "Secret", "a", data={"pod": BINARY}), 4),
        (resource("a.io/v1", "A", "a", spec={"image": SHARED}), 4),
        (resource("a.io/v1", "A", "a", spec={"initContainers": [{"image": SHARED}]}), 4),
        (resource("a.io/v1", "ImageList", "a", items=["r.example/other:1.0"]), 4),
        (application("root", path="./"), 4),
        (owned(pod("api-a", SHARED)), 1),
        (owned(pod("api-a", SHARED, "r.example/sidecar:1", secrets=["absent"])), 1),
        (owned(pod("api-a", SHARED, **GOOD)), 0),
        (resource("v1", "ConfigMap", "a", data={"version": SHARED}), 0),
        (resource("a.io/v1", "ImageRepository", "a", spec={"image": "r.example/shared"}), 0),
        (account("a", annotations={"kubernetes.io/change-cause": "set r.example/old:1.0"}), 0),
    ],
)
def test_one_pod_that_pulls_an_image_does_not_answer_for_another(tmp_path, other, code):
    api = deployment("api", SHARED, kind="DaemonSet", **GOOD)
    files = {"a.yaml": stream(secret("regcred"), api, other)}

    assert predict(write_files(tmp_path, files)).code == code


def test_a_hidden_file_is_read_and_a_hidden_folder_is_named(tmp_path):
    files = {"a.yaml": stream(pod("a", **GOOD)), ".b.yaml": stream(pod("b")), ".k8s/c.yaml": ""}

    checked = predict(".", cwd=write_files(tmp_path, files))

    assert (checked.codes(), ".k8s" in checked.notes) == ({("Pod/b", "no-pull-secret")}, True)


def test_a_note_names_a_role_that_was_not_given():
    objects = [each for each in operator("teams") if each["kind"] != "Role"]

    checked = predict("-", "-n", "accounting", stdin=stream(*objects))

    assert "Role/teams, of RoleBinding/teams" in checked.notes
