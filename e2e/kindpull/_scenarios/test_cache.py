"""A pod that has no secret of its own, and an image that another pod has put on the node."""

import pytest

from kindpull import Credentials, Image, Sandbox, expect
from kindpull._scenarios.driver import CONTROLLER, Driver


@pytest.fixture
def image(sandbox: Sandbox) -> Image:
    """A private image that the plugin has pulled with the secret `regcred`."""
    image = sandbox.private_image()
    secret = sandbox.pull_secret("regcred")
    plugin = sandbox.daemonset("plugin", image, secrets=[secret], pull_policy="Always")
    expect(plugin).to_be_ready(cached=False)
    expect(plugin).to_have_event("Pulled", "Successfully pulled")
    return image


def test_daemon_without_secret(sandbox: Sandbox, image: Image) -> None:
    """A daemon with no secret is denied the plugin's cached image; with one it uses the cache."""
    daemon = sandbox.daemonset("daemon", image)

    expect(daemon).to_be_denied(cached=True)
    expect(daemon).to_have_event("Failed", "Failed to pull image")
    expect(daemon).to_have_event("Failed", "ImagePullBackOff")
    expect(daemon).to_have_event("BackOff", "Back-off pulling image")

    daemon = sandbox.daemonset("daemon", image, secrets=["regcred"])

    expect(daemon).to_be_ready(cached=True)
    expect(daemon).to_have_event("Pulled", "already present on machine")
    expect(daemon).not_to_have_event("Pulling")


def test_controller_drops_secrets(driver: Driver) -> None:
    """A controller that leaves the secrets off its daemon breaks it; passing them on mends it."""
    driver.install("dropSecrets")
    daemon = driver.request_daemon()

    expect(daemon).to_be_denied(cached=True)
    expect(daemon).to_have_event("Failed", "Failed to pull image")

    driver.install()

    expect(daemon).to_have_spec(imagePullSecrets=[{"name": driver.secret}], exact=True)
    expect(daemon).to_be_ready(cached=True)
    expect(daemon).to_have_event("Pulled", "already present on machine")


def test_separate_daemon_image(sandbox: Sandbox, driver: Driver) -> None:
    """With an image of its own, which no cache could hide, the same daemon is denied too."""
    own_image = {"image": sandbox.private_image()}
    driver.install("dropSecrets", daemon=own_image)
    daemon = driver.request_daemon()

    expect(daemon).to_be_denied(cached=False)
    expect(daemon).to_have_event("Failed", "Failed to pull image")

    driver.install(daemon=own_image)

    expect(daemon).to_have_spec(imagePullSecrets=[{"name": driver.secret}], exact=True)
    expect(daemon).to_be_ready(cached=False)
    expect(daemon).to_have_event("Pulled", "Successfully pulled")


def test_public_image_workaround(sandbox: Sandbox, driver: Driver) -> None:
    """The faulty controller's daemon runs if its image is public."""
    driver.install("dropSecrets", daemon={"image": sandbox.public_image()})
    daemon = driver.request_daemon()

    expect(daemon).to_have_spec(imagePullSecrets=[])
    expect(daemon).to_be_ready(cached=False)
    expect(daemon).not_to_have_event("Failed")


def test_several_secrets(sandbox: Sandbox, driver: Driver) -> None:
    """The controller passes on all of several secrets, and the kubelet finds the one that works."""
    listed = [{"name": sandbox.pull_secret("wrong", Credentials())}, {"name": driver.secret}]
    driver.install(imagePullSecrets=listed, daemon={"image": sandbox.private_image()})
    daemon = driver.request_daemon()

    expect(daemon).to_have_spec(imagePullSecrets=listed, exact=True)
    expect(daemon).to_be_ready(cached=False)
    expect(daemon).not_to_have_event("Failed")


def test_no_secrets_configured(sandbox: Sandbox, driver: Driver) -> None:
    """With public images and no secret configured, the daemon gets no list and no empty name."""
    driver.install(image=sandbox.public_image(script=CONTROLLER), imagePullSecrets=[])
    daemon = driver.request_daemon()

    expect(daemon).to_have_spec(imagePullSecrets=[])
    expect(daemon).to_be_ready(cached=True)
    expect(daemon).not_to_have_event("FailedToRetrieveImagePullSecret")


def test_settings_reach_the_daemon(sandbox: Sandbox, driver: Driver) -> None:
    """Pull policy, tolerations and security context reach the daemon only if they are passed on."""
    tainted_node = sandbox.add_node()
    settings = {
        "securityContext": {"runAsUser": 4242},
        "daemon": {"imagePullPolicy": "Always"},
        **sandbox.placement(tainted_node),
    }
    driver.install("dropSettings", **settings)
    daemon = driver.request_daemon()

    spec = daemon.manifest["spec"]["template"]["spec"]
    assert spec["containers"][0]["imagePullPolicy"] == "IfNotPresent"
    assert not spec["securityContext"]
    assert "tolerations" not in spec
    expect(daemon).to_match_no_node()

    driver.install(**settings)

    expect(daemon).to_have_spec(nodeName=tainted_node, securityContext={"runAsUser": 4242})
    expect(daemon).to_be_ready(cached=False)  # Always, though the plugin has cached the image
    expect(daemon).to_have_event("Pulled", "Successfully pulled")


def test_service_account(sandbox: Sandbox, image: Image) -> None:
    """A ServiceAccount lends its secrets, but only to pods that are created afterwards."""
    account = {"serviceAccountName": sandbox.service_account("daemon")}
    daemon = sandbox.daemonset("daemon", image, spec=account)

    expect(daemon).to_be_denied(cached=True)

    sandbox.service_account("daemon", secrets=["regcred"])
    expect(daemon).to_have_spec(imagePullSecrets=[])
    daemon.restart()

    expect(daemon).to_have_spec(imagePullSecrets=[{"name": "regcred"}], exact=True)
    expect(daemon).to_be_ready(cached=True)
    expect(daemon).to_have_event("Pulled", "already present on machine")


def test_own_list_hides_the_account(sandbox: Sandbox, image: Image) -> None:
    """A pod that lists any secret gets none from its ServiceAccount."""
    account = {"serviceAccountName": sandbox.service_account("daemon", secrets=["regcred"])}
    unrelated = sandbox.pull_secret("unrelated", hosts=["registry.example.com"])
    daemon = sandbox.daemonset("daemon", image, secrets=[unrelated], spec=account)

    expect(daemon).to_be_denied(cached=True)
    expect(daemon).to_have_event("Failed", "Failed to pull image")

    daemon = sandbox.daemonset("daemon", image, spec=account)

    expect(daemon).to_be_ready(cached=True)


def test_init_container(sandbox: Sandbox, image: Image) -> None:
    """An init container's cached image is verified too, and holds up the whole pod."""
    main = sandbox.public_image()
    init = {"initContainers": [{"name": "init", "image": image, "command": ["sleep", "0"]}]}
    daemon = sandbox.daemonset("daemon", main, spec=init)

    expect(daemon).to_be_denied(container="init", cached=True)
    assert not sandbox.is_cached(main)

    daemon = sandbox.daemonset("daemon", main, secrets=["regcred"], spec=init)

    expect(daemon).to_be_ready()
    expect(daemon).to_have_event("Pulled", f'"{image}" already present on machine')
    expect(daemon).not_to_have_event("Pulling", image.name)


@pytest.mark.needs("image-volumes")
def test_image_volume(sandbox: Sandbox, image: Image) -> None:
    """A cached image is verified when it is mounted as a volume, too."""
    mount = {"name": "model", "mountPath": "/model"}
    main = {"name": "main", "image": sandbox.public_image(), "volumeMounts": [mount]}
    spec = {"containers": [main], "volumes": [{"name": "model", "image": {"reference": image}}]}
    daemon = sandbox.daemonset("daemon", image, spec=spec)

    expect(daemon).to_be_denied(container="volumes/model", cached=True)
    expect(daemon).to_have_event("Failed", f'Failed to pull image "{image}"')

    daemon = sandbox.daemonset("daemon", image, secrets=["regcred"], spec=spec)

    expect(daemon).to_be_ready()
    expect(daemon).to_have_event("Pulled", f'"{image}" already present on machine')
    expect(daemon).not_to_have_event("Pulling", image.name)
    sandbox.kubectl("exec", "daemonset/daemon", "--", "sh", "-c", "test -x /model/bin/sleep")


@pytest.mark.parametrize(
    ("refusal", "said"),
    [("403", "403 Forbidden"), ("denied", "access denied")],
    ids=["403", "denied"],
)
def test_login_for_another_repository(sandbox: Sandbox, refusal: str, said: str) -> None:
    """A login that is valid, but not for this repository, is denied the cached image too."""
    other = sandbox.add_user()
    image = sandbox.restricted_image(refusal=refusal)
    others_image = sandbox.restricted_image([other], refusal=refusal)
    own, others = sandbox.pull_secret("own"), sandbox.pull_secret("others", other)
    expect(sandbox.pod("plugin", image, secrets=[own])).to_be_ready(cached=False)
    expect(sandbox.pod("valid", others_image, secrets=[others])).to_be_ready(cached=False)

    daemon = sandbox.daemonset("daemon", image, secrets=[others])

    expect(daemon).to_be_denied(cached=True)
    expect(daemon).to_have_event("Failed", said)

    daemon = sandbox.daemonset("daemon", image, secrets=[others, own])

    expect(daemon).to_be_ready(cached=True)


def test_second_node(sandbox: Sandbox, image: Image) -> None:
    """A second node has no record of the first one's pull: a revoked secret fails only there."""
    second = sandbox.add_node()
    sandbox.revoke()
    here = sandbox.daemonset("here", image, secrets=["regcred"])
    there = sandbox.daemonset("there", image, secrets=["regcred"], node=second)

    expect(here).to_be_ready(cached=True)
    expect(there).to_be_denied(cached=False)

    valid = sandbox.pull_secret("valid", sandbox.add_user())
    there = sandbox.daemonset("there", image, secrets=[valid], node=second)

    expect(there).to_be_ready(cached=False)
    expect(there).to_have_event("Pulled", "Successfully pulled")


@pytest.mark.kubelet_policy("NeverVerify")
def test_never_verify_workaround(sandbox: Sandbox, image: Image) -> None:
    """Under NeverVerify the daemon runs from the cache with no secret."""
    daemon = sandbox.daemonset("daemon", image)

    expect(daemon).to_be_ready(cached=True)
    expect(daemon).to_have_event("Pulled", "already present on machine")


@pytest.mark.kubelet_policy("off", exclusive=True)
def test_gate_off(sandbox: Sandbox, driver: Driver) -> None:
    """With the gate off the faulty controller works, and the image later counts as preloaded."""
    driver.install("dropSecrets")
    daemon = driver.request_daemon()

    expect(daemon).to_have_spec(imagePullSecrets=[])
    expect(daemon).to_be_ready(cached=True)
    expect(daemon).to_have_event("Pulled", "already present on machine")

    sandbox.restart_kubelet("NeverVerifyPreloadedImages")
    daemon.restart()

    expect(daemon).to_be_ready(cached=True)
