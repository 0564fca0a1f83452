"""Works out what each step would come to on a new cluster."""

from collections.abc import Iterator, Sequence

from kindpull._analysis.online import privacy_in_a_check
from kindpull._analysis.outcomes import Outcome, Phase
from kindpull._charts.offline import OfflineCluster
from kindpull._config.options import Options
from kindpull._executors.manual_secrets import ManualSecrets
from kindpull._executors.predict.api_server import PredictedApiServer
from kindpull._executors.predict.built_in_api import built_in_api
from kindpull._executors.predict.kubelet import PredictedKubelet
from kindpull._executors.predict.rbac import Rbac
from kindpull._executors.prober import Prober
from kindpull._executors.pull_secret_view import PullSecretView
from kindpull._executors.steps import (
    STORED,
    Apply,
    AwaitOperators,
    CreateNamespace,
    CreateSecrets,
    Delete,
    DeleteSecrets,
    EvictImages,
    Probe,
    RevokeLogins,
    RunHook,
    Step,
)
from kindpull._host.policy import DEFAULT_POLICY
from kindpull._host.versions import (
    DEFAULT_BUILT,
    DEFAULT_OFFICIAL,
    minor_version,
    require_supported,
)
from kindpull._objects.credentials import Credentials
from kindpull._objects.node_credentials import NodeCredentials
from kindpull._objects.pods import PodTemplate
from kindpull._objects.resources import Ref
from kindpull._objects.token_expiry import could_be_valid_now


class Predictor:
    def __init__(self, options: Options) -> None:
        settings = options.settings
        default = DEFAULT_BUILT if settings.images == "build" else DEFAULT_OFFICIAL
        self._version = settings.kubernetes or default
        require_supported(self._version)
        self._built_in = built_in_api(minor_version(self._version))
        self._server = PredictedApiServer(self._built_in)
        self._secrets = ManualSecrets(self._server.store)
        self._revoked: set[Credentials] = set()
        patterns = options.node_credentials
        self._provider = NodeCredentials(patterns, Credentials()) if patterns else None
        self._kubelet = PredictedKubelet(
            minor_version(self._version), settings.policy or DEFAULT_POLICY
        )
        self._prober = Prober(self._kubelet, privacy_in_a_check(options))

    @property
    def target(self) -> OfflineCluster:
        version = self._version + ".0" * (self._version.count(".") == 1)
        return OfflineCluster(version, self._server.capabilities, self._server.objects)

    def execute(self, step: Step) -> Iterator[Outcome]:
        match step:
            case CreateNamespace(name):
                self._server.ensure_namespace(name)
            case Apply(resources):
                for resource in resources:
                    yield from self._server.apply(resource)
            case Delete(resources):
                for resource in (each for each in resources if each.is_a(*STORED)):
                    self._server.delete(resource.ref)
            case CreateSecrets(names):
                self._secrets.create(names, Credentials())
            case DeleteSecrets(names):
                for each in names:
                    self._server.delete(Ref("Secret", each.namespace, each.name))
                self._revoked |= self._secrets.forget(names)
            case RevokeLogins(logins):
                self._revoked.update(logins)
            case EvictImages():
                self._kubelet.evict()
                self._prober.forget()
            case Probe(pods):
                yield from self._probe(pods)
            case RunHook() | AwaitOperators():
                raise AssertionError("--predict comes with no --image, so nothing really runs")

    def _probe(self, pods: Sequence[tuple[PodTemplate, Phase]]) -> Iterator[Outcome]:
        for template, _ in pods:
            self._server.ensure_namespace(template.namespace)
        self._secrets.cover(container.image for each, _ in pods for container in each.containers)
        view = PullSecretView(self._server.items, self._accepts, self._provider)
        rbac = Rbac(self._server.objects(), self._built_in.cluster_roles)
        return self._prober.probe(pods, view, rbac.may_create)

    def _accepts(self, credentials: Credentials) -> bool:
        return could_be_valid_now(credentials) and credentials not in self._revoked
