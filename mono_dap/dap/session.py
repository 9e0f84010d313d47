"""One client's session: takes its requests, serves each, and sends what comes of them."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import msgspec
import trio

from mono_dap.dap.client import Client, Json
from mono_dap.dap.configuration import without_secrets
from mono_dap.dap.describing import Describer
from mono_dap.dap.events import events_for
from mono_dap.dap.framing import frame
from mono_dap.dap.handles import Handles
from mono_dap.dap.modules import ModuleList
from mono_dap.dap.progress import Progress
from mono_dap.dap.registry import HANDLERS, Handler, convert
from mono_dap.debugger.debugger import Debugger
from mono_dap.debugger.notices import Notice, ProcessStarted, Stopped
from mono_dap.debugger.rows import Expandable
from mono_dap.debugger.statements import Call
from mono_dap.debugger.stop import Stop
from mono_dap.engine import progress
from mono_dap.engine.errors import DebugError, describe
from mono_dap.engine.interface import Frame, ManagedFrame
from mono_dap.engine.machine import DataSpot
from mono_dap.engine.pipes import Outbox
from mono_dap.engine.tasks import noting_wait
from mono_dap.engine.traffic import log
from mono_dap.engine.values import Object


class _Message(msgspec.Struct):
    seq: int
    type: str
    command: str = ""
    arguments: Any = None
    request_seq: int = 0
    success: bool = False
    message: str | None = None


_decode = msgspec.json.Decoder(_Message).decode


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
        self._serving: set[trio.CancelScope] = set()
        self._is_over = False
        self._holders = 0
        self._held: list[Json] = []
        self._asked: dict[int, trio.MemorySendChannel[_Message]] = {}
        progress.display.set(self.progress.during)
        nursery.start_soon(self.progress.run)

    @property
    def client(self) -> Client:
        return self.describer.client

    async def receive(self, body: bytes, make_way: Callable[[], None]) -> None:
        """Deals with one message. If that means waiting, `make_way` is called so that others need not."""
        try:
            message = _decode(body)
        except (ValueError, RecursionError, MemoryError) as error:
            reason = str(error) or "it does not fit in memory"
            self.emit(
                "output", {"category": "important", "output": f"Ignored a malformed message: {reason}.\n"}
            )
            return
        log.note("dap <-", lambda: without_secrets(msgspec.structs.asdict(message)))
        if message.type == "request":
            await self._serve(message, make_way)
        elif message.type == "response" and (asker := self._asked.pop(message.request_seq, None)):
            asker.send_nowait(message)

    async def answer_the_rest(self) -> None:
        """Refuses the requests that are still waiting for something, and all that follow."""
        self._is_over = True
        for scope in self._serving:
            scope.cancel()
        await trio.lowlevel.checkpoint()  # For a reader that has yet to start.
        while self._serving:
            await trio.sleep(0.001)

    async def ask(self, command: str, arguments: Json) -> None:
        """Has the client do something."""
        self._send({"type": "request", "command": command, "arguments": arguments})
        self._asked[self._seq], answers = trio.open_memory_channel[_Message](1)
        if not (answer := await answers.receive()).success:
            raise DebugError(f"The editor refused {command}: {answer.message or 'it gave no reason.'}")

    def emit(self, event: str, body: Json) -> None:
        message = {"type": "event", "event": event, "body": body}
        if self._holders:
            self._held.append(message)
        else:
            self._send(message)

    def _on_notice(self, notice: Notice) -> None:
        if isinstance(notice, Stopped | ProcessStarted):
            self.frames.clear()
            self.step_targets.clear()
            self.jump_targets.clear()
            self.containers.clear()
            self.objects.clear()
        for event, body in events_for(notice, self.describer, self.modules):
            self.emit(event, body)

    async def _serve(self, request: _Message, make_way: Callable[[], None]) -> None:
        handler = HANDLERS.get(request.command)
        holds_events = handler is not None and handler.holds_events
        response: Json = {"type": "response", "request_seq": request.seq, "command": request.command}
        self._holders += holds_events
        try:
            body = self._as_input(request) or await self._call(handler, request, make_way)
            self._send(response | {"success": True} | ({} if body is None else {"body": body}))
        except Exception as error:  # noqa: BLE001 - whatever happened, the request gets its one response.
            message = describe(error).encode(errors="replace").decode()
            self._send(response | {"success": False, "message": message, "body": {}})
        self._holders -= holds_events
        if self._held and not self._holders:
            held, self._held = self._held, []
            for event in held:
                self._send(event)

    def _as_input(self, request: _Message) -> Json | None:
        """A line entered in the debug console while the program runs is its input, not an expression."""
        match request.command, request.arguments:
            case "evaluate", {"context": "repl", "expression": str(line)} if self.debugger.take_input(line):
                return {"result": "", "variablesReference": 0}
        return None

    async def _call(self, handler: Handler | None, request: _Message, make_way: Callable[[], None]) -> object:
        if handler is None:
            raise DebugError(f"mono-dap does not support the request {request.command!r}.")
        arguments = convert(request.command, request.arguments, handler.arguments)
        if self._is_over and request.command != "disconnect":
            raise DebugError("The session is over: start another.")
        stop = self.debugger.control.require_stop() if handler.needs_stop else None

        def note_wait() -> None:
            make_way()
            self._serving.add(scope)
            waiting.callback(self._serving.remove, scope)
            waiting.enter_context(
                self.progress.during(handler.title, request.seq, scope if handler.cancellable else None)
            )
            if stop:
                waiting.enter_context(stop.reading(scope))

        with trio.CancelScope() as scope, ExitStack() as waiting:
            return await noting_wait(handler.function(self, arguments), note_wait)
        was_resumed = scope.deadline < math.inf
        raise DebugError(
            "The program was resumed before the answer was ready." if was_resumed else "cancelled"
        )

    def _send_event(self, event: str, body: Json) -> None:
        self._send({"type": "event", "event": event, "body": body})

    def _send(self, message: Json) -> None:
        message["seq"] = self._seq + 1
        self._outbox.write(frame(msgspec.json.encode(message)))
        log.note("dap ->", lambda: without_secrets(message))
        self._seq += 1
