"""`--node-credentials`. The pods share one run, where one pull could hide the fault of another."""

import pytest

from support.checking import predict
from support.objects import login, pod, resource, secret, stream

ECR = "123456789012.dkr.ecr.eu-west-1.amazonaws.com"
PATTERNS = ("*.dkr.ecr.*.amazonaws.com", "gcr.io/team/", "r.example:8443", "docker.io/acme")
PULLED = {
    "glob": pod("glob", f"{ECR}/app:1"),
    "prefix": pod("prefix", "gcr.io/team/app:1"),
    "port": pod("port", "r.example:8443/app:1"),
    "short-name": pod("short-name", "acme/app:1"),
    "always": pod("always", f"{ECR}/app:1", policy="Always"),
    "digest": pod("digest", f"{ECR}/app@sha256:{'0' * 64}"),
    "missing-secret": pod("missing-secret", f"{ECR}/other:1", secrets=["gone"]),
    "bad-login": pod("bad-login", f"{ECR}/third:1", secrets=["empty"]),
}
DENIED = {
    "other-prefix": pod("other-prefix", "gcr.io/teammate/app:1"),
    "other-port": pod("other-port", "r.example/app:1"),
    "more-labels": pod("more-labels", f"a.{ECR}/app:1"),
    "sidecar": pod("sidecar", f"{ECR}/app:1", "r.example/sidecar:1"),
    "unparsable": pod("unparsable", f"{ECR}/app:1", secrets=["broken"]),
}


@pytest.fixture(scope="module")
def checked(check):
    objects = [
        secret("empty", {ECR: login(password="")}),
        secret("broken", {"other.example": login(password=1)}),
        resource("v1", "ConfigMap", "settings", data={"image": f"{ECR}/operand:1"}),
        *(PULLED | DENIED).values(),
    ]
    flags = [f"--node-credentials={each}" for each in (*PATTERNS, "unused.example")]
    return check("-", "--private=*", *flags, stdin=stream(*objects))


def test_only_what_matches_needs_no_secret(checked):
    statuses = {each["name"]: each["status"] for each in checked.workloads.values()}

    assert statuses == dict.fromkeys(PULLED, "ok") | dict.fromkeys(DENIED, "denied")


def test_an_image_in_no_pod_is_accounted_for_too(checked):
    assert ("ConfigMap/settings", "image-not-checked") not in checked.codes()


def test_the_report_says_what_was_assumed_and_what_matched_nothing(checked):
    assert "gcr.io/team/" in checked.notes
    assert "--node-credentials unused.example" in checked.notes
    assert "does not match" in checked.finding("Pod/other-port", "no-pull-secret")["message"]


@pytest.mark.parametrize("image", [f"{ECR}/a:1", "eu-docker.pkg.dev/p/r/a", "acme.azurecr.io/a:1"])
def test_a_denial_on_a_cloud_registry_gives_a_flag_that_works(image):
    private, written = f"--private={image}", stream(pod("app", image))
    denied = predict("-", private, stdin=written)

    (hint,) = (line for line in denied.findings[0]["message"].splitlines() if "--node-" in line)
    assert predict("-", private, *hint.split()[-2:], stdin=written).code == 0


def test_a_denial_elsewhere_does_not_mention_the_flag():
    assert "--node-credentials" not in predict("-", stdin=stream(pod("app"))).output


@pytest.mark.parametrize(
    "pattern",
    [
        "https://gcr.io",
        "gcr.io/team/*",
        "gcr.io/app:1",
        "",
        "a b",
        "[abc]",
        "[:::]",
        "me:pw@gcr.io",
    ],
)
def test_a_pattern_that_the_kubelet_would_never_match_is_refused(pattern):
    flag = f"--node-credentials={pattern}"

    checked = predict("-", flag, stdin=stream(pod("app")), may_stop=True)

    assert (checked.code, "no pattern for matchImages" in checked.output) == (2, True)
