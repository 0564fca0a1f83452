"""The findings that rest on pod specs. Those that rest on a pull are tested on a cluster."""

import pytest

from kindpull._check.findings import (
    not_propagated,
    operator_not_run,
    priority_outlier,
    unknown_field,
)
from kindpull._check.inputs.manifests import read_objects
from kindpull._check.resources import Origin, Resource
from kindpull._check.trial.record import Record

TOLERATION = {"key": "gpu", "operator": "Exists", "effect": "NoSchedule"}


def daemon_set(name, **spec):
    spec = {"containers": [{"image": "app:1"}], **spec}
    body = {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": name}}
    return Resource(body | {"spec": {"template": {"spec": spec}}}, Origin("file"), "default")


@pytest.mark.parametrize(
    ("classes", "outliers"),
    [(["high", ""], ["1"]), (["", ""], []), (["high", "low"], []), (["high", "", ""], [])],
)
def test_a_daemon_set_is_an_outlier_only_among_siblings_with_a_class(classes, outliers):
    sets = [daemon_set(str(n), priorityClassName=name) for n, name in enumerate(classes)]

    found = priority_outlier.find(Record(workloads={each.ref: each for each in sets}))

    assert [each.name for each in found] == outliers


@pytest.mark.parametrize(
    ("values", "spec", "lacks"),
    [
        ({"image": {"pullPolicy": "Always"}}, {}, "pull policy"),
        ({"image": {"pullPolicy": "IfNotPresent"}}, {}, None),
        ({"tolerations": [TOLERATION]}, {"tolerations": [{"key": "other"}]}, "tolerations"),
        ({"tolerations": [TOLERATION]}, {"tolerations": [{"operator": "Exists"}]}, None),
        ({"operator": {"tolerations": [TOLERATION]}}, {}, None),
        ({"podSecurityContext": {"runAsUser": 1}}, {}, "security context"),
        ({"podSecurityContext": {"runAsUser": 1}}, {"securityContext": {"runAsUser": 0}}, None),
        (None, {}, "tolerations"),
    ],
)
def test_an_operators_pod_should_have_what_the_release_was_given(values, spec, lacks):
    operand, operator = daemon_set("operand", **spec), daemon_set("own", tolerations=[TOLERATION])
    record = Record([operator], {operand.ref: operand}, created={operand.ref})

    messages = [each.message for each in not_propagated.find(record, values)]

    assert messages == ([f"It lacks the {lacks} set for the release."] if lacks else [])


def test_a_hook_that_borrows_the_operators_account_is_no_second_operator():
    operator, borrower = (daemon_set(name, serviceAccountName="operator") for name in "ab")
    other = daemon_set("c", serviceAccountName="its-own")
    for hook in (borrower, other):
        hook.body["metadata"]["annotations"] = {"helm.sh/hook": "pre-delete"}
    workloads = {each.ref: each for each in (operator, borrower, other)}
    record = Record(workloads=workloads, operators=dict.fromkeys(workloads, ("Pod",)))

    assert [each.name for each in operator_not_run.find(record)] == ["a", "c"]


def test_an_unknown_field_is_pointed_at_and_judged_by_what_lies_beneath_it(tmp_path):
    one = "apiVersion: a.io/v1\nkind: A\nspec:\n  global:\n    imagePullSecrets: [regcred]\n"
    file = tmp_path / "two.yaml"
    file.write_text(f"{one}---\n{one}")
    _, second = read_objects(file.read_text(), Origin("two.yaml", file), "default")

    (found,) = unknown_field.find(Record(unknown_fields=[(second, "spec.global")]), [])

    assert (found.severity, found.file, found.line) == ("error", file, 10)
