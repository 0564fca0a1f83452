"""The one explanation of a denial."""

import pytest

from kindpull._analysis.denial import explain_denial
from kindpull._analysis.diagnosis import AdmittedPod, diagnose
from kindpull._objects.credentials import Credentials
from kindpull._objects.pull_secrets import parse_secret
from support.objects import login, secret

SECRETS = {
    "good": secret("good"),
    "opaque": secret("opaque", type="Opaque"),
    "elsewhere": secret("elsewhere", {"other.example": login()}),
    "revoked": secret("revoked", {"r.example": login("revoked")}),
    "empty": secret("empty", {"r.example": login(password="")}),
    "echoed": secret("echoed", {"r.example": login(password="example-only\n")}),
    "broken": secret("broken", {"other.example": login(password=1)}),
}
PARSED = {name: parse_secret(body) for name, body in SECRETS.items()}


@pytest.mark.parametrize(
    ("own", "accounts", "policy", "code", "said", "fix"),
    [
        ([], [], "Always", "no-pull-secret", "and neither does its", "Name a secret for r.example"),
        ([""], ["good"], "Always", "no-pull-secret", "an entry with no name", "only when"),
        ([], ["good"], "Always", "no-pull-secret", "only afterwards", "Delete the pod"),
        (["gone"], [], "Always", "secret-not-found", '"gone" does not exist', 'Create "gone"'),
        (["gone"], ["good"], "Always", "secret-not-found", "hides good", "Add good"),
        (["opaque"], [], "Always", "secret-unusable", "type that the kubelet", "the type"),
        (["elsewhere"], [], "Always", "secret-unusable", "no entry", "a login for r.example"),
        (["revoked"], [], "Always", "secret-unusable", "refuses its credentials", "Recreate"),
        (["empty"], [], "Always", "secret-unusable", "no password", "and a password"),
        (["echoed"], [], "Always", "secret-unusable", "line break", "echo -n"),
        (["good", "gone", "broken"], [], "Always", "secret-unusable", "not a string", '"broken"'),
        (["good"], [], "Never", "secret-unusable", "policy is Never", "IfNotPresent"),
        (["good"], [], "Always", "secret-unusable", "when the kubelet last tried", "back-off"),
    ],
)
def test_each_cause_has_its_code_words_and_fix(own, accounts, policy, code, said, fix):
    pod = AdmittedPod("default", tuple(accounts), tuple(own), from_account=not own)
    accepts = Credentials("robot", "example-only").__eq__

    explained = explain_denial(diagnose(pod, "r.example/app:1", policy, PARSED.get, accepts))

    assert explained.code == code
    assert said in explained.message
    assert fix in explained.fix
