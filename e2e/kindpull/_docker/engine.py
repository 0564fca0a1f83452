"""The Docker engine: reaching it, and running programs in its containers."""

import contextlib
import functools
import io
import logging
import shlex
import shutil
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, BinaryIO

import docker
import docker.errors
from docker.models.containers import Container

from kindpull._host.commands import CommandError
from kindpull._host.errors import InfrastructureError

_REQUEST_SECONDS = 300

_log = logging.getLogger(__name__)


@functools.cache
def engine() -> docker.DockerClient:
    """A client for the engine that the `docker` command, and so kind, would use."""
    if not shutil.which("docker"):
        raise InfrastructureError(
            "There is no `docker` command on the PATH, and kind needs it.",
            "Install Docker Engine 23 or later, or Docker Desktop.",
        )
    try:
        client = docker.from_env(timeout=15, max_pool_size=32)
        client.ping()
    except (docker.errors.DockerException, OSError) as error:
        if "Permission denied" in str(error):
            raise InfrastructureError(
                "This user may not use the Docker engine.",
                "Run `sudo usermod -aG docker $USER` and log in again.",
            ) from None
        raise InfrastructureError(
            f"No Docker engine answers: {_first_cause(error)}",
            "Start Docker, or point DOCKER_HOST at a running engine on this machine.",
        ) from None
    client.api.timeout = _REQUEST_SECONDS
    client.api.hooks["response"].append(_log_request)
    return client


def _log_request(response: Any, **_: object) -> None:
    request = response.request
    _log.debug("docker %s %s: %d", request.method, request.path_url, response.status_code)


@contextlib.contextmanager
def docker_errors(doing: str) -> Iterator[None]:
    """Report the engine's refusal, or its disappearance, as a failure to do `doing`."""
    try:
        yield
    except docker.errors.APIError as error:
        raise InfrastructureError(f"Docker could not {doing}: {error.explanation}") from None
    except (docker.errors.DockerException, OSError) as error:
        raise InfrastructureError(
            f"Docker could not {doing}: {_first_cause(error)}", "`kindpull doctor` checks it."
        ) from None


def _first_cause(error: BaseException) -> str:
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return str(getattr(error, "strerror", None) or error)


@functools.cache
def architecture() -> str:
    """The engine's architecture as images name it: amd64 or arm64."""
    with docker_errors("report its version"):
        return str(engine().version()["Arch"])


def has_image(name: str) -> bool:
    with docker_errors(f"look for the image {name}"):
        try:
            engine().images.get(name)
        except docker.errors.NotFound:
            return False
    return True


def running(names: list[str]) -> set[str]:
    """Those of these containers that are running, and not paused."""
    with docker_errors("list its containers"):
        found = engine().api.containers(filters={"name": names, "status": "running"})
    return {name.lstrip("/") for container in found for name in container["Names"]} & set(names)


def address_of(container: str) -> str:
    with docker_errors(f"inspect {container}"):
        networks = engine().api.inspect_container(container)["NetworkSettings"]["Networks"]
    return str(next(iter(networks.values()))["IPAddress"])


def execute(container: str, command: Sequence[str], output: BinaryIO, timeout: int = 60) -> None:
    """Run a program in a container, with its standard output going to `output`."""
    errors = b""
    _log.debug("run %s", shlex.join(["docker", "exec", container, *command]))
    with docker_errors(f"run {command[0]} in {container}"):
        api = engine().api
        started = api.exec_create(container, ["timeout", str(timeout), *command])
        chunks = api.exec_start(started["Id"], stream=True, demux=True)
        # The stream's own close() shuts the socket down, which macOS refuses once the peer has.
        with contextlib.closing(chunks._response):  # type: ignore[attr-defined]
            for out, error in chunks:
                output.write(out or b"")
                errors += error or b""
        code = api.exec_inspect(started["Id"])["ExitCode"]
    if code:
        problem = f"did not finish in {timeout} s" if code == 124 else f"exited with {code}"
        words = ["docker", "exec", container, *command]
        raise CommandError(words, problem, errors.decode(errors="replace"))


def write_files(container: str, files: Mapping[str, bytes]) -> None:
    """Put files at absolute paths in a container. Paths on a tmpfs cannot be written this way.

    Those in a `bin` folder are made executable.
    """
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path, content in files.items():
            member = tarfile.TarInfo(path.lstrip("/"))
            member.size, member.mode = len(content), 0o755 if "/bin/" in path else 0o644
            tar.addfile(member, io.BytesIO(content))
    with docker_errors(f"write to {container}"):
        engine().api.put_archive(container, "/", archive.getvalue())


def remove_container(container: Container | str) -> None:
    """Remove a container and its volumes, if it is there."""
    name = container if isinstance(container, str) else str(container.id)
    with docker_errors(f"remove {name}"), contextlib.suppress(docker.errors.NotFound):
        try:
            engine().api.remove_container(name, v=True, force=True)
        except docker.errors.APIError as error:
            if "already in progress" not in str(error):
                raise
            engine().api.wait(name, timeout=60, condition="removed")
