"""`--charts`, a chart's missing dependencies, and what a chart may read of the machine."""

import pytest

from kindpull._charts import semver
from kindpull._charts.completing import complete_chart
from kindpull._charts.remote import RemoteChart, supply
from kindpull._charts.render import Renderer, RenderError
from kindpull._charts.values import Values
from kindpull._config.options import Options
from kindpull._host.errors import NotHere, UsageError
from kindpull._host.fence import Fence, OutsideTheFence
from support.checking import predict
from support.gitops import application
from support.loading import graph_of, options_of
from support.objects import stream, template, write_files
from support.remotes import chart_files, write_archive

VERSIONS = ["0.0.3", "0.2.3", "0.3.0", "1.2.0", "v1.2.9", "1.10.0+b", "2.0.0-rc.2", "2.0.0-rc.10"]
REMOTE = "repository: 'https://charts.example'"


@pytest.mark.parametrize(
    ("wanted", "best"),
    {
        **dict.fromkeys(("", "*", "1.x", "^1.2", "~1", "> 1.2", "1.2 - 1.10", "<3"), "1.10.0+b"),
        **dict.fromkeys(("1.2", "~1.2.3", "<=1.2", ">=1, <1.10", "0.x || 1.2.9"), "v1.2.9"),
        **dict.fromkeys((">=1.0.0-0", "^2.0.0-rc.3"), "2.0.0-rc.10"),
        **dict.fromkeys(("2.x", "main", ">1", "^0.0.2", "1.2.1", "||"), None),
        "^0.2.1": "0.2.3",
        "^0": "0.3.0",
        "=v1.2.0": "1.2.0",
        "!=1.x": "0.3.0",
    }.items(),
)
def test_a_range_takes_its_highest_version(wanted, best):
    assert semver.highest(wanted, VERSIONS) == best


def test_the_best_chart_of_a_name_stands_in(tmp_path):
    write_files(tmp_path / "a/b/web", chart_files("web", "1.0.0"))
    write_archive(tmp_path / "z/any.tgz", chart_files("web", "2.0.0"))
    write_files(tmp_path / "app", chart_files("app", "1.0.0"))
    write_files(tmp_path / "app/charts/web", chart_files("web", "3.0.0"))
    write_files(tmp_path / "tests/web", chart_files("web", "3.0.0"))
    write_files(tmp_path / "web", chart_files("web", "9.0.0", f"name: web, {REMOTE}"))
    write_files(tmp_path, {"broken/Chart.yaml": "{{ a }}: [", "backup.tgz": "no archive"})
    options = Options(charts=(tmp_path,))
    wanted = {"1.x": "a/b/web", "": "z/any.tgz", "3.0.0": "z/any.tgz", "9.0.0": "web"}

    found = {each: supply(RemoteChart("web", each), options) for each in wanted}

    assert found == {version: tmp_path / path for version, path in wanted.items()}
    assert supply(RemoteChart("app"), Options(paths=(tmp_path / "app",))) == tmp_path / "app"
    with pytest.raises(NotHere, match="the chart db 1"):
        supply(RemoteChart("db", "1.x"), options)


def test_dependencies_are_completed_at_any_depth_and_name_the_users_files(tmp_path):
    needs = (
        "name: base, version: 1.0.0, repository: 'file://../base'",
        *(f"name: db, version: 5.0.0, {REMOTE}, alias: {each}" for each in ("one", "two")),
        f"name: db, version: 5.0.0, {REMOTE}, alias: spare, condition: spare.enabled",
        f"name: absent, version: 1.0.0, {REMOTE}, condition: absent.enabled",
    )
    off = {"values.yaml": "{spare: {enabled: false}, absent: {enabled: false}}"}
    write_files(tmp_path / "app", chart_files("app", "1.0.0", *needs, **off))
    ignored = {".helmignore": "b.yaml", "templates/b.yaml": '{{ fail "it is ignored" }}'}
    base = chart_files("base", "1.0.0", f"name: cache, version: 1.x, {REMOTE}", **ignored)
    write_files(tmp_path / "base", base)
    write_files(tmp_path / "more/cache", chart_files("cache", "1.1.0"))
    write_archive(tmp_path / "more/db.tgz", chart_files("db", "4.0.0"))
    before = sorted(tmp_path.rglob("*"))

    found = predict("app", "--charts=more", "--as-is", cwd=tmp_path)

    assert {w["name"] for w in found.report["workloads"]} == {"app", "base", "cache", "one", "two"}
    assert "\n".join(found.report["notes"]).count("db 4.0.0 from more/db.tgz, for 5.0.0") == 1
    assert sorted(tmp_path.rglob("*")) == before

    words = tmp_path / "app", f"--charts={tmp_path}"
    written = graph_of(options_of(*words)).given.contents.written
    assert {each.origin.file for each in written} == {
        None,
        *(tmp_path / each / "templates/a.yaml" for each in ("app", "base", "more/cache")),
    }
    with pytest.raises(NotHere, match="the chart absent"):
        graph_of(options_of(*words, "--set=absent.enabled=true"))


def test_a_dependency_that_is_switched_off_need_not_be_here(tmp_path):
    needs = f"name: db, version: 1.0.0, {REMOTE}, condition: db.enabled"
    write_files(
        tmp_path, chart_files("app", "1.0.0", needs, **{"values.yaml": "db: {enabled: no}"})
    )
    words = tmp_path, "--as-is", "--public=*"

    plain, explored = predict(*words, cwd=tmp_path), predict(*words, "--explore", cwd=tmp_path)

    assert (plain.code, "a workload, behind db.enabled" in plain.notes) == (0, True)
    assert (explored.code, "the chart db 1.0.0" in explored.output) == (4, True)


def test_a_chart_never_stands_for_its_own_dependency(tmp_path):
    for stage in ("prod", "staging"):
        write_files(tmp_path / stage, chart_files("db", "1.0.0", f"name: db, {REMOTE}"))
    for name, other in ("ab", "ba"):
        needs = f"name: {other}, repository: 'file://../{other}'"
        write_files(tmp_path / name, chart_files(name, "1.0.0", needs))
    options = Options(charts=(tmp_path,))

    with pytest.raises(NotHere, match="the chart db"):
        complete_chart(tmp_path / "prod", options)
    with pytest.raises(UsageError, match="in a circle"):
        complete_chart(tmp_path / "a", options)


def test_releases_share_a_chart_and_its_edited_copy(tmp_path):
    asks = {"templates/b.yaml": '# {{ .Capabilities.APIVersions.Has "v1" }}'}
    open_schema = {"values.schema.json": '{"$ref": "other.json"}'}
    write_files(tmp_path, chart_files("app", "1.0.0", **asks, **open_schema))
    options = Options()

    charts = [complete_chart(tmp_path, options) for _ in range(2)]
    for name, chart in zip("ab", charts, strict=True):
        assert Renderer(chart, name, name, options.settings).render(Values())

    assert charts[0] is charts[1]
    assert len(charts[0].edited_copies) == 1


def test_only_explore_looks_for_what_a_remote_chart_leaves_switched_off(tmp_path):
    extra = {"templates/b.yaml": template("extra", when=".Values.enabled")}
    write_files(tmp_path / "more/web", chart_files("web", "1.0.0", **extra))
    remote = application(repoURL="https://charts.example", chart="web", path="")
    write_files(tmp_path, {"app.yaml": stream(remote)})

    plain = predict("app.yaml", "--charts=more", cwd=tmp_path)
    explored = predict("app.yaml", "--charts=more", "--explore", cwd=tmp_path)

    assert (set(plain.workloads), "switched off" in plain.notes) == ({"Deployment/web"}, False)
    assert "Deployment/extra" in explored.workloads


def test_a_schema_that_needs_no_fetch_still_validates(tmp_path):
    closed = (
        '{"$schema": "http://json-schema.org/draft-07/schema#", "$ref": "#/definitions/a",'
        ' "definitions": {"a": {"required": ["size"]}}}'
    )
    write_files(tmp_path, chart_files("app", "1.0.0", **{"values.schema.json": closed}))
    open_schema = {"values.schema.json": '{"$ref": "other.json"}'}
    write_files(tmp_path / "charts/db", chart_files("db", "1.0.0", **open_schema))

    with pytest.raises(RenderError, match="size"):
        graph_of(options_of(tmp_path))


def test_a_chart_reads_nothing_of_the_machine(tmp_path):
    write_files(tmp_path, {"private/Chart.yaml": "name: private"})
    root = tmp_path / "repository"

    def rendered(name, files, *dependencies):
        write_files(root / name, chart_files(name, "1.0.0", *dependencies, **files))
        options = Options(fence=Fence.around([root]))
        chart = complete_chart(root / name, options)
        return Renderer(chart, name, name, options.settings).render(Values())

    write_files(root / "reads", {"venv/pyvenv.cfg": "", ".git/config": "a token"})
    (root / "reads/venv/link").symlink_to(tmp_path / "private/Chart.yaml")
    (root / "reads/loop").symlink_to(".")
    asked = '(.Files.Get "venv/link") (.Files.Get ".git/config") (getHostByName "localhost")'
    pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, got: {{ print %s | toJson }} }"
    assert rendered("reads", {"templates/a.yaml": pod % asked})[0].body["got"] == ""

    for function in ("env", "expandenv"):
        with pytest.raises(RenderError, match="not defined"):
            rendered(function, {"templates/a.yaml": pod % f'({function} "HOME")'})
    with pytest.raises(OutsideTheFence):
        rendered("needs", {}, "name: private, repository: 'file://../../private'")
    (root / "links").mkdir()
    (root / "links/files").symlink_to(tmp_path / "private")
    with pytest.raises(OutsideTheFence):
        rendered("links", {})
