"""Reads the client's messages, and gives each request its one response.

The task that reads a request also serves it. Only if that has to wait does a new task take over the
reading, so a quick request costs no task switch and a slow one blocks no other.
"""

import math
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, Literal

import msgspec
import trio

from mono_dap.dap.client import Json
from mono_dap.dap.framing import Deframer, FramingError
from mono_dap.dap.pending import Pending
from mono_dap.dap.redaction import without_secrets
from mono_dap.dap.registry import HANDLERS, convert
from mono_dap.dap.session import Session
from mono_dap.engine.errors import DebugError, describe
from mono_dap.engine.pipes import Inbox
from mono_dap.engine.tasks import noting_wait
from mono_dap.engine.traffic import log

_RESUMED = "The program was resumed before the answer was ready."
_UNREADABLE = (ValueError, RecursionError, MemoryError)


class _Message(msgspec.Struct):
    seq: int
    type: str
    command: str = ""
    arguments: Any = None
    request_seq: int = 0
    success: bool = False
    message: str | None = None


class _Envelope(msgspec.Struct):
    """The least that a request needs to be refused."""

    seq: int
    type: Literal["request"]
    command: Any = ""


_decode = msgspec.json.Decoder(_Message).decode


class _Response:
    """Only the first answer counts. With `holds_events`, events wait for it."""

    __slots__ = ("_holds_events", "_message", "_session")

    def __init__(self, session: Session, seq: int, command: str, holds_events: bool = False) -> None:
        self._session = session
        self._message: Json | None = {"type": "response", "request_seq": seq, "command": command}
        self._holds_events = holds_events
        if holds_events:
            session.hold_events()

    def grant(self, body: object) -> None:
        self._send({"success": True} if body is None else {"success": True, "body": body})

    def refuse(self, reason: str) -> None:
        self._send({"success": False, "message": reason.encode(errors="replace").decode(), "body": {}})

    def _send(self, outcome: Json) -> None:
        if self._message:
            self._session.send(self._message | outcome)
            self._message = None
            if self._holds_events:
                self._session.release_events()


class Dispatcher:
    def __init__(self, session: Session, nursery: trio.Nursery, fd: int, received: bytes) -> None:
        self.is_broken = False
        """Whether the input turned out not to be DAP."""
        self._session = session
        self._nursery = nursery
        self._inbox = Inbox(fd)
        self._deframer = Deframer()
        self._bodies = self._deframer.feed(received)
        self._pending = Pending()
        self._reader: trio.CancelScope | None = None
        self._is_over = False
        nursery.start_soon(self._read)
        nursery.start_soon(self._pending.watch)

    async def answer_the_rest(self) -> None:
        """Refuses the requests that are still waiting for something, and all that follow."""
        self._is_over = True
        await self._pending.cancel_all()

    async def _read(self) -> None:
        """The scope becomes that of the first request that has to wait, which is this task's last."""
        with trio.CancelScope() as scope:
            self._reader = scope
            try:
                while True:
                    for body in self._bodies:
                        if request := self._take(body):
                            await self._serve(request, scope)
                            if self._reader is not scope:
                                return
                    # At a stop, one request follows another and little else has to be done.
                    is_quiet = self._session.debugger.is_stopped and not self._pending
                    if not (data := (is_quiet and self._inbox.glance()) or await self._inbox.read()):
                        break
                    self._bodies = self._deframer.feed(data)
            except FramingError as error:
                print(f"mono-dap: {error}", file=sys.stderr)
                self.is_broken = True
            self._session.closed.set()

    def _take(self, body: bytes) -> _Message | None:
        """Deals with a message, unless it is a well-formed request."""
        try:
            message = _decode(body)
        except _UNREADABLE as error:
            self._reject(body, (str(error) or "it does not fit in memory").replace("`$.", "`"))
            return None
        log.note("dap <-", lambda: without_secrets(msgspec.structs.asdict(message)))
        if message.type == "response":
            self._session.note_answer(message.request_seq, message.success, message.message)
        return message if message.type == "request" else None

    def _reject(self, body: bytes, reason: str) -> None:
        with suppress(*_UNREADABLE):
            request = msgspec.json.decode(body, type=_Envelope)
            command = request.command if isinstance(request.command, str) else ""
            _Response(self._session, request.seq, command).refuse(f"Correct the request: {reason}.")
            return
        text = f"Ignored a malformed message: {reason}.\n"
        self._session.emit("output", {"category": "important", "output": text})

    async def _serve(self, request: _Message, scope: trio.CancelScope) -> None:
        handler = HANDLERS.get(request.command)
        response = _Response(
            self._session, request.seq, request.command, bool(handler and handler.holds_events)
        )
        try:
            response.grant(self._as_input(request) or await self._call(request, scope, response.refuse))
        except Exception as error:  # noqa: BLE001 - whatever happened, the request gets its one response.
            response.refuse(describe(error))
        except BaseException:
            response.refuse(_RESUMED if scope.deadline < math.inf else "cancelled")
            raise

    def _as_input(self, request: _Message) -> Json | None:
        """A line entered in the debug console while the program runs is its input, not an expression."""
        if request.command == "evaluate":
            match request.arguments:
                case {"context": "repl", "expression": str(line)} if self._session.debugger.take_input(line):
                    return {"result": "", "variablesReference": 0}
        return None

    async def _call(
        self, request: _Message, scope: trio.CancelScope, refuse: Callable[[str], None]
    ) -> object:
        session = self._session
        if (handler := HANDLERS.get(request.command)) is None:
            raise DebugError(f"mono-dap does not support the request {request.command!r}.")
        arguments = convert(request.command, request.arguments, handler.arguments)
        if self._is_over and request.command != "disconnect":
            raise DebugError("The session is over: start another.")
        stop = session.debugger.control.require_stop() if handler.needs_stop else None
        waiting: ExitStack | None = None

        def note_wait() -> None:
            nonlocal waiting
            self._reader, waiting = None, ExitStack()
            self._nursery.start_soon(self._read)
            waiting.enter_context(self._pending.during(scope, None if handler.patient else refuse))
            waiting.enter_context(
                session.progress.during(handler.title, request.seq, scope if handler.cancellable else None)
            )
            if stop:
                waiting.enter_context(stop.reading(scope))

        try:
            return await noting_wait(handler.function(session, arguments), note_wait)
        finally:
            if waiting:
                waiting.close()
