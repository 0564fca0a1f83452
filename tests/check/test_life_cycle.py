"""Faults that show only at one point of a release's life. The charts share one run."""

import pytest

from support.objects import (
    account,
    definition,
    deployment,
    hook,
    job,
    login,
    resource,
    secret,
    stream,
    write_chart,
)

NAME = "{{ .Values.pullSecret }}"


def only_if(condition, *objects):
    return "{{ if " + condition + " }}\n" + stream(*objects) + "{{ end }}\n"


def late(name):
    return job(name, annotations=hook("pre-upgrade"))


CHARTS = {
    "account-from-install": (
        stream(
            account("once", NAME, annotations=hook("pre-install")),
            deployment("once", account="once"),
        ),
        {("Deployment/once", "stale-after-rotation")},
    ),
    "account-at-delete": (
        stream(
            account("first", NAME, annotations=hook("post-install")),
            job("last", account="first", annotations=hook("pre-delete")),
        ),
        {("Job/last", "stale-after-rotation")},
    ),
    "account-at-upgrade": (
        stream(
            account("kept", NAME),
            job("kept", account="kept", annotations=hook("pre-upgrade")),
        ),
        set(),
    ),
    "secret-after-its-hook": (
        stream(
            secret(f"own-{NAME}"),
            job("early", secrets=[f"own-{NAME}"], annotations=hook("pre-upgrade")),
        ),
        {("Job/early", "stale-after-rotation")},
    ),
    "leftover-of-upgrade": (
        stream(
            secret("upgraded", annotations=hook("pre-upgrade")),
            job("farewell", secrets=["upgraded"], annotations=hook("pre-delete")),
        ),
        {("Job/farewell", "secret-not-found")},
    ),
    "leftover-of-test": (
        stream(
            secret("tested", annotations=hook("test")),
            job("untested", secrets=["tested"], annotations=hook("pre-upgrade")),
        ),
        {("Job/untested", "secret-not-found")},
    ),
    "password-lost": (
        stream(
            secret("lost", {"r.example": login("lost", "{{ if .Release.IsInstall }}pw{{ end }}")}),
            deployment("lost", "r.example/lost:1", secrets=["lost"]),
        ),
        {("Deployment/lost", "secret-unusable")},
    ),
    "password-unset": (
        stream(
            secret("unset", {"r.example": login("unset", "{{ printf `%s` .Values.absent }}")}),
            deployment("unset", secrets=["unset"]),
        ),
        {("Deployment/unset", "secret-unusable")},
    ),
    "looks-for-itself": (
        stream(deployment("self", secrets=[NAME]))
        + only_if('lookup "apps/v1" "Deployment" .Release.Namespace "self"', late("found")),
        {("Job/found", "no-pull-secret")},
    ),
    "looks-up-the-secret": (
        stream(
            deployment(
                "looking",
                secrets=[
                    "{{ if lookup `v1` `Secret` `life` .Values.pullSecret }}" + NAME + "{{ end }}"
                ],
            )
        ),
        set(),
    ),
    "guard-on-upgrade": (
        "{{ if and .Release.IsUpgrade (not (lookup `v1` `Secret` `life` `guarded`)) }}"
        "{{ fail `Give the current password.` }}{{ end }}"
        + stream(secret("guarded"), deployment("guarded", secrets=[NAME])),
        set(),
    ),
    "deleted-by-a-hook": (
        stream(
            secret("twin"),
            secret(
                "twin",
                annotations=hook("pre-upgrade", delete="before-hook-creation,hook-succeeded"),
            ),
            job("afterwards", secrets=["twin"], annotations=hook("post-upgrade")),
        ),
        set(),
    ),
    "second-revision": (
        only_if("gt .Release.Revision 1", late("second")),
        {("Job/second", "no-pull-secret")},
    ),
    "upgrade-in-a-file": (
        '{{ tpl (.Files.Get "late.yaml") . }}',
        {("Job/from-file", "no-pull-secret")},
    ),
    "own-kind": (
        stream(definition("Late", {}))
        + only_if('.Capabilities.APIVersions.Has "example.com/v1/Late"', late("defined")),
        {("Job/defined", "no-pull-secret")},
    ),
    "version-in-a-variable": (
        '{{ $old := "batch/v1beta1" }}'
        + only_if("not (.Capabilities.APIVersions.Has $old)", job("variable"))
        + only_if("has $old $.Capabilities.APIVersions", job("long-gone")),
        {("Job/variable", "no-pull-secret")},
    ),
    "hook-on-a-list": (
        stream(
            secret("listed"),
            resource("v1", "List", "all", annotations=hook("pre-install"))
            | {"items": [job("listed", secrets=["listed"])]},
        ),
        {("Job/listed", "secret-not-found")},
    ),
    "pod-among-definitions": ("", {("Job/defining", "no-pull-secret")}),
}
OTHER_FILES = {
    "upgrade-in-a-file": {"late.yaml": only_if(".Release.IsUpgrade", late("from-file"))},
    "pod-among-definitions": {"crds/job.yaml": stream(job("defining"))},
}


@pytest.fixture(scope="module")
def checked(check, tmp_path_factory):
    folder = tmp_path_factory.mktemp("charts")
    for name, (template, _) in CHARTS.items():
        write_chart(folder / name, {"templates/all.yaml": template} | OTHER_FILES.get(name, {}))
    flags = "--set=pullSecret=regcred", "--secret=regcred", "--rotate", "-n", "life"
    return check(*CHARTS, *flags, cwd=folder)


@pytest.mark.parametrize("name", CHARTS)
def test_each_chart_gives_its_findings_and_no_others(checked, name):
    assert checked.codes(name) == CHARTS[name][1]
