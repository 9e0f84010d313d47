"""A session carries on without symbols that are truncated or corrupt."""

import pytest

from mono_dap.harness import RequestFailed
from mono_dap.symbols.metadata import SIGNATURE
from tests.support.debugging import assert_explains, only
from tests.symbols.samples import copy, symbol_file


def truncate(data):
    # Mono checks no bounds in an MDB whose id is whole, and may abort the debuggee, so cut that id short.
    return data[: len(data) // 2 if data.startswith(SIGNATURE) else 24]


def overwrite_header(data):
    return b"\xff" * 16 + data[16:]


@pytest.mark.parametrize("damage", [truncate, overwrite_header])
def test_the_program_runs_and_the_breakpoint_names_the_file(debug, tmp_path, damage):
    built = debug.build("Orders.cs")
    program = copy(built, tmp_path)
    damaged = symbol_file(program, debug.format)
    damaged.write_bytes(damage(symbol_file(built, debug.format).read_bytes()))

    session = debug("Orders.cs", program=program)
    (breakpoint,) = session.set_breakpoints("call")
    session.start()
    assert session.finish() == 21
    assert "total 21" in session.output
    assert not breakpoint.verified
    assert_explains(breakpoint.message, damaged.name, "corrupt")


@only(format="mdb", runtime="6.8")
def test_lines_still_work_when_only_the_scopes_are_corrupt(debug, tmp_path):
    built = debug.build("Orders.cs")
    program = copy(built, tmp_path)
    data = bytearray(symbol_file(built, "mdb").read_bytes())
    data[44:48] = bytes(4)  # The count of compile units, which Mono itself never reads.
    symbol_file(program, "mdb").write_bytes(data)

    session = debug("Orders.cs", program=program)
    stop = session.run_to("multiply")
    with pytest.raises(RequestFailed) as failure:
        dict(stop.locals)
    assert_explains(failure.value.message, "Orders.exe.mdb", "corrupt")
    assert session.next().marker == "return"
    assert session.finish() == 21
