"""Starts the private registry's storage once more, with a token service in place of passwords."""

import shutil
from pathlib import Path

from docker.types import LogConfig

from kindpull._docker.engine import address_of, docker_errors, engine, remove_container
from kindpull._host.folders import data_path
from kindpull._registry.routes import PORT
from kindpull._registry.tokens import ISSUER, Tokens


def token_container_names(cluster: str) -> tuple[str, str]:
    return f"{cluster}-token-registry", f"{cluster}-token-service"


def start_token_registry(
    cluster: str, private: str, node_image: str, shared: Path, tokens: Tokens
) -> None:
    """The service is a shell script, and the node image has all that it needs."""
    registry, service = token_container_names(cluster)
    tokens.create_issuer()
    shutil.copyfile(data_path("registry/token-service.sh"), shared / "token-service.sh")
    with docker_errors(f"start the registry {registry}"):
        like = engine().api.inspect_container(private)
        common = {
            "detach": True,
            "network": like["HostConfig"]["NetworkMode"],
            "labels": like["Config"]["Labels"],
            "volumes_from": [f"{private}:ro"],
            "log_config": LogConfig(type="json-file"),
        }
        for each in engine().api.containers(all=True, filters={"network": common["network"]}):
            if each["Names"][0][1:] in (registry, service):  # a start that was cut short
                remove_container(each["Id"])
        listen = ["systemd-socket-activate", f"--listen=0.0.0.0:{PORT}", "--accept", "--inetd"]
        script = ["/bin/bash", "/kindpull/token-service.sh", address_of(private)]
        engine().containers.run(node_image, entrypoint=[*listen, *script], name=service, **common)
        engine().containers.run(
            like["Image"],
            like["Config"]["Cmd"],
            name=registry,
            environment={
                "REGISTRY_AUTH": "token",
                "REGISTRY_AUTH_TOKEN_REALM": f"http://{address_of(service)}:{PORT}/token",
                "REGISTRY_AUTH_TOKEN_SERVICE": ISSUER,
                "REGISTRY_AUTH_TOKEN_ISSUER": ISSUER,
                "REGISTRY_AUTH_TOKEN_ROOTCERTBUNDLE": "/kindpull/tokens/issuer.pem",
            },
            ports={f"{PORT}/tcp": ("127.0.0.1", 0)},
            **common,
        )
