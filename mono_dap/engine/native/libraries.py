"""The ELF files in a process: which one holds an address, how to unwind there, and the function's name."""

from bisect import bisect_right
from contextlib import suppress
from functools import cached_property
from struct import Struct

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from mono_dap.engine.native.cfi import FrameIndex, Rules
from mono_dap.engine.native.linux import Mapping, Process
from mono_dap.engine.native.runtime.memory import BadMemory, Memory

_FILE_HEADER = Struct("<4s28xQ16xH")
"""e_ident's magic, e_phoff, e_phnum."""
_SEGMENT = Struct("<I4xQQ32x")
"""p_type, p_offset, p_vaddr."""
_SYMBOL = Struct("<IB3xQQ")
"""st_name, st_info, st_value, st_size."""
_LOAD, _FRAME_INDEX = 1, 0x6474E550
_FUNCTION = 2


class Library:
    def __init__(self, process: Process, first: Mapping) -> None:
        self._process = process
        self._first = first
        self._memory = memory = Memory(process)
        self.path, self.start = first.path, first.start
        magic, table, count = _FILE_HEADER.unpack(memory.read(first.start, _FILE_HEADER.size))
        if magic != b"\x7fELF":
            raise BadMemory(first.start)
        segments = list(_SEGMENT.iter_unpack(memory.read(first.start + table, count * _SEGMENT.size)))
        self._bias = first.start - next((at - offset for kind, offset, at in segments if kind == _LOAD), 0)
        self._index_address = next((self._bias + at for kind, _, at in segments if kind == _FRAME_INDEX), 0)

    def rules(self, address: int) -> Rules | None:
        return self._index.rules(address)

    def function(self, address: int) -> str | None:
        """Only a symbol that covers the address: in a stripped file the nearest one is seldom right."""
        starts, functions, names = self._symbols
        position = bisect_right(starts, address - self._bias) - 1
        if position < 0 or address - self._bias >= starts[position] + functions[position][1]:
            return None
        aliases = (
            name for _, _, name in functions[bisect_right(starts, starts[position] - 1) : position + 1]
        )
        return min((names[at : names.find(0, at)] for at in aliases), key=len).decode(errors="replace")

    @cached_property
    def _index(self) -> FrameIndex:
        return FrameIndex(self._memory, self._index_address)

    @cached_property
    def _symbols(self) -> tuple[list[int], list[tuple[int, int, int]], bytes]:
        with suppress(OSError, ELFError), open(self._process.file_of(self._first), "rb") as file:
            elf = ELFFile(file)
            for table in (*elf.iter_sections("SHT_SYMTAB"), *elf.iter_sections("SHT_DYNSYM")):
                # pyelftools takes a thousand times as long over each symbol.
                symbols = _SYMBOL.iter_unpack(table.data())
                functions = sorted(
                    (start, size, name)
                    for name, info, start, size in symbols
                    if info & 15 == _FUNCTION and size
                )
                return [each[0] for each in functions], functions, elf.get_section(table["sh_link"]).data()
        return [], [], b""


class Libraries:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._mappings = process.mappings()
        self._starts = [mapping.start for mapping in self._mappings]
        self._libraries: dict[str, Library | None] = {"": None}

    def at(self, address: int) -> Library | None:
        mapping = self._mappings[bisect_right(self._starts, address) - 1]
        if not mapping.start <= address < mapping.end:
            return None
        if mapping.path not in self._libraries:
            first = next(each for each in self._mappings if each.path == mapping.path)
            try:
                self._libraries[mapping.path] = Library(self._process, first)
            except BadMemory:
                self._libraries[mapping.path] = None
        return self._libraries[mapping.path]
