import os

import pytest

from support.registries import _only_loopback_resolves  # noqa: F401


@pytest.fixture(autouse=True)
def _default_settings(monkeypatch):
    for name in os.environ.keys() - {"KINDPULL_CACHE_DIR"}:
        if name.startswith("KINDPULL_"):
            monkeypatch.delenv(name)
