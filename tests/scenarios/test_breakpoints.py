"""Where breakpoints bind, when they say so, and that they fire exactly there."""

from mono_dap.harness import line_of
from tests.support.debugging import assert_explains, each_engine, events, only
from tests.support.toolchain import PROGRAMS


def test_each_breakpoint_fires_each_time_its_line_is_reached(debug):
    session = debug("Lines.cs")
    breakpoints = session.set_breakpoints("first", "twice", "loop", "inside-lambda", "never", "last")

    seen = [(stop.marker, stop.locals.get("n") or stop.locals.get("i")) for stop in session.stops()]

    assert seen == [
        ("first", None),
        ("twice", "1"),
        ("loop", "0"),
        ("loop", "1"),
        ("loop", "2"),
        ("twice", "2"),
        ("inside-lambda", "4"),
        ("last", None),
    ]
    assert all(each.ever_verified for each in breakpoints)
    assert len({each.raw["id"] for each in breakpoints}) == len(breakpoints)
    assert session.exit_code == 5


@only(runtime="6.8")
def test_a_line_without_code_moves_down_or_says_why_not(debug):
    session = debug("Lines.cs")
    comment, outside, past_the_end = session.set_breakpoints("comment", 1, 999)
    (foreign,) = session.set_breakpoints("triple", source=PROGRAMS / "Plugin.cs")

    assert session.resume().marker == "after-comment"

    assert comment.verified
    assert comment.line == line_of(session.source, "after-comment")
    for each in (outside, past_the_end, foreign):
        assert not each.ever_verified
        assert_explains(each.message)
    assert session.finish() == 5


def test_breakpoints_change_at_a_stop(debug):
    session = debug("Lines.cs")
    session.set_breakpoints("loop")
    assert session.resume().locals["i"] == "0"

    # Twice has been compiled by now, and the lambda has not.
    assert all(each.verified for each in session.set_breakpoints("twice", "inside-lambda", "last"))
    assert session.resume().locals == {"n": "2"}
    assert session.resume().marker == "inside-lambda"

    assert session.set_breakpoints() == []
    assert session.finish() == 5


@each_engine
def test_a_breakpoint_is_set_while_the_program_runs(debug):
    session = debug("Busy.cs")
    session.start()
    session.wait_output("running")
    session.set_breakpoints("turn")
    stop = session.wait_stop()
    assert (stop.reason, stop.marker) == ("breakpoint", "turn")


def test_a_breakpoint_is_verified_when_its_assembly_loads(debug):
    session = debug("PluginHost.cs", args=[debug.build("Plugin.cs", library=True)])
    (breakpoint,) = session.set_breakpoints("triple", source=PROGRAMS / "Plugin.cs")

    session.run_to("load")
    assert not breakpoint.ever_verified
    assert_explains(breakpoint.message)

    stop = session.resume()
    assert (stop.path, stop.marker, stop.locals) == (str(PROGRAMS / "Plugin.cs"), "triple", {"n": "5"})
    assert ("breakpoint", {"reason": "changed", "breakpoint": breakpoint.raw}) in events(
        session, "breakpoint"
    )
    assert breakpoint.verified
    assert "PluginHost.Main(" in stop.frames[-1].name
    assert session.finish() == 15


def test_assemblies_that_load_together_are_each_announced_once_and_bound(debug):
    others = [debug.build(name) for name in ("Orders.cs", "Generics.cs", "PluginHost.cs")]
    session = debug("EagerHost.cs", args=[*others, debug.build("Plugin.cs", library=True)])
    session.set_breakpoints("triple", source=PROGRAMS / "Plugin.cs")
    assert session.resume().locals == {"n": "5"}
    assert session.finish() == 15
    new = [body["module"]["name"] for _, body in events(session, "module") if body["reason"] == "new"]
    assert new == ["mscorlib", "EagerHost", "Orders", "Generics", "PluginHost", "Plugin"]


def test_a_breakpoint_fires_in_every_generic_instantiation(debug):
    session = debug("Generics.cs")
    session.set_breakpoints("same", "put")
    seen = [stop.locals["value" if stop.marker == "same" else "item"] for stop in session.stops()]
    assert seen == ["1", "2.5", '"three"', "{Pair}", "6", '"seven"', "true"]


@each_engine
def test_a_source_keeps_the_spelling_that_the_editor_gave_it(debug, tmp_path):
    (tmp_path / "link").symlink_to(PROGRAMS)
    spelling = tmp_path / "link" / "Orders.cs"
    assert debug("Orders.cs").run_to("multiply", spelling).path == str(spelling)
