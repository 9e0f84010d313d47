"""Options that are not about debugging itself: the log, and what becomes of unknown ones."""

import pytest

from mono_dap.harness import RequestFailed
from tests.support.debugging import assert_explains, each_engine, once


@each_engine
def test_the_log_has_all_traffic_but_no_value_of_env(debug, tmp_path):
    log, secret = tmp_path / "a log.txt", {"TOKEN": "hunter2"}
    log.write_text("earlier\n")
    session = debug("Orders.cs", logFile=str(log), env=secret)
    session.run_to("multiply")
    session.restart(**debug.options(program=debug.build("Orders.cs"), logFile=str(log), env=secret))
    session.close()
    first, *lines = log.read_text().splitlines()
    peer = "agent" if debug.engine == "soft" else debug.debugger
    channels = {" ".join(line.split()[1:3]) for line in lines}
    assert first == "earlier" and channels >= {"dap <-", "dap ->", f"{peer} <-", f"{peer} ->"}
    assert "TOKEN" in log.read_text()
    assert "hunter2" not in log.read_text() and b"hunter2".hex() not in log.read_text()


@once
def test_a_log_that_cannot_be_written_is_an_error(debug, tmp_path):
    with pytest.raises(RequestFailed) as refusal:
        debug("Orders.cs", logFile=str(tmp_path / "no" / "log")).finish()
    assert_explains(refusal.value.message, "logFile", "no such file")


@once
def test_unknown_options_draw_a_warning_and_editors_own_do_not(debug):
    editors = {
        "type": "mono",
        "request": "launch",
        "name": "Run",
        "__sessionId": "1",
        "preLaunchTask": "make",
    }
    session = debug("Orders.cs", stopOnEntry=True, port=1, **editors)
    session.finish()
    misspelled, misplaced = session.output_of("console").splitlines()
    assert_explains(misspelled, "stopOnEntry", '"stopAtEntry"')
    assert_explains(misplaced, "port", "attach")


@once
def test_numbers_and_nulls_are_taken_as_vscode_mono_debug_takes_them(debug):
    session = debug("Interop.cs", args=[8080, True], env={"PORT": 8080}, runtimeArgs=None, cwd=None)
    stop = session.run_to("start")
    assert [each.value for each in stop["args"]] == ['"8080"', '"true"']
    assert stop.evaluate('Environment.GetEnvironmentVariable("PORT")').value == '"8080"'
