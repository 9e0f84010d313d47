"""`mono-dap` with no command."""

import socket
import subprocess
import sys
import time

import pytest

from mono_dap import __version__
from mono_dap.harness import MONO_DAP, AdapterGone, Client, Session
from tests.support import toolchain
from tests.support.processes import no_process_left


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
