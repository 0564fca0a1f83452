"""What `check` says of an input. Each test runs twice: predicted alone, and on a real cluster.

The second also holds the prediction to what was observed.
"""

import functools

import pytest

from support.checking import observe_and_predict, predict
from support.registries import _only_loopback_resolves  # noqa: F401

BOTH = [pytest.param(each, marks=getattr(pytest.mark, each)) for each in ("predicted", "observed")]


@pytest.fixture(scope="session", params=BOTH)
def check(request):
    if request.param == "predicted":
        return predict
    return functools.partial(observe_and_predict, request.getfixturevalue("cluster"))
