"""The listener is the test's own, on the host's end of the cluster's Docker network."""

import pytest

from cluster.helpers import until
from kindpull import expect
from kindpull._cluster.inventory import network_name
from kindpull._docker.engine import engine
from kindpull._host.commands import CommandError

CONNECT = ("timeout", "5", "bash", "-c", 'echo hello >"/dev/tcp/$0/$1"')


@pytest.fixture
def listener(cluster):
    """It is a container, because with Docker Desktop the network's host is not this machine."""
    network, image = engine().networks.get(network_name(cluster.name)), cluster.state.node_image
    address = network.attrs["IPAM"]["Config"][0]["Gateway"], "19753"
    listen = ["systemd-socket-activate", f"--listen={':'.join(address)}", "--accept", "true"]
    server = engine().containers.run(image, entrypoint=listen, network_mode="host", detach=True)
    try:
        until("the listener", lambda: b"Listening on" in server.logs())
        # The control: a container that is not sealed does reach it.
        connect = [*CONNECT, *address]
        engine().containers.run(image, entrypoint=connect, network=network.name, remove=True)
        until("the control's connection", lambda: b"Connection from" in server.logs())
        yield address
        assert server.logs().count(b"Connection from") == 1
    finally:
        server.remove(force=True, v=True)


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


def test_a_node_has_none_of_the_hosts_search_domains(cluster):
    assert "search" not in cluster.control_plane.run("grep", "-v", "^#", "/etc/resolv.conf")


def test_every_published_port_is_on_loopback(cluster):
    containers = engine().api.containers(filters={"network": network_name(cluster.name)})

    addresses = [port["IP"] for each in containers for port in each["Ports"] if "IP" in port]

    assert len(addresses) >= 3
    assert set(addresses) == {"127.0.0.1"}
