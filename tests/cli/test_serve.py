"""`mono-dap` with no command."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest

from mono_dap import __version__
from mono_dap.dap.framing import frame
from mono_dap.harness import MONO_DAP, AdapterGone, Client, Session
from tests.support import toolchain
from tests.support.processes import no_process_left

INITIALIZE = frame(b'{"seq": 1, "type": "request", "command": "initialize", "arguments": {}}')


def mono_dap(*arguments):
    return subprocess.run([*MONO_DAP, *arguments], input="", capture_output=True, text=True, timeout=30)


def test_version():
    assert mono_dap("--version").stdout == f"mono-dap {__version__}\n"


@pytest.mark.parametrize("port", ["x", "70000", "-1"])
def test_a_bad_port_is_refused(port):
    result = mono_dap("--port", port)
    assert result.returncode == 2
    assert "is not a port" in result.stderr


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = mono_dap("--port", port)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert port in line


def test_serving_imports_nothing_that_it_does_not_need():
    with Session.spawn([sys.executable, "-X", "importtime", "-m", "mono_dap"]) as session:
        assert session.initialize()["supportsConfigurationDoneRequest"]
    imported = {line.rpartition("|")[2].strip() for line in session.client.transport.stderr.splitlines()}
    assert "mono_dap.dap.serve" in imported
    assert not imported & {"argparse", "mono_dap.harness", "mono_dap.engine.native", "pygdbmi", "elftools"}


def test_one_session_is_served_on_a_port():
    program = toolchain.compile_csharp("Orders.cs")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with no_process_left():
        server = subprocess.Popen([*MONO_DAP, "--port", str(port)])
        with Session(
            connect_when_listening(server, port), source=toolchain.PROGRAMS / "Orders.cs"
        ) as session:
            assert session.launch(program=program).run_to("return").locals["sum"] == "21"
            assert session.finish() == 21
        assert server.wait(10) == 0


def connect_when_listening(server, port):
    while True:
        try:
            return Client.connect(port)
        except AdapterGone:
            assert server.poll() is None
            time.sleep(0.01)


@contextmanager
def listening():
    """An adapter on a port of its own choice, which must then serve us, once."""
    with subprocess.Popen([*MONO_DAP, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            host, port = server.stderr.readline().split()[-1].split(":")
            assert host == "127.0.0.1"
            yield host, int(port)
            with Session(Client.connect(int(port))) as session:
                assert session.initialize()["supportsConfigurationDoneRequest"]
                with pytest.raises(ConnectionRefusedError):
                    socket.create_connection((host, int(port)))
            assert server.wait(10) == 0
        finally:
            server.kill()


def assert_dropped(caller, data):
    caller.settimeout(10)
    with suppress(ConnectionError):
        caller.sendall(data)
        assert caller.recv(1) == b""


def test_what_is_not_dap_does_not_get_the_session():
    with ExitStack() as silent, listening() as address:
        socket.create_connection(address).close()
        for _ in range(40):
            silent.enter_context(socket.create_connection(address)).sendall(b"Content-Length: 9\r\n\r\n{")
        for noise in (b"POST / HTTP/1.1\r\n" + INITIALIZE, b"\x16\x03" * 600):
            with socket.create_connection(address) as caller:
                assert_dropped(caller, noise)


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can make a socket as another user.")
def test_another_user_does_not_get_the_session():
    def as_nobody():
        os.seteuid(65534)
        try:
            return socket.socket()
        finally:
            os.seteuid(0)

    with listening() as address, as_nobody() as patient, as_nobody() as hasty:
        hasty.connect(address)
        hasty.sendall(INITIALIZE)
        hasty.close()
        patient.connect(address)
        assert_dropped(patient, INITIALIZE)
