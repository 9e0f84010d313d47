"""Method bodies: IL, local types and exception clauses (ECMA-335 II.25.4)."""

from collections.abc import Iterator
from enum import IntEnum

import msgspec
from construct import Int8ul, Int16ul, Int32ul, Struct

from mono_dap.symbols.binary import Reader
from mono_dap.symbols.schema import TABLES
from mono_dap.symbols.signatures import Signatures, TypeSig

_FAT_HEADER = Struct(Flags=Int16ul, MaxStack=Int16ul, CodeSize=Int32ul, LocalVarSigTok=Int32ul)
_SECTION = Struct(Kind=Int8ul, SizeLow=Int8ul, SizeHigh=Int16ul)
_SMALL_CLAUSE = Struct(
    Flags=Int16ul, Try=Int16ul, TryLength=Int8ul, Handler=Int16ul, HandlerLength=Int8ul, Extra=Int32ul
)
_FAT_CLAUSE = Struct(
    Flags=Int32ul, Try=Int32ul, TryLength=Int32ul, Handler=Int32ul, HandlerLength=Int32ul, Extra=Int32ul
)
_TINY, _HAS_SECTIONS = 0x2, 0x8
_EXCEPTION_TABLE, _FAT_SECTION, _MORE_SECTIONS = 0x1, 0x40, 0x80


class ClauseKind(IntEnum):
    """What an exception clause does."""

    CATCH = 0
    FILTER = 1
    FINALLY = 2
    FAULT = 4


class ExceptionClause(msgspec.Struct, frozen=True):
    """A protected range of IL and its handler. Ranges exclude their ends."""

    kind: ClauseKind
    try_start: int
    try_end: int
    handler_start: int
    handler_end: int
    filter_offset: int | None
    catch_type: TypeSig | None


class MethodBody(msgspec.Struct, frozen=True):
    """The code of a method. `local_types` is indexed by slot."""

    il: bytes
    local_types: tuple[TypeSig, ...]
    clauses: tuple[ExceptionClause, ...]


def read_body(reader: Reader, signatures: Signatures) -> MethodBody:
    """The body that starts at the cursor."""
    if reader.peek() & 3 == _TINY:
        return MethodBody(reader.take(reader.byte() >> 2), (), ())
    header = reader.parse(_FAT_HEADER)
    reader.take((header.Flags >> 12) * 4 - _FAT_HEADER.sizeof())
    il = reader.take(header.CodeSize)
    local_types = signatures.locals(header.LocalVarSigTok & 0xFFFFFF) if header.LocalVarSigTok else ()
    clauses = tuple(_clauses(reader, signatures)) if header.Flags & _HAS_SECTIONS else ()
    return MethodBody(il, local_types, clauses)


def _clauses(reader: Reader, signatures: Signatures) -> Iterator[ExceptionClause]:
    while True:
        reader.take(-reader.position % 4)
        section = reader.parse(_SECTION)
        is_fat = section.Kind & _FAT_SECTION
        layout = _FAT_CLAUSE if is_fat else _SMALL_CLAUSE
        size = section.SizeLow | (section.SizeHigh << 8 if is_fat else 0)
        if section.Kind & _EXCEPTION_TABLE:
            # Some compilers leave the header out of the size; rounding down suits both.
            for _ in range(size // layout.sizeof()):
                yield _clause(reader, layout, signatures)
        else:
            reader.take(size - _SECTION.sizeof())
        if not section.Kind & _MORE_SECTIONS:
            return


def _clause(reader: Reader, layout: Struct, signatures: Signatures) -> ExceptionClause:
    clause = reader.parse(layout)
    if clause.Flags not in tuple(ClauseKind):
        raise reader.error("an exception clause has an unknown kind")
    kind = ClauseKind(clause.Flags)
    table, _ = TABLES.get(clause.Extra >> 24, ("-", None))
    return ExceptionClause(
        kind,
        clause.Try,
        clause.Try + clause.TryLength,
        clause.Handler,
        clause.Handler + clause.HandlerLength,
        clause.Extra if kind is ClauseKind.FILTER else None,
        signatures.in_row(table, clause.Extra & 0xFFFFFF) if kind is ClauseKind.CATCH else None,
    )
