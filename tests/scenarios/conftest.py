"""Runs each scenario over engine, symbol format and runtime. Select with -k, as in `-k soft-mdb-6.8`."""

import pytest

from tests.support.debugging import Debug, combinations
from tests.support.processes import no_process_left


def pytest_generate_tests(metafunc):
    if "debug" in metafunc.fixturenames:
        allowed = {}
        for mark in metafunc.definition.iter_markers("only"):
            allowed = mark.kwargs | allowed
        metafunc.parametrize("debug", combinations(**allowed), ids="-".join, indirect=True)


@pytest.fixture
def debug(request):
    """`debug("Program.cs")` is a session on that program. Afterwards every message is validated."""
    with no_process_left():
        debug = Debug(request.param)
        yield debug
        debug.close()
