"""Run state: every transition between running and stopped is here.

The engine reports halts, and each holds the process until it is answered. Halts are judged one at a
time. Most are answered at once, because they mean nothing to the user; the rest become the `Stop`,
and are answered when the user goes on. Halts of other threads that happened at the same moment wait
their turn, so none is lost. Only module loads jump the queue, since a call made during a stop can cause
one and cannot finish until it is answered.

    starting --configured--> running <--resume, step-- stopped
                                |    --a halt that matters-->  |
                                +---------> ended <------------+
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import trio

from mono_dap.debugger.breakpoints import Breakpoint, Breakpoints
from mono_dap.debugger.entry import Entry
from mono_dap.debugger.notices import Notify, Output, Stopped
from mono_dap.debugger.options import Options
from mono_dap.debugger.sites import Sites
from mono_dap.debugger.sources import Sources
from mono_dap.debugger.stepping import Step
from mono_dap.debugger.user_code import UserCode
from mono_dap.engine import events
from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.interface import CodeLocation, Engine, ManagedFrame, StepDepth

_GRACE_SECONDS = 0.25


class Stop:
    """The time for which the user holds the program. Everything read during it is void afterwards."""

    def __init__(self, cause: Stopped) -> None:
        self.cause = cause
        self.released = trio.Event()
        self._readers: set[trio.CancelScope] = set()
        self._idle = trio.lowlevel.ParkingLot()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Keeps the program stopped while the block runs, unless the user goes on and it takes too long."""
        with trio.CancelScope() as scope:
            self._readers.add(scope)
            try:
                yield
            finally:
                self._readers.remove(scope)
                if not self._readers:
                    self._idle.unpark_all()
        if scope.cancelled_caught:
            raise DebugError("The program was resumed before the answer was ready.")

    async def end_reading(self) -> None:
        if self._readers:
            for scope in self._readers:
                scope.deadline = trio.current_time() + _GRACE_SECONDS
            await self._idle.park()


class RunControl:
    def __init__(
        self,
        engine: Engine,
        options: Options,
        breakpoints: Breakpoints,
        sources: Sources,
        configured: trio.Event,
        notify: Notify,
    ) -> None:
        self.engine = engine
        self.user_code = UserCode(engine.types, options.just_my_code)
        self._sources = sources
        self._entry = Entry(options, self.user_code, notify)
        self.stop: Stop | None = None
        self._breakpoints = breakpoints
        self._configured = configured
        self._notify = notify
        self._sites = Sites(engine)
        self._step: Step | None = None
        self._pause_wanted = False
        breakpoints.connect(self._sites, self.user_code)

    async def run(self) -> events.Ended:
        queue, halts = trio.open_memory_channel[tuple[events.Halt, Step | None]](math.inf)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._answer_halts, halts)
            while not isinstance(event := await self.engine.next_event(), events.Ended):
                match event:
                    case events.ModulesLoaded():
                        nursery.start_soon(self._answer_load, event)
                    case events.Halt():
                        queue.send_nowait((event, self._step))
                    case events.ModuleUnloaded():
                        self._sites.forget_module(event.module)
                        nursery.start_soon(self._breakpoints.remove_module, event.module)
                    case _:
                        if isinstance(event, events.ThreadExited) and self._is_stepping(event.thread):
                            await self._cancel_step()
                        self._notify(event)
            self.stop = None
            nursery.cancel_scope.cancel()
        return event

    # What the user asks for

    def require_stop(self) -> Stop:
        if self.stop is None:
            raise DebugError("The program is running: pause it first.")
        return self.stop

    async def resume(self) -> None:
        stop, self.stop = self.require_stop(), None
        await stop.end_reading()
        stop.released.set()

    async def step(self, thread: int, depth: StepDepth, *, by_line: bool) -> None:
        stop, self.stop = self.require_stop(), None
        try:
            await stop.end_reading()
            await self._cancel_step()
            self._step = Step(self.engine, self._sites, self._sources, self.user_code, thread, depth, by_line)
            await self._step.start(is_deliberate=stop.cause.thread == thread and stop.cause.reason != "pause")
        except BaseException:
            self.stop, self._step = stop, None
            raise
        stop.released.set()

    async def pause(self) -> None:
        if self.stop is None and not self._pause_wanted:
            self._pause_wanted = True
            await self.engine.pause()

    # What the engine reports

    async def _answer_load(self, load: events.ModulesLoaded) -> None:
        with suppress(Disconnected):
            await self._entry.add_modules(load.modules, self.engine.types, self._sites)
            await self._breakpoints.add_modules(load.modules)
            await self._configured.wait()
            await self._breakpoints.settled()
            await self.engine.resume()

    async def _answer_halts(self, halts: trio.MemoryReceiveChannel[tuple[events.Halt, Step | None]]) -> None:
        with suppress(Disconnected):
            async for halt, step in halts:
                try:
                    cause = await self._judge(halt, step)
                except Disconnected:
                    raise
                except DebugError as error:
                    self._notify(Output("console", f"Stopped early: {error}\n"))
                    cause = Stopped("pause", halt.thread)
                if cause:
                    await self._hold(cause)
                await self._breakpoints.settled()
                await self.engine.resume()

    async def _hold(self, cause: Stopped) -> None:
        # Another thread's breakpoint only interrupts a step, which ends when the user goes on.
        if cause.reason == "pause" or self._is_stepping(cause.thread):
            await self._cancel_step()
        self._pause_wanted = False
        stop = self.stop = Stop(cause)
        self._notify(cause)
        await stop.released.wait()

    async def _judge(self, halt: events.Halt, step_then: Step | None) -> Stopped | None:
        """Whether the user should see a halt. `step_then` was under way when it happened."""
        step = self._step if self._step is step_then else None
        match halt:
            case events.BreakpointHit():
                owners = self._sites.owners_of(halt.breakpoints)
                arrived = step is not None and step in owners and await step.is_trapped(halt.thread)
            case events.StepEnded():
                owners = await self._owners_under(halt.thread)
                arrived = step is not None and step.thread == halt.thread and await step.has_arrived()
            case _:
                return (
                    Stopped("pause", await self._liveliest_thread(halt.thread))
                    if self._pause_wanted
                    else None
                )
        if self._entry in owners:
            await self._entry.reached(self._sites)
            return Stopped("entry", halt.thread)
        if hits := tuple(owner.id for owner in owners if isinstance(owner, Breakpoint)):
            return Stopped("breakpoint", halt.thread, hits)
        return Stopped("step", halt.thread) if arrived else None

    async def _owners_under(self, thread: int) -> list[object]:
        top = next(iter(await self.engine.frames(thread)), None)
        if not isinstance(top, ManagedFrame):
            return []
        return self._sites.owners_at(CodeLocation(top.method.module, top.method.token, top.il_offset))

    async def _liveliest_thread(self, fallback: int) -> int:
        """The thread to show after a pause: one running the user's code, or else one waiting in it."""
        waiting = None
        for thread in (await self.engine.threads())[:32]:
            frames = await self.engine.frames(thread.id)
            if frames and self.user_code.owns(frames[0]):
                return thread.id
            if waiting is None and any(map(self.user_code.owns, frames)):
                waiting = thread.id
        return waiting or fallback

    def _is_stepping(self, thread: int) -> bool:
        return self._step is not None and self._step.thread == thread

    async def _cancel_step(self) -> None:
        step, self._step = self._step, None
        if step:
            await step.cancel()
