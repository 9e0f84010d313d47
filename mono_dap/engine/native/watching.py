"""Data breakpoints: hardware watchpoints on fields, which follow an object as the collector moves it.

A second watchpoint is on the object's first word. The collector copies an object and then leaves the new
address there; when the word comes to hold anything but the same vtable, the object is dead.
"""

from itertools import count

from msgspec import Struct

from mono_dap.engine.errors import DebugError
from mono_dap.engine.native.backend.interface import Backend, Stopped
from mono_dap.engine.native.linux import Process
from mono_dap.engine.native.runtime import layout
from mono_dap.engine.native.runtime.memory import BadMemory
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.types import Field, Type
from mono_dap.engine.values import Object

_FIRST_ID = 1 << 24
"""Beyond those that a backend gives to breakpoints."""
_WORD = 8


class _Owner(Struct, eq=False):
    address: int
    vtable: int
    spot: int


class _Watch(Struct):
    address: int
    value: bytes
    spot: int
    has_references: bool
    owner: _Owner | None
    domain: int | None
    """That of a static field."""


class Watches:
    def __init__(self, backend: Backend, process: Process, reader: Reader) -> None:
        self._backend = backend
        self._runtime = range(process.runtime.start, process.runtime.end)
        self._reader = reader
        self._memory = reader.memory
        self._ids = count(_FIRST_ID)
        self._watches: dict[int, _Watch] = {}

    async def add_static(self, field: Field, domain: int, thread: int | None) -> int:
        address = self._reader.heap.static_address(field, domain, thread)
        if not isinstance(address, int):
            raise DebugError(address.reason)
        return await self._add(address, field.type, None, domain)

    async def add_instance(self, target: Object, field: Field) -> int:
        address = self._reader.heap.field_address(target, field)
        owner = next((owner for owner in self._owners() if owner.address == target.handle), None)
        if owner is None:
            vtable = self._memory.pointer(target.handle) & ~layout.Object.TAG_MASK
            owner = _Owner(target.handle, vtable, await self._backend.add_watch(target.handle, _WORD))
        try:
            return await self._add(address, field.type, owner, None)
        finally:
            self._release(owner)

    def remove(self, number: int) -> None:
        if watch := self._watches.pop(number, None):
            self._backend.remove_spot(watch.spot)
            self._release(watch.owner)

    async def written(self, stop: Stopped) -> tuple[int, ...]:
        """The breakpoints whose fields the program itself has just written."""
        if not (stop.spots and self._watches):
            return ()
        touched = [number for number, watch in self._watches.items() if watch.spot in stop.spots]
        for owner in self._owners():
            await self._follow(owner)
        return tuple([n for n in touched if n in self._watches and await self._is_programs(n, stop)])

    async def _add(self, address: int, type: Type, owner: _Owner | None, domain: int | None) -> int:
        value = self._memory.read(address, self._reader.heap.size_of(type))
        spot = await self._backend.add_watch(address, len(value))
        number = next(self._ids)
        self._watches[number] = _Watch(address, value, spot, self._has_references(type), owner, domain)
        return number

    def _has_references(self, type: Type) -> bool:
        if self._reader.classes.is_reference(type):
            return True
        # A primitive type's one field is of that type itself.
        parts = (field.type for field in type.instance_fields if field.type is not type)
        return type.is_value_type and any(map(self._has_references, parts))

    def _owners(self) -> set[_Owner]:
        return {watch.owner for watch in self._watches.values() if watch.owner}

    def _release(self, owner: _Owner | None) -> None:
        if owner and owner not in self._owners():
            self._backend.remove_spot(owner.spot)

    async def _follow(self, owner: _Owner) -> None:
        watches = {number: watch for number, watch in self._watches.items() if watch.owner is owner}
        address = self._forwarded(owner.address) or owner.address
        if self._header(address) & ~layout.Object.TAG_MASK != owner.vtable:
            for number in watches:
                self.remove(number)
        elif distance := address - owner.address:
            self._backend.remove_spot(owner.spot)
            owner.address, owner.spot = address, await self._backend.add_watch(address, _WORD)
            for watch in watches.values():
                self._backend.remove_spot(watch.spot)
                watch.address += distance
                watch.spot = await self._backend.add_watch(watch.address, len(watch.value))

    async def _is_programs(self, number: int, stop: Stopped) -> bool:
        watch = self._watches[number]
        if watch.domain and watch.domain not in self._reader.code.domains():
            self.remove(number)
            return False
        old, watch.value = watch.value, self._memory.read(watch.address, len(watch.value))
        if stop.address in self._runtime:
            return not (watch.has_references and self._is_relocation(old, watch.value))
        if watch.owner is None or any(watch.value) or self._reader.code.find(stop.address):
            return True
        # The C library, as it clears a dead object for the runtime, may come to the header last.
        callers = (await self._backend.backtrace(stop.thread, 2))[1:]
        return not any(caller.address in self._runtime for caller in callers)

    def _is_relocation(self, old: bytes, new: bytes) -> bool:
        """Whether all that has changed is references to objects that have moved."""
        pairs = zip(memoryview(old).cast("Q"), memoryview(new).cast("Q"), strict=True)
        return all(before == after or self._forwarded(before) == after for before, after in pairs)

    def _forwarded(self, address: int) -> int | None:
        header = self._header(address)
        is_forwarded = header & layout.Object.TAG_MASK == layout.Object.FORWARDED
        return header & ~layout.Object.TAG_MASK if is_forwarded else None

    def _header(self, address: int) -> int:
        try:
            return self._memory.pointer(address)
        except BadMemory:
            return 0
