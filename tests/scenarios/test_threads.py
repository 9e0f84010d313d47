import os

from tests.support.debugging import only


@only(format="mdb")
def test_racing_threads_lose_no_logpoint_hit_or_the_user_is_told(debug):
    session = debug("Racers.cs", args=["4", "100"])
    session.set_breakpoints({"line": "hit", "logMessage": "{id}/{round}"})
    assert session.finish() == 0
    lines = session.output_of("console").splitlines()
    hits = [line for line in lines if line[0].isdigit()]
    expected = {f"{thread}/{round}" for thread in range(4) for round in range(100)}
    assert len(hits) == len(set(hits)) and set(hits) <= expected
    if (debug.engine, debug.runtime) == ("soft", "6.8"):
        assert sum("drops some hits" in line for line in lines) == 1
    else:
        assert set(hits) == expected and hits == lines


@only(format="pdb")
def test_steps_end_while_other_threads_hit_the_breakpoint(debug):
    session = debug("Racers.cs", args=["8", "1"])
    session.set_breakpoints("hit")
    session.start()
    seen = []
    while len(seen) < 16:
        stop = session.wait_stop()
        seen.append((stop.thread.name, stop.reason, stop.marker))
        assert stop.thread.name == f"racer {stop.locals['id']}"
        stop.request("next" if stop.reason == "breakpoint" else "continue", {"threadId": stop.thread_id})
    kinds = (("breakpoint", "hit"), ("step", "after"))
    assert sorted(seen) == [(f"racer {number}", *kind) for number in range(8) for kind in kinds]
    session.client.wait_event("terminated")


@only(format="mdb")
def test_pause_really_stops_a_loop_with_no_calls(debug):
    session = debug("Racers.cs")
    session.start()
    session.wait_output("running")
    for _ in range(6):
        stop = session.pause()
        if stop.marker == "spin":
            first, second = (stop.request("evaluate", {"expression": "spins"})["result"] for _ in range(2))
            assert first == second
        session.start()
    assert stop.marker == "spin"


@only(engine="native", format="mdb", runtime="6.8")
def test_other_threads_run_during_an_instruction_step(debug):
    session = debug("Racers.cs", args=["1", "3"])
    session.set_breakpoints("hit")
    assert session.resume().locals["round"] == "0"
    while (stop := session.step_in(threadId=1, granularity="instruction")).reason == "step":
        pass
    assert (stop.reason, stop.locals["round"]) == ("breakpoint", "1")


@only(format="mdb")
def test_the_stack_of_a_waiting_thread_starts_with_its_managed_code(debug):
    session = debug("Blocked.cs")
    session.start()
    session.wait_output("waiting")
    while "FileStream.ReadData" not in str([frame.name for frame in session.pause().frames]):
        session.start()
    assert "!" not in session.stop.top.name


@only(format="mdb")
def test_a_step_waits_for_a_thread_that_is_blocked_in_c(debug):
    session = debug("Blocked.cs")
    session.start()
    session.wait_output("waiting")
    stop = session.pause()
    stop.request("next", {"threadId": stop.thread_id})
    session.client.request("evaluate", {"expression": "go", "context": "repl"})
    stop = session.wait_stop()
    assert (stop.reason, stop.top.name) == ("step", "Blocked.Main()")


@only(engine="soft", format="mdb")
def test_a_step_among_many_threads_leaves_every_core_usable(debug):
    session, cores = debug("Crowd.cs"), os.sched_getaffinity(0)
    session.run_to("count")
    assert session.next().locals["cores"] == str(len(cores))
    assert os.sched_getaffinity(session.client.transport.process.pid) == cores
