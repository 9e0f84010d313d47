"""The one step that is armed: traps at sequence points, the backend's breakpoints, or both."""

from collections.abc import Collection

import trio

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.interface import StepDepth
from mono_dap.engine.modules import Module
from mono_dap.engine.native.backend.interface import Backend, DebuggerGone, Stopped
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.native.stacks import Stacks
from mono_dap.engine.native.stepping import Step
from mono_dap.engine.native.walking import Walk


class Moves:
    """Arming needs a halted process. What a step has left in the process goes when that next runs."""

    def __init__(self, backend: Backend, reader: Reader, stacks: Stacks, *, plants: bool) -> None:
        self._backend = backend
        self._reader = reader
        self._stacks = stacks
        self.plants = plants
        self.step: Step | None = None
        self._walk: Walk | None = None
        self._walks: list[Walk] = []
        """Those that may have breakpoints."""

    def disarm(self) -> None:
        self.step = self._walk = None

    def forget(self, thread: int) -> None:
        if any(move and move.thread == thread for move in (self.step, self._walk)):
            self.disarm()

    async def arm_step(self, thread: int, depth: StepDepth, modules: Collection[Module]) -> None:
        self.disarm()
        addresses = self._reader.images.addresses
        images = {addresses[module] for module in modules if module in addresses}
        await self._leave_site(thread)
        self.step = await Step.arm(self._stacks, thread, depth, images)

    async def arm_walk(
        self, thread: int, depth: StepDepth, modules: Collection[Module], *, by_instruction: bool
    ) -> None:
        if self._stacks.is_displaced(thread):
            # It is shown inside the call that threw: no instruction starts there, and it never returns.
            await self.arm_step(thread, depth, modules)
            return
        self.disarm()
        stack = await self._stacks.activations(thread)
        if self.plants and not by_instruction:
            # Traps catch a callback, and a handler that an exception leads to past the return address.
            leaves_c = depth is StepDepth.OUT and not stack[0].method
            await self.arm_step(thread, StepDepth.OVER if leaves_c else depth, modules)
        walk = Walk(self._backend, self._reader, thread, depth, by_instruction=by_instruction)
        self._walks.append(walk)
        with trio.CancelScope(shield=True):
            await walk.start(stack, modules, plants=self.plants)
        self._walk = walk

    async def advance(self, stop: Stopped) -> int | None:
        """The thread whose native step ends with this stop."""
        walk = self._walk
        if walk is None:
            return None
        try:
            has_ended = await walk.advance(stop)
        except DebuggerGone, Disconnected:
            raise
        except DebugError:
            has_ended = True  # The debugger cannot read the code or the frame that the step has led to.
        if not has_ended or walk is not self._walk:
            return None
        self.disarm()
        if walk.has_returned and self._reader.code.find(stop.address):
            self._stacks.note_trap(walk.thread, stop.address, None)
        return walk.thread

    def resume(self, trap_for: int | None) -> None:
        for spot in (spot for walk in self._walks if walk is not self._walk for spot in walk.spots):
            self._backend.remove_spot(spot)
        self._walks = [self._walk] if self._walk else []
        if not (self._walk and self._walk.wants_single_step):
            self._backend.resume(trap_for)
        elif trap_for is None:
            self._backend.step(self._walk.thread)
        else:
            self._backend.resume(trap_for)
            self._backend.interrupt()

    async def _leave_site(self, thread: int) -> None:
        """A thread that is shown at a statement, but is still before its trap, must not stop there again."""
        top = (await self._stacks.activations(thread))[0]
        site = top.body.site(top.il_offset) if top.body and top.il_offset >= 0 else None
        if site and site.start <= top.native.address < site.after:
            self._backend.set_registers(thread, {amd64.PROGRAM_COUNTER: site.after})
