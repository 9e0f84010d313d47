"""How a launched program is run: its input, terminals, restarts, modules and crashes."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from mono_dap.harness import RequestFailed
from tests.support import toolchain
from tests.support.debugging import assert_explains, each_engine, events, once, only
from tests.support.processes import ends, listening_sockets, suspend


@pytest.fixture
def in_terminal(debug):
    """Launches through an editor whose terminal is a pair of pipes. Gives the session and that terminal."""
    terminals = []

    def launch(source, flags=(), **options):
        def run(request):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            terminals.append(subprocess.Popen(request["args"], cwd=request["cwd"], **pipes))
            terminals[-1].request = request
            return {}

        session = debug.adapter(source)
        session.client.handlers["runInTerminal"] = run
        session.launch(**debug.options(program=debug.build(source, flags=flags), **options))
        session.client.wait_until(lambda: session.process_id, "the process")
        return session, terminals[-1]

    yield launch
    for terminal in terminals:
        with terminal:
            terminal.kill()


def prompted(debug, **options):
    session = debug("Served.cs", **options)
    session.start()
    session.wait_output("name> ")
    return session


@each_engine
@pytest.mark.parametrize("no_debug", [False, True])
def test_the_debug_console_is_the_programs_input(debug, no_debug):
    session = prompted(debug, noDebug=no_debug)
    session.type("1 + 1")
    session.type("quit")
    assert (session.finish(), session.output) == (7, "name> got 1 + 1 1.5\n")


@once
def test_no_debug_stops_nowhere(debug):
    session = debug("Orders.cs", noDebug=True, stopAtEntry=True)
    session.set_breakpoints("multiply")
    assert session.finish() == 21


@once
def test_run_passes_its_own_input_on(debug):
    command = [sys.executable, "-m", "mono_dap", "run", debug.build("Served.cs")]
    result = subprocess.run(command, input="a\nbc", capture_output=True, text=True, timeout=60)
    assert result.returncode == 7
    assert "got a 1.1\ngot bc 1.2\n" in result.stdout


@each_engine
def test_debug_options_through_the_environment(debug):
    session = debug("Orders.cs", passDebugOptionsViaEnvironmentVariable=True)
    session.run_to("multiply")
    assert b"--debug" not in Path(f"/proc/{session.process_id}/cmdline").read_bytes()
    assert session.finish() == 21


@each_engine
@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"console": "integratedTerminal"}, "integrated"),
        ({"console": "externalTerminal"}, "external"),
        ({"externalConsole": True}, "external"),
    ],
)
def test_a_terminal_passes_arguments_exactly(in_terminal, tmp_path, options, kind):
    arguments = ["", "b\\s", '"q"', "it's $HOME", "é\n漢"]
    session, terminal = in_terminal(
        "Echo.cs", args=["surroundings", *arguments], cwd=tmp_path, env={"GREETING": "a b"}, **options
    )
    session.run_to("reported")
    assert terminal.request["kind"] == kind
    assert not os.path.exists(os.path.dirname(terminal.request["args"][-1]))
    assert not listening_sockets(terminal.pid) | listening_sockets(session.client.transport.process.pid)
    assert session.finish() == 0
    expected = "".join(f"[{each}]\n" for each in arguments) + f"cwd={tmp_path}\nenv=a b\n"
    assert terminal.stdout.read().decode() == expected


@each_engine
def test_a_terminal_gives_input_and_the_exit_code(in_terminal):
    session, terminal = in_terminal("Served.cs", console="integratedTerminal")
    terminal.stdin.write(b"typed\n")
    terminal.stdin.close()
    assert session.run_to("answer").locals["line"] == '"typed"'
    assert (session.finish(), terminal.wait(10)) == (7, 7)


@each_engine
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGKILL"])
def test_a_program_in_a_terminal_dies_with_us(in_terminal, ending):
    session, _ = in_terminal("Busy.cs", args=["sleep"], console="integratedTerminal")
    session.run_to("sleep")
    session.client.transport.process.send_signal(signal.Signals[ending])
    session.client.transport.process.wait(10)
    assert ends(session.process_id)


@once
def test_an_editor_that_speaks_uris_gets_the_terminals_folder_as_one(debug, tmp_path):
    session, asked = debug.adapter("Orders.cs"), []
    session.client.observers.append(lambda message: message["type"] == "request" and asked.append(message))
    session.initialize(pathFormat="uri", supportsRunInTerminalRequest=True)
    options = debug.options(program=debug.build("Orders.cs"), cwd=tmp_path, console="integratedTerminal")
    with pytest.raises(RequestFailed, match="refused"):
        session.launch(**options).start()
    assert [each["arguments"]["cwd"] for each in asked] == [tmp_path.as_uri()]


@once
def test_an_editor_without_terminals_is_told(debug):
    with pytest.raises(RequestFailed) as failure:
        debug("Orders.cs", console="integratedTerminal").start()
    assert_explains(failure.value.message, "internalConsole")


@each_engine
def test_a_launched_program_can_be_left_running(debug, tmp_path):
    os.mkfifo(fifo := tmp_path / "input")
    with open(fifo, "r+b", buffering=0) as typed:
        session = debug("Served.cs", stdinFile=fifo)
        typed.write(b"one\n")
        session.run_to("answer")
        session.client.request("disconnect", {"terminateDebuggee": False})
        session.close()
        typed.write(b"two\nquit\n")
        assert os.waitstatus_to_exitcode(os.waitpid(session.process_id, 0)[1]) == 7


@each_engine
def test_restart_keeps_breakpoints_and_takes_new_arguments(debug):
    session = debug("Echo.cs", args=["surroundings", "old"])
    session.set_breakpoints("reported")
    session.resume()
    first = session.process_id
    session.restart()
    assert session.wait_stop().marker == "reported"
    assert ends(first) and session.process_id != first
    session.restart(**debug.options(program=debug.build("Echo.cs"), args=["surroundings", "new"]))
    assert session.wait_stop().marker == "reported"
    assert session.finish() == 0
    assert [line for line in session.output.split() if line[0] == "["] == ["[old]", "[old]", "[new]"]


@once
def test_a_slow_request_shows_progress_and_can_be_cancelled(debug):
    session = debug.adapter("Orders.cs")
    session.initialize(supportsProgressReporting=True)
    order = session.launch(program=debug.build("Orders.cs")).run_to("call")["order"]
    client = session.client
    suspend(session.process_id)
    slow = client.send("variables", {"variablesReference": order.raw["variablesReference"]})
    while client.wait_event("progressStart")["body"].get("requestId") != slow:
        pass
    client.request("cancel", {"requestId": slow})
    with pytest.raises(RequestFailed) as failure:
        client.response(slow)
    assert failure.value.message == "cancelled"
    os.kill(session.process_id, signal.SIGCONT)
    assert session.finish() == 21


@only(runtime="6.8")
def test_modules_and_loaded_sources(debug):
    session = debug("Orders.cs")
    session.run_to("multiply")
    told = {body["module"]["name"]: body["module"] for _, body in events(session, "module")}
    assert told["Orders"]["symbolStatus"] == "Symbols loaded."
    modules = {each["name"]: each for each in session.client.request("modules", {})["modules"]}
    assert modules["Orders"] == told["Orders"] | {"isOptimized": False}
    assert modules["Orders"]["symbolFilePath"].endswith(debug.format)
    assert "no symbols" in modules["mscorlib"]["symbolStatus"]
    page = session.client.request("modules", {"startModule": 1, "moduleCount": 1})
    assert (page["modules"], page["totalModules"]) == (list(modules.values())[1:2], len(modules))
    sources = session.client.request("loadedSources", {})["sources"]
    assert [each["path"] for each in sources] == [str(toolchain.PROGRAMS / "Orders.cs")]


@only(engine="soft")
def test_an_assembly_loaded_from_bytes_finds_its_symbols_beside_the_program(debug, tmp_path):
    folder = shutil.copytree(debug.build("Served.cs").parent, tmp_path / "app")
    plugin = debug.build("Orders.cs")
    for symbols in plugin.parent.glob("Orders.*db"):
        shutil.copy(symbols, folder)
    session = prompted(debug, program=folder / "Served.exe")
    session.set_breakpoints("multiply", source=toolchain.PROGRAMS / "Orders.cs")
    session.type(f"load {plugin}")
    assert session.wait_stop().locals["count"] == "3"


@only(format="mdb")
def test_an_emitted_assembly_breaks_nothing(debug):
    session = prompted(debug)
    session.set_breakpoints("answer")
    session.type("emit")
    frames = session.wait_stop().frames
    assert next(frame for frame in frames if "Served.Emit(" in frame.name).locals["made"]
    assert session.client.request("modules", {})["totalModules"] >= 2
    session.start()
    session.type("quit")
    assert session.finish() == 7


@only(format="mdb")
@pytest.mark.parametrize(("fault", "words"), [("segfault", "SIGSEGV"), ("overflow", "overflow")])
def test_a_crash_is_reported_and_ends_the_session(debug, tmp_path, fault, words):
    session = prompted(debug, cwd=tmp_path)
    session.type(fault)
    stops = [str(stop.raw) for stop in session.stops()]
    assert session.exit_code not in (None, 0, 7)
    said = [*stops, *map(session.output_of, ("stdout", "stderr", "console"))]
    assert words.lower() in "".join(said).lower()
    assert "does not speak" not in "".join(said)


@only(format="mdb")
def test_a_program_exits_though_a_thread_has_missed_the_signal_for_the_shutdown(debug):
    env = {"LD_LIBRARY_PATH": str(toolchain.compile_c("lingering.c").parent)}
    assert debug("Lingering.cs", env=env).finish() == 7


@each_engine
@pytest.mark.parametrize(("args", "exit_code"), [([], 5), (["refuse"], None)])
def test_terminate_lets_a_running_program_clean_up_but_not_refuse(debug, args, exit_code):
    session = debug("Tidy.cs", flags=["-r:Mono.Posix.dll"], args=args)
    session.start()
    session.wait_output("ready")
    session.client.request("terminate", {})
    assert (session.finish(), session.output) == (exit_code, "ready\ntidied\n")
    assert ends(session.process_id)


@once
def test_terminate_lets_a_program_in_a_terminal_clean_up(in_terminal):
    session, terminal = in_terminal("Tidy.cs", ["-r:Mono.Posix.dll"], console="integratedTerminal")
    session.start()
    assert terminal.stdout.readline() == b"ready\n"
    session.client.request("terminate", {})
    assert (session.finish(), terminal.stdout.read()) == (5, b"tidied\n")
