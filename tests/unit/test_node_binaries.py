"""The folder that `--node-binaries` names, before any cluster is made of it."""

import struct

import pytest
import yaml

from kindpull import UsageError
from kindpull._cluster import node_binaries
from kindpull._cluster.fitness import difference
from kindpull._cluster.images import NodeImage
from kindpull._cluster.kind import kind_config
from kindpull._cluster.node_binaries import NodeBinaries, checksum, find_programs
from kindpull._cluster.state import Home, State
from kindpull._config.settings import Settings
from kindpull._host.policy import DEFAULT_POLICY


def elf(machine):
    return b"\x7fELF".ljust(18, b"\0") + struct.pack("<H", machine)


def state(binaries):
    return State("node", "id", True, "1.34.3", DEFAULT_POLICY, DEFAULT_POLICY, binaries=binaries)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(node_binaries, "architecture", lambda: "amd64")
    (tmp_path / "kubelet").write_bytes(elf(62))
    return tmp_path


def test_what_else_a_release_holds_is_passed_over(folder):
    for name in ("kube-apiserver.tar", "kube-proxy.docker_tag", "mounter", "kubeadm"):
        (folder / name).write_bytes(elf(62))

    assert [path.name for path in find_programs(folder)] == ["kubeadm", "kubelet"]


@pytest.mark.parametrize(
    ("header", "said"),
    [(elf(183), "linux/arm64"), (b"\xcf\xfa\xed\xfe", "macOS"), (b"MZ\x90", "Windows")],
)
def test_a_program_for_another_machine_is_named(folder, header, said):
    (folder / "kube-proxy").write_bytes(header)

    with pytest.raises(UsageError, match=f"(?s)kube-proxy is built for {said}.*linux/amd64"):
        find_programs(folder)


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("absent", "No such file"),
        ("kubelet", "Not a directory"),
        ("empty", "no file named kubelet"),
    ],
)
def test_a_path_that_is_no_folder_with_a_kubelet_is_refused(folder, path, said):
    (folder / "empty").mkdir()

    with pytest.raises(UsageError, match=said):
        find_programs(folder / path)


def test_a_kept_cluster_is_unfit_once_a_program_is_rebuilt(folder):
    kept = state(NodeBinaries(str(folder), checksum(folder), {"kubelet": "1.36.2"}))
    settings = Settings(node_binaries=folder)
    assert difference(kept, settings) is None
    assert "own programs" in difference(state(None), settings)

    (folder / "kubelet").write_bytes(elf(62) + b"patched")

    assert "other programs" in difference(kept, settings)


def test_the_state_keeps_each_programs_version(tmp_path, monkeypatch):
    monkeypatch.setenv("KINDPULL_STATE_DIR", str(tmp_path))
    Home("a").save(state(NodeBinaries("bin", "0", {"kubelet": "1.36.2"})))

    loaded = Home("a").load()

    assert [*map(loaded.version_of, ("kubelet", "kube-apiserver"))] == ["1.36.2", "1.34.3"]


def test_on_an_official_node_each_program_lies_where_that_image_has_its_own(tmp_path):
    binaries = NodeBinaries("bin", "0", dict.fromkeys(("kubelet", "kube-apiserver"), "1.36.2"))

    config = kind_config(tmp_path, NodeImage("kindest/node", "id", "1.35.0", False), binaries)

    places = {mount["containerPath"] for mount in config["nodes"][0]["extraMounts"]}
    (volume,) = yaml.safe_load(config["kubeadmConfigPatches"][-1])["apiServer"]["extraVolumes"]
    assert {"/usr/bin/kubelet", volume["hostPath"]} <= places
    assert volume["mountPath"] == "/usr/local/bin/kube-apiserver"
