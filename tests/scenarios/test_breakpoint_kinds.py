"""Conditions, hit counts, logpoints, function and column breakpoints."""

import pytest

from mono_dap.harness.markers import line_of
from tests.support import toolchain
from tests.support.debugging import assert_explains, each_engine, once, only

SOURCE = toolchain.PROGRAMS / "Hits.cs"


def values_at_stops(session, name):
    return [stop.locals[name] for stop in session.stops()]


@each_engine
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"condition": 'i % 9 == 0 || name == "n4"'}, [4, 9, 18]),
        ({"hitCondition": "7"}, [7]),
        ({"hitCondition": ">= 19"}, [19, 20]),
        ({"hitCondition": "%7"}, [7, 14]),
        ({"condition": "i > 10", "hitCondition": "%5"}, [15, 20]),
    ],
)
def test_conditions_and_hit_counts(debug, options, expected):
    session = debug("Hits.cs")
    session.set_breakpoints({"line": "loop"} | options)
    assert values_at_stops(session, "i") == list(map(str, expected))


@each_engine
def test_logpoints_and_debugger_log_write_without_stopping(debug):
    session = debug("Hits.cs")
    session.set_breakpoints(
        {"line": "loop", "condition": "i < 3", "logMessage": "{name}: {{{total + i}}} {nope}"}
    )
    assert session.finish() == 2
    first, second, logged = session.output_of("console").splitlines()
    assert first.startswith("n1: {1} <") and second.startswith("n2: {3} <") and "nope" in first
    assert logged == "logged é"


@once
def test_faulty_breakpoints_say_why(debug):
    session = debug("Hits.cs")
    count, message, _ = session.set_breakpoints(
        {"line": "loop", "hitCondition": "often"},
        {"line": "loop", "logMessage": "{i"},
        {"line": "targets", "condition": "missing > 1"},
    )
    stop = session.resume()
    assert not count.verified and not message.verified
    assert_explains(count.message, "often", ">=7")
    assert_explains(message.message, "never closed")
    assert (stop.reason, stop.marker) == ("breakpoint", "targets")
    assert_explains(stop.raw["text"], "missing > 1", "failed")
    assert stop.raw["text"] in session.output_of("console")


@only(runtime="6.12")
def test_function_breakpoints(debug):
    session = debug("Hits.cs")
    names = ["Cart.Add(T, int)", "Shop.Cart<T>.Map", "Size", "Cart.Missing", "1+", "System.Math.Max(int)"]
    arguments = {"breakpoints": [{"name": name} for name in names]}
    set_ = session.client.request("setFunctionBreakpoints", arguments)["breakpoints"]
    assert_explains(set_[4]["message"], "Type.Method")
    stops = [(stop.reason, stop.marker, stop.raw["hitBreakpointIds"]) for stop in session.stops()]
    expected = [("size", 2), ("add-many", 0), ("map", 1)]
    assert stops == [("function breakpoint", marker, [set_[index]["id"]]) for marker, index in expected]

    session = debug("Hits.cs")
    session.client.request("setFunctionBreakpoints", {"breakpoints": [{"name": "Cart.Add"}]})
    assert [stop.marker for stop in session.stops()] == ["add-one", "add-many"]


@only(runtime="6.12")
def test_a_column_picks_one_lambda_of_a_line(debug):
    session = debug("Hits.cs", stopAtEntry=True)
    assert session.resume().marker == "main-open"
    line = line_of(SOURCE, "lambdas")
    column = SOURCE.read_text().splitlines()[line - 1].index("n * 100") + 1
    found = session.client.request("breakpointLocations", {"source": {"path": str(SOURCE)}, "line": line})
    assert column in [place["column"] for place in found["breakpoints"]] and len(found["breakpoints"]) >= 3
    session.set_breakpoints({"line": line, "column": column})
    assert [(stop.top.name, stop.locals) for stop in session.stops()] == [
        ("Shop.Hits.Main.lambda(int n)", {"n": "2"})
    ]


@only(runtime="6.8")
def test_an_initializer_stops_in_every_constructor(debug):
    session = debug("Hits.cs")
    session.set_breakpoints("initializer")
    assert [stop.top.name for stop in session.stops()] == [
        "Shop.Cart<string>.Cart()",
        "Shop.Cart<int>.Cart(int spare)",
    ]


def test_a_step_that_lands_on_a_breakpoint_fires_it_once(debug):
    session = debug("Hits.cs")
    session.run_to("targets")
    _, stopping = session.set_breakpoints({"line": "next-open", "logMessage": "next {n}"}, "skipped")
    assert (session.step_in().marker, session.stop.reason) == ("next-open", "step")
    session.step_out()
    stop = session.next()
    assert (stop.marker, stop.reason, stop.raw["hitBreakpointIds"]) == (
        "skipped",
        "breakpoint",
        [stopping.raw["id"]],
    )
    assert session.output_of("console").count("next 1") == 1
    session.finish()
    assert session.output_of("console").count("next 1") == 2


@only(format="mdb")
def test_debugger_break_stops_and_steps_on(debug):
    session = debug("Hits.cs", env={"BREAK": "1"})
    stop = session.resume()
    frame = next(frame for frame in stop.frames if frame.path)
    assert frame.line - line_of(SOURCE, "break") in (0, 1) and stop.raw["description"] == "Debugger.Break"
    assert session.next().top.name == "Shop.Hits.Main()"
    assert session.finish() == 2


def test_breakpoints_bind_in_each_new_domain_and_in_bytes(debug):
    guest = debug.build("Guest.cs")
    symbols = guest.with_suffix(".pdb" if debug.format == "pdb" else ".exe.mdb")
    session = debug("Domains.cs", args=[str(guest), str(symbols)])
    session.set_breakpoints(
        {"line": "visit", "condition": "visits == 1"}, source=toolchain.PROGRAMS / "Guest.cs"
    )
    seen = []
    for stop in session.stops():
        seen.append((stop.locals["origin"], stop.raw.get("text"), stop.thread.name))
        assert session.next().marker == "leave"
    assert seen == [(origin, None, "Main Thread") for origin in ('"domain"', '"domain"', '"bytes"')]
