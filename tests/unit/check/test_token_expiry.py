"""Which passwords state an expiry that has passed."""

from datetime import UTC, datetime

import pytest

from kindpull._objects.credentials import Credentials
from kindpull._objects.token_expiry import expired_at
from support.checking import predict, run_command
from support.objects import deployment, ecr_token, jwt, login, pod, secret, stream

NOW = datetime.fromtimestamp(2000, UTC)
STALE = secret("stale", {"r.example": login("AWS", ecr_token(1000))}, namespace="default")


@pytest.mark.parametrize("password", [ecr_token(1000), jwt(exp=1000), jwt(exp=1000.0, sub="???>")])
def test_it_has_expired(password):
    assert expired_at(Credentials("a", password), NOW) == datetime.fromtimestamp(1000, UTC)


@pytest.mark.parametrize(
    "password",
    [
        *(ecr_token(3000), ecr_token(None), jwt(exp=3000), jwt(exp=10**30), jwt(exp=0)),
        *(jwt(iat=1000), jwt(exp="soon"), jwt(exp=float("nan")), "a.b.c", "pässword", ""),
    ],
)
def test_it_is_not_known_to_have_expired(password):
    assert expired_at(Credentials("a", password), NOW) is None


def test_another_secret_makes_up_for_an_expired_one():
    written = stream(STALE, secret("good"), pod("api", secrets=["stale", "good"]))

    assert predict("-", stdin=written).code == 0


def test_an_audit_calls_no_token_expired(tmp_path):
    dump = tmp_path / "dump.yaml"
    dump.write_text(stream(STALE, deployment("api", namespace="default", secrets=["stale"])))

    audited = run_command("audit", "--from", dump, "--private=r.example/*")

    assert (audited.statuses(), "expired" in audited.output) == ({"ok"}, False)
    assert predict(dump).statuses() == {"denied"}
