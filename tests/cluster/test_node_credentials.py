"""What `explain` and `expect` say of providers and token services, beside the real kubelet."""

import pytest

from kindpull import UsageError, expect


def test_explain_follows_a_provider_that_takes_tokens(kindpull, cluster, sandbox):
    image = sandbox.private_image()
    reader = {"serviceAccountName": sandbox.service_account("reader")}
    provider = sandbox.node_credentials(accounts=["reader"])
    expect(sandbox.pod("first", image, spec=reader)).to_be_ready(cached=False)
    expect(sandbox.pod("again", image, spec=reader)).to_be_ready(cached=True)
    expect(sandbox.pod("stranger", image)).to_be_denied(cached=True)

    again, stranger = (
        kindpull("explain", "-n", sandbox.namespace, name).stdout for name in ("again", "stranger")
    )

    assert f"recorded for ServiceAccount {sandbox.namespace}/reader" in again
    assert "The pod's ServiceAccount is in the node's record" in again
    assert "None of the pod's credentials is in the node's record" in stranger
    assert "has no login for the pod's ServiceAccount" in stranger
    assert provider.credentials.password not in again + stranger

    provider.remove()

    assert "credential-provider" not in cluster.control_plane.run("pgrep", "-a", "kubelet")
    with pytest.raises(UsageError, match="removed"):
        provider.fail()


def test_a_login_for_another_repository_is_told_from_a_wrong_one(sandbox):
    image = sandbox.restricted_image([sandbox.add_user()])
    pod = sandbox.pod("app", image, secrets=[sandbox.pull_secret()])

    with pytest.raises(AssertionError, match="valid, but not for this repository"):
        expect(pod).to_be_ready()
