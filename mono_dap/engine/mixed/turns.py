"""Two engines that halt one process, taking turns.

The agent's halts hold the managed threads. The native debugger's freeze all of them, the agent's too.
Whoever reads the events sees only one engine's halts at a time, and the other's wait until those are
answered. Meanwhile, and for any command that must reach a frozen agent, the agent's thread runs alone.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import trio

from mono_dap.engine.errors import DebugError
from mono_dap.engine.events import Event, Halt
from mono_dap.engine.interface import Engine

if TYPE_CHECKING:
    from mono_dap.engine.native.engine import NativeEngine


class Turns:
    def __init__(self, soft: Engine) -> None:
        self._soft = soft
        self._outbox, self.events = trio.open_memory_channel[Event](math.inf)
        self._holder = soft
        self._shown = 0
        self._waiting: list[Halt] = []
        self._other = soft
        self._freezes = 0
        self._agent_users = 0
        self._changed = trio.Event()
        self._thawing = trio.Lock()

    @property
    def is_native(self) -> bool:
        """Whether the halt that is being looked at is the native engine's."""
        return self._shown > 0 and self._holder is not self._soft

    @property
    def is_frozen(self) -> bool:
        return self._freezes > 0

    def note_freeze(self) -> None:
        """The native engine has halted. `report` or `thaw` follows."""
        self._freezes += 1
        self._changed.set()

    def report(self, engine: Engine, event: Event) -> None:
        if isinstance(event, Halt):
            if self._shown and engine is not self._holder:
                self._other = engine
                self._waiting.append(event)
                return
            self._holder = engine
            self._shown += 1
        self._outbox.send_nowait(event)

    async def resume(self) -> None:
        holder = self._holder
        with trio.CancelScope(shield=True):
            await (holder.resume() if holder is self._soft else self.thaw(holder))
        self._shown -= 1
        if not self._shown:
            waiting, self._waiting = self._waiting, []
            for halt in waiting:
                self.report(self._other, halt)
            self._changed.set()

    async def thaw(self, native: Engine) -> None:
        self._freezes -= 1
        self._changed.set()
        async with self._thawing:
            await native.resume()

    @contextmanager
    def agent_awake(self) -> Iterator[None]:
        self._agent_users += 1
        self._changed.set()
        try:
            yield
        finally:
            self._agent_users -= 1
            self._changed.set()

    async def keep_agent_awake(self, native: "NativeEngine") -> None:
        while True:
            await self._change()
            if self._needs_agent:
                with suppress(DebugError):
                    async with self._thawing, native.agent_running():
                        while self._needs_agent:
                            await self._change()

    @property
    def _needs_agent(self) -> bool:
        return self.is_frozen and (self._agent_users > 0 or (self._shown > 0 and not self.is_native))

    async def _change(self) -> None:
        await self._changed.wait()
        self._changed = trio.Event()
