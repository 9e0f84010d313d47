"""What steps skip, aim at and jump to."""

import pytest

from mono_dap.harness import RequestFailed
from mono_dap.harness.markers import line_of
from tests.support import toolchain
from tests.support.debugging import only

SOURCE = toolchain.PROGRAMS / "Hits.cs"


@only(runtime="6.12")
def test_attributed_methods_are_stepped_through(debug):
    session = debug("Hits.cs")
    session.run_to("skipped")
    assert session.step_in().marker == "through"
    stop = session.step_in()
    assert (stop.marker, stop.frames[1].raw["presentationHint"]) == ("next-open", "subtle")
    assert session.step_out().top.name == "Shop.Hits.Main()"


@only(format="mdb", runtime="6.8")
def test_non_user_code_is_entered_without_just_my_code(debug):
    session = debug("Hits.cs", justMyCode=False)
    session.run_to("skipped")
    assert session.step_in().top.name == "Shop.Hits.Auto.get()"
    session.step_out()
    assert session.step_in().marker == "foreign"


@only(runtime="6.8")
def test_step_in_targets(debug):
    session = debug("Hits.cs")
    stop = session.run_to("targets")
    targets = stop.request("stepInTargets", {"frameId": stop.top.raw["id"]})["targets"]
    assert [target["label"] for target in targets] == ["Hits.Next", "Hits.Twice", "Hits.Twice"]
    stop = session.step_in(targetId=targets[2]["id"])
    assert (stop.marker, stop.locals) == ("twice-open", {"n": "10"})


def goto(session, marker):
    arguments = {"source": {"path": str(SOURCE)}, "line": line_of(SOURCE, marker)}
    (target,) = session.client.request("gotoTargets", arguments)["targets"]
    session.client.request("goto", {"threadId": session.stop.thread_id, "targetId": target["id"]})
    return session.wait_stop()


def test_goto_repeats_and_skips_statements(debug):
    session = debug("Hits.cs")
    session.run_to("jump-back")
    session.set_breakpoints("jump-from")
    stop = goto(session, "jump-from")
    assert (stop.reason, stop.marker, stop.locals["chosen"]) == ("goto", "jump-from", "24")
    assert session.next().locals["chosen"] == "25"
    with pytest.raises(RequestFailed, match="cannot be set into"):
        goto(session, "finally")
    elsewhere = {"source": {"path": str(SOURCE)}, "line": line_of(SOURCE, "twice-open")}
    assert session.client.request("gotoTargets", elsewhere)["targets"] == []
    goto(session, "jump-from")
    assert session.finish() == 26


@only(engine="soft", runtime="6.12")
def test_instruction_steps_show_il(debug):
    session = debug("Hits.cs")
    session.run_to("targets")
    lines = []
    for _ in range(3):
        stop = session.next(granularity="instruction")
        assert stop.top.raw["source"]["name"] == "Shop.Hits.Main.il"
        lines.append(stop.line)
    assert lines == sorted(set(lines)) and lines[-1] - lines[0] < 8
    assert session.next().marker == "skipped"


def test_steps_in_a_callback_from_c(debug):
    session = debug("Callbacks.cs")
    session.run_to("sort")
    assert [session.step_in().marker, session.next().marker, session.next().marker] == [
        "open",
        "compare",
        "return",
    ]
    assert session.stop.frames[-1].marker == "sort"
    assert session.step_out().marker in ("sort", "sorted")
    assert session.finish() == 1


@only(runtime="6.12")
def test_frames_are_named_as_in_the_source(debug):
    stop = debug("Names.cs").run_to("leaf")
    assert [frame.name for frame in stop.frames if "presentationHint" not in frame.raw] == [
        "Deep.Names.Leaf(ref int a, out int b)",
        "Deep.Names.Run.lambda(int n)",
        "Deep.Names.Run(int seed)",
        "Deep.Box<int>.Walk<string>.lambda(int n)",
        "Deep.Box<int>.Walk<string>(string start)",
        "Deep.Box<int>.Size.get()",
        "Deep.Box<int>.Box()",
        "Deep.Names.Main.lambda()",
        "Deep.Names.Main()",
    ]
    assert any(frame.name.startswith("System.Linq.Enumerable.Sum") for frame in stop.frames)
