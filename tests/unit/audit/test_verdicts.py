"""What an audit makes of a cluster's objects. tests/cluster/test_audit.py holds it to a kubelet."""

import pytest

from support.auditing import (
    REFUSED,
    audit,
    cron_job,
    deployed,
    dump,
    missing,
    owned,
    pulled,
    refusal,
    run_audit,
    running,
    verdicts,
    warning,
)
from support.objects import IMAGE, account, deployment, job, login, project, secret

PRIVATE = "--private=r.example"
PULLER = running("puller", secrets=["good"])
DEFAULT = account("default")
BACKING_OFF = ("ImagePullBackOff", f'Back-off pulling image "{IMAGE}"')
DENIED = ("ErrImagePull", REFUSED.format(IMAGE))
OTHER = "r.example/other:1"
MIXED = "ghcr.io/acme/app:1"
ON_GHCR = "--private=ghcr.io"


def of(name, objects, *flags):
    return verdicts(audit([PULLER, *objects], *flags))[name]


def test_a_pod_on_anothers_pull_breaks_and_that_pod_and_the_nodes_are_named():
    daemons = [running(f"d-{n}", owner="DaemonSet/d", node=f"node-{n}") for n in range(6)]
    pullers = [
        running(f"p-{n}", owner="DaemonSet/p", node=f"node-{n}", secrets=["good"])
        for n in range(1, 6)
    ]

    audited = audit([*daemons, *pullers], PRIVATE)

    assert (audited.code, verdicts(audited)) == (1, {"DaemonSet/d": "breaks", "DaemonSet/p": "ok"})
    assert "pull of default/p-1, on node-1, node-2, node-3 and 2 more." in audited.output
    assert "\n1 workload in 1 namespace will break" in audited.output.partition("DENIED")[0]
    assert audited.report["basis"] == "predicted"


@pytest.mark.parametrize(
    ("objects", "flags", "verdict"),
    [
        ([], [ON_GHCR], "breaks"),
        ([], [], "not-tested"),
        ([refusal(image=MIXED)], [], "breaks"),
        ([running("b", MIXED, waiting=("ErrImagePull", REFUSED.format(MIXED)))], [], "breaks"),
        ([running("b", MIXED, policy="Always")], [], "ok"),
        ([running("c", "other.example/c")], ["--private=other.example"], "ok"),
        ([], ["--private=misspelt.example"], "not-tested"),
        ([running("c", "c.example/c")], ["--private=c.example", "--private=typo"], "not-tested"),
        ([running("b", MIXED, policy="Always", phase="Succeeded")], [], "not-tested"),
        ([refusal(image=MIXED)], ["--private=other.example"], "breaks"),
        ([], [ON_GHCR, "--public=ghcr.io/acme/app"], "ok"),
        ([], [ON_GHCR, "--node-credentials=ghcr.io"], "ok"),
        # A bad login is refused even for a public image.
        (
            [running("b", MIXED, secrets=["bad"], waiting=BACKING_OFF), refusal("b", MIXED)],
            [],
            "not-tested",
        ),
    ],
)
def test_an_image_is_private_by_the_flag_or_by_evidence(objects, flags, verdict):
    pods = running("puller", MIXED, secrets=["good"]), running("a", MIXED)

    assert verdicts(audit([*pods, *objects], *flags))["Pod/a"] == verdict


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [([PULLER], "breaks"), ([PULLER, running("b", policy="Always")], "ok"), ([], "not-tested")],
)
def test_an_image_on_any_other_host_is_private_unless_it_was_served(objects, verdict):
    assert verdicts(audit([running("a"), *objects]))["Pod/a"] == verdict


def test_the_nodes_may_have_a_login_for_an_image_that_no_pod_has_a_secret_for():
    audited = audit([running("a")])

    assert audited.code == 4
    assert "--node-credentials" in audited.finding("Pod/a", "image-not-checked")["fix"]
    assert audit([running("a")], "--node-credentials=r.example").code == 0


def test_a_siblings_secret_alone_is_a_warning_that_names_the_flag():
    audited = audit(
        [running("puller", MIXED, secrets=["good"]), running("a", "ghcr.io/acme/app:2")]
    )

    assert audited.code == 4
    assert "--private" in audited.finding("Pod/a", "image-not-checked")["fix"]


def test_a_misspelt_private_leaves_every_image_in_doubt_and_the_baseline_as_it_is(tmp_path):
    objects, file = [PULLER, running("a", OTHER), running("b", "redis:7")], tmp_path / "b.yaml"
    audit(objects, PRIVATE, f"--write-baseline={file}")
    accepted = file.read_text()

    audited = audit(objects, "--private=r.exmaple")
    written = run_audit(
        "--from=-", "--private=r.exmaple", f"--write-baseline={file}", stdin=dump(*objects)
    )

    assert verdicts(audited) == {"Pod/puller": "ok", "Pod/a": "not-tested", "Pod/b": "ok"}
    assert "--private r.exmaple" in audited.finding("Pod/a", "image-not-checked")["message"]
    assert (audited.code, written.code) == (4, 2)
    assert "Pod/a" in accepted
    assert file.read_text() == accepted


def test_a_releases_own_private_counts_and_says_nothing_of_other_images(tmp_path):
    release = {"name": "a", "paths": ["a"], "private": ["own.example", "elsewhere.example"]}
    (tmp_path / "kindpull.toml").write_text(project(release))
    pods = running("a", MIXED), running("b", "own.example/b:1"), running("c", "redis:7")
    puller = running("puller", "own.example/other:1", secrets=["good"])

    audited = run_audit("--from=-", stdin=dump(*pods, puller), cwd=tmp_path)

    assert [verdicts(audited)[f"Pod/{each}"] for each in "abc"] == ["not-tested", "breaks", "ok"]


def test_a_finished_pods_secret_is_a_hint_too_and_that_pod_is_not_judged():
    done = running("done", secrets=["good"]) | {"status": {"phase": "Succeeded"}}

    assert verdicts(audit([done, running("a")])) == {"Pod/a": "breaks"}


def test_an_accounts_secret_casts_no_doubt_on_a_well_known_public_image():
    assert audit([running("a", "nginx:1", secrets=["good"]), running("b", "nginx:1")]).code == 0


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([running("a", waiting=BACKING_OFF)], "failing"),
        ([running("a", secrets=["own"], waiting=BACKING_OFF), refusal("a")], "failing"),
        ([running("a", secrets=["own"], waiting=BACKING_OFF)], "not-tested"),
        ([running("a", secrets=["own"], waiting=("ErrImagePull", "not found"))], "not-tested"),
        ([running("a", secrets=["x"], waiting=("ErrImagePull", "429 Too Many"))], "not-tested"),
        (
            [
                running("a", secrets=["x"]),
                running("b", secrets=["x"], waiting=BACKING_OFF),
                refusal("b"),
            ],
            "breaks",
        ),
        ([running("a", secrets=["gone"]), missing("gone")], "breaks"),
        ([running("a", secrets=["own"], waiting=BACKING_OFF), refusal("b")], "not-tested"),
        (
            [running("a", secrets=["gone"]), warning(f"(combined): {missing('gone')['message']}")],
            "breaks",
        ),
        ([running("a", secrets=["gone", "good"]), missing("gone")], "ok"),
        (
            [
                running("a", secrets=["late"]),
                missing("late"),
                missing("x", time="2026-01-01T12:30:00Z"),
            ],
            "ok",
        ),
        ([running("a", OTHER)], "breaks"),
    ],
)
def test_with_no_right_to_secrets_it_goes_by_names_and_events(objects, verdict):
    assert of("Pod/a", objects, PRIVATE) == verdict


@pytest.mark.parametrize(
    ("own", "verdict"),
    [(["y", "x"], "breaks"), (["x"], "breaks"), (["x", "gone"], "breaks"), (["x", "good"], "ok")],
)
def test_a_refusal_counts_against_each_secret_of_the_pod(own, verdict):
    objects = [running("b", secrets=["x", "y"], waiting=DENIED), missing("gone")]

    assert of("Pod/a", [running("a", secrets=own), *objects], PRIVATE) == verdict


def test_a_refused_login_is_refused_in_every_secret_that_holds_it():
    refused = [running("b", secrets=["x"], waiting=DENIED), secret("x")]
    elsewhere = [running("a", secrets=["y"], namespace="shop"), secret("y", namespace="shop")]

    assert verdicts(audit([*refused, *elsewhere], PRIVATE), "shop") == {"Pod/a": "breaks"}


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([refusal("nightly-29000000-abcde")], "not-tested"),
        (
            [refusal("nightly-1"), running("nightly-1", waiting=DENIED, phase="Failed")],
            "not-tested",
        ),
        ([refusal("weekly-29000000-abcde")], "ok"),
        ([refusal("nightly-helper"), running("nightly-helper", waiting=DENIED)], "ok"),
    ],
)
def test_a_refusal_of_a_pod_that_is_gone_casts_doubt_on_its_maker(objects, verdict):
    nightly = cron_job("nightly", secrets=["good"])

    assert of("CronJob/nightly", [nightly, *objects], PRIVATE) == verdict


@pytest.mark.parametrize("host", ["r.example:5000", "r.example:443", "R.Example"])
def test_a_private_host_is_private_on_any_port_and_in_capitals(host):
    pods = [running("a", f"{host}/app:1"), running("b", f"{host}/other:1", secrets=["good"])]

    assert of("Pod/a", pods, PRIVATE) == "breaks"


@pytest.mark.parametrize(
    ("own", "code"),
    [
        (secret("own"), None),
        (secret("own", {"other.example": login()}), "secret-unusable"),
        (secret("own", type="Opaque"), "secret-unusable"),
        (secret("own", {"r.example": {"auth": "example-only"}}), "secret-unusable"),
        (secret("own", namespace="other"), "secret-not-found"),
    ],
)
def test_with_secrets_it_is_exact_and_shows_none(own, code):
    audited = audit([running("a", secrets=["own"]), own, PULLER, secret("good")], PRIVATE)

    assert [each["code"] for each in audited.findings] == [code] * bool(code)
    assert "example-only" not in audited.output
    assert "Not seen:\nPull secrets" not in audited.notes


def test_it_says_when_it_has_not_seen_the_secrets():
    assert "Pull secrets: 1." in audit([PULLER], PRIVATE).notes


@pytest.mark.parametrize(
    "spec",
    [
        {"initContainers": [{"name": "injected", "image": IMAGE}]},
        {"ephemeralContainers": [{"name": "debug", "image": IMAGE}]},
        {"volumes": [{"name": "model", "image": {"reference": IMAGE}}]},
    ],
)
def test_a_live_pod_counts_with_what_its_template_lacks(spec):
    *owners, live = deployed("a", "nginx:1")
    live["spec"] |= spec

    assert of("Deployment/a", [DEFAULT, *owners, live], PRIVATE) == "breaks"


def test_a_container_that_waits_for_an_image_volume_is_not_the_one_at_fault():
    volume = [{"name": "model", "image": {"reference": IMAGE}}]
    live = running("a", "nginx:1", volumes=volume, waiting=("ErrImagePull", REFUSED.format(IMAGE)))

    containers = audit([live]).workloads["Pod/a"]["containers"]

    assert {each["name"]: each["status"] for each in containers} == {"c0": "ok", "model": "denied"}


def test_what_has_no_pod_now_is_judged_by_its_template():
    finished = job("finished") | {
        "status": {"conditions": [{"type": "Complete", "status": "True"}]}
    }
    objects = [
        *(PULLER, DEFAULT, account("lender", "good"), finished),
        *(cron_job("nightly"), cron_job("alone", OTHER), cron_job("lent", account="lender")),
        *(deployment("zero"), deployment("orphan", account="absent")),
        *deployed("fixed", secrets=["good"]),
        owned(deployment("fixed-0", kind="ReplicaSet"), "Deployment/fixed"),
    ]

    assert verdicts(audit(objects, PRIVATE)) == {
        "CronJob/alone": "failing",
        "CronJob/lent": "ok",
        "CronJob/nightly": "breaks",
        "Deployment/fixed": "ok",
        "Deployment/orphan": "not-tested",
        "Deployment/zero": "breaks",
        "Pod/puller": "ok",
    }


def test_a_suspended_job_keeps_the_template_that_it_was_made_with():
    objects = [DEFAULT, cron_job("a", secrets=["good"]), owned(job("a-1"), "CronJob/a")]

    assert of("CronJob/a", objects, PRIVATE) == "breaks"


def test_a_rollout_at_zero_is_judged_by_the_revision_that_it_went_back_to():
    def revision(number, created, **spec):
        made = owned(deployment(f"a-{number}", kind="ReplicaSet", **spec), "Rollout/a")
        annotations = {"rollout.argoproj.io/revision": number}
        made["metadata"] |= {"annotations": annotations, "creationTimestamp": created}
        return made

    objects = [DEFAULT, revision("9", "2026", secrets=["good"]), revision("10", "2025")]

    assert of("Rollout/a", objects, PRIVATE) == "breaks"


def test_an_image_volume_does_not_take_the_status_of_a_container_of_its_name():
    volume = [{"name": "c0", "image": {"reference": OTHER}}]
    live = running("a", "r.example/tool:1", image_id=f"sha256:{'0' * 64}", volumes=volume)

    assert of("Pod/a", [live], PRIVATE) == "breaks"


def test_pods_go_under_their_top_owner_with_its_helm_release():
    stateful = owned(deployment("db", kind="StatefulSet"), "Cluster/main")
    stateful["metadata"]["annotations"] = {"meta.helm.sh/release-name": "shop"}
    unread = running("web-5d9-a", owner="ReplicaSet/web-5d9")
    unread["metadata"]["labels"] = {"pod-template-hash": "5d9"}
    objects = [
        *(stateful, running("db-0", owner="StatefulSet/db"), unread, cron_job("backup")),
        *(owned(job("backup-1"), "CronJob/backup"), running("b", owner="Job/backup-1")),
    ]

    done = running("done", secrets=["good"], phase="Succeeded")

    audited = audit([*objects, done], PRIVATE)

    assert set(audited.workloads) == {"Cluster/main", "Deployment/web", "CronJob/backup"}
    assert audited.finding("Cluster/main", "no-pull-secret")["release"] == "shop"
    assert "Helm release shop" in audited.output
    assert audited.output.count("Fix:") == 1


@pytest.mark.parametrize(
    ("objects", "code", "severity"),
    [
        ([account("default", "good"), *deployed("a", has=[])], 1, "error"),
        ([DEFAULT, *deployed("a", secrets=["good"], has=["old"]), missing("old")], 1, "error"),
        ([account("default", "new"), *deployed("a", has=["good"]), missing("new")], 1, "error"),
        ([DEFAULT, *deployed("a", has=["good"])], 4, "warning"),
        ([account("default", "good"), *deployed("a", has=["old"]), PULLER], 0, "warning"),
    ],
)
def test_a_pod_that_disagrees_with_its_template_or_account_is_stale(objects, code, severity):
    audited = audit(objects, PRIVATE)

    assert audited.code == code
    assert [(f["code"], f["severity"]) for f in audited.findings] == [
        ("stale-after-rotation", severity)
    ]


def test_a_new_image_in_the_template_is_judged_before_any_pod_has_it():
    objects = [
        DEFAULT,
        deployment("a", kind="DaemonSet"),
        running("a", "nginx:1", owner="DaemonSet/a"),
    ]

    assert of("DaemonSet/a", objects, PRIVATE) == "breaks"


def test_a_static_pod_is_left_in_peace():
    static = running("etcd", owner="Node/node-1", annotations={"kubernetes.io/config.mirror": "1"})

    assert verdicts(audit([static, PULLER], PRIVATE, "--policy=AlwaysVerify")) == {
        "Pod/puller": "ok"
    }


@pytest.mark.parametrize(
    "spec",
    [
        {"policy": "Never"},
        {"image_id": f"sha256:{'0' * 64}"},
        {"image_id": f"docker.io/library/import-2026-01-01@sha256:{'0' * 64}"},
    ],
)
def test_a_preloaded_image_is_left_in_peace_unless_the_policy_verifies_it(spec):
    preloaded = [running("a", OTHER, **spec)]

    assert of("Pod/a", preloaded, PRIVATE) == "ok"
    assert of("Pod/a", preloaded, PRIVATE, "--policy=AlwaysVerify") == "breaks"
    assert of("Pod/a", [running("a", **spec)], PRIVATE) == "breaks"


@pytest.mark.parametrize(
    ("name", "secrets", "verdict"),
    [
        ("good", [], "ok"),
        ("own", [], "not-tested"),
        ("own", [secret("good"), secret("own")], "ok"),
        ("own", [secret("good"), secret("own", {"r.example": login("other")})], "breaks"),
    ],
)
def test_a_pod_that_never_pulls_needs_the_very_login_that_did(name, secrets, verdict):
    assert of("Pod/a", [running("a", policy="Never", secrets=[name]), *secrets], PRIVATE) == verdict


@pytest.mark.parametrize(
    ("name", "own", "verdict"),
    [
        (pulled(IMAGE), [], "breaks"),
        ("r.example/app:stable", [], "breaks"),
        ("r.example/app:stable", ["good"], "ok"),
        ("r.example/renamed:1", ["good"], "breaks"),
    ],
)
def test_a_pulled_image_is_not_preloaded_under_another_name(name, own, verdict):
    live = running("a", name, policy="Never", secrets=own, image_id=pulled(IMAGE))

    assert of("Pod/a", [live, secret("good")], PRIVATE) == verdict


@pytest.mark.parametrize("pods_policy", ["Never", "IfNotPresent"])
def test_under_always_verify_a_pod_that_never_pulls_depends_on_who_starts_first(pods_policy):
    objects = [
        deployment("a", kind="StatefulSet", policy="Never", secrets=["good"]),
        running("a-0", owner="StatefulSet/a", policy=pods_policy, secrets=["good"]),
    ]

    assert of("StatefulSet/a", objects, PRIVATE) == "ok"
    assert of("StatefulSet/a", objects, PRIVATE, "--policy=AlwaysVerify") == "not-tested"


def test_a_login_is_recorded_only_on_the_node_where_it_pulled():
    secrets = [secret("good"), secret("own", {"r.example": login("other")})]
    pods = [
        running("b", secrets=["own"], node="node-2"),
        running("a", policy="Never", secrets=["own"]),
    ]

    assert of("Pod/a", [*pods, *secrets], PRIVATE) == "breaks"


def test_an_image_that_a_cron_job_pulls_may_not_be_preloaded():
    objects = [running("a", OTHER, policy="Never"), cron_job("pull", OTHER, secrets=["good"])]

    assert of("Pod/a", objects, PRIVATE) == "not-tested"


@pytest.mark.parametrize(
    ("policy", "said"),
    [
        ("NeverVerifyPreloadedImages", "first new node"),
        ("AlwaysVerify", "first starts after the upgrade"),
        ("NeverVerifyAllowlistedImages", "allowlist"),
        ("NeverVerify", "lacks the image"),
    ],
)
def test_it_says_when_under_the_policy(policy, said):
    (finding,) = audit([PULLER, running("a")], PRIVATE, f"--policy={policy}").findings

    assert said in finding["message"]


def test_a_namespace_narrows_the_report_and_not_a_dumps_evidence():
    audited = audit([PULLER, running("a", namespace="shop")], "-n", "shop")

    assert verdicts(audited) == {"Pod/a": "breaks"}


def test_a_misspelt_namespace_is_no_pass():
    audited = audit([PULLER], PRIVATE, "-n=default", "-n=shpo")

    assert (audited.code, [each["name"] for each in audited.findings]) == (4, ["shpo"])


def test_findings_can_be_accepted(tmp_path):
    old, file = (
        [PULLER, running("a"), running("doubt", waiting=("ErrImagePull", ""), secrets=["x"])],
        tmp_path / "b.yaml",
    )
    ignores = ["--ignore=no-pull-secret:default/Pod/a", "--ignore=image-not-checked"]

    assert audit(old, PRIVATE, *ignores).code == 0
    assert audit(old, PRIVATE, f"--write-baseline={file}").code == 0
    assert audit(old, PRIVATE, f"--baseline={file}").code == 0
    assert audit([*old, running("new")], PRIVATE, f"--baseline={file}").code == 1
    assert "Pod/a in default" in audit([PULLER], PRIVATE, f"--baseline={file}").notes
    assert "2 kept" in audit(old, PRIVATE, "-n=other", f"--write-baseline={file}").notes


def test_each_form_of_report_has_the_answer_or_the_failure(tmp_path):
    page, cases = tmp_path / "a.html", tmp_path / "a.xml"

    audited = audit([PULLER, running("a")], PRIVATE, f"--html={page}", f"--junit={cases}")

    assert audited.report["answer"] in page.read_text()
    assert '<testsuite name="audit" tests="2" failures="1"' in cases.read_text()
