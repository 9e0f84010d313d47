"""Programs that run with a debugger agent before any session does, and proxies to put in front of one."""

import os
import select
import socket
import struct
import subprocess
import threading
from contextlib import contextmanager, suppress

from mono_dap.engine.soft.wire import HANDSHAKE, EventKind, PacketSplitter
from tests.support.processes import wait_for_idle_agent

# The protocol version that brought each of the later commands.
_SINCE = {0x1507: 45, 0x4101: 46} | dict.fromkeys(range(0x1508, 0x150E), 47)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Program:
    """Served.cs, talked to through its standard input and output."""

    def __init__(self, runtime, assembly, port, mode="server=y,suspend=n"):
        self.port = port
        option = f"--debugger-agent=transport=dt_socket,address=127.0.0.1:{port},{mode}"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([runtime, option, assembly], bufsize=0, **pipes)
        self._heard = b""

    def say(self, line):
        self.process.stdin.write(line.encode() + b"\n")

    def hear(self, text):
        while text.encode() not in self._heard:
            assert select.select([self.process.stdout], [], [], 20)[0], f"No {text!r} in {self._heard}"
            data = self.process.stdout.read(4096)
            assert data, f"The program ended without {text!r}: {self._heard}"
            self._heard += data

    def quit(self):
        """Gives the exit code."""
        wait_for_idle_agent(self.process.pid)
        self.say("quit")
        return self.process.wait(20)

    def close(self):
        self.process.kill()
        self.process.communicate()


def old_runtimes():
    """The `mono` executables, older than 6.8, that MONO_DAP_OLD_MONOS lists as PATH lists folders."""
    return [path for path in os.environ.get("MONO_DAP_OLD_MONOS", "").split(os.pathsep) if path]


@contextmanager
def _proxy(port, relay):
    """Gives a port that leads to an agent. After the greetings, `relay` gets both sockets."""

    def serve(listener):
        with (
            suppress(OSError),
            listener.accept()[0] as client,
            socket.create_connection(("127.0.0.1", port)) as agent,
        ):
            client.sendall(agent.recv(len(HANDSHAKE), socket.MSG_WAITALL))
            agent.sendall(client.recv(len(HANDSHAKE), socket.MSG_WAITALL))
            relay(client, agent)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        yield listener.getsockname()[1]


def ending_agent(program):
    """Gives a port at which the program ends once its agent has started, before any command reaches it."""

    def relay(client, agent):
        client.sendall(agent.recv(65536))
        program.say("quit")
        while data := agent.recv(65536):
            client.sendall(data)
        client.shutdown(socket.SHUT_WR)
        while client.recv(65536):
            pass

    return _proxy(program.port, relay)


@contextmanager
def older_agent(port, minor):
    """Gives a port at which the agent claims version 2.`minor`, and the commands too new for that."""
    too_new = []

    def relay(client, agent):
        commands, replies, version_ids = PacketSplitter(), PacketSplitter(), set()
        while data := (side := select.select([client, agent], [], [])[0][0]).recv(65536):
            if side is client:
                for packet in commands.feed(data):
                    if packet.code == 0x0101:
                        version_ids.add(packet.id)
                    if _SINCE.get(packet.code, 0) > minor or (minor < 45 and _has_open_list(packet)):
                        too_new.append(hex(packet.code))
                agent.sendall(data)
                continue
            for packet in replies.feed(data):
                body = packet.body
                if packet.is_reply and packet.id in version_ids:
                    body = body[:-4] + struct.pack(">i", minor)
                header = struct.pack(">IIBH", 11 + len(body), packet.id, 0x80 * packet.is_reply, packet.code)
                client.sendall(header + body)

    with _proxy(port, relay) as front:
        yield front, too_new


def _has_open_list(packet):
    """Whether it asks for a step, and leaves it to the agent to end its list of assemblies with a null."""
    return packet.code == 0x0F01 and packet.body[0] == EventKind.STEP and not packet.body.endswith(bytes(4))
