"""The manual's links lead somewhere, its commands and settings are taken, and its outputs are real.

The outputs are predicted here. tests/check holds predictions to a cluster.
"""

import itertools
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from kindpull._cli.arguments import build_parser
from kindpull._config.project import resolve_check
from kindpull._config.resolving import resolve_settings
from kindpull._objects.trees import strings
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
PAGES = {page: page.read_text() for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
BLOCK = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")
EXAMPLE = re.compile(r"```console\n\$ kindpull check ([^|\n]+)\n(.+?)```", re.DOTALL)
EXAMPLES = [
    pytest.param(*example, id=page.stem)
    for page, text in PAGES.items()
    for example in EXAMPLE.findall(text)
    if "--keep-failed" not in example[0]  # tests/cluster/check/test_keep_failed.py pastes that one
    if page.stem not in ("gitops", "README")  # each has a test of its own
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


def blocks_in(language):
    found = (each for text in PAGES.values() for each in BLOCK.findall(text))
    return [content for named, content in found if re.fullmatch(language, named)]


def anchors_in(text):
    """Return the anchors that GitHub gives the headings."""
    headings = re.findall(r"(?m)^#+ (.+)", BLOCK.sub("", text))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def links_in(page):
    for link in re.findall(r"\]\((?!https://)([^)]+)\)", BLOCK.sub("", PAGES[page])):
        path, _, anchor = link.partition("#")
        yield link, (page.parent / path).resolve() if path else page, anchor


def test_each_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {link}"
        for page in PAGES
        for link, file, anchor in links_in(page)
        if not file.exists() or (anchor and anchor not in anchors_in(PAGES[file]))
    ]

    assert broken == []


def test_the_front_page_leads_to_each_other_page():
    front = ROOT / "README.md"

    assert PAGES.keys() - {file for _, file, _ in links_in(front)} == {front}


def shell_texts():
    """Yield all that may hold a command line: scripts, outputs, and the texts and lists of YAML."""
    yield from blocks_in("sh|console|text")
    documents = [each for block in blocks_in("yaml") for each in yaml_in(block)]
    for path, value in strings(documents):
        yield f"kindpull check {value}" if path[-2:] == ("with", "args") else value
    for words in re.findall(r"command: \[(kindpull, .*)\]", "".join(PAGES.values())):
        yield words.replace(", ", " ")


def yaml_in(block):
    return [] if "{{-" in block else yaml.safe_load_all(block)  # a chart's template is no YAML


def command_lines():
    for text in shell_texts():
        joined = re.sub(r"\$\{\{ matrix.kubernetes \}\}", "1.35", text.replace("\\\n", " "))
        for line in re.findall(r"(?m)(?:^ *|^\$ |exec |\| |/bin/)kindpull (.+)", joined):
            words = shlex.split(line, comments=True)
            yield list(itertools.takewhile(lambda word: word not in ("|", ">", "&&"), words))


def test_each_command_line_is_taken(tmp_path):
    parser, lines = build_parser(), list(command_lines())

    for words in lines:
        print(shlex.join(words))  # argparse exits, and does not say for which line
        resolve_settings(vars(parser.parse_args(words)), tmp_path)

    assert {words[0] for words in lines} >= {"check", "audit", "run", "report", "up", "explain"}


@pytest.mark.parametrize("block", blocks_in("toml"), ids=lambda block: block.split()[0])
def test_each_settings_file_is_taken(block, tmp_path, monkeypatch):
    name = "pyproject.toml" if "[tool.kindpull" in block else "kindpull.toml"
    monkeypatch.chdir(write_files(tmp_path, {name: block}))

    settings = resolve_settings({})

    releases = resolve_check({"paths": []}, settings).chosen if "release]]" in block else []
    assert settings.origins or releases


def test_the_front_page_takes_a_repository_to_a_verdict_and_mends_it(inputs):
    page = PAGES[ROOT / "README.md"]
    [(arguments, shown)] = EXAMPLE.findall(page)
    [lines] = re.findall(r"(?m)^kindpull check (.*--patch.*)\n(git apply .*)", page)
    patching, applying = (shlex.split(each, comments=True) for each in lines)
    repository = inputs / "repository"
    repository.mkdir()
    (inputs / "shop").rename(repository / "shop")
    subprocess.run(["git", "init", "--quiet"], cwd=repository, check=True)

    assert_prints(arguments, shown, repository)
    predict(*patching, cwd=repository)
    subprocess.run(applying, cwd=repository, check=True)

    assert predict(*shlex.split(arguments), cwd=repository).code == 0


def test_the_fix_and_the_baseline_that_are_shown_each_make_the_chart_pass(inputs):
    [fix] = [each for each in blocks_in("yaml") if each.endswith("      containers:\n")]
    [baseline] = [each for each in blocks_in("yaml") if each.startswith("version: 1")]
    write_files(inputs, {"baseline.yaml": baseline})
    flags = ("--baseline=baseline.yaml", "--release=shop-prod", "--namespace=shop")
    assert predict("shop", *flags, cwd=inputs).code == 0

    fixed = CLEANUP.replace("    spec:\n", fix.removesuffix("      containers:\n"))
    write_files(inputs, {"shop/templates/cleanup.yaml": fixed})

    assert predict("shop", cwd=inputs).code == 0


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
