"""Every chart of tests/charts, broken and fixed. They share two runs, which is far quicker."""

from pathlib import Path

import pytest

from kindpull._host import packages

HOOKS = [f"{when}-{what}" for when in ("pre", "post") for what in ("install", "upgrade", "delete")]
FAULTS = {
    "hook": {(f"Job/hook-{event}", "no-pull-secret") for event in HOOKS},
    "hook-order": {
        ("Job/order-account", "rejected"),
        ("Job/order-secret", "secret-not-found"),
        ("Job/order-gone", "secret-not-found"),
    },
    "misplaced": {
        ("Deployment/misplaced-field", "unknown-field"),
        ("Deployment/misplaced-field", "no-pull-secret"),
        ("Deployment/misplaced-entry", "rejected"),
        ("Deployment/misplaced-entry", "no-pull-secret"),
    },
    "wrong-shape": {
        ("Deployment/shape-worker", "secret-not-found"),
        ("ServiceAccount/shape", "rejected"),
    },
    "subchart": {("StatefulSet/child-cache", "no-pull-secret")},
    "rotation": {("Deployment/rotation-worker", "stale-after-rotation")},
    "optional": {
        ("CronJob/optional-backup", "no-pull-secret"),
        ("Deployment/optional-exporter", "no-pull-secret"),
    },
    "namespace": {("Deployment/namespace-agent", "secret-not-found")},
    "service-account": {
        ("Deployment/account-hidden", "secret-not-found"),
        ("Pod/account-late", "no-pull-secret"),
    },
    "second-registry": {
        ("Deployment/second-init", "secret-unusable"),
        ("Deployment/second-opaque", "secret-unusable"),
    },
    "crd": {("Store/crd-store", "unknown-field")},
    "priority": {("DaemonSet/priority-monitor", "priority-outlier")},
    "old-api": {("Deployment/old-api", "rejected")},
}
FLAGS = [*FAULTS, "test-pod", "-n", "faults", "--rotate", "--set", "exporter.enabled=true"]
FLAGS += ["--find-keys", "--secret=regcred"]


@pytest.fixture(scope="module")
def broken(check):
    return check(*FLAGS)


@pytest.fixture(scope="module")
def fixed(check, broken):
    """With Helm 3, and after the broken run, whose names it uses again."""
    helm = packages.install(["kubernetes-helm"], "3.19.0") / "helm"
    return check(
        "not-faults",
        *FLAGS,
        "--public=public.example.com/*",
        "--set=fixed=true,cache.fixed=true",
        env={"KINDPULL_HELM": str(helm)},
    )


@pytest.mark.parametrize("chart", FAULTS)
def test_a_broken_chart_gives_its_findings_and_no_others(broken, chart):
    assert broken.codes(f"{chart}/") == FAULTS[chart]


def test_a_test_pod_with_a_random_name_is_reported_once(broken):
    ((label, code),) = broken.codes("test-pod/")
    assert (label[:-5], code) == ("Pod/tested-", "no-pull-secret")
    assert [each for each in broken.workloads if each.startswith("Pod/tested-")] == [label]


def test_errors_fail_the_check(broken):
    assert (broken.code, broken.report["verdict"]) == (1, "fail")


def test_a_denial_is_marked_only_if_another_workload_brings_its_image(broken):
    assert broken.workloads["Job/hook-pre-delete"]["masked_by_cache"]
    assert not broken.workloads["CronJob/optional-backup"]["masked_by_cache"]
    assert not broken.workloads["Deployment/hook-api"]["masked_by_cache"]


def test_each_container_has_its_own_verdict(broken):
    containers = broken.workloads["Deployment/second-init"]["containers"]
    assert {c["name"]: c["status"] for c in containers} == {"migrate": "denied", "main": "ok"}


def test_an_unknown_field_is_an_error_only_if_it_concerns_pull_secrets(broken):
    messages = {f["severity"]: f["message"] for f in broken.findings if f["kind"] == "Store"}
    assert "spec.imagesPullSecret" in messages["error"]
    assert "spec.replica" in messages["warning"]


def test_a_finding_says_that_no_key_reaches_the_pod(broken):
    assert "No key" in broken.finding("StatefulSet/child-cache", "no-pull-secret")["message"]


@pytest.mark.parametrize("chart", sorted({*FAULTS, "test-pod"} - {"crd"}))
def test_a_fixed_chart_pulls(fixed, chart):
    assert (fixed.statuses(f"{chart}/"), fixed.codes(f"{chart}/")) == ({"ok"}, set())


def test_what_is_no_fault_passes(fixed):
    assert fixed.statuses("not-faults/") == {"ok"}
    assert {(f["name"], f["code"], f["severity"]) for f in fixed.findings} == {
        ("fine-dangling", "dangling-secret", "note"),
        ("fine-guarded", "no-pull-secret", "warning"),  # public, and no key reaches them
        ("fine-public", "no-pull-secret", "warning"),
    }
    assert (fixed.code, fixed.report["verdict"]) == (0, "pass")


def test_what_was_changed_or_left_out_is_named(fixed):
    assert "ServiceMonitor/fine" in fixed.notes
    for said in ("pinned@sha256", "ValidatingWebhookConfiguration/fine"):
        assert (said in fixed.notes) is (fixed.report["basis"] == "observed")


def test_the_users_values_are_left_alone_and_known_findings_are_accepted(check):
    checked = check(
        "subchart",
        "operator",
        "--set=imagePullSecrets[0].name=regcred,cache.fixed=true",
        "--ignore=no-pull-secret:*/parent-api",
        "--ignore=no-pull-secret:StatefulSet/child-cache",
    )

    unset = checked.finding("Deployment/parent-api", "no-pull-secret")
    assert "You did not set global.imagePullSecrets" in unset["message"]
    assert "--set 'global.imagePullSecrets[0].name=regcred'" in unset["fix"]
    assert unset["ignored"]
    assert "--image" in checked.finding("Deployment/first", "operator-not-run")["fix"]
    assert (checked.code, checked.report["verdict"]) == (4, "incomplete")


def test_bad_objects_hide_nothing_and_what_cannot_be_probed_is_not_tested(check, tmp_path):
    awkward = Path(__file__).with_name("awkward.yaml")

    checked = check(awkward, "--secret=regcred", "--artifacts", tmp_path)

    assert {label: each["status"] for label, each in checked.workloads.items()} == {
        "Pod/good": "ok",
        "Pod/never-shared": "denied",
        "Pod/never-alone": "not-tested",
        "Pod/bad-image": "not-tested",
        "Deployment/": "not-tested",
        "Deployment/strings": "not-tested",
        "ReplicationController/own-logins": "ok",
    }
    assert {label for label, code in checked.codes() if code == "rejected"} == {
        "Deployment/",
        "Deployment/strings",
        "Secret/not-base64",
        "Secret/bad/name",
        "CustomResourceDefinition/empty",
        "PodSecurityPolicy/gone",
    }
    kept = "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file())
    assert ("never-shared-probe" in kept) is (checked.report["basis"] == "observed")
    assert "not-a-real-password" not in kept + checked.output
