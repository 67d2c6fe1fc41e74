import pytest

from support import RUNS_ALL


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: only `ci/test --all` runs it")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not RUNS_ALL:
        pytest.skip("only `ci/test --all` runs it")
