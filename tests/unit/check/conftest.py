import pytest

from support.loading import configured, options_of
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
def release():
    """The input as `check` reads and configures it, with no cluster."""
    return lambda *words, **settings: configured(options_of(*words, **settings))[1]


@pytest.fixture
def pod():
    return lambda spec="", name="app": POD.format(name=name, spec=f"  {spec}")


@pytest.fixture
def chart(tmp_path):
    return lambda files, values="": write_chart(tmp_path / "my charts" / "app", files, values)
