"""Shortens the halts of a program with many threads, on a machine with two cores.

To halt, the runtime hands over to each thread and back, four times. Most of that time goes into waking an
idle core. While we keep one of two cores busy, the kernel does it all on the other, which is faster.
"""

import os

import trio

from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.threads import Threads

_HAS_TWO_CORES = os.cpu_count() == 2
_MANY_THREADS = 20
_SECONDS_PER_THREAD = 0.0001
"""What a halt takes without us. If it has not come by then, none is imminent."""


class Spinner:
    def __init__(self, agent: Agent, threads: Threads) -> None:
        self._agent = agent
        self._threads = threads
        self._idle = trio.lowlevel.ParkingLot()

    def note_resume(self) -> None:
        if _HAS_TWO_CORES and self._threads.count >= _MANY_THREADS:
            self._idle.unpark_all()

    async def run(self) -> None:
        while True:
            await self._idle.park()
            deadline = trio.current_time() + self._threads.count * _SECONDS_PER_THREAD
            while not self._agent.holds and trio.current_time() < deadline:
                await trio.lowlevel.checkpoint()
