"""Input at and past the stated limits, with little memory, and what a session leaves open to others."""

import os
import socket
import struct
from contextlib import suppress

import pytest

from mono_dap.dap.framing import MAX_MESSAGE_BYTES, frame
from mono_dap.engine.soft.wire import HANDSHAKE, MAX_PACKET_BYTES
from mono_dap.harness import MONO_DAP, AdapterGone, RequestFailed
from mono_dap.symbols import Assembly, SymbolError
from tests.support.debugging import assert_explains, once
from tests.support.processes import listening_sockets

CAPPED = ["prlimit", f"--data={256 << 20}:", *MONO_DAP]


def request(arguments):
    return frame(b'{"seq": 0, "type": "response", "arguments": %b}' % arguments)


def refusal(session, command, arguments):
    with pytest.raises(RequestFailed) as failure:
        session.client.request(command, arguments)
    return failure.value.message


@once
def test_the_largest_message_is_taken_and_a_larger_one_ends_the_session(debug):
    session = debug.adapter(command=CAPPED)
    session.client.send_bytes(request(b'"%b"' % (b"x" * (MAX_MESSAGE_BYTES - 100))))
    session.initialize()
    session.client.send_bytes(request(b"[%b0]" % (b"{}," * 5_000_000)))
    assert "memory" in session.client.wait_event("output")["body"]["output"]
    session.client.send_bytes(b"Content-Length: %d\r\n\r\n" % (MAX_MESSAGE_BYTES + 1))
    with pytest.raises(AdapterGone, match="over the limit"):
        session.client.wait_until(lambda: False, "the adapter's exit")


@once
def test_deep_json_and_deep_expressions_leave_the_session_whole(debug, tmp_path):
    session = debug.adapter("Orders.cs", command=CAPPED)
    stop = session.launch(program=debug.build("Orders.cs"), logFile=tmp_path / "log").run_to("return")
    for depth in (900, 100_000):
        session.client.send_bytes(request(b'{"a":' * depth + b"0" + b"}" * depth))
    session.client.send_bytes(request(b'[{"env": {"KEY": "secret"}}]'))
    for text in ("(" * 4000 + "1" + ")" * 4000, "!" * 9000 + "true", "1" + "+1" * 4000, "1" * 20_000):
        assert_explains(refusal(session, "evaluate", {"expression": text, "frameId": stop.frames[0].id}))
    assert session.finish() == 21
    assert "secret" not in (tmp_path / "log").read_text()


@once
@pytest.mark.parametrize("length", [MAX_PACKET_BYTES + 1, MAX_PACKET_BYTES])
def test_an_agent_that_sends_too_much_is_given_up(debug, length):
    session = debug.adapter(command=CAPPED)
    session.initialize()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(20)
        attach = session.client.send("attach", {"address": "127.0.0.1", "port": listener.getsockname()[1]})
        with listener.accept()[0] as agent:
            agent.settimeout(20)
            with suppress(ConnectionError):
                agent.sendall(HANDSHAKE)
                agent.recv(len(HANDSHAKE))
                agent.sendall(struct.pack(">IIBH", length, 1, 0x80, 0))
                for _ in range(length >> 20):
                    agent.sendall(bytes(1 << 20))
            with pytest.raises(RequestFailed) as failure:
                session.client.response(attach)
    assert_explains(failure.value.message, "packet")


@once
def test_a_wrong_choice_is_answered_with_the_right_ones(debug):
    session = debug.adapter()
    session.initialize()
    message = refusal(session, "launch", {"program": "a.exe", "engine": "turbo"})
    assert_explains(message, "engine", "'soft'", "'native'", "'mixed'")


def test_a_fifo_a_device_and_a_huge_file_are_not_read(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(1 << 32)
    for path, reason in (
        (tmp_path / "fifo", "regular"),
        (os.devnull, "regular"),
        (tmp_path / "huge", "limit"),
    ):
        with pytest.raises(SymbolError, match=reason):
            Assembly.open(str(path))


@once
def test_output_that_is_not_utf8_loses_nothing_else(debug):
    session = debug("Echo.cs", args=["invalid"])
    assert session.finish() == 0
    assert session.output == "a\ufffdb\ufffdcé\0d\ufffd"


@once
def test_a_launch_leaves_no_port_open(debug):
    with socket.create_server(("127.0.0.1", 0)):
        assert listening_sockets(os.getpid())
    session = debug("Orders.cs")
    session.run_to("first")
    assert not listening_sockets(session.client.transport.process.pid)
