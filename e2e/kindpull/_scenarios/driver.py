"""The reference driver in `manifests/driver`, as the scenarios install it."""

from typing import Any

import yaml

from kindpull import Sandbox, Workload, expect
from kindpull._host.folders import data_path

CHART = data_path("manifests/driver")
CONTROLLER = data_path("registry/images/controller.sh")


class Driver:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self.image = sandbox.private_image(script=CONTROLLER)
        self.secret = sandbox.pull_secret("regcred")
        self.plugin = sandbox.workload("DaemonSet", "plugin")
        self.controller = sandbox.workload("Deployment", "controller")
        self.daemon = sandbox.workload("DaemonSet", "gpus-daemon")

    def values(self, *faults: str, **overrides: Any) -> dict[str, Any]:
        here = {"nodeSelector": self._sandbox.placement()["nodeSelector"]}
        return {
            "image": self.image,
            "imagePullSecrets": [{"name": self.secret}],
            "controller": here,
            "faults": dict.fromkeys(faults, True),
            **here,
            **overrides,
        }

    def install(self, *faults: str, **overrides: Any) -> None:
        """Install or upgrade, with exactly these faults, and wait until the driver is up."""
        self._sandbox.install(CHART, self.values(*faults, **overrides))
        self.await_ready()

    def await_ready(self) -> None:
        expect(self.plugin).to_be_ready()
        expect(self.controller).to_be_ready()

    def request_daemon(self, name: str = "gpus") -> Workload:
        """Create a DeviceGroup, which the controller answers with a DaemonSet."""
        group = yaml.safe_load(data_path("manifests/device-group.yaml").read_text())
        self._sandbox.apply(group | {"metadata": {"name": name}})
        return self._sandbox.workload("DaemonSet", f"{name}-daemon")
