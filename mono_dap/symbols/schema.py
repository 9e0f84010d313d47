"""The metadata tables of ECMA-335 II.22 and of the Portable PDB specification."""

from typing import Any

from construct import IfThenElse, Int8ul, Int16ul, Int32ul, Struct
from msgspec import Struct as Record


class Sizes(Record, frozen=True):
    """What decides the width of an index: the heap flags, and the bits that big tables' row numbers need."""

    heap_flags: int
    row_bits: frozenset[tuple[str, int]]

    @classmethod
    def of(cls, heap_flags: int, rows: dict[str, int]) -> Sizes:
        # No tag takes more than five bits of sixteen, so all small assemblies share their layouts.
        return cls(heap_flags, frozenset((name, n.bit_length()) for name, n in rows.items() if n >> 11))


class Coded:
    """An index into one of several tables, which its lowest bits choose."""

    def __init__(self, tables: str):
        self.tables = tables.split()
        self.bits = (len(self.tables) - 1).bit_length()
        self.field = IfThenElse(self._is_wide, Int32ul, Int16ul)

    def _is_wide(self, sizes: Any) -> bool:
        return any(table in self.tables and bits + self.bits > 16 for table, bits in sizes.row_bits)

    def encode(self, table: str, row: int) -> int:
        return row << self.bits | self.tables.index(table)

    def decode(self, value: int) -> tuple[str, int]:
        """The table ("-" for a tag that names none) and the row."""
        tag = value & ((1 << self.bits) - 1)
        return self.tables[tag] if tag < len(self.tables) else "-", value >> self.bits


def _index(tables: str) -> Any:
    return Coded(tables).field


def _heap(flag: int) -> Any:
    return IfThenElse(lambda sizes: bool(sizes.heap_flags & flag), Int32ul, Int16ul)


_ATTRIBUTE_OWNERS = (
    "MethodDef Field TypeRef TypeDef Param InterfaceImpl MemberRef Module DeclSecurity Property Event "
    "StandAloneSig ModuleRef TypeSpec Assembly AssemblyRef File ExportedType ManifestResource "
    "GenericParam GenericParamConstraint MethodSpec"
)
TYPE_DEF_OR_REF = Coded("TypeDef TypeRef TypeSpec")
HAS_CONSTANT = Coded("Field Param Property")
HAS_ATTRIBUTE = Coded(_ATTRIBUTE_OWNERS)
HAS_DEBUG_INFORMATION = Coded(
    _ATTRIBUTE_OWNERS + " Document LocalScope LocalVariable LocalConstant ImportScope"
)
MEMBER_REF_PARENT = Coded("TypeDef TypeRef ModuleRef MethodDef TypeSpec")
HAS_SEMANTICS = Coded("Event Property")
METHOD_DEF_OR_REF = Coded("MethodDef MemberRef")
MEMBER_FORWARDED = Coded("Field MethodDef")
IMPLEMENTATION = Coded("File AssemblyRef ExportedType")
ATTRIBUTE_TYPE = Coded("- - MethodDef MemberRef -")
RESOLUTION_SCOPE = Coded("Module ModuleRef AssemblyRef TypeRef")
TYPE_OR_METHOD_DEF = Coded("TypeDef MethodDef")

_U8, _U16, _U32 = Int8ul, Int16ul, Int32ul
_STRING, _GUID, _BLOB = _heap(1), _heap(2), _heap(4)
_TYPE, _TYPE_DEF, _METHOD_DEF = TYPE_DEF_OR_REF.field, _index("TypeDef"), _index("MethodDef")
_FIELD, _METHOD = _index("Field"), METHOD_DEF_OR_REF.field
_VERSION: dict[str, Any] = {"Major": _U16, "Minor": _U16, "Build": _U16, "Revision": _U16}
_IDENTITY: dict[str, Any] = {**_VERSION, "Flags": _U32, "Key": _BLOB, "Name": _STRING, "Culture": _STRING}
_OS: dict[str, Any] = {"Platform": _U32, "Major": _U32, "Minor": _U32}

# fmt: off
TABLES: dict[int, tuple[str, Any]] = {
    0x00: ("Module", Struct(Generation=_U16, Name=_STRING, Mvid=_GUID, EncId=_GUID, EncBaseId=_GUID)),
    0x01: ("TypeRef", Struct(Scope=RESOLUTION_SCOPE.field, Name=_STRING, Namespace=_STRING)),
    0x02: ("TypeDef", Struct(
        Flags=_U32, Name=_STRING, Namespace=_STRING, Extends=_TYPE,
        FieldList=_FIELD, MethodList=_METHOD_DEF)),
    0x04: ("Field", Struct(Flags=_U16, Name=_STRING, Signature=_BLOB)),
    0x06: ("MethodDef", Struct(
        RVA=_U32, ImplFlags=_U16, Flags=_U16, Name=_STRING, Signature=_BLOB, ParamList=_index("Param"))),
    0x08: ("Param", Struct(Flags=_U16, Sequence=_U16, Name=_STRING)),
    0x09: ("InterfaceImpl", Struct(Class=_TYPE_DEF, Interface=_TYPE)),
    0x0A: ("MemberRef", Struct(Class=MEMBER_REF_PARENT.field, Name=_STRING, Signature=_BLOB)),
    0x0B: ("Constant", Struct(Type=_U8, Padding=_U8, Parent=HAS_CONSTANT.field, Value=_BLOB)),
    0x0C: ("CustomAttribute", Struct(Parent=HAS_ATTRIBUTE.field, Type=ATTRIBUTE_TYPE.field, Value=_BLOB)),
    0x0D: ("FieldMarshal", Struct(Parent=_index("Field Param"), NativeType=_BLOB)),
    0x0E: ("DeclSecurity", Struct(Action=_U16, Parent=_index("TypeDef MethodDef Assembly"), Set=_BLOB)),
    0x0F: ("ClassLayout", Struct(PackingSize=_U16, ClassSize=_U32, Parent=_TYPE_DEF)),
    0x10: ("FieldLayout", Struct(Offset=_U32, Field=_FIELD)),
    0x11: ("StandAloneSig", Struct(Signature=_BLOB)),
    0x12: ("EventMap", Struct(Parent=_TYPE_DEF, EventList=_index("Event"))),
    0x14: ("Event", Struct(Flags=_U16, Name=_STRING, Type=_TYPE)),
    0x15: ("PropertyMap", Struct(Parent=_TYPE_DEF, PropertyList=_index("Property"))),
    0x17: ("Property", Struct(Flags=_U16, Name=_STRING, Signature=_BLOB)),
    0x18: ("MethodSemantics", Struct(Semantics=_U16, Method=_METHOD_DEF, Association=HAS_SEMANTICS.field)),
    0x19: ("MethodImpl", Struct(Class=_TYPE_DEF, Body=_METHOD, Declaration=_METHOD)),
    0x1A: ("ModuleRef", Struct(Name=_STRING)),
    0x1B: ("TypeSpec", Struct(Signature=_BLOB)),
    0x1C: ("ImplMap", Struct(
        Flags=_U16, Member=MEMBER_FORWARDED.field, ImportName=_STRING, ImportScope=_index("ModuleRef"))),
    0x1D: ("FieldRVA", Struct(RVA=_U32, Field=_FIELD)),
    0x1E: ("EncLog", Struct(Token=_U32, FuncCode=_U32)),
    0x1F: ("EncMap", Struct(Token=_U32)),
    0x20: ("Assembly", Struct(HashAlgId=_U32, **_IDENTITY)),
    0x21: ("AssemblyProcessor", Struct(Processor=_U32)),
    0x22: ("AssemblyOS", Struct(**_OS)),
    0x23: ("AssemblyRef", Struct(**_IDENTITY, HashValue=_BLOB)),
    0x24: ("AssemblyRefProcessor", Struct(Processor=_U32, AssemblyRef=_index("AssemblyRef"))),
    0x25: ("AssemblyRefOS", Struct(**_OS, AssemblyRef=_index("AssemblyRef"))),
    0x26: ("File", Struct(Flags=_U32, Name=_STRING, HashValue=_BLOB)),
    0x27: ("ExportedType", Struct(
        Flags=_U32, TypeDefId=_U32, Name=_STRING, Namespace=_STRING, Implementation=IMPLEMENTATION.field)),
    0x28: ("ManifestResource", Struct(
        Offset=_U32, Flags=_U32, Name=_STRING, Implementation=IMPLEMENTATION.field)),
    0x29: ("NestedClass", Struct(Nested=_TYPE_DEF, Enclosing=_TYPE_DEF)),
    0x2A: ("GenericParam", Struct(Number=_U16, Flags=_U16, Owner=TYPE_OR_METHOD_DEF.field, Name=_STRING)),
    0x2B: ("MethodSpec", Struct(Method=_METHOD, Instantiation=_BLOB)),
    0x2C: ("GenericParamConstraint", Struct(Owner=_index("GenericParam"), Constraint=_TYPE)),
    0x30: ("Document", Struct(Name=_BLOB, HashAlgorithm=_GUID, Hash=_BLOB, Language=_GUID)),
    0x31: ("MethodDebugInformation", Struct(Document=_index("Document"), SequencePoints=_BLOB)),
    0x32: ("LocalScope", Struct(
        Method=_METHOD_DEF, ImportScope=_index("ImportScope"), VariableList=_index("LocalVariable"),
        ConstantList=_index("LocalConstant"), StartOffset=_U32, Length=_U32)),
    0x33: ("LocalVariable", Struct(Attributes=_U16, Index=_U16, Name=_STRING)),
    0x34: ("LocalConstant", Struct(Name=_STRING, Signature=_BLOB)),
    0x35: ("ImportScope", Struct(Parent=_index("ImportScope"), Imports=_BLOB)),
    0x36: ("StateMachineMethod", Struct(MoveNextMethod=_METHOD_DEF, KickoffMethod=_METHOD_DEF)),
    0x37: ("CustomDebugInformation", Struct(Parent=HAS_DEBUG_INFORMATION.field, Kind=_GUID, Value=_BLOB)),
}
# fmt: on

NUMBERS = {name: number for number, (name, _) in TABLES.items()}


def token_of(table: str, row: int) -> int:
    """The metadata token of a row."""
    return NUMBERS[table] << 24 | row
