"""Admission policies. Each case has a namespace of its own, and a workload of the same name."""

import json
import sys

import pytest

from kindpull._objects.policies.reading import may_change_pulls
from kindpull._objects.resources import Origin, Resource
from support.checking import predict
from support.gitops import URL, repository
from support.objects import (
    account,
    deployment,
    hook,
    job,
    login,
    named,
    resource,
    secret,
    stream,
    write_chart,
    write_files,
)
from support.policies import (
    adds,
    cel_policy,
    cluster_policy,
    constraints,
    generates,
    mirrors,
    patch,
    rule,
)

LISTED = {"imagePullSecrets": named("pull")}
SECRETS, IMAGE = "/spec/imagePullSecrets", "/spec/containers/0/image"
CLONE = {"namespace": "infra", "name": "source"}
CONTENT = {key: secret("")[key] for key in ("type", "stringData")}
SETTINGS = [{"name": "own", "configMap": {"namespace": "infra", "name": "settings"}}]
API_CALL = [{"name": "own", "apiCall": {"urlPath": "/version"}}]
TEAM = {"matchLabels": {"team": "a"}}


def case(name, *rules, images=(), beside=None, **spec):
    """By default the secret is there, and the workload does not list it."""
    others = [secret("pull", namespace=name)] if beside is None else beside
    policies = [cluster_policy(name, *rules)] if rules else []
    return [deployment(name, *images, namespace=name, **spec), *others, *policies]


def listing(name, *rules, beside=()):
    return case(name, *rules, beside=beside, secrets=["pull"])


def statuses(checked):
    return {each["name"]: each["status"] for each in checked.report["workloads"]}


def gatekeeper(kind, namespace, location, **parameters):
    spec = {"applyTo": [{"kinds": ["Pod"]}], "match": {"namespaces": [namespace]}}
    spec |= {"location": location, "parameters": parameters}
    return resource("mutations.gatekeeper.sh/v1", kind, namespace, spec=spec)


def generating_policy(namespace, made):
    expression = f"generator.Apply(object.metadata.name, [{made}])"
    spec = {"matchConstraints": constraints(namespace, "namespaces")}
    spec["generate"] = [{"expression": expression}]
    return resource("policies.kyverno.io/v1", "GeneratingPolicy", namespace, spec=spec)


def in_cel(value):
    if not isinstance(value, dict):
        return json.dumps(value)
    return "{" + ", ".join(f'"{key}": dyn({in_cel(each)})' for key, each in value.items()) + "}"


EXCEPTION = {
    "exceptions": [{"policyName": "excepted", "ruleNames": ["r0", "autogen-r0"]}],
    "match": {"any": [{"resources": {"kinds": ["Pod", "Deployment"]}}]},
}
SOURCE = secret("source", namespace="infra")
LABELLED = secret("pull", namespace="infra")
LABELLED["metadata"]["labels"] = {"team": "a"}
RUN = {
    "ok": [
        *case("added", adds("pull", "added")),
        *case("namespaced"),
        cluster_policy("own", adds("pull"), namespace="namespaced"),
        *case("selected", adds("pull", where={"namespaceSelector": TEAM})),
        resource("v1", "Namespace", "selected", labels={"team": "a"}),
        *case("configured", adds("{{ own.data.name }}", "configured", context=SETTINGS)),
        *case("cel"),
        cel_policy("cel", SECRETS, '[{"name": "pull"}]'),
        *case("own", rule("Deployment", "own", mutate=patch(spec={"template": {"spec": LISTED}}))),
        *case("lent", rule("ServiceAccount", "lent", mutate=patch(**LISTED))),
        # The rule is for the pod alone, which has borrowed its account's secret by then.
        *case("both", adds("other", "both", where={"names": ["both-*"]}), account="both"),
        account("both", "pull", namespace="both"),
        secret("other", {"other.example": login()}, namespace="both"),
        *listing("cloned", generates("cloned", clone=CLONE)),
        *listing("assumed", generates("assumed", clone={"namespace": "x", "name": "by-hand"})),
        *listing("data", generates("data", data=CONTENT)),
        *listing(
            "list",
            generates(
                "list", cloneList={"namespace": "infra", "kinds": ["v1/Secret"], "selector": TEAM}
            ),
        ),
        *listing("generated", beside=[generating_policy("generated", in_cel(secret("pull")))]),
    ],
    "denied": [
        *case("unmatched"),
        *case("kube-system", adds("pull", "kube-system")),
        *case("moved", mirrors("mirror.example", "moved"), images=["busybox:1"]),
        *case("cel-moved", images=["busybox:1"]),
        cel_policy("cel-moved", IMAGE, '"mirror.example/busybox:1"', by_condition=True),
        *case("excepted", adds("pull", "excepted")),
        resource("kyverno.io/v2", "PolicyException", "e", "excepted", spec=EXCEPTION),
        *listing("misplaced", generates("misplaced", clone=CLONE | {"namespace": "wrong"})),
        *listing("default", generates("default", clone=CLONE)),
    ],
    "not-tested": [
        *case("errs", adds("{{ request.object.metadata.labels.absent }}", "errs")),
        *case("invalid", adds("{{ undefined }}", "invalid")),
        *case("cel-errs"),
        cel_policy("cel-errs", IMAGE, "object.metadata.labels.absent"),
        *listing(
            "no-list", generates("no-list", cloneList={"namespace": "x", "kinds": ["Secret"]})
        ),
    ],
}
NESTED = {"foreach": [{"list": "[]", "Context": API_CALL, **patch(spec=LISTED)}]}
EXISTING = {"targets": [{"kind": "ServiceAccount", "namespace": "existing"}], **patch(**LISTED)}
NOT_RUN = {
    "not-tested": [
        *case("api", adds("pull", "api", context=API_CALL)),
        *case("registry", adds("pull", "registry", context=[{"name": "a", "imageRegistry": {}}])),
        *case("global", adds("pull", "global", context=[{"name": "a", "globalReference": {}}])),
        *case("nested", rule("Pod", "nested", mutate={"foreach": [NESTED]})),
        *case("unset", adds("pull", "unset", context=SETTINGS)),
        *case("who", adds("{{ request.userInfo.username }}", "who")),
        *case("existing", rule("Namespace", mutate=EXISTING)),
        *case("pinned", rule("Pod", "pinned", verifyImages=[{"imageReferences": ["r.example/*"]}])),
        *listing("asks", generates("asks", context=API_CALL, data=CONTENT)),
        *listing(
            "gets", beside=[generating_policy("gets", 'resource.Get("v1", "secrets", "", "")')]
        ),
        *case("http"),
        cel_policy("http", IMAGE, "dyn(http) . Get(object.metadata.name)"),
        *case("native"),
        cel_policy(
            "native", IMAGE, '""', "admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy"
        ),
        *case("image"),
        gatekeeper("AssignImage", "image", "spec.containers[name:*].image"),
        *case("set"),
        gatekeeper("ModifySet", "set", "spec.imagePullSecrets"),
        *case("sidecar"),
        gatekeeper(
            "Assign", "sidecar", "spec.containers[name:a]", assign={"value": {"image": "a"}}
        ),
    ],
    "ok": [
        *case(
            "signed",
            rule("Pod", "signed", verifyImages=[{"mutateDigest": False}]),
            secrets=["pull"],
        ),
        *case(
            "checks",
            rule("Pod", validate={"pattern": {"image": "a.example/a:1"}}),
            secrets=["pull"],
        ),
        *case("labels", rule("Pod", context=API_CALL, mutate=patch(metadata={})), secrets=["pull"]),
        *case("has-it", generates("has-it", context=API_CALL, data=CONTENT), secrets=["pull"]),
        *case("dns", secrets=["pull"]),
        gatekeeper("Assign", "dns", "spec.dnsPolicy", assign={"value": "None"}),
    ],
    "denied": case("left", adds("pull", "left", context=API_CALL, exclude=rule("Pod")["match"])),
}


def objects_of(cases):
    return [each for own in cases.values() for each in own]


def expected(cases):
    return {
        each["metadata"]["name"]: status
        for status, own in cases.items()
        for each in own
        if each["kind"] == "Deployment"
    }


@pytest.fixture
def spy(tmp_path):
    """A stand-in for the CLI, which writes down how it is run and then fails."""
    script, record = tmp_path / "kyverno", tmp_path / "record.json"
    script.write_text(
        f"#!{sys.executable}\nimport json, os, sys\n"
        "if sys.argv[1] == 'version': print('1.17.1'); sys.exit()\n"
        "seen = {'variables': dict(os.environ), 'policies': open(sys.argv[2]).read()}\n"
        f"json.dump(seen, open({str(record)!r}, 'w')); sys.exit(2)\n"
    )
    script.chmod(0o755)
    return {"KINDPULL_KYVERNO": str(script)}, record


def test_kyverno_changes_pods_and_accounts_and_makes_secrets():
    settings = resource("v1", "ConfigMap", "settings", "infra", data={"name": "pull"})

    checked = predict("-", stdin=stream(SOURCE, LABELLED, settings, *objects_of(RUN)))

    assert statuses(checked) == expected(RUN)
    for line in (
        "ClusterPolicy/added: Deployment/added lists pull",
        "ClusterPolicy/moved: Deployment/moved pulls mirror.example/busybox:1",
        "ClusterPolicy/lent: ServiceAccount/default in lent lists pull",
        "ClusterPolicy/cloned: makes Secret/pull in cloned",
    ):
        assert line in checked.notes
    assert "Kyverno's CLI fails on ClusterPolicy/errs" in checked.output
    assert "example-only" not in checked.output


def test_what_cannot_be_run_offline_leaves_its_pods_unknown_and_starts_no_cli(spy):
    env, record = spy

    checked = predict("-", stdin=stream(*objects_of(NOT_RUN)), env=env)

    assert statuses(checked) == expected(NOT_RUN)
    assert "ClusterPolicy/api needs a live answer (apiCall)" in checked.output
    assert not {name for name, _ in checked.codes() if name.startswith("ClusterPolicy")}
    assert not record.exists()


def test_the_cli_gets_no_live_rule_and_no_variable_and_its_failure_is_no_verdict(spy):
    env, record = spy
    rules = adds("pull", "a"), adds("pull", "b", context=API_CALL)
    objects = [*case("a", *rules), *case("c", secrets=["pull"])]

    checked = predict("-", stdin=stream(*objects), env=env | {"CI_TOKEN": "of-the-runner"})

    seen = json.loads(record.read_text())
    assert (checked.code, statuses(checked)) == (4, {"a": "not-tested", "c": "ok"})
    assert "imagePullSecrets" in seen["policies"]
    assert "apiCall" not in seen["policies"]
    assert not {"CI_TOKEN", "PATH"} & seen["variables"].keys()
    assert seen["variables"]["KUBECONFIG"] == "/dev/null"


def test_a_charts_policy_reaches_custom_resources_and_a_rotation_but_no_earlier_hook(tmp_path):
    template = deployment("")["spec"]["template"]
    objects = [
        cluster_policy("pull", adds("pull")),
        deployment("app"),
        resource("example.com/v1", "Runner", "custom", spec={"template": template}),
        job("early", annotations=hook("pre-install")),
    ]
    chart = write_chart(tmp_path / "app", {"templates/all.yaml": stream(*objects)})

    checked = predict(chart, "-n", "shop", "--secret=pull", "--set=a=b", "--rotate")

    assert statuses(checked) == {"app": "ok", "custom": "ok", "early": "denied"}


def test_a_policy_counts_on_its_own_cluster_unless_it_waits_for_the_pod(tmp_path):
    def application(name, server="https://kubernetes.default.svc", wave=0):
        spec = {"source": {"repoURL": URL, "path": name}}
        spec["destination"] = {"server": server, "namespace": name}
        waves = {"argocd.argoproj.io/sync-wave": str(wave)}
        return resource("argoproj.io/v1alpha1", "Application", name, "argocd", waves, spec=spec)

    roots = [application("before", wave=-1), application("elsewhere", "https://other.example")]
    roots += [application("policies"), application("beside")]
    files = {f"{e}/app.yaml": stream(deployment(e)) for e in ("before", "elsewhere", "beside")}
    policy = cluster_policy("pull", adds("pull"), generates(clone=CLONE))
    files |= {"policies/all.yaml": stream(policy, SOURCE), "root/all.yaml": stream(*roots)}
    write_files(repository(tmp_path), files)

    checked = predict("root", cwd=tmp_path)

    assert statuses(checked) == {"beside": "ok", "before": "denied", "elsewhere": "denied"}


@pytest.mark.parametrize(
    ("mutate", "matters"),
    [
        (patch(spec={"containers": [{"(image)": "*", "imagePullPolicy": "Always"}]}), False),
        (patch(metadata={"annotations": {"image": "a"}}), False),
        (patch(spec={"+(imagePullSecrets)": named("a")}), True),
        (patch(spec={"containers": "{{ sidecars }}"}), True),
        ({"patchesJson6902": "- {op: add, path: /spec/containers/0/env/-, value: {}}"}, False),
        ({"patchesJson6902": "- {op: add, path: /spec/containers/-, value: '{{ a }}'}"}, True),
        ({"patchesJson6902": "- {op: remove, path: /spec/imagePullSecrets/0}"}, True),
    ],
)
def test_only_a_patch_that_sets_what_a_pull_depends_on_matters(mutate, matters):
    policy = Resource(cluster_policy("a", rule("Pod", mutate=mutate)), Origin("a.yaml"), "")

    assert may_change_pulls(policy) is matters


@pytest.mark.parametrize(
    ("condition", "statuses"),
    [
        ('object.metadata.name == "a"', {"a": "not-tested", "b": "denied"}),
        ("object.metadata.namespace == 'other'", {"a": "denied", "b": "denied"}),
        ('object.metadata.name == "a" || true', {"a": "not-tested", "b": "not-tested"}),
    ],
)
def test_a_policy_that_is_not_run_spares_what_its_conditions_rule_out(
    tmp_path, condition, statuses
):
    spec = {
        "matchConstraints": {"resourceRules": [{"resources": ["deployments"]}]},
        "matchConditions": [{"name": "one", "expression": condition}],
        "mutations": [{"jsonPatch": {"expression": '"/spec/template/spec/containers/0/image"'}}],
    }
    policy = resource("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy", "p", spec=spec)
    write_files(tmp_path, {"a.yaml": stream(policy, deployment("a"), deployment("b"))})

    workloads = predict("a.yaml", cwd=tmp_path).report["workloads"]

    assert {each["name"]: each["status"] for each in workloads} == statuses
