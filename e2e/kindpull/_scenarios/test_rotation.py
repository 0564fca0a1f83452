"""Credentials change. A warm node hides most mistakes, so each is also tried with a cold cache."""

import pytest

from kindpull import Credentials, Sandbox, Workload, expect
from kindpull._scenarios.driver import Driver
from kindpull._scenarios.warm_node import (
    WarmNode,
    expect_hidden_by_the_cache,
    expect_no_failed_pull,
)


@pytest.fixture
def node(sandbox: Sandbox) -> WarmNode:
    return WarmNode.start(sandbox)


def expect_both_miss(secret: str, warm: Workload, cold: Workload) -> None:
    expect(warm).to_be_denied(cached=True)
    expect(cold).to_be_denied(cached=False)
    expect(warm).to_miss_secret(secret, harmless=False)
    expect(cold).to_miss_secret(secret, harmless=False)


def test_delete_and_recreate(sandbox: Sandbox, node: WarmNode) -> None:
    """The old password fails on an uncached image; a recreated secret is verified by a pull."""
    sandbox.rotate()

    expect_hidden_by_the_cache(*node.try_pods("old", "regcred"))

    node.secret.delete()
    sandbox.pull_secret("regcred")
    node.daemon.restart()

    expect(node.daemon).to_be_ready(cached=False)
    expect(node.daemon).to_have_event("Pulled", "Successfully pulled")
    expect_no_failed_pull(*node.try_pods("new", "regcred"), warm_is_cached=True)


def test_edit_in_place(sandbox: Sandbox, node: WarmNode) -> None:
    """A secret edited to the new password works, and a warm node never checks it."""
    new = sandbox.rotate()

    expect_hidden_by_the_cache(*node.try_pods("old", "regcred"))

    node.secret.update(new)

    expect_no_failed_pull(*node.try_pods("new", "regcred"), warm_is_cached=True)


def test_rename(sandbox: Sandbox, node: WarmNode) -> None:
    """After a rename the old name fails even on a warm node, and the new one uses the cache."""
    renamed = sandbox.pull_secret("renamed")
    node.secret.delete()

    expect_both_miss("regcred", *node.try_pods("old", "regcred"))

    expect_no_failed_pull(*node.try_pods("new", renamed), warm_is_cached=True)


def test_revoked_credentials_still_work(sandbox: Sandbox, node: WarmNode) -> None:
    """A warm node accepts credentials that the registry has revoked, unless the pod says Always."""
    sandbox.revoke()

    expect_hidden_by_the_cache(*node.try_pods("revoked", "regcred"))
    always = sandbox.pod("always", node.image, secrets=["regcred"], pull_policy="Always")
    expect(always).to_be_denied(cached=True)

    valid = sandbox.pull_secret("valid", sandbox.add_user())

    expect_no_failed_pull(*node.try_pods("valid", valid), warm_is_cached=False)


def test_garbage_still_works(sandbox: Sandbox, node: WarmNode) -> None:
    """A warm node accepts a secret edited to garbage, and from then on that garbage anywhere."""
    garbage = Credentials()
    node.secret.update(garbage)

    expect_hidden_by_the_cache(*node.try_pods("edited", "regcred"))

    same = sandbox.pod("same", node.image, secrets=[sandbox.pull_secret("same", garbage)])
    other = sandbox.pod("other", node.image, secrets=[sandbox.pull_secret("other", Credentials())])
    expect(same).to_be_ready(cached=True)
    expect(other).to_be_denied(cached=True)


def test_overlap(sandbox: Sandbox, node: WarmNode) -> None:
    """With old and new secrets listed together, no pull fails at any stage of a rotation."""
    new = sandbox.pull_secret("new", sandbox.add_user())
    expect_no_failed_pull(*node.try_pods("both", "regcred", new), warm_is_cached=True)

    sandbox.revoke()
    expect_no_failed_pull(*node.try_pods("revoked", "regcred", new), warm_is_cached=True)

    node.secret.delete()
    expect_no_failed_pull(*node.try_pods("only-new", new), warm_is_cached=False)


def test_deleted_under_a_running_pod(sandbox: Sandbox, node: WarmNode) -> None:
    """A running pod outlives its secret; the pod that replaces it is denied."""
    node.secret.delete()

    expect(node.daemon).to_stay_ready(1)
    expect_both_miss("regcred", *node.try_pods("next", "regcred"))
    node.daemon.restart()
    expect(node.daemon).to_be_denied(cached=True)

    sandbox.pull_secret("regcred")
    node.daemon.restart()

    expect(node.daemon).to_be_ready(cached=True)


def test_stuck_pod_recovers(sandbox: Sandbox, node: WarmNode) -> None:
    """A denied pod starts by itself once its secret appears, when its back-off has run out."""
    warm, cold = node.try_pods("stuck", "late")
    expect_both_miss("late", warm, cold)

    sandbox.pull_secret("late")

    expect(warm).to_be_ready(cached=True)
    expect(cold).to_be_ready(cached=False)
    expect(cold).to_have_event("BackOff", "Back-off pulling image")


@pytest.mark.kubelet_policy("NeverVerifyPreloadedImages", exclusive=True)
def test_records_survive_a_restart(sandbox: Sandbox, node: WarmNode) -> None:
    """A restarted kubelet still knows who pulled the image, and who did not."""
    sandbox.revoke()  # so that only the record can admit the secret

    sandbox.restart_kubelet()

    expect_hidden_by_the_cache(*node.try_pods("recorded", "regcred"))
    expect(sandbox.pod("stranger", node.image)).to_be_denied(cached=True)


def test_controller_keeps_a_stale_secret(sandbox: Sandbox, driver: Driver) -> None:
    """A controller that never updates its DaemonSet keeps a removed secret, until it does."""
    driver.install("neverReconcile")
    daemon = driver.request_daemon()
    expect(daemon).to_be_ready(cached=True)

    sandbox.rotate()
    rotated = [{"name": sandbox.pull_secret("rotated")}]
    driver.secret.delete()
    driver.install("neverReconcile", imagePullSecrets=rotated)
    # A later daemon gets the new secret, which shows that the controller has been past the first.
    expect(driver.request_daemon("later")).to_have_spec(imagePullSecrets=rotated, exact=True)

    expect(daemon).to_have_spec(imagePullSecrets=[{"name": driver.secret}], exact=True)
    expect(daemon).to_be_ready()
    daemon.restart()
    expect(daemon).to_be_denied(cached=True)
    expect(daemon).to_miss_secret("regcred", harmless=False)

    driver.install(imagePullSecrets=rotated)

    expect(daemon).to_have_spec(imagePullSecrets=rotated, exact=True)
    expect(daemon).to_be_ready(cached=True)
    expect(daemon).not_to_have_event("Failed")
