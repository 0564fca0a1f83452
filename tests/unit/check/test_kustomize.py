"""kustomize builds a copy that names nothing remote, nothing outside, and no program."""

import json
import re

import pytest

from kindpull._charts import remote
from kindpull._config.options import Options
from kindpull._host.errors import NotHere, UsageError
from kindpull._host.fence import Fence, OutsideTheFence
from kindpull._host.folders import cache_folder
from kindpull._sources import kustomize
from support import remotes
from support.checking import predict
from support.gitops import MINE
from support.objects import deployment, secret, stream, template, write_chart, write_files

APP = stream(deployment("app", secrets=["mine"]))
BUILT_IN = {"apiVersion": "builtin", "metadata": {"name": "a"}}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "outside.yaml").write_text(APP)
    return write_files(tmp_path / "repository", {"site/app.yaml": APP})


@pytest.fixture
def build(root):
    def built(edit=None, **fields):
        write_files(root, {"site/kustomization.yaml": json.dumps(fields)})
        options = Options(fence=Fence.around([root, remote.downloads()]))
        return kustomize.build(root / "site/kustomization.yaml", options, edit).manifests

    return built


@pytest.fixture
def never_run(monkeypatch):
    monkeypatch.setattr(kustomize, "run", lambda *a, **k: pytest.fail("kustomize was started"))


def test_charts_and_files_beside_the_root_are_built_and_findings_point_at_their_files(root):
    files = {"templates/a.yaml": template("{{ .Release.Name }}", keyed=True)}
    write_chart(root / "site/charts/near", files, "imagePullSecrets: []")
    write_chart(root / "vendor/far", files, "imagePullSecrets: []")
    charts = [
        {"name": "near", "releaseName": "a", "valuesInline": MINE},
        {"name": "far", "releaseName": "b", "repo": "oci://r.example", "valuesFile": "../v.yaml"},
    ]
    listed = {"resources": ["../base", "../pull.yaml"], "helmCharts": charts, "namePrefix": "x-"}
    base = stream(deployment("good", secrets=["mine"]), deployment("bad"))
    files = {
        "site/kustomization.yaml": "\ufeff" + json.dumps(listed, indent=1).replace("\n", "\r\n"),
        "base/kustomization.yaml": "resources: [all.yaml]",
        "base/all.yaml": base,
        "pull.yaml": stream(secret("mine")),
        "v.yaml": json.dumps(MINE),
    }
    on_github = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(root)}
    before = sorted(write_files(root, files).rglob("*"))

    checked = predict("site", "--charts=vendor", cwd=root, env=on_github)

    statuses = {each["name"]: each["status"] for each in checked.workloads.values()}
    assert statuses == {"x-a": "ok", "x-b": "ok", "x-good": "ok", "x-bad": "denied"}
    (finding,) = checked.findings
    assert finding["source"] == "base/all.yaml"
    line = re.search(r"file=base/all.yaml,line=(\d+)", checked.output)[1]
    assert int(line) > base[: base.index("bad")].rpartition("---")[0].count("\n") > 0
    assert sorted(root.rglob("*")) == before


def test_an_edit_comes_first_and_leaves_no_annotation_behind(build, root):
    (built,) = build(lambda own: own | {"namespace": "shop"}, resources=["app.yaml"])

    assert built.body["metadata"] == {"name": "app", "namespace": "shop"}
    assert (built.origin.file.name, built.origin.entry.file.name) == (
        "app.yaml",
        "kustomization.yaml",
    )


def test_a_remote_base_comes_from_the_checkout(build, root, monkeypatch):
    asked = []
    write_files(root, {"far/base/kustomization.yaml": "resources: [../../site/app.yaml]"})
    monkeypatch.setattr(remote, "checkout", lambda *a: asked.append(a[:2]) or root / "far")

    (built,) = build(resources=["https://git.example/acme/far//base?ref=v1"])

    assert (built.name, asked) == ("app", [("https://git.example/acme/far", "v1")])


def test_a_base_and_a_file_are_fetched_only_online_and_then_kept(tmp_path, root, monkeypatch):
    served = write_files(tmp_path / "served", {"charts/a.yaml": stream(deployment("file"))})
    files = {"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": APP}
    far = write_files(served / "git/web.git", files)
    for words in (["init", "--quiet"], ["add", "."], ["commit", "-qm", "a"], ["tag", "v1"]):
        remotes.git(far, *words)
    (cache := tmp_path / "cache").mkdir()
    for shared in ("packages", "schemas"):
        (cache_folder() / shared).mkdir(parents=True, exist_ok=True)
        (cache / shared).symlink_to(cache_folder() / shared)
    monkeypatch.setenv("KINDPULL_CACHE_DIR", str(cache))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def check(resources, *flags):
        write_files(root, {"site/kustomization.yaml": json.dumps({"resources": resources})})
        return predict("site", *flags, cwd=root, may_stop=True)

    with remotes.Server(served, 0) as server:
        named = [f"{server.git}//base?ref=v1", f"{server.http}/a.yaml"]
        assert ("--online" in check(named).output, server.connections) == (True, 0)
        assert "answered 404" in check([f"{server.http}/absent.yaml"], "--online").output
        fetched = check(named, "--online")

    assert set(fetched.workloads) == {"Deployment/app", "Deployment/file"}
    assert check(named).workloads == fetched.workloads


def naming(path):
    """Return a kustomization for each field in which kustomize takes a path or an address."""
    plugin = json.dumps(BUILT_IN | {"kind": "PatchTransformer", "path": path})
    lists = ("resources", "Resources", "bases", "components", "crds", "configurations")
    return [
        *({key: [path]} for key in (*lists, "patchesStrategicMerge", "transformers", "generators")),
        *({key: [{"path": path}]} for key in ("patches", "patchesJson6902", "replacements")),
        {"openapi": {"path": path}},
        {"configMapGenerator": [{"name": "a", "files": [f"key={path}"]}]},
        {"secretGenerator": [{"name": "a", "envs": [path]}]},
        {"helmCharts": [{"name": "a", "valuesFile": path}]},
        {"helmCharts": [{"name": "a", "additionalValuesFiles": [path]}]},
        {"transformers": [plugin]},
    ]


@pytest.mark.usefixtures("never_run")
@pytest.mark.parametrize(
    ("path", "error"),
    [
        ("../../outside.yaml", OutsideTheFence),
        ("link.yaml", OutsideTheFence),
        ("https://files.example/a.yaml", NotHere),
        ("github.com/acme/far/base?ref=v1", NotHere),
        ("git@git.example:acme/far.git//base", NotHere),
        ("file:///srv/far.git", UsageError),
    ],
)
def test_no_field_leads_outside_or_online(build, root, path, error):
    (root / "site/link.yaml").symlink_to(root.parent / "outside.yaml")
    write_chart(root / "site/charts/a", {})

    for fields in naming(path):
        with pytest.raises(error):
            build(**fields)


@pytest.mark.usefixtures("never_run")
@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"generators": ["function.yaml"]}, "runs no other"),
        ({"validators": ["function.yaml"]}, "runs no other"),
        ({"helmCharts": [{"name": "a", "repo": "https://charts.example"}]}, "is not here"),
        ({"helmCharts": [{"name": "a", "releaseName": "--post-renderer=x"}]}, "post-renderer"),
        ({"helmCharts": [{"name": "a"}], "helmGlobals": {"chartHome": "../.."}}, "leads outside"),
        ({"helmChartInflationGenerator": [{"chartName": "a"}]}, "obsolete"),
    ],
)
def test_no_plugin_is_run_and_no_chart_is_pulled(build, root, fields, said):
    runs = {"config.kubernetes.io/function": "exec: {path: ./run.sh}"}
    function = {"apiVersion": "a.example/v1", "kind": "Run", "metadata": {"annotations": runs}}
    write_files(root, {"site/function.yaml": json.dumps(function)})

    with pytest.raises(UsageError, match=said):
        build(**fields)


def test_a_built_in_plugin_works_and_no_variable_of_the_runner_is_read(build, root, monkeypatch):
    monkeypatch.setenv("TOKEN", "of-the-runner")
    plugin = BUILT_IN | {"kind": "ConfigMapGenerator", "envs": ["a.env"]}
    write_files(root, {"site/a.env": "TOKEN\nA=b\n", "site/plugin.yaml": json.dumps(plugin)})

    (built,) = build(generators=["plugin.yaml"])

    assert built.body["data"] == {"A": "b", "TOKEN": ""}


def test_an_error_names_the_users_file(build, root):
    with pytest.raises(UsageError, match="does not build") as raised:
        build(resources=["absent.yaml"])

    assert f" {root}/site/absent.yaml" in raised.value.cause
    assert "/tree/" not in raised.value.cause
