"""Sessions on the native engine, for each runtime."""

from pathlib import Path

import pytest

from tests.support.debugging import Combination, Debug
from tests.support.processes import no_process_left


@pytest.fixture
def programs():
    return Path(__file__).parent / "programs"


@pytest.fixture(
    params=[Combination("native", "mdb", "6.8"), Combination("native", "pdb", "6.12")], ids="-".join
)
def debug(request):
    with no_process_left():
        debug = Debug(request.param)
        yield debug
        debug.close()
