"""What only the native engine has to get right, seen through the adapter."""

import os
import shlex
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from tests.support import toolchain
from tests.support.debugging import assert_explains, events


@pytest.fixture
def mixed(debug, programs):
    return lambda *args, **options: debug(programs / "Mixed.cs", args=list(args), **options)


def names(stop):
    return [frame.name.partition("(")[0] for frame in stop.frames]


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_shared_generic_code_has_the_types_of_its_instantiation(debug, programs):
    session = debug(programs / "Shared.cs")
    session.set_breakpoints("pick", "convert", "structs")
    stops = session.stops()
    for type, item, none in (
        ("string", '"text"', "null"),
        ("System.Version", None, "null"),
        ("float", "1.5", "0"),
    ):
        pick, put = next(stops).frames[:2]
        assert put["none"].type == type
        assert put.locals["none"] == none
        assert put["pair"].members == {
            "Tag": "7",
            "First": item or put.locals["item"],
            "Second": str(1 << 40),
        }
        assert pick["this"].members == put["pair"].members
        assert pick["this"].type == f"Pair<{type}, long>"
    stop = next(stops)
    assert (stop.locals["from"], stop["to"].type, stop["both"].type) == (
        '"from"',
        "System.Uri",
        "System.Uri[]",
    )
    stop = next(stops)
    assert stop["overlay"].members == {"Whole": str(0x30004), "High": "3"}
    assert {"3", "0.25"} <= set(stop["entry"].members.values())


def test_a_stack_and_steps_pass_through_c(mixed, programs):
    library = toolchain.compile_c(programs / "relay.c")
    session = mixed("c", env={"LD_LIBRARY_PATH": str(library.parent)})
    session.run_to("relay")
    assert names(session.step_in()) == ["relay", "Mixed.ThroughC", "Mixed.Main"]
    stop = session.step_in()
    assert names(stop) == ["Mixed.Inner", "relay", "Mixed.ThroughC", "Mixed.Main"]
    assert stop.frames[2].locals["kept"] == "77"
    assert session.step_out().top.name == "relay"
    assert session.step_out().marker == "relay"
    assert (session.finish(), session.output) == (0, "89\n")


def test_stacks_stay_whole_as_emitted_code_comes_and_goes(mixed):
    session = mixed("emitted")
    session.set_breakpoints("inner")
    stacks = [[name for name in names(stop) if name != "Emitted"] for stop in session.stops()]
    assert stacks == [["Mixed.Inner", f"Emitted{n}", "Mixed.ThroughEmitted", "Mixed.Main"] for n in range(40)]


def test_an_assembly_loaded_from_bytes_has_named_frames_and_arguments(mixed):
    stop = mixed("bytes").run_to("inner")
    assert (names(stop)[1], stop.frames[1].locals["argument"]) == ("Mixed.Apply", "8")


def test_a_breakpoint_binds_in_every_domain(mixed):
    session = mixed("domains")
    session.set_breakpoints("inner")
    seen = [(stop.locals["value"] != "0", names(stop)[1], names(stop)[-1]) for stop in session.stops()]
    root, other = (False, "Mixed.Main", "Mixed.Main"), (True, "Mixed.InDomain", "Mixed.Main")
    assert seen == [root, other, other, root]
    assert session.finish() == 0


def test_a_step_follows_a_fault_into_a_finally_block(mixed):
    session = mixed("finally")
    session.run_to("fault")
    stop = session.next()
    if stop.marker != "cleanup":
        stop = session.next()  # the opening brace
    assert (stop.marker, stop.locals["before"], names(stop)) == ("cleanup", "3", ["Mixed.Fail", "Mixed.Main"])
    assert (session.finish(), session.output) == (0, "3\ncaught\n")


def test_a_million_recursive_calls_pass_under_one_step(mixed):
    session = mixed("fibonacci")
    session.run_to("recurse")
    stop = session.next()
    assert (stop.marker, stop.locals) == ("summed", {"n": "30", "sum": "832040"})


def test_a_deep_stack_is_whole(mixed):
    stop = mixed("deep").run_to("inner")
    assert names(stop) == ["Mixed.Inner", *["Mixed.Descend"] * 5001, "Mixed.Main"]
    assert stop.frames[4001].locals["depth"] == "4000"


def test_child_processes_run_undisturbed(mixed):
    assert mixed("child").run_to("inner").locals["value"] == "7"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTRAP])
def test_the_program_gets_the_signals_that_debuggers_use(mixed, tmp_path, number):
    assert mixed("signal", str(int(number)), cwd=tmp_path).finish() == 128 + number


def test_a_step_finds_a_callback_from_framework_code(mixed):
    session = mixed("sort")
    session.run_to("sort")
    session.set_breakpoints()
    stop = session.step_in()
    assert set(stop.locals) >= {"left", "right"}
    assert names(stop)[-1] == "Mixed.Main"
    assert names(session.step_out()) == ["Mixed.Main"]


@pytest.mark.parametrize("suspend", ["hybrid", "preemptive"])
def test_racing_threads_lose_no_hit(debug, programs, suspend):
    session = debug(programs / "Racing.cs", env={"MONO_THREADS_SUSPEND": suspend})
    session.set_breakpoints("count")
    seen = Counter((stop.locals["label"], stop.locals["round"]) for stop in session.stops())
    assert seen == {(f'"round {n}"', str(n)): 4 for n in range(25)}
    assert (session.finish(), session.output) == (0, "1200\n")


def test_the_runtime_may_be_a_script_that_execs_mono(debug, mixed, tmp_path):
    mono = shlex.quote(str(toolchain.runtime(debug.runtime)))
    wrapper = script(tmp_path / "run 'mono'", f'/bin/true\nexec {mono} "$@"')
    assert names(mixed("child", runtimeExecutable=wrapper).run_to("inner")) == ["Mixed.Inner", "Mixed.Main"]


def test_the_runtime_may_be_a_shared_library(mixed, programs, tmp_path):
    host = tmp_path / "host"
    subprocess.run([toolchain.tool("gcc"), "-o", host, programs / "host.c", "-ldl"], check=True, timeout=60)
    stop = mixed("child", runtimeExecutable=host).run_to("inner")
    assert (names(stop), stop.locals["value"]) == (["Mixed.Inner", "Mixed.Main"], "7")


def test_gdb_reads_no_init_file(mixed, tmp_path, monkeypatch):
    (tmp_path / ".gdbinit").write_text(f"shell touch {tmp_path}/read\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert mixed("child", cwd=tmp_path).finish() == 0
    assert not (tmp_path / "read").exists()


@pytest.mark.parametrize("victim", ["gdb", "program"])
def test_the_session_ends_when_a_process_is_killed_at_a_stop(mixed, victim):
    session = mixed("fibonacci")
    session.run_to("recurse")
    program = events(session, "process")[0][1]["systemProcessId"]
    tracer = Path(f"/proc/{program}/status").read_text().partition("TracerPid:")[2].split()[0]
    os.kill(int(tracer) if victim == "gdb" else program, signal.SIGKILL)
    session.client.wait_until(lambda: session.ended, "the end")
    if victim == "gdb":
        assert_explains(events(session, "output")[-1][1]["output"].strip(), "gdb")
