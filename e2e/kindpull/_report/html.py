"""`--html`: one file that needs no script, no network and no other file."""

from importlib import resources

from kindpull._report import digest
from kindpull._report.github import inert_markup
from kindpull._report.matrix import lay_out
from kindpull._report.model import Report, ScenarioOutcome


def render_html(report: Report) -> str:
    import jinja2  # only this report needs it

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(
            lambda name: (resources.files("kindpull._report") / name).read_text(encoding="utf-8")
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    entries = digest.entries(report)
    # Anchors are numbers, never users' text. A workload links to its gravest finding.
    anchors = {
        digest.identity(entry.finding) if entry.finding else entry.key: f"entry-{number}"
        for number, entry in reversed(list(enumerate(entries, 1)))
    }
    page = environment.get_template("report.html").render(
        report=report,
        digest=digest,
        entries=entries,
        anchors=anchors,
        grid=lay_out(report.scenarios),
        outcomes=list(ScenarioOutcome),
    )
    return inert_markup(page)
