"""Choosing images, with the engine's part stood in for: `pull` cannot be tried everywhere."""

import re
import time
from unittest import mock

import pytest
import yaml

from kindpull import InfrastructureError, UsageError
from kindpull._cluster import debian, image_build, image_pull, images
from kindpull._cluster.images import NodeImage, choose_images, official_node
from kindpull._cluster.kind import kind_config
from kindpull._config.settings import Settings
from kindpull._host import packages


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
    monkeypatch.setattr(debian, "architecture", lambda: "arm64")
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


@pytest.mark.parametrize("published", ["1.35.0", "1.36.4", "1.37.0"])
def test_a_minor_version_stands_for_a_published_patch(published):
    assert official_node(published[:4]).startswith(f"kindest/node:v{published}@sha256:")


def test_a_patch_with_no_known_digest_is_said_to_be_doubtful(steps, capsys):
    with pytest.raises(InfrastructureError):
        choose_images(Settings(images="pull", kubernetes="1.36.0"))

    assert re.search(r"(?s)never have been published.*1\.36\.4", capsys.readouterr().err)


def test_building_says_that_it_is_for_amd64(monkeypatch):
    monkeypatch.setattr(image_build, "architecture", lambda: "arm64")
    monkeypatch.setattr(packages, "install", mock.Mock(side_effect=packages.NoSuchPackage("none")))

    with pytest.raises(UsageError, match="only on amd64"):
        image_build._kubernetes("1.34.3")


def test_a_pulls_first_answer_may_take_as_long_as_any_other(monkeypatch):
    """A minute passes here in a tenth of a second."""

    class Hurried(image_pull.queue.Queue):
        def get(self, timeout):
            return super().get(timeout=timeout / 600)

    def slow(*_, **__):
        time.sleep(30 / 600)
        yield {"status": "Downloaded"}

    client = mock.Mock(**{"api.pull.side_effect": slow})
    monkeypatch.setattr(image_pull, "engine", lambda: client)
    monkeypatch.setattr(image_pull.queue, "Queue", Hurried)

    image_pull.pull("node:1")

    client.api.pull.assert_called_once()


def test_an_official_node_keeps_kinds_own_network_and_cgroups(tmp_path):
    config = kind_config(tmp_path, NodeImage("kindest/node", "id", "1.35.0", built=False))

    kubelet, _ = map(yaml.safe_load, config["kubeadmConfigPatches"])
    assert kubelet["failCgroupV1"] is False
    assert "cgroupDriver" not in kubelet
    assert config["networking"]["dnsSearch"] == []
    assert "disableDefaultCNI" not in config["networking"]


@pytest.mark.parametrize("built", [True, False])
def test_no_kubeadm_patch_is_for_one_version_of_its_api(tmp_path, built):
    """kind drops such a patch for the other version, and converts extraArgs in the rest."""
    config = kind_config(tmp_path, NodeImage("node", "id", "1.37.0", built))

    patches = list(map(yaml.safe_load, config["kubeadmConfigPatches"]))
    assert "ClusterConfiguration" in [patch["kind"] for patch in patches]
    assert [patch for patch in patches if "apiVersion" in patch] == []


def test_an_interrupted_build_leaves_nothing_that_looks_finished(tmp_path, monkeypatch):
    def interrupted(command, cwd=None, **_):
        if command[0] == "mmdebstrap":
            (cwd / "system.tar").write_text("half")
            raise KeyboardInterrupt
        return ""

    monkeypatch.setenv("KINDPULL_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(debian, "run", interrupted)
    monkeypatch.setattr(debian, "architecture", lambda: "amd64")
    monkeypatch.setattr(image_build, "has_image", lambda _: False)
    monkeypatch.setattr(image_build.shutil, "which", lambda name: name)

    with pytest.raises(KeyboardInterrupt):
        image_build.build_registry()

    assert [path.name for path in (tmp_path / "build").iterdir()] == [".lock"]
