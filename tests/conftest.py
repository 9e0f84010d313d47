"""Fixtures and settings that every test folder shares."""

import signal

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support import toolchain  # noqa: E402

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    max_examples=100,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(params=toolchain.FORMATS)
def symbol_format(request):
    """Runs a test once for each symbol format: "mdb" and "pdb"."""
    return request.param


@pytest.fixture(params=toolchain.RUNTIMES)
def runtime(request):
    """Runs a test once for each runtime, and gives the path of its `mono`."""
    return toolchain.runtime(request.param)


def pytest_configure(config):
    # Under nohup, or as a background job, we ignore these, and so would the programs that tests send them to.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    config.addinivalue_line("markers", "only(engine, format, runtime): narrows where a scenario runs")
