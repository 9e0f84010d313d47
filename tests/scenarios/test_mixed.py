"""C and C# in one session. A soft session takes on a native debugger when it first needs one."""

import base64

import pytest

from mono_dap.harness import RequestFailed
from tests.support import toolchain
from tests.support.debugging import assert_explains, each_engine, native_debugger, once, only

C = toolchain.PROGRAMS / "interop.c"


def interop(debug, *args, **options):
    toolchain.tool("gdb")
    session = debug.adapter("Interop.cs")
    session.initialize(supportsMemoryReferences=True)
    env = {"LD_LIBRARY_PATH": str(toolchain.compile_c("interop.c").parent)}
    return session.launch(**debug.options(program=debug.build("Interop.cs"), args=args, env=env, **options))


def mixed(debug, *args, **options):
    return interop(debug, *args, **options | ({"engine": "mixed"} if debug.engine == "soft" else {}))


def places(stop):
    return [frame.marker for frame in stop.frames if frame.raw.get("source", {}).get("path")]


@once
def test_lldb_joins_a_soft_session_too(debug):
    native_debugger("lldb")
    session = mixed(debug, nativeDebugger="lldb")
    session.run_to("pinvoke")
    assert places(session.step_in()) == ["scale", "pinvoke"]
    assert session.run_to("twice").locals["round"] == "0"
    assert session.finish() == 0


def test_one_stack_with_the_locals_of_both_languages(debug):
    session = interop(debug)
    (in_c,) = session.set_breakpoints("scaled", source=C)
    session.set_breakpoints("twice")
    stop = session.resume()
    assert (stop.reason, in_c.verified) == ("breakpoint", True)
    assert places(stop) == ["scaled", "pinvoke"]
    assert (stop.locals["product"], stop["corner"].members) == ("42", {"x": "6", "y": "42"})
    assert [each.value for each in stop["squares"]] == ["1", "4", "9"]
    assert stop.evaluate("corner.y + factor").value == "49"
    assert stop.frames[-1].locals["seed"] == "6"
    assert stop.frames[-1].evaluate("bytes[2] + seed").value == "9"

    stop = session.resume()
    assert places(stop) == ["twice", "call", "after"]
    caller = stop.frames[1]
    assert caller.marker == "call"
    assert (stop.locals["round"], caller.locals["rounds"]) == ("0", "3")
    session.set_breakpoints()
    assert session.finish() == 0
    assert session.output_of("stdout") == "48 6 2\n"


def test_steps_cross_between_the_languages(debug):
    session = mixed(debug)
    session.run_to("pinvoke")
    assert session.step_in().marker == "scale"
    assert session.next().marker == "corner"
    assert session.step_out().marker in ("pinvoke", "after")
    if session.stop.marker == "pinvoke":
        session.next()
    assert session.stop.locals["scaled"] == "42"
    if debug.engine == "soft":
        assert session.stop.evaluate("scaled.ToString()").value == '"42"'

    session.run_to("call", C)
    assert session.step_in().marker == "enter"
    assert session.next().marker == "twice"
    assert session.step_out().marker == "call"
    assert session.next().marker == "called"
    assert (session.finish(), session.output_of("stdout")) == (0, "48 6 2\n")


@each_engine
def test_c_breakpoints_take_conditions_log_messages_and_function_names(debug):
    session = mixed(debug)
    line = toolchain.PROGRAMS / "interop.c"
    session.client.request("setFunctionBreakpoints", {"breakpoints": [{"name": "visit"}]})
    session.set_breakpoints(
        {"line": "call", "logMessage": "round {round} of {rounds}"},
        {"line": "called", "condition": "answer == 4"},
        source=line,
    )
    stop = session.resume()
    assert (stop.reason, stop.marker) == ("function breakpoint", "visit")
    stop = session.resume()
    assert (stop.marker, stop.locals["sum"]) == ("called", "2")
    assert "round 0 of 3\nround 1 of 3\nround 2 of 3\n" in session.output_of("console")
    session.client.request(
        "setExpression", {"expression": "sum", "value": "100", "frameId": stop.top.raw["id"]}
    )
    assert session.finish() == 0
    assert session.output_of("stdout") == "146 6 2\n"


@each_engine
def test_threads_keep_their_numbers_in_c(debug):
    session = interop(debug, "threads")
    session.set_breakpoints({"line": "scale", "condition": "value == 100"}, source=C)
    seen = [(stop.thread.id, stop.thread.name) for stop in session.stops()]
    started = [m["body"]["threadId"] for _, m in session.client.transcript if m.get("event") == "thread"]
    assert [name for _, name in seen] == ["worker"] * 3
    assert len({number for number, _ in seen} & set(started)) == 3


@once
def test_managed_breakpoints_change_and_calls_are_refused_at_a_stop_in_c(debug):
    session = interop(debug)
    stop = session.run_to("scale", C)
    with pytest.raises(RequestFailed) as refusal:
        stop.frames[-1].evaluate("account.ToString()")
    assert_explains(refusal.value.message, "C#")
    stop = session.run_to("total")
    session.set_breakpoints("scale", source=C)
    assert stop.evaluate("Scale(2, 3)").value == "6"
    assert session.finish() == 0


@only(format="mdb")
def test_a_crash_stops_at_the_faulting_line(debug, tmp_path):
    session = mixed(debug, "crash", cwd=str(tmp_path))
    stop = session.resume()
    assert (stop.reason, places(stop), stop.locals["nowhere"]) == ("exception", ["crash", "crashing"], "0x0")
    info = session.client.request("exceptionInfo", {"threadId": stop.thread.id})
    assert "Segmentation fault" in info["description"]
    assert list(tmp_path.iterdir()) == []


@each_engine
def test_a_stack_overflow_is_named(debug, tmp_path):
    stop = mixed(debug, "dive", cwd=str(tmp_path)).resume()
    assert "Stack overflow" in stop.raw["text"]
    assert stop.top.name == "dive"


@once
def test_a_host_that_embeds_mono_is_on_the_stack(debug):
    host = toolchain.compile_host("game_host.c")
    session = debug("Served.cs", runtimeExecutable=host, engine="mixed")
    session.set_breakpoints("answer")
    session.start()
    session.wait_output("name> ")
    session.type("frame")
    outermost = session.wait_stop().frames[-1]
    assert (outermost.name, outermost.path) == ("main", str(toolchain.PROGRAMS / "game_host.c"))
    assert int(outermost.locals["argc"]) >= 2


def disassemble(session, reference, **arguments):
    return session.client.request("disassemble", {"memoryReference": reference} | arguments)["instructions"]


@only(format="pdb")
def test_disassembly_and_steps_by_instruction(debug):
    session = interop(debug)
    stop = session.run_to("start")
    reference = stop.top.raw["instructionPointerReference"]
    rows = disassemble(session, reference, instructionOffset=-10, instructionCount=60)
    addresses = [int(row["address"], 16) for row in rows]
    assert len(rows) == 60 and addresses == sorted(set(addresses))
    assert rows[10]["line"] == stop.line and "Interop.Main" in rows[10]["symbol"]
    assert any(
        "call" in row["instruction"].partition("; IL_")[2] and "Scale" in row["instruction"] for row in rows
    )

    stop = session.next(granularity="instruction")
    assert stop.top.raw["instructionPointerReference"] == rows[11]["address"]
    registers = next(scope for scope in stop.top.scopes if scope.name == "Registers")
    assert int(registers["rip"].value, 16) == addresses[11]

    call = next(
        row
        for row in rows[12:]
        if row["instruction"].startswith("call")
        and "*" not in row["instruction"]
        and "[" not in row["instruction"]
    )
    breakpoints = [{"instructionReference": call["address"]}]
    (placed,) = session.client.request("setInstructionBreakpoints", {"breakpoints": breakpoints})[
        "breakpoints"
    ]
    stop = session.resume()
    assert (placed["verified"], stop.reason, stop.marker) == (True, "instruction breakpoint", "pinvoke")
    assert session.next().marker == "after"
    assert session.finish() == 0


@each_engine
def test_memory_is_read_and_written(debug):
    session = interop(debug)
    place = {"memoryReference": session.run_to("start")["bytes"].raw["memoryReference"]}
    request = session.client.request
    assert base64.b64decode(request("readMemory", place | {"count": 4})["data"]) == bytes([1, 2, 3, 4])
    request("writeMemory", place | {"offset": 1, "data": base64.b64encode(b"\x63").decode()})
    assert request("readMemory", {"memoryReference": "0x10", "count": 8})["unreadableBytes"] == 8
    partial = {"memoryReference": "0x10", "data": "AAAA", "allowPartial": True}
    assert request("writeMemory", partial) == {"bytesWritten": 0}
    with pytest.raises(RequestFailed) as refusal:
        request("readMemory", {"memoryReference": "here", "count": 8})
    assert_explains(refusal.value.message, "address")
    assert session.finish() == 0
    assert session.output_of("stdout") == "48 6 99\n"


def watch(session, *questions):
    infos = [session.client.request("dataBreakpointInfo", question) for question in questions]
    wanted = [{"dataId": info["dataId"]} for info in infos]
    placed = session.client.request("setDataBreakpoints", {"breakpoints": wanted})["breakpoints"]
    assert all(each["verified"] for each in placed), placed


@only(format="mdb")
def test_a_watched_field_is_followed_as_its_object_moves(debug):
    session = interop(debug)
    stop = session.run_to("start")
    watch(
        session,
        {"name": "Balance", "variablesReference": stop["account"].raw["variablesReference"]},
        {"name": "total", "frameId": stop.top.raw["id"]},
    )
    seen = [(s.reason, s.marker, s.frames[-1].evaluate("account.Balance").value) for s in session.stops()]
    wanted = [("deposit", "1"), ("deposit", "3"), ("deposit", "6"), ("total", "6")]
    assert seen == [("data breakpoint", *each) for each in wanted]
    assert session.output_of("stdout") == "48 6 2\n"


@once
def test_what_can_be_watched(debug):
    session = interop(debug)
    stop = session.run_to("start")
    refusal = session.client.request("dataBreakpointInfo", {"name": "seed", "frameId": stop.top.raw["id"]})
    assert refusal["dataId"] is None
    assert_explains(refusal["description"], "field")
    watch(session, {"name": "account.Owner", "frameId": stop.top.raw["id"]})
    assert session.resume().frames[-1].marker == "owner"


@once
def test_a_missing_native_debugger_costs_only_the_native_breakpoint(debug):
    session = interop(debug, nativeDebuggerPath="/nowhere/gdb")
    (in_c,) = session.set_breakpoints("scale", source=C)
    assert session.run_to("total").locals["scaled"] == "42"
    assert not in_c.verified
    assert_explains(in_c.message, "/nowhere/gdb")
