"""Baselines that speak to Mono's agent on a blocking socket, with no adapter: the runtime's own share."""

import socket
import statistics
import struct
import subprocess
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.measures import expect, now_ms
from benchmarks.subject import Subject
from mono_dap.engine.soft import wire
from mono_dap.engine.soft.wire import AgentEvent, EventKind, Reader
from mono_dap.harness.markers import line_of
from mono_dap.symbols import Assembly

_RESUME, _FRAMES, _VALUES, _SET, _CLEAR = 0x0104, 0x0B01, 0x1001, 0x0F01, 0x0F02
_ASSEMBLY_NAME, _METHOD_BY_TOKEN = 0x1506, 0x150C
_SUSPEND_ALL, _LOCATION_ONLY, _STEP, _BY_LINE, _OVER = 2, 7, 10, 1, 1


class _Agent:
    def __init__(self, sock: socket.socket) -> None:
        self._sock = sock
        self._packets: deque[wire.Packet] = deque()
        self._splitter = wire.PacketSplitter()
        self._id = 0

    def ask(self, command: int, layout: str, *values: int) -> Reader:
        self._sock.sendall(self._packet(command, struct.pack(">" + layout, *values)))
        reply = self._next(is_reply=True)
        expect(reply.code, 0)
        return Reader(reply.body)

    def request(self, kind: EventKind, layout: str = "", *modifier: int) -> int:
        return self.ask(_SET, "BBB" + layout, kind, _SUSPEND_ALL, bool(modifier), *modifier).int32()

    def event(self) -> AgentEvent:
        return wire.parse_events(self._next(is_reply=False).body).events[0]

    def resume(self) -> AgentEvent:
        self.ask(_RESUME, "")
        return self.event()

    def first_locals(self, thread: int, count: int) -> Reader:
        frames = self.ask(_FRAMES, "iii", thread, 0, -1)
        frames.int32()
        return self.ask(_VALUES, f"iii{count}i", thread, frames.int32(), count, *range(count))

    def _packet(self, command: int, body: bytes) -> bytes:
        self._id += 1
        return wire.command_packet(self._id, command, body)

    def _next(self, *, is_reply: bool) -> wire.Packet:
        # An event can overtake the reply to the resume that led to it.
        while not (packet := next((each for each in self._packets if each.is_reply == is_reply), None)):
            data = self._sock.recv(1 << 20)
            expect(bool(data), True)
            self._packets.extend(self._splitter.feed(data))
        self._packets.remove(packet)
        return packet


@contextmanager
def _at_count(subject: Subject, name: str, *args: str) -> Iterator[tuple[_Agent, AgentEvent]]:
    """A program at its first hit of the line marked `count`."""
    program, source = subject.build(name), subject.source(name)
    symbols = Assembly.open(str(program)).symbols
    assert symbols
    place = symbols.resolve(symbols.documents_named(source.name)[0], line_of(source, "count"))[0]
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        option = f"--debugger-agent=transport=dt_socket,address=127.0.0.1:{server.getsockname()[1]}"
        process = subprocess.Popen([subject.runtime, "--debug", option, program, *args])
        try:
            sock = server.accept()[0]
            with sock:
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                sock.settimeout(30)
                sock.sendall(sock.recv(len(wire.HANDSHAKE)))
                agent = _Agent(sock)
                agent.event()
                loads = agent.request(EventKind.ASSEMBLY_LOAD)
                assembly = agent.resume().subject
                while not agent.ask(_ASSEMBLY_NAME, "i", assembly).text().startswith(f"{name},"):
                    assembly = agent.resume().subject
                agent.ask(_CLEAR, "Bi", EventKind.ASSEMBLY_LOAD, loads)
                method = agent.ask(_METHOD_BY_TOKEN, "ii", assembly, place.token).int32()
                agent.request(EventKind.BREAKPOINT, "Biq", _LOCATION_ONLY, method, place.il_offset)
                yield agent, agent.resume()
                process.kill()  # Before it can complain of the closed socket.
        finally:
            process.kill()
            process.wait()


def _hits(subject: Subject, name: str, count: int) -> float:
    times = []
    with _at_count(subject, name) as (agent, _):
        for turn in range(1, count + 1):
            start = now_ms()
            values = agent.first_locals(agent.resume().thread, 1)
            times.append(now_ms() - start)
            values.byte()
            expect(values.int32(), turn)
    return statistics.median(times)


def hit(subject: Subject) -> float:
    """the bare wire protocol: resume, hit, frames and one local"""
    return _hits(subject, "Loop", 300)


def deep_hit(subject: Subject) -> float:
    """the bare wire protocol: resume, hit, frames and one local"""
    return _hits(subject, "Deep", 5)


def step(subject: Subject, threads: int = 0) -> float:
    """the bare wire protocol: step, frames and 7 locals"""
    times = []
    with _at_count(subject, "Loop", str(threads)) as (agent, first):
        agent.ask(_CLEAR, "Bi", EventKind.BREAKPOINT, first.request)
        for _ in range(50):
            start = now_ms()
            request = agent.request(EventKind.STEP, "Biiii", _STEP, first.thread, _BY_LINE, _OVER, 0)
            event = agent.resume()
            agent.ask(_CLEAR, "Bi", EventKind.STEP, request)
            agent.first_locals(event.thread, 7)
            times.append(now_ms() - start)
            expect(event.kind, EventKind.STEP)
    return statistics.median(times)


def step_with_threads(subject: Subject) -> float:
    """the bare wire protocol: step, frames and 7 locals"""
    return step(subject, 200)
