"""The listener is the test's own, on the host's end of the cluster's Docker network."""

import socket

import pytest

from kindpull import expect
from kindpull._cluster.inventory import network_name
from kindpull._docker.engine import engine
from kindpull._host.commands import CommandError

CONNECT = ("timeout", "5", "bash", "-c", 'echo hello >"/dev/tcp/$0/$1"')


@pytest.fixture
def listener(cluster):
    network = engine().networks.get(network_name(cluster.name))
    with socket.create_server((network.attrs["IPAM"]["Config"][0]["Gateway"], 0)) as server:
        host, port = server.getsockname()
        # The control: a container that is not sealed does reach it.
        engine().containers.run(
            cluster.state.node_image,
            [*CONNECT[1:], host, str(port)],
            entrypoint=CONNECT[0],
            network=network.name,
            remove=True,
        )
        server.settimeout(5)
        with server.accept()[0] as connection:
            assert connection.recv(5) == b"hello"
        server.setblocking(False)
        yield host, str(port)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_node_reaches_the_registry_and_not_the_host(cluster, listener):
    cluster.control_plane.run(*CONNECT, cluster.registry.private.address, "5000")

    with pytest.raises(CommandError, match="Connection refused"):
        cluster.control_plane.run(*CONNECT, *listener)


def test_a_pod_on_an_added_node_reaches_another_node_and_not_the_host(cluster, sandbox, listener):
    image = cluster.registry.publish(
        sandbox.public_image().name, cluster.blueprint("bash", "timeout")
    )
    pod = sandbox.pod("client", image, node=sandbox.add_node())
    expect(pod).to_be_ready()

    sandbox.kubectl("exec", "client", "--", *CONNECT, cluster.control_plane.address, "6443")

    with pytest.raises(CommandError, match="Connection refused"):
        sandbox.kubectl("exec", "client", "--", *CONNECT, *listener)


def test_a_node_cannot_use_dockers_resolver(cluster):
    """It would answer for this name itself, and pass an unknown one to the outside."""
    with pytest.raises(CommandError):
        cluster.control_plane.run("getent", "ahostsv4", cluster.registry.private.container)


def test_every_published_port_is_on_loopback(cluster):
    containers = engine().api.containers(filters={"network": network_name(cluster.name)})

    addresses = [port["IP"] for each in containers for port in each["Ports"] if "IP" in port]

    assert addresses == ["127.0.0.1"] * 3
