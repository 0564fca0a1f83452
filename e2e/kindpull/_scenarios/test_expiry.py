"""A token runs out. The kubelet's records have no expiry, so only a pull finds that out.

Each pull that must work has a token of an hour, and each that must fail waits for the end of one
of a second. So no scenario depends on how fast the machine is.
"""

import pytest

from kindpull import Sandbox, expect
from kindpull._scenarios.warm_node import (
    WarmNode,
    expect_hidden_by_the_cache,
    expect_no_failed_pull,
)

HOUR, SECOND = 3600, 1


@pytest.fixture
def node(sandbox: Sandbox) -> WarmNode:
    return WarmNode.start(sandbox, sandbox.add_user(lifetime=HOUR))


def test_not_renewed(sandbox: Sandbox, node: WarmNode) -> None:
    """An expired token still works on a warm node. It fails on a cold one, and with Always."""
    last = sandbox.add_user(lifetime=SECOND)
    node.secret.update(last)

    sandbox.wait_for_expiry(last)

    always = sandbox.pod("always", node.image, secrets=["regcred"], pull_policy="Always")
    expect_hidden_by_the_cache(*node.try_pods("expired", "regcred"))
    expect(always).to_be_denied(cached=True)
    expect(node.daemon).to_be_ready()


def test_renewed_in_place(sandbox: Sandbox, node: WarmNode) -> None:
    """If the secret gets a new token before the old one expires, no pull fails on either node."""
    old = sandbox.add_user(lifetime=SECOND)
    node.secret.update(old)
    node.secret.update(sandbox.add_user(lifetime=HOUR))

    sandbox.wait_for_expiry(old)

    expect_no_failed_pull(*node.try_pods("renewed", "regcred"), warm_is_cached=True)


def test_renewed_by_recreating(sandbox: Sandbox, node: WarmNode) -> None:
    """A recreated secret is new to a warm node, so an expired token fails there too."""
    last = sandbox.add_user(lifetime=SECOND)
    node.secret.delete()
    recreated = sandbox.pull_secret("regcred", last)

    sandbox.wait_for_expiry(last)

    warm, cold = node.try_pods("expired", "regcred")
    expect(warm).to_be_denied(cached=True)
    expect(cold).to_be_denied(cached=False)

    recreated.delete()
    renewed = sandbox.pull_secret("renewed", sandbox.add_user(lifetime=HOUR))

    expect_no_failed_pull(*node.try_pods("renewed", renewed), warm_is_cached=False)
