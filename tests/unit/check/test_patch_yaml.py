"""`--patch` on values, manifests and kustomizations: the very lines that it writes."""

import random
from pathlib import Path

import pytest
import yaml

from kindpull._objects.trees import walk, with_value
from kindpull._patching.yaml_place import Place
from support.gitops import application, helm_release, kustomization, repository
from support.objects import (
    account,
    deployment,
    job,
    login,
    named,
    pod,
    resource,
    secret,
    stream,
    template,
    write_chart,
    write_files,
)
from support.untidy import Writer, files_in, patch_and_apply

IMAGE, OTHER = "r.example/app:1", "other.example/proxy:1"
KEY, LISTED = "imagePullSecrets", named("pull")


def changed(root, *arguments, left=0):
    """Return the lines that each file has lost and gained."""
    checked, patch = patch_and_apply(root, *arguments)
    found = {}
    for line in patch.decode().splitlines():
        if line.startswith("+++ b/"):
            own = found.setdefault(line.removeprefix("+++ b/"), [])
        elif line.startswith(("+", "-")) and not line.startswith("--- a/"):
            own.append(line)
    assert checked.notes.count(", since ") == left, checked.output
    return found


def as_yaml(*objects):
    def tidy(tree):
        if isinstance(tree, dict):
            return {k: tidy(v) for k, v in tree.items() if v not in (None, [])}
        return list(map(tidy, tree)) if isinstance(tree, list) else tree

    return yaml.safe_dump_all(map(tidy, objects), sort_keys=False)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "a:\n  s:\n    - name: pull\n"),
        ("# none\n{}\n", "# none\na:\n  s:\n    - name: pull\n"),
        ("a:\n   s: [] # why\nb:\n- x\n", "a:\n   s: # why\n   - name: pull\nb:\n- x\n"),
        ("a:\n  s:\n  t: 'x'\n", "a:\n  s:\n    - name: 'pull'\n  t: 'x'\n"),
        ("a:\n  t: 1", "a:\n  s:\n    - name: pull\n  t: 1"),
        ("a: {t: 1}\n", "a: {s: [{name: pull}], t: 1}\n"),
        ("a:\n  s: [pull]\n", "a:\n  s: [{name: pull}]\n"),
        ("a:\n  s:\n  - pull # ours\n", "a:\n  s:\n  - name: pull # ours\n"),
        ("a:\n  s:\n    # ours\n    name: pull\n", "a:\n  s:\n    # ours\n    - name: pull\n"),
        ('{\n\t"a": {\n\t\t"s": []\n\t}\n}', '{\n\t"a": {\n\t\t"s": [{"name": "pull"}]\n\t}\n}'),
        ("e: &e []\na:\n  s: *e\n", "e: &e []\na:\n  s:\n    - name: pull\n"),
        ("n: &n pul\na: {s: [{name: *n}]}\n", "n: &n pull\na: {s: [{name: *n}]}\n"),
        ("b: &b\n  a:\n    s: ~\n<<: *b\n", "b: &b\n  a:\n    s:\n      - name: pull\n<<: *b\n"),
        ("a: |\n  t: 1\nb: 2\n", "a: |\n  t: 1\n  s:\n    - name: pull\nb: 2\n"),
        ('a: "t: 1\\n"\n', 'a: "t: 1\\ns:\\n  - name: pull\\n"\n'),
        ("a: |\n  t: {{ x }}.y\n", "a: |\n  t: {{ x }}.y\n  s:\n    - name: pull\n"),
        ("a: >\n  t: 1\n", None),
        ("a: [1]\n", None),
    ],
)
def test_a_value_is_set_in_the_style_of_its_file(before, after):
    change = Place(Path("f"), before).setting(("a", "s"), LISTED).change

    assert change.get(Path("f")) == after


def test_any_value_of_an_untidy_file_can_be_set_renamed_or_removed():
    data = {"a": {"b": [], "c": None, "d": [{"e": "ff", "g": ["hh", "ii"]}, "jj"]}, "k": {"l": 1}}
    paths = [path for path, _ in walk(data) if path]
    for seed in range(60):
        chance = random.Random(seed)
        text = Writer(chance).file(data).decode("utf-8-sig").replace("\r", "")
        place, path = Place(Path("f"), text), chance.choice(paths)
        value = chance.choice(["new", LISTED, ["one", "two", "three"], {"name": "pull"}])
        new = chance.choice([path, path, ("a", "new"), ("a", "d", 2), ("a", "c", "x"), ("z", "y")])

        assert place.setting(new, value).data == with_value(data, new, value), (text, new, value)
        assert place.renaming(("a", "d"), "x").data["a"]["x"] == data["a"]["d"], text
        assert place.removing(("a", "d", 0, "e")).data["a"]["d"][0] == {"g": ["hh", "ii"]}, text
        assert place.removing(("a", "d", 1)).data["a"]["d"] == data["a"]["d"][:1], text
        assert place.removing(("k", "l")).data == {"a": data["a"]}, text


def test_manifests(tmp_path):
    def spec(**fields):
        return {"containers": [{"name": "c", "image": IMAGE}], **fields}

    def plain(name, **fields):
        return resource("v1", "Pod", name, spec=spec(**fields))

    inside = [{"name": "c", "image": IMAGE, KEY: LISTED}]
    tasks = {"podTemplate": {"dnsPolicy": "none"}, "taskSpec": {"steps": [{"image": IMAGE}]}}
    objects = {
        "secrets": [secret("pull"), secret("proxy", {"other.example": login()})],
        "accounts": [account("lender", "pull"), account("slipped", "pul")],
        "job": [job("job", IMAGE)],
        "misplaced": [plain("misplaced", containers=inside)],
        "misspelt": [plain("misspelt", imagePulSecrets=LISTED)],
        "strings": [plain("strings", imagePullSecrets=["pull"])],
        "near": [pod("near", IMAGE, secrets=["pulll"])],
        "hiding": [pod("hiding", IMAGE, secrets=["proxy"], account="lender")],
        "borrower": [pod("borrower", IMAGE, account="slipped")],
        "second": [pod("second", IMAGE, OTHER, secrets=["pull"])],
        "unknown": [pod("unknown", "third.example/app:1")],
        "custom": [resource("tekton.dev/v1", "TaskRun", "run", spec=tasks)],
    }
    root = write_files(tmp_path / "r", {name + ".yaml": as_yaml(*o) for name, o in objects.items()})

    assert changed(root, ".", left=1) == {
        "accounts.yaml": ["-- name: pul", "+- name: pull"],
        "custom.yaml": [f"+    {KEY}:", "+    - name: pull"],
        "hiding.yaml": ["+  - name: pull"],
        "job.yaml": [f"+      {KEY}:", "+      - name: pull"],
        "misplaced.yaml": [f"+  {KEY}:", "+  - name: pull", f"-    {KEY}:", "-    - name: pull"],
        "misspelt.yaml": ["-  imagePulSecrets:", f"+  {KEY}:"],
        "near.yaml": ["-  - name: pulll", "+  - name: pull"],
        "second.yaml": ["+  - name: proxy"],
        "strings.yaml": ["-  - pull", "+  - name: pull"],
    }


def test_no_name_is_made_up(tmp_path):
    root = write_files(tmp_path / "r", {"job.yaml": as_yaml(job("job", IMAGE))})

    assert changed(root, "job.yaml", left=1) == {}


def test_a_subchart_gets_its_own_key_in_the_file_that_has_the_name(tmp_path):
    chart = write_chart(tmp_path / "r/app", {"templates/a.yaml": template("a", keyed=True)})
    write_chart(chart / "charts/db", {"templates/b.yaml": template("b", keyed=True)}, f"{KEY}: []")
    root = write_files(tmp_path / "r", {"a.yaml": f"{KEY}:\n- name: pull\n", "b.yaml": "x: 1\n"})

    assert changed(root, "app", "-f", "a.yaml", "-f", "b.yaml") == {
        "a.yaml": ["+db:", f"+  {KEY}:", "+  - name: pull"]
    }


def test_a_chart_with_no_key_gets_one_that_is_set_at_once(tmp_path):
    text = as_yaml(deployment("a", IMAGE))
    write_chart(tmp_path / "r/app", {"templates/a.yaml": text})
    root = write_files(tmp_path / "r", {"v.yaml": "x: 1\n"})

    found = changed(root, "app", "-f", "v.yaml", "--secret=pull")

    assert found.keys() == {"app/templates/a.yaml", "app/values.yaml", "v.yaml"}
    assert found["v.yaml"] == [f"+{KEY}:", "+  - name: pull"]


def test_values_are_mended_where_a_controller_takes_them_from(tmp_path):
    root = repository(tmp_path / "r")
    held = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: v, namespace: shop}\ndata:\n"
    held += f"  values.yaml: |\n    {KEY}: [pull]\n"
    reference = {"kind": "ConfigMap", "name": "v"}
    argo = application(helm={"releaseName": "argo", "valuesObject": {KEY: named("pul")}})
    files = {
        "apps/unset.yaml": as_yaml(helm_release("unset")),
        "apps/from.yaml": as_yaml(helm_release("f", valuesFrom=[reference])),
        "apps/held.yaml": held,
        "apps/misspelt.yaml": as_yaml(helm_release("m", values={"imagePulSecrets": LISTED})),
        "apps/argo.yaml": as_yaml(argo),
        "apps/secret.yaml": as_yaml(secret("pull", namespace="shop")),
    }

    assert changed(write_files(root, files), "apps") == {
        "apps/argo.yaml": ["-        - name: pul", "+        - name: pull"],
        "apps/held.yaml": [f"-    {KEY}: [pull]", f"+    {KEY}: [{{name: pull}}]"],
        "apps/misspelt.yaml": ["-    imagePulSecrets:", f"+    {KEY}:"],
        "apps/unset.yaml": ["+  values:", f"+    {KEY}:", "+      - name: pull"],
    }


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        (
            "helmfile.yaml",
            "releases:\n- name: shop\n  chart: ./charts/shop\n",
            ["+  values:", f"+  - {KEY}:", "+    - name: pull"],
        ),
        (
            "kustomization.yaml",
            "helmCharts:\n- name: shop\n  releaseName: shop\n",
            ["+  valuesInline:", f"+    {KEY}:", "+    - name: pull"],
        ),
    ],
)
def test_a_tool_that_installs_a_chart_is_given_values(tmp_path, name, content, lines):
    root = write_files(repository(tmp_path / "r"), {name: content})

    assert changed(root, name, "--secret=pull") == {name: lines}


def test_one_overlay_patches_all_workloads_of_a_base_that_others_share(tmp_path):
    generated = {"name": "pull", "type": "kubernetes.io/dockerconfigjson"}
    generated["literals"] = ['.dockerconfigjson={"auths":{"r.example":{"auth":"YTpi"}}}']
    prod = {
        "namePrefix": "p-",
        "secretGenerator": [generated],
        "resources": ["../base", "o.yaml"],
    }
    files = {
        "base/kustomization.yaml": "resources: [all.yaml]\n",
        "base/all.yaml": as_yaml(deployment("a", IMAGE), deployment("b", IMAGE)),
        "dev/kustomization.yaml": "resources: [../base]\n",
        "prod/kustomization.yaml": as_yaml(prod),
        "prod/o.yaml": as_yaml(pod("own", IMAGE, secrets=["pul"])),
    }

    assert changed(write_files(repository(tmp_path / "r"), files), "prod") == {
        "prod/o.yaml": ["-  - name: pul", "+  - name: pull"],
        "prod/kustomization.yaml": [
            "+patches:",
            "+- target:",
            "+    kind: Deployment",
            "+  patch: |-",
            "+    - op: add",
            f"+      path: /spec/template/spec/{KEY}",
            "+      value:",
            "+      - name: pull",
        ],
    }


def test_a_flux_kustomization_is_patched_if_only_its_cluster_has_the_secret(tmp_path):
    apps = as_yaml(kustomization("apps", "./apps"))
    files = {
        "apps/a.yaml": as_yaml(deployment("a", IMAGE, namespace="shop")),
        "clusters/prod/apps.yaml": apps,
        "clusters/prod/secret.yaml": stream(secret("pull", namespace="shop")),
        "clusters/dev/apps.yaml": apps,
    }
    root = write_files(repository(tmp_path / "r"), files)

    assert list(changed(root, "clusters", left=1)) == ["clusters/prod/apps.yaml"]
    assert yaml.safe_load(files_in(root)["clusters/prod/apps.yaml"])["spec"]["patches"]
