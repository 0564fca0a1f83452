"""All that is public is in the manual, where a reader would look for it, and nothing else is."""

import re
from pathlib import Path

import pytest

from kindpull._config.codes import Code
from support.checking import predict
from support.surface import surface

DOCS = {path.stem: path.read_text() for path in (Path(__file__).parents[2] / "docs").glob("*.md")}
SURFACE = surface()
PLUGIN = DOCS["writing-scenarios"]
SECTIONS = {"Sandbox": "Sandbox", "Expectation": "Expectations"}


def code_in(text):
    """Only what is set as code counts. In prose, `node` or `name` may be there by chance."""
    return re.findall(r"`([^`\n]+)`", re.sub(r"(?s)```.*?```", "", text))


def first_column(page, heading):
    section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return code_in("\n".join(re.findall(r"^\| ([^|]*) \|", section, re.MULTILINE)))


def of_class(name):
    prefix = f"member {name}."
    return {key.removeprefix(prefix) for key in SURFACE if key.startswith(prefix)}


def undescribed(name, page=PLUGIN):
    """A member must be in its own class's table, or in a sentence or row that names its class."""
    if name in SECTIONS:
        spans = first_column(page, SECTIONS[name])
    else:
        spans = code_in("\n".join(line for line in page.splitlines() if f"`{name}`" in line))
    return of_class(name) - {span.partition("(")[0] for span in spans}


@pytest.mark.parametrize(
    "name",
    [
        "Sandbox",
        "Expectation",
        "Workload",
        "CustomResource",
        "PullSecret",
        "Event",
        "Image",
        "ClusterInfo",
        "Credentials",
        "CredentialProvider",
    ],
)
def test_each_member_is_described(name):
    assert of_class(name)
    assert undescribed(name) == set()


def test_a_member_that_is_only_mentioned_elsewhere_is_missed():
    assert undescribed("Sandbox", PLUGIN.replace("`evict(image)`", "evict")) == {"evict"}
    assert undescribed("Event", PLUGIN.replace("`container` and", "and")) == {"container"}


@pytest.mark.parametrize("name", SECTIONS)
def test_each_row_is_a_member_with_its_arguments(name):
    for span in first_column(PLUGIN, SECTIONS[name]):
        member, _, arguments = span.partition("(")
        prefix = f"argument {name}.{member}("
        real = [key[len(prefix) : -1] for key in SURFACE if key.startswith(prefix)]
        shown = re.findall(r"(?:^|, )\**(\w+)", arguments)
        assert member in of_class(name)
        assert shown == real or arguments == "...)", span


def test_each_exported_name_and_fixture_is_described():
    names = {key.split()[1] for key in SURFACE if key.startswith(("name ", "fixture "))}

    assert names - {span.partition("(")[0] for span in code_in(PLUGIN)} == set()


def test_each_flag_is_described():
    words = {
        word
        for page in DOCS.values()
        for span in code_in(page)
        for word in re.findall(r"-[\w-]+", span)
    }
    settings = {f"--{name}" for name in first_column(DOCS["commands"], "Settings")}
    flags = {key.split()[-1] for key in SURFACE if key.startswith("flag ") and " -" in key}

    assert flags - words - settings == {"-h"}


def test_the_settings_are_exactly_those_of_the_tables(kindpull, tmp_path):
    (tmp_path / "kindpull.toml").write_text("zzz = 1")
    described = {
        *first_column(DOCS["commands"], "Settings"),
        *first_column(DOCS["commands"], "The project's file"),
    }

    refusal = kindpull("run", "--list", cwd=tmp_path).stderr

    taken = re.findall(r"[\w-]+", refusal.partition("It takes")[2])
    assert set(taken) == (described | {"predict", "online"}) - {"paths", "needs"}


def test_the_codes_are_exactly_those_of_the_table():
    assert set(first_column(DOCS["check"], "Findings")) == set(Code)


def test_each_field_of_a_checks_report_is_described():
    report = predict("hook").report

    fields = {*report, *report["workloads"][0], *report["findings"][0]}

    assert fields - set(first_column(DOCS["reports"], "JSON")) == set()
