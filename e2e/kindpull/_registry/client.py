"""The registry's HTTP API, on its loopback port."""

import logging
from pathlib import Path
from typing import IO

import urllib3

from kindpull._host.errors import InfrastructureError
from kindpull._host.locks import FileLock
from kindpull._objects.credentials import Credentials, basic_auth
from kindpull._objects.trees import mapping
from kindpull._registry.oci import MANIFEST_TYPE, TEMPORARY, Blueprint, Layer

_LAYER_STORE = "kindpull/layers"
_ANY_MANIFEST = (
    f"{MANIFEST_TYPE}, application/vnd.oci.image.index.v1+json, "
    "application/vnd.docker.distribution.manifest.v2+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json"
)

_log = logging.getLogger(__name__)


class RegistryClient:
    def __init__(self, container: str, port: int, credentials: Credentials, folder: Path) -> None:
        self._container = container
        self._credentials = credentials
        timeout = urllib3.Timeout(connect=5, read=60)
        self._pool = urllib3.HTTPConnectionPool("127.0.0.1", port, timeout, maxsize=16)
        self._stored: set[str] = set()
        self._lock_file = folder / "layers.lock"

    def accepts(self, credentials: Credentials, query: str = "") -> bool:
        path = f"/v2/?{query}".rstrip("?")
        return self._request("GET", path, (200, 401), credentials=credentials).status == 200

    def push(self, repository: str, tag: str, image: Blueprint) -> None:
        for layer in image.layers:
            self._store(layer)
            mount = f"/v2/{repository}/blobs/uploads/?mount={layer.digest}&from={_LAYER_STORE}"
            self._request("POST", mount, (201,))
        self._upload(repository, image.id, image.config_blob)
        path = f"/v2/{repository}/manifests/{tag}"
        self._request("PUT", path, (201,), image.manifest_blob, content_type=MANIFEST_TYPE)

    def digest(self, repository: str, version: str) -> str | None:
        """The digest of the manifest that is served under a tag or digest, if one is."""
        response = self._request("HEAD", f"/v2/{repository}/manifests/{version}", (200, 404))
        return response.headers.get("Docker-Content-Digest")

    def delete(self, repository: str, tag: str) -> None:
        if digest := self.digest(repository, tag):
            self._request("DELETE", f"/v2/{repository}/manifests/{digest}", (202, 404))

    def lasting_digest(self, repository: str, tag: str) -> str | None:
        """Return the digest under a tag, unless there is none or its image is temporary."""
        response = self._request("GET", f"/v2/{repository}/manifests/{tag}", (200, 404))
        if response.status == 404 or TEMPORARY in mapping(response.json(), "annotations"):
            return None
        return response.headers["Docker-Content-Digest"]

    def tag(self, repository: str, tag: str, digest: str) -> None:
        """Point a tag at a manifest of the repository, unless that has been deleted."""
        found = self._request("GET", f"/v2/{repository}/manifests/{digest}", (200, 404))
        if found.status == 200:
            path, media_type = f"/v2/{repository}/manifests/{tag}", found.headers["Content-Type"]
            self._request("PUT", path, (201,), found.data, content_type=media_type)

    def untag(self, repository: str, tag: str) -> None:
        """Remove a tag, and keep its image.

        The registry can only delete a manifest with all its tags, so the tag is first moved to
        an empty image.
        """
        self.push(repository, tag, Blueprint({}, (), is_temporary=True).renewed())
        self.delete(repository, tag)

    def close(self) -> None:
        self._pool.close()

    def _store(self, layer: Layer) -> None:
        """Once for all processes. A second upload would rewrite the registry's link to the layer
        in place, and a mount that meets it half written fails."""
        if layer.digest in self._stored:
            return
        with FileLock(self._lock_file).held("another kindpull to push a layer"):
            path = f"/v2/{_LAYER_STORE}/blobs/{layer.digest}"
            if self._request("HEAD", path, (200, 404)).status == 404:
                with layer.path.open("rb") as file:
                    self._upload(_LAYER_STORE, layer.digest, file)
            self._stored.add(layer.digest)

    def _upload(self, repository: str, digest: str, content: bytes | IO[bytes]) -> None:
        started = self._request("POST", f"/v2/{repository}/blobs/uploads/", (202,))
        target = urllib3.util.parse_url(started.headers["Location"]).request_uri
        self._request("PUT", f"{target}&digest={digest}", (201,), content)

    def _request(
        self,
        method: str,
        path: str,
        expected: tuple[int, ...],
        body: bytes | IO[bytes] | None = None,
        *,
        credentials: Credentials | None = None,
        content_type: str = "application/octet-stream",
    ) -> urllib3.BaseHTTPResponse:
        headers = {
            "Authorization": f"Basic {basic_auth(credentials or self._credentials)}",
            "Accept": _ANY_MANIFEST,
            "Content-Type": content_type,
            "User-Agent": "kindpull",
        }
        try:
            response = self._pool.request(method, path, body, headers=headers, retries=False)
        except urllib3.exceptions.HTTPError as error:
            raise InfrastructureError(
                f"The registry {self._container} does not answer ({type(error).__name__}).",
                f"`docker logs {self._container}` may say why. The next run starts a new one.",
            ) from None
        _log.debug("registry %s %s: %d", method, path.partition("?")[0], response.status)
        if response.status not in expected:
            raise InfrastructureError(
                f"The registry {self._container} answered {method} {path.partition('?')[0]} with "
                f"{response.status}: {response.data.decode(errors='replace').strip()}"
            )
        return response
