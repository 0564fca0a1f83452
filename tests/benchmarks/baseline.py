"""The usual way, done competently: a pytest-kind cluster for each policy, `docker build`,
`docker push`, `kubectl apply` and `kubectl wait`, one case after another.

It borrows kindpull's registries, seal and node image, which are not what is being compared.
"""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
import uuid
from pathlib import Path
from unittest import mock

import yaml
from pytest_kind import KindCluster

from kindpull._cluster import inventory, kubelet
from kindpull._cluster.blueprints import idle_blueprint
from kindpull._cluster.images import choose_images
from kindpull._cluster.kind import kind_config
from kindpull._cluster.lifecycle import take_down
from kindpull._cluster.node import Node
from kindpull._cluster.state import Home
from kindpull._config.tools import KIND, KUBECTL
from kindpull._host.folders import data_path
from kindpull._host.policy import DEFAULT_POLICY, Policy
from kindpull._kube import templates
from kindpull._objects.credentials import Credentials
from kindpull._objects.pull_secrets import DOCKER_CONFIG_JSON, LEGACY_DOCKERCFG, secret_data
from kindpull._objects.resources import stub
from kindpull._registry.oci import IDLE
from kindpull._registry.registry import Registry, start_registries
from kindpull._registry.routes import OWN_HOSTS, PRIVATE_HOST, PUBLIC_HOST
from kindpull._scenarios.cells import Holding, ImageOrigin

NAME = "baseline"
VERDICTS = {
    "Successfully pulled": "pulled",
    "already present": "cached",
    "Failed to pull": "denied",
    "pull policy of Never": "never",
}


class Baseline:
    def __init__(self, settings):
        self.kind, self.kubectl_path = KIND.path(settings), KUBECTL.path(settings)
        self.image, self.registry_image = choose_images(settings)
        self.node = Node(inventory.control_plane_name(NAME))

    @contextlib.contextmanager
    def cluster(self, *, registries=True):
        """Yields once a pod can be created. The config is kind's own, with none of the tuning."""
        home = Home(NAME)
        (home.folder / "certs.d").mkdir(parents=True)
        for name in ("seal.sh", "seal.conf"):
            shutil.copy(data_path(f"manifests/kind/{name}"), home.folder)
        config = kind_config(home.folder, self.image)
        gate = {"featureGates": {kubelet.GATE: True}, "failCgroupV1": False}
        config["kubeadmConfigPatches"][:2] = [yaml.dump({"kind": "KubeletConfiguration", **gate})]
        (home.folder / "kind.yaml").write_text(yaml.dump(config))
        network = inventory.network_name(NAME)
        try:
            inventory.create_network(home)
            if registries:
                start_registries(
                    NAME, home.folder, self.registry_image, network, inventory.labels(home)
                )
                self.registry = Registry(NAME, home.folder, self.image.id)
                self.docker = self.registry.write_docker_config(home.folder / "docker").parent
            environment = {
                "KIND_EXPERIMENTAL_DOCKER_NETWORK": network,
                "KUBECACHEDIR": str(home.folder / "cache"),
            }
            with mock.patch.dict(os.environ, environment), contextlib.chdir(home.folder):
                self.kind_cluster = KindCluster(
                    NAME, home.kubeconfig, self.image.name, self.kind, self.kubectl_path
                )
                self.kind_cluster.create(home.folder / "kind.yaml")
                self.kubectl("wait", "--for=create", "serviceaccount/default", "--timeout=120s")
                self.kubectl("wait", "--for=condition=Ready", "nodes", "--all", "--timeout=120s")
                yield
        finally:
            take_down(NAME)

    def first_pod_seconds(self):
        started = time.monotonic()
        with self.cluster(registries=False):
            pause = templates.container("main", "registry.k8s.io/pause:3.10")
            self.apply(templates.pod("first", [pause], []))
            self.wait("first", ready=True)
            return time.monotonic() - started

    def run(self, cells):
        """The verdicts, the seconds in all, and the seconds spent on running clusters."""
        verdicts, in_cases, started = {}, 0, time.monotonic()
        for policy in dict.fromkeys(cell.policy for cell in cells):
            with self.cluster(), tempfile.TemporaryDirectory() as self.context:
                if policy is Policy.ALWAYS_VERIFY:
                    self.kubectl("rollout", "status", "-n=kube-system", "daemonset/kube-proxy")
                if policy is not DEFAULT_POLICY:
                    kubelet.restart(self.node, policy)
                began = time.monotonic()
                self.prepare()
                verdicts |= {cell.id: self.case(cell) for cell in cells if cell.policy is policy}
                in_cases += time.monotonic() - began
        return verdicts, time.monotonic() - started, in_cases

    def prepare(self):
        layer = idle_blueprint(self.node, self.image.id).layers[0]
        shutil.copy(layer.path, Path(self.context, "layer.tar"))
        Path(self.context, "Dockerfile").write_text(
            f"FROM scratch\nADD layer.tar /\nCMD {json.dumps(IDLE)}\n"
        )
        self.first = first = self.registry.add_user()
        self.apply(
            secret(Holding.SAME_SECRET, first),
            secret(Holding.SAME_CREDENTIALS, first),
            secret(Holding.OTHER_USER, self.registry.add_user()),
            secret(Holding.WRONG_PASSWORD, Credentials(first.username)),
            secret(Holding.OTHER_HOST, first, hosts=["registry.example.com"]),
            secret(Holding.OPAQUE, first, kind="Opaque"),
            secret(Holding.DOCKERCFG, first, kind=LEGACY_DOCKERCFG),
        )

    def case(self, cell):
        case = uuid.uuid4().hex[:8]
        public = cell.origin is ImageOrigin.ANONYMOUS
        server = self.registry.public if public else self.registry.private
        paths = [
            f"{'allowlisted' if cell.listed else 'images'}/{case}{end}:1" for end in ("", "-first")
        ]
        paths = paths if cell.origin is ImageOrigin.OTHER_NAME else paths[:1]
        names = [f"{PUBLIC_HOST if public else PRIVATE_HOST}/{path}" for path in paths]
        pushed = [f"127.0.0.1:{server.port}/{path}" for path in paths]
        tags = [f"--tag={tag}" for tag in (names[0], *pushed)]
        docker("build", f"--label=kindpull-baseline={case}", *tags, self.context)
        for tag in pushed:
            docker("--config", self.docker, "push", tag)

        edited = f"edited-{case}"
        own = edited if cell.holding is Holding.EDITED else cell.holding
        first = edited if cell.holding is Holding.EDITED else Holding.SAME_SECRET
        if cell.origin not in (ImageOrigin.ABSENT, ImageOrigin.SIDE_LOADED):
            warm_up = templates.pod(
                f"first-{case}", [templates.container("main", names[-1])], [] if public else [first]
            )
            self.apply(*[secret(edited, self.first)] * (first == edited), warm_up)
            self.wait(f"first-{case}", ready=True)
        if cell.origin in (ImageOrigin.SIDE_LOADED, ImageOrigin.OTHER_NAME):
            self.kind_cluster.load_docker_image(names[0])
        container = templates.container("main", names[0], cell.pull_policy)
        pod = templates.pod(case, [container], [] if own == Holding.NONE else [own])
        self.apply(*[secret(edited, Credentials())] * (own == edited), pod)
        self.wait(case, ready=cell.expected().outcome.usable)
        events = self.kubectl("events", f"--for=pod/{case}")
        verdict = next(verdict for text, verdict in VERDICTS.items() if text in events)
        if verdict == "never":
            return "absent" if cell.origin is ImageOrigin.ABSENT else "denied"
        return verdict

    def wait(self, pod, *, ready):
        stuck = "jsonpath={.status.containerStatuses[0].state.waiting.message}"
        self.kubectl(
            "wait", f"pod/{pod}", f"--for={'condition=Ready' if ready else stuck}", "--timeout=120s"
        )

    def apply(self, *items):
        self.kubectl(
            "apply",
            "-f",
            "-",
            input=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}),
        )

    def kubectl(self, *arguments, **options):
        return self.kind_cluster.kubectl(*arguments, **options)


def secret(name, credentials, hosts=OWN_HOSTS, kind=DOCKER_CONFIG_JSON):
    return stub("v1", "Secret", name, type=kind, data=secret_data(credentials, hosts, kind))


def docker(*arguments):
    return subprocess.run(
        ["docker", *map(str, arguments)], check=True, capture_output=True, text=True
    ).stdout


def remove_built_images():
    if built := docker("images", "--quiet", "--filter=label=kindpull-baseline").split():
        docker("rmi", "--force", *set(built))
