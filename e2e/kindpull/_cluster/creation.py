"""The steps from nothing to a cluster that can run a pod."""

import yaml

from kindpull._cluster import inventory, workers
from kindpull._cluster.images import choose_images
from kindpull._cluster.kind import create_control_plane
from kindpull._cluster.node import Node
from kindpull._cluster.state import Home, State
from kindpull._host.folders import data_path
from kindpull._host.policy import DEFAULT_POLICY
from kindpull._host.progress import step
from kindpull._host.settings import Settings
from kindpull._host.tools import KIND
from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.api import Api
from kindpull._registry.registry import start_registries


def create(home: Home, settings: Settings) -> State:
    """It boots under the default policy: the stricter ones would refuse the control plane."""
    kind = KIND.path(settings)
    image, registry_image = choose_images(settings)
    with step(f"Starting the cluster {home.name!r} with Kubernetes {image.version}"):
        inventory.create_network(home)
        network, labels = inventory.network_name(home.name), inventory.labels(home)
        start_registries(home.name, home.folder, registry_image, network, labels)
        create_control_plane(home, image, kind)
        api = Api(home.kubeconfig)
        for item in yaml.safe_load_all(data_path("manifests/kind/kubelet-access.yaml").read_text()):
            api.create(item)
        node = Node(inventory.control_plane_name(home.name))
        if image.has_coredns:
            _start_dns(api, node)
        workers.await_ready(api, node)
        _await_default_account(api)
    return State(image.name, image.id, image.built, image.version, DEFAULT_POLICY, DEFAULT_POLICY)


def _start_dns(api: Api, node: Node) -> None:
    node.run("systemctl", "enable", "--now", "coredns")
    service, endpoints = yaml.safe_load_all(data_path("manifests/node/dns.yaml").read_text())
    api.create(service)
    api.create(endpoints | {"endpoints": [{"addresses": [node.address]}]})


def _await_default_account(api: Api) -> None:
    def attempt() -> None:
        if api.get("v1", "ServiceAccount", "default", "default") is None:
            raise NotYet("the controller manager has not created it")

    wait_for("the default ServiceAccount", attempt, timeout=120)
