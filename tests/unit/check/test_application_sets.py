"""An ApplicationSet generates the Applications that Argo CD's controller would."""

import json

import pytest

from kindpull._config.options import Options
from kindpull._objects.resources import Origin, Resource
from kindpull._sources.argocd_files import Repositories
from kindpull._sources.argocd_generators import Generators
from kindpull._sources.argocd_templates import Templates
from support.checking import predict
from support.gitops import URL, repository
from support.objects import deployment, resource, secret, stream, write_files

FILES = {
    "apps/Blog_1/a.yaml": stream(deployment("blog")),
    "apps/shop/a.yaml": stream(deployment("shop", secrets=["mine"])),
    "apps/old/a.yaml": stream(deployment("old")),
    "apps/.hidden/a.yaml": stream(deployment("hidden")),
    "login/a.yaml": stream(secret("mine")),
    "envs/eu/config.json": json.dumps({"env": {"name": "eu", "size": 2}}),
    "envs/us/east/config.yaml": "\ufeff- env: {name: us}\r\n- env: {name: ca}\r\n",
}


@pytest.fixture
def root(tmp_path):
    return write_files(repository(tmp_path / "repository"), FILES)


@pytest.fixture
def generate(root):
    options, holder = Options(), Resource({}, Origin("set.yaml", root / "set.yaml"), "argocd")

    def parameters(generator, *, is_go=False):
        templates = Templates(is_go, False, options.settings)
        return Generators(templates, Repositories(holder, root), options).parameters(generator)

    return parameters


def listed(*elements, **more):
    return {"list": {"elements": list(elements), **more}}


def git(kind, *patterns, **more):
    entries = [{"path": each.lstrip("!"), "exclude": each[0] == "!"} for each in patterns]
    return {"git": {"repoURL": URL, kind: entries, **more}}


def matrix(*generators):
    return {"matrix": {"generators": list(generators)}}


def application_set(name, *generators, path="apps/shop", app="{{ .name }}", **spec):
    own = {"source": {"repoURL": URL, "path": path}, "destination": {"namespace": app}}
    template = {"metadata": {"name": app, "labels": {"app": app}}, "spec": own}
    spec = {"goTemplate": True, "generators": list(generators), "template": template, **spec}
    return resource("argoproj.io/v1alpha1", "ApplicationSet", name, "argocd", spec=spec)


def check(root, *sets, **options):
    return predict("sets", cwd=write_files(root, {"sets/a.yaml": stream(*sets)}), **options)


def statuses(checked):
    return {f"{w['namespace']}/{w['name']}": w["status"] for w in checked.report["workloads"]}


def test_directories_leave_out_what_is_excluded_or_hidden(generate):
    blog, shop = generate(git("directories", "!apps/old", "apps/*", values={"v": "{{path[1]}}!"}))

    assert shop["path"] == "apps/shop"
    assert blog == {
        "path": "apps/Blog_1",
        "path[0]": "apps",
        "path[1]": "Blog_1",
        "values.v": "Blog_1!",
        "path.basename": "Blog_1",
        "path.basenameNormalized": "blog-1",
    }


def test_files_give_their_content_in_either_style(generate):
    flat = generate(git("files", "envs/*/config.*", pathParamPrefix="p"))
    (nested,) = generate(git("files", "envs", "!*.yaml", pathParamPrefix="p"), is_go=True)

    assert [each["env.name"] for each in flat] == ["eu", "us", "ca"]
    assert (flat[0]["env.size"], flat[1]["p.path.filename"]) == ("2", "config.yaml")
    assert (nested["env"]["size"], nested["p"]["path"]["segments"]) == (2, ["envs", "eu"])


def test_a_matrix_gives_its_second_generator_the_parameters_of_its_first(generate):
    first = listed({"env": {"name": "own"}, "at": "eu"}, {"at": "us"})
    second = git("files", "envs/{{ .at }}/*", values={"both": "{{ .at }}-{{ .path.basename }}"})
    selector = {"matchExpressions": [{"key": "env.name", "operator": "NotIn", "values": ["ca"]}]}

    found = generate(matrix(first, second | {"selector": selector}), is_go=True)

    assert [(each["env"], each["values"]["both"]) for each in found] == [
        ({"name": "own", "size": 2}, "eu-eu"),
        ({"name": "us"}, "us-east"),
    ]


def test_a_merge_overrides_only_the_sets_of_its_first_generator(generate):
    base = listed({"k": "a", "values": {"v": "1"}}, {"k": "b", "values": {"v": "1"}})
    later = listed(elementsYaml="[{k: b, values.v: '2'}, {k: c}]")

    found = generate({"merge": {"mergeKeys": ["k"], "generators": [base, later]}})

    assert found == [{"k": "a", "values.v": "1"}, {"k": "b", "values.v": "2"}]


def test_go_templates_have_argo_cds_functions():
    wanted = {
        "{{ normalize .name }}": "my-shop.of--things",
        "{{ .name | slugify }}": "my-shop-of-things",
        "{{ .name | slugify 12 }}": "my-shop-of",
        "{{ slugify 12 false .name }}": "my-shop-of-t",
        'normalize {{ "normalize }}" }} {{ .normalize }}': "normalize normalize }} 1",
        "{{ .absent }} {{ .Files }}": "<no value> <no value>",
        '{{ dig "a" "b" "none" . | upper }}': "NONE",
    }
    job = [list(wanted), {"{{ .normalize }}": 2}], {"name": "My_Shop.of  things", "normalize": 1}

    (filled,) = Templates(True, False, Options().settings).filled([job])

    assert filled == [list(wanted.values()), {"1": 2}]


def test_each_application_is_checked_and_a_live_generator_is_named(root):
    own = {"spec": {"source": {"path": "apps/old", "repoURL": ""}}}
    patch = "{{ if .login }}spec: {source: null, sources: [%s, %s]}{{ end }}" % tuple(  # noqa: UP031
        f"{{repoURL: '{URL}', path: {each} }}" for each in ("apps/shop", "login")
    )
    generators = listed({"name": "a", "login": True}, {"name": "b"}), {"clusters": {}}

    checked = check(
        root,
        application_set(
            "go", *generators, listed({"name": "c"}, template=own), templatePatch=patch
        ),
        application_set("plain", listed({"name": "d"}), app="{{ name }}", goTemplate=False),
        application_set("live", matrix(listed({}), {"pullRequest": {}})),
    )

    assert statuses(checked) == {"a/shop": "ok"} | dict.fromkeys(
        ("b/shop", "c/old", "d/shop"), "denied"
    )
    assert checked.verdicts()["release/go/a"] == "pass"
    for name, kind in (("generator-2", "clusters"), ("live", "pullRequest")):
        assert kind in checked.finding(f"ApplicationSet/{name}", "image-not-checked")["message"]


@pytest.mark.parametrize(("kind", "status"), [("RollingSync", "denied"), ("AllAtOnce", "ok")])
def test_only_a_rolling_sync_orders_the_applications(root, kind, status):
    steps = [{"matchExpressions": [{"key": "app", "operator": "In", "values": [n]}]} for n in "ab"]
    elements = {"name": "a", "path": "apps/shop", "wave": "1"}, {"name": "b", "path": "login"}
    made = application_set(
        "all",
        listed(*elements),
        path="{{ .path }}",
        strategy={"type": kind, "rollingSync": {"steps": steps}},
    )
    template = made["spec"]["template"]
    template["spec"]["destination"]["namespace"] = "shop"
    template["metadata"]["annotations"] = {
        "argocd.argoproj.io/sync-wave": "{{ .wave | default 2 }}"
    }

    assert statuses(check(root, made)) == {"shop/shop": status}


def test_a_set_that_fails_is_named_and_reads_nothing_of_the_machine(root, tmp_path):
    write_files(tmp_path, {"outside/a.yaml": "name: leaked"})
    (root / "envs/link.yaml").symlink_to(tmp_path / "outside/a.yaml")
    one, other = listed({"name": "a"}), listed({"name": "b"})
    remote = git("directories", "*", repoURL="https://git.example/acme/other.git")
    cases = [
        (application_set("variable", one, app='{{ env "OF_THE_RUNNER" }}'), '"env" not defined'),
        (application_set("link", git("files", "envs/link.yaml")), "outside"),
        (application_set("above", git("files", "../outside/*")), "outside"),
        (
            application_set("key", one, app="{{ .b }}", goTemplateOptions=["missingkey=error"]),
            "give",
        ),
        (application_set("twice", one, one), "name of its own"),
        (application_set("clash", matrix(one, other), goTemplate=False), "differ"),
        (application_set("short", matrix(one)), "exactly two"),
        (application_set("keyless", {"merge": {"generators": [one, one]}}), "mergeKeys"),
        (application_set("unknown", {"lists": {}}), "'lists'"),
    ]
    partly = application_set("partly", remote, other)

    checked = check(root, partly, *(each for each, _ in cases), env={"OF_THE_RUNNER": "leaked"})

    said = {each["name"]: each["message"] for each in checked.findings}
    for each, why in cases:
        assert why in said[each["metadata"]["name"]]
    assert ("other.git" in said["generator-1"], set(statuses(checked))) == (True, {"b/shop"})
    assert "leaked" not in checked.output
