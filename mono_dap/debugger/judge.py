"""Decides whether a halt is something that the user wants to see."""

from collections.abc import Sequence

from mono_dap.csharp.spelling import type_name
from mono_dap.debugger.breakpoints import Breakpoint, Breakpoints
from mono_dap.debugger.entry import Entry
from mono_dap.debugger.exception_details import message_of
from mono_dap.debugger.inspector import Inspector
from mono_dap.debugger.notices import Notify, Output, Stopped
from mono_dap.debugger.sites import Sites
from mono_dap.debugger.spots import Spots
from mono_dap.debugger.stepping import Step
from mono_dap.debugger.stop import Stop
from mono_dap.debugger.user_code import UserCode
from mono_dap.engine import events
from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.interface import Engine, Frame, ManagedFrame

_THREADS_TO_CHOOSE_FROM = 32
_HEADLINES = {
    "always": "Exception thrown",
    "uncaught": "Unhandled exception",
    "user-unhandled": "Exception not handled by your code",
}


def _native(stop: Stop | None) -> Stop | None:
    if stop:
        stop.is_native = True
    return stop


class Judge:
    def __init__(
        self,
        engine: Engine,
        sites: Sites,
        spots: Spots,
        user_code: UserCode,
        inspector: Inspector,
        breakpoints: Breakpoints,
        entry: Entry,
        notify: Notify,
    ) -> None:
        self._engine = engine
        self._sites = sites
        self._spots = spots
        self._user_code = user_code
        self._inspector = inspector
        self._breakpoints = breakpoints
        self._entry = entry
        self._notify = notify

    async def verdict(self, halt: events.Halt, steps: Sequence[Step], walker: Step | None) -> Stop | None:
        """`walker` is the step for which the engine was stepping when the halt happened."""
        match halt:
            case events.BreakpointHit():
                return await self._at_place(halt.thread, self._sites.owners_of(halt.breakpoints), steps, None)
            case events.StepEnded():
                is_walking = walker is not None and walker.is_walking and walker.thread == halt.thread
                is_native = walker is not None and walker.is_native
                top = None if is_native else await self._top(halt.thread)
                owners = self._sites.owners_at(top.location) if top else []
                stop = await self._at_place(halt.thread, owners, steps, walker if is_walking else None)
                return _native(stop) if is_native else stop
            case events.SpotHit():
                return _native(await self._at_spot(halt.thread, self._spots.owners_of(halt.spots), steps))
            case events.Crashed():
                cause = Stopped("exception", halt.thread, description="Native crash", text=halt.description)
                return _native(Stop(cause))
            case events.ExceptionThrown():
                return await self._thrown(halt)
            case events.BreakRequested():
                return Stop(Stopped("breakpoint", halt.thread, description="Debugger.Break"))
        return Stop(Stopped("pause", await self._liveliest_thread(halt.thread)))

    async def slipped_step(self, halted: int, steps: Sequence[Step]) -> Stop | None:
        """Looks for a step's end that the engine has missed while another thread halted."""
        for step in list(steps) if self._engine.misses_racing_hits else ():
            if step.thread != halted and step.is_bound_to_thread:
                try:
                    await step.make_way()
                    if await step.has_slipped_by():
                        return Stop(Stopped("step", step.thread))
                except Disconnected:
                    raise
                except DebugError:
                    continue  # The thread has ended.
        return None

    async def _at_place(
        self, thread: int, owners: list[object], steps: Sequence[Step], walker: Step | None
    ) -> Stop | None:
        arrived = None
        for step in list(steps):
            for watch in step.watches(owners):
                if arrived is None and await step.after_hit(watch, thread):
                    arrived = step
        if arrived is None and walker and walker.is_walking and await walker.after_engine_step():
            arrived = walker
        if arrived:
            arrived.thread = thread
        if self._entry in owners:
            await self._entry.reached(self._sites)
            return Stop(Stopped("entry", thread))
        if stop := await self._fire(thread, [owner for owner in owners if isinstance(owner, Breakpoint)]):
            return stop
        return Stop(Stopped("step", thread), shows_il=arrived.shows_il) if arrived else None

    async def _at_spot(self, thread: int, owners: list[object], steps: Sequence[Step]) -> Stop | None:
        assert self._engine.machine is not None
        if breakpoints := [owner for owner in owners if isinstance(owner, Breakpoint)]:
            needs_frame = any(each.trigger and each.trigger.needs_frame for each in breakpoints)
            frames = await self._engine.machine.native_frames(thread) if needs_frame else ()
            if stop := await self._fire(thread, breakpoints, frames[0] if frames else None):
                return stop
        for step in list(steps):
            if step in owners and await step.after_spot(thread):
                return Stop(Stopped("step", thread))
        return None

    async def _fire(
        self, thread: int, breakpoints: list[Breakpoint], frame: Frame | None = None
    ) -> Stop | None:
        stopping, failure = [], None
        for breakpoint in breakpoints:
            assert breakpoint.trigger is not None
            if frame is None and breakpoint.trigger.needs_frame:
                frame = await self._top(thread)
            try:
                if await breakpoint.trigger.fire(self._inspector, frame, self._log):
                    stopping.append(breakpoint)
            except Disconnected:
                raise
            except DebugError as error:
                stopping.append(breakpoint)
                failure = str(error)
                self._log(failure + "\n")
        if not stopping:
            return None
        numbers = tuple(breakpoint.id for breakpoint in stopping)
        reasons = {breakpoint.reason for breakpoint in stopping}
        return Stop(
            Stopped(reasons.pop() if len(reasons) == 1 else "breakpoint", thread, numbers, text=failure)
        )

    async def _thrown(self, throw: events.ExceptionThrown) -> Stop | None:
        found = await self._breakpoints.exception_filters.judge(self._engine, self._user_code, throw)
        if found is None:
            return None
        self._inspector.exceptions[throw.thread] = throw.exception
        message = await message_of(self._engine, await self._top(throw.thread), throw.exception)
        text = ": ".join(filter(None, [type_name(throw.exception.type), message]))
        return Stop(Stopped("exception", throw.thread, description=_HEADLINES[found], text=text), found)

    async def _liveliest_thread(self, fallback: int) -> int:
        """The thread to show after a pause: one running the user's code, or else one waiting in it."""
        waiting = None
        for thread in (await self._engine.threads())[:_THREADS_TO_CHOOSE_FROM]:
            try:
                frames = await self._engine.frames(thread.id)
            except Disconnected:
                raise
            except DebugError:
                continue  # The thread has ended.
            if frames and self._user_code.owns(frames[0]):
                return thread.id
            if waiting is None and any(map(self._user_code.owns, frames)):
                waiting = thread.id
        return waiting or fallback

    async def _top(self, thread: int) -> ManagedFrame | None:
        return next(
            (frame for frame in await self._engine.frames(thread) if isinstance(frame, ManagedFrame)), None
        )

    def _log(self, text: str) -> None:
        self._notify(Output("console", text))
