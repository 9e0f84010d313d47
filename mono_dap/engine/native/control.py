"""Whether the process runs.

It stands still while anyone holds it: each unanswered `Halt`, the handling of a stop, and each
operation that needs it still. When the last hold goes, `go` brings it up to date and lets it run.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import trio

from mono_dap.engine.errors import Disconnected


class Control:
    def __init__(self, interrupt: Callable[[], None], go: Callable[[], None]) -> None:
        """The process starts out stopped, with one hold."""
        self._interrupt = interrupt
        self._go = go
        self._holds = 1
        self._blocks = 0
        self._go_aside: Callable[[], None] | None = None
        self._aside_lock = trio.Lock()
        self._interrupted = False
        self._still = trio.Event()
        self._still.set()
        self.running = False
        self.ended = False

    def hold(self) -> None:
        self._holds += 1

    def release(self) -> None:
        self._holds -= 1
        waits = self._blocks if self._go_aside else self._holds
        if not (waits or self.running or self.ended):
            self.running = True
            self._interrupted = False
            self._still = trio.Event()
            (self._go_aside or self._go)()

    def stopped(self) -> None:
        """The process has stopped, and that has been dealt with."""
        self.running = False
        self._still.set()

    def end(self) -> None:
        self.ended = True
        self.stopped()

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """Keeps the process still for a block, stopping it unseen if it runs."""
        self.hold()
        self._blocks += 1
        try:
            if self.running and not self._interrupted:
                self._interrupted = True
                self._interrupt()
            await self._still.wait()
            if self.ended:
                raise Disconnected
            yield
        finally:
            self._blocks -= 1
            self.release()

    @property
    def is_aside(self) -> bool:
        return self._go_aside is not None

    @asynccontextmanager
    async def aside(self, go: Callable[[], None]) -> AsyncIterator[None]:
        """For a block, `go` lets part of the process run in spite of the halts. Afterwards it is still."""
        async with self._aside_lock:
            try:
                async with self.held():
                    self._go_aside = go
                yield
            finally:
                with trio.CancelScope(shield=True), suppress(Disconnected):
                    async with self.held():
                        self._go_aside = None
                self._go_aside = None
