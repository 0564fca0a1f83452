"""The steps from nothing to a cluster that can run a pod."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import yaml

from kindpull._cluster import inventory, node_binaries, overlay, readiness
from kindpull._cluster.images import announced_version, choose_images
from kindpull._cluster.kind import create_control_plane
from kindpull._cluster.node import Node
from kindpull._cluster.state import Home, State
from kindpull._config.settings import Settings
from kindpull._config.tools import kind_for
from kindpull._host.folders import data_path
from kindpull._host.policy import DEFAULT_POLICY
from kindpull._host.progress import step
from kindpull._host.versions import DEFAULT_OFFICIAL
from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.api import Api
from kindpull._registry.registry import start_registries


def create(home: Home, settings: Settings) -> State:
    """It boots under the default policy: the stricter ones would refuse the control plane."""
    _refuse_before_any_download(settings)
    image, registry_image = choose_images(settings)
    binaries = None
    if source := settings.node_binaries:
        copies = home.folder / overlay.COPIES
        binaries = node_binaries.stage(source, copies, image.name, image.version)
    kubeadm = binaries.versions.get("kubeadm", image.version) if binaries else image.version
    kind = kind_for(kubeadm, official=not (image.built or settings.node_image)).path(settings)
    with step(f"Starting the cluster {home.name!r} with Kubernetes {image.version}"):
        inventory.create_network(home)
        network, labels = inventory.network_name(home.name), inventory.labels(home)
        node = Node(inventory.control_plane_name(home.name))
        watching = overlay.watching_for_failures(node, binaries) if binaries else nullcontext()
        with ThreadPoolExecutor(1) as beside, watching:
            registries = beside.submit(
                start_registries, home.name, home.folder, registry_image, network, labels
            )
            create_control_plane(home, image, binaries, kind)
        registries.result()
        api = Api(home.kubeconfig)
        for item in yaml.safe_load_all(data_path("manifests/kind/kubelet-access.yaml").read_text()):
            api.create(item)
        if image.has_coredns:
            _start_dns(api, node)
        if binaries:
            overlay.replace_kube_proxy(api, node, binaries)
        readiness.await_ready(api, node)
        _await_default_account(api)
    policies = DEFAULT_POLICY, DEFAULT_POLICY
    return State(image.name, image.id, image.built, image.version, *policies, binaries=binaries)


def _refuse_before_any_download(settings: Settings) -> None:
    if settings.node_binaries:
        node_binaries.find_programs(settings.node_binaries)
    if settings.kind:
        kind_for(announced_version(settings) or DEFAULT_OFFICIAL, official=False).path(settings)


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
