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
