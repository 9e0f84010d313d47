"""The high layer, against orders of messages that other adapters use. The scenarios cover ours."""

import pytest

from mono_dap.harness import HarnessError, ProgramEnded, Session


def commands(peer):
    return [each["command"] for each in peer.heard]


def test_without_configuration_done_breakpoints_go_before_launch(peer):
    def launch(seq):
        peer.answer(seq)
        peer.event("output", category="stdout", output="hi")
        peer.event("terminated")

    peer.script(peer.answer, lambda seq: peer.answer(seq, breakpoints=[{"verified": True}]), launch)
    session = Session(peer.client, source="/src/A.cs").launch(program="A.exe")
    assert session.set_breakpoints(3)[0].verified

    assert session.finish() is None
    assert session.output == "hi"
    assert commands(peer) == ["initialize", "setBreakpoints", "launch"]
    assert peer.heard[1]["arguments"]["lines"] == [3]


def test_attach_may_be_answered_only_after_configuration_done(peer):
    def set_breakpoints(seq):
        peer.answer(seq, breakpoints=[{"id": 1, "verified": False}])
        peer.event("breakpoint", breakpoint={"id": 1, "verified": True, "line": 4})

    def configuration_done(seq):
        peer.answer(seq)
        peer.answer(2)
        peer.event("exited", exitCode=3)
        peer.event("terminated")

    peer.script(
        lambda seq: peer.answer(seq, supportsConfigurationDoneRequest=True),
        lambda seq: peer.event("initialized"),
        set_breakpoints,
        configuration_done,
    )
    session = Session(peer.client, source="/src/A.cs").attach(port=1)
    (breakpoint,) = session.set_breakpoints({"line": 3, "condition": "n > 1"})

    with pytest.raises(ProgramEnded, match="exit code 3"):
        session.resume()
    assert (breakpoint.verified, breakpoint.line) == (True, 4)
    assert commands(peer) == ["initialize", "attach", "setBreakpoints", "configurationDone"]


def test_a_stop_that_has_been_left_is_not_read_again(peer):
    frames = [{"id": 1, "name": "A.Main()", "line": 3}]
    peer.script(lambda seq: peer.answer(seq, stackFrames=frames), peer.answer)
    session = Session(peer.client)
    peer.event("stopped", reason="entry", threadId=1)
    stop = session.wait_stop()
    session.start()

    assert stop.line == 3
    with pytest.raises(HarnessError, match="moved on"):
        _ = stop.locals
    assert commands(peer) == ["stackTrace", "continue"]
