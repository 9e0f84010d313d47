"""Bad input gets one line that names the cause, and leaves no traceback, hang or process."""

import shutil

import pytest

from mono_dap.dap.framing import frame
from mono_dap.harness import MONO_DAP, AdapterGone, RequestFailed
from tests.support import protocol, toolchain
from tests.support.debugging import assert_explains, each_engine, once, only

native_once = only(engine="native", format="mdb", runtime="6.8")


def refusal(debug, command=MONO_DAP, **options):
    """Why a launch with these options fails."""
    session = debug.adapter(command=command)
    with pytest.raises(RequestFailed) as failure:
        session.launch(**debug.options(**{"program": debug.build("Orders.cs")} | options)).start()
    refused = [each["command"] for _, each in session.client.transcript if each.get("success") is False]
    assert "launch" in refused
    return failure.value.message


@each_engine
@pytest.mark.parametrize("option", ["program", "runtimeExecutable", "cwd"])
def test_a_missing_file_is_named_with_its_option(debug, tmp_path, option):
    assert_explains(refusal(debug, **{option: tmp_path / "absent"}), str(tmp_path / "absent"), option)


@each_engine
def test_a_program_that_is_no_assembly(debug):
    assert_explains(refusal(debug, program=toolchain.PROGRAMS / "Orders.cs"), "Orders.cs", "assembly")


@each_engine
def test_a_runtime_that_is_not_mono(debug):
    assert_explains(refusal(debug, runtimeExecutable=toolchain.tool("false")), "mono")


@once
def test_no_mono_on_the_path(debug, tmp_path):
    session = debug.adapter(command=["env", f"PATH={tmp_path}", *MONO_DAP])
    with pytest.raises(RequestFailed) as failure:
        session.launch(program=debug.build("Orders.cs")).start()
    assert_explains(failure.value.message, "mono", "install")


@native_once
def test_a_missing_gdb(debug, tmp_path):
    assert_explains(refusal(debug, ["env", f"PATH={tmp_path}", *MONO_DAP]), "gdb", "install")
    assert_explains(refusal(debug, nativeDebuggerPath=tmp_path / "absent"), "absent", "nativeDebuggerPath")


@native_once
def test_ptrace_denied(debug):
    preload = f"LD_PRELOAD={toolchain.compile_c('deny_ptrace.c')}"
    assert_explains(refusal(debug, ["env", preload, *MONO_DAP]), "ptrace")


@once
def test_a_wrongly_typed_option_is_named_and_the_session_goes_on(debug):
    session = debug.adapter()
    session.initialize()
    good = debug.options(program=debug.build("Orders.cs"))
    wrong = [
        ("args", "x"),
        ("args", [{}]),
        ("program", 5),
        ("env", ["A=1"]),
        ("engine", "turbo"),
        ("cwd", True),
    ]
    for option, value in wrong:
        with pytest.raises(RequestFailed) as failure:
            session.client.request("launch", good | {option: value})
        assert_explains(failure.value.message, option)
    with pytest.raises(RequestFailed) as failure:
        session.client.request("launch", {})
    assert_explains(failure.value.message, "program")

    assert session.launch(**good).finish() == 21


@only(runtime="6.8")
@pytest.mark.parametrize("symbols", ["absent", "mismatched", "truncated"])
def test_unusable_symbols_are_explained_and_the_program_still_runs(debug, tmp_path, symbols):
    built = debug.build("Orders.cs")
    name = "Orders.exe.mdb" if debug.format == "mdb" else "Orders.pdb"
    program = shutil.copy(built, tmp_path)
    if symbols == "mismatched":
        shutil.copy(debug.build(["Orders.cs", "Plugin.cs"]).with_name(name), tmp_path)
    elif symbols == "truncated":
        (tmp_path / name).write_bytes(built.with_name(name).read_bytes()[:10])

    session = debug("Orders.cs", program=program)
    (breakpoint,) = session.set_breakpoints("multiply")

    assert session.finish() == 21
    assert not breakpoint.ever_verified
    assert_explains(breakpoint.message, "Orders.exe" if symbols == "absent" else name, "build")


@once
def test_malformed_and_untimely_requests_do_not_end_the_session(debug):
    session = debug.adapter("Orders.cs")
    session.initialize()
    for body in (b"{not json", b"[]", b"\xff\xfe", b'{"type": "request"}'):
        session.client.send_bytes(frame(body))
    for command, arguments, word in [
        (7, {}, "`command`"),
        ("noSuchRequest", {}, "noSuchRequest"),
        ("setBreakpoints", {"source": 5}, "source"),
        ("stackTrace", {"threadId": 1}, ""),
        ("continue", {"threadId": 1}, ""),
    ]:
        with pytest.raises(RequestFailed) as failure:
            session.client.request(command, arguments)
        assert_explains(failure.value.message, word)

    options = debug.options(program=debug.build("Orders.cs"))
    session.launch(**options).run_to("first")
    with pytest.raises(RequestFailed) as failure:
        session.client.request("launch", options)
    assert_explains(failure.value.message)
    assert session.finish() == 21


@once
def test_a_stream_that_is_not_dap_ends_the_session_with_a_reason(debug):
    session = debug("Busy.cs")
    session.run_to("turn")
    session.client.send_bytes(b"Hello there\r\n\r\n")
    with pytest.raises(AdapterGone, match="not a DAP header"):
        session.client.wait_until(lambda: False, "the adapter's exit")


def test_the_schema_catches_a_bad_message():
    if not protocol.SCHEMA.exists():
        pytest.skip(f"Messages are not validated: put the DAP schema at {protocol.SCHEMA}.")
    event = {"seq": 1, "type": "event", "event": "exited", "body": {"exitCode": 0}}
    assert protocol.violations([(False, event)]) == []
    assert "exitCode" in protocol.violations([(False, event | {"body": {"exitCode": "0"}})])[0]
