"""Storage that an expression can write to. A field of a struct is written by writing the whole struct."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from msgspec import Struct

from mono_dap.csharp.data import default, unwrapped, wrapped
from mono_dap.csharp.errors import Thrown, null_reference
from mono_dap.csharp.runtime import Runtime, usable
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.tree import Temporary
from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import ManagedFrame, Slot
from mono_dap.engine.relations import is_assignable
from mono_dap.engine.types import Field, Type
from mono_dap.engine.values import Array, Composite, Null, Object, Value

_EXPLICIT_LAYOUT = 0x10


class Storage(Protocol):
    async def get(self) -> Value:
        """The value, as expressions hold it."""

    async def set(self, value: Value) -> None:
        """Stores a value that has been converted to the storage's type."""


class InTable(Struct):
    table: dict[Temporary, Value]
    key: Temporary

    async def get(self) -> Value:
        return self.table.get(self.key) or unwrapped(default(self.key.type))

    async def set(self, value: Value) -> None:
        self.table[self.key] = value


class Accessed(Struct):
    """A property or an indexer."""

    getter: Callable[[], Awaitable[Value]]
    setter: Callable[[Value], Awaitable[None]]

    async def get(self) -> Value:
        return await self.getter()

    async def set(self, value: Value) -> None:
        await self.setter(value)


class InSlot(Struct):
    runtime: Runtime
    slot: Slot
    type: Type
    read: Callable[[], Awaitable[Value]]
    is_in_frame: bool

    async def get(self) -> Value:
        return await self.read()

    async def set(self, value: Value) -> None:
        frame = self.runtime.frame
        # A suspended async method borrows another frame's handle, whose slots are not its own.
        if not self.is_in_frame or type(frame) is not ManagedFrame:
            raise DebugError("This variable is a copy that is on no stack, so it cannot be changed.")
        await self.runtime.engine.write_slot(frame, self.slot, await _stored(self, value))


class InObject(Struct):
    runtime: Runtime
    target: Value
    field: Field
    type: Type

    async def get(self) -> Value:
        return await self.runtime.field(self.target, self.field)

    async def set(self, value: Value) -> None:
        if isinstance(self.target, Null):
            raise null_reference()
        if not isinstance(self.target, Object) or self.target.handle <= 0:
            raise DebugError(f"The field {self.field.name} is not in an object of the program.")
        await self.runtime.engine.write_field(self.target, self.field, await _stored(self, value))


class InStruct(Struct):
    runtime: Runtime
    holder: Storage
    field: Field

    async def get(self) -> Value:
        return await self.runtime.field(await self.holder.get(), self.field)

    async def set(self, value: Value) -> None:
        whole = await self.holder.get()
        if not isinstance(whole, Composite) or self.field not in whole.type.instance_fields:
            raise DebugError(f"The field {self.field.name} cannot be set: assign the whole value.")
        if whole.type.definition and whole.type.definition.flags & _EXPLICIT_LAYOUT:
            raise DebugError(f"The fields of {type_name(whole.type)} may overlap: assign the whole value.")
        fields = list(whole.fields)
        value = wrapped(value, self.field.type)
        fields[whole.type.instance_fields.index(self.field)] = value
        await self.holder.set(Composite(whole.type, tuple(fields)))


class InStatic(Struct):
    runtime: Runtime
    field: Field
    type: Type

    async def get(self) -> Value:
        return usable((await self.runtime.engine.read_statics(self.runtime.frame, [self.field]))[0])

    async def set(self, value: Value) -> None:
        await self.runtime.engine.write_static(self.runtime.frame, self.field, await _stored(self, value))


class InArray(Struct):
    runtime: Runtime
    array: Array
    position: int

    @property
    def type(self) -> Type:
        assert self.array.type.element is not None
        return self.array.type.element

    async def get(self) -> Value:
        return usable((await self.runtime.engine.read_elements(self.array, self.position, 1))[0])

    async def set(self, value: Value) -> None:
        if not (self.type.is_value_type or isinstance(value, Null) or is_assignable(value.type, self.type)):
            raise Thrown("System.ArrayTypeMismatchException", f"The array holds {type_name(self.type)}.")
        await self.runtime.engine.write_element(self.array, self.position, await _stored(self, value))


async def _stored(where: InSlot | InObject | InStatic | InArray, value: Value) -> Value:
    where.runtime.calls += 1
    where.runtime.has_assigned = True
    return wrapped(await where.runtime.real(value, where.type, "An assignment"), where.type)
