"""Does cert-manager's part for a chart that expects it, where it is not running."""

import base64
import functools
from collections.abc import Callable, Iterable, Iterator

import trustme

from kindpull._analysis.notes import Note, Topic
from kindpull._kube.api import Object
from kindpull._objects.pods import containers
from kindpull._objects.resources import Resource, is_dns_label, is_dns_subdomain, stub
from kindpull._objects.trees import mapping, strings, text


class Certificates:
    def __init__(self, put: Callable[[Object], object], pods: Callable[[], list[Object]]) -> None:
        """`put` creates or updates a Secret."""
        self._put, self._pods = put, pods
        self._issued: dict[tuple[str, str], list[str]] = {}

    def issue(self, resources: Iterable[Resource]) -> Iterator[Note]:
        wanted = [r for r in resources if (r.group, r.kind) == ("cert-manager.io", "Certificate")]
        for each in wanted if wanted and not self._has_cert_manager() else ():
            spec = mapping(each.body, "spec")
            written = strings([spec.get("dnsNames"), spec.get("commonName")])
            names = [name for _, name in written if is_dns_subdomain(name.removeprefix("*."))]
            key = each.namespace, text(spec, "secretName")
            if is_dns_label(key[0]) and is_dns_subdomain(key[1]) and self._issued.get(key) != names:
                self._put(self._secret(*key, names or ["localhost"]))
                self._issued[key] = names
                yield Note(Topic.CERTIFICATE, str(each.ref))

    def authority_for(self, namespace: str, service: str) -> str:
        """As a `caBundle`, if a certificate was issued for that Service."""
        hosts = {f"{service}.{namespace}.svc", f"*.{namespace}.svc"}
        is_ours = any(hosts.intersection(names) for names in self._issued.values())
        return _encoded(self._authority.cert_pem) if is_ours else ""

    @functools.cached_property
    def _authority(self) -> trustme.CA:
        return trustme.CA()

    def _secret(self, namespace: str, name: str, hosts: list[str]) -> Object:
        issued = self._authority.issue_cert(*hosts)
        data = {
            "tls.crt": _encoded(issued.cert_chain_pems[0]),
            "tls.key": _encoded(issued.private_key_pem),
            "ca.crt": _encoded(self._authority.cert_pem),
        }
        return stub("v1", "Secret", name, namespace, type="kubernetes.io/tls", data=data)

    def _has_cert_manager(self) -> bool:
        running = (pod for pod in self._pods() if text(pod, "status", "phase") == "Running")
        images = (each.image for pod in running for each in containers(pod["spec"]))
        return any("cert-manager-controller" in each for each in images)


def _encoded(pem: trustme.Blob) -> str:
    return base64.b64encode(pem.bytes()).decode()
