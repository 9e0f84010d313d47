"""Whole stacks, the variables of callers, and threads."""

from tests.support.debugging import assert_methods, events


def test_stacks_are_whole_and_every_frame_has_its_own_variables(debug):
    session = debug("Stacks.cs")

    stop = session.run_to("bottom")
    assert_methods(stop.frames, *["Deep.Stacks.Descend"] * 51, "Deep.Stacks.Main")
    assert [frame.marker for frame in stop.frames] == ["bottom", *["descend"] * 50, "main-descend"]
    assert len({frame.raw["id"] for frame in stop.frames}) == 52
    for depth in (0, 1, 2, 25, 50):
        expected = {"depth": f"{depth}", "label": '"down"', "square": f"{depth**2}", "half": f"{depth / 2:g}"}
        assert expected.items() <= stop.frames[depth].locals.items()
    assert stop.frames[-1].locals["outermost"] == "11"

    def page(start, levels):
        body = stop.request("stackTrace", {"threadId": stop.thread_id, "startFrame": start, "levels": levels})
        return [(each["name"], each["line"]) for each in body["stackFrames"]]

    whole = [(frame.name, frame.line) for frame in stop.frames]
    assert (page(0, 1), page(1, 3), page(50, 20), page(52, 20)) == (whole[:1], whole[1:4], whole[50:], [])
    assert page(40, 0) == whole[40:]

    # The framework's frames lie between the callback and Main.
    stop = session.run_to("compare")
    assert "Stacks.Compare(" in stop.top.name
    assert any("Array.Sort" in frame.name for frame in stop.frames[1:-1])
    assert (stop.frames[-1].marker, stop.frames[-1].locals["outermost"]) == ("main-sort", "11")


def test_a_stop_on_another_thread_shows_both_threads(debug):
    session = debug("Stacks.cs")
    main = session.run_to("main-sort").thread_id

    stop = session.run_to("work")
    worker = stop.thread_id
    assert worker != main
    assert {main, worker} <= {thread.id for thread in stop.threads}
    assert stop.locals == {"answer": "42"}
    assert stop.frames_of(main)[-1].locals["outermost"] == "11"
    assert ("thread", {"reason": "started", "threadId": worker}) in events(session, "thread")
    assert session.next().thread_id == worker

    assert session.finish() == 0
    assert ("thread", {"reason": "exited", "threadId": worker}) in events(session, "thread")
