"""A pull that rests on something unknown gets no verdict. The pods share one run."""

import json

import pytest

from support.gitops import kustomization, repository
from support.objects import pod, project, secret, stream, write_files

IN_DOUBT = {
    "maybe-public": "its image may be public",
    "on-an-account": 'its ServiceAccount "outside" is made by hand',
    "spelt": '"team-pul" and "team-pull" are made by hand',
    "misspelt": '"team-pul" and "team-pull" are made by hand',
    "two-registries": '"both" is needed for a.example and b.example',
    "maybe-deployed": '"kept" may come from Kustomization/keys',
}
PODS = [
    pod("by-hand", secrets=["corp"]),
    pod("beside-an-account", account="outside", secrets=["corp"]),
    pod("maybe-public", "quay.io/metrics/exporter:1"),
    pod("on-an-account", account="outside"),
    pod("spelt", secrets=["team-pull"]),
    pod("misspelt", secrets=["team-pul"]),
    pod("two-registries", "a.example/app:1", "b.example/app:1", secrets=["both"]),
]


@pytest.fixture(scope="module")
def checked(check, tmp_path_factory):
    not_followed = kustomization("keys", "./keys")
    files = {
        "pods.yaml": stream(*PODS),
        "cluster/all.yaml": stream(kustomization("apps", "./apps"), not_followed),
        "apps/all.yaml": stream(pod("maybe-deployed", namespace="default", secrets=["kept"])),
        "keys/all.json": json.dumps(secret("kept", namespace="default")),
        "kindpull.toml": project(
            {"name": "plain", "paths": ["pods.yaml"]}, {"name": "flux", "paths": ["cluster"]}
        ),
    }
    return check(cwd=write_files(repository(tmp_path_factory.mktemp("unknowns")), files))


def test_only_a_pod_that_rests_on_nothing_unknown_has_a_verdict(checked):
    statuses = {each["name"]: each["status"] for each in checked.workloads.values()}

    sure = dict.fromkeys(["by-hand", "beside-an-account"], "ok")
    assert statuses == sure | dict.fromkeys(IN_DOUBT, "not-tested")
    assert (checked.code, {code for _, code in checked.codes()}) == (4, {"image-not-checked"})


@pytest.mark.parametrize("name", IN_DOUBT)
def test_each_doubt_is_named(checked, name):
    assert IN_DOUBT[name] in checked.finding(f"Pod/{name}", "image-not-checked")["message"]


def test_the_report_names_what_is_made_by_hand(checked):
    assert "default/corp" in checked.report["made_by_hand"]
    assert "default/outside" in checked.notes
