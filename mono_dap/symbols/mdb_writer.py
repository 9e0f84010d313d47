"""Writes MDB 50.0, for runtimes that read no Portable PDB."""

import struct
import uuid
from collections.abc import Iterable, Sequence

from mono_dap.symbols import mdb
from mono_dap.symbols.binary import SymbolError
from mono_dap.symbols.interface import HIDDEN_LINE, MethodSymbols
from mono_dap.symbols.model import Document, Scope, SequencePoint
from mono_dap.symbols.publishing import check_destination, publish
lazy from mono_dap.symbols.assembly import Assembly

_LINE_BASE, _LINE_RANGE, _OPCODE_BASE = -1, 8, 9
_MAX_ADVANCE = (256 - _OPCODE_BASE) // _LINE_RANGE - 1
_LEXICAL_BLOCK = 1
_TOGGLE_HIDDEN = (mdb.EXTENDED, 1, mdb.NEGATE_HIDDEN)


def convert_to_mdb(assembly: Assembly, path: str, *, force: bool = False) -> None:
    """Writes an assembly's Portable PDB as an MDB. The file appears whole or not at all."""
    symbols = assembly.require_symbols()
    if symbols.format == "mdb":
        raise SymbolError(f"{assembly.label} has no Portable PDB to convert; its symbols are an MDB already.")
    check_destination(path, force=force)
    publish(path, write_mdb(assembly.mvid, symbols.documents, symbols.methods()), force=force)


def write_mdb(mvid: str, documents: Sequence[Document], methods: Iterable[MethodSymbols]) -> bytes:
    """An MDB of methods in token order. It has no place for constants, aliases or any checksum but MD5."""
    writer = _Writer(documents)
    for method in methods:
        if method.sequence_points:
            writer.add(method)
    return writer.finish(mvid)


def _leb128(numbers: list[int]) -> bytes:
    """Integers in seven-bit groups, negative ones as their 32-bit complement."""
    packed = bytearray()
    for number in numbers:
        if not 0 <= number < 0x80:
            number &= 0xFFFFFFFF
            while number >= 0x80:
                packed.append(number & 0x7F | 0x80)
                number >>= 7
        packed.append(number)
    return bytes(packed)


def _string(text: str) -> bytes:
    data = text.encode()
    return _leb128([len(data)]) + data


class _Writer:
    """Each document is a compile unit too, with one namespace entry for each distinct list of usings."""

    def __init__(self, documents: Sequence[Document]):
        self._numbers = {document: n for n, document in enumerate(dict.fromkeys(documents), 1)}
        self._namespaces: dict[int, dict[tuple[str, ...], int]] = {n: {} for n in self._numbers.values()}
        self._data = bytearray(mdb.HEADER.sizeof())
        self._method_cells: list[int] = []
        # Mono follows a method's offsets of locals and blocks even when they are zero.
        self._empty_list = self._append(b"\0")

    def _append(self, data: bytes) -> int:
        offset = len(self._data)
        self._data += data
        return offset

    def add(self, method: MethodSymbols) -> None:
        points, scopes = method.sequence_points, method.scopes
        unit = self._numbers[points[0].document]
        imports = scopes[0].imports if scopes else ()
        usings = tuple(
            [i.namespace for i in imports if i.kind == "namespace" and i.namespace and not i.alias]
        )
        namespace = self._namespaces[unit].setdefault(usings, len(self._namespaces[unit]) + 1)
        line_table = self._append(self._line_table(points))
        variables = blocks = self._empty_list
        if any(scope.locals for scope in scopes):
            variables, blocks = self._append(_locals(scopes)), self._append(_blocks(scopes))
        entry = _leb128([unit, variables, namespace, blocks, 0, 0, mdb.HAS_COLUMNS | mdb.HAS_ENDS])
        self._method_cells += method.token, self._append(entry), line_table

    def _line_table(self, points: Sequence[SequencePoint]) -> bytes:
        program, columns = bytearray(), []
        ends: list[int] = []
        document, offset, file, line, hidden = None, 0, 1, 1, False
        for point in points:
            if point.document is not document:
                document = point.document
                if self._numbers[document] != file:
                    file = self._numbers[document]
                    program += _leb128([mdb.SET_FILE, file])
            if point.hidden != hidden:
                hidden = point.hidden
                program.extend(_TOGGLE_HIDDEN)
            # Mono's agent goes by the flag, but its stack traces go by this line number.
            next_line = HIDDEN_LINE if hidden else point.line
            advance, lines = point.il_offset - offset, next_line - line
            offset, line = point.il_offset, next_line
            if advance > _MAX_ADVANCE:
                program += _leb128([mdb.ADVANCE_PC, advance])
                advance = 0
            if not 0 <= lines - _LINE_BASE < _LINE_RANGE:
                program += _leb128([mdb.ADVANCE_LINE, lines])
                lines = 0
            program.append(_OPCODE_BASE + advance * _LINE_RANGE + lines - _LINE_BASE)
            columns.append(point.column)
            ends += point.end_line - point.line, point.end_column
        program.extend((mdb.EXTENDED, 1, mdb.END_SEQUENCE))
        return bytes(program) + _leb128(columns + ends)

    def finish(self, mvid: str) -> bytes:
        sources: list[int] = []
        units: list[int] = []
        for document, number in self._numbers.items():
            is_md5 = document.checksum_algorithm == "md5" and len(document.checksum) == 16
            tail = {"Guid": bytes(16), "Checksum": document.checksum if is_md5 else bytes(16)}
            entry = _string(document.path) + mdb.SOURCE_TAIL.build(tail | {"AutoGenerated": 0})
            sources += number, self._append(entry)
        for number, namespaces in self._namespaces.items():
            units += number, self._append(_leb128([number, 0, len(namespaces)]))
            for usings, index in namespaces.items():
                self._append(_string("") + _leb128([index, 0, len(usings)]) + b"".join(map(_string, usings)))
        start = mdb.HEADER.sizeof()
        header = {
            "Magic": mdb.MAGIC,
            "Major": mdb.VERSION[0],
            "Minor": mdb.VERSION[1],
            "Mvid": uuid.UUID(mvid).bytes_le,
            "DataSectionOffset": start,
            "DataSectionSize": len(self._data) - start,
            "Methods": self._table(self._method_cells, mdb.METHOD_ROW.sizeof()),
            "Sources": self._table(sources, mdb.INDEX_ROW.sizeof()),
            "CompileUnits": self._table(units, mdb.INDEX_ROW.sizeof()),
            "AnonymousScopes": self._table([], 1),
            "TotalFileSize": len(self._data),
            "TypeCount": 0,
            "LineBase": _LINE_BASE,
            "LineRange": _LINE_RANGE,
            "OpcodeBase": _OPCODE_BASE,
            "FileFlags": 0,
        }
        self._data[:start] = mdb.HEADER.build(header)
        return bytes(self._data)

    def _table(self, cells: list[int], row_size: int) -> dict[str, int]:
        rows = struct.pack(f"<{len(cells)}I", *cells)
        return {"Count": len(rows) // row_size, "Offset": self._append(rows), "Size": len(rows)}


def _locals(scopes: Sequence[Scope]) -> bytes:
    entries = [
        _leb128([local.slot]) + _string(local.name) + _leb128([block])
        for block, scope in enumerate(scopes, 1)
        for local in scope.locals
        if not local.hidden
    ]
    return _leb128([len(entries)]) + b"".join(entries)


def _blocks(scopes: Sequence[Scope]) -> bytes:
    numbers = [len(scopes)]
    around: list[int] = []
    for index, scope in enumerate(scopes):
        while around and scopes[around[-1]].end < scope.end:
            around.pop()
        numbers += _LEXICAL_BLOCK, around[-1] + 1 if around else -1, scope.start, scope.end
        around.append(index)
    return _leb128(numbers)
