"""Reading the next release while the kubelet decides on the one before."""

import pytest

from kindpull._charts import render
from kindpull._check.configuring import configure
from kindpull._check.read_ahead import ReadAhead
from kindpull._check.release_specs import ReleaseSpec
from kindpull._host.settings import Settings
from support.objects import template


def read_ahead(options):
    ahead = ReadAhead()
    ahead.expect(ReleaseSpec("next", None, options, Settings()))
    ahead.read()
    return ahead


@pytest.fixture
def app(chart):
    return chart({"templates/a.yaml": template("a", keyed=True)}, "imagePullSecrets: []")


def test_its_keys_are_then_set_without_helm(app, options, tmp_path, monkeypatch):
    given = options(app)
    sources = read_ahead(given).take(given)
    monkeypatch.delattr(render, "run")

    (chart,) = configure(sources, given, tmp_path / "kubeconfig").charts

    assert [key.path for key in chart.keys_set] == [("imagePullSecrets",)]


def test_no_other_release_is_given_what_was_read(app, options):
    assert read_ahead(options(app, "--set=a=1")).take(options(app, "--set=a=true")) is None


def test_its_error_waits_for_its_own_turn(chart, options):
    given = options(chart({"templates/a.yaml": '{{ fail "no licence key" }}'}))

    assert read_ahead(given).take(given) is None
