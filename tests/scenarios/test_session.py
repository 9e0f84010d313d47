"""A session from its first request to its end, however that comes."""

import os
import signal
from pathlib import Path

import pytest

from mono_dap.harness import RequestFailed
from tests.support.debugging import assert_explains, assert_methods, each_engine, events, once, only
from tests.support.processes import ends, suspend


def test_breakpoint_stack_locals_step_and_exit_code(debug):
    session = debug("Orders.cs")
    (breakpoint,) = session.set_breakpoints("multiply")

    stop = session.resume()
    assert (stop.reason, stop.marker) == ("breakpoint", "multiply")
    assert stop.raw["hitBreakpointIds"] == [breakpoint.raw["id"]]
    assert stop.raw["allThreadsStopped"]
    assert stop.thread in stop.threads
    assert_methods(stop.frames, "Shop.Order.Total", "Shop.Program.Main")
    assert stop.top.name == "Shop.Order.Total(int count)"
    assert [frame.marker for frame in stop.frames] == ["multiply", "call"]
    assert [scope.name for scope in stop.top.scopes] == ["Locals"] + ["Registers"] * (
        debug.engine == "native"
    )
    assert [variable.name for variable in stop.variables] == ["this", "count", "sum"]
    assert (stop.locals["this"], stop.locals["count"]) == ("{Shop.Order}", "3")

    stop = session.next()
    assert (stop.reason, stop.marker, stop.locals["sum"]) == ("step", "return", "21")

    assert session.finish() == 21
    assert session.output == "ordering\ntotal 21\n"
    order = [name for name, _ in events(session, "initialized", "stopped", "exited", "terminated")]
    assert order == ["initialized", "stopped", "stopped", "exited", "terminated"]
    assert [name for name, _ in events(session, "process", "stopped")] == ["process", "stopped", "stopped"]

    session.close()
    assert session.client.transport.process.returncode == 0


@each_engine
def test_program_gets_its_arguments_folder_and_environment_but_not_our_input(debug, tmp_path):
    arguments = [
        "",
        "two words",
        "b\\s",
        '"q"',
        "it's",
        "$HOME",
        "`id`",
        "*",
        "a;b",
        ">x",
        "é漢",
        "a\nb",
        "--",
    ]
    folder = tmp_path / "wörk 'dir' $x"
    folder.mkdir()
    greeting = ' $hello "wörld" = \\ '
    session = debug("Echo.cs", args=["surroundings", *arguments], cwd=folder, env={"GREETING": greeting})

    session.run_to("reported")
    adapter = session.client.transport.process.pid
    assert os.readlink(f"/proc/{session.process_id}/fd/0") != os.readlink(f"/proc/{adapter}/fd/0")

    assert session.finish() == 0
    assert session.output == "".join(f"[{each}]\n" for each in arguments) + f"cwd={folder}\nenv={greeting}\n"
    assert not list(folder.iterdir())


@each_engine
def test_output_arrives_at_once_unaltered_and_whole(debug):
    session = debug("Echo.cs", args=["output"])
    opening = "one\n\n\ntwo\r\n\ttab \x1b[1m\n^done\n*stopped\n(gdb) \nprompt> "

    session.run_to("prompted")
    session.wait_output("prompt> ")
    assert session.output == opening

    assert session.finish() == 0
    lines = [f"line {number} é漢😀\n" for number in range(20000)]
    assert session.output[len(opening) :].splitlines(keepends=True) == ["é漢😀\n", *lines, "no newline"]
    assert session.output_of("stderr") == "trouble\n"


@each_engine
@pytest.mark.parametrize(("how", "code"), [("exit", 200), ("killed", 128 + signal.SIGKILL)])
def test_exit_code_of_a_sudden_end(debug, how, code):
    assert debug("Echo.cs", args=[how]).finish() == code


def test_odd_paths_and_a_source_with_bom_and_crlf(debug, tmp_path):
    # The assembly's name is odd too, and the source lives apart from it.
    source = tmp_path / "dé jà 'vu' $x" / "Ör ders.cs"
    source.parent.mkdir()
    plain = Path(__file__).parents[1] / "programs" / "Orders.cs"
    source.write_bytes(b"\xef\xbb\xbf" + plain.read_bytes().replace(b"\n", b"\r\n"))

    session = debug(source)
    stop = session.run_to("return")
    assert (stop.path, stop.locals["sum"]) == (str(source), "21")
    assert session.finish() == 21


@only(format="mdb")
def test_pause_stops_a_busy_program_every_time(debug):
    session = debug("Busy.cs")
    session.start()
    session.wait_output("running")
    for _ in range(5):
        stop = session.pause()
        assert stop.reason == "pause"
        assert "Busy.Main(" in stop.frames[-1].name
        session.start()
    session.pause()
    assert session.next().reason == "step"


@each_engine
def test_pause_stops_a_sleeping_program(debug):
    session = debug("Busy.cs", args=["sleep"])
    session.run_to("sleep")
    session.start()
    stop = session.pause()
    assert (stop.reason, stop.frames[-1].marker) == ("pause", "sleep")
    assert stop.frames[-1].locals == {"args": "{string[1]}"}


@each_engine
def test_requests_that_need_a_stop_are_refused_while_running(debug):
    session = debug("Busy.cs")
    stop = session.run_to("turn")
    stale = {
        "stackTrace": {"threadId": stop.thread_id},
        "next": {"threadId": stop.thread_id},
        "scopes": {"frameId": stop.top.raw["id"]},
    }
    session.start()
    for command, arguments in stale.items():
        with pytest.raises(RequestFailed):
            session.client.request(command, arguments)
    assert stop.thread_id in [thread.id for thread in session.threads()]

    session.pause()
    with pytest.raises(RequestFailed) as refusal:
        session.client.request("scopes", stale["scopes"])
    assert_explains(refusal.value.message)


@once
def test_a_slow_request_does_not_block_another(debug):
    session = debug("Orders.cs")
    order = session.run_to("call")["order"]
    client = session.client

    suspend(session.process_id)
    slow = client.send("variables", {"variablesReference": order.raw["variablesReference"]})
    with pytest.raises(RequestFailed, match="noSuchRequest"):
        client.request("noSuchRequest")
    os.kill(session.process_id, signal.SIGCONT)

    assert [(each["name"], each["value"]) for each in client.response(slow)["variables"]] == [("Price", "7")]


@once
def test_disconnect_ends_a_program_that_no_longer_answers(debug):
    session = debug("Orders.cs")
    order = session.run_to("call")["order"]
    suspend(session.process_id)
    session.client.send("variables", {"variablesReference": order.raw["variablesReference"]})
    session.client.request("disconnect", {})
    assert ends(session.process_id)


@each_engine
@pytest.mark.parametrize("state", ["stopped", "running"])
@pytest.mark.parametrize("ending", ["terminate", "disconnect", "hang-up", "SIGTERM", "SIGKILL"])
def test_a_launched_program_ends_with_its_session(debug, ending, state):
    session = debug("Busy.cs", args=["sleep"])
    session.run_to("sleep")
    if state == "running":
        session.start()
    adapter = session.client.transport.process

    if ending == "terminate":
        assert session.capabilities["supportsTerminateRequest"]
        session.client.request("terminate", {})
        session.client.wait_event("terminated")
    elif ending == "disconnect":
        session.client.request("disconnect", {})
    elif ending == "hang-up":
        session.client.close()
        assert adapter.returncode == 0
    else:
        adapter.send_signal(signal.Signals[ending])
        adapter.wait(10)

    assert ends(session.process_id)


@each_engine
def test_disconnect_before_the_program_was_let_go(debug):
    session = debug("Orders.cs")
    session.client.request("disconnect", {})
    assert session.output == ""
