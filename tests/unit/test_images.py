"""Choosing images, with the engine's part stood in for: `pull` cannot be tried everywhere."""

import re

import pytest
import yaml

from kindpull import InfrastructureError, UsageError
from kindpull._cluster import image_build, images
from kindpull._cluster.images import NodeImage, choose_images, official_node
from kindpull._cluster.kind import kind_config
from kindpull._host.settings import Settings


@pytest.fixture
def steps(monkeypatch):
    taken = []

    def unreachable(name):
        taken.append(f"pull {name.partition(':')[0]}")
        raise InfrastructureError("no answer")

    monkeypatch.setattr(images, "pull", unreachable)
    monkeypatch.setattr(images, "has_image", lambda _: False)
    monkeypatch.setattr(images, "require_privileged", lambda _: None)
    monkeypatch.setattr(images, "_describe", lambda name: NodeImage(name, "id", "1.34.3", True))
    monkeypatch.setattr(image_build, "architecture", lambda: "arm64")
    monkeypatch.setattr(image_build, "build_node", lambda v: taken.append(f"build {v}") or "node")
    monkeypatch.setattr(image_build, "build_registry", lambda: taken.append("build") or "registry")
    return taken


def test_auto_tries_an_unreachable_registry_once_and_then_builds(steps):
    choose_images(Settings())

    assert steps == ["pull kindest/node", "build 1.34.3", "build"]


def test_auto_prefers_what_is_there(steps, monkeypatch):
    monkeypatch.setattr(images, "has_image", lambda name: name.startswith("kindpull.test/"))

    assert choose_images(Settings())[1] == image_build.registry_tag()
    assert steps == []


def test_pull_never_builds_and_build_never_pulls(steps):
    with pytest.raises(InfrastructureError, match="use --images build"):
        choose_images(Settings(images="pull"))
    choose_images(Settings(images="build"))

    assert steps == ["pull kindest/node", "build 1.34.3", "build"]


def test_an_old_node_image_is_refused_with_the_reason(steps, monkeypatch):
    monkeypatch.setattr(images, "has_image", lambda _: True)
    monkeypatch.setattr(images, "_describe", lambda name: NodeImage(name, "id", "1.32.9", False))

    with pytest.raises(UsageError, match=r"1\.32\.9 is too old: its kubelet cannot verify"):
        choose_images(Settings(node_image="old"))


def test_official_images_are_pinned_where_the_digest_is_known():
    assert re.fullmatch(r"kindest/node:v1\.35\.0@sha256:[0-9a-f]{64}", official_node(None))
    assert official_node("1.33").startswith("kindest/node:v1.33.7@sha256:")
    assert official_node("1.39") == "kindest/node:v1.39.0"


def test_an_official_node_keeps_kinds_own_network_and_cgroups(tmp_path):
    config = kind_config(tmp_path, NodeImage("kindest/node", "id", "1.35.0", built=False))

    kubelet, _ = map(yaml.safe_load, config["kubeadmConfigPatches"])
    assert kubelet["failCgroupV1"] is False
    assert "cgroupDriver" not in kubelet
    assert "disableDefaultCNI" not in config["networking"]


def test_an_interrupted_build_leaves_nothing_that_looks_finished(tmp_path, monkeypatch):
    def interrupted(command, cwd=None, **_):
        if command[0] == "mmdebstrap":
            (cwd / "system.tar").write_text("half")
            raise KeyboardInterrupt
        return ""

    monkeypatch.setenv("KINDPULL_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(image_build, "run", interrupted)
    monkeypatch.setattr(image_build, "architecture", lambda: "amd64")
    monkeypatch.setattr(image_build, "has_image", lambda _: False)
    monkeypatch.setattr(image_build.shutil, "which", lambda name: name)

    with pytest.raises(KeyboardInterrupt):
        image_build.build_registry()

    assert [path.name for path in (tmp_path / "build").iterdir()] == [".lock"]
