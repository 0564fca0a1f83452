"""The doctor and the privileged probe against the real engine."""

import io
import secrets
import tarfile
from concurrent.futures import ThreadPoolExecutor

import docker.errors
import pytest

from kindpull._cli.doctor import doctor
from kindpull._config.settings import Settings
from kindpull._docker.engine import engine
from kindpull._docker.privileged import require_privileged
from kindpull._host.errors import Exit, InfrastructureError


@pytest.fixture
def probes(monkeypatch):
    """What each probe's container looked like. Afterwards, all that it used must be gone."""
    api, seen = engine().api, []
    start = api.start

    def watched(name):
        seen.append(api.inspect_container(name))
        start(name)

    monkeypatch.setattr(api, "start", watched)
    yield seen
    for probe in seen:
        with pytest.raises(docker.errors.NotFound):
            api.inspect_container(probe["Id"])
        for mount in probe["Mounts"]:
            with pytest.raises(docker.errors.NotFound):
                api.inspect_volume(mount["Name"])
        if probe["Config"]["Image"].startswith("kindpull-probe-"):
            with pytest.raises(docker.errors.NotFound):
                api.inspect_image(probe["Image"])


@pytest.fixture
def image_with_a_volume():
    name = f"kindpull-test-{secrets.token_hex(4)}"
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(tarfile.TarInfo(name))
    engine().api.import_image_from_data(archive.getvalue(), name, changes=["VOLUME /var"])
    yield name
    engine().api.remove_image(name)


def test_this_machine_passes_and_nothing_is_installed(probes, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("KINDPULL_CACHE_DIR", str(tmp_path))

    assert doctor(None, Settings()) is Exit.PASSED

    assert engine().version()["Version"] in capsys.readouterr().out
    assert list(tmp_path.iterdir()) == []
    [probe] = probes
    assert probe["HostConfig"]["Privileged"]
    assert probe["HostConfig"]["NetworkMode"] == "none"
    assert "dev.kindpull.probe" in probe["Config"]["Labels"]


def test_a_given_image_stays_and_its_volume_goes(probes, image_with_a_volume):
    require_privileged(image_with_a_volume)

    assert len(probes[0]["Mounts"]) == 1
    assert engine().images.get(image_with_a_volume)


def test_probes_at_once_do_not_collide(probes):
    with ThreadPoolExecutor() as pool:
        list(pool.map(require_privileged, [None] * 4))

    assert len({probe["Image"] for probe in probes}) == 4


def test_a_failed_set_up_is_reported_though_the_program_is_absent_too(probes, monkeypatch):
    api = engine().api
    host_config = api.create_host_config
    broken = {"sysctls": {"net.ipv4.no_such_setting": "1"}}
    monkeypatch.setattr(api, "create_host_config", lambda **given: host_config(**given, **broken))

    with pytest.raises(InfrastructureError, match=r"(?s)privileged container: .*no_such_setting"):
        require_privileged(None)

    assert len(probes) == 1


def test_an_absent_image_is_not_blamed_on_privileges():
    with pytest.raises(InfrastructureError, match=r"^Docker could not .*No such image"):
        require_privileged("kindpull-test-absent")
