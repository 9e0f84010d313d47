"""Pipelined commands and their replies, a line each, over a debugger's pipes."""

from abc import ABC, abstractmethod

import trio

from mono_dap.engine.errors import DebugError
from mono_dap.engine.native.backend.interface import DebuggerGone
from mono_dap.engine.pipes import Outbox
from mono_dap.engine.process import Child
from mono_dap.engine.traffic import log

_MAX_LINE = 1 << 27


class Failure(DebugError):
    """The debugger has refused a command."""

    def __init__(self, debugger: str, message: str) -> None:
        self.reason = " ".join(message.split()).rstrip(".")
        super().__init__(f"{debugger} failed: {self.reason}.")


class Pending:
    def __init__(self) -> None:
        self._done = trio.Event()
        self._outcome: str | DebugError = ""

    def settle(self, outcome: str | DebugError) -> None:
        self._outcome = outcome
        self._done.set()

    async def line(self) -> str:
        await self._done.wait()
        if isinstance(self._outcome, DebugError):
            raise self._outcome
        return self._outcome


class Conversation(ABC):
    def __init__(self, child: Child, debugger: str) -> None:
        self._child = child
        self._debugger = debugger
        self._outbox = Outbox(child.stdin.fileno())
        self._replies: dict[str, Pending] = {}
        self._count = 0
        self._failure: DebugError | None = None

    def fail(self, failure: DebugError) -> None:
        """Answers what is pending, and all that comes later, with an error."""
        self._failure = self._failure or failure
        while self._replies:
            self._replies.popitem()[1].settle(self._failure)

    async def run(self) -> DebugError:
        """Carries the conversation, and says what ended it."""
        failure: DebugError = DebuggerGone(
            f'{self._debugger} ended unexpectedly: check that it runs, or use "engine": "soft".'
        )
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._outbox.run)
            nursery.start_soon(self._drain)
            try:
                await self._read()
            except DebugError as error:
                failure = error
            finally:
                self.fail(failure)
                nursery.cancel_scope.cancel()
        return failure

    @abstractmethod
    def _dispatch(self, line: str) -> None: ...

    def _write(self, line: bytes) -> None:
        log.note(f"{self._debugger} ->", line.decode)
        self._outbox.write(line + b"\n")

    def _expect(self, reply: Pending) -> int | None:
        """The number to send a command under, unless the conversation is over."""
        if self._failure:
            reply.settle(self._failure)
            return None
        self._count += 1
        self._replies[str(self._count)] = reply
        return self._count

    async def _read(self) -> None:
        partial = bytearray()
        async for data in self._child.stdout:
            partial += data
            if len(partial) > _MAX_LINE:
                raise Failure(self._debugger, "it sent a record that is too long")
            if b"\n" in data:
                *lines, partial = partial.split(b"\n")
                for line in lines:
                    text = line.decode("utf-8", "replace")
                    log.note_heard(self._debugger, text.rstrip)
                    try:
                        self._dispatch(text)
                    except ValueError, LookupError, TypeError, RecursionError:
                        problem = f"it sent a record that cannot be read, {text[:80]!r}"
                        raise Failure(self._debugger, problem) from None

    async def _drain(self) -> None:
        async for _ in self._child.stderr:
            pass
