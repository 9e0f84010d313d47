"""The `Machine` of the native engine, and its share in each stop and each resumption."""

import os
import re
from collections.abc import Callable, Collection, Sequence

import trio

from mono_dap.engine.errors import DebugError
from mono_dap.engine.events import Crashed, Event, SpotBound, SpotHit, StepEnded
from mono_dap.engine.interface import ForeignFrame, Frame, ManagedFrame, StepDepth, has_source
from mono_dap.engine.machine import AddressSpot, DataSpot, Instruction, NativeVariable, Placed, Spot
from mono_dap.engine.modules import Module
from mono_dap.engine.native.backend.interface import Backend, Cause, Stopped
from mono_dap.engine.native.control import Control
from mono_dap.engine.native.faults import OVERFLOW, Faults
from mono_dap.engine.native.linux import Process
from mono_dap.engine.native.listing import Listing, follows_system_call, readable
from mono_dap.engine.native.moving import Moves
from mono_dap.engine.native.runtime import amd64, layout
from mono_dap.engine.native.runtime.memory import MAX_READ
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.native.stacks import Stacks
from mono_dap.engine.native.threads import Threads
from mono_dap.engine.native.traps import Traps
from mono_dap.engine.native.watching import Watches
from mono_dap.engine.values import Array, Object, String

_OVERFLOW_FRAMES = 1000
_MAX_INSTRUCTIONS = 10_000
_SYSTEM_LIBRARY = re.compile(r"libmono-|lib(c|m|pthread|dl)[.-]|ld-|linux-vdso|\[vdso")


class NativeMachine:
    def __init__(
        self,
        backend: Backend,
        process: Process,
        reader: Reader,
        control: Control,
        threads: Threads,
        stacks: Stacks,
        traps: Traps,
        moves: Moves,
        report: Callable[[Event], None],
    ) -> None:
        self._backend = backend
        self._process = process
        self._reader = reader
        self._control = control
        self._threads = threads
        self._stacks = stacks
        self._moves = moves
        self._report = report
        self._faults = Faults(backend, process, reader.code)
        self._listing = Listing(backend, reader, stacks, traps)
        self._watches = Watches(backend, process, reader)
        self._spots: set[int] = set()
        """The user's breakpoints in code, which go by the backend's ids."""

    async def add_spots(self, spots: Sequence[Spot]) -> list[Placed | str]:
        outcomes: list[Placed | str] = []
        async with self._control.held():
            with trio.CancelScope(shield=True):
                for spot in spots:
                    try:
                        outcomes.append(await self._add(spot))
                    except DebugError as error:
                        outcomes.append(str(error))
        return outcomes

    async def remove_spots(self, ids: Sequence[int]) -> None:
        async with self._control.held():
            for spot in ids:
                self._watches.remove(spot)
                if spot in self._spots:
                    self._spots.remove(spot)
                    self._backend.remove_spot(spot)

    async def arm_native_step(
        self, thread: int, depth: StepDepth, modules: Collection[Module], *, by_instruction: bool
    ) -> None:
        async with self._control.held():
            kernel_id = self._threads.kernel_id(thread)
            await self._moves.arm_walk(kernel_id, depth, modules, by_instruction=by_instruction)

    async def native_frames(self, thread: int) -> Sequence[Frame]:
        async with self._control.held():
            kernel_id = self._threads.kernel_id(thread)
            stack = await self._stacks.activations(kernel_id)
            known = {frame.handle: frame for frame in await self._stacks.frames(kernel_id, thread)}
        runtime = self._process.runtime
        managed = [level for level, activation in enumerate(stack) if activation.method]
        frames: list[Frame] = []
        for level, activation in enumerate(stack):
            native, body = activation.native, activation.body
            if body and level in known:
                frames.append(known[level])
                continue
            is_users = has_source(native.path)
            is_system = runtime.start <= native.address < runtime.end or bool(
                _SYSTEM_LIBRARY.match(os.path.basename(native.library or ""))
            )
            # Between and below the methods, the runtime and the C library's start-up code are only noise.
            is_noise = managed and level > managed[0] and not is_users and (is_system or level > managed[-1])
            if level in known or not (level and (body or is_noise)):
                name = body.name if body else native.function or f"{native.address:#x}"
                place = (native.address, native.library, native.path, native.line)
                is_plumbing = not is_users and (is_system or not native.library)
                frames.append(ForeignFrame(thread, level, name, *place, is_plumbing))
        return frames

    async def native_variables(self, frame: Frame) -> list[NativeVariable]:
        async with self._control.held():
            return await self._backend.variables(await self._unwound(frame), frame.handle)

    async def native_children(self, variable: NativeVariable, start: int, count: int) -> list[NativeVariable]:
        async with self._control.held():
            return await self._backend.children(variable, start, count)

    async def native_evaluate(self, frame: Frame, text: str, *, passive: bool) -> NativeVariable:
        async with self._control.held():
            thread = await self._unwound(frame)
            try:
                return await self._backend.evaluate(thread, frame.handle, text, passive=passive)
            finally:
                if not passive:
                    self._stacks.forget_registers()

    async def registers(self, frame: Frame) -> dict[str, int]:
        async with self._control.held():
            # In a caller, a debugger passes the callee's scratch registers off as the frame's own.
            names = amd64.PRESERVED if frame.handle else (*amd64.CONTEXT, amd64.FLAGS)
            (values,) = await self._backend.registers(await self._unwound(frame), [frame.handle], names)
            return {name: values[name] for name in names if name in values}

    async def disassemble(self, address: int, skip: int, count: int) -> list[Instruction | None]:
        if not 0 <= count <= _MAX_INSTRUCTIONS or abs(skip) > _MAX_INSTRUCTIONS:
            raise DebugError(f"Ask for at most {_MAX_INSTRUCTIONS} instructions at a time.")
        async with self._control.held():
            return await self._listing.around(address, skip, count)

    async def read_memory(self, address: int, size: int) -> bytes:
        if not 0 <= size <= MAX_READ:
            raise DebugError(f"Ask for at most {MAX_READ} bytes at a time.")
        return readable(self._reader.memory, address, size)

    async def write_memory(self, address: int, data: bytes) -> None:
        async with self._control.held():
            if data:
                self._reader.memory.read(address, len(data))  # So that a refusal changes nothing.
                self._process.write(address, data)

    async def address_of(self, target: Object) -> int:
        if target.handle <= 0:
            raise DebugError("The value is not in the program's memory.")
        if isinstance(target, String):
            return target.handle + layout.Object.STRING_UNITS
        return target.handle + (layout.Object.ARRAY_ELEMENTS if isinstance(target, Array) else 0)

    def on_bound(self, event: SpotBound) -> None:
        if event.spot in self._spots:
            self._report(event)

    async def on_stop(self, stop: Stopped) -> bool:
        """Reports what a stop means at this level, and says whether it has ended a step."""
        thread = stop.thread
        if stop.cause is Cause.FAULT and (description := await self._faults.describe(stop)):
            if description == OVERFLOW:
                self._stacks.limit(thread, _OVERFLOW_FRAMES)
            self._report(Crashed(self._threads.number(thread), description))
            return False
        written = await self._watches.written(stop)
        ended = await self._moves.advance(stop)
        hit = () if ended == thread else tuple(spot for spot in stop.spots if spot in self._spots)
        if written and not hit and self._reader.code.find(stop.address):
            self._stacks.note_trap(thread, stop.address, None)  # The next statement may begin here.
        if ended is not None:
            self._report(StepEnded(self._threads.number(ended)))
        if hit or written:
            self._report(SpotHit(self._threads.number(thread), hit + written))
        return ended == thread

    async def _add(self, spot: Spot) -> Placed:
        if isinstance(spot, DataSpot):
            if spot.target:
                return Placed(await self._watches.add_instance(spot.target, spot.field), True)
            return Placed(await self._add_static(spot, spot.frame), True)
        if isinstance(spot, AddressSpot):
            spot = AddressSpot(await self._listing.breakable(spot.address, plants=self._moves.plants))
            if follows_system_call(self._reader.memory, spot.address):
                raise DebugError("Stopping just after a system call would harm threads that wait in it.")
        placed = await self._backend.add_spot(spot)
        self._spots.add(placed.id)
        return placed

    async def _add_static(self, spot: DataSpot, frame: ManagedFrame) -> int:
        thread = self._threads.kernel_id(frame.thread)
        _, body = await self._stacks.managed(thread, frame)
        return await self._watches.add_static(spot.field, body.domain, self._threads.record(thread))

    async def _unwound(self, frame: Frame) -> int:
        """The frame's thread, once the debugger knows the code that leads to the frame."""
        thread = self._threads.kernel_id(frame.thread)
        if not 0 <= frame.handle < len(await self._stacks.activations(thread)):
            raise DebugError("The frame is gone: ask for the stack again.")
        return thread
