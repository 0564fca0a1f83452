"""A running cluster, as one of the processes that share it sees it."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterable, Iterator
from typing import Any

from kindpull._cluster import credential_provider, kept_sandboxes, kubelet, readiness
from kindpull._cluster.blueprints import idle_blueprint
from kindpull._cluster.inventory import control_plane_name
from kindpull._cluster.node import Node
from kindpull._cluster.state import Home, State
from kindpull._config.settings import Settings
from kindpull._docker.engine import running
from kindpull._host.commands import NO_PROXIES
from kindpull._host.errors import InfrastructureError
from kindpull._host.policy import Policy
from kindpull._host.signals import uninterrupted
from kindpull._host.versions import minor_version
from kindpull._kube.api import Api
from kindpull._kube.watch import Watch
from kindpull._objects.node_credentials import NodeCredentials
from kindpull._registry.oci import Blueprint
from kindpull._registry.registry import Registry, container_names
from kindpull._report.model import ClusterFacts

_SUSPICIOUS_SECONDS = 15


def stopped_containers(name: str, worker_names: Iterable[str]) -> list[str]:
    needed = [control_plane_name(name), *worker_names, *container_names(name)]
    alive = running(needed)
    return [container for container in needed if container not in alive]


class Cluster:
    def __init__(self, home: Home, settings: Settings, state: State) -> None:
        self.home = home
        self.name = home.name
        self.settings = settings
        self.kubernetes = state.version_of("kube-apiserver")
        self.minor_version = minor_version(state.version_of("kubelet"))
        """The kubelet's, which `--node-binaries` can set apart from the API server's."""
        self.control_plane = Node(control_plane_name(self.name))
        self.nodes = {self.control_plane.name: self.control_plane}
        """The lasting nodes, and any that this process has added for a while."""
        self.nodes |= {name: Node(name) for name in state.workers}
        self._node_image_id = state.node_image_id
        self._blueprints: dict[tuple[str, ...], Blueprint] = {}
        self._usage = home.lock("usage")
        self._alone = False
        self._provides = False
        """Whether the credential provider, if there is one, is this process's own."""
        self._closing = contextlib.ExitStack()
        self.api = Api(home.kubeconfig)

    @functools.cached_property
    def registry(self) -> Registry:
        registry = Registry(self.name, self.home.folder, self._node_image_id)
        return self._closing.enter_context(contextlib.closing(registry))

    @functools.cached_property
    def watch(self) -> Watch:
        return self._closing.enter_context(
            contextlib.closing(Watch(self.api, self._check_during_wait))
        )

    @property
    def state(self) -> State:
        if state := self.home.load():
            return state
        raise InfrastructureError(f"The cluster {self.name!r} was removed while it was in use.")

    @property
    def provider(self) -> NodeCredentials | None:
        return credential_provider.noted(self.home.folder)

    def remember(self, **changes: Any) -> None:
        with self.home.lock("state").held("the cluster's state"):
            self.home.save(dataclasses.replace(self.state, **changes))

    def keep(self) -> None:
        """Leave it running when its last user has gone, until `kindpull down`."""
        self.remember(kept=True)

    def expect_litter(self) -> None:
        """Call before creating anything temporary, so that it is swept even after a SIGKILL."""
        if not self.state.littered:
            self.remember(littered=True)

    @property
    def tool_environment(self) -> dict[str, str | None]:
        """For kubectl and helm: this cluster, no other, and nothing written under ~/.kube."""
        overrides = ("APISERVER", "ASGROUPS", "ASUSER", "CAFILE", "CONTEXT", "TOKEN")
        return {
            **NO_PROXIES,
            **{f"HELM_KUBE{name}": None for name in overrides},
            "HELM_DRIVER": None,
            "KUBECONFIG": str(self.home.kubeconfig),
            "KUBECACHEDIR": str(self.home.folder / "kube-cache"),
        }

    def blueprint(self, *programs: str) -> Blueprint:
        """A small image that idles, with a shell and any of the node's other programs."""
        if programs not in self._blueprints:
            made = idle_blueprint(self.control_plane, self._node_image_id, *programs)
            self._blueprints[programs] = made
        return self._blueprints[programs]

    def evict(self, images: Iterable[str]) -> None:
        names = list(images)
        for node in self.nodes.values():
            node.evict(names)

    def check_health(self) -> None:
        if stopped := stopped_containers(self.name, list(self.nodes)[1:]):
            what = "registry" if stopped[0] in container_names(self.name) else "node"
            raise InfrastructureError(
                f"The {what} {stopped[0]} has stopped, so there is no verdict.",
                "The next `kindpull up`, `run` or `check` replaces the cluster.",
            )

    def check_services(self) -> None:
        """Slower than check_health(): a node's container can outlive its kubelet or runtime."""
        self.check_health()
        for node in self.nodes.values():
            if stopped := node.stopped_services():
                raise InfrastructureError(
                    f"{stopped[0]} is not running on the node {node.name}, so there is no verdict.",
                    f"`docker exec {node.name} journalctl -u {stopped[0]}` says why.",
                )

    def _check_during_wait(self, waited: float) -> None:
        (self.check_services if waited > _SUSPICIOUS_SECONDS else self.check_health)()

    def running_policy(self) -> Policy:
        settings = kubelet.running_settings(self.api, self.control_plane)
        return kubelet.policy_of(settings, self.minor_version)

    def flags_to_repeat(self) -> list[str]:
        """The flags that give a cluster like this one on another machine."""
        state = self.state
        binaries = [f"--node-binaries={state.binaries.source}"] if state.binaries else []
        if self.settings.node_image:
            return [f"--node-image={self.settings.node_image}", *binaries]
        images = "build" if state.built else "pull"
        return [f"--kubernetes={state.kubernetes}", f"--images={images}", *binaries]

    def facts(self) -> ClusterFacts:
        node = self.api.get("v1", "Node", self.control_plane.name) or {}
        info = node["status"]["nodeInfo"]
        return ClusterFacts(
            self.name,
            info["kubeletVersion"],
            info["containerRuntimeVersion"],
            self.running_policy(),
            self.api.request("GET", "/version").body["gitVersion"],
        )

    @contextlib.contextmanager
    def hold(
        self, policy: Policy, *, exclusive: bool = False, restart: bool = False
    ) -> Iterator[None]:
        """Keep the kubelets on this policy. Other processes that want the same one may share."""
        try:
            self.take(policy, exclusive=exclusive, restart=restart)
            yield
        finally:
            try:
                if self._provides:
                    # The cluster may be what failed, and its next holder removes what is left.
                    with uninterrupted(), contextlib.suppress(InfrastructureError):
                        self.check_health()
                        self.provide(None)
            finally:
                self._alone = self._provides = False
                self._usage.release()

    def provide(self, provider: NodeCredentials | None) -> None:
        """Within an exclusive hold(), and until its end: give the kubelets this one, or none."""
        assert self._alone
        before, self._provides = self.provider, provider is not None
        if provider:
            credential_provider.note(self.home.folder, provider)
        if before and provider == dataclasses.replace(before, failing=True):
            for node in self.nodes.values():
                credential_provider.answer(node, provider)
        elif before or provider:
            self._switch(self.state.applied or self.state.policy)

    def leave_provider(self) -> None:
        """In place after this hold(), for someone to look at. The next holder removes it."""
        self._provides = False

    def take(self, policy: Policy, *, exclusive: bool = False, restart: bool = False) -> None:
        """Within hold(): change what is held. With `restart` the kubelets restart regardless."""
        if self._alone and restart:  # nobody may come between
            self._switch(policy)
            return
        waiting_for = f"another run to finish with the cluster {self.name!r}"
        self._usage.release()
        # Everyone passes through the turnstile, so a stream of sharers cannot starve a switch.
        with self.home.lock("turnstile").held(waiting_for):
            # First wait out any exclusive holder, who may yet change the policy.
            self._usage.acquire(waiting_for, shared=True)
            applied = self.state.applied
            is_left_over = self.provider is not None and not self._provides
            switching = restart or applied is not policy or is_left_over
            if switching or exclusive:
                self._usage.acquire(waiting_for)
            self.check_health()
            self.remove_footprints()
            if applied and not restart:
                self._require_policy(applied)
            if switching:
                self._switch(policy)
                self._usage.acquire(waiting_for, shared=not exclusive)
        self._alone = exclusive

    def remove_footprints(self) -> None:
        """Remove what kept sandboxes have outside their namespaces."""
        for file in kept_sandboxes.notes(self.home.folder):
            kept_sandboxes.remove_footprint(file, self.api, self.registry, self.nodes)

    def close(self) -> None:
        self._closing.close()

    def _switch(self, policy: Policy) -> None:
        previous = self.state.applied
        self.remember(applied=None, switches=self.state.switches + 1)
        for name in self.state.workers:  # another process may have added it
            self.nodes.setdefault(name, Node(name))
        if policy is Policy.ALWAYS_VERIFY and previous not in (None, policy):
            readiness.await_system_deployments(self.api)
            for node in self.nodes.values():
                readiness.await_system_pods(self.api, node)
        provider = self.provider
        for node in self.nodes.values():
            if provider:
                credential_provider.configure(node, provider if self._provides else None)
            kubelet.restart(node, policy)
        self._require_policy(policy)
        if not self._provides:
            credential_provider.note(self.home.folder, None)
        self.remember(applied=policy)

    def _require_policy(self, policy: Policy) -> None:
        for node in self.nodes.values():
            settings = kubelet.running_settings(self.api, node)
            if differs := kubelet.difference(settings, policy, self.minor_version):
                raise InfrastructureError(
                    f"The kubelet on {node.name} {differs} as kindpull set it. "
                    "Was it changed by hand?",
                    f"`kindpull up --name {self.name} --policy {policy}` resets it.",
                )
