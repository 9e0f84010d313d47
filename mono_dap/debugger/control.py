"""Run state: every transition between running and stopped is here.

The engine reports halts, and each holds the process until it is answered. Halts are judged one at a
time. Most are answered at once, because they mean nothing to the user; the rest become the `Stop`,
and are answered when the user goes on. Halts of other threads that happened at the same moment wait
their turn, so none is lost. Only module loads jump the queue, since a call made during a stop can cause
one and cannot finish until it is answered.

    starting --configured--> running <--resume, step-- stopped
                                |    --a halt that matters-->  |
                                +---------> ended <------------+

A stop ends the step of its own thread. Other threads' steps are only interrupted, and end later.
"""

import math
from collections.abc import Sequence
from contextlib import suppress

import trio

from mono_dap.debugger.breakpoints import Breakpoints
from mono_dap.debugger.entry import Entry
from mono_dap.debugger.inspector import Inspector
from mono_dap.debugger.judge import Judge
from mono_dap.debugger.notices import Notify, Output, Stopped
from mono_dap.debugger.options import AttachOptions, Options
from mono_dap.debugger.sites import Sites
from mono_dap.debugger.sources import Sources
from mono_dap.debugger.spots import Spots
from mono_dap.debugger.stack import source_stack
from mono_dap.debugger.stepping import Step, StepRequest
from mono_dap.debugger.stop import Stop
from mono_dap.debugger.user_code import UserCode
from mono_dap.engine import events
from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.interface import Engine, Frame, ManagedFrame
from mono_dap.engine.modules import Module
from mono_dap.symbols import SymbolError
lazy from mono_dap.debugger.native_steps import NativeStep

_KEEP_SECONDS = 2

_Queued = tuple[events.Halt, Step | None]
"""A halt, and the step for which the engine was stepping when it happened."""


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
        self.inspector = Inspector(
            engine, lambda of: of.module is not None and self.user_code.is_framework(of.module)
        )
        self.stop: Stop | None = None
        self._sources = sources
        self._breakpoints = breakpoints
        self._configured = configured
        self._notify = notify
        self._just_my_code = options.just_my_code
        self._sites = Sites(engine)
        self.spots = Spots(engine)
        self._entry = Entry(options, self.user_code, sources, notify)
        self._steps: list[Step] = []
        self._judge = Judge(
            engine, self._sites, self.spots, self.user_code, self.inspector, breakpoints, self._entry, notify
        )
        self._pause_wanted = isinstance(options, AttachOptions) and options.port is None
        self._is_core = isinstance(options, AttachOptions) and options.core_file is not None
        breakpoints.connect(engine, self._sites, self.spots, self.user_code)

    async def run(self) -> events.Ended:
        queue, halts = trio.open_memory_channel[_Queued](math.inf)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._answer_halts, halts)
            while not isinstance(event := await self.engine.next_event(), events.Ended):
                match event:
                    case events.ModulesLoaded():
                        nursery.start_soon(self._answer_load, event)
                    case events.Halt():
                        queue.send_nowait(
                            (event, next((step for step in self._steps if step.is_walking), None))
                        )
                    case events.ModuleUnloaded():
                        self._sites.forget_module(event.module)
                        nursery.start_soon(self._breakpoints.remove_module, event.module)
                        self._notify(event)
                    case events.SpotBound():
                        nursery.start_soon(self._breakpoints.note_bound, event)
                    case events.Logged(text):
                        self._notify(Output("console", text))
                    case events.Remark(text):
                        self._notify(Output("console", text + "\n"))
                    case _:
                        if isinstance(event, events.ThreadExited):
                            nursery.start_soon(self._forget_thread, event.thread)
                        self._notify(event)
            self.stop = None
            nursery.cancel_scope.cancel()
        return event

    # What the user asks for

    def require_stop(self) -> Stop:
        if self.stop is None:
            raise DebugError("The program is running: pause it first.")
        return self.stop

    async def stack(self, thread: int) -> Sequence[Frame]:
        return await source_stack(self.engine, self.require_stop(), thread, just_my_code=self._just_my_code)

    def _leave_stop(self) -> Stop:
        if self._is_core:
            raise DebugError("A core file cannot run or step: launch the program for that.")
        stop, self.stop = self.require_stop(), None
        return stop

    async def resume(self) -> None:
        stop = self._leave_stop()
        with trio.CancelScope(shield=True):
            await stop.end_reading()
        stop.released.set()

    async def step(self, request: StepRequest) -> None:
        stop = self._leave_stop()
        step = self._new_step(request)
        reason = stop.cause.reason if stop.cause.thread == request.thread else "pause"
        with trio.CancelScope(shield=True):
            try:
                await stop.end_reading()
                await self.engine.frames(request.thread)
                await self._cancel_steps(request.thread)
                for other in self._steps:
                    await other.make_way()
                await step.start(
                    is_deliberate=reason not in ("pause", "exception"), is_throwing=reason == "exception"
                )
            except BaseException:
                self.stop = stop
                raise
        self._steps.append(step)
        stop.released.set()

    def _new_step(self, request: StepRequest) -> Step:
        parts = self.engine, self._sites, self._sources, self.user_code, request
        if machine := self.engine.machine:
            return NativeStep(*parts, machine, self.spots)
        return Step(*parts)

    async def jump(self, frame: ManagedFrame, il_offset: int) -> None:
        stop = self.require_stop()
        await self.engine.jump(frame, il_offset)
        stop.cause, stop.stacks = Stopped("goto", frame.thread), {}
        self._notify(stop.cause)

    async def pause(self) -> None:
        if self.stop is None and not self._pause_wanted:
            self._pause_wanted = True
            await self.engine.pause()

    # What the engine reports

    async def _answer_load(self, load: events.ModulesLoaded) -> None:
        with suppress(Disconnected):
            await self._entry.add_modules(load.modules, self.engine.types, self._sites)
            self._notify(load)
            await self._breakpoints.add_modules(load.modules)
            if not self._configured.is_set():
                await self._configured.wait()
            await self._breakpoints.settled()
            await self.engine.resume()
            await self._keep_symbols(load.modules)

    async def _keep_symbols(self, modules: Sequence[Module]) -> None:
        """Reads the user's modules after the program has got going, and before the user can rebuild them."""
        await trio.sleep(_KEEP_SECONDS)
        for module in modules:
            if not self.user_code.is_framework(module) and module.has_symbols:
                _ = module.symbols
                await trio.lowlevel.checkpoint()

    async def _answer_halts(self, halts: trio.MemoryReceiveChannel[_Queued]) -> None:
        with suppress(Disconnected):
            async for halt, walker in halts:
                if not isinstance(halt, events.Paused) or self._pause_wanted:
                    try:
                        stop = await self._judge.verdict(
                            halt, self._steps, walker if walker in self._steps else None
                        )
                    except Disconnected:
                        raise
                    except (DebugError, SymbolError) as error:
                        self._notify(Output("console", f"Stopped early: {error}\n"))
                        stop = Stop(Stopped("pause", halt.thread))
                    await self._hold(stop)
                while stop := await self._judge.slipped_step(halt.thread, self._steps):
                    await self._hold(stop)
                await self._breakpoints.settled()
                await self.engine.resume()

    async def _hold(self, stop: Stop | None) -> None:
        if stop is not None:
            await self._cancel_steps(None if stop.cause.reason == "pause" else stop.cause.thread)
            self._pause_wanted = False
            self.stop = stop
            self._notify(stop.cause)
            self.engine.read_ahead(stop.cause.thread)
            await stop.released.wait()
        self.inspector.exceptions.clear()

    async def _cancel_steps(self, thread: int | None) -> None:
        """Those of one thread, or all."""
        for step in [step for step in self._steps if thread in (None, step.thread)]:
            self._steps.remove(step)
            await step.end()

    async def _forget_thread(self, thread: int) -> None:
        with suppress(Disconnected):
            if any(step.thread == thread and step.is_bound_to_thread for step in self._steps):
                await self._cancel_steps(thread)
