"""Random releases: the prediction equals the kubelet's verdict.

KINDPULL_TEST_RELEASES and KINDPULL_TEST_SEED give a longer run, or another.
"""

import base64
import os
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, assume, given, seed, settings
from hypothesis import strategies as st

from support.checking import observe_and_predict
from support.objects import account, deployment, hook, job, login, pod, secret, stream

RELEASES = int(os.environ.get("KINDPULL_TEST_RELEASES", "3"))
NAMESPACES = st.sampled_from(["one", "one", "one", "two"])
SECRET_NAMES = st.sampled_from(["regcred", "a", "b", "c"])
ACCOUNT_NAMES = st.sampled_from(["default", "x", "y"])
IMAGES = st.sampled_from(
    [
        *("r.example/team/app:1", "r.example/team-two/app:1", "r.example/other:latest"),
        *("r.example:5000/app:1", "eu.r.example/app:1", "open.example/tool:1", "localhost/app:1"),
        *("redis:7", "docker.io/library/redis:7", f"r.example/pinned@sha256:{'0' * 64}"),
    ]
)
KEYS = st.sampled_from(
    [
        *("r.example", "https://r.example/v2/", "r.example/team", "http://r.example/team/app"),
        *("r.example:5000", "*.example", "*.r.example", "R.example", "open.example"),
        *("https://index.docker.io/v1/", "docker.io", "registry-1.docker.io"),
    ]
)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


LOGINS = st.sampled_from(
    [
        *[login(), login("other"), login(password="a-second-one")] * 3,
        {"auth": encoded("third:example-only").rstrip("=")},
        {"Username": "robot", "PASSWORD": "example-only"},
        {"auth": encoded("robot:example-only\n")},
        login(password=""),
        {"identitytoken": "example-only"},
        {"auth": encoded("no colon")},
        login(password=20481024),
    ]
)
TYPES = st.sampled_from(
    ["kubernetes.io/dockerconfigjson"] * 3 + ["kubernetes.io/dockercfg", "Opaque"]
)
EVENTS = st.sampled_from(
    ["pre-install", "post-install", "pre-upgrade", "post-rollback", "test", "post-delete"]
)
HOOKS = st.builds(
    hook,
    st.lists(EVENTS, min_size=1, max_size=2, unique=True).map(",".join),
    st.sampled_from([None, -1, 1]),
    st.sampled_from([None, "hook-succeeded", "before-hook-creation,hook-succeeded"]),
)
PLACE = {"namespace": NAMESPACES, "annotations": st.one_of(st.none(), st.none(), HOOKS)}
SECRETS = st.builds(
    secret,
    st.sampled_from("abc"),
    st.dictionaries(KEYS, LOGINS, min_size=1, max_size=4),
    TYPES,
    **PLACE,
)
ACCOUNTS = st.builds(
    lambda name, secrets, **place: account(name, *secrets, **place),
    ACCOUNT_NAMES,
    st.lists(SECRET_NAMES, max_size=2, unique=True),
    **PLACE,
)
WORKLOADS = st.builds(
    lambda make, images, **rest: make("", *images, **rest),
    st.sampled_from([deployment, job, pod]),
    st.lists(IMAGES, min_size=1, max_size=2),
    secrets=st.lists(st.one_of(SECRET_NAMES, SECRET_NAMES, st.just("")), max_size=2, unique=True),
    account=st.one_of(st.none(), ACCOUNT_NAMES),
    policy=st.sampled_from([None, None, "IfNotPresent", "Always", "Never"]),
    **PLACE,
)


@pytest.mark.slow
def test_the_prediction_equals_the_kubelets_verdict(cluster):
    seen = Counter()

    @seed(int(os.environ.get("KINDPULL_TEST_SEED", "1")))
    @settings(
        max_examples=RELEASES,
        phases=[Phase.generate],  # to shrink would take hours
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(
        st.lists(SECRETS, min_size=4, max_size=7),
        st.lists(ACCOUNTS, min_size=3, max_size=5),
        st.lists(WORKLOADS, min_size=25, max_size=25),
        st.booleans(),
    )
    def agree(secrets, accounts, workloads, rotate):
        assume(len(set(map(str, workloads))) > 20)  # a cluster is too dear for the simplest ones
        named = [
            w | {"metadata": w["metadata"] | {"name": f"w{n}"}} for n, w in enumerate(workloads)
        ]
        flags = ["-n", "one", "--secret=regcred", "--private=*", "--public=open.example/*"]
        flags += ["--rotate"] * rotate

        checked = observe_and_predict(
            cluster, "-", *flags, stdin=stream(*secrets, *accounts, *named)
        )

        seen.update(each["status"] for each in checked.report["workloads"])
        seen.update(each["code"] for each in checked.findings)

    agree()

    print(f"\n{seen['ok'] + seen['denied'] + seen['not-tested']} workloads agreed: {dict(seen)}")
    assert {"ok", "denied", "no-pull-secret", "secret-not-found", "secret-unusable"} <= seen.keys()
