import ast
import re
from pathlib import Path

import kindpull

ROOT = Path(__file__).parents[2]
LAYERS = [
    *("_host", "_report", "_registry", "_kube", "_cluster"),
    *("_pulls", "_check", "_testing", "_scenarios", "_cli"),
]


def test_imports_run_one_way():
    upward = [
        f"{path.relative_to(ROOT)} imports {node.module}"
        for rank, layer in enumerate(LAYERS)
        for path in (ROOT / "e2e" / "kindpull" / layer).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom)
        and (node.module or "").startswith(tuple(f"kindpull.{up}" for up in LAYERS[rank + 1 :]))
    ]

    assert upward == []


def test_all_that_is_public_is_in_the_manual():
    manual = set(re.findall(r"\w+", (ROOT / "docs" / "writing-scenarios.md").read_text()))
    classes = [
        getattr(kindpull, name) for name in ("Sandbox", "Workload", "PullSecret", "Expectation")
    ]
    members = {name for each in classes for name in vars(each) if not name.startswith("_")}

    assert {*kindpull.__all__, *members} - manual == set()
    assert all(getattr(kindpull, name) for name in kindpull.__all__)
