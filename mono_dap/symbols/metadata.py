"""The streams, heaps and tables of a metadata root, which assemblies and Portable PDBs share."""

from collections.abc import Iterator

from construct import Bytes, Int8ul, Int16ul, Int32ul, Int64ul, Struct

from mono_dap.symbols.binary import Reader, Table, row_size
from mono_dap.symbols.schema import TABLES, Sizes

SIGNATURE = b"BSJB"

_ROOT = Struct(Signature=Bytes(4), Major=Int16ul, Minor=Int16ul, Reserved=Int32ul, VersionLength=Int32ul)
_STREAM_COUNT = Struct(Flags=Int16ul, Streams=Int16ul)
_STREAM = Struct(Offset=Int32ul, Size=Int32ul)
_TABLES = Struct(
    Reserved=Int32ul, Version=Int16ul, HeapSizes=Int8ul, Padding=Int8ul, Valid=Int64ul, Sorted=Int64ul
)
_PDB = Struct(Id=Bytes(20), EntryPoint=Int32ul, ReferencedTables=Int64ul)
_HAS_EXTRA_DATA = 0x40
_LAYOUTS = dict(TABLES.values())


class Metadata:
    """One metadata root; `metadata["TypeDef"]` is a table. `pdb_id` is None in an assembly."""

    def __init__(self, root: Reader):
        self.label = root.label
        streams = _streams(root)
        empty = root.part("a missing heap", 0, 0)
        self._strings, self._guids = streams.get("#Strings", empty), streams.get("#GUID", empty)
        self.blobs = streams.get("#Blob", empty)
        self._user_strings = streams.get("#US", empty)
        self.pdb_id: bytes | None = None

        # A PDB's indexes are as wide as the tables of its assembly demand.
        referenced: dict[str, int] = {}
        if pdb := streams.get("#Pdb"):
            header = pdb.parse(_PDB)
            self.pdb_id, referenced = header.Id, _row_counts(pdb, header.ReferencedTables)

        source = streams.get("#~") or streams.get("#-")
        if source is None:
            raise root.error("there is no table stream")
        header = source.parse(_TABLES)
        counts = _row_counts(source, header.Valid)
        if header.HeapSizes & _HAS_EXTRA_DATA:
            source.take(4)
        self._sizes = Sizes.of(header.HeapSizes, counts | referenced)
        self._tables: dict[str, Table] = {}
        self._source, self._extents, end = source, {}, 0
        for name, count in counts.items():
            self._extents[name] = count, end
            end += count * row_size(_LAYOUTS[name], self._sizes)
            if source.position + end > source.end:
                self[name]  # It says what is wrong.

    def __getitem__(self, name: str) -> Table:
        if name not in self._tables:
            count, start = self._extents.get(name, (0, 0))
            rows = self._source.part(f"table {name}", start)
            self._tables[name] = Table(name, _LAYOUTS[name], count, rows, self._sizes)
        return self._tables[name]

    def string(self, offset: int) -> str:
        return self._strings.part("the string heap", offset).terminated_text() if offset else ""

    def offsets_of(self, text: str) -> Iterator[int]:
        """Where `string` gives this text, which may be the end of a longer one."""
        heap, wanted = self._strings, text.encode(errors="replace") + b"\0"
        at = heap.position
        while (at := heap.data.find(wanted, at + 1, heap.end)) >= 0:
            yield at - heap.position

    def user_string(self, offset: int) -> str:
        """A string literal. Its length counts a flag byte at the end."""
        reader = self._user_strings.part("the string literals", offset)
        return reader.take(reader.compressed() & ~1).decode("utf-16-le", "surrogatepass")

    def guid(self, index: int) -> str:
        """A GUID in lower case with dashes, or "" for none."""
        return guid_text(self._guids.part("the GUID heap", (index - 1) * 16).take(16)) if index else ""

    def blob(self, offset: int, place: str) -> Reader:
        """A cursor over a blob; `place` says in errors what it holds."""
        if not offset:
            return self.blobs.part(place, 0, 0)
        reader = self.blobs.part(place, offset)
        size = reader.compressed()
        if size > reader.end - reader.position:
            raise reader.error("it lies out of bounds")
        reader.end = reader.position + size
        return reader


def guid_text(raw: bytes) -> str:
    """The usual spelling of a GUID that is stored in .NET's mixed byte order."""
    return "-".join(part.hex() for part in (raw[3::-1], raw[5:3:-1], raw[7:5:-1], raw[8:10], raw[10:]))


def _streams(root: Reader) -> dict[str, Reader]:
    reader = root.part("the metadata header", 0)
    header = reader.parse(_ROOT)
    if header.Signature != SIGNATURE:
        raise root.error("the metadata signature is missing")
    reader.take(header.VersionLength)
    streams = {}
    for _ in range(reader.parse(_STREAM_COUNT).Streams):
        stream, name = reader.parse(_STREAM), reader.terminated_text()
        reader.take((root.position - reader.position) % 4)
        streams[name] = root.part(f"stream {name[:32]!r}", stream.Offset, stream.Size)
    return streams


def _row_counts(reader: Reader, present: int) -> dict[str, int]:
    numbers = [number for number, bit in enumerate(reversed(f"{present:b}")) if bit == "1"]
    counts = {}
    for number, count in zip(numbers, reader.numbers(f"{len(numbers)}I"), strict=True):
        if count:
            if number not in TABLES:
                raise reader.error(f"table {number:#x} is not one that compilers write")
            counts[TABLES[number][0]] = count
    return counts
