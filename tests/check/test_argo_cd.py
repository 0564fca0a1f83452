"""Argo CD's phases and waves."""

import pytest

from support.checking import predict
from support.objects import account, deployment, hook, job, resource, secret, stream, write_chart


def argo(phase=None, wave=None, delete=None):
    given = {"hook": phase, "sync-wave": wave, "hook-delete-policy": delete}
    return {f"argocd.argoproj.io/{k}": str(v) for k, v in given.items() if v is not None}


def pair(name, of_secret, of_pod, make=job):
    return [secret(name, annotations=of_secret), make(name, secrets=[name], annotations=of_pod)]


def cron_job(name, annotations, **spec):
    body = {"schedule": "0 3 * * *", "jobTemplate": {"spec": job(name, **spec)["spec"]}}
    return resource("batch/v1", "CronJob", name, annotations=annotations, spec=body)


GONE = argo("PreSync", delete="HookSucceeded")
FAULTS = [
    *pair("presync", argo(wave=-5), argo("PreSync")),
    *pair("later-wave", argo(wave=1), None, deployment),
    *pair("later-hook-wave", argo("PreSync", 2), argo("PreSync", 1)),
    *pair("helm-hook", None, hook("pre-upgrade")),
    *pair("deleted", GONE, None, deployment),
    *pair("skipped", argo("Skip"), None, deployment),
    *pair("postdelete", None, argo("PostDelete")),
]
SOUND = [
    *pair("same-wave", argo("PreSync"), argo("PreSync")),
    *pair("mapped", argo("PreSync", -1), hook("pre-install")),
    *pair("earlier-wave", argo(wave=-1), None, deployment),
    *pair("postsync", argo(wave=9), argo("PostSync", -9)),
    *pair("until-the-end", GONE, argo("PostSync")),
    *pair("not-yet-due", argo(wave=1), None, cron_job),
    *pair("predelete", None, argo("PreDelete")),
]


def test_a_pod_needs_its_secret_by_its_own_phase_and_wave(check):
    late_account = [account("late"), job("account", account="late", annotations=argo("PreSync"))]

    checked = check("-", "-n", "argo", stdin=stream(*FAULTS, *SOUND, *late_account))

    denied = {f"{each['kind']}/{each['metadata']['name']}" for each in FAULTS[1::2]}
    assert checked.codes() == {(n, "secret-not-found") for n in denied} | {
        ("Job/account", "rejected")
    }
    assert "sync-wave" in checked.finding("Deployment/later-wave", "secret-not-found")["fix"]
    assert checked.workloads["Job/presync"]["remarks"] == ["PreSync hook"]


@pytest.mark.parametrize(
    "annotations", [hook("pre-install") | argo("Sync"), hook("post-install") | argo("PreSync")]
)
def test_a_hook_that_is_written_for_both_has_to_work_under_both(annotations):
    checked = predict("-", stdin=stream(*pair("both", None, annotations)))

    assert checked.codes() == {("Job/both", "secret-not-found")}


def test_lookup_finds_nothing_under_argo_cd(tmp_path):
    name = "{{ if lookup `v1` `Secret` `default` `regcred` }}regcred{{ end }}"
    written = stream(deployment("api", secrets=[name], annotations=argo(wave=1)))

    checked = predict(write_chart(tmp_path / "app", {"templates/a.yaml": written}))

    assert checked.codes() == {("Deployment/api", "no-pull-secret")}


def test_a_wave_does_not_spare_a_charts_hooks_from_helms_order(tmp_path):
    spent = pair("spent", hook("pre-install", delete="hook-succeeded"), hook("post-install"))
    written = stream(*spent, account("unrelated", annotations=argo(wave=1)))

    checked = predict(write_chart(tmp_path / "app", {"templates/a.yaml": written}))

    assert checked.codes() == {("Job/spent", "secret-not-found")}
