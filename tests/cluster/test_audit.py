"""The pods that a verifying kubelet refuses are exactly those that the audit named beforehand."""

import functools
import json
import os
import random
import re
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from cluster.helpers import until
from kindpull import expect
from support.auditing import run_audit, verdicts
from support.objects import deployment, job, pod, resource
from support.registries import _only_loopback_resolves  # noqa: F401

pytestmark = pytest.mark.kubelet_policy("NeverVerify", exclusive=True)

MANUAL = (Path(__file__).parents[2] / "docs/audit.md").read_text()
[DUMP_COMMAND] = re.findall(r"(?m)^kubectl (get .*) > dump.json$", MANUAL)
[LEAST_ROLE] = map(yaml.safe_load, re.findall(r"(?s)```yaml\n(.*?)```", MANUAL))
FIRST_SEED = int(os.environ.get("KINDPULL_TEST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("KINDPULL_TEST_POPULATIONS", "1")))

KINDS = ("Deployment", "DaemonSet", "StatefulSet", "Pod", "Job", "CronJob", "zero")
LOGINS = {
    "none": {},
    "own": {"secrets": ["good"]},
    "lent": {"account": "lender"},
    "missing": {"secrets": ["gone"]},
    "spare": {"secrets": ["gone", "good"]},
    "hidden": {"secrets": ["gone"], "account": "lender"},
    "opaque": {"secrets": ["opaque"]},
    "elsewhere": {"secrets": ["elsewhere"]},
}


@dataclass(frozen=True)
class Member:
    kind: str
    login: str
    image: str = "a"
    place: str = "container"

    @property
    def is_idle(self):
        return self.kind in ("CronJob", "zero")


MIXED = [
    *(Member(kind, "none") for kind in KINDS),
    *(Member("Pod", login, "b") for login in LOGINS if login != "none"),
    Member("CronJob", "lent"),
    Member("Pod", "none", place="sidecar"),
    Member("Pod", "none", place="volume"),
    Member("Pod", "none", "public"),
    Member("Pod", "none", "preloaded"),
]


def at_random(seed):
    pick = random.Random(seed).choice
    images, places = ("a", "a", "b", "public"), ("container", "container", "sidecar", "volume")
    return [Member(pick(KINDS), pick([*LOGINS]), pick(images), pick(places)) for _ in range(8)]


def manifest(name, member, images, *, is_woken=False):
    image, public = images[member.image], images["public"]
    own = {"container": [image], "sidecar": [public, image], "volume": [public]}[member.place]
    spec = {"policy": "IfNotPresent", "terminationGracePeriodSeconds": 0, **LOGINS[member.login]}
    kind = {"zero": "Deployment", "CronJob": "Job"}.get(member.kind, member.kind)
    make = {"Pod": pod, "Job": job}.get(kind, functools.partial(deployment, kind=kind))
    made = json.loads(
        json.dumps(make(name, *own, **spec)).replace('"app": "x"', f'"app": "{name}"')
    )
    if member.place == "volume":
        inner = made["spec"].get("template", made)["spec"]
        inner["volumes"] = [
            {"name": "v", "image": {"reference": image, "pullPolicy": "IfNotPresent"}}
        ]
        inner["containers"][0]["volumeMounts"] = [{"name": "v", "mountPath": "/v"}]
    if member.kind == "zero" and not is_woken:
        made["spec"]["replicas"] = 0
    if member.kind == "CronJob" and not is_woken:
        schedule = {"schedule": "0 0 1 1 *", "suspend": True, "jobTemplate": {"spec": made["spec"]}}
        return resource("batch/v1", "CronJob", name, spec=schedule)
    return made


def kubeconfig_with(role, sandbox, cluster, folder):
    name = f"{sandbox.namespace}-{role}"
    subject = {"kind": "ServiceAccount", "name": role, "namespace": sandbox.namespace}
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role}
    version = "rbac.authorization.k8s.io/v1"
    sandbox.service_account(role)
    sandbox.apply(
        [resource(version, "ClusterRoleBinding", name, subjects=[subject], roleRef=reference)]
    )
    config = yaml.safe_load(cluster.home.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": sandbox.kubectl("create", "token", role).strip()}
    (folder / role).write_text(json.dumps(config))
    return f"--kubeconfig={folder / role}"


def seen_only_in_secrets(members):
    """A pod that runs on another's pull seems to speak for its own unfit secret."""
    live = {e.login for e in members.values() if not e.is_idle and e.image != "public"}
    return {name for name, each in members.items() if each.login in live & {"opaque", "elsewhere"}}


def denied_in(namespace, audited):
    own = (each for each in audited.report["workloads"] if each["namespace"] == namespace)
    return {each["name"] for each in own if each["status"] != "ok"}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_kubelet_refuses_exactly_those_that_were_named(sandbox, cluster, tmp_path, seed):
    images = {name: sandbox.private_image().name for name in "ab"}
    images |= {"public": sandbox.public_image().name, "preloaded": f"{images['a']}-preloaded"}
    images["preloaded"] = images["preloaded"].replace("/images/", "/preloaded/")
    cluster.control_plane.side_load({images["preloaded"]: cluster.blueprint()})
    sandbox.service_account("lender", secrets=[sandbox.pull_secret("good")])
    sandbox.pull_secret("opaque", type="Opaque")
    sandbox.pull_secret("elsewhere", hosts=["other.example"])
    population = [*(MIXED if seed == FIRST_SEED else ()), *at_random(seed)]
    members = {f"m{number}": each for number, each in enumerate(population)}

    def start(*, is_woken):
        sandbox.apply(
            [
                pod(
                    "puller",
                    images["a"],
                    images["b"],
                    secrets=["good"],
                    policy="IfNotPresent",
                    terminationGracePeriodSeconds=0,
                )
            ]
        )
        expect(sandbox.workload("Pod", "puller")).to_be_ready()
        made = [manifest(*each, images, is_woken=is_woken) for each in members.items()]
        sandbox.apply(made)
        names = ((each["kind"], each["metadata"]["name"]) for each in made)
        return [
            sandbox.workload(*each) for each in names if is_woken or not members[each[1]].is_idle
        ]

    for each in start(is_woken=False):
        expect(each).to_be_ready()
    sandbox.apply([LEAST_ROLE])
    least = kubeconfig_with(LEAST_ROLE["metadata"]["name"], sandbox, cluster, tmp_path)
    private = f"--private={images['a'].partition('/')[0]}", f"--public={images['public']}"
    view = kubeconfig_with("view", sandbox, cluster, tmp_path)
    by_names, by_the_least = run_audit(view, *private), run_audit(least, *private)
    dumped = run_audit("--from=-", *private, stdin=sandbox.kubectl(*DUMP_COMMAND.split()))
    exact = run_audit(f"--kubeconfig={cluster.home.kubeconfig}", "--read-secrets", *private)
    named = denied_in(sandbox.namespace, exact)

    assert denied_in(sandbox.namespace, by_names) == named - seen_only_in_secrets(members)
    own = functools.partial(verdicts, namespace=sandbox.namespace)  # others are being deleted
    assert own(dumped) == own(by_names) == own(by_the_least)
    assert "may not" not in by_the_least.output
    assert {each for each in own(exact).values() if each != "ok"} == {"breaks"}
    assert sandbox.credentials.password not in exact.output

    sandbox.kubectl("delete", "deploy,ds,sts,cronjob,job,pod", "--all", "--wait=false")
    until("the pods to go", lambda: not cluster.api.items("v1", "Pod", sandbox.namespace))
    cluster.evict([images["a"], images["b"]])
    sandbox.restart_kubelet("NeverVerifyPreloadedImages")
    for each in start(is_woken=True):
        if each.name in named:
            expect(each).to_be_denied(cached=True)
        else:
            expect(each).to_be_ready()


def test_a_changed_password_is_found_while_every_pod_still_runs(sandbox, cluster):
    """The nodes look for a host's images under a prefix, so the registry has each name twice."""
    path = sandbox.private_image().name.partition("/")[2]
    image = sandbox.private_image(f"127.0.0.1:{cluster.registry.private.port}/{path}")
    logins = {"old": sandbox.credentials, "other": sandbox.add_user()}
    for name, credentials in logins.items():
        sandbox.pull_secret(name, credentials)
    secrets = {"old": ["old"], "other": ["other"], "both": ["old", "other"], "none": []}
    quick = {"terminationGracePeriodSeconds": 0}

    def start(name):
        return sandbox.daemonset(name, image, secrets=secrets[name], spec=quick)

    def audited(*flags):
        own = f"--kubeconfig={cluster.home.kubeconfig}", "-n", sandbox.namespace
        return run_audit(*own, "--read-secrets", *flags)

    expect(start("old")).to_be_ready()
    workloads = {name: start(name) for name in secrets}
    for each in workloads.values():
        expect(each).to_be_ready()
    sandbox.rotate()
    offline, online = audited(), audited("--online")

    assert offline.codes() == {("DaemonSet/none", "no-pull-secret")}
    assert online.codes() == {*offline.codes(), ("DaemonSet/old", "secret-unusable")}
    assert {verdicts(online)[name] for name, _ in online.codes()} == {"breaks"}
    assert logins["old"].password not in online.output

    sandbox.kubectl("delete", "ds", "--all", "--wait=false")
    until("the pods to go", lambda: not cluster.api.items("v1", "Pod", sandbox.namespace))
    sandbox.evict(image)
    named = denied_in(sandbox.namespace, online)
    for each in [start(name) for name in named]:
        expect(each).to_be_denied(cached=False)
    for name in sorted(secrets.keys() - named):
        expect(start(name)).to_be_ready()


def test_the_api_server_sees_only_reads(sandbox, cluster, tmp_path):
    """It counts each request under the FlowSchema that it matches."""
    admin = kubeconfig_with("cluster-admin", sandbox, cluster, tmp_path)
    subject = {
        "kind": "ServiceAccount",
        "serviceAccount": {"name": "cluster-admin", "namespace": sandbox.namespace},
    }
    everything = {"apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"], "clusterScope": True}
    for precedence, (name, verbs) in enumerate({"reads": ["get", "list"], "others": ["*"]}.items()):
        rule = {
            "subjects": [subject],
            "resourceRules": [everything | {"verbs": verbs}],
            "nonResourceRules": [{"nonResourceURLs": ["*"], "verbs": verbs}],
        }
        spec = {
            "matchingPrecedence": 10 + precedence,
            "priorityLevelConfiguration": {"name": "workload-low"},
            "rules": [rule],
        }
        version = "flowcontrol.apiserver.k8s.io/v1"
        sandbox.apply([resource(version, "FlowSchema", f"{sandbox.namespace}-{name}", spec=spec)])
    image, secrets = sandbox.private_image().name, [sandbox.pull_secret().name]
    idle = {"kind": "DaemonSet", "nodeSelector": {"no": "node"}}
    sandbox.apply([deployment("a", image, secrets=secrets, **idle)])

    def counts():
        line = rf'dispatched_requests_total{{flow_schema="{sandbox.namespace}-(\w+)".*}} (\d+)'
        return {name: int(count) for name, count in re.findall(line, cluster.api.text("/metrics"))}

    def is_a_write_counted():
        sandbox.kubectl(admin, "create", "configmap", "a", "--dry-run=server")
        return "others" in counts()

    until("the FlowSchemas to count", is_a_write_counted)
    before = counts()
    audited = run_audit(admin, "--read-secrets", f"--private={image}")
    after = counts()

    assert verdicts(audited, sandbox.namespace) == {"DaemonSet/a": "ok"}
    assert after["others"] == before["others"]
    assert after["reads"] >= before.get("reads", 0) + 10


def test_a_revoked_login_and_a_role_for_one_namespace(sandbox, cluster, tmp_path):
    view = kubeconfig_with("view", sandbox, cluster, tmp_path)
    refused = sandbox.pod("refused", sandbox.private_image())
    expect(refused).to_be_denied()
    sandbox.kubectl("delete", "clusterrolebinding", f"{sandbox.namespace}-view")
    sandbox.kubectl(
        "create",
        "rolebinding",
        "view",
        "--clusterrole=view",
        f"--serviceaccount={sandbox.namespace}:view",
    )

    assert run_audit(view).code == 4
    assert verdicts(run_audit(view, "-n", sandbox.namespace)) == {"Pod/refused": "failing"}

    sandbox.kubectl("delete", "serviceaccount", "view")
    until("the token to be refused", lambda: "expired" in run_audit(view).report["error"])
