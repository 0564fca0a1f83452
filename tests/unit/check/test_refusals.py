"""Which of the API server's refusals fail a run."""

import pytest

from kindpull._analysis.findings import rejected
from kindpull._analysis.findings.advice import Advisor
from kindpull._analysis.outcomes import Outcomes, RealRun, Rejection
from kindpull._objects.pods import PodTemplate
from kindpull._objects.resources import Origin, Resource
from kindpull._report.model import Severity
from support.checking import predict
from support.objects import (
    DOCKER_CONFIG_JSON,
    account,
    definition,
    deployment,
    pod,
    pod_spec,
    resource,
    secret,
    stream,
    template,
    write_chart,
)

SOUND = [
    secret("pull"),
    pod("api", secrets=["pull"]),
    definition("Widget", {}),
    definition("ExternalSecret", {}, group="external-secrets.io"),
]
BUDGET = resource("policy/v1beta1", "PodDisruptionBudget", "old")


def external(**template):
    spec = {"target": {"template": template}, "dataFrom": [{}]}
    return resource("external-secrets.io/v1alpha1", "ExternalSecret", "old", spec=spec)


def outcome_of(refused):
    checked = predict("-", stdin=stream(*SOUND, refused))
    return checked.code, [f["severity"] for f in checked.findings if f["code"] == "rejected"]


@pytest.mark.parametrize(
    "refused",
    [
        BUDGET,
        resource("v1", "ConfigMap", "numbers", data={"a": 1}),
        resource("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", "olds.a.example"),
        resource("example.com/v0", "Widget", "old"),
        external(),
    ],
    ids=lambda each: each["kind"],
)
def test_an_unrelated_object_is_a_warning(refused):
    assert outcome_of(refused) == (0, ["warning"])


@pytest.mark.parametrize(
    "refused",
    [
        deployment("old", secrets=["pull"]) | {"apiVersion": "extensions/v1beta1"},
        resource("example.com/v0", "Widget", "old", spec=pod_spec(secrets=["pull"])),
        secret("unlisted") | {"stringData": {}},
        account("Bad Name"),
        resource("rbac.authorization.k8s.io/v1beta1", "ClusterRole", "old"),
        resource("v1", "ConfigMap", "config-defaults", data={"a": 1}),
        external(type=DOCKER_CONFIG_JSON),
    ],
    ids=lambda each: each["kind"],
)
def test_what_bears_on_a_pull_is_an_error(refused):
    assert outcome_of(refused) == (1, ["error"])


def test_any_refusal_is_an_error_once_a_program_really_runs():
    budget, operator = (Resource(b, Origin("a"), "default") for b in (BUDGET, deployment("a")))
    outcomes = Outcomes(
        [Rejection(budget, "", is_unserved=True), RealRun(PodTemplate.of(operator))]
    )

    faults = rejected.find(outcomes, Advisor(outcomes, (), "pull"))

    assert [each.severity for each in faults] == [Severity.ERROR]


def test_an_unrelated_object_behind_a_switch_leaves_nothing_unchecked(tmp_path):
    extra = template("extra", secrets=["pull"]) + stream(BUDGET)
    files = {
        "templates/a.yaml": stream(*SOUND[:2]),
        "templates/b.yaml": "{{ if .Values.extra.enabled }}\n" + extra + "{{ end }}",
    }

    checked = predict(write_chart(tmp_path / "app", files, "extra: {enabled: false}"), "--explore")

    assert (checked.code, checked.codes()) == (0, {("PodDisruptionBudget/old", "rejected")})
