"""Steps that follow the source.

Most are made of the engine's steps, which end at any sequence point and stay on one thread. Where those
will not do, a step plants breakpoints instead (see `watches`): to follow one call of an async method or
an iterator, to wait for a thread that is throwing or blocked in C, and to share the engine, which can
step only one thread at a time.
"""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from mono_dap.debugger import machines, statements
from mono_dap.debugger.generated import is_async, iterators_in, suspensions
from mono_dap.debugger.sites import Sites
from mono_dap.debugger.sources import Sources, stopping_offsets
from mono_dap.debugger.user_code import UserCode
from mono_dap.debugger.watches import FrameWatch, MachineWatch, Watch, managed, places
from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import METHOD_ENTRY, CodeLocation, Engine, Frame, ManagedFrame, StepDepth

Granularity = Literal["statement", "line", "instruction"]

_MAX_SKIPPED_POINTS = 2000
"""After this many in code that cannot be stopped in, a step into it gives up and steps out."""


class StepRequest(Struct, frozen=True):
    thread: int
    depth: StepDepth
    granularity: Granularity = "line"
    target: statements.Call | None = None
    """The one call to step into."""


class Step:
    """One step, from being asked for until it arrives or is cancelled."""

    def __init__(
        self, engine: Engine, sites: Sites, sources: Sources, user_code: UserCode, request: StepRequest
    ) -> None:
        self.thread = request.thread
        self.is_walking = False
        """Whether the engine's step is armed for this one."""
        self.is_native = False
        """Whether that is the native debugger's step."""
        self._engine = engine
        self._sites = sites
        self._sources = sources
        self._user_code = user_code
        self._request = request
        self._is_by_instruction = request.granularity == "instruction"
        self._modules = set(user_code.modules())
        self._origin: ManagedFrame | None = None
        self._height = 0
        self._skipped = 0
        self._own: MachineWatch | None = None
        self._onward: Watch | None = None
        self._entries: FrameWatch | None = None

    @property
    def shows_il(self) -> bool:
        return self._is_by_instruction

    @property
    def is_bound_to_thread(self) -> bool:
        """False while it follows a call that can go on on another thread."""
        return self._own is None

    async def start(self, *, is_deliberate: bool, is_throwing: bool) -> None:
        """`is_deliberate`: the user chose to stop here, so wants to step here whoever's code it is."""
        stack = await self._engine.frames(self.thread)
        frames, depth = managed(stack), self._request.depth
        if frames and frames[0].method.module not in self._modules:
            top, is_framework = frames[0].method.module, self._user_code.is_framework
            if is_deliberate or not is_framework(top):
                self._modules |= {
                    top,
                    *(f.method.module for f in frames if not is_framework(f.method.module)),
                }
        if frames and self._owns(stack[0]) and not is_throwing:
            self._origin, self._height = frames[0], len(frames)
            await self._advance(frames, depth)
            if depth is StepDepth.INTO and not self._request.target:
                await self._watch_iterators(frames[0])
        else:
            await self._watch_onward(self._return_to(frames, len(frames)))

    async def end(self) -> None:
        await self._clear()

    async def _clear(self) -> None:
        await self._stop_walking()
        await self._watch_onward(None)
        watches = self._own, self._entries
        self._own = self._entries = None
        await self._sites.release((location, each) for each in watches if each for location in each.locations)

    async def make_way(self) -> None:
        """Goes on by breakpoints alone."""
        if self.is_walking:
            await self._stop_walking()
            if self._own is None:
                frames = managed(await self._engine.frames(self.thread))
                out = self._request.depth is StepDepth.OUT
                await self._watch_onward(
                    self._return_to(frames, self._height - out if self._height else len(frames))
                )

    def watches(self, owners: Sequence[object]) -> list[Watch]:
        return [
            watch
            for watch in (self._onward, self._own, self._entries)
            if watch is not None and watch in owners
        ]

    # Judging halts. Each of these says whether the step has arrived, and if not keeps it going.

    async def after_engine_step(self) -> bool:
        self.is_walking = False
        frames = managed(await self._engine.frames(self.thread))
        if not frames:
            return False
        if (
            self._request.target
            and self._origin
            and len(frames) > self._height
            and not self._is_target(frames)
        ):
            await self._walk(StepDepth.OUT)
            return False
        if self._owns(frames[0]) and self._is_elsewhere(frames[0], len(frames) == self._height):
            return True
        self._skipped += len(frames) > self._height
        if self._skipped > _MAX_SKIPPED_POINTS and len(frames) > self._height:
            await self._walk(StepDepth.OUT)
        elif self._own and len(frames) >= self._height:
            await self._walk(StepDepth.INTO)
        else:
            await self._advance(
                frames, StepDepth.INTO if self._request.depth is StepDepth.INTO else StepDepth.OVER
            )
        return False

    async def after_hit(self, watch: Watch, thread: int) -> bool:
        frames = managed(await self._engine.frames(thread))
        if not frames or not await watch.matches(self._engine, frames):
            return False
        if watch is self._entries:
            await self._clear()
            await self._watch_onward(self._return_to(frames, len(frames)))
            return False
        if watch is self._own:
            return await self._in_own_call(watch, frames)
        return isinstance(watch, MachineWatch) or self._is_elsewhere(frames[0], len(frames) == self._height)

    async def after_spot(self, thread: int) -> bool:
        """For a native breakpoint of this step's."""
        return False

    async def has_slipped_by(self) -> bool:
        """Whether the thread has reached the step's end unreported, while another thread halted."""
        frames = managed(await self._engine.frames(self.thread))
        watch = self._onward
        if not (frames and isinstance(watch, FrameWatch) and frames[0].location in watch.locations):
            return False
        origin = self._origin
        has_moved = origin is not None and origin.location != frames[0].location
        return has_moved and await self.after_hit(watch, self.thread)

    def _owns(self, frame: Frame) -> bool:
        return (
            isinstance(frame, ManagedFrame)
            and frame.method.module in self._modules
            and self._user_code.can_stop_in(frame.method)
        )

    def _is_elsewhere(self, top: ManagedFrame, is_same_call: bool) -> bool:
        origin, granularity = self._origin, self._request.granularity
        if granularity == "instruction":
            return top.il_offset >= 0
        if (place := self._sources.statement(top)) is None:
            return False
        before = self._sources.nearest(origin) if origin else None
        if origin is None or before is None or top.method is not origin.method or not is_same_call:
            return True
        point, start = place.point, before.point
        # Going back to the start of a statement is the next round of a loop, even on the same line.
        if top.il_offset == point.il_offset <= origin.il_offset:
            return True
        self._origin = top
        if granularity == "line" or self._request.target:
            return (point.document, point.line) != (start.document, start.line)
        return point != start

    def _is_target(self, frames: list[ManagedFrame]) -> bool:
        target, origin = self._request.target, self._origin
        assert target is not None and origin is not None
        # Of the calls to one name that the line has left, the first is the one being made.
        upcoming = (
            call for call in statements.calls(origin.method, origin.il_offset) if call.name == target.name
        )
        entered = frames[-self._height - 1].method.definition.name
        return next(upcoming, None) == target and (entered.endswith(target.name) or target.name == "Invoke")

    # Choosing how to go on

    async def _advance(self, frames: list[ManagedFrame], depth: StepDepth) -> None:
        top = frames[0]
        if self._owns(top) and is_async(top.method.definition):
            await self._follow_async(frames, depth)
        elif depth is StepDepth.OVER and statements.is_yield(top):
            await self._follow_iterator(top)
        elif depth is StepDepth.OVER and self._is_by_instruction:
            await self._watch_onward(self._return_to(frames, len(frames)))
        else:
            depth = (statements.depth_for_leaving(top) if depth is StepDepth.OVER else None) or depth
            is_out = depth is StepDepth.OUT
            # The agent loses a step out through C, and refuses one on a thread that is inside the runtime.
            if not is_out or (len(frames) > 1 and self._owns(frames[1])):
                with suppress(DebugError):
                    await self._walk(depth)
                    return
            await self._watch_onward(self._return_to(frames, len(frames) - is_out))

    async def _walk(self, depth: StepDepth) -> None:
        await self._engine.arm_step(self.thread, depth, self._modules)
        self.is_walking = True

    async def _watch_iterators(self, top: ManagedFrame) -> None:
        """The agent notices a step into a method only at its first instruction, which an iterator hides."""
        if any(call.may_enumerate for call in statements.remaining_calls(top)):
            own = (module for module in self._modules if not self._user_code.is_framework(module))
            locations = {
                CodeLocation(module, method.token, METHOD_ENTRY)
                for module in own
                for method in (iterators_in(module.assembly) if module.assembly else ())
            }
            watch = self._entries = FrameWatch(locations, self.thread, sys.maxsize)
            await self._sites.claim((location, watch) for location in locations)

    async def _stop_walking(self) -> None:
        if self.is_walking:
            self.is_walking = False
            await self._engine.disarm_step()

    def _return_to(self, frames: list[ManagedFrame], height: int) -> FrameWatch | None:
        """A watch for the user's frames at or below a height."""
        heights = [level for level in range(min(height, len(frames)), 0, -1) if self._owns(frames[-level])]
        if not heights:
            return None
        nearest = frames[-heights[0]]
        locations = places(nearest.method, statements.return_offsets(nearest))
        for method in {frames[-level].method for level in heights}:
            locations |= places(method, stopping_offsets(method))
        if len(heights) > 1:
            caller = frames[-heights[1]]
            locations |= places(caller.method, statements.return_offsets(caller))
        return FrameWatch(locations, nearest.thread, heights[0])

    async def _watch_onward(self, watch: Watch | None) -> None:
        old, self._onward = self._onward, watch
        if watch is not None:
            await self._sites.claim((location, watch) for location in watch.locations)
        if old is not None:
            await self._sites.release((location, old) for location in old.locations)

    # Following one call of a state machine

    async def _follow(self, top: ManagedFrame, watch: MachineWatch) -> None:
        await self._clear()
        watch.identity = await machines.identity_of(self._engine, await machines.this_of(self._engine, top))
        self._own = watch
        await self._sites.claim((location, watch) for location in watch.locations)

    async def _follow_iterator(self, top: ManagedFrame) -> None:
        method, owner = top.method, top.method.owner
        locations = places(method, stopping_offsets(method))
        for each in owner.definition.methods if owner.definition else ():
            if each.name.endswith("Dispose"):
                locations |= places(self._engine.types.method(owner, each), [METHOD_ENTRY])
        await self._follow(top, MachineWatch(locations, method, None))

    async def _follow_async(self, frames: list[ManagedFrame], depth: StepDepth) -> None:
        top = frames[0]
        method, starts = top.method, stopping_offsets(top.method)
        offsets = {each.il_offset for each in suspensions(method.definition)}
        offsets.update(starts[-1:] if depth is StepDepth.OUT else starts)
        offsets.update(statements.resumptions(method))
        watch = MachineWatch(places(method, offsets), method, None)
        watch.running_at = top.thread, len(frames)
        await self._follow(top, watch)
        await self._watch_the_end(frames, is_suspended=False)
        if depth is StepDepth.INTO and statements.written_calls(top):
            await self._walk(depth)

    async def _in_own_call(self, watch: MachineWatch, frames: list[ManagedFrame]) -> bool:
        top = frames[0]
        self.thread, self._height = top.thread, len(frames)
        if top.method is not watch.method and top.il_offset == METHOD_ENTRY:
            # The consumer has dropped the iterator, so the step ends in the consumer.
            await self._clear()
            await self._watch_onward(self._return_to(frames, len(frames) - 1))
            return False
        starts = stopping_offsets(top.method)
        if is_async(top.method.definition):
            is_suspended = any(each.il_offset == top.il_offset for each in suspensions(top.method.definition))
            watch.running_at = None if is_suspended else (top.thread, len(frames))
            if is_suspended:
                await self._stop_walking()
            await self._watch_the_end(frames, is_suspended=is_suspended)
        return (
            self._request.depth is not StepDepth.OUT
            and top.il_offset in starts
            and self._is_elsewhere(top, True)
        )

    async def _watch_the_end(self, frames: list[ManagedFrame], *, is_suspended: bool) -> None:
        """If the async method ends or throws, the step goes on in its caller or in whoever waits for it."""
        engine, top = self._engine, frames[0]
        watch: Watch | None = None
        if not is_suspended and machines.is_first_run(frames, 0):
            watch = self._return_to(frames, len(frames) - 1)
        elif awaiter := next(filter(self._owns, await machines.awaiters_of(engine, top)), None):
            method = awaiter.method
            resumptions = statements.resumptions(method)
            identity = await machines.identity_of(engine, awaiter.machine)
            watch = MachineWatch(places(method, (*resumptions, *stopping_offsets(method))), method, identity)
        elif top.il_offset >= stopping_offsets(top.method)[-1] and (
            thread := await machines.blocked_on(engine, top)
        ):
            blocked = managed(await engine.frames(thread))
            watch = self._return_to(blocked, len(blocked))
        await self._watch_onward(watch)
