"""Keeps a program that ends just after a resume from waiting up to a minute to exit.

Every resume wakes a worker of the thread pool. If the runtime shuts down at that moment, the worker can
miss the one signal that tells it so, and the runtime waits until the worker's sleep times out.
"""

from contextlib import suppress

import trio

from mono_dap.engine.errors import DebugError
from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.threads import Threads

_PATIENCE_SECONDS = 0.5


class ShutdownWatch:
    def __init__(self, agent: Agent, threads: Threads) -> None:
        self._agent = agent
        self._threads = threads
        self._resumed = trio.Event()

    def note_resume(self) -> None:
        self._resumed.set()

    async def run(self) -> None:
        while True:
            await self._resumed.wait()
            self._resumed = trio.Event()
            await trio.sleep(_PATIENCE_SECONDS)
            if not (self._resumed.is_set() or self._agent.holds):
                with suppress(DebugError):
                    # Once the shutdown has begun, threads end without an event.
                    if await self._threads.any_vanished():
                        self._agent.interrupt_waits()
