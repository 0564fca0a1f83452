"""What differs on a Mac, with stand-ins for its socket and its shared folders."""

import errno
import io
import os
import socket
from types import SimpleNamespace
from unittest import mock

from docker.types.daemon import CancellableStream

from kindpull._docker import engine
from kindpull._registry.routes import Routes
from kindpull._registry.users import set_password


def test_a_command_in_a_node_survives_a_socket_that_cannot_be_shut_down(monkeypatch):
    closed_by_peer = mock.Mock(spec=socket.socket)
    closed_by_peer.shutdown.side_effect = OSError(errno.ENOTCONN, "Socket is not connected")
    connection = SimpleNamespace(fp=SimpleNamespace(raw=SimpleNamespace(_sock=closed_by_peer)))
    response = mock.Mock(raw=SimpleNamespace(closed=False, _fp=connection))
    api = mock.MagicMock(**{"exec_inspect.return_value": {"ExitCode": 0, "Running": False}})
    api.exec_start.return_value = CancellableStream(iter([(b"hello", None)]), response)
    monkeypatch.setattr(engine, "engine", lambda: SimpleNamespace(api=api))
    output = io.BytesIO()

    engine.execute("node", ["echo", "hello"], output)

    assert output.getvalue() == b"hello"
    response.close.assert_called_once()


def test_the_user_list_is_never_replaced_and_is_whole_after_each_write(tmp_path, monkeypatch):
    htpasswd, write, seen = tmp_path / "htpasswd", os.pwrite, []

    def users():
        lines = htpasswd.read_text().splitlines()
        return dict(line.split(":") for line in lines if not line.startswith("#"))

    monkeypatch.setattr(os, "pwrite", lambda *given: (write(*given), seen.append(users())))
    set_password(htpasswd, "a", "first")
    with htpasswd.open() as mounted:
        set_password(htpasswd, "ab", "other")
        before = users()
        set_password(htpasswd, "a", "second")
        assert os.fstat(mounted.fileno()).st_nlink == 1

    assert [set(each) for each in seen] == [{"a", "ab"}] * 2
    assert (users()["a"] == before["a"], users()["ab"] == before["ab"]) == (False, True)
    set_password(htpasswd, "a", None)
    assert set(users()) == {"ab"}


def test_a_route_that_has_not_changed_is_not_replaced(tmp_path):
    routes = Routes(tmp_path, "172.18.0.2", "172.18.0.3")
    routes.add("r.example", public=False)

    with (tmp_path / "r.example/hosts.toml").open() as mounted:
        routes.add("r.example", public=False)

        assert os.fstat(mounted.fileno()).st_nlink == 1
