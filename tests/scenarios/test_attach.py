"""Programs that we did not start, that are embedded in a host, or whose files we do not have."""

import re
import shutil
import signal
import socket

import pytest

from mono_dap.harness import RequestFailed
from tests.support import toolchain
from tests.support.agents import Program, ending_agent, free_port, old_runtimes, older_agent
from tests.support.debugging import assert_explains, events, once, only
from tests.support.evaluating import outcome

pytestmark = only(engine="soft")
each_runtime = only(format="mdb")


@pytest.fixture
def serve(debug):
    programs = []

    def serve(mode="server=y,suspend=n", *, port=None, assembly=None, runtime=None):
        runtime = runtime or toolchain.runtime(debug.runtime)
        programs.append(Program(runtime, assembly or debug.build("Served.cs"), port or free_port(), mode))
        if mode == "server=y,suspend=n":
            programs[-1].hear("name> ")
        return programs[-1]

    yield serve
    for program in programs:
        program.close()


def stop_in(debug, program, line, **options):
    session = debug.adapter("Served.cs").attach(**{"address": "localhost", "port": program.port} | options)
    (breakpoint,) = session.set_breakpoints("answer")
    session.start()
    session.client.wait_until(lambda: breakpoint.verified, "the breakpoint to bind")
    program.say(line)
    stop = session.wait_stop()
    assert (stop.marker, stop.locals["line"]) == ("answer", f'"{line}"')
    return session


def test_attach_detach_and_attach_again(debug, serve):
    program = serve()
    for line in ("one", "two", "three"):
        session = stop_in(debug, program, line)
        assert events(session, "process")[0][1]["startMethod"] == "attach"
        session.close()
        program.hear(f"got {line}")
    assert program.quit() == 7


@each_runtime
def test_a_native_debugger_joins_and_leaves_with_the_agent_s_client(debug, serve):
    toolchain.tool("gdb")
    program = serve()
    for line in ("one", "two"):
        session = stop_in(debug, program, line, engine="mixed")
        assert session.next(granularity="instruction").marker == "answer"
        session.close()
        program.hear(f"got {line}")
    assert program.quit() == 7


@each_runtime
def test_a_waiting_program_misses_no_breakpoint_and_may_come_late(debug, serve):
    port = free_port()
    session = debug.adapter("Orders.cs").attach(port=port)
    serve("server=y,suspend=y", port=port, assembly=debug.build("Orders.cs"))
    assert session.run_to("first").marker == "first"
    assert session.finish() == 21


@each_runtime
@pytest.mark.parametrize("suspend", "yn")
def test_listening_takes_one_program_and_drops_strangers(debug, serve, suspend):
    session = debug.adapter("Served.cs").attach(listen=True, port=0)
    (breakpoint,) = session.set_breakpoints("answer")
    session.client.wait_until(lambda: session.output_of("console"), "the address")
    port = int(re.search(r"127\.0\.0\.1:(\d+)", session.output_of("console"))[1])
    with socket.create_connection(("127.0.0.1", port)) as stranger:
        stranger.sendall(b"GET / HTTP/1.1\r\n\r\n")
    program = serve(f"suspend={suspend}", port=port)
    session.start()
    session.client.wait_until(lambda: breakpoint.verified, "the breakpoint to bind")
    program.say("hello")
    assert session.wait_stop().marker == "answer"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


@once
@pytest.mark.parametrize("listen", [False, True])
def test_attach_to_a_dead_port_names_the_address(debug, listen):
    port = free_port()
    with pytest.raises(RequestFailed) as failure:
        debug.adapter().attach(port=port, timeout=0.2, listen=listen).start()
    assert_explains(failure.value.message, f"127.0.0.1:{port}", "--debugger-agent")


@once
@pytest.mark.parametrize("by", ["requestId", "progressId"])
def test_waiting_shows_progress_and_can_be_cancelled(debug, serve, by):
    session = debug.adapter()
    session.initialize(supportsProgressReporting=True)
    attach = session.client.send("attach", {"port": free_port(), "timeout": 60})
    progress = session.client.wait_event("progressStart")["body"]
    assert (progress["requestId"], progress["cancellable"]) == (attach, True)
    session.client.request("cancel", {by: progress[by]})
    with pytest.raises(RequestFailed) as failure:
        session.client.response(attach)
    assert failure.value.message == "cancelled"
    assert session.client.wait_event("progressEnd")["body"]["progressId"] == progress["progressId"]
    assert session.launch(program=debug.build("Orders.cs")).finish() == 21


@each_runtime
@pytest.mark.parametrize("ending", ["hang-up", "SIGTERM", "SIGKILL"])
def test_an_attached_program_outlives_us(debug, serve, ending):
    program = serve()
    session = stop_in(debug, program, "one")
    if ending == "hang-up":
        session.client.close()
    else:
        session.client.transport.process.send_signal(signal.Signals[ending])
        session.client.transport.process.wait(10)
    program.say("two")
    program.hear("got two")
    if ending != "SIGKILL":
        stop_in(debug, program, "three")


@each_runtime
def test_restart_attaches_again_and_terminate_debuggee_ends_the_program(debug, serve):
    program = serve()
    session = stop_in(debug, program, "one")
    session.restart()
    assert session.pause().reason == "pause"
    program.say("two")
    assert session.resume().locals["line"] == '"two"'
    session.client.request("disconnect", {"terminateDebuggee": True})
    assert program.process.wait(20) == 0


@pytest.mark.parametrize("ours", ["absent", "different"])
def test_assemblies_that_we_lack_come_from_the_agent(debug, serve, tmp_path, ours):
    built = debug.build("Served.cs")
    folder = shutil.copytree(built.parent, tmp_path / "deployed")
    program = serve(assembly=folder / built.name)
    (tmp_path / "symbols").mkdir()
    for mdb in folder.glob("*.mdb"):
        shutil.copy(mdb, tmp_path / "symbols")
    shutil.rmtree(folder)
    if ours == "different":
        folder.mkdir()
        shutil.copy(debug.build("Orders.cs"), folder / built.name)
    session = stop_in(debug, program, "far", symbolSearchPaths=[tmp_path / "symbols"])
    assert session.step_out().top.name.startswith("Served.Main")


@once
@pytest.mark.parametrize("how", ["launch", "attach"])
def test_a_host_that_embeds_mono(debug, serve, how):
    host = toolchain.compile_host("game_host.c")
    if how == "attach":
        session = stop_in(debug, serve(runtime=host), "frame")
        assert session.step_out().top.name.startswith("Served.Main")
    else:
        session = debug("Served.cs", runtimeExecutable=host)
        session.set_breakpoints("answer")
        session.start()
        session.wait_output("name> ")
        session.type("frame")
        assert session.wait_stop().locals["line"] == '"frame"'


@only(format="pdb")
@pytest.mark.parametrize("minor", [42, 44, 46, 47, 58, 65])
def test_other_protocol_versions(debug, serve, minor):
    program = serve()
    with older_agent(program.port, minor) as (port, too_new):
        session = stop_in(debug, program, "old", port=port)
        assert session.stop["place"].type == "System.Version"
        assert session.step_out().top.name.startswith("Served.Main")
        session.close()
    assert too_new == []


@once
def test_an_agent_that_is_too_old_is_named_and_left_running(debug, serve):
    program = serve()
    with older_agent(program.port, 41) as (port, _), pytest.raises(RequestFailed) as failure:
        debug.adapter().attach(port=port).start()
    assert_explains(failure.value.message, "2.41", "newer")
    stop_in(debug, program, "fine")


@each_runtime
def test_a_program_that_ends_while_we_attach_is_said_to_have_ended(debug, serve):
    program = serve()
    with ending_agent(program) as port, pytest.raises(RequestFailed) as failure:
        debug.adapter().attach(port=port).start()
    assert failure.value.message == "The program has ended."
    assert program.process.wait(20) == 7


VERSIONS = toolchain.ROOT / "tests" / "soft" / "Versions.cs"
# Each expression, its value, and the first version that is trusted with it. Older agents give a wrong
# value for the first three, and abort the program on the next four.
CALLS = [
    ("OrNine(4)", "4", 46),
    ("OrNine(null)", "9", 46),
    ("new string('a', 3)", '"aaa"', 46),
    ("Number()", "5", 54),
    ("Text()", '"five"', 54),
    ("Rank(Wild())", "2", 54),
    ("mood = Wild()", "Wild", 54),
    ("Show(Wild())", '"Wild"', 42),
    ("new TimeSpan(1, 2, 3).Minutes", "2", 42),
    ("squares[2] + squares[5]", "29", 42),
    ("squares.ContainsKey(3) || squares.ContainsKey(0)", "false", 42),
]


def refused_calls(session, program):
    """Tries CALLS, each of which must be right or refused, and lets the program run to its end."""
    (breakpoint,) = session.set_breakpoints("ready")
    session.start()
    session.client.wait_until(lambda: breakpoint.verified, "the breakpoint to bind")
    program.say("go")
    assert session.wait_stop().locals["line"] == '"go"'
    refused = []
    for text, value, _ in CALLS:
        if (result := outcome(session, text, "repl")[0]) != value:
            assert_explains(result, "agent cannot", "newer")
            refused.append(text)
    assert session.step_in().top.name.startswith("Versions.OrNine")
    assert session.finish() == 9
    return refused


@only(format="pdb", runtime="6.8")
@pytest.mark.parametrize("minor", [45, 46])
def test_calls_that_an_older_agent_gets_wrong_are_refused(debug, serve, minor):
    program = serve(assembly=debug.build(VERSIONS))
    with older_agent(program.port, minor) as (port, _):
        refused = refused_calls(debug.adapter(VERSIONS).attach(port=port), program)
    assert refused == [text for text, _, since in CALLS if minor < since]


@only(format="pdb", runtime="6.8")
@pytest.mark.parametrize("mono", [None, *old_runtimes()])
def test_a_real_agent_s_calls_are_right_or_refused(debug, serve, mono):
    program = serve(assembly=debug.build(VERSIONS), runtime=mono)
    refused = refused_calls(debug.adapter(VERSIONS).attach(port=program.port), program)
    assert set(refused) <= {text for text, _, since in CALLS if mono and since > 45}
