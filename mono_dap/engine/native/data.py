"""The half of the native `Engine` that reads and writes threads, frames and values."""

from collections.abc import Sequence

from mono_dap.engine.errors import DebugError, Unsupported
from mono_dap.engine.interface import Frame, ManagedFrame, Returned, Slot, Thread, Threw
from mono_dap.engine.native.control import Control
from mono_dap.engine.native.identities import Identities
from mono_dap.engine.native.linux import Process
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.native.stacks import Stacks
from mono_dap.engine.native.threads import Threads
from mono_dap.engine.types import Field, Method, Type
from mono_dap.engine.values import Array, Object, String, Value


class NativeData:
    can_call = False

    def __init__(
        self, process: Process, reader: Reader, control: Control, threads: Threads, stacks: Stacks
    ) -> None:
        self.types = reader.types
        self._process = process
        self._reader = reader
        self._control = control
        self._threads = threads
        self._stacks = stacks
        self._identities = Identities(reader.memory, process.write)

    def object_at(self, address: int) -> Value:
        return self._reader.heap.in_word(address, self.types.core("System", "Object"))

    def read_ahead(self, thread: int) -> None:
        pass  # Memory is read on demand with no round trip.

    async def threads(self) -> list[Thread]:
        return self._threads.listing()

    async def frames(self, thread: int) -> Sequence[Frame]:
        async with self._control.held():
            return await self._stacks.frames(self._threads.kernel_id(thread), thread)

    async def read_slots(self, frame: ManagedFrame, slots: Sequence[Slot]) -> list[Value]:
        async with self._control.held():
            return await self._stacks.read_slots(self._threads.kernel_id(frame.thread), frame, slots)

    async def read_fields(self, reads: Sequence[tuple[Object, Sequence[Field]]]) -> list[list[Value]]:
        return [self._reader.heap.fields(owner, fields) for owner, fields in reads]

    async def read_statics(self, frame: ManagedFrame, fields: Sequence[Field]) -> list[Value]:
        async with self._control.held():
            thread = self._threads.kernel_id(frame.thread)
            _, body = await self._stacks.managed(thread, frame)
            record = self._threads.record(thread)
            return [self._reader.heap.static(field, body.domain, record) for field in fields]

    async def read_elements(self, array: Array, start: int, count: int) -> list[Value]:
        return self._reader.heap.elements(array, start, count)

    async def read_text(self, string: String, start: int, count: int) -> str:
        return self._reader.heap.text(string, start, count)

    async def read_pointer(self, frame: ManagedFrame, address: int, of: Type, size: int | None) -> Value:
        return self._reader.heap.at(address, of)

    async def write_slot(self, frame: ManagedFrame, slot: Slot, value: Value) -> None:
        async with self._control.held():
            await self._stacks.write_slot(self._threads.kernel_id(frame.thread), frame, slot, value)

    async def write_field(self, target: Object, field: Field, value: Value) -> None:
        self._store(self._reader.heap.field_address(target, field), field.type, value)

    async def write_static(self, frame: ManagedFrame, field: Field, value: Value) -> None:
        async with self._control.held():
            thread = self._threads.kernel_id(frame.thread)
            _, body = await self._stacks.managed(thread, frame)
            address = self._reader.heap.static_address(field, body.domain, self._threads.record(thread))
            if not isinstance(address, int):
                raise DebugError(address.reason)
            self._store(address, field.type, value)

    async def write_element(self, array: Array, position: int, value: Value) -> None:
        assert array.type.element is not None
        self._store(self._reader.heap.element_address(array, position), array.type.element, value)

    def _store(self, address: int, declared: Type, value: Value) -> None:
        heap = self._reader.heap
        for patch in heap.patches(address, declared, value, heap.at(address, declared), on_stack=False):
            self._process.write(*patch)

    async def identity(self, target: Object) -> int:
        async with self._control.held():
            return self._identities.of(target.handle)

    async def call(
        self,
        frame: ManagedFrame,
        method: Method,
        this: Value | None,
        arguments: Sequence[Value],
        *,
        virtual: bool = True,
    ) -> Returned | Threw:
        raise Unsupported('The native engine never runs code in the program: use "engine": "soft" for that.')
