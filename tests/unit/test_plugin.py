import json


def test_an_unrelated_run_loads_nothing_heavy_and_says_nothing(pytester):
    pytester.makepyfile(
        """
        import sys

        def test_unrelated(pytestconfig):
            assert pytestconfig.pluginmanager.has_plugin("kindpull")
            assert not {"docker", "kubernetes", "tenacity", "rich", "rattler"} & sys.modules.keys()
        """
    )

    result = pytester.runpytest_subprocess()

    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("kindpull: *")


def test_no_cluster_is_an_error_and_not_a_skip(pytester, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{pytester.path}/absent.sock")
    pytester.makepyfile("def test_one(sandbox): pass\ndef test_two(kindpull_cluster): pass")

    result = pytester.runpytest_subprocess()

    result.assert_outcomes(errors=2)
    result.stdout.fnmatch_lines(["No Docker engine answers*"])
    result.stdout.no_fnmatch_line("*engine.py*")


def test_a_run_with_no_cluster_still_replaces_the_last_report(pytester, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{pytester.path}/absent.sock")
    monkeypatch.setenv("KINDPULL_JSON", "report.json")
    pytester.makepyfile(test_a="def test_one(sandbox): pass\ndef test_unrelated(): pass")
    pytester.makefile(".toml", kindpull='patch = "new/a.patch"\nsarif = "test_a.py"')

    result = pytester.runpytest_subprocess()

    result.stdout.fnmatch_lines(["No Docker engine answers*"])
    assert not (pytester.path / "new").exists()  # those two are for `check` alone
    assert (pytester.path / "test_a.py").read_text().startswith("def test_one")
    report = json.loads((pytester.path / "report.json").read_text())
    assert (report["command"], report["verdict"]) == ("pytest", "error")
    assert [each["id"] for each in report["scenarios"]] == ["test_a.py::test_one"]


def test_a_file_that_is_no_report_is_refused_before_any_work(pytester, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{pytester.path}/absent.sock")
    monkeypatch.setenv("KINDPULL_HTML", "index.html")
    (pytester.path / "index.html").write_text("mine")
    pytester.makepyfile("def test_one(sandbox): pass")

    result = pytester.runpytest_subprocess()

    result.stdout.fnmatch_lines(["*index.html exists, and is not an HTML report*"])
    result.stdout.no_fnmatch_line("No Docker engine answers*")
    assert (pytester.path / "index.html").read_text() == "mine"
