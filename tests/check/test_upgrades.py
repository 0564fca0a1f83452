"""`--upgrade-from`. tests/cluster/check/test_helm_upgrade.py holds the same pairs to Helm."""

import pytest

from support.objects import deployment, hook, job, secret, stream, write_files
from support.upgrades import denied_in, pairs, write_pairs


@pytest.fixture(scope="module")
def upgraded(check, tmp_path_factory):
    folder = write_pairs(tmp_path_factory.mktemp("pairs"), pairs())
    old = [f"--upgrade-from=old/{name}" for name in pairs()]
    return check(*(f"new/{name}" for name in pairs()), *old, "-n", "upgrades", cwd=folder)


@pytest.mark.parametrize("name", pairs())
def test_each_pair_breaks_where_it_does_under_helm(upgraded, name):
    own = {f"{name}-{each}" for each in ("api", "agent", "migrate")}
    statuses = {w["name"]: w["status"] for w in upgraded.report["workloads"] if w["name"] in own}

    assert statuses == {e: "denied" if e in denied_in(name) else "ok" for e in statuses}
    assert statuses.keys() >= {f"{name}-api", *denied_in(name)}


@pytest.mark.parametrize("name", ["dropped", "made-a-hook"])
def test_a_denial_says_that_the_upgrade_deletes_the_secret(upgraded, name):
    finding = upgraded.finding(f"Deployment/{name}-api", "secret-not-found")

    assert "the upgrade deletes it" in finding["message"]


def test_a_rotation_gives_the_inputs_own_secrets_a_new_login(check, tmp_path):
    objects = stream(
        secret("once", annotations=hook("pre-install")),
        deployment("once", secrets=["once"]),
        secret("lasting"),
        deployment("lasting", secrets=["lasting"]),
        job("early", secrets=["lasting"], annotations=hook("pre-upgrade")),
        deployment("borrowing", secrets=["theirs"]),
    )
    write_files(tmp_path, {"app.yaml": objects, "other.yaml": stream(secret("theirs"))})

    checked = check("app.yaml", "--with=other.yaml", "--rotate", "-n", "logins", cwd=tmp_path)

    assert checked.codes() == {("Deployment/once", "stale-after-rotation")}
    assert "An install hook keeps the old login" in checked.findings[0]["fix"]
