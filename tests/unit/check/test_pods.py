"""Pod templates, the probes that are made of them, and the order of hooks."""

import pytest

from kindpull._analysis.diagnosis import AdmittedPod, diagnose
from kindpull._charts import hooks
from kindpull._config.parsers import OwnImage
from kindpull._executors.kind.images import served_name
from kindpull._executors.kind.probe_pods import probe_pods
from kindpull._executors.kind.runnable import Runnable
from kindpull._executors.prober import Pull
from kindpull._objects.pods import (
    PodIdentity,
    PodTemplate,
    containers,
    is_made_by_a_workload,
    is_workload,
)
from kindpull._objects.resources import Origin, Resource

DIGEST = "@sha256:" + "a" * 64


def resource(kind, name, api_version="v1", annotations=None, **fields):
    metadata = {"name": name, "annotations": annotations}
    body = {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}
    return Resource(body, Origin("file"), "default")


@pytest.mark.parametrize(
    ("image", "policy"),
    [
        ("app", "Always"),
        ("host:5000/app", "Always"),
        ("app:latest", "Always"),
        ("app:1", "IfNotPresent"),
        (f"app{DIGEST}", "IfNotPresent"),
    ],
)
def test_the_pull_policy_defaults_as_in_the_api_server(image, policy):
    assert containers({"containers": [{"image": image}]})[0].pull_policy == policy


def test_init_containers_and_image_volumes_are_pulled_too():
    spec = {
        "initContainers": [{"image": "a"}],
        "containers": [{"image": "b"}, {"name": "no image"}, "nonsense"],
        "volumes": [{"image": {"reference": "c"}}, {"emptyDir": {}}],
    }

    assert [each.image for each in containers(spec)] == ["a", "b", "c"]


def test_a_custom_resource_named_like_a_workload_is_none():
    assert not is_workload(resource("Job", "x", "batch.volcano.sh/v1alpha1"))
    assert is_workload(resource("Deployment", "x", "extensions/v1beta1"))


@pytest.mark.parametrize(("kind", "derived"), [("ReplicaSet", True), ("Job", False)])
def test_what_an_operator_owns_through_its_deployment_is_a_workload_of_its_own(kind, derived):
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "controller": True}

    made = is_made_by_a_workload({"kind": kind, "metadata": {"ownerReferences": [owner]}})

    assert made is derived


def test_only_digests_and_the_nodes_own_images_are_served_under_another_name():
    changed = [f"app{DIGEST}", f"app:1{DIGEST[:-1]}b", "registry.k8s.io/pause:3.10"]

    assert served_name("registry.k8s.io/kubectl:1") == "registry.k8s.io/kubectl:1"
    assert len({served_name(each) for each in changed} - set(changed)) == 3


@pytest.mark.parametrize(
    ("flag", "matches"),
    [("app", True), ("docker.io/library/app:2", True), ("app:1", False), ("other/app", False)],
)
def test_an_own_image_with_no_tag_stands_for_every_tag(flag, matches):
    assert OwnImage(flag, "").matches("app:2") is matches


def test_probes_share_a_pod_only_among_equal_credentials():
    def pull(number, account="default", *, public=True):
        diagnosis = diagnose(AdmittedPod(account, (), (), True), "a", "Always", None, None)
        identity = PodIdentity("default", account, ())
        template = PodTemplate.of(resource("Pod", f"w{number}"))
        return Pull(identity, f"app:{number}", "Always", public, diagnosis, "", template, "main")

    doubtful = [pull(number, public=False) for number in (20, 21)]

    probes = probe_pods([*map(pull, range(10)), pull(1, "other"), *doubtful])

    sizes = [(each.identity.account, len(each.containers)) for each in probes]
    assert sizes == [("default", 8), ("default", 2), ("other", 1), ("default", 1), ("default", 1)]


def test_a_runnable_workload_needs_no_gpu_volume_or_stand_in():
    container = {"image": "own", "resources": {"limits": {"a.io/gpu": 1, "cpu": 9}}}
    spec = {
        "nodeSelector": {"gpu": "yes"},
        "initContainers": [{"image": "stand-in"}],
        "containers": [container],
        "volumes": [{"name": "dev", "hostPath": {}}, {"name": "tls", "secret": {}}],
    }
    claims = [{"metadata": {"name": "data"}}]
    fields = {"replicas": 0, "volumeClaimTemplates": claims, "template": {"spec": spec}}

    made = Runnable("own".__eq__, {}).workload(
        resource("StatefulSet", "x", "apps/v1", spec=fields)
    )["spec"]

    adapted = made.pop("template")["spec"]
    assert made == {"replicas": 1}
    assert ("nodeSelector" in adapted, adapted["initContainers"]) == (False, [])
    assert adapted["containers"][0]["resources"] == {"limits": {"cpu": 9}, "requests": {"cpu": "0"}}
    assert adapted["volumes"] == [
        {"name": "dev", "emptyDir": {}},
        {"name": "tls", "secret": {"optional": True}},
        {"name": "data", "emptyDir": {}},
    ]


def test_hooks_run_by_weight_then_name_then_kind():
    def hook(kind, name, weight="0", events="post-install, Pre-Install"):
        annotations = {"helm.sh/hook": events, "helm.sh/hook-weight": weight}
        return resource(kind, name, annotations=annotations)

    ordered = [hook("Pod", "z", "-1"), hook("Pod", "a", "x"), hook("Secret", "b"), hook("Pod", "b")]
    others = [hook("Pod", "later", events="test-success"), resource("Pod", "no-hook")]

    assert hooks.hooks_for("pre-install", [*others, *reversed(ordered)]) == ordered
    assert hooks.hooks_for("test", others) == others[:1]
    assert hooks.in_install_order([*ordered, *others]) == others[1:]
