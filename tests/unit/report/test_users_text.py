"""Whatever a chart or a log holds stays text, and no credential gets through."""

import base64
import io
import json
import re
import sys
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from kindpull._config.parsers import STANDARD_OUTPUT
from kindpull._config.settings import Settings
from kindpull._report import model
from kindpull._report.write import write_reports


def report_of(text):
    """A report with this text in every field that holds any."""
    evidence = model.Evidence((model.TimelineEntry(datetime.now(UTC), text, text),), {text: text})
    cell = model.MatrixCell(*[text] * 6)
    container = model.ContainerResult(text, text, model.Status.DENIED)
    return model.Report(
        "check",
        text,
        model.ClusterFacts(*[text] * 5),
        [
            model.ScenarioResult(text, text, outcome, 1, text, text, text, cell, evidence)
            for outcome in model.ScenarioOutcome
        ],
        [model.WorkloadResult(*[text] * 4, model.Status.DENIED, True, (container,), (text,))],
        [model.Finding(text, model.Severity.ERROR, *[text] * 6, evidence=evidence)],
        [text],
        text,
    )


def all_output(folder, capsys):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return "".join((*capsys.readouterr(), *(f"{path}\n{path.read_text()}" for path in files)))


def test_a_secret_is_masked_before_any_escaping_can_disguise_it(
    everything, job_summary, tmp_path, capsys
):
    secret = 'hunter<&"%|é\x01\r\ntwo'
    encoded = base64.b64encode(f"user:{secret}".encode()).decode()

    report = report_of(f"{secret} {encoded}")
    report.redactor.add(secret)

    write_reports(report, everything)

    output = all_output(tmp_path, capsys)
    assert "[redacted]" in output
    assert "hunter" not in output
    assert encoded[8:-4] not in output


def test_control_characters_are_spelt_out(everything, job_summary, tmp_path, capsys):
    write_reports(report_of("a\x00\x1b[2J\r\x9b\u202e\udcff\uffff [bold]é"), everything)

    spelt = r"a\u0000\u001b[2J\u000d\u009b\u202e\udcff\uffff [bold]é"
    assert f"Fix: {spelt}" in capsys.readouterr().out
    assert all_output(tmp_path, capsys).replace("\n", "").isprintable()
    assert json.loads(everything.json.read_text())["error"] == spelt
    assert ElementTree.parse(everything.junit).find(".//testcase").get("name") == spelt


def test_markup_adds_no_element_or_attribute(everything):
    text = "\"' x=y><script>]]>&amp;{{ 7 * 7 }}"

    write_reports(report_of(text), everything)

    page = everything.html.read_text()
    assert "&lt;script&gt;]]&gt;&amp;amp;{{ 7 * 7 }}" in page
    assert not re.search("<script|[\"'] x=y", page)
    assert ElementTree.parse(everything.junit).find(".//failure").get("message") == text


def test_markdown_is_only_ever_code(job_summary):
    write_reports(report_of("` | odd\n```\n# odd <img> [odd](x) @odd ````"), Settings())

    page = MarkdownIt().enable("table").render(job_summary.read_text())
    assert "odd" in page
    assert "odd" not in re.sub(r"(?s)<code.*?</code>", "", page)


def obeyed(output):
    """The commands that GitHub's runner would act on."""
    commands, resume = [], None
    for line in output.splitlines():
        found = re.match(r"\s*::([\w-]+).*?::", line) or re.search(r"##\[([\w-]+)", line)
        if resume:
            resume = None if line == resume else resume
        elif found and found[1] == "stop-commands":
            resume = f"::{line.split('::')[2]}::"
        elif found:
            commands.append(found[1])
    return commands


@pytest.mark.parametrize("form", ["json", "junit", "html"])
def test_workflow_commands_are_not_obeyed(job_summary, capsys, form):
    report = report_of("x\n  ::add-mask::a\nx ##[group]b")

    write_reports(report, Settings(**{form: STANDARD_OUTPUT}))

    out, err = capsys.readouterr()
    assert obeyed(out) == []
    assert obeyed(err) == ["error"] * 4
    if form == "json":
        assert json.loads(out)["error"] == report.error
    elif form == "junit":
        assert ElementTree.fromstring(out).findall(".//error")[-1].text == report.error


def test_a_terminal_that_knows_only_ascii_gets_the_summary(monkeypatch):
    output = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output, encoding="ascii"))

    write_reports(report_of("é"), Settings())

    assert rb"Fix: \xe9" in output.getvalue()
