"""Steps over, into and out of calls. Each table row is an action and the marker that it leads to."""

from tests.support.debugging import each_engine


def walk(session, *table):
    """Takes the steps and returns the last stop."""
    for row, (action, marker) in enumerate(table):
        stop = getattr(session, action)()
        assert (stop.reason, stop.marker) == ("step", marker), f"row {row}: {action} led to line {stop.line}"
    return stop


def test_steps_follow_the_source(debug):
    session = debug("Steps.cs")

    session.run_to("call-1")
    stop = walk(
        session,
        ("next", "call-2"),
        ("step_in", "add-open"),
        ("next", "add-sum"),
        ("step_in", "add-return"),
        ("next", "add-close"),
        ("next", "call-2"),
        ("next", "call-3"),
        ("step_in", "add-open"),
        ("step_out", "call-3"),
        ("next", "framework"),
        ("step_in", "print"),
        ("step_in", "calls-close"),
    )
    assert stop.locals == {"x": "10", "text": '"10"'}

    session.run_to("start")
    stop = walk(
        session,
        ("next", "while"),
        ("next", "body-open"),
        ("next", "if"),
        ("next", "then"),
        ("next", "body-close"),
        ("next", "while"),
        ("next", "body-open"),
        ("next", "if"),
        ("next", "else"),
        ("next", "body-close"),
        ("next", "while"),
        ("next", "after-loop"),
    )
    assert stop.locals == {"n": "11"}

    session.run_to("interface")
    walk(
        session,
        ("step_in", "sides-open"),
        ("step_out", "interface"),
        ("next", "delegate"),
        ("step_in", "negate-open"),
        ("step_out", "delegate"),
        ("next", "indirect-end"),
    )

    session.run_to("main-return")
    walk(session, ("next", "main-close"))
    assert session.finish() == 24


def test_step_over_a_recursive_call_stays_in_its_own_frame(debug):
    session = debug("Steps.cs")
    session.run_to("recurse")
    stop = walk(session, ("step_in", "factorial-open"), ("next", "base-test"), ("next", "recurse"))
    assert (stop.locals["n"], len(stop.frames)) == ("3", 3)

    stop = walk(session, ("next", "multiply"))
    assert (stop.locals, len(stop.frames)) == ({"n": "3", "rest": "2"}, 3)


def test_step_out_of_a_recursive_call_goes_up_one_frame(debug):
    session = debug("Steps.cs")
    session.run_to("recurse")
    walk(session, ("step_in", "factorial-open"))

    # Deeper calls return to the same address first.
    stop = walk(session, ("step_out", "recurse"))
    assert (stop.locals["n"], len(stop.frames)) == ("4", 2)
    assert walk(session, ("next", "multiply")).locals == {"n": "4", "rest": "6"}


def test_a_step_ends_at_a_breakpoint_or_in_a_handler_on_its_way(debug):
    session = debug("Steps.cs")
    session.run_to("call-1")
    session.set_breakpoints("add-sum")
    stop = session.next()
    assert (stop.reason, stop.marker) == ("breakpoint", "add-sum")

    # The interrupted step is forgotten: it does not stop the program later.
    session.set_breakpoints()
    session.run_to("fail")
    stop = session.next()
    assert stop.reason == "step"
    assert stop.marker in ("catch", "catch-open")


@each_engine
def test_stepping_off_the_end_of_main_ends_the_program(debug):
    session = debug("Steps.cs")
    stop = session.run_to("main-close")
    session.client.request("next", {"threadId": stop.thread_id})
    session.client.wait_event("terminated")
    assert session.exit_code == 24
