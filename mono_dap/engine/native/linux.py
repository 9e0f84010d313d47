"""A live process through /proc: far quicker than asking the debugger, and it works while the process runs."""

import os
from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, Protocol

from msgspec import Struct
lazy from elftools.common.exceptions import ELFError
lazy from elftools.elf.elffile import ELFFile

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.native.runtime.memory import BadMemory, Target
from mono_dap.engine.native.runtime.mono import MARKER_SYMBOL

_STAT_EXIT_CODE = 49
"""Counted from the field after the name."""
_FUNCTION_INDEX = b"\x01\x1b\x03\x3b"
"""How an `.eh_frame_hdr` begins whose rows are pairs of 32-bit offsets from there."""


class Mapping(Struct, frozen=True):
    start: int
    end: int
    executable: bool
    path: str


def mappings(pid: int) -> list[Mapping]:
    try:
        with open(f"/proc/{pid}/maps", "rb") as file:
            rows = [line.rstrip(b"\n").split(None, 5) for line in file]
    except OSError:
        raise Disconnected from None
    return [
        Mapping(int(start, 16), int(end, 16), b"x" in row[1], os.fsdecode(b"".join(row[5:])))
        for row in rows
        for start, end in [row[0].split(b"-")]
    ]


class Binary:
    """The exported symbols of an ELF file that is mapped from `start`."""

    def __init__(self, elf: ELFFile, start: int) -> None:
        segments = list(elf.iter_segments("PT_LOAD"))
        self._bias: int = start - (segments[0]["p_vaddr"] - segments[0]["p_offset"])
        self._elf = elf
        self.start = start
        self.end: int = self._bias + segments[-1]["p_vaddr"] + segments[-1]["p_memsz"]
        # A shared library does not export these two.
        self._bounds = {
            "__bss_start": self.end - segments[-1]["p_memsz"] + segments[-1]["p_filesz"],
            "_end": self.end,
        }
        self._table: Any = next(elf.iter_sections("SHT_GNU_HASH"), None) or next(
            elf.iter_sections("SHT_HASH"), None
        )
        elf.stream.seek(18)
        self.machine = int.from_bytes(elf.stream.read(2), "little")

    def symbol(self, name: str) -> int | None:
        if name in self._bounds:
            return int(self._bounds[name])
        symbol = self._table.get_symbol(name) if self._table else None
        if symbol is None or symbol["st_shndx"] == "SHN_UNDEF":
            return None
        return int(self._bias + symbol["st_value"])

    def room_at(self, address: int) -> int:
        """How many bytes there are from an address to the next function, or 0 if the file does not say."""
        for segment in self._elf.iter_segments("PT_GNU_EH_FRAME"):
            if (index := segment.data()).startswith(_FUNCTION_INDEX):
                starts, offset = memoryview(index).cast("i")[3::2], address - self._bias - segment["p_vaddr"]
                if 0 < (after := bisect_right(starts, offset)) < len(starts):
                    return int(starts[after] - offset)
        return 0


def find_binary(pid: int, symbol: str, files: ExitStack, seen: set[tuple[str, int]]) -> Binary | None:
    """The mapped file that exports a symbol. It stays open in `files`. `seen` gathers those that do not."""
    return binary_among(mappings(pid), lambda mapping: _file_of(pid, mapping), symbol, files, seen)


def _file_of(pid: int, mapping: Mapping) -> str:
    """The process may be in a container, and its executable may have been replaced by an upgrade."""
    executable = f"/proc/{pid}/exe"
    return executable if os.readlink(executable) == mapping.path else f"/proc/{pid}/root{mapping.path}"


def binary_among(
    mapped: Sequence[Mapping],
    file_of: Callable[[Mapping], str],
    symbol: str,
    files: ExitStack,
    seen: set[tuple[str, int]],
) -> Binary | None:
    firsts = {mapping.path: mapping for mapping in reversed(mapped)}
    for path in dict.fromkeys(m.path for m in mapped if m.executable and m.path.startswith("/")):
        first = firsts[path]
        if (path, first.start) in seen:
            continue
        seen.add((path, first.start))
        with ExitStack() as trial:
            try:
                binary = Binary(ELFFile(trial.enter_context(open(file_of(first), "rb"))), first.start)
            except OSError, ELFError:
                continue
            if binary.symbol(symbol) is not None:
                files.push(trial.pop_all())
                return binary
    return None


class Process(Target, Protocol):
    """A live process or a core file."""

    runtime: Binary

    def write(self, address: int, data: bytes) -> None: ...

    @property
    def is_alive(self) -> bool: ...

    @property
    def exit_code(self) -> int | None: ...

    def mappings(self) -> list[Mapping]:
        """In the order of their addresses."""

    def file_of(self, mapping: Mapping) -> str:
        """Where we can open a mapped file. Raises OSError if nowhere."""


class LiveProcess:
    """The runtime reader's target. It must be opened after the process's last exec."""

    def __init__(self, pid: int, runtime: Binary, files: ExitStack) -> None:
        self.pid = pid
        self.runtime = runtime
        try:
            self._file = files.enter_context(open(f"/proc/{pid}/mem", "r+b", buffering=0))  # noqa: SIM115
        except OSError as error:
            raise DebugError(
                f'Cannot open the program\'s memory ({error.strerror}): allow ptrace or use "engine": "soft".'
            ) from None

    def symbol(self, name: str) -> int | None:
        return self.runtime.symbol(name)

    def file_of(self, mapping: Mapping) -> str:
        return _file_of(self.pid, mapping)

    def read(self, address: int, size: int) -> bytes:
        try:
            data = os.pread(self._file.fileno(), size, address)
        except OSError:
            raise BadMemory(address) from None
        except ValueError:
            raise Disconnected from None
        if len(data) != size:
            raise BadMemory(address) if data else Disconnected()
        return data

    def write(self, address: int, data: bytes) -> None:
        try:
            written = os.pwrite(self._file.fileno(), data, address)
        except OSError:
            raise BadMemory(address) from None
        if written != len(data):
            raise BadMemory(address) if written else Disconnected()

    @property
    def is_alive(self) -> bool:
        try:
            self.read(self.runtime.start, 1)
        except DebugError:
            return False
        return True

    @property
    def exit_code(self) -> int | None:
        """That of a process which has ended unseen by the debugger, and so has not been reaped."""
        try:
            with open(f"/proc/{self.pid}/stat", "rb") as file:
                status = int(file.read().rpartition(b")")[2].split()[_STAT_EXIT_CODE])
        except OSError, IndexError:
            return None
        return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)

    def mappings(self) -> list[Mapping]:
        return mappings(self.pid)


def open_process(pid: int, files: ExitStack, *, may_be_traced: bool = False) -> LiveProcess:
    """A process that someone else started, if it is there, may be traced and has a runtime."""
    try:
        with open(f"/proc/{pid}/status", errors="replace") as file:
            status = {key: value.strip() for line in file for key, _, value in [line.partition(":")]}
        if status["State"].startswith("Z"):
            raise ProcessLookupError
        open(f"/proc/{pid}/mem", "rb").close()
    except PermissionError:
        raise ptrace_denied(pid) from None
    except OSError:
        raise DebugError(f"There is no process {pid}: check its id.") from None
    if status["Tgid"] != str(pid):
        raise DebugError(f"{pid} is a thread: use the id of its process, {status['Tgid']}.")
    if (tracer := status["TracerPid"]) != "0" and not may_be_traced:
        raise DebugError(f"Process {pid} is being debugged by process {tracer}: detach that first.")
    binary = find_binary(pid, MARKER_SYMBOL, files, set())
    if binary is None:
        raise DebugError(f"Process {pid} ({status['Name']}) does not run Mono: give the id of one that does.")
    return LiveProcess(pid, binary, files)


def thread_name(pid: int, thread: int) -> str | None:
    try:
        with open(f"/proc/{pid}/task/{thread}/comm", errors="replace") as file:
            return file.read().rstrip("\n")
    except OSError:
        return None


def ptrace_denied(pid: int) -> DebugError:
    return DebugError(
        f"Process {pid} may not be traced: run as root, or as its owner with ptrace allowed"
        " (kernel.yama.ptrace_scope 0; SYS_PTRACE in a container)."
    )
