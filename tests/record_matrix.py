"""Rewrites the recorded matrix, and its table in the manual, from real runs.

kindpull run -k policy --all-cells --json matrix.json && python tests/record_matrix.py matrix.json
"""

import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
LETTERS = {"cached": "C", "pulled": "P", "denied": "**D**", "absent": "-"}

Rows = dict[tuple[str, str, str], list[str]]


def table(rows: Rows) -> str:
    """Settings that behave alike for an origin share a line."""
    holdings = list(dict.fromkeys(holding for _, _, holding in rows))
    lines: dict[tuple[str, str], list[str]] = {}
    for origin in dict.fromkeys(origin for _, origin, _ in rows):
        for setting in dict.fromkeys(setting for setting, _, _ in rows):
            cells = ("&nbsp;".join(LETTERS[o] for o in rows[setting, origin, h]) for h in holdings)
            lines.setdefault((origin, " | ".join(cells)), []).append(setting)
    head = [f"| image | setting | {' | '.join(holdings)} |", "|---" * (len(holdings) + 2) + "|"]
    body = [
        f"| {origin} | {', '.join(names)} | {cells} |" for (origin, cells), names in lines.items()
    ]
    return "\n".join(head + body)


def main(paths: list[str]) -> None:
    reports = [json.loads(Path(path).read_text()) for path in paths]
    rows: Rows = {}
    for scenario in (each for report in reports for each in report["scenarios"]):
        if cell := scenario.get("cell"):
            key = cell["policy"], cell["origin"], cell["credentials"]
            rows.setdefault(key, []).append(cell["observed"])
    cluster = reports[0]["cluster"]
    head = (
        f"# kubelet {cluster['kubelet_version']}, {cluster['runtime']}: IfNotPresent Never Always"
    )
    lines = [head, *(" ".join(["/".join(key), *outcomes]) for key, outcomes in rows.items())]
    (ROOT / "tests/unit/observed.txt").write_text("\n".join(lines) + "\n")
    page = ROOT / "docs/kubelet.md"
    marked = r"(?s)(?<=<!-- matrix -->\n).*(?=<!-- /matrix -->)"
    page.write_text(re.sub(marked, f"\n{table(rows)}\n\n", page.read_text()))


if __name__ == "__main__":
    main(sys.argv[1:])
