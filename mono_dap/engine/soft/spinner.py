"""Shortens the halts of a program with many threads, on a machine with two cores.

To halt, the runtime hands over to each thread and back, four times. Most of that time goes into waking an
idle core. While we keep one of two cores busy, always the same, the kernel gathers the threads on the other
and does it all there, which is several times faster. A kernel that needs no such help is slowed by it, so the
first halts are timed without.
"""

import math
import os
import time
from contextlib import suppress

import trio

from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.threads import Threads

_MANY_THREADS = 20
_SECONDS_PER_THREAD = 0.0003
"""Above what a halt takes without us. If it has not come by then, none is imminent."""
_QUICK_SECONDS_PER_THREAD = 0.000065
"""Between what a halt takes on Linux 7.3, which needs no help, and on 6.18."""
_TRIALS = 4
_TURN_SECONDS = 0.0001
"""How long our other tasks wait at a time."""


class Spinner:
    def __init__(self, agent: Agent, threads: Threads) -> None:
        self._agent = agent
        self._threads = threads
        self._idle = trio.lowlevel.ParkingLot()
        self._resumed = -math.inf
        self._trials: list[float] = []

    def note_resume(self) -> None:
        if self._threads.count < _MANY_THREADS or self._agent.holds or len(os.sched_getaffinity(0)) != 2:
            return
        if len(self._trials) < _TRIALS:
            self._resumed = time.monotonic()
        elif min(self._trials) > _QUICK_SECONDS_PER_THREAD:
            self._idle.unpark_all()

    def note_halt(self) -> None:
        seconds, self._resumed = time.monotonic() - self._resumed, -math.inf
        if seconds < self._threads.count * _SECONDS_PER_THREAD:
            self._trials.append(seconds / self._threads.count)

    async def run(self) -> None:
        while True:
            await self._idle.park()
            deadline = time.monotonic() + self._threads.count * _SECONDS_PER_THREAD
            while not self._agent.holds and time.monotonic() < deadline:
                with suppress(OSError):  # A sandbox may not let us choose a core.
                    _spin(time.monotonic() + _TURN_SECONDS)
                await trio.lowlevel.checkpoint()


def _spin(until: float) -> None:
    """We are tied to the core only in here, so that no process that we start inherits that."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        while time.monotonic() < until:
            pass
    finally:
        os.sched_setaffinity(0, cores)
