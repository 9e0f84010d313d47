"""Values, from the bytes of variables and objects."""

import struct
from collections.abc import Sequence

from mono_dap.engine.errors import DebugError, Unsupported
from mono_dap.engine.native.runtime import layout
from mono_dap.engine.native.runtime.classes import Classes
from mono_dap.engine.native.runtime.layout import Class, VTable
from mono_dap.engine.native.runtime.memory import BadMemory
from mono_dap.engine.native.runtime.mono import Mono
from mono_dap.engine.native.runtime.threads import ManagedThreads
from mono_dap.engine.types import Field, Type
from mono_dap.engine.values import (
    STRING_PREFIX,
    Array,
    Composite,
    Null,
    Object,
    Primitive,
    String,
    Unavailable,
    Value,
    units_to_text,
)
from mono_dap.symbols import ElementType

_SCALARS = {
    ElementType[name]: struct.Struct("<" + letter)
    for name, letter in {
        "BOOLEAN": "?",
        "CHAR": "H",
        "I1": "b",
        "U1": "B",
        "I2": "h",
        "U2": "H",
        "I4": "i",
        "U4": "I",
        "I8": "q",
        "U8": "Q",
        "R4": "f",
        "R8": "d",
        "I": "q",
        "U": "Q",
        "PTR": "Q",
    }.items()
}
_HEADER = layout.Object.HEADER_SIZE
_MAX_NESTING = 64
_MAX_BOXES = 1000


def _scalar(type: Type) -> struct.Struct | None:
    return _SCALARS.get(type.instance_fields[0].type.code if type.is_enum else type.code)


def encoded(type: Type, value: Value, on_stack: bool) -> bytes:
    """A number or a reference. The collector scans stacks whole, but must be told of other stores."""
    if isinstance(value, Unavailable):
        raise DebugError(value.reason)
    if isinstance(value, Primitive) and (scalar := _scalar(type)):
        return scalar.pack(value.value)
    if isinstance(value, Null):
        return bytes(8)
    if not (isinstance(value, Object) and value.handle > 0):
        raise Unsupported('The native engine cannot make a string or an object: use "engine": "soft".')
    if not on_stack:
        raise Unsupported('The native engine can store a reference only in a local: use "engine": "soft".')
    return value.handle.to_bytes(8, "little")


class Heap:
    def __init__(self, mono: Mono, classes: Classes, threads: ManagedThreads) -> None:
        self._mono = mono
        self._memory = mono.memory
        self._classes = classes
        self._threads = threads
        self._boxes = 0
        """How many have been opened for one value. Boxes can share boxes, so depth alone is no bound."""

    def at(self, address: int, type: Type, depth: int = 0) -> Value:
        """The value of a variable in memory."""
        if not depth:
            self._boxes = 0
        try:
            if scalar := _scalar(type):
                return Primitive(type, scalar.unpack(self._memory.read(address, scalar.size))[0])
            if type.is_value_type:
                return self._struct(address, type, self._classes.layout_of(type), depth)
            return self.in_word(self._memory.pointer(address), type, depth)
        except BadMemory as error:
            return Unavailable(type, str(error))

    def in_word(self, word: int, type: Type, depth: int = 0) -> Value:
        """The value of a variable that fits a register."""
        if not depth:
            self._boxes = 0
        if scalar := _scalar(type):
            return Primitive(type, scalar.unpack_from(word.to_bytes(8, "little"))[0])
        if type.code == ElementType.BYREF and type.element:
            return self.at(word, type.element, depth + 1) if word else Null(type.element)
        if not self._classes.is_reference(type):
            return Unavailable(type, f"The layout of {type.name} is not known here.")
        try:
            return self._object(word, depth) if word else Null(type)
        except BadMemory as error:
            return Unavailable(type, str(error))

    def fields(self, owner: Object, fields: Sequence[Field]) -> list[Value]:
        return [self.at(self.field_address(owner, field), field.type) for field in fields]

    def field_address(self, owner: Object, field: Field) -> int:
        _, offset = self._classes.field(self._classes.declaring(owner.type_handle, field.owner), field)
        return owner.handle + offset

    def static(self, field: Field, domain: int, thread: int | None) -> Value:
        address = self.static_address(field, domain, thread)
        return address if isinstance(address, Unavailable) else self.at(address, field.type)

    def static_address(self, field: Field, domain: int, thread: int | None) -> int | Unavailable:
        """`thread` is the runtime's record of the thread whose thread-static fields are meant."""
        if not field.owner.is_closed:
            return Unavailable(field.type, "The type arguments are not known in this shared code.")
        klass = self._classes.class_of(field.owner)
        statics = self._classes.statics(klass, domain) if klass else None
        if klass is None or statics is None:
            return Unavailable(field.type, "The program has not used this type yet.")
        record, offset = self._classes.field(klass, field)
        if offset >= 0:
            return statics + offset
        place = self._mono.lookup(self._memory.pointer(domain + layout.Domain.SPECIAL_STATICS), record)
        address = self._threads.static_address(thread, place) if thread and place else None
        if address is None:
            return Unavailable(field.type, "This thread has no storage for the field that can be read.")
        return address

    def size_of(self, type: Type) -> int:
        """How many bytes a variable takes."""
        if scalar := _scalar(type):
            return scalar.size
        if not type.is_value_type:
            return 8
        if (klass := self._classes.layout_of(type)) is None:
            raise DebugError(f"The runtime has not laid out {type.name} yet.")
        return self._memory.int32(klass + Class.INSTANCE_SIZE) - _HEADER

    def element_address(self, array: Array, position: int) -> int:
        _check_range(position, 1, array.count)
        size = self._memory.int32(array.type_handle + Class.ELEMENT_SIZE)
        return array.handle + layout.Object.ARRAY_ELEMENTS + position * size

    def patches(
        self, address: int, type: Type, value: Value, old: Value, on_stack: bool
    ) -> list[tuple[int, bytes]]:
        """The bytes that give a variable a value. All are worked out first, so a refusal changes nothing."""
        if isinstance(value, Composite) and type.is_value_type:
            if not isinstance(old, Composite) or (klass := self._classes.layout_of(type)) is None:
                raise DebugError(f"The runtime has not laid out {type.name} yet.")
            found = []
            for field, part, before in zip(type.instance_fields, value.fields, old.fields, strict=True):
                start = address + self._classes.field(klass, field)[1] - _HEADER
                found += self.patches(start, field.type, part, before, on_stack)
            return found
        return [] if not _scalar(type) and value == old else [(address, encoded(type, value, on_stack))]

    def elements(self, array: Array, start: int, count: int) -> list[Value]:
        _check_range(start, count, array.count)
        element = array.type.element
        assert element is not None
        size = self._memory.int32(array.type_handle + Class.ELEMENT_SIZE)
        first = array.handle + layout.Object.ARRAY_ELEMENTS + start * size
        if scalar := _scalar(element):
            data = self._memory.read(first, count * scalar.size)
            return [Primitive(element, value) for (value,) in scalar.iter_unpack(data)]
        return [self.at(first + index * size, element) for index in range(count)]

    def text(self, string: String, start: int, count: int) -> str:
        _check_range(start, count, string.length)
        return self._units(string.handle, start, count)

    def _units(self, string: int, start: int, count: int) -> str:
        return units_to_text(
            self._memory.read(string + layout.Object.STRING_UNITS + 2 * start, 2 * count), "le"
        )

    def _struct(self, address: int, type: Type, klass: int | None, depth: int) -> Value:
        if depth > _MAX_NESTING:
            return Unavailable(type, "The value is nested too deeply.")
        if klass is None:
            return Unavailable(type, f"The runtime has not laid out {type.name} yet.")
        values = (
            self.at(address + self._classes.field(klass, field)[1] - _HEADER, field.type, depth + 1)
            for field in type.instance_fields
        )
        return Composite(type, tuple(values))

    def _object(self, address: int, depth: int) -> Value:
        memory = self._memory
        vtable = memory.pointer(address)
        if vtable & layout.Object.FORWARDED:
            address = vtable & ~layout.Object.TAG_MASK
            vtable = memory.pointer(address)
        vtable &= ~layout.Object.TAG_MASK
        # A variable that was never assigned can hold anything.
        if memory.pointer(vtable + VTable.DOMAIN) not in self._mono.domains():
            raise BadMemory(address)
        klass = memory.pointer(vtable + VTable.CLASS)
        type = self._classes.type_of(klass)
        if type.code == ElementType.STRING:
            length = memory.int32(address + layout.Object.STRING_LENGTH)
            return String(type, address, klass, length, self._units(address, 0, min(length, STRING_PREFIX)))
        if type.rank:
            return self._array(address, type, klass)
        if type.is_value_type:
            self._boxes += 1
            if self._boxes > _MAX_BOXES:
                return Unavailable(type, f"The value holds more than {_MAX_BOXES} boxed values.")
            return self.at(address + _HEADER, type, depth + 1)
        return Object(type, address, klass)

    def _array(self, address: int, type: Type, klass: int) -> Array:
        memory, bound = self._memory, layout.Object.BOUND
        bounds = memory.pointer(address + layout.Object.ARRAY_BOUNDS)
        if not bounds:
            return Array(
                type, address, klass, (memory.unsigned(address + layout.Object.ARRAY_LENGTH, 4),), (0,)
            )
        lengths, lower_bounds = zip(
            *bound.iter_unpack(memory.read(bounds, bound.size * type.rank)), strict=True
        )
        return Array(type, address, klass, lengths, lower_bounds)


def _check_range(start: int, count: int, length: int) -> None:
    if not 0 <= start <= start + count <= length:
        raise DebugError(f"The range of {count} from {start} is outside the {length} that there are.")
