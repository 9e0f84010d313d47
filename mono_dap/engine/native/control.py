"""Whether the process runs.

It stands still while anyone holds it: each unanswered `Halt`, the handling of a stop, and each
operation that needs it still. When the last hold goes, `go` brings it up to date and lets it run.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import trio

from mono_dap.engine.errors import Disconnected


class Control:
    def __init__(self, interrupt: Callable[[], None], go: Callable[[], None]) -> None:
        """The process starts out stopped, with one hold."""
        self._interrupt = interrupt
        self._go = go
        self._holds = 1
        self._interrupted = False
        self._still = trio.Event()
        self._still.set()
        self.running = False
        self.ended = False

    def hold(self) -> None:
        self._holds += 1

    def release(self) -> None:
        self._holds -= 1
        if not (self._holds or self.running or self.ended):
            self.running = True
            self._interrupted = False
            self._still = trio.Event()
            self._go()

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
        try:
            if self.running and not self._interrupted:
                self._interrupted = True
                self._interrupt()
            await self._still.wait()
            if self.ended:
                raise Disconnected
            yield
        finally:
            self.release()
