"""Steps where there is a native debugger: into C, through it, out of it, and by machine instruction."""

from collections.abc import Sequence
from itertools import takewhile

from mono_dap.debugger import statements
from mono_dap.debugger.sites import Sites
from mono_dap.debugger.sources import Sources
from mono_dap.debugger.spots import Spots
from mono_dap.debugger.stack import has_native_source
from mono_dap.debugger.stepping import Step, StepRequest
from mono_dap.debugger.user_code import UserCode
from mono_dap.debugger.watches import managed
from mono_dap.engine.interface import Engine, Frame, ManagedFrame, StepDepth
from mono_dap.engine.machine import AddressSpot, FunctionSpot, Machine, Spot


class NativeStep(Step):
    def __init__(
        self,
        engine: Engine,
        sites: Sites,
        sources: Sources,
        user_code: UserCode,
        request: StepRequest,
        machine: Machine,
        spots: Spots,
    ) -> None:
        super().__init__(engine, sites, sources, user_code, request)
        self._machine = machine
        self._spots = spots
        self._heights: set[int] = set()
        """How many managed frames the thread has when it is at one of this step's spots."""

    @property
    def shows_il(self) -> bool:
        return False

    async def start(self, *, is_deliberate: bool, is_throwing: bool) -> None:
        stack = await self._machine.native_frames(self.thread)
        frames = managed(await self._engine.frames(self.thread))
        request, by_instruction = self._request, self._is_by_instruction
        if by_instruction or (is_deliberate and stack and has_native_source(stack[0])):
            if not by_instruction:
                await self._watch_onward(self._return_to(frames, len(frames)))
            await self._machine.arm_native_step(
                self.thread, request.depth, self._modules, by_instruction=by_instruction
            )
            self.is_walking = self.is_native = True
            return
        await super().start(is_deliberate=is_deliberate, is_throwing=is_throwing)
        spots = self._way_back(stack)
        if self._origin and request.depth is StepDepth.INTO:
            spots += self._ways_in(self._origin)
            self._heights |= {len(frames), len(frames) + 1}  # Some engines list the P/Invoke itself.
        await self._spots.claim([(spot, self) for spot in spots])

    async def end(self) -> None:
        await super().end()
        await self._spots.release([self])

    async def after_engine_step(self) -> bool:
        if not self.is_native:
            return await super().after_engine_step()
        self.is_walking = self.is_native = False
        stack = await self._machine.native_frames(self.thread)
        top = stack[0] if stack else None
        if self._is_by_instruction or not isinstance(top, ManagedFrame):
            return True
        if self._owns(top) and self._is_elsewhere(top, False):
            return True
        frames = managed(await self._engine.frames(self.thread))
        await self._watch_onward(self._return_to(frames, len(frames)))
        return False

    async def after_spot(self, thread: int) -> bool:
        stack = await self._machine.native_frames(thread) if thread == self.thread else ()
        return (
            bool(stack)
            and has_native_source(stack[0])
            and len(managed(await self._engine.frames(thread))) in self._heights
        )

    def _way_back(self, stack: Sequence[Frame]) -> list[Spot]:
        """Where C goes on that has called the top frame, or in which the thread is waiting."""
        rest = stack[1:] if stack and self._owns(stack[0]) else stack
        for index, frame in enumerate(takewhile(lambda frame: not self._owns(frame), rest)):
            if has_native_source(frame) and frame.address:
                # At the native stop to come, the P/Invokes themselves are not listed.
                below = managed(rest[index:])
                self._heights.add(sum(not each.method.definition.is_pinvoke for each in below))
                return [AddressSpot(frame.address)]
        return []

    def _ways_in(self, top: ManagedFrame) -> list[Spot]:
        target = self._request.target
        calls = [target] if target else statements.remaining_calls(top)
        return [FunctionSpot(call.native_entry) for call in calls if call.native_entry]
