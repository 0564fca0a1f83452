"""`--junit`: a test case for each scenario, each workload, and each other object with a finding."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from kindpull._report import digest
from kindpull._report.cleaning import first_line
from kindpull._report.digest import Entry
from kindpull._report.github import inert_markup
from kindpull._report.model import Report, ScenarioOutcome, ScenarioResult, Status, WorkloadResult


def render_junit(report: Report) -> str:
    suites = {
        group.name: [_scenario_case(scenario, report) for scenario in group.scenarios]
        for group in digest.groups(report)
    }
    for suite_name, case in (*_object_cases(report), *_release_cases(report)):
        suites.setdefault(suite_name, []).append(case)
    suites.setdefault(report.command, []).extend(_own_cases(report))
    root = Element("testsuites", name=f"kindpull {report.command}")
    for name, cases in suites.items():
        if not cases:
            continue
        suite = SubElement(root, "testsuite", name=name)
        properties = SubElement(suite, "properties")
        for fact in ("kubelet_version", "api_server_version", "runtime", "policy"):
            SubElement(properties, "property", name=fact, value=getattr(report.cluster, fact))
        SubElement(properties, "property", name="basis", value=report.basis)
        suite.extend(cases)
        add_totals(suite, sum(float(case.attrib["time"]) for case in cases))
    return as_document(root, report.seconds)


def as_document(root: Element, seconds: float) -> str:
    add_totals(root, seconds)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{inert_markup(tostring(root, "unicode"))}\n'


def add_totals(element: Element, seconds: float) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        element.set(attribute, str(len(element.findall(f".//{tag}"))))
    element.set("time", f"{seconds:.3f}")


def _case(group: str, name: str, seconds: float = 0) -> Element:
    return Element("testcase", classname=f"kindpull.{group}", name=name, time=f"{seconds:.3f}")


def _explained(entry: Entry) -> str:
    reproduce = entry.reproduce and f"Reproduce: {entry.reproduce}"
    parts = (f"{entry.heading}\n{entry.body}", reproduce, digest.timeline_text(entry))
    return "\n\n".join(filter(None, parts))


def _scenario_case(scenario: ScenarioResult, report: Report) -> Element:
    case = _case(scenario.group, scenario.id, scenario.seconds)
    message = first_line(scenario.message)
    if scenario.outcome is ScenarioOutcome.SKIPPED:
        SubElement(case, "skipped", message=message)
    elif scenario.outcome in digest.BROKEN:
        tag = "failure" if scenario.outcome is ScenarioOutcome.FAILED else "error"
        entry = digest.scenario_entry(scenario, report)
        SubElement(case, tag, message=message).text = _explained(entry)
    return case


def _object_cases(report: Report) -> Iterator[tuple[str, Element]]:
    """Each with its suite's name."""
    workloads = {digest.identity(workload): workload for workload in report.workloads}
    found: dict[tuple[str, ...], list[Entry]] = {key: [] for key in workloads}
    for entry in digest.entries(report):
        if entry.finding:
            found.setdefault(digest.identity(entry.finding), []).append(entry)
    for key, entries in found.items():
        release, variant, kind, namespace, name, qualifier = key
        title = "/".join(filter(None, (namespace, kind, name))) or "input"
        suite = f"check.{release}" if report.releases else report.command
        case = _case(
            suite, " ".join(filter(None, (title, qualifier, variant and f"with {variant}")))
        )
        _judge(case, workloads.get(key), entries)
        yield suite, case


def _release_cases(report: Report) -> Iterator[tuple[str, Element]]:
    for each in (each for each in report.releases if each.error):
        case = _case(suite := f"check.{each.name}", f"{each.namespace}/release")
        text = _explained(digest.release_entry(each))
        SubElement(case, "error", message=first_line(each.error)).text = text
        yield suite, case


def _judge(case: Element, workload: WorkloadResult | None, entries: list[Entry]) -> None:
    text = "\n\n".join(map(_explained, entries))
    failures = [entry for entry in entries if entry.is_failure]
    if failures and failures[0].tone == "bad":
        SubElement(case, "failure", message=first_line(failures[0].message)).text = text
        return
    if failures:
        SubElement(case, "skipped", message=first_line(failures[0].message))
    elif workload and workload.status is not Status.OK:
        ignored = [entry.finding for entry in entries if entry.finding and entry.finding.ignored]
        by = "the baseline" if any(each.reason is not None for each in ignored) else "--ignore"
        reason = f"accepted by {by}" if ignored else digest.remarks(workload)
        SubElement(case, "skipped", message=": ".join(filter(None, (workload.status, reason))))
    if text:
        SubElement(case, "system-out").text = text


def _own_cases(report: Report) -> Iterator[Element]:
    """A run that broke off, or tested nothing, must not look like a list of passes."""
    case = _case(report.command, f"kindpull {report.command}")
    if report.error:
        SubElement(case, "error", message=first_line(report.error)).text = report.error
        yield case
    elif not (report.scenarios or report.workloads):
        SubElement(case, "skipped", message="Nothing was tested.")
        yield case
