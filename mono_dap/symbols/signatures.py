"""Types as metadata spells them (ECMA-335 II.23.2), and the decoder of signature blobs."""

from enum import IntEnum

from msgspec import Struct

from mono_dap.symbols.binary import MAX_DEPTH, Reader
from mono_dap.symbols.metadata import Metadata
from mono_dap.symbols.schema import RESOLUTION_SCOPE, TYPE_DEF_OR_REF


class ElementType(IntEnum):
    """The type codes of ECMA-335 II.23.1.16."""

    END = 0x00
    VOID = 0x01
    BOOLEAN = 0x02
    CHAR = 0x03
    I1 = 0x04
    U1 = 0x05
    I2 = 0x06
    U2 = 0x07
    I4 = 0x08
    U4 = 0x09
    I8 = 0x0A
    U8 = 0x0B
    R4 = 0x0C
    R8 = 0x0D
    STRING = 0x0E
    PTR = 0x0F
    BYREF = 0x10
    VALUETYPE = 0x11
    CLASS = 0x12
    VAR = 0x13
    ARRAY = 0x14
    GENERICINST = 0x15
    TYPEDBYREF = 0x16
    I = 0x18  # noqa: E741
    U = 0x19
    FNPTR = 0x1B
    OBJECT = 0x1C
    SZARRAY = 0x1D
    MVAR = 0x1E
    CMOD_REQD = 0x1F
    CMOD_OPT = 0x20
    SENTINEL = 0x41
    PINNED = 0x45


PRIMITIVE_NAMES = {
    ElementType.VOID: "Void",
    ElementType.BOOLEAN: "Boolean",
    ElementType.CHAR: "Char",
    ElementType.I1: "SByte",
    ElementType.U1: "Byte",
    ElementType.I2: "Int16",
    ElementType.U2: "UInt16",
    ElementType.I4: "Int32",
    ElementType.U4: "UInt32",
    ElementType.I8: "Int64",
    ElementType.U8: "UInt64",
    ElementType.R4: "Single",
    ElementType.R8: "Double",
    ElementType.STRING: "String",
    ElementType.TYPEDBYREF: "TypedReference",
    ElementType.I: "IntPtr",
    ElementType.U: "UIntPtr",
    ElementType.OBJECT: "Object",
}


class PrimitiveSig(Struct, frozen=True):
    """A type that has a code of its own, string, object and void among them."""

    code: ElementType


class NamedSig(Struct, frozen=True):
    """A type by name: `scope` is its assembly (None for this one), `path` runs outermost to innermost.

    Only signatures say what is a value type: in a base, interface or catch type the flag is False.
    """

    scope: str | None
    namespace: str
    path: tuple[str, ...]
    is_value_type: bool

    @property
    def full_name(self) -> str:
        """The name as reflection spells it, such as "Ns.Outer+Inner`1"."""
        return (f"{self.namespace}." if self.namespace else "") + "+".join(self.path)


class GenericSig(Struct, frozen=True):
    """An instantiation of a generic type."""

    definition: NamedSig
    arguments: tuple[TypeSig, ...]


class ArraySig(Struct, frozen=True):
    """An array; rank 0 is a vector, `T[]`."""

    element: TypeSig
    rank: int


class PointerSig(Struct, frozen=True):
    """`T*`."""

    element: TypeSig


class ByRefSig(Struct, frozen=True):
    """`ref T`."""

    element: TypeSig


class TypeParameterSig(Struct, frozen=True):
    """A generic parameter of the method or of its type."""

    index: int
    of_method: bool


class FunctionPointerSig(Struct, frozen=True):
    """A pointer to a function of any signature."""


TypeSig = (
    PrimitiveSig
    | NamedSig
    | GenericSig
    | ArraySig
    | PointerSig
    | ByRefSig
    | TypeParameterSig
    | FunctionPointerSig
)

_E = ElementType
PRIMITIVES: dict[int, PrimitiveSig] = {
    code: PrimitiveSig(code)
    for code in _E
    if _E.VOID <= code <= _E.STRING or code in (_E.TYPEDBYREF, _E.I, _E.U, _E.OBJECT)
}
_STRUCT_CODES = dict(zip(range(_E.BOOLEAN, _E.STRING), "?HbBhHiIqQfd", strict=True))
_GENERIC_CONVENTION = 0x10
_MAX_RANK = 32


def read_constant(reader: Reader, code: int) -> object:
    """A value of a primitive type. A char is a str, and a string takes up the rest, as UTF-16."""
    if code == _E.STRING:
        return reader.take(reader.remaining & ~1).decode("utf-16-le", "surrogatepass")
    if code not in _STRUCT_CODES:
        raise reader.error(f"no constant has type {code:#x}")
    value = reader.number(_STRUCT_CODES[code])
    return chr(value) if code == _E.CHAR else value


def skip_modifiers(reader: Reader) -> int:
    """The next type code that is not a custom modifier, `pinned` or the vararg sentinel."""
    while (code := reader.byte()) in (_E.CMOD_REQD, _E.CMOD_OPT, _E.PINNED, _E.SENTINEL):
        if code in (_E.CMOD_REQD, _E.CMOD_OPT):
            reader.compressed()
    return code


class Signatures:
    """Decodes the signatures of one assembly."""

    def __init__(self, metadata: Metadata):
        self._metadata = metadata
        self._named: dict[tuple[str, int, bool], NamedSig] = {}

    def field(self, blob: int) -> TypeSig:
        reader = self._metadata.blob(blob, "a field signature")
        reader.byte()
        return self._type(reader, 0)

    def method(self, blob: int) -> tuple[TypeSig, tuple[TypeSig, ...]]:
        """The result and parameter types of a method or property."""
        return self._method(self._metadata.blob(blob, "a method signature"), 0)

    def locals(self, row: int) -> tuple[TypeSig, ...]:
        return self.type_list(self._metadata["StandAloneSig"].cell(row, "Signature"))

    def type_list(self, blob: int) -> tuple[TypeSig, ...]:
        """The types of a method's locals, or the arguments of a generic method."""
        reader = self._metadata.blob(blob, "a list of types")
        reader.byte()
        return self._types(reader, reader.compressed(), 0)

    def coded(self, value: int, is_value_type: bool = False) -> TypeSig:
        """The type that a TypeDefOrRef index names."""
        return self.in_row(*TYPE_DEF_OR_REF.decode(value), is_value_type)

    def in_row(self, table: str, row: int, is_value_type: bool = False) -> TypeSig:
        """The type in a row of TypeDef, TypeRef or TypeSpec."""
        if table == "TypeSpec":
            blob = self._metadata[table].cell(row, "Signature")
            return self._type(self._metadata.blob(blob, "a type signature"), 0)
        return self.named(table, row, is_value_type)

    def named(self, table: str, row: int, is_value_type: bool = False) -> NamedSig:
        """The type in a row of TypeDef or TypeRef."""
        key = table, row, is_value_type
        if key not in self._named:
            self._named[key] = self._read_name(table, row, is_value_type)
        return self._named[key]

    def enclosing_row(self, row: int) -> int:
        """The TypeDef row around a nested type's row, or 0."""
        nesting = self._metadata["NestedClass"]
        return next((nesting.cell(found, "Enclosing") for found in nesting.rows_with("Nested", row)), 0)

    def assembly_name(self, row: int) -> str:
        """The simple name in a row of AssemblyRef."""
        return self._metadata.string(self._metadata["AssemblyRef"].cell(row, "Name"))

    def _read_name(self, table: str, row: int, is_value_type: bool) -> NamedSig:
        metadata = self._metadata
        if table not in ("TypeDef", "TypeRef"):
            raise metadata["TypeRef"].error(row, "a type's name is sought in a table that has none")
        rows, path = metadata[table], []
        for _ in range(MAX_DEPTH):
            path.append(metadata.string(rows.cell(row, "Name")))
            if table == "TypeDef":
                outer_table, outer = table, self.enclosing_row(row)
            else:
                outer_table, outer = RESOLUTION_SCOPE.decode(rows.cell(row, "Scope"))
            if outer_table != table or not outer:
                scope = self.assembly_name(outer) if outer_table == "AssemblyRef" else None
                namespace = metadata.string(rows.cell(row, "Namespace"))
                return NamedSig(scope, namespace, tuple(reversed(path)), is_value_type)
            row = outer
        raise rows.error(row, "types nest too deeply")

    def _method(self, reader: Reader, depth: int) -> tuple[TypeSig, tuple[TypeSig, ...]]:
        if reader.byte() & _GENERIC_CONVENTION:
            reader.compressed()
        types = self._types(reader, reader.compressed() + 1, depth)
        return types[0], types[1:]

    def _types(self, reader: Reader, count: int, depth: int) -> tuple[TypeSig, ...]:
        return reader.repeat(count, lambda: self._type(reader, depth))

    def _type(self, reader: Reader, depth: int) -> TypeSig:
        code, depth = skip_modifiers(reader), depth + 1
        if code in PRIMITIVES:
            return PRIMITIVES[code]
        if depth > MAX_DEPTH:
            raise reader.error("types nest too deeply")
        match code:
            case _E.CLASS | _E.VALUETYPE:
                return self.named(*TYPE_DEF_OR_REF.decode(reader.compressed()), code == _E.VALUETYPE)
            case _E.GENERICINST:
                definition = self._type(reader, depth)
                if isinstance(definition, NamedSig):
                    return GenericSig(definition, self._types(reader, reader.compressed(), depth))
            case _E.SZARRAY:
                return ArraySig(self._type(reader, depth), 0)
            case _E.ARRAY:
                element, rank = self._type(reader, depth), reader.compressed()
                for _sizes_then_bounds in range(2):
                    reader.repeat(reader.compressed(), reader.compressed)
                if 1 <= rank <= _MAX_RANK:
                    return ArraySig(element, rank)
            case _E.PTR:
                return PointerSig(self._type(reader, depth))
            case _E.BYREF:
                return ByRefSig(self._type(reader, depth))
            case _E.VAR | _E.MVAR:
                return TypeParameterSig(reader.compressed(), code == _E.MVAR)
            case _E.FNPTR:
                self._method(reader, depth)
                return FunctionPointerSig()
        raise reader.error(f"a type with code {code:#x} is malformed")
