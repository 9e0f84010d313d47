"""The unit that holds every type. It comes first in .debug_info, so a type's offset is known at once."""

from contextlib import suppress
from typing import NamedTuple

from mono_dap.engine.native.dwarf import encoding as dw
from mono_dap.engine.native.dwarf.names import field_name, type_name
from mono_dap.engine.native.runtime.layout import Class, Object
from mono_dap.engine.native.runtime.memory import BadMemory
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.types import Type
from mono_dap.symbols import ElementType, SymbolError

_BOOLEAN, _FLOAT, _SIGNED, _UNSIGNED, _UTF = 0x02, 0x04, 0x05, 0x07, 0x10
_WORD = 8
_SCALARS = {
    ElementType.BOOLEAN: (1, _BOOLEAN),
    ElementType.CHAR: (2, _UTF),
    ElementType.I1: (1, _SIGNED),
    ElementType.U1: (1, _UNSIGNED),
    ElementType.I2: (2, _SIGNED),
    ElementType.U2: (2, _UNSIGNED),
    ElementType.I4: (4, _SIGNED),
    ElementType.U4: (4, _UNSIGNED),
    ElementType.I8: (8, _SIGNED),
    ElementType.U8: (8, _UNSIGNED),
    ElementType.R4: (4, _FLOAT),
    ElementType.R8: (8, _FLOAT),
    ElementType.I: (_WORD, _SIGNED),
    ElementType.U: (_WORD, _UNSIGNED),
}
_MAX_GENERIC_PARTS = 12
"""The fields of a generic class can name ever larger instantiations of it."""
_READ_INT32 = dw.OP_DEREF_SIZE + b"\x04"


class Described(NamedTuple):
    """The entry for a type. `size` is that of a variable, or 0 if its layout is not known."""

    offset: int
    size: int
    fits_register: bool = True


class Types:
    def __init__(self, reader: Reader, unit_entry: bytes) -> None:
        self._reader = reader
        self._entries = bytearray(unit_entry)
        self._described: dict[Type, Described] = {}
        self._pointers: list[tuple[int, Type]] = []
        """Pointers whose target is still to be written: where each ends, and what it points to."""

    def of(self, type: Type) -> Described:
        """The type of a variable, which for a class is a pointer."""
        if (found := self._described.get(type)) is None:
            try:
                found = self._variable(type)
            except BadMemory, SymbolError:
                found = self._incomplete(type)
            self._described[type] = found
        return found

    def finish(self) -> bytes:
        while self._pointers:
            end, type = self._pointers.pop()
            try:
                target = self._target(type)
            except BadMemory, SymbolError:
                target = self._incomplete(type).offset
            self._entries[end - 4 : end] = dw.U32(target)
        return dw.unit(bytes(self._entries))

    def _add(self, *entries: bytes) -> int:
        offset = dw.UNIT_HEADER_SIZE + len(self._entries)
        self._entries += b"".join(entries)
        return offset

    def _incomplete(self, type: Type) -> Described:
        return Described(self._add(dw.INCOMPLETE(type_name(type), True)), 0, False)

    def _primitive(self, code: ElementType) -> int:
        return self.of(self._reader.types.primitive(code)).offset

    def _variable(self, type: Type) -> Described:
        if scalar := _SCALARS.get(type.code):
            # gdb knows UTF-16 by this name.
            name = "char16_t" if type.code == ElementType.CHAR else type_name(type)
            return Described(self._add(dw.BASE_TYPE(name, *scalar)), scalar[0])
        if type.code == ElementType.PTR and type.element and type.element.code == ElementType.VOID:
            return Described(self._add(dw.VOID_POINTER(_WORD)), _WORD)
        if type.code in (ElementType.PTR, ElementType.BYREF) or self._reader.classes.is_reference(type):
            offset = self._add((dw.REFERENCE if type.code == ElementType.BYREF else dw.POINTER)(_WORD, 0))
            self._pointers.append((len(self._entries), type))
            return Described(offset, _WORD)
        return self._enum(type) if type.is_enum else self._record(type, Object.HEADER_SIZE)

    def _target(self, type: Type) -> int:
        if type.code == ElementType.STRING:
            length = _before(Object.STRING_UNITS - Object.STRING_LENGTH) + _READ_INT32
            units = self._array(self._primitive(ElementType.CHAR), [length])
            return self._sequence(type, Object.STRING_LENGTH, dw.MEMBER("Text", units, Object.STRING_UNITS))
        if type.element is None:
            return self._record(type, 0).offset
        element = self.of(type.element)
        if not type.rank:
            return element.offset
        if not element.size:
            return self._sequence(type, Object.ARRAY_LENGTH, b"")
        if type.code == ElementType.SZARRAY:
            counts = [_before(Object.ARRAY_ELEMENTS - Object.ARRAY_LENGTH) + _READ_INT32]
        else:
            bounds = _before(Object.ARRAY_ELEMENTS - Object.ARRAY_BOUNDS) + dw.OP_DEREF + dw.OP_PLUS_UCONST
            counts = [bounds + dw.uleb(n * Object.BOUND.size) + _READ_INT32 for n in range(type.rank)]
        items = dw.MEMBER("Items", self._array(element.offset, counts), Object.ARRAY_ELEMENTS)
        return self._sequence(type, Object.ARRAY_LENGTH, items)

    def _array(self, element: int, counts: list[bytes]) -> int:
        index = self._primitive(ElementType.I4)
        dimensions = (dw.DIMENSION(index, count) for count in counts)
        return self._add(dw.ARRAY(element), *dimensions, dw.END_OF_CHILDREN)

    def _sequence(self, type: Type, length_offset: int, content: bytes) -> int:
        length = dw.MEMBER("Length", self._primitive(ElementType.I4), length_offset)
        return self._add(dw.STRUCT(type_name(type), length_offset + 4), length, content, dw.END_OF_CHILDREN)

    def _enum(self, type: Type) -> Described:
        underlying = type.instance_fields[0].type if type.instance_fields else type
        if underlying.code not in _SCALARS:
            return self._incomplete(type)
        members = [
            (dw.SIGNED_ENUMERATOR if value < 0 else dw.UNSIGNED_ENUMERATOR)(field.name, value)
            for field in type.fields
            if field.definition.is_literal and isinstance(value := field.definition.constant, int)
        ]
        base = self.of(underlying)
        entry = dw.ENUM(type_name(type), base.offset, base.size)
        return Described(self._add(entry, *members, dw.END_OF_CHILDREN), base.size)

    def _record(self, type: Type, skipped: int) -> Described:
        """A class with the fields of its bases, or a struct, which lacks the first `skipped` bytes."""
        classes = self._reader.classes
        klass = classes.layout_of(type) if _parts(type) <= _MAX_GENERIC_PARTS else None
        size = self._reader.memory.int32(klass + Class.INSTANCE_SIZE) - skipped if klass else 0
        if klass is None or size <= 0:
            return self._incomplete(type)
        members = []
        for field in type.instance_fields:
            offset = classes.field(classes.declaring(klass, field.owner), field)[1]
            if offset < Object.HEADER_SIZE:
                return self._incomplete(type)  # The runtime is laying it out right now.
            with suppress(SymbolError):
                member = self.of(field.type)
                if member.size and offset - skipped + member.size <= size:
                    members.append(dw.MEMBER(field_name(field.name), member.offset, offset - skipped))
        entry = dw.STRUCT(type_name(type), size)
        return Described(self._add(entry, *members, dw.END_OF_CHILDREN), size, False)


def _before(distance: int) -> bytes:
    """An expression for the address that lies some bytes before the array whose size is being asked."""
    return dw.OP_PUSH_OBJECT_ADDRESS + bytes([dw.OP_LIT0 + distance]) + dw.OP_MINUS


def _parts(type: Type) -> int:
    return 1 + sum(map(_parts, (type.element,) if type.element else type.arguments))
