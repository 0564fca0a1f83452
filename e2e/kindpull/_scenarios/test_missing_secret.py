"""A pod lists a secret that does not exist. The warning is the same whether or not it matters."""

from kindpull import Sandbox, expect


def test_beside_a_working_one(sandbox: Sandbox) -> None:
    """Beside a working secret the pod is Ready and stays so, while the warning repeats."""
    image, secret = sandbox.private_image(), sandbox.pull_secret()
    daemon = sandbox.daemonset("daemon", image, secrets=["missing", secret])

    expect(daemon).to_be_ready(cached=False)
    expect(daemon).to_miss_secret("missing", harmless=True)
    expect(daemon).to_stay_ready(2)

    daemon = sandbox.daemonset("daemon", image, secrets=[secret])

    expect(daemon).to_be_ready(cached=True)
    expect(daemon).not_to_have_event("FailedToRetrieveImagePullSecret")


def test_on_a_public_image(sandbox: Sandbox) -> None:
    """A public image needs no secret, so a missing one is only a warning."""
    image = sandbox.public_image()
    daemon = sandbox.daemonset("daemon", image, secrets=["missing"])

    expect(daemon).to_be_ready(cached=False)
    expect(daemon).to_miss_secret("missing", harmless=True)

    daemon = sandbox.daemonset("daemon", image)

    expect(daemon).to_be_ready(cached=True)
    expect(daemon).not_to_have_event("FailedToRetrieveImagePullSecret")


def test_through_a_service_account(sandbox: Sandbox) -> None:
    """A ServiceAccount passes its missing secret on to the pod, with the same harmless warning."""
    image, secret = sandbox.private_image(), sandbox.pull_secret()
    account = sandbox.service_account("daemon", secrets=["missing", secret])
    daemon = sandbox.daemonset("daemon", image, spec={"serviceAccountName": account})

    expect(daemon).to_be_ready(cached=False)
    expect(daemon).to_miss_secret("missing", harmless=True)

    sandbox.service_account("daemon", secrets=[secret])
    daemon.restart()

    expect(daemon).to_be_ready(cached=True)
    expect(daemon).not_to_have_event("FailedToRetrieveImagePullSecret")


def test_alone(sandbox: Sandbox) -> None:
    """When the missing secret is the only one, the same warning comes with a denial."""
    daemon = sandbox.daemonset("daemon", sandbox.private_image(), secrets=["regcred"])

    expect(daemon).to_miss_secret("regcred", harmless=False)

    sandbox.pull_secret("regcred")
    daemon.restart()

    expect(daemon).to_be_ready(cached=False)
    expect(daemon).not_to_have_event("FailedToRetrieveImagePullSecret")
