"""The doctor on machines that are wrong in one way each. The engine here is a stand-in."""

import platform
import shutil
from types import SimpleNamespace
from unittest import mock

import docker.errors
import pytest

from kindpull._cli.doctor import doctor as doctor_command
from kindpull._config.settings import Settings
from kindpull._docker import doctor, privileged
from kindpull._docker.doctor import GIB, Health
from kindpull._host import packages
from kindpull._host.errors import Exit, InfrastructureError

NOT_FOUND = 'exec: "kindpull-probe-absent": executable file not found in $PATH'
ROOTLESS = {"SecurityOptions": ["name=seccomp,profile=builtin", "name=rootless"]}
DESKTOP = {"OperatingSystem": "Docker Desktop", "KernelVersion": "6.10.14-linuxkit"}


def refusal(text):
    return docker.errors.APIError("refused", explanation=text)


@pytest.fixture(autouse=True)
def client(monkeypatch, tmp_path):
    client = mock.Mock()
    client.api.base_url = "http+docker://localhost"
    client.api.start.side_effect = refusal(NOT_FOUND)
    client.info.return_value = {
        "ServerVersion": "26.1.5",
        "OSType": "linux",
        "Architecture": "x86_64",
        "KernelVersion": platform.release(),
        "CgroupVersion": "2",
        "CgroupDriver": "systemd",
        **dict.fromkeys(("CPUShares", "MemoryLimit", "PidsLimit"), True),
        "DockerRootDir": str(tmp_path),
        "MemTotal": 8 * GIB,
        "NCPU": 4,
    }
    for module in ("doctor", "privileged", "engine"):
        monkeypatch.setattr(f"kindpull._docker.{module}.engine", lambda: client)
    (tmp_path / "max_user_instances").write_text("512\n")
    (tmp_path / "max_user_watches").write_text("524288\n")
    monkeypatch.setattr(doctor, "_INOTIFY_FOLDER", tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=50 * GIB))
    monkeypatch.setattr(packages, "install", lambda *_: pytest.fail("the doctor installed a tool"))
    monkeypatch.setenv("KINDPULL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("KINDPULL_STATE_DIR", str(tmp_path / "state"))
    return client


def complaints(**settings):
    results = doctor.examine(Settings(**settings))
    return {name: result for name, result in results if result.health is not Health.OK}


def test_a_sound_machine_passes_and_no_folder_is_made(tmp_path):
    assert complaints() == {}
    assert doctor_command(None, Settings()) is Exit.PASSED
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("info", "check", "health", "remedy"),
    [
        ({"ServerVersion": "20.10.24+dfsg1"}, "Docker", "warning", "23 or later"),
        ({"OSType": "windows"}, "Docker", "failed", "Linux containers"),
        ({"MemoryLimit": False}, "cgroups", "failed", "cgroup_enable=memory"),
        ({**ROOTLESS, "CgroupVersion": "1"}, "cgroups", "failed", "cgroup v2"),
        ({**ROOTLESS, "CPUShares": False}, "cgroups", "failed", "delegated"),
        ({**ROOTLESS, "CgroupDriver": "none"}, "cgroups", "failed", "delegated"),
        ({"MemTotal": GIB}, "memory", "failed", "4 GiB"),
        ({"MemTotal": 2 * GIB}, "memory", "warning", "4 GiB"),
        ({"NCPU": 1}, "processors", "warning", "--timeout"),
    ],
)
def test_each_fault_of_the_engine_has_its_remedy(client, info, check, health, remedy):
    client.info.return_value |= info

    [(name, result)] = complaints().items()

    assert (name, result.health) == (check, health)
    assert remedy in result.remedy
    assert doctor_command(None, Settings()) == (3 if health == "failed" else 0)


@pytest.mark.parametrize("info", [ROOTLESS, {"CgroupVersion": "1"}])
def test_other_sound_engines_pass(client, info):
    client.info.return_value |= info
    assert complaints() == {}


def test_docker_desktop_is_not_judged_by_this_machines_limits(client, tmp_path):
    client.info.return_value |= {**DESKTOP, "MemTotal": 2 * GIB}
    (tmp_path / "max_user_instances").write_text("1")

    found = complaints()

    assert found["inotify"].health is found["disk"].health is Health.UNKNOWN
    assert "Settings, Resources" in found["memory"].remedy


@pytest.mark.parametrize("address", ["http://docker:2375", "http+docker://ssh"])
def test_an_engine_elsewhere_fails(client, address):
    client.api.base_url = address
    assert "not as a service" in complaints()["Docker"].remedy


@pytest.mark.parametrize(("limit", "health"), [(128, "warning"), (16, "failed")])
def test_only_the_low_inotify_limit_is_raised(tmp_path, limit, health):
    (tmp_path / "max_user_instances").write_text(str(limit))

    result = complaints()["inotify"]

    assert result.health == health
    assert "`sudo sysctl fs.inotify.max_user_instances=512`" in result.remedy


def test_a_full_disk_fails(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    failed = {name for name, result in complaints().items() if result.health is Health.FAILED}
    assert failed == {"disk", "cache folder", "state folder"}


def test_a_cache_folder_under_a_file_fails(monkeypatch, tmp_path):
    monkeypatch.setenv("KINDPULL_CACHE_DIR", str(tmp_path / "max_user_watches" / "cache"))
    assert "KINDPULL_CACHE_DIR" in complaints()["cache folder"].remedy


def test_a_given_tool_is_asked_for_its_version(tmp_path):
    for name, version in {"kind": "0.20.0", "helm": "3.19.0"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\necho v{version}\n")
        (tmp_path / name).chmod(0o755)

    found = complaints(kind=tmp_path / "kind", helm=tmp_path / "helm", kubectl=tmp_path / "none")

    assert found.keys() == {"kind", "kubectl"}
    assert "version 0.20.0" in found["kind"].found


def test_mmdebstrap_matters_only_to_a_build(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert complaints(images="pull") == {}
    assert "install mmdebstrap" in complaints(images="build")["mmdebstrap"].remedy


def test_only_root_can_build_without_newuidmap(monkeypatch, tmp_path):
    (tmp_path / "mmdebstrap").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    monkeypatch.setattr("os.geteuid", lambda: 0)
    assert complaints(images="build") == {}
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    assert "no newuidmap" in complaints(images="build")["mmdebstrap"].found


def test_building_is_refused_on_arm64(client):
    client.info.return_value["Architecture"] = "aarch64"

    assert "only on amd64" in complaints(images="build")["images"].found
    assert "images" not in complaints(images="auto")


def test_without_docker_the_other_checks_still_run(monkeypatch, capsys):
    absent = mock.Mock(side_effect=InfrastructureError("No engine [answers].", "Start it."))
    monkeypatch.setattr(doctor, "engine", absent)

    assert doctor_command(None, Settings()) is Exit.ENVIRONMENT

    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:2] == ["failed Docker No engine [answers].", "Start it."]
    assert "unknown privileged needs Docker" in lines
    assert any(line.startswith("ok kind ") for line in lines)


@pytest.mark.parametrize(
    ("call", "said", "info", "remedy"),
    [
        ("start", "container init: unable to apply caps: not permitted", {}, "23 or later"),
        ("create_container", "authorization denied by plugin opa", {}, "authorization plugin"),
        ("create_container", "privileged mode is incompatible with user namespaces", {}, "remap"),
        ("start", "error mounting sysfs", ROOTLESS, "rootless"),
        ("start", "runc: executable file not found in $PATH", {}, "kind's nodes need them"),
    ],
)
def test_a_refused_probe_names_its_cause_and_leaves_nothing(client, call, said, info, remedy):
    getattr(client.api, call).side_effect = refusal(said)
    client.info.return_value |= info

    with pytest.raises(InfrastructureError) as raised:
        privileged.require_privileged(None)

    assert said in raised.value.cause
    assert remedy in raised.value.remedy
    assert client.api.remove_container.called == (call == "start")
    client.api.remove_image.assert_called_once()
    assert complaints().keys() == {"privileged"}


def test_the_probe_is_privileged_labelled_and_off_the_network(client):
    privileged.require_privileged("node")

    host = client.api.create_host_config.call_args.kwargs
    assert (host["privileged"], host["network_mode"]) == (True, "none")
    assert client.api.create_container.call_args.kwargs["labels"] == ["dev.kindpull.probe"]
    client.api.remove_image.assert_not_called()
