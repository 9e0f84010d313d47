"""Custom attributes and their arguments (ECMA-335 II.23.3)."""

from functools import cached_property
from typing import Any

from mono_dap.symbols.binary import MAX_DEPTH, Reader, SymbolError
from mono_dap.symbols.schema import ATTRIBUTE_TYPE, HAS_ATTRIBUTE, MEMBER_REF_PARENT, token_of
from mono_dap.symbols.signatures import (
    PRIMITIVES,
    ArraySig,
    ElementType,
    GenericSig,
    NamedSig,
    PrimitiveSig,
    TypeSig,
    read_constant,
)
lazy from mono_dap.symbols.assembly import Assembly

_SYSTEM_TYPE, _BOXED, _ENUM = 0x50, 0x51, 0x55
_NULL_STRING = 0xFF


class Attribute:
    """One use of a custom attribute. A System.Type is its name, an enum an int and an array a tuple."""

    def __init__(self, assembly: Assembly, row: int):
        self._assembly = assembly
        _, self._constructor, self._value = assembly.metadata["CustomAttribute"].row(row)

    @cached_property
    def name(self) -> str:
        """The full name of the attribute's type."""
        return attribute_name(self._assembly, self._constructor)

    @property
    def arguments(self) -> tuple[Any, ...]:
        """The constructor's arguments."""
        return self._decoded[0]

    @property
    def named(self) -> dict[str, Any]:
        """The fields and properties that are set by name."""
        return self._decoded[1]

    @cached_property
    def _decoded(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        metadata = self._assembly.metadata
        table, row = _constructor(self._assembly, self._constructor)
        _, parameters = self._assembly.signatures.method(metadata[table].cell(row, "Signature"))
        if not self._value and not parameters:
            return (), {}
        # The size of another assembly's enum is not recorded here: the right one uses up the blob exactly.
        errors = []
        for foreign_enum in (ElementType.I4, ElementType.U1, ElementType.I8, ElementType.I2):
            reader = metadata.blob(self._value, f"the arguments of {self.name}")
            try:
                return _Arguments(self._assembly, reader, foreign_enum).read(parameters)
            except SymbolError as error:
                errors.append(error)
        raise errors[0]


def attributes_of(assembly: Assembly, table: str, row: int) -> tuple[Attribute, ...]:
    """The attributes on a row of a table."""
    rows = assembly.metadata["CustomAttribute"].rows_with("Parent", HAS_ATTRIBUTE.encode(table, row))
    return tuple(Attribute(assembly, found) for found in rows)


def attribute_name(assembly: Assembly, constructor: int) -> str:
    """The full name of the type that owns an attribute's constructor."""
    table, row = _constructor(assembly, constructor)
    if table == "MethodDef":
        return assembly.method(token_of(table, row)).declaring_type.full_name
    owner = assembly.signatures.in_row(*MEMBER_REF_PARENT.decode(assembly.metadata[table].cell(row, "Class")))
    if isinstance(owner, GenericSig):
        owner = owner.definition
    if not isinstance(owner, NamedSig):
        raise assembly.metadata[table].error(row, "an attribute's type is not a class")
    return owner.full_name


def _constructor(assembly: Assembly, coded: int) -> tuple[str, int]:
    table, row = ATTRIBUTE_TYPE.decode(coded)
    if table == "-":
        raise assembly.metadata["MemberRef"].error(row, "an attribute's constructor is not a method")
    return table, row


class _Arguments:
    def __init__(self, assembly: Assembly, reader: Reader, foreign_enum: ElementType):
        self._assembly, self._reader, self._foreign_enum = assembly, reader, foreign_enum

    def read(self, parameters: tuple[TypeSig, ...]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        reader = self._reader
        if reader.number("H") != 1:
            raise reader.error("the prolog is missing")
        arguments = tuple(self._value(parameter, 0) for parameter in parameters)
        named = dict(reader.repeat(reader.number("H"), self._named))
        if reader.remaining:
            raise reader.error("bytes are left over")
        return arguments, named

    def _named(self) -> tuple[str, object]:
        self._reader.byte()  # Field or property.
        kind = self._tagged_type()
        return self._string() or "", self._value(kind, 0)

    def _string(self) -> str | None:
        if self._reader.peek() == _NULL_STRING:
            self._reader.byte()
            return None
        return self._reader.text(self._reader.compressed())

    def _tagged_type(self, in_array: bool = False) -> TypeSig:
        code = self._reader.byte()
        if code == ElementType.SZARRAY and not in_array:
            return ArraySig(self._tagged_type(in_array=True), 0)
        if code == _ENUM:
            name, _, assembly = (self._string() or "").partition(",")
            is_ours = assembly.partition(",")[0].strip() in ("", self._assembly.name)
            return self._underlying(name if is_ours else None)
        code = {_SYSTEM_TYPE: ElementType.STRING, _BOXED: ElementType.OBJECT}.get(code, code)
        if code not in PRIMITIVES:
            raise self._reader.error(f"no argument has type {code:#x}")
        return PRIMITIVES[code]

    def _underlying(self, enum_name: str | None) -> TypeSig:
        """The integer type of an enum, given its full name if this assembly may define it."""
        if enum_name is not None:
            outer, *inner = enum_name.split("+")
            namespace, _, name = outer.rpartition(".")
            found = self._assembly.find_nested(namespace, name, inner)
            for field in found.fields if found else ():
                if not field.is_static:
                    return field.type
        return PRIMITIVES[self._foreign_enum]

    def _value(self, kind: TypeSig, depth: int) -> object:
        reader = self._reader
        if depth > MAX_DEPTH:
            raise reader.error("arguments nest too deeply")
        match kind:
            case PrimitiveSig(ElementType.STRING) | NamedSig(namespace="System", path=("Type",)):
                return self._string()
            case PrimitiveSig(ElementType.OBJECT):
                return self._value(self._tagged_type(), depth + 1)
            case PrimitiveSig(code):
                return read_constant(reader, code)
            case NamedSig(scope):
                return self._value(self._underlying(None if scope else kind.full_name), depth + 1)
            case ArraySig(element):
                count = reader.number("i")
                return None if count == -1 else reader.repeat(count, lambda: self._value(element, depth + 1))
        raise reader.error("an argument has a type that attributes cannot take")
