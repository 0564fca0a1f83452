import pytest

from kindpull import Policy, UsageError
from kindpull._cluster.state import Home, State

SCHEMA_1 = """{
  "schema": 1, "node_image": "node:1", "node_image_id": "sha256:0", "built": true,
  "kubernetes": "1.34.3", "policy": "AlwaysVerify", "applied": null, "kept": true,
  "workers": ["a-worker"], "switches": 0, "littered": false
}"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("KINDPULL_STATE_DIR", str(tmp_path))
    home = Home("a")
    home.folder.mkdir(parents=True)
    return home


def test_schema_1_opens_whole(home):
    """Every later release must pass this with the text above unchanged."""
    (home.folder / "state.json").write_text(SCHEMA_1)

    expected = State(
        "node:1", "sha256:0", True, "1.34.3", Policy.ALWAYS_VERIFY, None, True, ("a-worker",)
    )
    assert home.load() == expected


def test_a_newer_schema_is_refused_and_not_replaced(home):
    (home.folder / "state.json").write_text('{"schema": 2}')

    with pytest.raises(UsageError, match="newer kindpull"):
        home.load()
