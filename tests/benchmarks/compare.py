"""kindpull beside the usual way. Prints the medians as the table in docs/performance.md."""

import argparse
import contextlib
import http.client
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from tests.benchmarks.baseline import Baseline, remove_built_images
from tests.benchmarks.dumps import write_dump
from tests.support.objects import (
    pod,
    project,
    resource,
    secret,
    stream,
    template,
    write_chart,
    write_files,
)
from tests.support.registries import MockRegistry
from tests.support.releases import FIRST_RELEASE, unpack_release

from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._asking.registries import Answer, Registries
from kindpull._cluster.lifecycle import using_cluster
from kindpull._config.resolving import resolve_settings
from kindpull._config.tools import HELM, KUBECTL
from kindpull._host.waiting import NotYet
from kindpull._kube import templates
from kindpull._pulls.workspace import Workspace
from kindpull._scenarios.cells import sample_cells

KINDPULL = [str(Path(sys.executable).with_name("kindpull"))]
CELLS = sample_cells()[::2][-100:]
LIBRARIES = "import pytest_kind, kubernetes, docker, tenacity"
# Reports the process's own peak, which leaves out kind, helm and the other programs that it runs.
# getrusage would not do: its figure starts from that of the parent.
WITH_PEAK = """
import atexit, sys
from kindpull._cli.main import main
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
sys.exit(main())
"""
ROWS = [
    ("the first release's scenarios, from no cluster: now / then", "run", "first release"),
    ("matrix cases, from no cluster: baseline / kindpull", "baseline cold", "cold"),
    ("the same on a running cluster: baseline / kindpull", "baseline warm", "warm"),
    ("`up` to a first private pull / kind to a first pod", "up", "kind"),
    ("`check` of 2 on a kept cluster / 2 pods by kubectl", "check 2", "kubectl 2"),
    ("`check` of 30 / 30 pods created directly", "check 30", "direct 30"),
    ("`check` of 300 / of 30, time", "check 300", "check 30"),
    ("`check` of 300 / of 30, memory in MB", "check 300 MB", "check 30 MB"),
    ("observing 300 workloads / predicting them", "observe 300", "predict 300"),
    ("predicting 3,000 / 300", "predict 3000", "predict 300"),
    ("predicting a chart, beyond `helm template` / the limit", "predict over helm", "limit s"),
    ("predicting 200 HelmReleases / 20", "200 HelmReleases", "20 HelmReleases"),
    ("the same / `helm template` for each in turn", "200 HelmReleases", "200 by helm"),
    ("its processor time / its time", "200 busy", "200 HelmReleases"),
    ("its memory in MB / the limit", "200 MB", "300 MB"),
    ("20 commands / 20 releases in one, on a kept cluster", "20 commands", "20 releases"),
    ("20 releases / 2", "20 releases", "2 releases"),
    ("`audit` of a dump of 150,000 pods / parsing it", "audit 150000", "parse 150000"),
    ("`audit` of 150,000 / of 15,000", "audit 150000", "audit 15000"),
    ("live `audit` of 10,000 pods / of 1,000, memory in MB", "live 10000 MB", "live 1000 MB"),
    ("settling 1,000 images on 5 hosts / one HEAD for each in turn", "ask 1000", "1000 in turn"),
    ("`check --predict --online` of them / the same", "online 1000", "1000 in turn"),
    ("peak memory of a full run with one job, in MB / the limit", "full run MB", "limit MB"),
    ("`kindpull --help` / importing the libraries", "help", "libraries"),
    ("the plugin's import / importing the libraries", "plugin", "libraries alone"),
]


def timed(*command):
    started = time.monotonic()
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(f"{command} failed:\n{result.stdout}{result.stderr}")
    return time.monotonic() - started, result


def with_peak(*arguments):
    seconds, result = timed(sys.executable, "-c", WITH_PEAK, *arguments)
    return seconds, int(result.stderr.rpartition("VmHWM:")[2].split()[0]) / 2**10


@contextlib.contextmanager
def running_cluster():
    try:
        timed(*KINDPULL, "up")
        yield
    finally:
        timed(*KINDPULL, "down")


def scenarios(_):
    then = sys.executable, "-m", "kindpull"
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, unpack_release(FIRST_RELEASE, folder)),
    ):
        timed(*then, "run", "-k", "crd/strict-validation")  # it builds images of its own
        before, result = timed(*then, "run", "--json=-")
    ids = [each["id"] for each in json.loads(result.stdout)["scenarios"]]
    seconds, result = timed(*KINDPULL, "run", "-k", " or ".join(ids), "--json=-")
    assert sorted(each["id"] for each in json.loads(result.stdout)["scenarios"]) == sorted(ids)
    return {"run": seconds, "first release": before}


def matrix(settings):
    def ours():
        selection = " or ".join(f"policy/{cell.id}" for cell in CELLS)
        seconds, result = timed(*KINDPULL, "run", "-k", selection, "--json=-")
        cells = json.loads(result.stdout)["scenarios"]
        return seconds, {
            each["id"].removeprefix("policy/"): each["cell"]["observed"] for each in cells
        }

    try:
        theirs, their_cold, their_warm = Baseline(settings).run(CELLS)
    finally:
        remove_built_images()
    cold, from_nothing = ours()
    with running_cluster():
        warm, on_running = ours()
    for verdicts in (from_nothing, on_running):
        if verdicts != theirs:
            sys.exit(f"The verdicts differ: {verdicts.items() ^ theirs.items()}")
    return {"baseline cold": their_cold, "cold": cold, "baseline warm": their_warm, "warm": warm}


def start_up(settings):
    plain = Baseline(settings).first_pod_seconds()
    started = time.monotonic()
    with running_cluster(), using_cluster(settings) as cluster:
        pull_directly(cluster, 1)
        return {"up": time.monotonic() - started, "kind": plain}


def pull_directly(cluster, count):
    """The seconds from creating pods, each with a private image of its own, until all run."""
    with Workspace(cluster, "direct") as space:
        space.secret("regcred", space.user())
        images = [
            cluster.registry.publish(space.image_name(), cluster.blueprint()) for _ in range(count)
        ]
        started = time.monotonic()
        pods = [
            space.create(
                templates.pod(f"p{n}", [templates.container("main", image.name)], ["regcred"])
            ).body
            for n, image in enumerate(images)
        ]
        for each in pods:
            assert (
                space.observer.wait(each["metadata"]["uid"], "main").outcome is PullOutcome.PULLED
            )
        return time.monotonic() - started


def workloads(count):
    """Each has its own image, so that no probe can stand for another."""
    pods = (
        templates.pod(
            f"w{n}", [templates.container("main", f"registry.example.com/w{n}:1")], ["regcred"]
        )
        for n in range(count)
    )
    return "\n---\n".join(json.dumps(templates.daemon_set(pod)) for pod in pods)


def small_check(settings):
    """Each side is the median of five, and neither counts the start of the cluster."""

    def by_kubectl():
        with using_cluster(settings) as cluster, Workspace(cluster, "direct") as space:
            space.secret("regcred", space.user())
            images = (
                cluster.registry.publish(space.image_name(), cluster.blueprint()) for _ in "ab"
            )
            pods = (
                templates.pod(f"p{n}", [templates.container("main", each.name)], ["regcred"])
                for n, each in enumerate(images)
            )
            Path("pods.yaml").write_text("\n---\n".join(map(json.dumps, pods)))
            kubectl = KUBECTL.path(settings), f"--kubeconfig={cluster.home.kubeconfig}"
            own = "--cache-dir=cache", f"--namespace={space.namespace}", "--filename=pods.yaml"
            commands = ["apply"], ["wait", "--for=condition=Ready"]
            return sum(timed(*kubectl, *each, *own)[0] for each in commands)

    with running_cluster(), tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("two.yaml").write_text(workloads(2))
        timed(*KINDPULL, "check", "two.yaml")  # whatever only a first check costs
        ours = statistics.median(timed(*KINDPULL, "check", "two.yaml")[0] for _ in range(5))
        return {"check 2": ours, "kubectl 2": statistics.median(by_kubectl() for _ in range(5))}


def check(settings):
    found = {}
    with running_cluster(), tempfile.TemporaryDirectory() as folder:
        for count in (30, 300):
            Path(folder, "all.yaml").write_text(workloads(count))
            found[f"check {count}"], found[f"check {count} MB"] = with_peak("check", folder)
            if count == 30:
                with using_cluster(settings) as cluster:
                    found["direct 30"] = pull_directly(cluster, 30)
                    await_quiet(cluster)
    return found


def predict(settings):
    """Uses the cluster only for the figure that the prediction is set against."""

    def predicted(*arguments):
        with mock.patch.dict(os.environ, DOCKER_HOST="unix:///nowhere"):
            return timed(*KINDPULL, "check", "--predict", *arguments)[0]

    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for count in (300, 3000):
            Path(folder, f"{count}.yaml").write_text(workloads(count))
        predicted(Path(folder, "300.yaml"))  # the first run reads the client's models
        for count in (300, 3000):
            found[f"predict {count}"] = predicted(Path(folder, f"{count}.yaml"))
        with running_cluster():
            found["observe 300"] = timed(*KINDPULL, "check", Path(folder, "300.yaml"))[0]

        listed = '"imagePullSecrets": {{ toJson .Values.imagePullSecrets }}'
        template = workloads(1).replace('"imagePullSecrets": [{"name": "regcred"}]', listed)
        files = {f"templates/w{n}.yaml": template.replace("w0", f"w{n}") for n in range(30)}
        chart, key = (
            write_chart(Path(folder, "app"), files),
            "--set=imagePullSecrets[0].name=regcred",
        )
        helm = timed(HELM.path(settings), "template", chart, key)[0]
        return found | {"predict over helm": predicted(chart, key) - helm, "limit s": 1}


def repository(_):
    """Each release is a chart of two workloads, with images of its own."""
    with running_cluster(), tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        names = [f"app{n}" for n in range(20)]
        for name in names:
            files = {
                f"templates/{w}.yaml": template(w, f"r.example/{name}/{w}:1", keyed=True)
                for w in ("api", "worker")
            }
            write_chart(Path(name), files, "imagePullSecrets: []")
        timed(*KINDPULL, "check", names[0])  # whatever only a first check costs
        found = {"20 commands": sum(timed(*KINDPULL, "check", name)[0] for name in names)}
        for count in (20, 2):
            listed = project(*({"name": name, "paths": [name]} for name in names[:count]))
            Path("kindpull.toml").write_text(listed)
            found[f"{count} releases"] = timed(*KINDPULL, "check")[0]
        return found


def helm_releases(settings):
    """Each HelmRelease deploys one local chart, with a namespace and a pull secret of its own."""
    found = {}
    for count in (2, 20, 200):  # the first pays whatever only a first prediction costs
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            write_flux_repository(Path(folder), count)
            before = os.times()
            seconds, peak = with_peak("check", "--predict", ".", "--json=report.txt")
            busy = sum(os.times()[2:4]) - sum(before[2:4])
            judged = json.loads(Path("report.txt").read_text())["workloads"]
            assert [each["status"] for each in judged] == ["ok"] * count
            helm = HELM.path(settings), "template", "--set=imagePullSecrets[0].name=pull"
            in_turn = sum(timed(*helm, f"app{n}", "charts/app")[0] for n in range(count))
        found[f"{count} HelmReleases"] = seconds
    return found | {"200 by helm": in_turn, "200 busy": busy, "200 MB": peak, "300 MB": 300}


def write_flux_repository(root, count):
    git = {"url": "https://git.example/acme/platform.git"}
    for command in (["init", "--quiet"], ["remote", "add", "origin", git["url"]]):
        subprocess.run(["git", *command], cwd=root, check=True)
    api = template("{{ .Release.Name }}", keyed=True)
    write_chart(root / "charts/app", {"templates/api.yaml": api}, "imagePullSecrets: []")
    source = {"sourceRef": {"kind": "GitRepository", "name": "platform", "namespace": "flux"}}
    apps = {"path": "./apps", **source}
    files = {
        "clusters/production/apps.yaml": stream(
            resource("source.toolkit.fluxcd.io/v1", "GitRepository", "platform", "flux", spec=git),
            resource("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", "flux", spec=apps),
        )
    }
    for name in (f"app{n}" for n in range(count)):
        spec = {
            "chart": {"spec": {"chart": "./charts/app", **source}},
            "values": {"imagePullSecrets": [{"name": f"{name}-pull"}]},
        }
        files[f"apps/{name}.yaml"] = stream(
            resource("v1", "Namespace", name),
            secret(f"{name}-pull", namespace=name),
            resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, name, spec=spec),
        )
    write_files(root, files)


def audit(_):
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "dump.json")
        for count in (15_000, 150_000):
            write_dump(file, count)
            flags = "--private=r.example", "--ignore=no-pull-secret", f"--json={folder}/out.json"
            found[f"audit {count}"], found[f"audit {count} MB"] = with_peak(
                "audit", "--from", file, *flags
            )
            assert Path(folder, "out.json").read_text().count('"no-pull-secret"') == count // 100
        parse = "import json, os, sys; held = json.load(open(sys.argv[1])); os._exit(0)"
        found["parse 150000"] = timed(sys.executable, "-c", parse, file)[0]
        return found | {"dump MB": file.stat().st_size / 2**20}


def live_audit(settings):
    """The pods are those of 100 workloads, and wait for a scheduler that does not exist."""
    found, made = {}, 0
    with running_cluster(), using_cluster(settings) as cluster, ThreadPoolExecutor(4) as pool:

        def create(number):
            item = pod(None, namespace="default", schedulerName="none")
            item["metadata"]["generateName"] = f"app{number % 100}-"
            cluster.api.create(item)

        for count in (1000, 10_000):
            made += len(list(pool.map(create, range(made, count))))
            found[f"live {count} MB"] = with_peak(
                "audit", f"--kubeconfig={cluster.home.kubeconfig}", "--public=*"
            )[1]
    return found


def online(_):
    """Each image has its own repository, so it takes a challenge, a token and a second HEAD."""
    names = [f"app{n}" for n in range(200)]
    with contextlib.ExitStack() as stack:
        public = [f"{each}:1" for each in names]
        hosts = [stack.enter_context(MockRegistry(public=public)) for _ in range(5)]
        for host in hosts:
            host.delay = 0.1
        images = [host.image(each) for host in hosts for each in public]

        started, registries = time.monotonic(), Registries(60)
        registries.ask_all((each, None) for each in images)
        assert {registries.ask(each).answer for each in images} == {Answer.SERVED}
        found = {"ask 1000": time.monotonic() - started}

        file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "all.yaml")
        pods = (
            templates.pod(f"p{n}", [templates.container("main", e)], [])
            for n, e in enumerate(images)
        )
        file.write_text("\n---\n".join(map(json.dumps, pods)))
        found["online 1000"] = timed(*KINDPULL, "check", "--predict", "--online", file)[0]

        started = time.monotonic()
        for host in hosts:
            with contextlib.closing(http.client.HTTPConnection(host.host)) as connection:
                for each in names:
                    connection.request("HEAD", f"/v2/{each}/manifests/1")
                    connection.getresponse().read()
        return found | {"1000 in turn": time.monotonic() - started}


def await_quiet(cluster):
    def attempt():
        if any(pod["metadata"]["namespace"] != "kube-system" for pod in cluster.watch.pods()):
            raise NotYet("some are left")

    cluster.watch.wait("the pods to go", attempt, timeout=120)


def memory(_):
    return {"full run MB": with_peak("run", "--jobs=1")[1], "limit MB": 250}


def imports(_):
    def inside(before, statement):
        code = (
            f"{before}; import time; t = time.monotonic(); {statement}; print(time.monotonic() - t)"
        )
        return float(timed(sys.executable, "-c", code)[1].stdout)

    return {
        "help": timed(*KINDPULL, "--help")[0],
        "libraries": timed(sys.executable, "-c", LIBRARIES)[0],
        "plugin": inside("import pytest", "import kindpull._testing.plugin"),
        "libraries alone": inside("import pytest", LIBRARIES),
    }


def main():
    every = (imports, start_up, small_check, check, predict, helm_releases, repository)
    every += (audit, live_audit, online, matrix, scenarios, memory)
    measures = {each.__name__: each for each in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", default=list(measures), help=", ".join(measures))
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    os.environ["KINDPULL_NAME"] = "benchmark"
    settings, samples = resolve_settings({}), defaultdict(list)
    for name in arguments.measures:
        for _ in range(arguments.runs):
            found = measures[name](settings)
            print("sample:", {key: round(value, 3) for key, value in found.items()}, flush=True)
            for key, value in found.items():
                samples[key].append(value)
    for title, top, bottom in ROWS:
        if top in samples:
            above, below = statistics.median(samples[top]), statistics.median(samples[bottom])
            print(f"| {title} | {above:.3g} / {below:.3g} | {above / below:.2f} |")


if __name__ == "__main__":
    main()
