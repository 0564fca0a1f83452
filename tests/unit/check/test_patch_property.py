"""A passing input is broken and written untidily. The patch mends it or is empty, and never harms.

KINDPULL_TEST_PATCHES and KINDPULL_TEST_SEED give a longer run, or another. `-s` shows the counts.
"""

import copy
import os
import random
import re
import textwrap
from dataclasses import dataclass

import pytest
import yaml

from support.gitops import application, helm_release, repository
from support.objects import named, resource, secret, write_chart
from support.untidy import Writer, files_in, patch_and_apply

SEED = int(os.environ.get("KINDPULL_TEST_SEED", "1"))
PATCHES = int(os.environ.get("KINDPULL_TEST_PATCHES", "1"))
"""For each layout. Plain manifests are quicker, and get three times as many."""
KEY, NAME = "imagePullSecrets", "shop-login"
SLIPS = ("imagePulSecrets", "imagePullSecret", "imagepullsecrets", "ImagePullSecrets")
ABOUT_SECRETS = re.compile(r"(?i)pull?secret|shop.?lo")
PRINTS_SECRETS = re.compile(r"\{\{-? (range|end|toYaml \.|\. )")
IN_BRACKETS = re.compile(r'[\[\]{}]|^\s*"')
BOM, LOGIN = "\ufeff".encode(), secret(NAME)

TEMPLATE = """\
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Chart.Name }}-NAME # {{ .Release.Name }}
  labels: {{ toJson .Values.labels }}
spec:
SECRETS  containers:
    - name: main
      image: {{ .Values.image.repository }}:1
"""
READS_OBJECTS = """\
  {{- with .Values.imagePullSecrets }}
  imagePullSecrets:
    {{- toYaml . | nindent 4 }}
  {{- end }}
"""
READS_NAMES = """\
  {{- with .Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ . }}
    {{- end }}
  {{- end }}
"""
DEFAULTS = "labels: {}\nimage:\n  repository: r.example/app\n"


@dataclass
class Input:
    arguments: list[str]
    documents: dict[str, list]


def spoil(chance, holder, key):
    """Break the list of secrets that a mapping has."""
    value = holder.pop(key)
    are_names = isinstance(value[0], str)
    near = chance.choice(["shop-logn", "shoplogin", "shop-logim", "shop-logins"])
    holder |= chance.choice(
        [
            {},
            {key: chance.choice([[], None, {}])},
            {chance.choice(SLIPS) if key == KEY else "pullSecret": value},
            {key: [near] if are_names else named(near)},
            {key: named(NAME) if are_names else [NAME]},
            {key: chance.choice([NAME, {"name": NAME}])},
        ]
    )


def workload(chance, name, *, is_broken):
    spec = {"containers": [{"name": "main", "image": "r.example/app:1", "args": ["-v", "a: b"]}]}
    spec |= {KEY: named(NAME), "nodeSelector": {"disk": "ssd"}}
    if is_broken and chance.random() < 0.2:
        spec["containers"][0][KEY] = spec.pop(KEY)
    elif is_broken:
        spoil(chance, spec, KEY)
    spec = dict(chance.sample(list(spec.items()), len(spec)))
    once = {"template": {"spec": spec | {"restartPolicy": "Never"}}}
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": spec}
    version, kind, body = chance.choice(
        [
            ("v1", "Pod", spec),
            ("batch/v1", "Job", once),
            ("batch/v1", "CronJob", {"schedule": "0 1 * * *", "jobTemplate": {"spec": once}}),
            ("apps/v1", "Deployment", {"selector": {"matchLabels": labels}, "template": template}),
        ]
    )
    return resource(version, kind, name, spec=body)


def workloads(chance):
    broken = [True, *(chance.random() < 0.4 for _ in range(2))]
    chance.shuffle(broken)
    return [workload(chance, f"w{n}", is_broken=each) for n, each in enumerate(broken)]


def manifests(chance, _root):
    first, *others = workloads(chance)
    return Input(["apps"], {"apps/a.yaml": [first], "apps/b.yaml": others, "apps/s.yaml": [LOGIN]})


def overlay(chance, _root):
    prod = {"namePrefix": "prod-", "resources": ["../base", "s.yaml"]}
    documents = {
        "base/kustomization.yaml": [{"resources": ["all.yaml"]}],
        "base/all.yaml": workloads(chance),
        "dev/kustomization.yaml": [{"resources": ["../base"]}],
        "prod/kustomization.yaml": [prod],
        "prod/s.yaml": [LOGIN],
    }
    return Input(["prod"], documents)


def write_the_chart(chance, root):
    """Write a chart with a subchart. Return how it reads its secrets, and sound values."""
    reads = chance.choice([READS_OBJECTS, READS_NAMES])
    for folder in ("charts/shop", "charts/shop/charts/db"):
        write_chart(root / folder, {"templates/api.yaml": pod_template("api", reads)}, DEFAULTS)
    values = {"labels": {"team": "shop"}, "image": {"repository": "r.example/own"}}
    if reads == READS_OBJECTS:
        values[KEY] = named(NAME)
    else:
        values["image"]["pullSecrets"] = [NAME]
    return reads, values | {"db": copy.deepcopy(values)}


def pod_template(name, reads):
    return TEMPLATE.replace("NAME", name).replace("SECRETS", reads)


def broken_values(chance, root):
    reads, values = write_the_chart(chance, root)
    own = chance.choice([values, values["db"]])
    spoil(chance, *((own, KEY) if reads == READS_OBJECTS else (own["image"], "pullSecrets")))
    return values


def templates(chance, root):
    """One pod has no secrets, or has them in its container, misspelt, or in the other shape."""
    reads, values = write_the_chart(chance, root)
    inside = textwrap.indent(reads, "    ").replace("nindent 4", "nindent 8")
    text = chance.choice(
        [
            pod_template("job", ""),
            pod_template("job", "") + inside,
            pod_template("job", reads.replace(f"  {KEY}:", f"  {chance.choice(SLIPS)}:")),
            pod_template("job", READS_NAMES.replace("- name: ", "- "))
            if reads == READS_NAMES
            else pod_template("job", READS_NAMES.replace("image.pullSecrets", KEY)),
        ]
    )
    step = chance.choice([1, 1, 2])
    text = re.sub(
        r"(?m)^ +|(?<=- )(?=name: main)", lambda m: m[0] * step or "  " * (step - 1), text
    )
    text = re.sub(r"(?<=nindent )\d+", lambda m: str(int(m[0]) * step), text)
    text = chance.choice(["", "# é\n", "{{/* containers: */}}\n---\n"]) + text
    text = text.removesuffix(chance.choice(["", "\n"])).replace("\n", chance.choice(["\n", "\r\n"]))
    folder = chance.choice(["charts/shop", "charts/shop/charts/db"])
    (root / folder / "templates/job.yaml").write_bytes(chance.choice([b"", BOM]) + text.encode())
    return Input(["charts/shop", "-f", "v.yaml"], {"v.yaml": [values]})


def values_file(chance, root):
    values = broken_values(chance, root)
    return Input(["charts/shop", "-f", "v.yaml", f"--secret={NAME}"], {"v.yaml": [values]})


def controller(chance, root):
    values = broken_values(chance, root)
    as_text = "".join(f"{line}\n" for line in Writer(chance).lines(values))
    holders = [
        helm_release(values=values),
        application(helm={"valuesObject": values}),
        application(helm={"values": as_text}),
    ]
    login = secret(NAME, namespace="shop")
    return Input(["apps"], {"apps/a.yaml": [chance.choice(holders)], "apps/s.yaml": [login]})


LAYOUTS = {manifests: 3, overlay: 1, values_file: 1, controller: 1, templates: 1}


def but_for_secrets(tree):
    """Leave out pull secrets, the patches that add them, and what holds nothing else."""
    if isinstance(tree, str) and "\n" in tree:
        return but_for_secrets(yaml.safe_load(tree))
    if isinstance(tree, list):
        return list(map(but_for_secrets, tree))
    if not isinstance(tree, dict):
        return tree
    for each in tree.get("patches", ()):
        assert all(step["path"].endswith(f"/spec/{KEY}") for step in yaml.safe_load(each["patch"]))
    others = (key for key in tree if key != "patches" and not ABOUT_SECRETS.search(key))
    return {key: value for key in others if (value := but_for_secrets(tree[key])) != {}}


def assert_no_harm(name, old, new):
    """The lines that have gone were about pull secrets, and the others have their bytes."""
    if "templates/" not in name:
        before, after = (but_for_secrets(list(yaml.safe_load_all(each))) for each in (old, new))
        assert before == after
    assert old.startswith(BOM) == new.startswith(BOM)
    assert new.count(b"\r\n") == (new.count(b"\n") if b"\r\n" in old else 0)
    may_change = (PRINTS_SECRETS if "templates/" in name else IN_BRACKETS).search
    lines = iter(new.removeprefix(BOM).splitlines(keepends=True))
    for line in old.removeprefix(BOM).splitlines(keepends=True):
        said = line.decode()
        if not (ABOUT_SECRETS.search(said) or may_change(said)) and line.endswith(b"\n"):
            is_moved = said.lstrip().startswith("#") or not said.strip()
            assert line in new if is_moved else _keeps(lines, line), line


def _keeps(lines, line):
    """A key that follows a removed one may take over its dash."""
    return any(each == line or each.replace(b"-", b" ", 1) == line for each in lines)


def trial(layout, chance, root):
    """Return whether the input was mended, or None if the check gave no finding to mend."""
    made, writer = layout(chance, repository(root)), Writer(chance)
    for name, documents in made.documents.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(writer.file(*documents))
    before = files_in(root)

    checked, patch = patch_and_apply(root, *made.arguments)

    if checked.code != 1:
        assert not patch
        return None
    after = files_in(root)
    assert after.keys() == before.keys()
    for name in (each for each in after if after[each] != before[each]):
        assert_no_harm(name, before[name], after[name])
    if patch:
        again, second = patch_and_apply(root, *made.arguments)
        assert (again.code, second) == (0, b""), again.output
    return bool(patch)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_patch_mends_or_is_empty(layout, tmp_path):
    """An input that kustomize or Helm refuses has no finding, so another is drawn in its place."""
    wanted, results = PATCHES * LAYOUTS[layout], {True: [], False: [], None: []}
    for number in range(2 * wanted + 4):
        if len(results[True] + results[False]) < wanted:
            chance = random.Random(f"{SEED} {layout.__name__} {number}")
            results[trial(layout, chance, tmp_path / str(number))].append(number)

    mended, left, passed_over = results.values()
    print(f"{layout.__name__}: {len(mended)} mended, left {left}, no finding in {passed_over}")
    assert len(mended) >= 0.9 * wanted
