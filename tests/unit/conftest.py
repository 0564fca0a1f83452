import os

import pytest


@pytest.fixture(autouse=True)
def _default_settings(monkeypatch):
    for name in os.environ.keys() - {"KINDPULL_CACHE_DIR"}:
        if name.startswith("KINDPULL_"):
            monkeypatch.delenv(name)
