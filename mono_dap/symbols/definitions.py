"""The types and members that an assembly defines: one object for each token, decoded on first use."""

from collections.abc import Iterable
from functools import cached_property
from typing import ClassVar

from msgspec import Struct

from mono_dap.symbols.attributes import Attribute, attributes_of
from mono_dap.symbols.body import MethodBody, read_body
from mono_dap.symbols.schema import (
    HAS_CONSTANT,
    HAS_SEMANTICS,
    MEMBER_FORWARDED,
    TYPE_OR_METHOD_DEF,
    token_of,
)
from mono_dap.symbols.signatures import ElementType, TypeSig, read_constant
lazy from mono_dap.symbols.assembly import Assembly

_ACCESS_MASK, _PUBLIC, _STATIC = 0x7, 0x6, 0x10
_PUBLIC_TYPE, _INTERFACE = 0x1, 0x20
_LITERAL = 0x40
_VIRTUAL, _NEW_SLOT, _ABSTRACT, _SPECIAL_NAME, _PINVOKE = 0x40, 0x100, 0x400, 0x800, 0x2000
_CODE_TYPE_MASK = 0x3
_OUT, _OPTIONAL, _HAS_DEFAULT = 0x2, 0x10, 0x1000
_SETTER, _GETTER = 0x1, 0x2


class Parameter(Struct, frozen=True):
    """A method's parameter; `this` is not one. The name is "" where the compiler gave none."""

    name: str
    type: TypeSig
    is_out: bool = False
    is_optional: bool = False
    has_default: bool = False
    default: object = None
    attributes: tuple[Attribute, ...] = ()


class Definition:
    """A named row of a metadata table."""

    table: ClassVar[str]

    def __init__(self, assembly: Assembly, row: int):
        self.assembly, self._row = assembly, row
        self._metadata = assembly.metadata
        self.token = token_of(self.table, row)
        self.flags = self._cell("Flags")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.token:#010x}>"

    @cached_property
    def name(self) -> str:
        return self._metadata.string(self._cell("Name"))

    @cached_property
    def attributes(self) -> tuple[Attribute, ...]:
        return attributes_of(self.assembly, self.table, self._row)

    def _cell(self, column: str) -> int:
        return self._metadata[self.table].cell(self._row, column)

    def _run(self, column: str, target: str) -> range:
        return self._metadata[self.table].run(self._row, column, self._metadata[target])

    def _type(self, row: int) -> TypeDef:
        return self.assembly.type(token_of("TypeDef", row))

    def _generic_parameters(self) -> tuple[str, ...]:
        table = self._metadata["GenericParam"]
        rows = table.rows_with("Owner", TYPE_OR_METHOD_DEF.encode(self.table, self._row))
        return tuple(self._metadata.string(table.cell(row, "Name")) for row in rows)

    def _constant(self, table: str, row: int) -> object:
        constants = self._metadata["Constant"]
        for found in constants.rows_with("Parent", HAS_CONSTANT.encode(table, row)):
            code, _, _, blob = constants.row(found)
            if code != ElementType.CLASS:
                return read_constant(self._metadata.blob(blob, "a constant"), code)
        return None


class TypeDef(Definition):
    """A class, struct, interface, enum or delegate."""

    table = "TypeDef"

    @cached_property
    def namespace(self) -> str:
        """The namespace; that of a nested type is the one of the outermost type around it."""
        return self.assembly.signatures.named(self.table, self._row).namespace

    @cached_property
    def full_name(self) -> str:
        """The name as reflection spells it, such as "Ns.Outer+Inner`1"."""
        return self.assembly.signatures.named(self.table, self._row).full_name

    @cached_property
    def enclosing(self) -> TypeDef | None:
        self.assembly.signatures.named(self.table, self._row)  # Refuses a cycle, which callers would follow.
        row = self.assembly.signatures.enclosing_row(self._row)
        return self._type(row) if row else None

    @cached_property
    def nested(self) -> tuple[TypeDef, ...]:
        return tuple(map(self._type, self.assembly.nested_rows.get(self._row, ())))

    def descendant(self, names: Iterable[str]) -> TypeDef | None:
        """The type that a path of nested types' names leads to."""
        found: TypeDef | None = self
        for name in names:
            found = found and next((each for each in found.nested if each.name == name), None)
        return found

    @property
    def is_public(self) -> bool:
        """Whether it is a top-level type that other assemblies can see."""
        return self.flags & _ACCESS_MASK == _PUBLIC_TYPE

    @property
    def is_interface(self) -> bool:
        return bool(self.flags & _INTERFACE)

    @cached_property
    def base(self) -> TypeSig | None:
        extends = self._cell("Extends")
        return self.assembly.signatures.coded(extends) if extends else None

    @cached_property
    def interfaces(self) -> tuple[TypeSig, ...]:
        table = self._metadata["InterfaceImpl"]
        rows = table.rows_with("Class", self._row)
        return tuple(self.assembly.signatures.coded(table.cell(row, "Interface")) for row in rows)

    @cached_property
    def generic_parameters(self) -> tuple[str, ...]:
        """Their names; a nested type repeats those of the types around it."""
        return self._generic_parameters()

    @cached_property
    def fields(self) -> tuple[FieldDef, ...]:
        return tuple(self.assembly.field(token_of("Field", row)) for row in self._run("FieldList", "Field"))

    @cached_property
    def methods(self) -> tuple[MethodDef, ...]:
        rows = self._run("MethodList", "MethodDef")
        return tuple(self.assembly.method(token_of("MethodDef", row)) for row in rows)

    @cached_property
    def properties(self) -> tuple[PropertyDef, ...]:
        map_row = self.assembly.property_map_rows.get(self._row)
        if map_row is None:
            return ()
        rows = self._metadata["PropertyMap"].run(map_row, "PropertyList", self._metadata["Property"])
        return tuple(PropertyDef(self, row) for row in rows)


class Member(Definition):
    """A field or a method."""

    _list_column: ClassVar[str]

    @cached_property
    def declaring_type(self) -> TypeDef:
        return self._type(self._metadata["TypeDef"].last_row_up_to(self._list_column, self._row))

    @property
    def is_static(self) -> bool:
        return bool(self.flags & _STATIC)

    @property
    def is_public(self) -> bool:
        return self.flags & _ACCESS_MASK == _PUBLIC


class FieldDef(Member):
    """A field, which may be a constant or an enum's member."""

    table, _list_column = "Field", "FieldList"

    @cached_property
    def type(self) -> TypeSig:
        return self.assembly.signatures.field(self._cell("Signature"))

    @property
    def is_literal(self) -> bool:
        return bool(self.flags & _LITERAL)

    @cached_property
    def constant(self) -> object:
        """A literal's value: a bool, int, float, str (for a char too) or None."""
        return self._constant(self.table, self._row)


class MethodDef(Member):
    """A method, constructor or accessor."""

    table, _list_column = "MethodDef", "MethodList"

    @property
    def is_virtual(self) -> bool:
        return bool(self.flags & _VIRTUAL)

    @property
    def is_new_slot(self) -> bool:
        return bool(self.flags & _NEW_SLOT)

    @property
    def is_abstract(self) -> bool:
        return bool(self.flags & _ABSTRACT)

    @property
    def is_special_name(self) -> bool:
        """Whether it is an accessor, an operator or a constructor."""
        return bool(self.flags & _SPECIAL_NAME)

    @property
    def is_pinvoke(self) -> bool:
        return bool(self.flags & _PINVOKE)

    @cached_property
    def pinvoke_entry(self) -> str | None:
        """The name of the native function that a P/Invoke calls."""
        table = self._metadata["ImplMap"]
        for row in table.rows_with("Member", MEMBER_FORWARDED.encode(self.table, self._row)):
            return self._metadata.string(table.cell(row, "ImportName")) or self.name
        return None

    @cached_property
    def generic_parameters(self) -> tuple[str, ...]:
        return self._generic_parameters()

    @cached_property
    def _signature(self) -> tuple[TypeSig, tuple[TypeSig, ...]]:
        return self.assembly.signatures.method(self._cell("Signature"))

    @property
    def return_type(self) -> TypeSig:
        return self._signature[0]

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        table = self._metadata["Param"]
        rows = {table.cell(row, "Sequence"): row for row in self._run("ParamList", "Param")}
        return tuple(self._parameter(rows.get(n), type_) for n, type_ in enumerate(self._signature[1], 1))

    def _parameter(self, row: int | None, type_: TypeSig) -> Parameter:
        if row is None:
            return Parameter("", type_)
        flags, _, name = self._metadata["Param"].row(row)
        return Parameter(
            self._metadata.string(name),
            type_,
            is_out=bool(flags & _OUT),
            is_optional=bool(flags & _OPTIONAL),
            has_default=bool(flags & _HAS_DEFAULT),
            default=self._constant("Param", row) if flags & _HAS_DEFAULT else None,
            attributes=attributes_of(self.assembly, "Param", row),
        )

    @cached_property
    def body(self) -> MethodBody | None:
        """The IL, unless the method is abstract, native or provided by the runtime."""
        rva = self._cell("RVA")
        if not rva or self._cell("ImplFlags") & _CODE_TYPE_MASK:
            return None
        reader = self.assembly.image.at(rva, f"the body of method {self.token:#010x}")
        return read_body(reader, self.assembly.signatures)


class PropertyDef(Definition):
    """A property, or an indexer if it has `parameter_types`."""

    table = "Property"

    def __init__(self, declaring_type: TypeDef, row: int):
        super().__init__(declaring_type.assembly, row)
        self.declaring_type = declaring_type

    @cached_property
    def _signature(self) -> tuple[TypeSig, tuple[TypeSig, ...]]:
        return self.assembly.signatures.method(self._cell("Signature"))

    @property
    def type(self) -> TypeSig:
        return self._signature[0]

    @property
    def parameter_types(self) -> tuple[TypeSig, ...]:
        return self._signature[1]

    @cached_property
    def getter(self) -> MethodDef | None:
        return self._accessor(_GETTER)

    @cached_property
    def setter(self) -> MethodDef | None:
        return self._accessor(_SETTER)

    def _accessor(self, wanted: int) -> MethodDef | None:
        table = self._metadata["MethodSemantics"]
        for row in table.rows_with("Association", HAS_SEMANTICS.encode(self.table, self._row)):
            semantics, method, _ = table.row(row)
            if semantics & wanted:
                return self.assembly.method(token_of("MethodDef", method))
        return None
