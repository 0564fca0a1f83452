"""One test's own corner of the cluster and the registry."""

import functools
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from kindpull._cluster.node import Node
from kindpull._cluster.node_labels import label_node, restore_nodes
from kindpull._config.tools import KUBECTL
from kindpull._host.commands import run
from kindpull._host.errors import InfrastructureError, UsageError, blaming
from kindpull._host.policy import Policy, parse_policy
from kindpull._kube import templates
from kindpull._kube.api import Object
from kindpull._objects.credentials import Credentials
from kindpull._objects.images import Reference
from kindpull._objects.node_credentials import NodeCredentials, parse_match_image
from kindpull._objects.node_features import NodeFeatures
from kindpull._objects.pull_secrets import DOCKER_CONFIG_JSON
from kindpull._objects.resources import stub
from kindpull._pulls.workspace import Workspace
from kindpull._registry.expiring import ExpiringLogin
from kindpull._registry.local_images import local_image
from kindpull._registry.oci import Blueprint
from kindpull._registry.registry import Image
from kindpull._registry.routes import PRIVATE_HOST, TOKEN_HOST
from kindpull._testing import installing, nodes
from kindpull._testing.finding import find_workloads
from kindpull._testing.handles import CustomResource, PullSecret, Workload
from kindpull._testing.images import scripted
from kindpull._testing.manifests import Manifests, load
from kindpull._testing.providers import CredentialProvider

_NODE_LABEL = "kubernetes.io/hostname"
_RESERVED = "kindpull.dev/reserved-for"


class Sandbox:
    """A namespace, with images and registry users that no other test sees.

    Tests get one from the `sandbox` fixture. All that it made is removed after the test.
    """

    def __init__(self, space: Workspace, policy: Policy, *, exclusive: bool) -> None:
        self.namespace = space.namespace
        self.policy = policy
        self.node = space.cluster.control_plane.name
        """The cache is a node's own, so pods run on this one unless they are told otherwise."""
        self._space = space
        self._cluster = space.cluster
        self._registry = space.cluster.registry
        self._hosts = {PRIVATE_HOST}
        self._taint = {"key": _RESERVED, "value": self.namespace, "effect": "NoSchedule"}
        self._secrets_made = 0
        self._stand_ins: set[str] = set()
        """The full names of the images that only idle."""
        self._expiring: dict[Credentials, ExpiringLogin] = {}
        self._alone = exclusive

    # Images

    def private_image(self, name: str | None = None, *, script: Path | str | None = None) -> Image:
        """A new image behind the password. It idles, or runs the shell script at that path."""
        return self._make(name, script, public=False)

    def public_image(self, name: str | None = None, *, script: Path | str | None = None) -> Image:
        return self._make(name, script, public=True)

    def restricted_image(
        self, users: Iterable[Credentials] | None = None, *, refusal: str = "403"
    ) -> Image:
        """A new image behind a token service, which only these users, or `credentials`, may read.

        The others get a 403 from that service, or with "denied" a token that the registry refuses.
        """
        if str(refusal) not in ("403", "denied"):
            raise UsageError(f"There is no refusal {refusal!r}.", 'Give "403" or "denied".')
        readers = [users] if isinstance(users, Credentials) else users
        names = [each.username for each in ([self.credentials] if readers is None else readers)]
        name = self._space.image_name().replace(PRIVATE_HOST, TOKEN_HOST)
        image = self._registry.publish(name, self._cluster.blueprint())
        self._space.undo.callback(self._registry.tokens.forget, name)
        self._registry.tokens.grant(name, names, empty_token=refusal == "denied")
        self._hosts.add(TOKEN_HOST)
        self._stand_ins.add(name)
        return image

    def push_image(
        self, source: str | Path, name: str | None = None, *, public: bool = False
    ) -> Image:
        """Serve your own image, from the local Docker engine or from an archive."""
        with local_image(source) as blueprint:
            return self._publish(name, blueprint, public=public)

    def is_cached(self, image: Image | str, node: str | None = None) -> bool:
        return Node(node or self.node).has_image(str(image))

    def evict(self, image: Image | str) -> None:
        """Remove an image from every node, so that the next pod finds a cold cache."""
        self._cluster.evict([str(image)])

    # Credentials

    @functools.cached_property
    def credentials(self) -> Credentials:
        """The sandbox's own registry user."""
        return self.add_user()

    def add_user(self, *, lifetime: float | None = None) -> Credentials:
        """Another user. With `lifetime` its password is a token that lasts so many seconds."""
        if lifetime is None:
            return self._space.user()
        if not (isinstance(lifetime, int | float) and 0 < lifetime < math.inf):
            raise UsageError(f"{lifetime!r} is no lifetime.", "Give a number of seconds above 0.")
        login = self._space.expiring_user(lifetime)
        self._expiring[login.credentials] = login
        return login.credentials

    def wait_for_expiry(self, credentials: Credentials) -> None:
        """Return once the lifetime of these credentials is over, and the registry refuses them."""
        if (login := self._expiring.get(credentials)) is None:
            raise UsageError(
                "These credentials never expire.", "Make them with add_user(lifetime=SECONDS)."
            )
        if login.seconds_left > (timeout := self._cluster.settings.timeout):
            raise UsageError(
                f"These credentials last {login.seconds_left:.0f} s more, "
                f"and a wait ends after {timeout:g} s.",
                "Give them a shorter lifetime, or end them now with revoke().",
            )
        login.wait()

    def rotate(self) -> Credentials:
        """Change the password of `credentials` at the registry. No Secret is touched."""
        self.credentials = self._space.user(Credentials(self.credentials.username))
        return self.credentials

    def revoke(self, credentials: Credentials | None = None) -> None:
        self._registry.revoke(credentials or self.credentials)

    def pull_secret(
        self,
        name: str | None = None,
        credentials: Credentials | None = None,
        *,
        hosts: Iterable[str] | None = None,
        type: str = DOCKER_CONFIG_JSON,
    ) -> PullSecret:
        """By default it holds `credentials`, for the host of each private image made so far."""
        self._secrets_made += 1
        name = name or f"pull-secret-{self._secrets_made}"
        covered = tuple(sorted(self._hosts) if hosts is None else _names(hosts))
        secret = self._space.secret(name, credentials or self.credentials, covered, type)
        return PullSecret(self._space, secret, covered)

    def node_credentials(
        self,
        match_images: Iterable[str] | None = None,
        credentials: Credentials | None = None,
        *,
        accounts: Iterable[str] | None = None,
    ) -> CredentialProvider:
        """Give the kubelets a credential provider. The test then has the cluster to itself.

        With `accounts` it takes each pod's token, and answers only for these ServiceAccounts.
        """
        written = sorted(self._hosts) if match_images is None else _names(match_images)
        with blaming("match_images"):
            patterns = tuple(map(parse_match_image, written))
        if not patterns:
            raise UsageError("match_images is empty.", "Leave it out to match every private image.")
        served = None
        if accounts is not None:
            served = tuple(n if "/" in n else f"{self.namespace}/{n}" for n in _names(accounts))
        self._have_cluster_alone()
        provider = NodeCredentials(patterns, credentials or self.add_user(), served)
        return CredentialProvider(self._space, provider)

    def service_account(self, name: str, *, secrets: Iterable[PullSecret | str] = ()) -> str:
        listed = templates.named(_names(secrets))
        self.apply(stub("v1", "ServiceAccount", name, imagePullSecrets=listed))
        return name

    # Workloads

    def pod(
        self,
        name: str,
        image: Image | str,
        *,
        secrets: Iterable[PullSecret | str] = (),
        pull_policy: str = "IfNotPresent",
        node: str | None = None,
        spec: Mapping[str, Any] | None = None,
    ) -> Workload:
        """A pod with one container, `main`. `spec` adds fields to its pod spec."""
        self.apply(self._pod(name, image, secrets, pull_policy, node, spec))
        return self.workload("Pod", name)

    def daemonset(
        self,
        name: str,
        image: Image | str,
        *,
        secrets: Iterable[PullSecret | str] = (),
        pull_policy: str = "IfNotPresent",
        node: str | None = None,
        spec: Mapping[str, Any] | None = None,
    ) -> Workload:
        """A DaemonSet of such a pod, on one node. The same name again updates it."""
        self.apply(templates.daemon_set(self._pod(name, image, secrets, pull_policy, node, spec)))
        return self.workload("DaemonSet", name)

    def workload(self, kind: str, name: str, namespace: str | None = None) -> Workload:
        """Something that a manifest, a chart or a controller makes."""
        return Workload(self._space, kind, name, namespace or "")

    def workloads(
        self,
        kind: str,
        *,
        labels: Mapping[str, str] | None = None,
        owner: Workload | CustomResource | str | None = None,
        namespace: str | None = None,
        at_least: int = 1,
    ) -> list[Workload]:
        """Those with these labels and this owner, by name, once there are enough of them."""
        __tracebackhide__ = True
        where = namespace or self.namespace
        return find_workloads(self._space, kind, where, labels or {}, str(owner or ""), at_least)

    def resource(self, kind: str, name: str, namespace: str | None = None) -> CustomResource:
        """`kind` is such as `Widget`, or `Widget.example.com` if several groups have one."""
        return CustomResource(self._space, kind, name, namespace or "")

    def apply(self, manifests: Manifests, *, strict: bool = True) -> list[str]:
        """Create or update objects. Unless `strict`, unknown fields are pruned with a warning."""
        if not (items := load(manifests)):
            raise UsageError("There is no object to apply.")
        return installing.apply(self._space, items, "Strict" if strict else "Warn")

    def install(
        self, chart: Path | str, values: Mapping[str, Any] | None = None, *, release: str = "test"
    ) -> None:
        """`helm upgrade --install`. Images and secrets may stand in `values` for their names.

        It fails as soon as a hook is denied its image. A hook on an idle image completes.
        """
        __tracebackhide__ = True
        path = Path(chart).absolute()
        installing.install(self._space, path, values or {}, release, self._stand_ins)

    def render(
        self, chart: Path | str, values: Mapping[str, Any] | None = None, *, release: str = "test"
    ) -> list[dict[str, Any]]:
        return installing.render(self._space, Path(chart).absolute(), values or {}, release)

    def kubectl(self, *arguments: str) -> str:
        settings = self._cluster.settings
        command = [str(KUBECTL.path(settings)), f"--namespace={self.namespace}", *arguments]
        return run(
            command,
            env=self._cluster.tool_environment,
            timeout=settings.timeout,
            redact=self._space.redactor.redact,
        )

    # Nodes

    def restart_kubelet(self, policy: Policy | str | None = None) -> None:
        """Restart it, under another policy if given. The test then has the cluster to itself."""
        self.policy = parse_policy(policy or self.policy)
        self._take_cluster(restart=True)

    def add_node(self, *, max_pods: int | None = None, tainted: bool = True) -> str:
        """A new node with an empty cache. While `tainted`, only pods sent to it run there."""
        if not tainted:  # or other tests' pods would land on it
            self._have_cluster_alone()
        return nodes.add_node(self._space, self.policy, [self._taint] * tainted, max_pods)

    def label_node(
        self,
        labels: Mapping[str, str] | None = None,
        *,
        resources: Mapping[str, int | str] | None = None,
        preset: str | None = None,
        node: str | None = None,
    ) -> None:
        """Have a node claim labels and devices. The test then has the cluster to itself."""
        features = NodeFeatures.of(labels or {}, resources or {}, preset)
        if node and node not in self._cluster.nodes:
            raise UsageError(f"There is no node {node!r}, only {', '.join(self._cluster.nodes)}.")
        self._have_cluster_alone()
        self._space.after_undo.callback(restore_nodes, self._cluster.api)
        self._space.footprint.has_labelled_a_node = True
        label_node(self._cluster.api, node or self.node, features)

    def placement(self, node: str | None = None) -> dict[str, Any]:
        """The `nodeSelector` and `tolerations` that send a pod to a node."""
        return {
            "nodeSelector": {_NODE_LABEL: node or self.node},
            "tolerations": [dict(self._taint)],
        }

    def _pod(
        self,
        name: str,
        image: Image | str,
        secrets: Iterable[PullSecret | str],
        pull_policy: str,
        node: str | None,
        spec: Mapping[str, Any] | None,
    ) -> Object:
        main = templates.container("main", str(image), pull_policy)
        pod = templates.pod(name, [main], _names(secrets), **self.placement(node))
        pod["spec"] |= spec or {}
        return pod

    def _make(self, name: str | None, script: Path | str | None, *, public: bool) -> Image:
        if script is None:
            image = self._publish(name, self._cluster.blueprint(), public=public)
            self._stand_ins.add(str(Reference.parse(image.name)))
            return image
        with scripted(self._cluster, Path(script)) as blueprint:
            return self._publish(name, blueprint, public=public)

    def _publish(self, name: str | None, blueprint: Blueprint, *, public: bool) -> Image:
        if name is not None:
            self._claim(name)
        image = self._registry.publish(
            name or self._space.image_name(public=public), blueprint, public=public
        )
        self._stand_ins.discard(str(Reference.parse(image.name)))
        if not image.public:
            self._hosts.add(Reference.parse(image.name).host)
        return image

    def _take_cluster(self, *, restart: bool) -> None:
        """Between sharing the cluster and having it alone, another test can have its turn."""
        expected = self._cluster.state.switches + restart
        self._cluster.take(self.policy, exclusive=True, restart=restart)
        self._alone = True
        if self._cluster.state.switches != expected and self._cluster.watch.pods(self.namespace):
            raise InfrastructureError(
                "Another test changed the kubelet's policy under this test's pods.",
                "Give this test the cluster from its start: kubelet_policy(..., exclusive=True).",
            )

    def _have_cluster_alone(self) -> None:
        if not self._alone:
            self._take_cluster(restart=False)

    def _claim(self, name: str) -> None:
        """Chosen names are shared by the whole cluster, so tests that use them take turns."""
        self._have_cluster_alone()
        self.evict(name)
        self._space.undo.callback(self.evict, name)
        self._space.undo.callback(self._registry.withdraw, name)
        self._space.footprint.image_names.append(name)


def _names(given: Iterable[object]) -> list[str]:
    """One name is not a list of its letters."""
    return [str(given)] if isinstance(given, str | PullSecret) else [str(each) for each in given]
