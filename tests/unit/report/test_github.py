"""The job summary and annotations."""

from dataclasses import replace

from kindpull._config.settings import Settings
from kindpull._report.write import write_reports


def annotations(report, capsys):
    write_reports(report, Settings())
    lines = capsys.readouterr().out.splitlines()
    return [line for line in lines if line.startswith(("::error", "::warning", "::notice"))]


def test_a_finding_is_placed_on_its_template(check_report, job_summary, capsys):
    assert annotations(check_report, capsys) == [
        "::error file=my chart%2C v2/job.yaml,line=7,title=no-pull-secret%3A Job/cleanup"
        "::It names no pull secret.%0AFix: add one.",
        "::notice title=dangling-secret%3A Deployment/api::One is missing.%0AFix: drop it.",
    ]


def test_a_file_outside_the_checkout_is_not_named(check_report, job_summary, capsys, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(job_summary.parent / "checkout"))
    assert annotations(check_report, capsys)[0].startswith("::error title=")


def test_an_ignored_finding_is_listed_but_not_annotated(check_report, job_summary, capsys):
    check_report.findings = [replace(check_report.findings[1], ignored=True)]

    assert annotations(check_report, capsys) == []
    assert "IGNORED ` Job/cleanup `" in job_summary.read_text()


def test_the_summary_is_appended(run_report, job_summary, capsys):
    job_summary.write_text("Earlier")

    assert len(annotations(run_report, capsys)) == 2

    text = job_summary.read_text()
    assert text.startswith("Earlier\n## kindpull run: fail\n")
    assert "| ` cache ` | 1 | 1 | 0 | 0 | 4.2 |" in text
    assert "kindpull up --scenario cache/daemon" in text


def test_the_summary_stays_within_githubs_limit(run_report, job_summary):
    run_report.scenarios = [replace(run_report.scenarios[0], message="é" * 9000)] * 100

    write_reports(run_report, Settings())

    assert job_summary.stat().st_size < 2**20
    assert "The rest does not fit" in job_summary.read_text()


def test_elsewhere_there_is_neither(check_report, job_summary, capsys, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS")

    assert annotations(check_report, capsys) == []
    assert not job_summary.exists()
