"""The two promises, as far as they need no cluster. The first release itself says what it had."""

import json
import os
import subprocess
import sys

import pytest

from support import surface

SETTINGS = """\
[tool.kindpull]
name = "mine"
kubernetes = "1.34"
node-image = "kindest/node:v1.34.3"
images = "pull"
policy = "AlwaysVerify"
workers = 2
keep = true
timeout = "3m"
kind = "bin/kind"
kubectl = "bin/kubectl"
helm = "bin/helm"
json = "-"
junit = "out/junit.xml"
html = "out/report.html"
artifacts = "out/failures"
"""
READ_SETTINGS = (
    "import json; from kindpull._config.settings import resolve_settings;"
    "print(json.dumps(vars(resolve_settings({})), default=str))"
)


def python(*arguments, env=None, cwd=None):
    environment = os.environ | (env or {})
    return json.loads(
        subprocess.check_output([sys.executable, *arguments], env=environment, cwd=cwd)
    )


@pytest.fixture(scope="module")
def promised(released):
    found = python(surface.__file__, env=released)
    assert found["file"].startswith(released["PYTHONPATH"])
    return found["surface"]


def broken(promised, now):
    return {
        key: (value, now.get(key, "gone"))
        for key, value in promised.items()
        if now.get(key) != value
    }


def test_every_flag_name_and_signature_is_still_there(promised):
    assert {"flag check --rotate", "member Sandbox.namespace", "fixture sandbox"} < promised.keys()
    assert broken(promised, surface.surface()) == {}


@pytest.mark.parametrize(
    ("changed", "noticed"),
    [
        (lambda self, name, node=None: None, "argument Sandbox.is_cached(image)"),
        (lambda self, image, *, node=None: None, "argument Sandbox.is_cached(node)"),
        (lambda self, image, node="a": None, "argument Sandbox.is_cached(node)"),
        (lambda self, image, node=None, *, new: None, "call Sandbox.is_cached"),
    ],
)
def test_a_changed_signature_would_be_noticed(promised, monkeypatch, changed, noticed):
    monkeypatch.setattr("kindpull.Sandbox.is_cached", changed)

    assert noticed in broken(promised, surface.surface())


def test_stored_settings_mean_what_they_meant(released, tmp_path):
    (tmp_path / "pyproject.toml").write_text(SETTINGS)

    then, now = (python("-c", READ_SETTINGS, env=env, cwd=tmp_path) for env in (released, {}))

    assert len(then["origins"]) == SETTINGS.count("=")
    assert then.items() <= now.items()
