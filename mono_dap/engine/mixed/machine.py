"""The native engine's machine, for the soft engine's threads, frames and objects."""

from collections.abc import Collection, Sequence

from msgspec import structs

from mono_dap.engine.errors import DebugError
from mono_dap.engine.events import BreakpointHit, Halt, SpotHit, StepEnded
from mono_dap.engine.interface import Frame, ManagedFrame, StepDepth
from mono_dap.engine.machine import AddressSpot, DataSpot, Instruction, NativeVariable, Placed, Spot
from mono_dap.engine.mixed import callbacks
from mono_dap.engine.mixed.pairing import Pairing, merge
from mono_dap.engine.mixed.turns import Turns
from mono_dap.engine.modules import Module
from mono_dap.engine.soft.engine import SoftEngine
from mono_dap.engine.values import Object
lazy from mono_dap.engine.native.engine import NativeEngine


class MixedMachine:
    def __init__(self, soft: SoftEngine, native: NativeEngine, turns: Turns) -> None:
        self.native = native
        self.pairing = Pairing(soft, native)
        self._soft = soft
        self._turns = turns
        self._machine = native.machine
        self._stacks: dict[int, list[tuple[Frame, Frame | None]]] = {}
        self._by_instruction = False
        self._entries: tuple[int, set[int]] = 0, set()
        """The thread that is stepping into a callback, and the agent's breakpoints for that."""
        self._take_off: tuple[int, int, StepDepth | None] | None = None
        """A step that waits for its thread to leave the agent: the spot, the thread, and what is left."""

    def forget_stacks(self) -> None:
        self._stacks = {}

    async def add_spots(self, spots: Sequence[Spot]) -> list[Placed | str]:
        return await self._machine.add_spots([await self._native_spot(spot) for spot in spots])

    async def remove_spots(self, ids: Sequence[int]) -> None:
        await self._machine.remove_spots(ids)

    async def arm_native_step(
        self, thread: int, depth: StepDepth, modules: Collection[Module], *, by_instruction: bool
    ) -> None:
        """The native engine's traps would ruin the agent's, so it is never given any modules to stop in."""
        await self.disarm_step()
        self._by_instruction = by_instruction
        native = self.pairing.native(thread)
        if self._turns.is_native:
            await self._machine.arm_native_step(native, depth, (), by_instruction=by_instruction)
            if depth is StepDepth.INTO and not by_instruction:
                planted = await self._turns.add_breakpoints(callbacks.entries(modules))
                self._entries = thread, {each for each in planted if isinstance(each, int)}
            return
        address = next((frame.address for frame in await self.native_frames(thread) if frame.address), None)
        here, after = await self._machine.disassemble(address, 0, 2) if address else (None, None)
        if here is None or after is None:
            raise DebugError(f"Thread {thread} has no code to step through.")
        # The agent returns to a nop that ends its own code, where no breakpoint can be.
        is_whole_step = here.text.strip() == "nop"
        (placed,) = await self._machine.add_spots([AddressSpot((after if is_whole_step else here).address)])
        if isinstance(placed, str):
            raise DebugError(f"Thread {thread} cannot be stepped: {placed}")
        self._take_off = placed.id, native, None if is_whole_step and depth is not StepDepth.OUT else depth

    async def disarm_step(self) -> None:
        take_off, self._take_off = self._take_off, None
        if take_off:
            await self._machine.remove_spots([take_off[0]])
        (_, entries), self._entries = self._entries, (0, set())
        await self._soft.remove_breakpoints([*entries])
        await self.native.disarm_step()

    async def has_entered(self, hit: BreakpointHit) -> bool:
        """Whether a hit of the agent's ends a step into a callback."""
        thread, entries = self._entries
        if hit.thread != thread or entries.isdisjoint(hit.breakpoints):
            return False
        await self.disarm_step()
        return True

    async def outcome(self, halt: Halt) -> Halt | None:
        """What a native halt comes to. None if it is only a stage of a step, which goes on afterwards."""
        if isinstance(halt, SpotHit) and self._take_off and self._take_off[0] in halt.spots:
            _, thread, depth = self._take_off
            if thread != halt.thread:
                return halt
            await self.disarm_step()
            if depth is None:
                return StepEnded(thread)
            await self._machine.arm_native_step(thread, depth, (), by_instruction=self._by_instruction)
            return None
        if isinstance(halt, StepEnded) and not self._by_instruction:
            # Back in managed code, it is for the agent's breakpoints to end the step.
            top = next(iter(await self._machine.native_frames(halt.thread)), None)
            return None if isinstance(top, ManagedFrame) else halt
        return halt

    async def native_frames(self, thread: int) -> Sequence[Frame]:
        if self._turns.is_native:
            return self.pairing.outward(
                await self._machine.native_frames(self.pairing.native(thread)), thread
            )
        return self.pairing.outward([frame for frame, _ in await self._merged(thread)], thread)

    async def native_variables(self, frame: Frame) -> list[NativeVariable]:
        return await self._machine.native_variables(await self._native_frame(frame))

    async def native_children(self, variable: NativeVariable, start: int, count: int) -> list[NativeVariable]:
        return await self._machine.native_children(variable, start, count)

    async def native_evaluate(self, frame: Frame, text: str, *, passive: bool) -> NativeVariable:
        self._soft.note_change()
        return await self._machine.native_evaluate(await self._native_frame(frame), text, passive=passive)

    async def registers(self, frame: Frame) -> dict[str, int]:
        return await self._machine.registers(await self._native_frame(frame))

    async def disassemble(self, address: int, skip: int, count: int) -> list[Instruction | None]:
        return await self._machine.disassemble(address, skip, count)

    async def read_memory(self, address: int, size: int) -> bytes:
        return await self._machine.read_memory(address, size)

    async def write_memory(self, address: int, data: bytes) -> None:
        self._soft.note_change()
        await self._machine.write_memory(address, data)

    async def address_of(self, target: Object) -> int:
        return await self._machine.address_of(await self._native_object(target))

    async def _merged(self, thread: int) -> list[tuple[Frame, Frame | None]]:
        stacks = self._stacks
        if thread not in stacks:
            soft = await self._soft.frames(thread)
            await self.pairing.refresh()
            native = await self._machine.native_frames(self.pairing.native(thread))
            stacks[thread] = merge(soft, native, is_parked=await self._soft.is_parked(thread))
        return stacks[thread]

    async def _native_frame(self, frame: Frame) -> Frame:
        if self._turns.is_native:
            return self.pairing.inward(frame)
        for ours, twin in await self._merged(frame.thread):
            if twin and (type(ours), ours.handle) == (type(frame), frame.handle):
                return twin
        raise DebugError("The native debugger cannot find this frame: choose another.")

    async def _native_object(self, target: Object) -> Object:
        if self._turns.is_native:
            return target
        found = self.native.object_at(await self._soft.object_address(target))
        if not isinstance(found, Object):
            raise DebugError("The native debugger cannot read this object.")
        return found

    async def _native_spot(self, spot: Spot) -> Spot:
        if not isinstance(spot, DataSpot):
            return spot
        target = spot.target and await self._native_object(spot.target)
        return structs.replace(spot, target=target, frame=await self._native_frame(spot.frame))
