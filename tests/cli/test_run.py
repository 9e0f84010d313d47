"""`mono-dap run`."""

import json
import os
import pty
import signal
import subprocess

import pytest

from mono_dap.harness import MONO_DAP, line_of
from tests.support import toolchain
from tests.support.agents import Program, free_port
from tests.support.debugging import native_debugger
from tests.support.processes import no_process_left

ORDERS = toolchain.PROGRAMS / "Orders.cs"
RETURN, CALL = line_of(ORDERS, "return"), line_of(ORDERS, "call")


def run(*arguments, cwd=toolchain.PROGRAMS, **env):
    command = [*MONO_DAP, "run", *arguments]
    with no_process_left():
        return subprocess.run(
            command, cwd=cwd, env=os.environ | env, capture_output=True, text=True, timeout=60
        )


def stops(result):
    return [each for each in map(json.loads, result.stdout.splitlines()) if each["event"] == "stopped"]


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
        f"     {RETURN} | return sum; // @return",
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


def test_expressions_are_printed_and_a_bad_one_does_not_end_the_run(orders):
    result = run(orders, f"--break=Orders.cs:{RETURN}", "--print", "sum + Price", "--print", "absent")
    good, bad, last = result.stdout.splitlines()[-3:]
    assert (good, last, result.returncode) == ("  sum + Price = 28", "total 21", 21)
    assert bad.startswith("  absent = <")


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_unless_it_is_refused(orders, no_color):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        env = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
        command = [*MONO_DAP, "run", orders, f"--break={ORDERS}:{RETURN}"]
        assert subprocess.run(command, stdout=terminal, env=env, timeout=60).returncode == 21
        heading = next(line for line in screen if b"Stopped" in line)
    assert (b"\x1b[" in heading) == (not no_color)


def test_an_unhandled_exception_is_shown_with_its_stack_and_locals():
    result = run(toolchain.compile_csharp("Throws.cs"), "--", "main")
    lines = result.stdout.splitlines()
    assert lines[1:3] == [
        "  System.InvalidOperationException: outer",
        "  caused by System.FormatException: inner",
    ]
    assert lines[3].startswith("  #0 Throws.Fail(")
    assert lines[4].endswith("| throw error; // @throw")
    assert any(line.startswith("    error = ") for line in lines)
    assert result.returncode not in (0, 125)


@pytest.mark.parametrize("debugger", ["gdb", "lldb"])
def test_a_breakpoint_and_a_crash_in_c(debugger, tmp_path):
    native_debugger(debugger)
    c = toolchain.PROGRAMS / "interop.c"
    result = run(
        toolchain.compile_csharp("Interop.cs"),
        *("--engine=mixed", f"--native-debugger={debugger}", f"--break={c}:{line_of(c, 'scaled')}"),
        *("--json", "--", "crash"),
        cwd=tmp_path,
        LD_LIBRARY_PATH=str(toolchain.compile_c(c).parent),
    )
    hit, crash = stops(result)
    assert {"name": "product", "value": "42", "type": "int"} in hit["locals"]
    assert "Segmentation fault" in str(crash["exception"])
    assert (crash["source"], crash["locals"][0]["name"]) == ("*nowhere = 1; // @crash", "nowhere")
    assert crash["frames"][-1]["name"].startswith("Interop.Main")
    assert (result.returncode, list(tmp_path.iterdir())) == (128 + signal.SIGABRT, [])


def test_a_launch_json_written_for_vscode_mono_debug(tmp_path):
    folder = tmp_path / "Mon café"
    (folder / ".vscode").mkdir(parents=True)
    (folder / "data").mkdir()
    (folder / ".vscode/launch.json").write_text(
        """{"configurations": [{ // Every option that it has.
            "name": "Launch", "type": "mono", "request": "launch", "preLaunchTask": "build",
            "program": "${env:ECHO}", "args": ["surroundings", "${workspaceRoot}"], "cwd": "data",
            "runtimeExecutable": null, "runtimeArgs": [], "env": {}, "externalConsole": true,
            "console": "integratedTerminal", "passDebugOptionsViaEnvironmentVariable": false,
        }]}"""
    )
    echo = str(toolchain.compile_csharp("Echo.cs"))
    result = run("--config", folder / ".vscode/launch.json", ECHO=echo)
    assert result.stdout.startswith(f"[{folder}]\ncwd={folder}/data\n")
    assert 'task "build" is not run' in result.stderr


def test_an_attach_configuration(orders, tmp_path):
    port = free_port()
    attach = {"name": "A", "type": "mono", "request": "attach", "address": "localhost", "port": port}
    (tmp_path / ".vscode").mkdir()
    (tmp_path / ".vscode/launch.json").write_text(json.dumps({"configurations": [attach]}))
    assert "leave out APP" in run("--name=A", orders, cwd=tmp_path).stderr
    program = Program(toolchain.runtime("6.8"), orders, port, "server=y,suspend=y")
    try:
        command = [*MONO_DAP, "run", "--name=A", f"--break={ORDERS}:{RETURN}", "--json"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert [stop["source"] for stop in stops(result)] == ["return sum; // @return"]
        program.hear("total 21")
    finally:
        program.close()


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
