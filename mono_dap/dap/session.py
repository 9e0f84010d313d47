"""One client's session: what its requests work on, and the messages that go to it."""

import msgspec
import trio

from mono_dap.dap.client import Client, Json
from mono_dap.dap.describing import Describer
from mono_dap.dap.events import events_for
from mono_dap.dap.framing import frame
from mono_dap.dap.handles import Handles
from mono_dap.dap.modules import ModuleList
from mono_dap.dap.progress import Progress
from mono_dap.dap.redaction import without_secrets
from mono_dap.debugger.debugger import Debugger
from mono_dap.debugger.notices import Notice, ProcessStarted, Stopped
from mono_dap.debugger.rows import Expandable
from mono_dap.debugger.statements import Call
from mono_dap.debugger.stop import Stop
from mono_dap.engine import progress
from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import Frame, ManagedFrame
from mono_dap.engine.machine import DataSpot
from mono_dap.engine.pipes import Outbox
from mono_dap.engine.traffic import log
from mono_dap.engine.values import Object


class Session:
    def __init__(self, nursery: trio.Nursery, outbox: Outbox) -> None:
        self.debugger = Debugger(nursery, self._on_notice, outbox.drained)
        self.describer = Describer(self.debugger.sources)
        self.frames = Handles[Frame]("frame")
        self.step_targets = Handles[Call]("step target")
        self.jump_targets = Handles[tuple[ManagedFrame, int]]("goto target")
        self.containers = Handles[Expandable]("variables reference")
        self.objects = Handles[Object]("memory reference")
        self.watchable: dict[str, tuple[DataSpot, Stop]] = {}
        """The fields that data breakpoints may name, each with the stop at which it was found."""
        self.modules = ModuleList()
        self.progress = Progress(self._send_event)
        self.closed = trio.Event()
        self._outbox = outbox
        self._seq = 0
        self._holders = 0
        self._held: list[Json] = []
        self._asked: dict[int, trio.MemorySendChannel[str | None]] = {}
        progress.display.set(self.progress.during)
        nursery.start_soon(self.progress.run)

    @property
    def client(self) -> Client:
        return self.describer.client

    async def ask(self, command: str, arguments: Json) -> None:
        """Has the client do something."""
        self.send({"type": "request", "command": command, "arguments": arguments})
        self._asked[self._seq], refusals = trio.open_memory_channel[str | None](1)
        if refusal := await refusals.receive():
            raise DebugError(f"The editor refused {command}: {refusal}")

    def note_answer(self, seq: int, success: bool, message: str | None) -> None:
        if asker := self._asked.pop(seq, None):
            asker.send_nowait(None if success else message or "it gave no reason.")

    def hold_events(self) -> None:
        self._holders += 1

    def release_events(self) -> None:
        self._holders -= 1
        if not self._holders:
            held, self._held = self._held, []
            for event in held:
                self.send(event)

    def emit(self, event: str, body: Json) -> None:
        message = {"type": "event", "event": event, "body": body}
        if self._holders:
            self._held.append(message)
        else:
            self.send(message)

    def _on_notice(self, notice: Notice) -> None:
        if isinstance(notice, Stopped | ProcessStarted):
            self.frames.clear()
            self.step_targets.clear()
            self.jump_targets.clear()
            self.containers.clear()
            self.objects.clear()
        for event, body in events_for(notice, self.describer, self.modules):
            self.emit(event, body)

    def _send_event(self, event: str, body: Json) -> None:
        self.send({"type": "event", "event": event, "body": body})

    def send(self, message: Json) -> None:
        message["seq"] = self._seq + 1
        self._outbox.write(frame(msgspec.json.encode(message)))
        log.note("dap ->", lambda: without_secrets(message))
        self._seq += 1
