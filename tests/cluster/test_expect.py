"""Each expectation can fail, says why, and never mistakes a broken environment for a denial."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import yaml

from cluster.helpers import until
from kindpull import Credentials, InfrastructureError, Policy, UsageError, expect
from kindpull._cluster.cluster import Cluster
from kindpull._docker.engine import engine
from kindpull._registry.oci import write_archive
from kindpull._registry.routes import PRIVATE_HOST
from kindpull._scenarios import test_cache
from kindpull._testing import installing
from support.objects import definition, resource, write_chart

image = test_cache.image


@pytest.mark.kubelet_policy("NeverVerify")
def test_the_daemon_scenario_fails_on_a_kubelet_that_does_not_verify(sandbox, image):
    with pytest.raises(AssertionError) as failure:
        test_cache.test_daemon_without_secret(sandbox, image)

    assert "Expected DaemonSet/daemon to be denied" in str(failure.value)
    assert "used the node's cache" in str(failure.value)
    assert "running NeverVerify" in str(failure.value)


def test_a_failure_shows_events_answers_and_cause_without_waiting(sandbox):
    wrong = Credentials()
    pod = sandbox.pod("app", sandbox.private_image(), secrets=[sandbox.pull_secret("s", wrong)])

    with pytest.raises(AssertionError) as failure:
        expect(pod).to_be_ready()

    message = str(failure.value)
    assert "app/main was denied its image" in message
    assert "app: Pulling: Pulling image" in message
    assert ": 401" in message
    assert 'The secret "s" matches the registry, which refuses its credentials' in message
    assert "after 120 s" not in message
    assert wrong.password not in message


def test_each_expectation_fails_on_the_opposite_state(sandbox, image):
    cached = sandbox.pod("cached", image, secrets=["regcred"])
    pulled = sandbox.pod("pulled", sandbox.public_image(), secrets=["regcred"])
    denied = sandbox.pod("denied", sandbox.private_image())
    expect(cached).to_be_ready(cached=True)
    expect(pulled).to_be_ready(cached=False)
    expect(denied).to_be_denied(cached=False)
    cached, pulled, denied = (expect(pod, timeout=0.3) for pod in (cached, pulled, denied))

    for attempt, seen in [
        (lambda: cached.to_be_ready(cached=False), "used the node's cache"),
        (lambda: pulled.to_be_ready(cached=True), "asked the registry"),
        (pulled.to_be_denied, "The image is public"),
        (lambda: denied.to_be_denied(cached=True), "the image is not on the node"),
        (lambda: cached.to_have_event("Pulling"), "has had it 0 times"),
        (lambda: pulled.not_to_have_event("Pulling"), "has Pulling"),
        (lambda: cached.to_have_spec(imagePullSecrets=[]), "has imagePullSecrets"),
        (cached.to_match_no_node, "should have 1 pods"),
        (cached.to_be_unschedulable, "was scheduled on"),
        (lambda: cached.to_miss_secret("regcred", harmless=True), "the secret exists"),
        (lambda: denied.to_miss_secret("regcred", harmless=False), "does not list it"),
    ]:
        with pytest.raises(AssertionError, match=seen):
            attempt()


def test_a_missing_image_is_no_denial_with_or_without_a_secret(sandbox):
    missing = f"{PRIVATE_HOST}/never/pushed:1"
    pods = [
        sandbox.pod("bare", missing),
        sandbox.pod("with", missing, secrets=[sandbox.pull_secret()]),
    ]

    for pod in pods:
        with pytest.raises(InfrastructureError, match="The registry has no such image"):
            expect(pod).to_be_denied()


def test_a_registry_that_the_node_cannot_reach_is_no_denial(cluster, sandbox):
    rule = ("OUTPUT", "-d", cluster.registry.private.address, "-j", "REJECT")
    cluster.take(sandbox.policy, exclusive=True)
    cluster.control_plane.run("iptables", "-I", *rule)
    try:
        with pytest.raises(InfrastructureError, match="connection refused"):
            expect(sandbox.pod("app", sandbox.private_image())).to_be_denied()
    finally:
        cluster.control_plane.run("iptables", "-D", *rule)


def test_applying_again_removes_what_the_manifest_no_longer_has(sandbox, image):
    account = {"serviceAccountName": sandbox.service_account("app", secrets=["regcred"])}
    listed = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "app"}}

    sandbox.apply(listed)

    expect(sandbox.pod("app", image, spec=account)).to_be_denied(cached=True)


def test_a_stopped_kubelet_is_no_failed_expectation(cluster, sandbox):
    cluster.take(sandbox.policy, exclusive=True)
    cluster.control_plane.run("systemctl", "stop", "kubelet")
    try:
        with pytest.raises(InfrastructureError, match="kubelet is not running on the node"):
            expect(sandbox.pod("app", sandbox.public_image()), timeout=0.3).to_be_ready()
    finally:
        cluster.take(sandbox.policy, exclusive=True, restart=True)


def test_the_kubelet_can_read_a_secret_before_the_authorizer_knows_its_pod(sandbox):
    secret, node = sandbox.pull_secret(), f"--as=system:node:{sandbox.node}"

    found = sandbox.kubectl("get", f"secret/{secret}", "-o=name", node, "--as-group=system:nodes")

    assert found.strip() == f"secret/{secret}"


def test_a_test_that_waits_sees_the_policy_that_the_holder_ended_on(cluster):
    other = Cluster(cluster.home, cluster.settings, cluster.state)

    def policy_when_held():
        with other.hold(Policy.OFF):
            return other.running_policy()

    with ThreadPoolExecutor(1) as pool:
        with cluster.hold(Policy.OFF, exclusive=True):
            waiting = pool.submit(policy_when_held)
            turnstile = cluster.home.lock("turnstile")
            until("the other to wait", lambda: not turnstile.try_acquire() or turnstile.release())
            cluster.take(Policy.NEVER_VERIFY, exclusive=True, restart=True)

        assert waiting.result() is Policy.OFF


def test_no_pods_is_not_ready(sandbox):
    nowhere = sandbox.daemonset("daemon", sandbox.public_image(), node="no-such-node")
    expect(nowhere).to_match_no_node()

    with pytest.raises(AssertionError, match="0 of 0 pods"):
        expect(nowhere, timeout=0.3).to_be_ready()


def test_a_crashing_container_does_not_stay_ready(sandbox, tmp_path):
    (tmp_path / "crash.sh").write_text("sleep 2; exit 7")
    pod = sandbox.pod("app", sandbox.public_image(script=tmp_path / "crash.sh"))

    with pytest.raises(AssertionError, match=r"restarted or no longer Ready|exited with 7"):
        expect(pod).to_stay_ready(60)


def test_a_users_own_image_keeps_its_name(cluster, sandbox, tmp_path):
    local, archive = f"kindpull.test/{sandbox.namespace}:dev", tmp_path / "my image.tar"
    with archive.open("wb") as file:
        write_archive(file, {local: cluster.blueprint().renewed()})
    engine().images.load(archive.read_bytes())
    try:
        images = [
            sandbox.push_image(local, "example/app:1"),
            sandbox.push_image(archive, "a.example/app"),
        ]
    finally:
        engine().images.remove(local)
    secret = sandbox.pull_secret()
    images.append(sandbox.public_image("example/public:1"))

    for pod in [sandbox.pod(f"app-{n}", each, secrets=[secret]) for n, each in enumerate(images)]:
        expect(pod).to_be_ready(cached=False)
    expect(sandbox.pod("stranger", "example/app:1")).to_be_denied(cached=True)


def test_a_charts_crd_files_stay_apart_under_helm_3(sandbox, tmp_path, monkeypatch):
    monkeypatch.setattr(installing, "HELM", replace(installing.HELM, pinned="3.19.0"))
    kinds, group = ("First", "Second"), f"{sandbox.namespace}.example.com"
    files = {f"crds/{kind}.yaml": yaml.safe_dump(definition(kind, {}, group)) for kind in kinds}

    sandbox.install(write_chart(tmp_path / "app", files))

    assert [sandbox.apply(resource(f"{group}/v1", kind, "a")) for kind in kinds] == [[], []]


def test_a_login_works_for_its_lifetime_and_a_denial_says_that_it_expired(cluster, sandbox):
    image, started = sandbox.private_image(), time.time()
    long, short = sandbox.add_user(lifetime=3600), sandbox.add_user(lifetime=1)

    until("the registry to refuse it unasked", lambda: not cluster.registry.accepts(short))

    assert time.time() - started >= 1
    assert cluster.registry.accepts(long)
    with pytest.raises(AssertionError, match="has a token for the registry that expired on 20"):
        expect(sandbox.pod("app", image, secrets=[sandbox.pull_secret("a", short)])).to_be_ready()


def test_bad_input_to_a_sandbox_names_the_cause(sandbox, tmp_path):
    (tmp_path / "junk.tar").write_text("junk")
    for attempt, cause in [
        (lambda: sandbox.push_image("no-such-image:1"), "neither an image"),
        (lambda: sandbox.push_image(tmp_path / "junk.tar"), "not a tar file"),
        (lambda: sandbox.private_image("Upper/Case"), "not a valid image name"),
        (lambda: sandbox.apply("a: [1"), "line 1"),
        (lambda: sandbox.apply(tmp_path / "absent.yaml"), "No such file"),
        (lambda: sandbox.pod("Bad Name", "x"), "rejected Pod/Bad Name"),
        (lambda: sandbox.install(tmp_path), "Chart.yaml"),
        (lambda: sandbox.add_user(lifetime=0), "no lifetime"),
        (lambda: sandbox.wait_for_expiry(sandbox.credentials), "never expire"),
        (lambda: sandbox.wait_for_expiry(sandbox.add_user(lifetime=3600)), "a wait ends after"),
        (lambda: sandbox.workload("Service", "x"), "not a kind of workload"),
    ]:
        with pytest.raises(UsageError, match=cause):
            attempt()
