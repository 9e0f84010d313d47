"""The PE container of an assembly: its sections, CLI header and debug directory."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from construct import Bytes, Int16ul, Int32ul, Padding, Struct

from mono_dap.symbols.binary import Data, Reader, SymbolError, Table

_DOS = Struct(Padding(0x3C), PeOffset=Int32ul)
_COFF = Struct(
    "Signature" / Bytes(4),
    Padding(2),
    "Sections" / Int16ul,
    Padding(12),
    "OptionalSize" / Int16ul,
    Padding(2),
)
_DIRECTORY = Struct(RVA=Int32ul, Size=Int32ul)
_SECTION = Struct(Padding(12), "RVA" / Int32ul, "Size" / Int32ul, "Offset" / Int32ul, Padding(16))
_CLI = Struct(Padding(8), Metadata=_DIRECTORY, Flags=Int32ul, EntryPoint=Int32ul)
_DEBUG_ENTRY = Struct(
    Characteristics=Int32ul,
    Stamp=Int32ul,
    Major=Int16ul,
    Minor=Int16ul,
    Type=Int32ul,
    Size=Int32ul,
    RVA=Int32ul,
    Offset=Int32ul,
)
_DIRECTORY_SIZE, _DEBUG_ENTRY_SIZE = _DIRECTORY.sizeof(), _DEBUG_ENTRY.sizeof()
_DIRECTORIES_BY_MAGIC = {0x10B: 96, 0x20B: 112}
_DEBUG_DIRECTORY, _CLI_DIRECTORY = 6, 14
_CODE_VIEW, _EMBEDDED_PDB = 2, 17
_PORTABLE_CODE_VIEW = 0x504D
_MAX_SECTIONS = 96


class Image:
    """A PE file that holds managed code."""

    def __init__(self, data: Data, label: str):
        if data[:2] != b"MZ":
            raise SymbolError(f"{label} is not a .NET assembly (no PE header); use a compiled .exe or .dll.")
        self.size = len(data)
        self._file = Reader(data, label, "the file")
        reader = self._file.part("the PE header", self._file.part("the DOS header", 0).parse(_DOS).PeOffset)
        coff = reader.parse(_COFF)
        optional = reader.part("the optional header", 0, coff.OptionalSize)
        directories = _DIRECTORIES_BY_MAGIC.get(reader.part("the optional header", 0).number("H"))
        if coff.Signature != b"PE\0\0" or directories is None or coff.Sections > _MAX_SECTIONS:
            raise reader.error("it is not a PE header")
        self._directories = optional.part("the data directories", directories)
        reader = reader.part("the section table", coff.OptionalSize)
        self._sections = [reader.parse(_SECTION) for _ in range(coff.Sections)]

        cli = self._directory(_CLI_DIRECTORY)
        if not cli.RVA:
            raise SymbolError(f"{label} is not a .NET assembly (no CLI header); use a managed .exe or .dll.")
        header = self.at(cli.RVA, "the CLI header").parse(_CLI)
        self.entry_point: int = header.EntryPoint
        self.metadata = self.at(header.Metadata.RVA, "the metadata", header.Metadata.Size)

    def _directory(self, index: int) -> Any:
        return self._directories.part("the data directories", index * _DIRECTORY_SIZE).parse(_DIRECTORY)

    def at(self, rva: int, place: str, size: int | None = None) -> Reader:
        """A cursor at a relative virtual address."""
        for section in self._sections:
            if 0 <= rva - section.RVA < section.Size:
                return self._file.part(place, section.Offset + rva - section.RVA, size)
        raise self._file.part(place, 0).error(f"no section holds address {rva:#x}")

    @cached_property
    def _debug_table(self) -> Table:
        directory = self._directory(_DEBUG_DIRECTORY)
        place = "the debug directory"
        source = self.at(directory.RVA, place) if directory.RVA else self._file.part(place, 0)
        count = directory.Size // _DEBUG_ENTRY_SIZE if directory.RVA else 0
        return Table("DebugDirectory", _DEBUG_ENTRY, count, source)

    def _debug_entries(self, wanted: int) -> Iterator[tuple[int, int, Reader]]:
        table = self._debug_table
        for row in range(1, table.count + 1):
            _, stamp, _, minor, kind, size, _, offset = table.row(row)
            if kind == wanted:
                yield stamp, minor, self._file.part("a debug directory entry", offset, size)

    def pdb_id(self) -> bytes | None:
        """The id of the PDB that was built with this image."""
        for stamp, _, entry in self._debug_entries(_CODE_VIEW):
            if entry.take(4) == b"RSDS":
                return entry.take(16) + stamp.to_bytes(4, "little")
        return None

    def wants_windows_pdb(self) -> bool:
        """Whether the compiler wrote a Windows PDB for this image."""
        versions = {minor for _, minor, _ in self._debug_entries(_CODE_VIEW)}
        return bool(versions) and _PORTABLE_CODE_VIEW not in versions

    def embedded_pdb(self) -> bytes | None:
        """The Portable PDB that is stored deflated in the image."""
        for _, _, entry in self._debug_entries(_EMBEDDED_PDB):
            if entry.take(4) != b"MPDB":
                raise entry.error("the embedded PDB has no signature")
            return entry.inflate(entry.number("I"))
        return None
