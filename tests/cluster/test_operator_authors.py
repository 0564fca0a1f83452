"""The plugin, as the author of an operator uses it."""

import re

import pytest

from kindpull import UsageError, expect
from kindpull._cluster.leftovers import sweep
from kindpull._cluster.node_labels import label_node
from kindpull._host.commands import CommandError
from kindpull._host.folders import data_path
from kindpull._objects.node_features import NodeFeatures
from support.objects import definition, deployment, resource

pytestmark = pytest.mark.slow


def test_an_operators_work_is_found_by_owner_and_label_and_in_its_log(sandbox, kindpull):
    image = sandbox.private_image(script=str(data_path("registry/images/controller.sh")))
    values = {"image": image, "imagePullSecrets": [{"name": sandbox.pull_secret()}]}
    sandbox.install(data_path("manifests/driver"), values)
    sandbox.apply(data_path("manifests/device-group.yaml"))
    group, controller = (
        sandbox.resource("DeviceGroup", "gpus"),
        sandbox.workload("Deployment", "controller"),
    )

    (daemon,) = sandbox.workloads("DaemonSet", owner=group)
    (pod,) = sandbox.workloads("Pod", owner="DeviceGroup/gpus")
    (labelled,) = sandbox.workloads("DaemonSet", labels={"app": "gpus-daemon"})

    assert (daemon.name, labelled.name, pod.name[:12]) == (
        "gpus-daemon",
        "gpus-daemon",
        "gpus-daemon-",
    )
    expect(controller).to_log("gpus-daemon serverside-applied")
    expect(controller).to_log(re.compile(r"daemonset\.apps/\w+"))
    expect(controller).to_have_condition("Available")
    assert "serverside-applied" in controller.logs()
    with pytest.raises(AssertionError, match=r"ends with 'daemonset.apps/gpus-daemon"):
        expect(controller, timeout=0.5).to_log("panic")
    with pytest.raises(UsageError, match="no pods of its own"):
        expect(group).to_be_ready()
    expect(daemon).to_be_ready()
    for spelling in ("ds", "daemonsets.apps", "DaemonSet"):
        explained = kindpull("explain", f"{spelling}/gpus-daemon", "-n", sandbox.namespace)
        assert explained.stdout.startswith(f"Pod {sandbox.namespace}/{pod.name}\n")
    refused = kindpull("explain", "svc/kubernetes")
    assert (refused.returncode, "not a kind of workload" in refused.stderr) == (2, True)


def test_a_custom_resources_field_and_condition(sandbox):
    kind = definition("Widget", {}, "authors.example.com")
    kind["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = {
        "type": "object",
        "x-kubernetes-preserve-unknown-fields": True,
    }
    conditions = [
        {"type": "Ready", "status": "False", "reason": "NoGPU", "message": "none found"},
        {"type": "Synced", "status": "True", "observedGeneration": 1},
    ]
    body = resource("authors.example.com/v1", "Widget", "a", status={"conditions": conditions})
    widget = sandbox.resource("Widget", "a")
    quickly = expect(widget, timeout=0.3)
    sandbox.apply([kind, body])

    expect(widget).to_have_condition("Synced")
    expect(widget).to_have_condition("Ready", False, reason="NoGPU")
    expect(widget).to_have_field("status.conditions[0].reason", "NoGPU")
    sandbox.apply(body | {"spec": {"size": 2}})

    assert widget.manifest["spec"] == {"size": 2}
    for wrong, seen in [
        (lambda: quickly.to_have_condition("Ready"), r"False \(NoGPU: none found\)"),
        (lambda: quickly.to_have_condition("Synced"), "about generation 1"),
        (lambda: quickly.to_have_condition("Redy"), "are Ready, Synced"),
        (lambda: quickly.to_have_field("spec.size", 3), "spec.size: 2"),
        (lambda: quickly.to_have_field("spec.sises", []), "no spec.sises"),
    ]:
        with pytest.raises(AssertionError, match=seen):
            wrong()


def test_a_spec_matches_a_part_of_a_list_and_a_misspelt_field_is_refused(sandbox):
    pod = sandbox.pod("a", sandbox.public_image(), secrets=["one", "two"])
    two = [{"name": "two"}]

    expect(pod).to_have_spec(
        imagePullSecrets=two, nodeSelector={"kubernetes.io/hostname": sandbox.node}
    )

    for fields in (
        {"imagePullSecrets": []},
        {"imagePullSecrets": two * 2},
        {"imagePullSecrets": two, "exact": True},
    ):
        with pytest.raises(AssertionError, match="has imagePullSecrets"):
            expect(pod, timeout=0.3).to_have_spec(**fields)
    with pytest.raises(UsageError, match="Did you mean imagePullSecrets"):
        expect(pod).to_have_spec(imagePullSecret=[])
    with pytest.raises(UsageError, match=r"no field containers\[0\].securityContext.privilege"):
        expect(pod).to_have_spec(containers=[{"securityContext": {"privilege": None}}])


def test_a_daemon_set_follows_labels_and_devices_onto_an_untainted_node(sandbox):
    body = deployment(
        "agent",
        str(sandbox.public_image()),
        kind="DaemonSet",
        nodeSelector={"example.com/gpu": "true"},
    )
    body["spec"]["template"]["spec"]["containers"][0]["resources"] = {
        "limits": {"example.com/gpu": 1}
    }
    sandbox.apply(body)
    agent = sandbox.workload("DaemonSet", "agent")
    added = sandbox.add_node(tainted=False)

    for count, node in enumerate((added, None), 1):
        sandbox.label_node({"example.com/gpu": "true"}, resources={"example.com/gpu": 1}, node=node)
        expect(agent).to_run_on_nodes(count)

    with pytest.raises(AssertionError, match="2 of 2 pods"):
        expect(agent, timeout=2).to_run_on_nodes(1)


def test_what_a_killed_run_left_on_a_node_is_swept(cluster):
    def features():
        node = cluster.api.get("v1", "Node", cluster.control_plane.name)
        return {
            *node["metadata"]["labels"],
            *node["metadata"]["annotations"],
            *node["status"]["capacity"],
        }

    before = features()
    label_node(cluster.api, cluster.control_plane.name, NodeFeatures.of({}, {}, "nvidia-gpu"))
    assert "nvidia.com/gpu" in features()

    sweep(cluster)

    assert (features(), "example.com/gpu" in before) == (before, False)


def test_a_pod_resolves_services_and_is_told_at_once_that_other_names_do_not_exist(
    cluster, sandbox
):
    image = cluster.registry.publish(
        sandbox.public_image().name, cluster.blueprint("getent", "timeout")
    )
    sandbox.apply(resource("v1", "Service", "own", spec={"ports": [{"port": 80}]}))
    expect(sandbox.pod("client", image)).to_be_ready()

    def address(name):
        return sandbox.kubectl(
            "exec", "client", "--", "timeout", "4", "getent", "hosts", name
        ).split()[0]

    assert address("kubernetes.default.svc") == "10.96.0.1"
    assert address("own") == sandbox.kubectl("get", "service/own", "-o=jsonpath={.spec.clusterIP}")
    with pytest.raises(CommandError, match="exit code 2"):  # not found, where a timeout gives 124
        address("outside.invalid")


def test_a_failed_wait_on_a_log_shows_no_password(sandbox, tmp_path):
    (tmp_path / "main.sh").write_text("echo open-sesame-99; exec sleep 999")
    sandbox.apply(resource("v1", "Secret", "own", stringData={"password": "open-sesame-99"}))
    pod = sandbox.pod("talker", sandbox.public_image(script=tmp_path / "main.sh"))
    expect(pod).to_log("open-sesame-99")

    with pytest.raises(AssertionError, match=r"ends with '\[redacted\]'"):
        expect(pod, timeout=0.3).to_log("ready")


def test_a_scripts_text_in_place_of_its_path_is_explained(sandbox):
    with pytest.raises(UsageError, match="the path of a file"):
        sandbox.private_image(script="#!/bin/sh\n" + "echo hello; " * 50)
