"""Whole inputs whose fault, or whose soundness, shows only if they are judged as written."""

import json
from dataclasses import dataclass, field

import pytest

from support.checking import predict
from support.gitops import URL, helm_release, kustomization
from support.objects import (
    IMAGE,
    account,
    deployment,
    hook,
    job,
    named,
    pod,
    pod_spec,
    project,
    resource,
    secret,
    stream,
    template,
    write_files,
)

ECR = "111122223333.dkr.ecr.eu-west-1.amazonaws.com/api:1"
RBAC = "rbac.authorization.k8s.io"
SOURCE = resource(
    "source.toolkit.fluxcd.io/v1", "GitRepository", "platform", "flux", spec={"url": URL}
)
SHOP = resource("v1", "Namespace", "shop")
KEYED = template("api", "IMAGE", keyed=True).replace("IMAGE", "{{ .Values.image }}")


@dataclass
class Case:
    files: dict
    arguments: str
    code: int
    images: dict = field(default_factory=dict)
    errors: tuple = ()
    says: str = ""


def chart(text=KEYED, folder="chart", **values):
    values = {"image": IMAGE, "imagePullSecrets": []} | values
    return {
        f"{folder}/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}",
        f"{folder}/templates/all.yaml": text,
        f"{folder}/values.yaml": json.dumps(values),
    }


def values(**given):
    return {"my.yaml": json.dumps(given)}


def part(name, key):
    """A Deployment with an image and a key of its own."""
    text = KEYED.replace("name: api", f"name: {name}")
    return text.replace(".image }}", f".{name}.image }}}}").replace(
        ".imagePull", f".{key}.imagePull"
    )


def flux_cluster(name):
    infra = kustomization("infra", f"./infra/{name}")
    apps = kustomization("apps", "./apps", dependsOn=named("infra"))
    return {f"clusters/{name}/all.yaml": stream(SOURCE, infra, apps)}


def refresher():
    made = job("refresher", "public.example/kubectl:1", account="refresher")
    made["spec"]["template"]["spec"]["containers"][0]["args"] = [
        'kubectl create secret docker-registry ecr-pull --docker-password="$(aws ecr '
        'get-login-password)" --dry-run=client -o yaml | kubectl apply -f -'
    ]
    rules = [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "create", "patch"]}]
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": "refresher"},
        "subjects": [{"kind": "ServiceAccount", "name": "refresher", "namespace": "default"}],
    }
    schedule = {"schedule": "0 */6 * * *", "jobTemplate": {"spec": made["spec"]}}
    return stream(
        account("refresher"),
        resource(f"{RBAC}/v1", "Role", "refresher", rules=rules),
        resource(f"{RBAC}/v1", "RoleBinding", "refresher", **binding),
        resource("batch/v1", "CronJob", "refresher", spec=schedule),
    )


OWN_ACCOUNT = """\
{{- if .Values.serviceAccount.create }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ .Values.serviceAccount.name }}}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
{{- end }}
"""
RUNNERS = """\
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata: {name: ci}
spec: {template: {{ toJson .Values.template }}}
"""
MOUNTED = [{"name": "login", "secret": {"secretName": "hub-pull"}}]
TWO_HOSTS = pod_spec(IMAGE, "hub.example/daemon:1", secrets=["r-pull"], volumes=MOUNTED)
DENIED = {IMAGE: "denied"}
NO_SECRET, NOT_FOUND = ("no-pull-secret",), ("secret-not-found",)
CASES = {
    "account-made-by-hand": Case(
        chart(
            stream(deployment("api", account="{{ .Values.serviceAccount.name }}")) + OWN_ACCOUNT,
            serviceAccount={"create": True, "name": "demo"},
        )
        | values(
            imagePullSecrets=named("corp-pull"), serviceAccount={"create": False, "name": "own"}
        ),
        "chart -f my.yaml",
        4,
        {IMAGE: "not-tested"},
    ),
    "chart-default-typo": Case(
        chart(KEYED + stream(secret("registry-pull")), imagePullSecrets=named("registry-pul")),
        "chart",
        1,
        DENIED,
        NOT_FOUND,
    ),
    "chart-secret-not-listed": Case(
        chart(KEYED + stream(secret("pull"))), "chart", 1, DENIED, NO_SECRET
    ),
    "env-values-forget-secret": Case(
        chart()
        | {
            "prod.yaml": "image: r.example/app:2",
            "staging.yaml": "{image: 'r.example/app:3', imagePullSecrets: [{name: pull}]}",
            "kindpull.toml": project(
                {"name": "shop", "paths": ["chart"]},
                *(
                    {"name": n, "release": "shop", "paths": ["chart"], "values": [f"{n}.yaml"]}
                    for n in ("prod", "staging")
                ),
            ),
        },
        "",
        1,
        {IMAGE: "ok", "r.example/app:2": "denied", "r.example/app:3": "ok"},
        NO_SECRET,
    ),
    "helmrelease-secret-nobody-makes": Case(
        chart(folder="charts/shop")
        | {
            "clusters/prod/all.yaml": stream(
                SOURCE,
                secret("pull", namespace="blog"),
                helm_release(values={"imagePullSecrets": named("shop-pull")}),
            )
        },
        "clusters/prod",
        1,
        DENIED,
        NOT_FOUND,
    ),
    "image-that-may-be-public": Case(
        chart(
            part("server", "global") + part("notifier", "notifier"),
            server={"image": "quay.io/prometheus/prometheus:v3.0.0"},
            notifier={"image": "quay.io/prometheus/alertmanager:v0.28.0", "imagePullSecrets": []},
            **{"global": {"imagePullSecrets": []}},
        )
        | values(server={"image": IMAGE}, **{"global": {"imagePullSecrets": named("corp-pull")}}),
        "chart -f my.yaml",
        4,
        {IMAGE: "ok", "quay.io/prometheus/alertmanager:v0.28.0": "not-tested"},
    ),
    "kustomize-secret-not-in-resources": Case(
        {
            "kustomization.yaml": "resources: [app.yaml]",
            "app.yaml": stream(deployment("api", secrets=["regcred"])),
            "secret.yaml": stream(secret("regcred")),
        },
        ".",
        1,
        DENIED,
        NOT_FOUND,
    ),
    "one-secret-two-registries": Case(
        chart(RUNNERS, template={}) | values(template={"spec": TWO_HOSTS}),
        "chart -f my.yaml",
        4,
        says="needed for hub.example and r.example",
    ),
    "public-test-pod": Case(
        chart(KEYED + stream(pod("smoke", "busybox", annotations=hook("test"))), image="nginx:1"),
        "chart",
        0,
        {"busybox": "ok"},
    ),
    "regcred-typo": Case(
        {"in.yaml": stream(secret("reg-cred"), deployment("api", secrets=["regcred"]))},
        "in.yaml",
        1,
        DENIED,
        NOT_FOUND,
    ),
    "resource-named-config": Case(
        chart(stream(deployment("api"), resource("planner.example/v1", "Config", "planner"))),
        "chart",
        1,
        DENIED,
        NO_SECRET,
    ),
    "secret-from-another-folder": Case(
        {
            "clusters/prod/apps.yaml": stream(SOURCE, kustomization("apps", "./apps")),
            "clusters/prod/platform/infra.yaml": stream(kustomization("infra", "./infra")),
            "apps/api.yaml": stream(deployment("api", namespace="shop", secrets=["pull"])),
            "infra/secret.yaml": stream(SHOP, secret("pull", namespace="shop")),
        },
        "clusters/prod",
        0,
        {IMAGE: "ok"},
    ),
    "secret-made-by-a-job": Case(
        {
            "app.yaml": stream(deployment("api", ECR, secrets=["ecr-pull"])),
            "refresh.yaml": refresher(),
        },
        "app.yaml refresh.yaml --public public.example/*",
        0,
        {ECR: "ok"},
    ),
    "two-clusters-from-root": Case(
        flux_cluster("prod")
        | flux_cluster("staging")
        | {
            "apps/api.yaml": stream(deployment("api", namespace="shop", secrets=["pull"])),
            "infra/prod/all.yaml": stream(SHOP),
            "infra/staging/all.yaml": stream(SHOP, secret("pull", namespace="shop")),
        },
        ".",
        1,
        DENIED,
        NOT_FOUND,
    ),
    "values-misspell-the-key": Case(
        chart() | values(imagePulSecrets=named("pull")),
        "chart -f my.yaml",
        1,
        DENIED,
        NO_SECRET,
        says="imagePulSecrets",
    ),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_each_input_gets_its_answer(tmp_path, case):
    checked = predict(*case.arguments.split(), cwd=write_files(tmp_path, case.files))

    images = {each["image"]: each["status"] for each in checked.report["images"]}
    errors = tuple(each["code"] for each in checked.findings if each["severity"] == "error")
    assert (checked.code, errors) == (case.code, case.errors)
    assert images.items() >= case.images.items()
    assert case.says in checked.output
