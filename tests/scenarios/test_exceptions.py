import pytest

from tests.support.debugging import each_engine, only


def filter_by(session, *filters, **conditions):
    options = [{"filterId": name, "condition": text} for name, text in conditions.items()]
    return session.client.request("setExceptionBreakpoints", {"filters": filters, "filterOptions": options})


def thrown(session):
    return [stop.raw["text"].partition(":")[0].rpartition(".")[2] for stop in session.stops()]


@pytest.mark.parametrize("where", ["main", "thread", "pool"])
def test_an_uncaught_exception_stops_once_at_its_throw(debug, where):
    session = debug("Throws.cs", args=[where])
    stop = session.resume()
    assert (stop.reason, stop.marker, stop.raw["text"]) == (
        "exception",
        "throw",
        "System.InvalidOperationException: outer",
    )
    assert "InvalidOperationException" in stop["$exception"].type
    assert where != "thread" or stop.thread.name == "Worker é"
    info = stop.request("exceptionInfo", {"threadId": stop.thread_id})
    details = info["details"]
    assert (info["exceptionId"], info["breakMode"]) == ("System.InvalidOperationException", "unhandled")
    assert (details["message"], details["innerException"][0]["message"]) == ("outer", "inner")
    assert f"Throws.cs:{stop.line}" in details["stackTrace"].splitlines()[0]
    assert session.finish() not in (0, None)
    assert "outer" in session.output_of("stderr")


@each_engine
@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("", ["ArgumentNull", "IO", "Format", "NullReference", "IO"]),
        ("System.ArgumentException, FormatException", ["ArgumentNull", "Format"]),
        ("!System.IO.IOException", ["ArgumentNull", "Format", "NullReference"]),
    ],
)
def test_type_conditions(debug, condition, expected):
    session = debug("Throws.cs", args=["caught"])
    filter_by(session, always=condition)
    assert thrown(session) == [name + "Exception" for name in expected]
    assert session.exit_code == 0


def test_filters_change_mid_run_and_a_step_goes_to_the_handler(debug):
    session = debug("Throws.cs", args=["caught"])
    filter_by(session, "always")
    assert session.resume().marker == "throw"
    assert session.next().marker in ("catch", "catch-open")
    filter_by(session, always="NullReferenceException")
    assert session.resume().marker == "null"
    filter_by(session)
    assert session.finish() == 0


def test_user_unhandled_finds_what_leaves_the_users_code(debug):
    session = debug("Throws.cs", args=["tasks"])
    filter_by(session, "user-unhandled")
    stops = [(stop.marker, stop.raw["text"].partition(": ")[2]) for stop in session.stops()]
    assert stops == [("throw", "outer"), ("async-throw", "dropped")]


@only(format="mdb")
def test_exceptions_in_tasks_are_not_uncaught_and_filters_can_all_be_off(debug):
    assert debug("Throws.cs", args=["tasks"]).finish() == 0
    session = debug("Throws.cs", args=["main"])
    assert filter_by(session, "sometimes")["breakpoints"][0]["verified"] is False
    assert session.finish() == 1


@only(format="mdb")
def test_stepping_from_an_uncaught_exception_lets_the_program_end(debug):
    session = debug("Throws.cs", args=["thread"])
    stop = session.resume()
    session.client.request("next", {"threadId": stop.thread_id})
    session.client.wait_event("terminated")
    assert session.exit_code in (1, 255)


def test_a_step_follows_an_exception_to_the_awaiters_handler(debug):
    session = debug("Throws.cs", args=["tasks"])
    session.run_to("async-throw")
    assert session.next().marker == "handles"
    assert session.finish() == 0
