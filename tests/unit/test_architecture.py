"""The shape that docs/architecture.md describes."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "e2e" / "kindpull"
PURE = ["_host", "_objects", "_config", "_asking", "_charts", "_sources", "_report", "_analysis"]
LAYERS = [
    *PURE,
    *("_docker", "_registry", "_kube", "_cluster", "_pulls"),
    *("_executors", "_check", "_patching", "_audit", "_testing", "_scenarios", "_cli"),
]
OF_THE_CLUSTER = {"docker", "pytest_kind", "kubernetes", "urllib3"}
OF_THE_CLUSTER |= {f"kindpull.{layer}" for layer in LAYERS[len(PURE) : LAYERS.index("_executors")]}
EXCEPTIONS = {
    ("_check/run.py", "kindpull._executors.kind"),  # late, and only without --predict
    ("_audit/run.py", "kindpull._audit.live"),  # late, and only without --from
    ("_executors/predict/client_models.py", "kubernetes"),  # its models, and no request
}


def imported(source, path):
    """Every module or name that the source imports, in any way and at any depth."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = ["kindpull", *Path(path).parts][: -node.level] if node.level else []
            module = ".".join(filter(None, [*base, node.module]))
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and "import" in ast.unparse(node.func):
            yield from (each.value for each in node.args if isinstance(each, ast.Constant))


def forbidden_for(path):
    layer = Path(path).parts[0]
    found = {f"kindpull.{later}" for later in LAYERS[LAYERS.index(layer) + 1 :]}
    if layer in PURE or (
        layer in ("_executors", "_check", "_patching") and not path.startswith("_executors/kind/")
    ):
        found |= OF_THE_CLUSTER | {"kindpull._executors.kind"}
    if layer == "_asking":
        found.remove("urllib3")  # late, and only with --online
    if layer == "_audit":
        found |= OF_THE_CLUSTER | {"kindpull._executors.kind", "kindpull._audit.live"}
        found -= {"kindpull._audit.live"} if "/live/" in path else set()
    if path.startswith("_executors/kind/"):
        found.add("kindpull._executors.predict")  # an observed verdict never comes from the model
        found.add("kindpull._analysis.kubelet_rules")
    if path.startswith("_executors/kind/") and Path(path).stem not in ("executor", "session"):
        found.add("kindpull._cluster.cluster")  # each part is given only what it uses
    if LAYERS.index(layer) < LAYERS.index("_scenarios"):
        found |= {f"kindpull.{name}" for name in __import__("kindpull").__all__}
    return {each for each in found if (path, each) not in EXCEPTIONS}


def violations(source, path):
    barred = tuple(f"{each}." for each in forbidden_for(path))
    return [name for name in imported(source, path) if f"{name}.".startswith(barred)]


def sources():
    return {
        file.relative_to(PACKAGE).as_posix(): file.read_text()
        for file in PACKAGE.glob("_*/**/*.py")
    }


def test_every_package_has_its_place():
    assert {Path(path).parts[0] for path in sources()} == set(LAYERS)


def test_imports_run_one_way():
    found = {path: violations(source, path) for path, source in sources().items()}

    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("_objects/a.py", "from kindpull._charts.chart import Chart"),
        ("_objects/a.py", "import kindpull._cli.main"),
        ("_objects/a.py", "from kindpull import _report"),
        ("_objects/a.py", "from kindpull import Sandbox"),
        ("_objects/a.py", "from .._kube import api"),
        ("_analysis/findings/a.py", "from ..._cluster.cluster import Cluster"),
        ("_analysis/a.py", "def late():\n    import docker.errors"),
        ("_charts/a.py", "class A:\n    def late(self):\n        from pytest_kind import Kind"),
        ("_host/a.py", "importlib.import_module('kubernetes.client')"),
        ("_check/plan.py", "if TYPE_CHECKING:\n    from kindpull._kube.api import Api"),
        ("_executors/predict/a.py", "from ..kind import executor"),
        ("_executors/kind/a.py", "from kindpull._analysis.kubelet_rules import predict"),
        ("_executors/kind/a.py", "from kindpull._cluster.cluster import Cluster"),
    ],
)
def test_a_forbidden_import_is_caught(path, source):
    assert len(violations(source, path)) == 1


def test_a_prediction_loads_none_of_the_clusters_libraries(tmp_path):
    (tmp_path / "pod.yaml").write_text("apiVersion: v1\nkind: Pod\n")
    program = (
        "import sys; from kindpull._cli.main import main;"
        "print(main(['check', '--predict', 'pod.yaml']), *sys.modules)"
    )

    for _ in range(2):  # the first may read the client's models
        ran = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)

    code, *loaded = ran.splitlines()[-1].split()
    assert (code, OF_THE_CLUSTER.intersection(loaded)) == ("1", set())
