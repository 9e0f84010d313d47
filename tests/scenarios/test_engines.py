"""What is special to each engine, and what the runtime does beneath both."""

from pathlib import Path

from tests.support.debugging import only


def test_the_runtimes_own_signals_and_null_references_pass_unseen(debug):
    session = debug("Signals.cs")
    assert session.run_to("faults").locals["survived"] == "3"
    assert session.next().marker == "collect"

    # The collector has moved the string since the last stop.
    stop = session.next()
    assert (stop.reason, stop.marker) == ("step", "survived")
    assert stop.locals == {"survived": "6", "young": '"made 3"'}

    assert session.finish() == 6
    assert (session.output, session.output_of("stderr")) == ("made 3\n", "")


@only(engine="native")
def test_native_frames_have_real_addresses_and_need_no_agent(debug):
    session = debug("Orders.cs")
    stop = session.run_to("multiply")
    process = Path(f"/proc/{session.process_id}")
    assert b"debugger-agent" not in (process / "cmdline").read_bytes()
    assert not any("Debugger agent" in path.read_text() for path in process.glob("task/*/comm"))

    rows = [line.split() for line in (process / "maps").read_text().splitlines()]
    code = [range(*(int(end, 16) for end in row[0].split("-"))) for row in rows if "x" in row[1]]
    callee, caller = (int(frame.raw["instructionPointerReference"], 16) for frame in stop.frames)
    assert all(any(address in region for region in code) for address in (callee, caller))

    after_step = [int(frame.raw["instructionPointerReference"], 16) for frame in session.next().frames]
    assert callee < after_step[0] < callee + 200
    assert after_step[1] == caller


@only(format="mdb")
def test_no_request_with_a_bad_id_harms_the_program(debug):
    session = debug("Orders.cs")
    stop = session.run_to("multiply")
    client = session.client
    requests = [
        ("stackTrace", {"threadId": 987654}),
        ("next", {"threadId": 987654}),
        ("stepOut", {"threadId": -1}),
        ("scopes", {"frameId": 987654}),
        ("variables", {"variablesReference": 987654}),
    ]
    sent = [client.send(*each) for each in requests]
    client.wait_until(lambda: all(map(client.has_failed, sent)), "a refusal of each request")

    assert stop.locals["count"] == "3"
    assert session.next().marker == "return"
    assert session.finish() == 21
