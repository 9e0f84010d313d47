"""A core file as a process: its memory, its threads, and the files that it had mapped."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from struct import Struct
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import NoteSegment
from msgspec import Struct as Record

from mono_dap.engine.errors import DebugError, Unsupported
from mono_dap.engine.native.linux import Mapping, binary_among
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.memory import BadMemory
from mono_dap.engine.native.runtime.mono import MARKER_SYMBOL, UnknownRuntime

_STATUS = Struct("<12xh18xi76x")
"""The start of NT_PRSTATUS: the signal and the thread's id. The registers follow."""
_AUXILIARY = Struct("<QQ")
_ENTRY_POINT = 9
_NOTE_HEADER_SIZE = 20
"""Three lengths and the name CORE."""
_PAGE = 4096
_EXECUTABLE = 1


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
            self._parse(ELFFile(self.file))
        except OSError as error:
            raise DebugError(f"Cannot read the core file {path}: {error.strerror}.") from None
        except (ELFError, ValueError, OverflowError):
            raise self._not_a_core() from None
        runtime = binary_among(self._mappings, self.file_of, MARKER_SYMBOL, files, set())
        if runtime is None:
            raise self._no_runtime()
        self.runtime = runtime

    @property
    def executable(self) -> str:
        try:
            return self.file_of(next(m for m in self._mappings if m.start <= self._entry < m.end))
        except (OSError, StopIteration):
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
        return os.pread(opened[1], min(size, mapping.end - address), offset)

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

    def _parse(self, elf: ELFFile) -> None:
        if elf["e_type"] != "ET_CORE":
            raise self._not_a_core()
        if elf["e_machine"] != amd64.ELF_MACHINE_NAME:
            raise UnknownRuntime("it is built for another CPU")
        segments = list(elf.iter_segments())
        if any(each["p_offset"] + each["p_filesz"] > elf.stream_len for each in segments if each["p_filesz"]):
            raise DebugError(f"The core file {self.path} is cut short: raise `ulimit -c`, or copy it again.")
        loads = [each for each in segments if each["p_type"] == "PT_LOAD"]
        self._segments = sorted((each["p_vaddr"], each["p_filesz"], each["p_offset"]) for each in loads)
        for segment in segments:
            for note in segment.iter_notes() if isinstance(segment, NoteSegment) else ():
                self._take_note(note)
        if not (self.threads and self._segments and self._file_offsets):
            raise self._not_a_core()
        starts = {mapping.start for mapping in self._file_offsets}
        self._mappings = sorted(
            (*self._file_offsets, *self._anonymous(loads, starts)), key=lambda mapping: mapping.start
        )

    def _anonymous(self, loads: list[Any], file_starts: set[int]) -> Iterator[Mapping]:
        for load in loads:
            if (start := load["p_vaddr"]) not in file_starts:
                is_code = bool(load["p_flags"] & _EXECUTABLE)
                name = "[vdso]" if is_code and self._dumped(start, 4) == b"\x7fELF" else ""
                yield Mapping(start, start + load["p_memsz"], is_code, name)

    def _take_note(self, note: Any) -> None:
        data = note["n_descdata"]
        match note["n_type"]:
            case "NT_PRSTATUS" if len(data) >= _STATUS.size + amd64.KERNEL_REGISTERS.size:
                signal, thread = _STATUS.unpack_from(data)
                offset = note["n_offset"] + _NOTE_HEADER_SIZE + _STATUS.size
                self.threads.append(
                    CoreThread(thread, signal, amd64.kernel_registers(data[_STATUS.size :]), offset)
                )
            case "NT_SIGINFO":
                self.signal_details = self.signal_details or data
            case "NT_AUXV" if len(data) % _AUXILIARY.size == 0:
                self._entry = dict(_AUXILIARY.iter_unpack(data)).get(_ENTRY_POINT, 0)
            case "NT_FILE":
                files = note["n_desc"]
                for entry, name in zip(files.Elf_Nt_File_Entry, files.filename, strict=True):
                    # The note does not say which parts hold code.
                    mapping = Mapping(entry.vm_start, entry.vm_end, True, os.fsdecode(name))
                    self._file_offsets[mapping] = entry.page_offset * files.page_size

    def _not_a_core(self) -> DebugError:
        return DebugError(f"{self.path} is not a core file of a Linux process: give one, uncompressed.")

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
