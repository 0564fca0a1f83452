"""Reports of many findings and releases."""

import re
from xml.etree import ElementTree as ET

import pytest

from support.checking import predict
from support.objects import deployment, project, secret, stream, write_files


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    fine = [deployment(f"fine{n}", secrets=["regcred"]) for n in range(9)]
    many = [deployment(f"bare{n}", f"r.example/{n}:1") for n in range(40)]
    files = {
        "fine.yaml": stream(*fine),
        "many.yaml": stream(*many, secret("regcred"), deployment("typo", secrets=["regcerd"])),
        "kindpull.toml": project(*({"name": n, "paths": [f"{n}.yaml"]} for n in ("fine", "many"))),
    }
    return write_files(tmp_path_factory.mktemp("many"), files)


@pytest.fixture(scope="module")
def checked(root):
    return predict("--html=report.html", "--junit=junit.xml", cwd=root)


def test_one_cause_is_one_finding_to_read(checked, root):
    assert re.findall(r"^DENIED  (.*?)  ", checked.output, re.MULTILINE) == [
        "40 workloads",
        "Deployment/typo",
    ]
    assert checked.output.count("Fix:") == 2
    assert "and 30 more, which -v lists" in checked.output
    verbose = predict("-v", cwd=root).output
    assert all(f"Deployment/bare{n}  of many" in verbose for n in range(40))


def test_programs_still_get_each_finding(checked, root):
    suites = ET.parse(root / "junit.xml").iter("testsuite")

    assert len(checked.findings) == 41
    assert {each.get("name"): each.get("failures") for each in suites} == {
        "check.fine": "0",
        "check.many": "41",
    }


@pytest.mark.usefixtures("checked")
def test_the_page_puts_failures_first_and_has_no_script(root):
    body = (root / "report.html").read_text().partition("<h2>Releases")[2]
    places = [body.index(each) for each in ("many", ">fine ", "40 workloads", "Deployment/fine0")]

    assert places == sorted(places)
    assert body.rindex("Deployment/bare39") < body.index("Deployment/fine0")
    assert "<script" not in body
