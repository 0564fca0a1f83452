"""A cluster's registries. Passwords are all or nothing, so public images need their own."""

import contextlib
import json
import shutil
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from docker.types import LogConfig

from kindpull._docker.engine import docker_errors, engine, running
from kindpull._host.errors import InfrastructureError, UsageError
from kindpull._host.folders import data_path, write_atomically
from kindpull._host.locks import FileLock
from kindpull._host.redaction import new_password
from kindpull._host.waiting import NotYet, wait_for
from kindpull._objects.credentials import Credentials, basic_auth
from kindpull._objects.images import Reference
from kindpull._registry.access_log import AccessLog, Request
from kindpull._registry.client import RegistryClient
from kindpull._registry.oci import Blueprint
from kindpull._registry.routes import (
    LOCAL_HOSTS,
    OWN_HOSTS,
    PORT,
    PRIVATE_HOST,
    PUBLIC_HOST,
    TOKEN_HOST,
    Routes,
    stored_as,
)
from kindpull._registry.token_registry import start_token_registry, token_container_names
from kindpull._registry.tokens import Tokens
from kindpull._registry.users import set_password

ADMIN = "kindpull"
_PASSWORDS_ON = {
    "REGISTRY_AUTH": "htpasswd",
    "REGISTRY_AUTH_HTPASSWD_REALM": "kindpull",
    "REGISTRY_AUTH_HTPASSWD_PATH": "/kindpull/htpasswd",
}


@dataclass(frozen=True)
class Image:
    """An image that the local registry serves. `str(image)` is the name that a pod gives."""

    name: str
    id: str
    public: bool = False

    def __str__(self) -> str:
        return self.name


def container_names(cluster: str) -> tuple[str, str]:
    return f"{cluster}-registry", f"{cluster}-public-registry"


def start_registries(
    cluster: str, folder: Path, image: str, network: str, labels: Mapping[str, str]
) -> None:
    password = new_password()
    write_atomically(folder / "password", password, mode=0o600)
    shared = folder / "registry"
    shared.mkdir()
    shutil.copyfile(data_path("registry/config.yml"), shared / "config.yml")
    set_password(shared / "htpasswd", ADMIN, password)
    for name, environment in zip(container_names(cluster), (_PASSWORDS_ON, {}), strict=True):
        with docker_errors(f"start the registry {name}"):
            engine().containers.run(
                image,
                ["serve", "/kindpull/config.yml"],
                name=name,
                detach=True,
                network=network,
                labels=dict(labels),
                environment=environment | {"GOGC": "400"},  # a fifth less processor time
                ports={f"{PORT}/tcp": ("127.0.0.1", 0)},
                volumes={str(shared): {"bind": "/kindpull", "mode": "ro,z"}},
                log_config=LogConfig(type="json-file"),  # another driver may not be readable
            )


class _Server:
    def __init__(self, container: str, admin: Credentials, folder: Path) -> None:
        with docker_errors(f"inspect {container}"):
            network = engine().api.inspect_container(container)["NetworkSettings"]
        if not (published := network["Ports"].get(f"{PORT}/tcp")):
            raise InfrastructureError(f"The registry {container} is not running.")
        self.container = container
        self.port = int(published[0]["HostPort"])
        self.address = str(next(iter(network["Networks"].values()))["IPAddress"])
        self.client = RegistryClient(container, self.port, admin, folder)

        def answering() -> None:
            try:
                self.client.accepts(admin)
            except InfrastructureError as error:
                raise NotYet(error.cause) from None

        wait_for(f"the registry {container} to start", answering, timeout=20)
        self.log = AccessLog(container, lambda query: self.client.accepts(admin, query))


class Registry:
    def __init__(self, cluster: str, folder: Path, node_image: str) -> None:
        self._cluster, self._folder, self._node_image = cluster, folder, node_image
        self.tokens = Tokens(folder / "registry" / "tokens", folder / "token-key.pem")
        self._token_server: _Server | None = None
        self.password_file = folder / "password"
        self.admin = Credentials(ADMIN, self.password_file.read_text())
        self._htpasswd = folder / "registry" / "htpasswd"
        self.private, self.public = (
            _Server(name, self.admin, folder) for name in container_names(cluster)
        )
        self._routing = threading.Lock()
        self._routes = Routes(folder / "certs.d", self.private.address, self.public.address)
        self._routes.add_defaults()

    def write_docker_config(self, folder: Path) -> Path:
        """The admin's login, for `docker --config` on this machine and for a pull secret."""
        login = {"auth": basic_auth(self.admin)}
        auths = dict.fromkeys((f"127.0.0.1:{self.private.port}", PRIVATE_HOST), login)
        write_atomically(folder / "config.json", json.dumps({"auths": auths}), mode=0o600)
        return folder / "config.json"

    def add_user(self, credentials: Credentials | None = None) -> Credentials:
        """Accept these credentials, or new ones. A user's earlier password stops working."""
        credentials = credentials or Credentials()
        self._change(credentials, accepted=True)
        return credentials

    def revoke(self, credentials: Credentials) -> None:
        if self.accepts(credentials):
            self._change(credentials, accepted=False)

    def remove_user(self, username: str) -> None:
        """Whatever its password. A name that this registry cannot have is no matter."""
        with contextlib.suppress(UsageError):
            self._change(Credentials(username), accepted=False)

    def accepts(self, credentials: Credentials) -> bool:
        return self.private.client.accepts(credentials)

    def may_read(self, name: str, credentials: Credentials) -> bool:
        """Whether a user, if its login is valid, has a right to this image."""
        is_restricted = Reference.parse(name).host == TOKEN_HOST
        return not is_restricted or self.tokens.may_read(name, credentials.username)

    def publish(
        self, name: str, blueprint: Blueprint, *, public: bool = False, renew: bool = True
    ) -> Image:
        """Serve the image under any name, with a new image ID, in place of what had that name."""
        reference = Reference.parse(name)
        if reference.digest:
            raise UsageError(
                f"Cannot serve another image under the digest in {name}.", "Name it by a tag."
            )
        if reference.host in OWN_HOSTS:
            public = reference.host == PUBLIC_HOST
        elif reference.host == TOKEN_HOST:
            self._token_registry()
        else:
            with self._routing:
                self._routes.add(reference.host, public=public)
            self.withdraw(name)
        image = blueprint.renewed() if renew else blueprint
        server = self.public if public else self.private
        server.client.push(stored_as(reference), reference.tag, image)
        return Image(name, image.id, public)

    def withdraw(self, name: str) -> None:
        reference = Reference.parse(name)
        for server in self._servers(reference):
            server.client.delete(stored_as(reference), reference.tag)

    def pushed_digests(self, name: str) -> dict[str, str]:
        """Return the digest of what the user pushed under a name, by its registry's container."""
        reference = Reference.parse(name)
        return {
            server.container: digest
            for server in self._servers(reference)
            if (digest := server.client.lasting_digest(stored_as(reference), reference.tag))
        }

    def set_aside(self, name: str, digests: Mapping[str, str]) -> None:
        """Free a name of its `pushed_digests`. Their images and their other tags stay."""
        reference = Reference.parse(name)
        for server in (each for each in self._servers(reference) if each.container in digests):
            server.client.untag(stored_as(reference), reference.tag)

    def put_back(self, name: str, digests: Mapping[str, str]) -> None:
        """Withdraw a temporary image, and restore what was set aside. A newer push stays."""
        reference = Reference.parse(name)
        repository, tag = stored_as(reference), reference.tag
        for server in self._servers(reference):
            if not server.client.lasting_digest(repository, tag):
                server.client.delete(repository, tag)
                if digest := digests.get(server.container):
                    server.client.tag(repository, tag, digest)

    def serves(self, name: str, *, anonymously: bool = False) -> bool:
        reference = Reference.parse(name)
        return any(
            server.client.digest(stored_as(reference), reference.digest or reference.tag)
            for server in self._servers(reference)
            if server is self.public or not anonymously
        )

    def requests(self, name: str) -> list[Request]:
        """The nodes' requests for an image since this object was made, oldest first."""
        reference = Reference.parse(name)
        key = stored_as(reference), reference.digest or reference.tag
        asked = (
            [self._token_registry()] if reference.host == TOKEN_HOST else self._servers(reference)
        )
        found = [each for server in asked for each in server.log.requests(*key)]
        return sorted(found, key=lambda request: request.time)

    def replay_logs(self) -> None:
        """Make requests() reach back to the registry's start."""
        tokens = (
            [self._token_registry()] if running([*token_container_names(self._cluster)]) else []
        )
        for server in (self.private, self.public, *tokens):
            server.log.replay()

    def close(self) -> None:
        for server in filter(None, (self.private, self.public, self._token_server)):
            server.log.close()
            server.client.close()

    def _token_registry(self) -> _Server:
        """Few runs need it, so it starts on first use. It then stays with the cluster."""
        if self._token_server is None:
            names = token_container_names(self._cluster)
            with FileLock(self._folder / "tokens.lock").held("the token registry to start"):
                if running([*names]) != {*names}:
                    private, shared = self.private.container, self._htpasswd.parent
                    start_token_registry(
                        self._cluster, private, self._node_image, shared, self.tokens
                    )
                self._token_server = _Server(names[0], self.admin, self._folder)
                self._routes.add_token_registry(self._token_server.address)
        return self._token_server

    def _servers(self, reference: Reference) -> list[_Server]:
        if reference.host not in LOCAL_HOSTS:
            return [self.public, self.private]
        return [self.public if reference.host == PUBLIC_HOST else self.private]

    def _change(self, credentials: Credentials, *, accepted: bool) -> None:
        if credentials.username == ADMIN:
            raise UsageError(f"The registry user {ADMIN!r} is kindpull's own.", "Use another name.")
        password = credentials.password if accepted else None
        set_password(self._htpasswd, credentials.username, password)

        def in_effect() -> None:  # a shared folder can lag on Docker Desktop
            if self.accepts(credentials) != accepted:
                raise NotYet("it answers as before")

        wait_for(f"the registry to reread the user {credentials.username}", in_effect, timeout=20)
