"""The user's values are checked as they are, and finding keys never causes a failure."""

import shlex

import pytest

from support.checking import predict
from support.objects import deployment, pod, resource, secret, stream, write_chart


def listing(key, name, **more):
    written = stream(deployment(name, f"r.example/{name}:1", imagePullSecrets="LIST", **more))
    return written.replace('"LIST"', "{{ toJson " + key + " }}")


TWO_KEYS = listing(".Values.imagePullSecrets", "api") + listing(
    ".Values.worker.pullSecrets", "worker"
)


@pytest.fixture
def checking(tmp_path):
    def check(template, *flags, values="worker: {}"):
        return predict(
            write_chart(tmp_path / "app", {"templates/all.yaml": template}, values), *flags
        )

    return check


def statuses(checked):
    return {each["name"]: each["status"] for each in checked.report["workloads"]}


def test_a_secret_that_the_values_name_is_made_by_hand_and_nothing_is_set(checking):
    checked = checking(TWO_KEYS, "--set=imagePullSecrets[0].name=corp")

    assert statuses(checked) == {"api": "ok", "worker": "denied"}
    assert ("Set in the values" in checked.notes, "corp" in checked.notes) == (False, True)


def test_the_fix_that_names_a_key_works(checking):
    given = "--set=imagePullSecrets[0].name=corp"
    fix = checking(TWO_KEYS, given).findings[0]["fix"]

    assert checking(TWO_KEYS, given, *shlex.split(fix.partition("as with ")[2][:-1])).code == 0


def test_a_name_under_a_key_that_the_chart_does_not_read_is_not_mended_or_quoted(checking):
    checked = checking(TWO_KEYS, "--set=imagePullSecret=open-sesame")

    assert (checked.statuses(), "sesame" in checked.output) == ({"denied"}, False)


def test_a_name_that_is_hard_coded_counts_as_the_users_does(checking):
    template = listing(".Values.imagePullSecrets", "api") + stream(pod("old", secrets=["regcred"]))

    checked = checking(template, "--set=imagePullSecrets[0].name=corp")
    strict = checking(template, "--set=imagePullSecrets[0].name=corp", "--as-is", "--secret=corp")

    assert (checked.code, checked.report["made_by_hand"]) == (
        0,
        ["default/corp", "default/regcred"],
    )
    assert strict.codes() == {("Pod/old", "secret-not-found")}


def test_the_users_secret_is_rotated(checking):
    template = listing(".Values.imagePullSecrets", "api") + stream(pod("old", secrets=["corp"]))

    checked = checking(template, "--set=imagePullSecrets[0].name=corp", "--rotate")

    assert checked.codes() == {("Pod/old", "stale-after-rotation")}


@pytest.mark.parametrize(
    ("flags", "codes"),
    [
        ([], {"no-pull-secret"}),
        (["--set=imagePullSecrets[0].name=regcred"], {"secret-not-found"}),
        (["--set=imagePullSecrets[0].name=corp", "--secret=corp"], set()),
    ],
)
def test_as_is_sets_nothing_and_assumes_only_what_it_is_told(checking, flags, codes):
    checked = checking(listing(".Values.imagePullSecrets", "api"), "--as-is", *flags)

    assert {code for _, code in checked.codes()} == codes
    assert "--as-is" in checked.report["reproduce"]


def test_as_is_refuses_a_key_to_set():
    checked = predict("hook", "--as-is", "--secret-key=imagePullSecrets", may_stop=True)

    assert (checked.code, "--as-is sets none" in checked.output) == (2, True)


OWN = "{{ with .Values.registrySecret }}\n" + stream(secret("{{ . }}", {})) + "{{ end }}\n"
EITHER = "(or (and .Values.registrySecret (list (dict `name` .Values.registrySecret))) USUAL)"
ONLY_ONE = (
    "{{ if and .Values.imagePullSecrets .Values.worker.pullSecrets }}{{ fail `no` }}{{ end }}"
)
GUARD = "{{ if and .Release.IsUpgrade (not (lookup `v1` `Secret` `default` `db`)) }}"


@pytest.mark.parametrize(
    "template",
    [
        OWN + listing(EITHER.replace("USUAL", ".Values.imagePullSecrets"), "api"),
        ONLY_ONE + listing("(or .Values.imagePullSecrets .Values.worker.pullSecrets)", "api"),
        GUARD
        + "{{ fail `lost` }}{{ end }}"
        + stream(resource("v1", "Secret", "db"))
        + listing(".Values.imagePullSecrets", "api"),
    ],
    ids=["a key makes a secret", "keys exclude each other", "a guard on upgrade"],
)
def test_finding_keys_causes_no_failure(checking, template):
    checked = checking(template, values="{registrySecret: '', imagePullSecrets: [], worker: {}}")

    assert (checked.code, checked.statuses()) == (0, {"ok"})


def test_a_key_that_is_not_enough_is_called_a_guess(checking):
    template = OWN + stream(pod("api", secrets=["{{ .Values.registrySecret }}"]))

    (found,) = checking(template, values="registrySecret: ''").findings

    assert ("registrySecret" in found["message"], found["fix"][:7]) == (True, "A guess")


def test_a_login_under_a_key_named_like_a_pull_secret_is_not_shown(checking):
    template = listing(".Values.imagePullSecrets", "api") + stream(
        pod("b", secrets=["{{ .Values.pullSecret }}"])
    )

    checked = checking(
        template, "--find-keys", "--secret=corp", values="pullSecret: robot-open-sesame"
    )

    assert ("in place of what it held" in checked.notes, "sesame" in checked.output) == (
        True,
        False,
    )


def test_a_key_reaches_a_custom_resource_in_the_shape_that_it_wants(checking):
    spark = (
        "apiVersion: sparkoperator.k8s.io/v1beta2\nkind: SparkApplication\nmetadata: {name: pi}\n"
        "spec: {image: a/b, driver: {}, imagePullSecrets: {{ toJson .Values.imagePullSecrets }} }"
    )

    checked = checking(spark, values="imagePullSecrets: []")

    assert (checked.code, 'imagePullSecrets: ["regcred"]' in checked.notes) == (0, True)


@pytest.mark.parametrize(
    ("sibling", "fix"),
    [
        ([pod("good", secrets=["regcred"])], "that Pod/good has"),
        ([pod("good", secrets=["own"]), secret("own")], "Add imagePullSecrets"),
        (
            [pod("good", secrets=["own"], namespace="far"), secret("own", namespace="far")],
            "Add image",
        ),
    ],
)
def test_a_sibling_is_the_model_only_if_its_secret_would_work(sibling, fix):
    checked = predict("-", stdin=stream(pod("bad", "other.example/app:1"), *sibling))

    assert fix in checked.findings[0]["fix"]


def test_a_fix_in_another_namespace_says_to_create_the_secret_and_the_heading_names_it():
    checked = predict("-", stdin=stream(pod("bad", namespace="far"), pod("b", secrets=["regcred"])))

    assert "--secret far/regcred" in checked.findings[0]["fix"]
    assert "DENIED  Pod/bad  in far  standard input" in checked.output
