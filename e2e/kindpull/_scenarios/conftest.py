import pytest

from kindpull import Sandbox
from kindpull._scenarios.driver import Driver
from kindpull._scenarios.selection import DEFAULT_SEQUENCES


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--all-cells", action="store_true")
    parser.addoption("--sequences", type=int, default=DEFAULT_SEQUENCES)


@pytest.fixture
def driver(sandbox: Sandbox) -> Driver:
    return Driver(sandbox)
