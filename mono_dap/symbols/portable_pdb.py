"""Portable PDB: documents, sequence points, scopes and custom debug information."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from mono_dap.symbols.binary import MAX_DEPTH, Reader
from mono_dap.symbols.interface import HIDDEN_LINE, MethodSymbols, Symbols
from mono_dap.symbols.metadata import Metadata
from mono_dap.symbols.model import (
    Await,
    Constant,
    Document,
    HoistedScope,
    Import,
    Local,
    Scope,
    SequencePoint,
)
from mono_dap.symbols.pdb_blobs import read_imports, read_local_constant
from mono_dap.symbols.schema import HAS_DEBUG_INFORMATION, token_of
lazy from mono_dap.symbols.assembly import Assembly

_CHECKSUM_ALGORITHMS = {
    "406ea660-64cf-4c82-b6f0-42d48172a799": "md5",
    "ff1816ec-aa5e-4d10-87f7-6f4963833460": "sha1",
    "8829d00f-11b8-4213-878b-770e8597ac16": "sha256",
}
_HOISTED_SCOPES = "6da9a61e-f8c7-4874-be62-68bc5630df71"
_ASYNC_STEPPING = "54fd2ac5-e925-401a-9c2a-f94f171072f8"
_TUPLE_NAMES = "ed9fdf71-8879-4747-8ed3-fe5ede3ce710"
_EMBEDDED_SOURCE = "0e8a571b-6926-466e-b4ad-8ab04611f5fe"
_SOURCE_LINK = "cc110556-a091-4d38-9fec-25ab9a351a6a"
_DEBUGGER_HIDDEN = 0x1
_MAX_PATH = 32767
_LAST_INTEGER = re.compile(rb"([\x00-\x7f]|[\x80-\xbf].|[\xc0-\xff]...)+", re.DOTALL)


class PortablePdb(Symbols):
    """Debug tables, in a metadata root of their own or among those of the assembly."""

    format = "portable-pdb"

    def __init__(self, assembly: Assembly, metadata: Metadata, path: str | None, is_embedded: bool):
        super().__init__(assembly, path, is_embedded, metadata["Document"].count)
        self.metadata = metadata
        self._method_rows = metadata["MethodDebugInformation"]
        self._imports: dict[int, tuple[Import, ...]] = {0: ()}

    @property
    def matches_assembly(self) -> bool:
        if self.metadata is self.assembly.metadata:
            return True
        return self.metadata.pdb_id is not None and self.metadata.pdb_id == self.assembly.image.pdb_id()

    def _read_document(self, number: int) -> Document:
        metadata = self.metadata
        name, algorithm, checksum, _ = metadata["Document"].row(number)
        reader = metadata.blob(name, "a document's name")
        separator, parts, size = reader.take(1).strip(b"\0"), [], 0
        while reader.remaining:
            parts.append(metadata.blob(reader.compressed(), "a document's name").rest())
            size += len(parts[-1]) + 1
            if size > _MAX_PATH:
                raise reader.error("the path is too long")
        return Document(
            separator.join(parts).decode("utf-8", "replace"),
            _CHECKSUM_ALGORITHMS.get(metadata.guid(algorithm)),
            metadata.blob(checksum, "a document's checksum").rest(),
        )

    def name_text(self) -> bytes:
        return self.metadata.blobs.part("the blob heap", 0).rest().lower()

    def _documents_containing(self, text: bytes) -> Iterable[int]:
        if not self.metadata.blobs.holds(text):
            return ()
        # A name is a list of blobs, one for each path component. Looking at the last is enough.
        found = []
        for number, name in enumerate(self.metadata["Document"].column("Name"), 1):
            reader = self.metadata.blob(name, "a document's name")
            if reader.remaining > _MAX_PATH:
                raise reader.error("the path is too long")
            if last := _LAST_INTEGER.fullmatch(reader.data, reader.position + 1, reader.end):
                reader.position = last.start(1)
                if text in self.metadata.blob(reader.compressed(), "a document's name").rest().lower():
                    found.append(number)
        return found

    def _read_method(self, token: int) -> MethodSymbols | None:
        row = token - token_of("MethodDef", 0)
        if not 1 <= row <= self._method_rows.count:
            return None
        has_points = self._method_rows.cell(row, "SequencePoints")
        if has_points or self.metadata["LocalScope"].rows_with("Method", row):
            return _Method(self, row)
        return None

    def _tokens(self) -> Iterable[int]:
        return (token_of("MethodDef", row + 1) for row in range(self._method_rows.count))

    def _tokens_in(self, number: int) -> Iterable[int]:
        # A method that spans several documents names none in its row.
        rows, wanted = self._method_rows, (number, 0)
        columns = enumerate(zip(rows.column("Document"), rows.column("SequencePoints"), strict=True), 1)
        return [token_of("MethodDef", row) for row, (home, points) in columns if home in wanted and points]

    def custom(self, table: str, row: int, kind: str) -> Reader | None:
        """The custom debug information of one kind on a row."""
        records = self.metadata["CustomDebugInformation"]
        for record in records.rows_with("Parent", HAS_DEBUG_INFORMATION.encode(table, row)):
            _, guid, value = records.row(record)
            if self.metadata.guid(guid) == kind:
                return self.metadata.blob(value, f"the debug information of {table} {row}")
        return None

    def imports(self, row: int, depth: int = 0) -> tuple[Import, ...]:
        """The imports of a row of ImportScope, followed by those of its parents."""
        if row not in self._imports:
            table = self.metadata["ImportScope"]
            if depth > MAX_DEPTH:
                raise table.error(row, "scopes nest too deeply")
            parent, blob = table.row(row)
            own = read_imports(self.metadata, blob, self.assembly.signatures)
            self._imports[row] = (*own, *self.imports(parent, depth + 1))
        return self._imports[row]

    def embedded_source(self, document: Document) -> bytes | None:
        for number in self._numbers_of(document):
            if reader := self.custom("Document", number, _EMBEDDED_SOURCE):
                size = reader.number("i")
                return reader.inflate(size) if size else reader.rest()
        return None

    @cached_property
    def source_link(self) -> str | None:
        reader = self.custom("Module", 1, _SOURCE_LINK)
        return reader.text(reader.remaining) if reader else None


class _Method(MethodSymbols):
    def __init__(self, pdb: PortablePdb, row: int):
        self.token = token_of("MethodDef", row)
        self._pdb, self._metadata, self._row = pdb, pdb.metadata, row

    @cached_property
    def sequence_points(self) -> tuple[SequencePoint, ...]:
        number, blob = self._metadata["MethodDebugInformation"].row(self._row)
        reader = self._metadata.blob(blob, f"the sequence points of method {self.token:#010x}")
        return self._pdb.limit_points(self._points(reader, number), reader) if reader.remaining else ()

    def _points(self, reader: Reader, number: int) -> Iterator[SequencePoint]:
        unsigned, signed = reader.compressed, reader.compressed_signed
        unsigned()  # The local signature, which the method's body names too.
        document = self._pdb.document(number or unsigned())
        first = reader.position
        offset, line, column = 0, -1, 0
        while reader.position < reader.end:
            is_first, advance = reader.position == first, unsigned()
            if not advance and not is_first:
                document = self._pdb.document(unsigned())
                continue
            offset += advance
            height = unsigned()
            width = signed() if height else unsigned()
            if not height and not width:
                yield SequencePoint(offset, document, HIDDEN_LINE, 0, HIDDEN_LINE, 0, True)
                continue
            line, column = (unsigned(), unsigned()) if line < 0 else (line + signed(), column + signed())
            if line < 0 or column < 0:
                raise reader.error("a position is negative")
            yield SequencePoint(offset, document, line, column, line + height, column + width, False)

    @cached_property
    def scopes(self) -> tuple[Scope, ...]:
        metadata, table = self._metadata, self._metadata["LocalScope"]
        scopes, previous = [], (0, 0)
        for row in table.rows_with("Method", self._row):
            _, imports, first_variable, first_constant, start, length = table.row(row)
            if first_variable < previous[0] or first_constant < previous[1]:
                raise table.error(row, "its variables overlap those of another scope")
            previous = first_variable, first_constant
            variables = tuple(map(self._local, table.run(row, "VariableList", metadata["LocalVariable"])))
            constants = tuple(map(self._constant, table.run(row, "ConstantList", metadata["LocalConstant"])))
            scopes.append(Scope(start, start + length, variables, constants, self._pdb.imports(imports)))
        return tuple(scopes)

    def _local(self, row: int) -> Local:
        flags, slot, name = self._metadata["LocalVariable"].row(row)
        names = tuple(self._tuple_names("LocalVariable", row))
        return Local(self._metadata.string(name), slot, bool(flags & _DEBUGGER_HIDDEN), names)

    def _constant(self, row: int) -> Constant:
        name, blob = self._metadata["LocalConstant"].row(row)
        reader = self._metadata.blob(blob, "a local constant")
        type_, value = read_local_constant(reader, self._pdb.assembly.signatures)
        return Constant(
            self._metadata.string(name), type_, value, tuple(self._tuple_names("LocalConstant", row))
        )

    def _tuple_names(self, table: str, row: int) -> Iterator[str | None]:
        reader = self._pdb.custom(table, row, _TUPLE_NAMES)
        while reader and reader.remaining:
            yield reader.terminated_text() or None

    @property
    def kickoff(self) -> int | None:
        table = self._metadata["StateMachineMethod"]
        for row in table.rows_with("MoveNextMethod", self._row):
            return token_of("MethodDef", table.cell(row, "KickoffMethod"))
        return None

    @cached_property
    def hoisted_scopes(self) -> tuple[HoistedScope, ...]:
        reader, scopes = self._pdb.custom("MethodDef", self._row, _HOISTED_SCOPES), []
        while reader and reader.remaining:
            start = reader.number("I")
            scopes.append(HoistedScope(start, start + reader.number("I")))
        return tuple(scopes)

    @cached_property
    def awaits(self) -> tuple[Await, ...]:
        reader, awaits = self._pdb.custom("MethodDef", self._row, _ASYNC_STEPPING), []
        if reader:
            reader.number("I")  # See catch_handler_offset.
        while reader and reader.remaining:
            yields, resumes = reader.number("I"), reader.number("I")
            awaits.append(Await(yields, resumes, token_of("MethodDef", reader.compressed())))
        return tuple(awaits)

    @cached_property
    def catch_handler_offset(self) -> int | None:
        reader = self._pdb.custom("MethodDef", self._row, _ASYNC_STEPPING)
        offset_plus_one = reader.number("I") if reader else 0
        return offset_plus_one - 1 if offset_plus_one else None
