"""Diagnoses a pod that is on the cluster, from its secrets as they are now."""

import functools
import json
from datetime import UTC, datetime

from kindpull._analysis.diagnosis import AdmittedPod, Diagnosis, diagnose, with_provider
from kindpull._kube.api import Api, Object
from kindpull._objects.node_credentials import NodeCredentials
from kindpull._objects.pods import secret_names, service_account
from kindpull._objects.pull_secrets import ParsedSecret, parse_secret
from kindpull._objects.resources import is_dns_subdomain
from kindpull._pulls.observe import pulls
from kindpull._registry.registry import Registry


def diagnose_live(
    api: Api, registry: Registry, provider: NodeCredentials | None, pod: Object, container: str
) -> Diagnosis:
    namespace, spec = pod["metadata"]["namespace"], pod["spec"]
    account = api.get("v1", "ServiceAccount", service_account(spec), namespace) or {}
    # Admission adds an account's secrets after the API server has noted who wrote which field.
    written = (api.current({"apiVersion": "v1", "kind": "Pod", **pod}) or pod)["metadata"].get(
        "managedFields"
    )
    from_account = bool(written) and "f:imagePullSecrets" not in json.dumps(written)
    admitted = AdmittedPod(
        service_account(spec), secret_names(account), secret_names(spec), from_account
    )

    def secret_named(name: str) -> ParsedSecret | None:
        secret = api.get("v1", "Secret", name, namespace) if is_dns_subdomain(name) else None
        return parse_secret(secret) if secret else None

    pulled = next(each for each in pulls(pod) if each["name"] == container)
    image, policy = pulled["image"], pulled["imagePullPolicy"]
    may_read = functools.partial(registry.may_read, image)
    found = diagnose(
        admitted, image, policy, secret_named, registry.accepts, may_read, now=datetime.now(UTC)
    )
    if provider is None:
        return found
    works = registry.accepts(provider.credentials) and may_read(provider.credentials)
    return with_provider(found, provider, works=works, account=account)
