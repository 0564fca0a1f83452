from pathlib import Path

import pytest

from kindpull import Policy, UsageError
from kindpull._config.resolving import resolve_settings
from kindpull._config.settings import Settings


def test_a_flag_beats_a_variable_beats_the_project(tmp_path, monkeypatch):
    project = tmp_path / "pyproject.toml"
    project.write_text('[tool.kindpull]\nname = "a"\nimages = "pull"\nkeep = true\nworkers = 2')
    (tmp_path / "deeper").mkdir()
    monkeypatch.setenv("KINDPULL_NAME", "b")
    monkeypatch.setenv("KINDPULL_IMAGES", "build")

    settings = resolve_settings({"name": "c", "images": None}, tmp_path / "deeper")

    assert settings == Settings(name="c", images="build", keep=True, workers=2)
    assert settings.origins["name"] == "--name"
    assert settings.origins["images"] == "KINDPULL_IMAGES"
    assert settings.origins["keep"] == f"keep in {project}"


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("timeout", "90", 90),
        ("timeout", "1.5m", 90),
        ("kubernetes", "v1.35", "1.35"),
        ("policy", "off", Policy.OFF),
        ("keep", "No", False),
        ("json", "-", Path("-")),
    ],
)
def test_values_are_parsed(tmp_path, name, text, value):
    assert getattr(resolve_settings({name: text}, tmp_path), name) == value


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("policy", "NeverVerifyAllowListedImages", "Did you mean NeverVerifyAllowlistedImages?"),
        ("name", "../x", "lower-case letters"),
        ("timeout", "0", "above zero"),
        ("workers", "-1", "from 0 to 9"),
        ("kubernetes", "latest", "such as 1.34.3"),
        ("node_image", "--privileged", "such as kindest/node"),
    ],
)
def test_a_bad_value_names_its_source_and_the_remedy(tmp_path, name, text, said):
    with pytest.raises(UsageError, match=f"^--{name.replace('_', '-')}: ") as error:
        resolve_settings({name: text}, tmp_path)

    assert said in str(error.value)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[tool.kindpull]\nnode_image = 'x'", "no setting named 'node_image'"),
        ("[tool.kindpull", "Cannot read"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, said):
    (tmp_path / "pyproject.toml").write_text(text)

    with pytest.raises(UsageError, match=said):
        resolve_settings({}, tmp_path)
