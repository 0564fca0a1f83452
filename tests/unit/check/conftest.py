import pytest

from kindpull._check.flags import read_flags
from kindpull._check.release import Release
from kindpull._cli.arguments import build_parser
from kindpull._host import redaction
from kindpull._host.settings import Settings

POD = """\
apiVersion: v1
kind: Pod
metadata:
  name: {name}
spec:
{spec}
  containers:
    - name: main
      image: registry.example.com/app:1
"""


@pytest.fixture(autouse=True)
def _nothing_concealed(monkeypatch):
    monkeypatch.setattr(redaction, "_concealed", set())


@pytest.fixture
def options():
    return lambda *words: read_flags(build_parser().parse_args(["check", *map(str, words)]))


@pytest.fixture
def release(options):
    """All that `check` does before it starts a cluster."""
    return lambda *words, **settings: Release(options(*words), Settings(**settings), [].append)


@pytest.fixture
def pod():
    return lambda spec="", name="app": POD.format(name=name, spec=f"  {spec}")


@pytest.fixture
def chart(tmp_path):
    def write(files, values="", name="app"):
        described = f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n"
        folder = tmp_path / "my charts" / name
        for path, content in {"Chart.yaml": described, "values.yaml": values, **files}.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(content)
        return folder

    return write
