"""A core file as a process: its memory, its threads, and the files that it had mapped.

The headers are unpacked here because pyelftools trusts their counts, and a damaged one takes all memory.
"""

import os
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import pairwise
from struct import Struct
from typing import NamedTuple

from msgspec import Struct as Record

from mono_dap.engine.errors import DebugError, Unsupported
from mono_dap.engine.native.linux import Mapping, binary_among
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.memory import MAX_READ, BadMemory
from mono_dap.engine.native.runtime.mono import MARKER_SYMBOL, UnknownRuntime

_MAGIC = b"\x7fELF"
_FILE_HEADER = Struct("<6s10xHH12xQQ6xHH6x")
"""e_ident's start, e_type, e_machine, e_phoff, e_shoff, e_phentsize, e_phnum."""
_CORE = 4
_MANY_SEGMENTS, _TRUE_COUNT = 0xFFFF, 44
"""With this e_phnum, the count is at this offset in the first section header."""
_SEGMENT = Struct("<IIQQ8xQQ8x")
_LOAD, _NOTES = 1, 4
_NOTE = Struct("<III")
"""n_namesz, n_descsz, n_type."""
_NT_PRSTATUS, _NT_AUXV, _NT_SIGINFO, _NT_FILE = 1, 6, 0x53494749, 0x46494C45
_FILES, _FILE = Struct("<QQ"), Struct("<QQQ")
"""NT_FILE: a count and a page size, then each mapping's start, end and first page, then their paths."""
_MAX_OFFSET = 1 << 62
_STATUS = Struct("<12xh18xi76x")
"""The start of NT_PRSTATUS: the signal and the thread's id. The registers follow."""
_AUXILIARY = Struct("<QQ")
_ENTRY_POINT = 9
_PAGE = 4096
_EXECUTABLE = 1


class _Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int


class CoreThread(Record):
    id: int
    signal: int
    registers: dict[str, int]
    registers_offset: int
    """Where they are in the file."""


class CoreFile:
    is_alive = True
    exit_code = None

    def __init__(self, path: str, search_paths: tuple[str, ...], files: ExitStack) -> None:
        self.path = path
        self._search_paths = search_paths
        self._files = files
        self._opened: dict[str, tuple[str, int] | None] = {}
        self._file_offsets: dict[Mapping, int] = {}
        self._entry = 0
        self.threads: list[CoreThread] = []
        """The one that got the signal comes first."""
        self.signal_details = b""
        try:
            if not os.path.isfile(path):
                raise DebugError(f"There is no core file {path}: check its path.")
            self.file = files.enter_context(open(path, "rb"))  # noqa: SIM115
            self._size = os.fstat(self.file.fileno()).st_size
            self._parse()
        except OSError as error:
            raise DebugError(f"Cannot read the core file {path}: {error.strerror}.") from None
        runtime = binary_among(self._mappings, self.file_of, MARKER_SYMBOL, files, set())
        if runtime is None:
            raise self._no_runtime()
        self.runtime = runtime

    @property
    def executable(self) -> str:
        try:
            return self.file_of(next(m for m in self._mappings if m.start <= self._entry < m.end))
        except OSError, StopIteration:
            raise self._no_runtime() from None

    def symbol(self, name: str) -> int | None:
        return self.runtime.symbol(name)

    def mappings(self) -> list[Mapping]:
        return self._mappings

    def file_of(self, mapping: Mapping) -> str:
        if (opened := self._open(mapping.path)) is None:
            raise FileNotFoundError(mapping.path)
        return opened[0]

    def read(self, address: int, size: int) -> bytes:
        data = b""
        while len(data) < size:
            place, wanted = address + len(data), size - len(data)
            if not (part := self._dumped(place, wanted) or self._mapped(place, wanted)):
                raise BadMemory(place)
            data += part
        return data

    def write(self, address: int, data: bytes) -> None:
        raise Unsupported("A core file cannot be changed: launch the program for that.")

    def _dumped(self, address: int, size: int) -> bytes:
        start, length, offset = self._segments[bisect_right(self._segments, (address + 1,)) - 1]
        if not start <= address < start + length:
            return b""
        return os.pread(self.file.fileno(), min(size, start + length - address), offset + address - start)

    def _mapped(self, address: int, size: int) -> bytes:
        mapping = self._mappings[bisect_right(self._mappings, address, key=lambda each: each.start) - 1]
        if not mapping.start <= address < mapping.end or (opened := self._open(mapping.path)) is None:
            return b""
        offset = self._file_offsets[mapping] + address - mapping.start
        return os.pread(opened[1], min(size, mapping.end - address), offset) if offset < _MAX_OFFSET else b""

    def _open(self, path: str) -> tuple[str, int] | None:
        """A core has the first page of each ELF file, with its build id. Other files cannot be checked."""
        if path and path not in self._opened:
            self._opened[path] = None
            first = next(mapping for mapping in self._mappings if mapping.path == path)
            page = self._dumped(first.start, _PAGE)
            original = path.removesuffix(" (deleted)")
            moved = (os.path.join(folder, os.path.basename(original)) for folder in self._search_paths)
            for candidate in filter(os.path.isfile, (original, *moved) if page else ()):
                with suppress(OSError), open(candidate, "rb") as file:
                    if file.read(_PAGE) == page:
                        self._opened[path] = os.path.abspath(candidate), (copy := os.dup(file.fileno()))
                        self._files.callback(os.close, copy)
                        break
        return self._opened.get(path)

    def _parse(self) -> None:
        segments = self._read_segments()
        loads = [each for each in segments if each.type == _LOAD]
        stored = sorted((each.offset, each.file_size) for each in segments if each.file_size)
        if any(offset + size > self._size for offset, size in stored):
            raise self._cut_short()
        self._segments = sorted((each.address, each.file_size, each.offset) for each in loads)
        if _overlap(stored) or _overlap([(address, size) for address, size, _ in self._segments if size]):
            raise self._damaged("its segments overlap")
        for segment in segments:
            if segment.type == _NOTES:
                self._read_notes(segment.offset, segment.offset + segment.file_size)
        parts = {"threads": self.threads, "memory": loads, "list of mapped files": self._file_offsets}
        for name, found in parts.items():
            if not found:
                raise self._damaged(f"it has no {name}")
        if len({thread.id for thread in self.threads if thread.id > 0}) < len(self.threads):
            raise self._damaged("its threads' ids are wrong")
        starts = {mapping.start for mapping in self._file_offsets}
        self._mappings = sorted(
            (*self._file_offsets, *self._anonymous(loads, starts)), key=lambda mapping: mapping.start
        )

    def _stored(self, offset: int, size: int) -> bytes:
        if offset + size > self._size:
            raise self._cut_short()
        if size > MAX_READ:
            raise self._damaged("a header is too long")
        return os.pread(self.file.fileno(), size, offset)

    def _read_segments(self) -> list[_Segment]:
        if self._stored(0, len(_MAGIC)) != _MAGIC:
            raise self._not_a_core()
        header = _FILE_HEADER.unpack(self._stored(0, _FILE_HEADER.size))
        identity, kind, machine, table, sections, entry_size, count = header
        if kind != _CORE:
            raise self._not_a_core()
        if machine != amd64.ELF_MACHINE:
            raise UnknownRuntime("it is built for another CPU")
        if identity != _MAGIC + b"\x02\x01" or entry_size != _SEGMENT.size:  # 64 bits, little-endian
            raise self._damaged("its ELF header is wrong")
        if count == _MANY_SEGMENTS:
            count = int.from_bytes(self._stored(sections + _TRUE_COUNT, 4), "little")
        return list(map(_Segment._make, _SEGMENT.iter_unpack(self._stored(table, count * _SEGMENT.size))))

    def _anonymous(self, loads: list[_Segment], file_starts: set[int]) -> Iterator[Mapping]:
        for load in loads:
            if (start := load.address) not in file_starts:
                is_code = bool(load.flags & _EXECUTABLE)
                name = "[vdso]" if is_code and self._dumped(start, len(_MAGIC)) == _MAGIC else ""
                yield Mapping(start, start + load.memory_size, is_code, name)

    def _read_notes(self, position: int, end: int) -> None:
        while position + _NOTE.size <= end:
            name_size, size, kind = _NOTE.unpack(self._stored(position, _NOTE.size))
            name = position + _NOTE.size
            start = name + name_size + -name_size % 4
            if not name_size or start + size > end:
                raise self._damaged("a note has a wrong length")
            if self._stored(name, name_size) == b"CORE\0":
                self._take_note(kind, self._stored(start, size), start)
            position = start + size + -size % 4

    def _take_note(self, kind: int, data: bytes, offset: int) -> None:
        if kind == _NT_PRSTATUS:
            if len(data) < _STATUS.size + amd64.KERNEL_REGISTERS.size:
                raise self._damaged("a thread's registers are missing")
            signal, thread = _STATUS.unpack_from(data)
            registers = amd64.kernel_registers(data[_STATUS.size :])
            self.threads.append(CoreThread(thread, signal, registers, offset + _STATUS.size))
        elif kind == _NT_SIGINFO:
            self.signal_details = self.signal_details or data
        elif kind == _NT_AUXV and len(data) % _AUXILIARY.size == 0:
            self._entry = dict(_AUXILIARY.iter_unpack(data)).get(_ENTRY_POINT, 0)
        elif kind == _NT_FILE and len(data) >= _FILES.size:
            self._take_files(data)

    def _take_files(self, data: bytes) -> None:
        wrong = self._damaged("its list of mapped files is wrong")
        count, page_size = _FILES.unpack_from(data)
        paths_start = _FILES.size + count * _FILE.size
        paths = data[paths_start:].split(b"\0")[:-1]
        if len(paths) != count:
            raise wrong
        for (start, end, page), path in zip(
            _FILE.iter_unpack(data[_FILES.size : paths_start]), paths, strict=True
        ):
            if start >= end:
                raise wrong
            # The note does not say which parts hold code.
            self._file_offsets[Mapping(start, end, True, os.fsdecode(path))] = page * page_size

    def _not_a_core(self) -> DebugError:
        return DebugError(f"{self.path} is not a core file of a Linux process: give one, uncompressed.")

    def _cut_short(self) -> DebugError:
        return DebugError(f"The core file {self.path} is cut short: raise `ulimit -c`, or copy it again.")

    def _damaged(self, how: str) -> DebugError:
        return DebugError(f"The core file {self.path} is damaged ({how}): copy it again, or take another.")

    def _no_runtime(self) -> DebugError:
        for mapping in self._file_offsets:
            is_suspect = os.path.basename(mapping.path).startswith(("mono", "libmono"))
            is_program = is_suspect or mapping.start <= self._entry < mapping.end
            if is_program and self._open(mapping.path) is None:
                fate = "is a different build here" if os.path.exists(mapping.path) else "is not here"
                return DebugError(
                    f"The core file comes from {mapping.path}, which {fate}:"
                    " add a folder with the build that ran to symbolSearchPaths."
                )
        return DebugError(f"{self.path} is the core of a program that did not run Mono: open it in gdb.")


def _overlap(spans: list[tuple[int, int]]) -> bool:
    """`spans` are starts and sizes, in order."""
    return any(start + size > following for (start, size), (following, _) in pairwise(spans))
