"""Sessions on a process that was started with no debugger, and on core files."""

import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from mono_dap.harness import RequestFailed
from tests.support import toolchain
from tests.support.debugging import assert_explains, native_debugger, only
from tests.support.processes import ends
from tests.support.running import line, running

pytestmark = only(engine="native", format="mdb")
one_runtime = only(runtime="6.8")


@pytest.fixture
def look(debug):
    """Attaches, and gives the session and its first stop."""

    def look(**options):
        native_debugger(debug.debugger)
        session = debug.adapter("Stuck.cs").attach(nativeDebugger=debug.debugger, **options)
        session.start()
        return session, session.wait_stop()

    return look


@pytest.fixture
def start(debug, tmp_path):
    with ExitStack() as stack:

        def start(program=None, **how):
            runtime = toolchain.runtime(debug.runtime)
            return stack.enter_context(running(runtime, program or debug.build("Stuck.cs"), tmp_path, **how))

        yield start


def frames_of(stop, name):
    return stop.frames_of(next(thread.id for thread in stop.threads if thread.name == name))


def frame_in(frames, method):
    return next(frame for frame in frames if frame.name.startswith(method + "("))


def refusal(debug, **options):
    with pytest.raises(RequestFailed) as failure:
        debug.adapter().attach(**options).start()
    return failure.value.message


def test_process_without_flags_shows_every_stack_and_what_is_unknown(look, start):
    program = start()
    session, stop = look(processId=program.pid)
    assert stop.reason == "pause"
    shelf = frames_of(stop, "shelf")
    assert frame_in(shelf, "Shelf<string>.Hold").line == line("shelf")
    assert frame_in(shelf, "System.Threading.ThreadHelper.ThreadStart")
    assert frame_in(frames_of(stop, "guest"), "Stuck.Main.lambda")
    main = frame_in(stop.frames_of(1), "Stuck.Main")
    assert main.line == line("serve")
    assert "gen-seq-points" in main.name and "mdb-optimizations" in main.name
    assert "--debug=mdb-optimizations" in main.locals["args"]
    (breakpoint,) = session.set_breakpoints("crash")
    assert not breakpoint.verified
    assert_explains(breakpoint.message, "gen-seq-points", "launch")
    session.close()
    program.assert_unharmed()


def test_process_with_flags_has_variables_and_pauses_again(look, start):
    program = start(with_flags=True)
    session, stop = look(processId=str(program.pid))
    serve = frame_in(stop.frames_of(1), "Stuck.Serve")
    assert "[" not in serve.name
    assert serve.locals["count"] == "2"
    assert serve.evaluate("words[1]").value == '"two"'
    session.client.request("continue", {"threadId": 1})
    assert program.say("load") == "b"
    session.client.request("pause", {"threadId": 1})
    assert frame_in(session.wait_stop().frames_of(1), "Stuck.Main").line == line("serve")
    session.close()
    program.assert_unharmed()


def test_process_with_flags_takes_breakpoints_and_steps(look, start):
    program = start(with_flags=True)
    session, _ = look(processId=program.pid)
    session.set_breakpoints("load")
    print("load", file=program.process.stdin, flush=True)
    stop = session.resume()
    assert (stop.reason, stop.marker) == ("breakpoint", "load")
    assert session.next().line == line("load") + 1
    assert session.step_out().top.name.startswith("Stuck.Serve(")
    session.close()
    assert program.process.stdout.readline() == "b\n"
    program.assert_unharmed()


@one_runtime
@pytest.mark.parametrize("is_running", [False, True])
def test_process_outlives_a_killed_adapter(look, start, is_running):
    program = start(with_flags=True)
    session, _ = look(processId=program.pid)
    assert all(each.verified for each in session.set_breakpoints("load", "exit"))
    if is_running:
        session.client.request("continue", {"threadId": 1})
        assert program.say("running") == "running"
    tracer = int(Path(f"/proc/{program.pid}/status").read_text().partition("TracerPid:")[2].split()[0])
    session.client.transport.process.kill()
    session.client.transport.process.wait()
    assert ends(tracer)
    program.assert_unharmed()


def test_stacks_are_right_during_collections(look, start):
    program = start()
    assert program.say("collect") == "collecting"
    _, stop = look(processId=program.pid)
    assert frame_in(frames_of(stop, "collector"), "Stuck.Collect")
    assert frame_in(frames_of(stop, "shelf"), "Shelf<string>.Hold").line == line("shelf")


def test_crash_core_opens_at_the_fault(look, start):
    session, stop = look(coreFile=str(start(with_flags=True).crash()))
    assert (stop.reason, stop.thread.name) == ("exception", "crasher")
    assert stop.raw["text"] == "Segmentation fault at address 0x8 (SIGSEGV)"
    assert "libc" in stop.frames[0].name or "strlen" in stop.frames[0].name
    crash = stop.frames[1]
    assert (crash.line, crash.locals["count"]) == (line("crash"), "1")
    assert crash.evaluate("words[count]").value == '"two"'
    for command in ("continue", "next"):
        with pytest.raises(RequestFailed) as failure:
            session.client.request(command, {"threadId": stop.thread.id})
        assert_explains(failure.value.message, "core file")
    assert frame_in(stop.frames_of(1), "Stuck.Main").line == line("serve")


def test_gcore_finds_assemblies_that_have_moved(debug, look, start, tmp_path):
    folder = Path(shutil.copytree(Path(debug.build("Stuck.cs")).parent, tmp_path / "was"))
    core = start(folder / "Stuck.exe").gcore()
    moved = folder.rename(tmp_path / "is now")
    _, stop = look(coreFile=str(core))
    assert stop.reason == "pause"
    assert any(f.name.startswith("Stuck!0x06") and "symbolSearchPaths" in f.name for f in stop.frames_of(1))
    _, stop = look(coreFile=str(core), symbolSearchPaths=[str(moved)])
    assert frame_in(frames_of(stop, "shelf"), "Shelf<string>.Hold").line == line("shelf")
    core.unlink()


@one_runtime
def test_what_cannot_be_attached_is_explained(debug, start, tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        assert_explains(refusal(debug, processId=other.pid), "does not run Mono")
    assert_explains(refusal(debug, processId=other.pid), "no process")
    assert_explains(refusal(debug, processId="mono"), "processId")
    assert_explains(refusal(debug, processId=other.pid, coreFile="core"), "one of")
    assert_explains(refusal(debug, coreFile=str(tmp_path / "none")), "no core file")
    assert_explains(refusal(debug, coreFile=toolchain.runtime("6.8")), "not a core file")
    program = start()
    thread = max(map(int, os.listdir(f"/proc/{program.pid}/task")), key=lambda each: each != program.pid)
    assert_explains(refusal(debug, processId=thread), "thread", str(program.pid))
