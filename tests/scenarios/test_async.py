"""Steps stay with one call of an async method or an iterator, and stacks show who awaits it."""

import pytest

from tests.support.debugging import only


def walk(session, action, until, limit=8):
    """The markers at which repeated steps stop, without those of braces, on which compilers differ."""
    seen = []
    while not seen or seen[-1] != until:
        stop = getattr(session, action)()
        assert stop.reason == "step" and len(seen) < limit, (stop, seen)
        seen.append(stop.marker)
    return [marker for marker in seen if marker and not marker.endswith(("-open", "-close"))]


def test_stepping_through_awaits(debug):
    session = debug("Awaits.cs")
    first = session.run_to("outer-await")
    stop = session.next()
    assert (stop.marker, stop.thread_id != first.thread_id) == ("outer-call", True)
    assert walk(session, "step_in", "inner-first") == ["inner-first"]
    assert [frame.name for frame in session.stop.frames[:2]] == [
        "Awaits.Inner<int>(int value)",
        "Awaits.Outer(int id)",
    ]
    assert walk(session, "next", "inner-return") == ["inner-await", "inner-return"]

    inner, label, outer, *_ = session.stop.frames
    assert (label.name, label.raw["presentationHint"]) == ("[Awaited by]", "label")
    assert (outer.name, outer.marker, outer.locals["before"]) == ("Awaits.Outer(int id)", "outer-call", "1")
    assert inner.locals == {"value": "1", "kept": "1"}

    assert walk(session, "next", "outer-return")[-1:] == ["outer-return"]
    assert session.stop.locals["got"] == "1"
    stop = session.step_out()
    assert (stop.marker, stop.thread_id) == ("main-wait", first.thread_id)
    session.run_to("at-once")
    assert walk(session, "next", "main-at-once") == ["at-once-return", "main-at-once"]
    assert session.finish() == 4


def test_step_out_before_the_first_await_ends_in_the_awaiter(debug):
    session = debug("Awaits.cs")
    session.run_to("inner-first")
    assert (session.step_out().marker, session.stop.top.name) == ("outer-call", "Awaits.Outer(int id)")
    assert session.next().marker == "outer-return"
    assert session.finish() == 4


@only(runtime="6.12")
@pytest.mark.parametrize("flags", [(), ("-optimize+",)], ids=["debug", "release"])
def test_a_step_ignores_other_calls_of_the_same_method(debug, flags):
    session = debug("Awaits.cs", args=["many"], flags=flags)
    for start, end in (("fire-await", "fire-after"), ("outer-await", "outer-call")):
        session.set_breakpoints({"line": start, "condition": "id == 2"})
        assert session.resume().marker == start
        session.set_breakpoints()
        stop = session.next()
        assert stop.marker == end
        assert stop.locals["id"] == "2"
    assert session.finish() == 12


def test_stepping_through_yields(debug):
    session = debug("Awaits.cs", args=["iterate"])
    session.run_to("yield-1")
    stop = session.next()
    assert (stop.marker, stop.top.name, stop.locals["from"]) == ("yield-2", "Awaits.Count(int from)", "10")
    assert session.step_out().marker == "foreach"
    assert walk(session, "next", "loop-body")[-1] == "loop-body"
    assert walk(session, "step_in", "yield-1") == ["yield-1"]
    # First() drops the iterator, so the step can only end in the consumer.
    assert session.next().top.name == "Awaits.Main(string[] args)"
    assert walk(session, "step_in", "count-close")[-1] == "foreach"
    assert session.finish() == 21
