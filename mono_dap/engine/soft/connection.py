"""A pipelined connection to the agent: queued commands leave in one write when an answer is awaited."""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import trio

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.pipes import Inbox, Outbox
from mono_dap.engine.soft.wire import (
    HANDSHAKE,
    EventSet,
    Packet,
    PacketSplitter,
    ProtocolError,
    Reader,
    command_packet,
    parse_events,
)
from mono_dap.engine.traffic import log

_Question = tuple[int, bytes]

# Between these two commands the agent gathers its replies, which saves it a system call for each.
_START_BUFFERING = command_packet(0, 0x010E, b"")
_STOP_BUFFERING = command_packet(0, 0x010F, b"")
_WORTH_BUFFERING = 3

NOT_SUSPENDED, INVALID_ARGUMENT, UNLOADED = 101, 102, 103
_ERRORS = {
    20: "The object has been garbage collected.",
    25: "The runtime does not let this field be accessed.",
    30: "The stack frame is no longer valid.",
    100: "This runtime's debugger agent does not support that.",
    101: "The thread is not stopped in managed code.",
    102: "The runtime refused the request as invalid here.",
    103: "The code's AppDomain has been unloaded.",
    105: "The runtime keeps no variables for this frame.",
    106: "The runtime cannot stop at this place.",
    107: "The call was aborted.",
    200: "The runtime could not load a type that this needs.",
}


class AgentError(DebugError):
    """The agent answered a command with an error."""

    def __init__(self, code: int) -> None:
        super().__init__(_ERRORS.get(code, f"The runtime's debugger agent reported error {code}."))
        self.code = code


class Reply[T]:
    """A command's answer, to be awaited any number of times, or never."""

    __slots__ = ("_arrived", "_connection", "_decode", "_outcome", "done", "id", "on_done", "question")

    def __init__(
        self, connection: Connection, packet_id: int, question: _Question, decode: Callable[[Reader], T]
    ) -> None:
        self.id = packet_id
        self.question = question
        self.done = False
        self.on_done: Callable[[], None] | None = None
        self._connection = connection
        self._decode = decode
        self._outcome: T | DebugError
        self._arrived: trio.Event | None = None

    def __await__(self) -> Generator[Any, None, T]:
        if not self.done:
            self._connection.flush()
            yield from trio.lowlevel.checkpoint_if_cancelled().__await__()
            self._connection.glance(lambda: self.done)
        if not self.done:
            if self._arrived is None:
                self._arrived = trio.Event()
            yield from self._arrived.wait().__await__()
        if isinstance(self._outcome, DebugError):
            raise self._outcome.with_traceback(None)
        return self._outcome

    async def outcome(self) -> T | AgentError:
        """The answer, with the agent's refusal as a value."""
        try:
            return await self
        except AgentError as error:
            return error

    def _settle(self, answer: bytes | DebugError) -> None:
        try:
            self._outcome = self._decode(Reader(answer)) if isinstance(answer, bytes) else answer
        except DebugError as error:
            self._outcome = error
        self.done = True
        if self._arrived is not None:
            self._arrived.set()
        if self.on_done is not None:
            self.on_done()


def _described(packet: Packet) -> str:
    return f"#{packet.id} {f'reply {packet.code}' if packet.is_reply else 'events'} {packet.body.hex()}"


class Connection:
    def __init__(self, fd: int) -> None:
        self._inbox = Inbox(fd)
        self._outbox = Outbox(fd)
        self._queued: list[bytes] = []
        self._pending: dict[int, Reply[Any]] = {}
        self._kept: dict[_Question, Reply[Any]] = {}
        self._last_id = 0
        self._closed = False
        self._splitter = PacketSplitter()
        self._on_events: Callable[[EventSet], None] | None = None
        """Set while packets are being delivered."""
        self._serving = trio.CancelScope()
        self._problem: ProtocolError | None = None

    async def handshake(self) -> None:
        """The agent greets first, and says nothing more until it is greeted back."""
        received = b""
        while len(received) < len(HANDSHAKE) and HANDSHAKE.startswith(received):
            if not (data := await self._inbox.read()):
                raise Disconnected("The connection closed before Mono's debugger agent greeted us.")
            received += data
        if received != HANDSHAKE:
            raise ProtocolError(f"it greeted us with {received[:20]!r}")
        self._outbox.write(HANDSHAKE)

    def send[T](self, command: int, body: bytes, decode: Callable[[Reader], T]) -> Reply[T]:
        if self._kept and (kept := self._kept.pop((command, body), None)):
            return kept
        self._last_id = self._last_id % 0x7FFFFFFF + 1
        reply = Reply(self, self._last_id, (command, body), decode)
        if self._closed:
            reply._settle(Disconnected())
        else:
            self._pending[reply.id] = reply
            self._queued.append(command_packet(reply.id, command, body))
            log.note("agent ->", lambda: f"#{reply.id} command {command >> 8},{command & 255} {body.hex()}")
        return reply

    def send_change[T](self, command: int, body: bytes, decode: Callable[[Reader], T]) -> Reply[T]:
        """For a command that changes a value or lets code run."""
        self.drop_kept()
        return self.send(command, body, decode)

    def keep(self, reply: Reply[Any]) -> None:
        """Gives this reply to the next command that asks the same, unless something is changed first."""
        self._kept[reply.question] = reply

    def drop_kept(self) -> None:
        self._kept.clear()

    def flush(self) -> None:
        queued, self._queued = self._queued, []
        if len(queued) >= _WORTH_BUFFERING:
            queued = [_START_BUFFERING, *queued, _STOP_BUFFERING]
        if queued:
            self._outbox.write(b"".join(queued))

    def glance(self, has_come: Callable[[], object], *, may_sleep: bool = True) -> None:
        """Waits a moment for a reply or an event."""
        while self._on_events and not has_come() and (received := self._inbox.glance(may_sleep=may_sleep)):
            self._deliver(received, self._on_events)

    async def run(self, on_events: Callable[[EventSet], None]) -> None:
        """Delivers replies and events until the agent goes away."""
        self._on_events = on_events
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._outbox.run)
            try:
                with self._serving:
                    while received := await self._inbox.read():
                        self._deliver(received, on_events)
            finally:
                self._closed, self._on_events = True, None
                while self._pending:
                    self._pending.popitem()[1]._settle(self._problem or Disconnected())
                nursery.cancel_scope.cancel()
        if self._problem:
            raise self._problem

    def _deliver(self, received: bytes, on_events: Callable[[EventSet], None]) -> None:
        try:
            for packet in self._splitter.feed(received):
                log.note_heard("agent", partial(_described, packet))
                if not packet.is_reply:
                    on_events(parse_events(packet.body))
                elif reply := self._pending.pop(packet.id, None):
                    reply._settle(AgentError(packet.code) if packet.code else packet.body)
        except ProtocolError as error:
            self._problem, self._on_events = error, None
            self._serving.cancel()
