"""Threads' stacks and the variables in them, read once for each stop."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain

import trio

from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import ForeignFrame, Frame, ManagedFrame, Slot, SlotKind
from mono_dap.engine.native import activations as known
from mono_dap.engine.native.backend.interface import Backend, NativeFrame
from mono_dap.engine.native.describing import Descriptions
from mono_dap.engine.native.linux import Process
from mono_dap.engine.native.recall import Recall
from mono_dap.engine.native.runtime import amd64, layout
from mono_dap.engine.native.runtime.bodies import PROLOGUE, Body, Home
from mono_dap.engine.native.runtime.heap import encoded
from mono_dap.engine.native.runtime.memory import MAX_READ
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.native.unwinder import MAX_FRAMES
from mono_dap.engine.relations import dereferenced
from mono_dap.engine.types import Method, Type
from mono_dap.engine.values import Primitive, Unavailable, Value
from mono_dap.symbols import ElementType

_MAX_INSTANTIATED = 256
"""How many frames of shared generic code, from the top, get their type arguments looked up."""
_MAX_FRAME_SIZE = 1 << 20
_FIRST_FRAMES, _GROWTH = 1000, 10
"""A stack is asked for in growing parts, since a debugger that has lost its way never finds the end."""
_LOST = "[the stack cannot be followed beyond this frame]"


class Activation:
    """One physical frame. `method` is set for a method that comes from metadata."""

    __slots__ = ("base", "body", "il_offset", "is_set_up", "method", "native")

    def __init__(self, native: NativeFrame, body: Body | None) -> None:
        self.native = native
        self.body = body
        self.method: Method | None = None
        self.il_offset = PROLOGUE
        self.is_set_up = False
        self.base: int | None = None
        """The frame register, once it has been read."""


class Stacks:
    def __init__(
        self, reader: Reader, backend: Backend, process: Process, descriptions: Descriptions
    ) -> None:
        self._reader = reader
        self._backend = backend
        self._process = process
        self._descriptions = descriptions
        self._recall = Recall(reader.memory)
        self._lock = trio.Lock()
        self._stacks: dict[int, list[Activation]] = {}
        self._callers: dict[int, Sequence[Activation]] = {}
        self._registers: dict[tuple[int, int], Mapping[str, int]] = {}
        self._trapped: dict[int, int] = {}
        self._displaced: dict[int, Mapping[str, int]] = {}
        self._limits: dict[int, int] = {}

    def invalidate(self) -> None:
        """The process is about to run."""
        self._stacks.clear()
        self._callers.clear()
        self._registers.clear()
        self._trapped.clear()
        self._limits.clear()
        while self._displaced:
            thread, registers = self._displaced.popitem()
            if thread in self._backend.threads:
                self._backend.set_registers(thread, registers)

    def limit(self, thread: int, count: int) -> None:
        """Until the process runs, a stack is read only so far."""
        self._limits[thread] = count

    def forget_registers(self) -> None:
        self._registers.clear()

    def show_from(self, thread: int, registers: Mapping[str, int], real: Mapping[str, int]) -> None:
        """Until the process runs, puts a thread back where it had these registers in place of `real`.

        No debugger can unwind from the runtime's handling of a fault to the code that faulted.
        """
        self._displaced[thread] = {name: real[name] for name in registers}
        self._backend.set_registers(thread, registers)

    def is_displaced(self, thread: int) -> bool:
        return thread in self._displaced

    async def jump(self, thread: int, frame: ManagedFrame, il_offset: int) -> None:
        _, body = await self.managed(thread, frame)
        if frame.handle or thread not in self._trapped:
            raise DebugError("A thread can jump only from a breakpoint or a step's end: step first.")
        point, site = body.stops.get(il_offset, (None, None))
        if point is None or site is None or point.mid_statement:
            raise DebugError("The runtime compiled no statement that starts there: choose another line.")
        self._backend.set_registers(thread, {amd64.PROGRAM_COUNTER: site.after})
        self.note_trap(thread, site.after, self._stacks.pop(thread)[1:])

    def note_trap(self, thread: int, address: int, callers: Sequence[Activation] | None) -> None:
        """A thread stands after a trap. Knowing its callers saves unwinding, however deep they go."""
        self._trapped[thread] = address
        if callers is not None:
            self._callers[thread] = callers

    async def registers(self, thread: int, levels: Sequence[int]) -> list[Mapping[str, int]]:
        missing = [level for level in levels if (thread, level) not in self._registers]
        if missing:
            values = await self._backend.registers(thread, missing, amd64.REGISTERS)
            self._registers.update(zip(((thread, level) for level in missing), values, strict=True))
        return [self._registers[thread, level] for level in levels]

    async def bases(self, thread: int, levels: Sequence[int]) -> list[int]:
        """The frame registers of some frames that are set up."""
        stack = await self.activations(thread)
        missing = [level for level in levels if stack[level].base is None]
        for level, registers in zip(missing, await self.registers(thread, missing), strict=True):
            body = stack[level].body
            assert body is not None and body.entry is not None
            stack[level].base = registers.get(body.entry.frame_register)
        return [stack[level].base or 0 for level in levels]

    async def floor(self, thread: int, level: int) -> int:
        """An address below the frame register that a frame in its prologue is going to have."""
        return (await self.registers(thread, [level]))[0][amd64.STACK_POINTER] - _MAX_FRAME_SIZE

    async def activations(self, thread: int) -> list[Activation]:
        async with self._lock:
            if thread not in self._stacks:
                callers = self._callers.get(thread)
                natives = (
                    await self._natives(thread) if callers is None else [NativeFrame(self._trapped[thread])]
                )
                fresh = self._identify(thread, natives)
                await self._instantiate(thread, fresh)
                self._stacks[thread] = [*fresh, *(callers or ())]
            return self._stacks[thread]

    async def frames(self, thread: int, number: int) -> list[Frame]:
        """What the user sees of a stack. `number` is the engine's id for the thread."""
        frames: list[Frame] = []
        foreign: list[Frame] = []
        runtime = self._process.runtime
        for level, activation in enumerate(await self.activations(thread)):
            native, body = activation.native, activation.body
            if native.function is _LOST:
                return [*frames, *foreign, ForeignFrame(number, level, _LOST, native.address)]
            if body is None:
                if runtime.start <= native.address < runtime.end:
                    foreign.clear()  # What the runtime has called is as much its own business as itself.
                else:
                    name = native.function or f"{native.address:#x}"
                    place = (native.address, native.library, native.path, native.line)
                    foreign.append(ForeignFrame(number, level, name, *place))
                continue
            # C frames count only once managed code is found to have called them.
            frames += foreign
            foreign.clear()
            if activation.method:
                method, caveat = activation.method, known.caveat(body, activation.method)
                frames.append(
                    ManagedFrame(number, level, method, activation.il_offset, native.address, caveat)
                )
            elif body.method and body.method.wrapper in (0, layout.Method.EMITTED_WRAPPER):
                name = known.name_without_metadata(self._reader, body, native.address - bool(level))
                frames.append(ForeignFrame(number, level, name, native.address))
        return frames

    async def managed(self, thread: int, frame: ManagedFrame) -> tuple[Activation, Body]:
        stack = await self.activations(thread)
        activation = stack[frame.handle] if frame.handle < len(stack) else None
        if activation is None or activation.body is None or activation.method is not frame.method:
            raise DebugError("The frame is gone: ask for the stack again.")
        return activation, activation.body

    async def read_slots(self, thread: int, frame: ManagedFrame, slots: Sequence[Slot]) -> list[Value]:
        activation, body = await self.managed(thread, frame)
        (registers,) = await self.registers(thread, [frame.handle])
        homes = body.homes
        values: list[Value] = []
        for slot in slots:
            type = _type_of(frame.method, slot)
            if homes is None:
                values.append(_unavailable(type, known.NO_VARIABLES))
            elif not activation.is_set_up:
                values.append(_unavailable(type, "The method is being entered or left."))
            else:
                values.append(self._read(_home_of(body, slot), type, registers))
        return values

    async def write_slot(self, thread: int, frame: ManagedFrame, slot: Slot, value: Value) -> None:
        (old,) = await self.read_slots(thread, frame, [slot])
        if isinstance(old, Unavailable):
            raise DebugError(old.reason)
        home, type = _home_of((await self.managed(thread, frame))[1], slot), _type_of(frame.method, slot)
        assert home is not None
        (registers,) = await self.registers(thread, [frame.handle])
        address, is_reference = registers[home.register], type.code == ElementType.BYREF
        if home.offset is None and not is_reference:
            if thread in self._displaced:
                raise DebugError("A variable in a register cannot be changed at a fault.")
            data = encoded(type, value, on_stack=True)
            word = int(value.value) if isinstance(value, Primitive) else int.from_bytes(data, "little")
            await self._unwind(thread)  # The debugger must know the callees to find a saved register.
            self._backend.set_registers(thread, {home.register: word % 2**64}, frame.handle)
            self._registers.clear()
            return
        if home.offset is not None:
            address += home.offset
            for _ in range(home.indirect + is_reference):
                address = self._reader.memory.pointer(address)
        for patch in self._reader.heap.patches(address, dereferenced(type), value, old, not is_reference):
            self._process.write(*patch)

    def _read(self, home: Home | None, type: Type, registers: Mapping[str, int]) -> Value:
        if home is None or home.register not in registers:
            return _unavailable(type, "The variable has been optimized away.")
        heap, word = self._reader.heap, registers[home.register]
        if home.offset is None:
            return heap.in_word(word, type)
        return heap.at(word + home.offset, type.system.reference(type) if home.indirect else type)

    async def _natives(self, thread: int) -> Sequence[NativeFrame]:
        if thread not in self._trapped:
            return await self._unwind(thread)
        (top,) = await self.registers(thread, [0])
        place = (self._trapped[thread], top[amd64.STACK_POINTER])
        if (natives := self._recall.find(place)) is None:
            natives = await self._unwind(thread)
            if self._recall.is_worth_learning(place, natives):
                callers = await self.registers(thread, range(1, len(natives)))
                self._recall.learn(place, natives, [each.get(amd64.STACK_POINTER, 0) for each in callers])
        return natives

    async def _unwind(self, thread: int) -> list[NativeFrame]:
        """Describes only the code that the stack points into, which is little however much there is."""
        find, level = self._reader.code.find, 0
        while True:
            (registers,) = await self.registers(thread, [level])
            top = [self._trapped[thread] - 1] if thread in self._trapped else []
            self._descriptions.describe(self._pointed_into(registers[amd64.STACK_POINTER], top))
            natives = await self._backtrace(thread)
            self._descriptions.settled()
            # The scan can miss the top frame, and the thread's own stack if a signal handler runs on another.
            for level, native in enumerate(natives):
                body = find(native.address - bool(level))
                if body and self._descriptions.describe([body]):
                    break
            else:
                return natives

    async def _backtrace(self, thread: int) -> list[NativeFrame]:
        """Ends at a return address that is not in code.

        Past one, gdb takes every word for a frame, and so finds calls that have long returned.
        """
        limit, count = self._limits.get(thread, MAX_FRAMES), _FIRST_FRAMES
        while True:
            natives = await self._backend.backtrace(thread, min(count, limit))
            is_code = cache(self._is_code)
            for level, native in enumerate(natives):
                if level and not (native.function or native.library or is_code(native.address - 1)):
                    return [*natives[:level], NativeFrame(native.address, _LOST)]
            if len(natives) < count or count >= limit:
                return natives
            count *= _GROWTH

    def _is_code(self, address: int) -> bool:
        runtime = self._process.runtime
        return (
            runtime.start <= address < runtime.end
            or self._reader.code.find(address) is not None
            or any(m.executable and m.start <= address < m.end for m in self._process.mappings())
        )

    def _pointed_into(self, stack_pointer: int, more: Sequence[int]) -> set[Body]:
        mappings = self._process.mappings()
        end = next((m.end for m in mappings if m.start <= stack_pointer < m.end), stack_pointer)
        start = stack_pointer - stack_pointer % 8
        words = sorted({*self._reader.memory.pointers(start, min(end - start, MAX_READ) // 8), *more})
        in_code = (
            words[bisect_left(words, m.start) : bisect_left(words, m.end)] for m in mappings if m.executable
        )
        return set(filter(None, map(self._reader.code.find, chain.from_iterable(in_code))))

    def _identify(self, thread: int, natives: Sequence[NativeFrame]) -> list[Activation]:
        activations = []
        methods: dict[Body, Method | None] = {}
        for level, native in enumerate(natives):
            # A return address, like the address after a trap, can already belong to the next statement.
            address = native.address - (level > 0 or self._trapped.get(thread) == native.address)
            body = self._reader.code.find(address)
            activation = Activation(native, body)
            if body is not None:
                if body not in methods:
                    methods[body] = self.method(body)
                activation.method = methods[body]
                if activation.method:
                    activation.il_offset, activation.is_set_up = body.position(address)
            activations.append(activation)
        return activations

    async def _instantiate(self, thread: int, stack: Sequence[Activation]) -> None:
        shared = [
            (level, frame.body)
            for level, frame in enumerate(stack)
            if frame.body and frame.is_set_up and frame.body.context
        ][:_MAX_INSTANTIATED]
        found = await self.registers(thread, [level for level, _ in shared])
        for (level, body), registers in zip(shared, found, strict=True):
            stack[level].method = self.method(
                body, known.generic_context(body, registers, self._reader.memory.pointer)
            )

    def method(self, body: Body, context: int | None = None) -> Method | None:
        return known.method_of(self._reader, body, context)


def _home_of(body: Body, slot: Slot) -> Home | None:
    homes = body.homes
    assert homes is not None
    group = {SlotKind.THIS: homes.this, SlotKind.ARGUMENT: homes.arguments}.get(slot.kind, homes.locals)
    return group[slot.index] if slot.index < len(group) else None


def _type_of(method: Method, slot: Slot) -> Type:
    declared = slot.type_in(method)
    is_reference = slot.kind is SlotKind.THIS and declared.is_value_type
    return declared.system.reference(declared) if is_reference else declared


def _unavailable(type: Type, reason: str) -> Unavailable:
    return Unavailable(type.element if type.element and type.code == ElementType.BYREF else type, reason)
