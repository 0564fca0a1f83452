import pytest

from kindpull._charts.offline import OfflineCluster
from kindpull._charts.values import load_values
from kindpull._check.configuring import configure
from kindpull._check.flags import read_flags
from kindpull._check.sources import read_sources
from kindpull._cli.arguments import build_parser
from kindpull._host.settings import Settings
from support.objects import write_chart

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


@pytest.fixture
def options():
    return lambda *words: read_flags(build_parser().parse_args(["check", *map(str, words)]))


@pytest.fixture
def release(options):
    """The input as `check` reads and configures it, with no cluster."""

    def configured(*words, **settings):
        given, offline = options(*words), OfflineCluster()
        values = load_values(given.values_files, given.assignments)
        return configure(read_sources(given, values, Settings(**settings), offline), given, offline)

    return configured


@pytest.fixture
def pod():
    return lambda spec="", name="app": POD.format(name=name, spec=f"  {spec}")


@pytest.fixture
def chart(tmp_path):
    return lambda files, values="": write_chart(tmp_path / "my charts" / "app", files, values)
