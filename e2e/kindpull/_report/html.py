"""`--html`: one file that needs no script, no network and no other file."""

from importlib import resources

from kindpull._report import digest, edits
from kindpull._report.causes import shared_causes
from kindpull._report.github import inert_markup
from kindpull._report.matrix import lay_out
from kindpull._report.model import Report, ScenarioOutcome


def render_page(template: str, **values: object) -> str:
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
    return inert_markup(environment.get_template(template).render(digest=digest, **values))


def render_html(report: Report) -> str:
    causes = shared_causes(report)
    # Anchors and classes are numbers, never users' text. A workload links to its gravest finding.
    anchors = {
        digest.identity(entry.finding) if entry.finding else entry.key: f"entry-{number}"
        for number, cause in reversed(list(enumerate(causes, 1)))
        for entry in cause.entries
    }
    for number, cause in reversed(list(enumerate(causes, 1))):
        anchors |= {entry.release: f"entry-{number}" for entry in cause.entries if entry.release}
    failing = {
        digest.identity(e.finding) for c in causes for e in c.entries if e.finding and e.is_failure
    }
    names = dict.fromkeys(each.name for each in report.releases)
    return render_page(
        "report.html",
        report=report,
        causes=causes,
        edits=edits,
        failing=failing,
        release_classes={name: f"release-{number}" for number, name in enumerate(names, 1)},
        anchors=anchors,
        grid=lay_out(report.scenarios),
        outcomes=list(ScenarioOutcome),
    )
