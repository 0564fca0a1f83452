"""The outputs that the manual shows for `check` are real. tests/check holds these to a cluster."""

import re
import shlex
from pathlib import Path

import pytest

from support.checking import predict
from support.objects import (
    deployment,
    hook,
    job,
    secret,
    stream,
    template,
    write_chart,
    write_files,
)

ROOT = Path(__file__).parents[2]
EXAMPLE = re.compile(r"```console\n\$ kindpull check ([^|\n]+)\n(.+?)```", re.DOTALL)
EXAMPLES = [
    pytest.param(*example, id=page.stem)
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    for example in EXAMPLE.findall(page.read_text())
    if "--keep-failed" not in example[0]  # tests/cluster/check/test_keep_failed.py pastes that one
    if page.stem != "gitops"
]
IMAGE = "registry.example.com/shop:1.0"
UPGRADE = hook("pre-upgrade")
CLEANUP = f"""\
apiVersion: batch/v1
kind: Job
metadata:
  name: cleanup
  annotations: {{helm.sh/hook: pre-delete}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{{name: main, image: "{IMAGE}"}}]
"""


@pytest.fixture
def inputs(tmp_path):
    files = {
        "templates/api.yaml": template("api", IMAGE, keyed=True),
        "templates/cleanup.yaml": CLEANUP,
    }
    write_chart(tmp_path / "shop", files, "imagePullSecrets: []")
    injector = deployment("injector", secrets=["regcred"])
    (container,) = injector["spec"]["template"]["spec"]["containers"]
    container["env"] = [{"name": "SIDECAR_IMAGE", "value": "registry.example.com/sidecar:1.0"}]
    web = {"templates/api.yaml": files["templates/api.yaml"]}
    write_chart(tmp_path / "web", web, "imagePullSecrets: []")
    migrate = job("migrate", "r.example/migrate:1", secrets=["pull-b"], annotations=UPGRADE)
    for version, name, hooks in (("old", "pull-a", []), ("new", "pull-b", [migrate])):
        own = {"secret": [secret(name)], "api": [deployment("api", secrets=[name])], "hook": hooks}
        write_chart(tmp_path / version, {f"templates/{k}.yaml": stream(*v) for k, v in own.items()})
    api = deployment("api", IMAGE, secrets=["pull"])
    exporter = deployment("exporter", "quay.io/prometheus/node-exporter:v1.9.0")
    manifests = {
        "injector.yaml": stream(injector),
        "prod.yaml": "imagePulSecrets: [{name: pull}]",
        "api.yaml": stream(api),
        "metrics.yaml": stream(api, exporter),
        "typo.yaml": stream(secret("reg-cred"), deployment("api", IMAGE, secrets=["regcred"])),
    }
    return write_files(tmp_path, manifests)


def steady(text):
    return re.sub(r" \(predicted\)|  \([\d.]+ s\)", "", text)


@pytest.mark.parametrize(("arguments", "shown"), EXAMPLES)
def test_an_example_is_what_the_command_prints(inputs, arguments, shown):
    assert_prints(arguments, shown, inputs)


@pytest.mark.parametrize("title", ["A Flux repository", "An Argo CD repository"])
def test_a_repository_goes_from_nothing_to_green_as_its_page_says(tmp_path, title):
    page = (ROOT / "docs/gitops.md").read_text().partition(f"## {title}\n")[2].partition("\n## ")[0]
    api = template("api", IMAGE, keyed=True)
    write_chart(tmp_path / "charts/web", {"templates/api.yaml": api}, "imagePullSecrets: []")
    blocks = re.findall(r"```\w+\n([#$]) ([^\n]+)\n(.+?)```", page, re.DOTALL)

    for sign, first, rest in blocks:
        if sign == "$":
            assert_prints(first.removeprefix("kindpull check "), rest, tmp_path / "repository")
        else:
            file = tmp_path / "repository" / first.split()[-1]
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text((file.read_text() if file.exists() else "") + rest)

    assert "PASS" in blocks[-1][2]


def assert_prints(arguments, shown, folder):
    printed = steady(predict(*shlex.split(arguments), cwd=folder).output)

    parts = (re.escape(each.strip("\n")) for each in steady(shown).split("..."))
    assert re.search("(?s:.*)".join(parts), printed), printed
