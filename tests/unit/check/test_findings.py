"""The findings about operators, from outcomes that only a real run gives, and a finding's line."""

import json

import pytest

from kindpull._analysis.accounting import Accounting
from kindpull._analysis.controllers import allowing_for_controllers
from kindpull._analysis.diagnosis import AdmittedPod, diagnose
from kindpull._analysis.findings import not_propagated, operator_not_run, priority_outlier
from kindpull._analysis.findings.advice import Advisor
from kindpull._analysis.findings.collect import Acceptance, all_faults, collect_findings
from kindpull._analysis.identities import Identities
from kindpull._analysis.outcomes import (
    Failure,
    Outcomes,
    Phase,
    PodResult,
    PullResult,
    RealRun,
    Rendered,
    Rotation,
    UnknownField,
)
from kindpull._analysis.privacy import ImagePrivacy
from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._analysis.release_secrets import secrets_of
from kindpull._analysis.workload_results import workload_results
from kindpull._config.options import Options
from kindpull._objects.credentials import Credentials
from kindpull._objects.inventory import pod_templates
from kindpull._objects.manifests import read_objects
from kindpull._objects.pods import PodTemplate
from kindpull._objects.pull_secrets import DockerAuth, ParsedSecret, SecretName
from kindpull._objects.resources import Origin, Resource
from kindpull._sources.graph import Graph
from kindpull._sources.release import Release
from support import objects
from support.objects import IMAGE, deployment, hook, pod_spec, resource

TOLERATION = {"key": "gpu", "operator": "Exists", "effect": "NoSchedule"}


def daemon_set(name, *, by_operator=False, **spec):
    origin = Origin("file", by_operator=by_operator)
    return PodTemplate.of(Resource(deployment(name, kind="DaemonSet", **spec), origin, "default"))


def written(*templates):
    return Rendered([each.owner for each in templates], templates)


def probed(template, *, listed=(), exists=True, rotated=False, may_create=()):
    """Its pod lists these secrets, and pulls if there are any and they exist."""
    good = ParsedSecret("id", True, (DockerAuth("r.example", Credentials()),))
    (container,) = template.containers
    pod = AdmittedPod("default", (), listed, from_account=False)
    diagnosis = diagnose(pod, container.image, "Always", lambda _: good if exists else None, bool)
    outcome = PullOutcome.PULLED if diagnosis.would_pull else PullOutcome.DENIED
    pulls = {container: PullResult.of(outcome, diagnosis)}
    return PodResult(template, Phase(rotated=rotated), pulls, may_create)


def findings(*sequence, charts=()):
    outcomes = Outcomes(sequence)
    given = Release(Options(declared_secrets=(SecretName("default", "regcred"),)))
    secrets = secrets_of(Graph(given, [given]), given)
    advisor = Advisor(outcomes, secrets, ImagePrivacy(given.options), charts, never_tried)
    faults = all_faults(Accounting(outcomes, advisor.privacy), advisor)
    return collect_findings(faults, identities(outcomes), Acceptance("release", (), {})).findings


def results(outcomes):
    return workload_results(outcomes, identities(outcomes), ())


def identities(outcomes):
    return Identities(outcomes.templates.values(), lambda each: each.name)


def never_tried(*_):
    raise AssertionError("no prediction can try a fix for an operator's pod")


@pytest.mark.parametrize(
    ("classes", "outliers"),
    [(["high", ""], ["1"]), (["", ""], []), (["high", "low"], []), (["high", "", ""], [])],
)
def test_a_daemon_set_is_an_outlier_only_among_siblings_with_a_class(classes, outliers):
    sets = [daemon_set(str(n), priorityClassName=name) for n, name in enumerate(classes)]

    found = priority_outlier.find(Outcomes([written(*sets)]))

    assert [each.subject.name for each in found] == outliers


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
    operand = daemon_set("operand", by_operator=True, **spec)
    outcomes = Outcomes([written(daemon_set("own", tolerations=[TOLERATION])), probed(operand)])

    messages = [each.message for each in not_propagated.find(outcomes, values)]

    assert messages == ([f"It lacks the {lacks} set for the release."] if lacks else [])


def test_a_hook_that_borrows_the_operators_account_is_no_second_operator():
    operator = daemon_set("a", account="operator")
    borrower = daemon_set("b", account="operator", annotations=hook("pre-delete"))
    other = daemon_set("c", account="its-own", annotations=hook("pre-delete"))

    outcomes = Outcomes([probed(each, may_create=("Pod",)) for each in (operator, borrower, other)])

    assert [each.owner.name for each in operator_not_run.find(outcomes)] == ["a", "c"]


@pytest.mark.parametrize(
    ("failure", "said", "fix"),
    [
        (Failure.CRASHED, "crashed: main exited with 7.\nFrom its log:\n  no GPU", "--with"),
        (Failure.CREATED_NOTHING, "created no workload", "--apply"),
        (None, None, None),
    ],
)
def test_an_operator_that_ran_is_incomplete_only_if_it_fell_short(failure, said, fix):
    operator = daemon_set("a")
    pod = probed(operator, listed=("regcred",), may_create=("Job",))
    runs = RealRun(operator), RealRun(operator, failure, "main exited with 7", "no GPU")

    found = findings(pod, *runs, RealRun(operator))

    assert [(said in f.message, fix in f.fix, f.incomplete) for f in found] == [(True,) * 3] * bool(
        failure
    )
    (result,) = results(Outcomes([pod, *runs]))
    assert (result.remarks == ("really run",)) is (failure is None)


@pytest.mark.parametrize(
    ("kind", "image", "account", "incomplete"),
    [
        ("DaemonSet", "r.example/operator:2", "own", False),
        ("DaemonSet", "r.example/other:1", "own", True),
        ("Job", "r.example/other:1", "operator", False),
        ("Job", "r.example/other:1", "own", True),
        ("Deployment", "r.example/operator:1", "operator", True),
    ],
)
def test_only_an_operand_that_may_be_an_operator_leaves_a_check_incomplete(
    kind, image, account, incomplete
):
    def template(body, **origin):
        return PodTemplate.of(Resource(body, Origin("file", **origin), "default"))

    operator = template(objects.deployment("a", "r.example/operator:1", account="operator"))
    operand = template(objects.deployment("b", image, kind=kind, account=account), by_operator=True)
    pods = [probed(each, listed=("regcred",), may_create=("Pod",)) for each in (operator, operand)]

    found = findings(*pods, RealRun(operator), RealRun(operand, Failure.CRASHED))

    assert [(each.name, each.incomplete) for each in found] == [("b", incomplete)]


def test_an_operand_with_no_secret_is_laid_to_a_key_that_the_operator_may_read(chart, pod, release):
    passed_on = pod("serviceAccountName: a") + "      args: [{{ quote .Values.operandPullSecret }}]"
    folder = chart({"templates/pod.yaml": passed_on}, "operandPullSecret: ''")
    operand = probed(daemon_set("operand", by_operator=True))

    (plain,) = findings(operand)
    (unset,) = findings(operand, charts=release(folder, "--set=other=regcred").charts)

    assert plain.fix == "Have the operator pass its pull secrets on to the pods that it creates."
    assert "You did not set operandPullSecret" in unset.message


def test_the_key_that_is_guessed_for_an_operand_stands_beside_its_image(chart, pod, release):
    custom = "apiVersion: a.io/v1\nkind: Policy\nmetadata: {name: a}\nspec: {{ toJson .Values }}"
    values = {key: {"image": key, "imagePullSecrets": []} for key in ("dcgm", "dcgm-exporter")}
    folder = chart({"templates/pod.yaml": pod(), "templates/a.yaml": custom}, json.dumps(values))
    body = deployment("metrics", "r.example/k8s/dcgm-exporter:1")
    operand = PodTemplate.of(Resource(body, Origin("made", by_operator=True), "default"))

    (found,) = findings(probed(operand), charts=release(folder, "--as-is").charts)

    assert "You did not set dcgm-exporter.imagePullSecrets" in found.message
    assert found.fix.startswith("A guess")


def judged(*sequence):
    outcomes = Outcomes(list(allowing_for_controllers(sequence)))
    return {(each.name, each.path): each.status for each in results(outcomes)}


@pytest.mark.parametrize(
    ("made", "left"),
    [
        ({"a": IMAGE, "b": IMAGE}, []),
        ({"a": IMAGE}, ["spec.head", "spec.worker"]),  # which of the two has not run is unknown
        ({"a": "r.example/other:1", "b": "r.example/other:1"}, ["spec.head", "spec.worker"]),
    ],
)
def test_a_controllers_real_pods_overrule_its_templates(made, left):
    body = resource("a.io/v1", "Team", "x", spec={"head": pod_spec(), "worker": pod_spec()})
    templates = pod_templates([Resource(body, Origin("file"), "default")])
    origin = Origin("made", by_operator=True)
    operands = [Resource(deployment(*each), origin, "default") for each in made.items()]

    statuses = judged(
        written(*templates),
        *map(probed, templates),
        *(probed(PodTemplate.of(each), listed=("regcred",)) for each in operands),
    )

    assert statuses == {(name, ""): "ok" for name in made} | {("x", at): "denied" for at in left}


def test_an_operand_that_keeps_the_old_name_is_laid_to_its_operator():
    operand = daemon_set("operand", by_operator=True)
    after = probed(operand, listed=("regcred",), exists=False, rotated=True)

    (found,) = findings(
        probed(operand, listed=("regcred",)), Rotation(frozenset(["regcred"])), after
    )

    assert (found.code, found.fix[:24]) == ("stale-after-rotation", "Have the operator update")


def test_a_workload_that_the_check_never_reached_is_not_tested():
    (result,) = results(Outcomes([written(daemon_set("a"))]))

    assert (result.status, result.remarks) == ("not-tested", ("the check ended first",))


def test_an_unknown_field_is_pointed_at_and_judged_by_what_lies_beneath_it(tmp_path):
    one = "apiVersion: a.io/v1\nkind: A\nspec:\n  global:\n    imagePullSecrets: [regcred]\n"
    file = tmp_path / "two.yaml"
    file.write_text(f"{one}---\n{one}")
    _, second = read_objects(file.read_text(), Origin("two.yaml", file), "default")

    (found,) = findings(UnknownField(second, "spec.global"))

    assert (found.severity, found.file, found.line) == ("error", file, 10)
