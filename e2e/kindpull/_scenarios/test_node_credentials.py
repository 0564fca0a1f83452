"""A kubelet that gets a login from a credential provider, as on EKS, GKE and AKS."""

import pytest

from kindpull import CredentialProvider, Credentials, Image, Sandbox, Workload, expect

pytestmark = pytest.mark.kubelet_policy(exclusive=True)


def pod_of(account: str, sandbox: Sandbox, name: str, image: Image) -> Workload:
    return sandbox.pod(name, image, spec={"serviceAccountName": account})


@pytest.fixture
def by_account(sandbox: Sandbox) -> CredentialProvider:
    """It answers for the accounts `reader` and `second`, and not for `stranger`."""
    for name in ("reader", "second", "stranger"):
        sandbox.service_account(name)
    return sandbox.node_credentials(accounts=["reader", "second"])


def test_open_to_every_pod(sandbox: Sandbox) -> None:
    """A node's own pull opens the image to every pod, even after its login is revoked."""
    image, unmatched = sandbox.private_image(), sandbox.private_image()
    provider = sandbox.node_credentials([image.name.rpartition(":")[0]])

    expect(sandbox.pod("unmatched", unmatched)).to_be_denied(cached=False)
    plugin = sandbox.daemonset("plugin", image)
    expect(plugin).to_be_ready(cached=False)
    expect(plugin).to_have_event("Pulled", "Successfully pulled")

    sandbox.revoke(provider.credentials)
    daemon = sandbox.daemonset("daemon", image)

    expect(daemon).to_be_ready(cached=True)
    expect(daemon).to_have_event("Pulled", "already present on machine")
    expect(sandbox.pod("always", image, pull_policy="Always")).to_be_denied(cached=True)


def test_provider_fails(sandbox: Sandbox) -> None:
    """When the provider fails, a new image is denied as if the pod lacked a secret."""
    warm, cold = sandbox.private_image(), sandbox.private_image()
    provider = sandbox.node_credentials()
    expect(sandbox.pod("before", warm)).to_be_ready(cached=False)

    provider.fail()
    daemon = sandbox.daemonset("daemon", cold)

    expect(sandbox.pod("warm", warm)).to_be_ready(cached=True)
    expect(daemon).to_be_denied(cached=False)
    expect(daemon).to_have_event("Failed", "Failed to pull image")

    daemon = sandbox.daemonset("daemon", cold, secrets=[sandbox.pull_secret()])

    expect(daemon).to_be_ready(cached=False)


def test_provider_removed(sandbox: Sandbox) -> None:
    """What the node has pulled stays open after the provider has gone, until it is evicted."""
    image = sandbox.private_image()
    provider = sandbox.node_credentials()
    expect(sandbox.pod("before", image)).to_be_ready(cached=False)

    provider.remove()
    daemon = sandbox.daemonset("daemon", image)

    expect(daemon).to_be_ready(cached=True)
    expect(daemon).to_have_event("Pulled", "already present on machine")

    sandbox.evict(image)
    daemon.restart()

    expect(daemon).to_be_denied(cached=False)


def test_secret_comes_first(sandbox: Sandbox) -> None:
    """A secret is tried before the node's login, so its pull leaves the image closed to others."""
    image, secret = sandbox.private_image(), sandbox.pull_secret()
    sandbox.node_credentials()
    expect(sandbox.pod("plugin", image, secrets=[secret])).to_be_ready(cached=False)

    never = sandbox.daemonset("never", image, pull_policy="Never")

    expect(never).to_be_denied(cached=True)
    expect(never).to_have_event("ErrImageNeverPull")

    expect(sandbox.pod("daemon", image)).to_be_ready(cached=False)
    never.restart()

    expect(never).to_be_ready(cached=True)


def test_hides_a_stale_secret(sandbox: Sandbox) -> None:
    """The node's login makes up for a wrong password with no warning, until the provider fails."""
    image, stale = sandbox.private_image(), sandbox.pull_secret("stale", Credentials())
    provider = sandbox.node_credentials()
    daemon = sandbox.daemonset("daemon", image, secrets=[stale], pull_policy="Always")

    expect(daemon).to_be_ready(cached=False)
    expect(daemon).not_to_have_event("Failed")

    provider.fail()
    daemon.restart()

    expect(daemon).to_be_denied(cached=True)


@pytest.mark.needs("account-tokens")
def test_token_of_the_same_account(sandbox: Sandbox, by_account: CredentialProvider) -> None:
    """A pull with an account's token lets its pods use the cache, while the provider answers."""
    image = sandbox.private_image()
    expect(pod_of("reader", sandbox, "first", image)).to_be_ready(cached=False)

    sandbox.revoke(by_account.credentials)
    again = pod_of("reader", sandbox, "again", image)

    expect(again).to_be_ready(cached=True)
    expect(again).to_have_event("Pulled", "already present on machine")

    by_account.fail()

    expect(pod_of("reader", sandbox, "unanswered", image)).to_be_denied(cached=True)


@pytest.mark.needs("account-tokens")
@pytest.mark.usefixtures("by_account")
def test_token_of_another_account(sandbox: Sandbox) -> None:
    """Another account must prove its own access, even if the provider gives it the same login."""
    image = sandbox.private_image()
    expect(pod_of("reader", sandbox, "first", image)).to_be_ready(cached=False)

    stranger = pod_of("stranger", sandbox, "stranger", image)

    expect(stranger).to_be_denied(cached=True)
    expect(stranger).to_have_event("Failed", "Failed to pull image")
    expect(pod_of("second", sandbox, "second", image)).to_be_ready(cached=False)


@pytest.mark.needs("account-tokens")
def test_token_of_a_recreated_account(sandbox: Sandbox, by_account: CredentialProvider) -> None:
    """An account that is deleted and made again has a new UID, and so is verified again."""
    image = sandbox.private_image()
    expect(pod_of("reader", sandbox, "first", image)).to_be_ready(cached=False)
    expect(pod_of("second", sandbox, "second", image)).to_be_ready(cached=False)

    sandbox.revoke(by_account.credentials)
    sandbox.kubectl("delete", "serviceaccount", "reader")
    sandbox.service_account("reader")

    expect(pod_of("second", sandbox, "untouched", image)).to_be_ready(cached=True)
    recreated = pod_of("reader", sandbox, "recreated", image)
    expect(recreated).to_be_denied(cached=True)
    expect(recreated).to_have_event("Failed", "Failed to pull image")
