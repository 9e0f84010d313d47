"""IL listings and embedded source stand in for files."""

import shutil

from tests.support import toolchain
from tests.support.debugging import each_engine, only


def text_of(session, frame):
    source = frame.raw["source"]
    arguments = {"source": source, "sourceReference": source["sourceReference"]}
    return session.client.request("source", arguments)["content"].split("\n")


def current(session, stop):
    return text_of(session, stop.top)[stop.line - 1].strip()


def break_at(session, source, line):
    arguments = {"source": source, "breakpoints": [{"line": line}]}
    return session.client.request("setBreakpoints", arguments)["breakpoints"][0]


def line_with(lines, text):
    return next(number for number, line in enumerate(lines, 1) if text in line)


def test_a_program_without_symbols_is_debugged_in_its_il(debug, tmp_path):
    program = shutil.copy(debug.build("Fields.cs"), tmp_path)
    session = debug.adapter().launch(**debug.options(program=program, stopAtEntry=True))
    stop = session.resume()
    assert (stop.reason, current(session, stop)) == ("entry", "IL_0000: nop")
    assert "has no symbols" in session.output_of("console")
    assert current(session, session.next()) == "IL_0001: ldc.i4.5"
    stop = session.next()
    assert current(session, stop) == "IL_0003: ldc.i4 512"
    lines = text_of(session, stop.top)
    assert {"int32 V_0", "int64 V_1", "valuetype Fields/Sample V_2"} <= {line.strip() for line in lines}
    assert line_with(lines, "stfld int64 Fields/Sample::b") < line_with(lines, "ldc.r8 23323.5235")

    source = stop.top.raw["source"]
    by_reference = {"sourceReference": source["sourceReference"]}
    assert not break_at(session, by_reference, len(lines) + 5)["verified"]
    moved = break_at(session, by_reference, line_with(lines, "GC::KeepAlive"))
    assert moved["verified"] and "ldloc.2" in lines[moved["line"] - 1]
    stop = session.resume()
    assert (stop.reason, stop.line) == ("breakpoint", moved["line"])
    assert stop.locals == {"V_0": "5", "V_1": "512", "V_2": "{Fields.Sample}"}
    assert stop["V_2"].members == {"a": "5", "b": "512", "c": "23323.5235"}
    assert session.finish() == 0

    # An editor sends the same breakpoint to the next session, before anything is loaded.
    again = debug.adapter().launch(**debug.options(program=program))
    break_at(again, source, moved["line"])
    assert again.resume().line == moved["line"]


@only(runtime="6.12")
def test_symbols_without_their_source_open_as_il_with_real_names(debug, tmp_path):
    gone = tmp_path / "Vanished.cs"
    shutil.copy(toolchain.PROGRAMS / "Fields.cs", gone)
    program = debug.build(gone)
    gone.unlink()
    session = debug.adapter().launch(**debug.options(program=program, stopAtEntry=True))
    session.resume()
    session.next()
    stop = session.next()
    assert current(session, stop).split() == ["IL_0003:", "ldc.i4", "512", "//", "Vanished.cs:14"]
    assert stop.locals["small"] == "5"
    line = line_with(text_of(session, stop.top), "Vanished.cs:18")
    assert break_at(session, stop.top.raw["source"], line)["line"] == line
    assert session.resume()["sample"].members["b"] == "512"


@only(format="pdb")
def test_embedded_source_is_served_and_takes_breakpoints(debug, tmp_path):
    gone = tmp_path / "Embedded.cs"
    shutil.copy(toolchain.PROGRAMS / "Fields.cs", gone)
    program = debug.build(gone, flags=["-debug:embedded", "-embed"])
    original = gone.read_text()
    gone.unlink()
    session = debug.adapter().launch(**debug.options(program=program, stopAtEntry=True))
    stop = session.resume()
    lines = text_of(session, stop.top)
    assert "\n".join(lines) == original
    assert break_at(session, stop.top.raw["source"], line_with(lines, "@large"))["verified"]
    assert session.resume().locals["large"] == "512"
    assert current(session, session.next()) == "sample.c = 23323.5235;"


@each_engine
def test_framework_code_is_entered_only_without_just_my_code(debug):
    session = debug("Fields.cs", justMyCode=False)
    session.run_to(20)
    stop = session.step_in()
    assert stop.top.name == "System.GC.KeepAlive(object obj)"
    assert current(session, stop).startswith("IL_0000")
    assert session.step_out().top.name == "Fields.Main()"
