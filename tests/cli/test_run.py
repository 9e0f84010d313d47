"""`mono-dap run`."""

import json
import signal
import subprocess

import pytest

from mono_dap.harness import MONO_DAP, line_of
from tests.support import toolchain
from tests.support.processes import no_process_left

ORDERS = toolchain.PROGRAMS / "Orders.cs"
RETURN, CALL = line_of(ORDERS, "return"), line_of(ORDERS, "call")


def run(*arguments):
    command = [*MONO_DAP, "run", *arguments]
    with no_process_left():
        return subprocess.run(command, cwd=toolchain.PROGRAMS, capture_output=True, text=True, timeout=60)


@pytest.fixture
def orders():
    return toolchain.compile_csharp(ORDERS)


@pytest.mark.parametrize("engine", ["soft", "native"])
def test_stops_and_output_are_printed_in_order(orders, engine):
    result = run(orders, "--break", f"Orders.cs:{RETURN}", "--engine", engine)
    first, heading, *rest = result.stdout.splitlines()
    assert (result.returncode, result.stderr, first) == (21, "", "ordering")
    assert heading.startswith("Stopped (breakpoint)")
    assert rest == [
        f"  #0 Shop.Order.Total(int count) at {ORDERS}:{RETURN}",
        f"  #1 Shop.Program.Main(string[] args) at {ORDERS}:{CALL}",
        "    this = {Shop.Order}",
        "    count = 3",
        "    sum = 21",
        "total 21",
    ]


def test_json_lines(orders):
    breaks = [f"--break={ORDERS}:{line}" for line in (RETURN, CALL, 999)]
    result = run(orders, *breaks, "--json", "--runtime", toolchain.runtime("6.8"))
    records = [json.loads(line) for line in result.stdout.splitlines()]

    stops = [each for each in records if each["event"] == "stopped"]
    assert [[frame["line"] for frame in stop["frames"]] for stop in stops] == [[CALL], [RETURN, CALL]]
    assert {"name": "sum", "value": "21", "type": "int"} in stops[1]["locals"]
    assert "".join(each["output"] for each in records if each["event"] == "output") == "ordering\ntotal 21\n"
    assert (records[-2]["event"], records[-2]["line"]) == ("unbound", 999)
    assert records[-1] == {"event": "exited", "code": 21}
    assert result.returncode == 21


def test_arguments_after_the_dashes_are_the_programs():
    result = run(toolchain.compile_csharp("Echo.cs"), "--", "surroundings", "--json", "--", "")
    assert result.stdout.startswith(f"[--json]\n[--]\n[]\ncwd={toolchain.PROGRAMS}\n")


def test_a_breakpoint_that_never_bound_is_explained(orders):
    result = run(orders, "--break", "Orders.cs:999")
    assert (result.returncode, result.stdout) == (21, "ordering\ntotal 21\n")
    (line,) = result.stderr.splitlines()
    assert line.partition("Orders.cs:999 never bound: ")[2] not in ("", "None")


def test_a_launch_that_fails_is_one_line():
    result = run("Absent.exe")
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (125, "")
    assert "Absent.exe" in line


@pytest.mark.parametrize("place", ["Orders.cs", "Orders.cs:0", ":3", "Orders.cs:x"])
def test_a_bad_place_is_refused(place):
    result = run("Orders.exe", "--break", place)
    assert result.returncode == 2
    assert "FILE:LINE, as in" in result.stderr


@pytest.mark.parametrize(("ending", "status"), [("interrupt", 130), ("reader leaves", 141)])
def test_an_early_end_is_quiet_and_takes_the_program_along(ending, status):
    busy = toolchain.PROGRAMS / "Busy.cs"
    command = [*MONO_DAP, "run", toolchain.compile_csharp(busy), f"--break={busy}:{line_of(busy, 'turn')}"]
    with no_process_left():
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        assert process.stdout.readline() == b"running\n"
        if ending == "interrupt":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
        assert (process.communicate(timeout=20)[1], process.returncode) == (b"", status)
