"""Tells the faults that end a process from those that the runtime turns into exceptions."""

import signal

from mono_dap.engine.native.backend.interface import Backend, Stopped
from mono_dap.engine.native.linux import Process
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.code import CodeMap

OVERFLOW = "Stack overflow"

_NAMES: dict[int, str] = {
    signal.SIGSEGV: "Segmentation fault",
    signal.SIGBUS: "Bus error",
    signal.SIGFPE: "Arithmetic fault",
    signal.SIGILL: "Illegal instruction",
    signal.SIGABRT: "Aborted",
}
_AOT_SUFFIXES = (".dll.so", ".exe.so")
_PAGE = 4096
_MAX_FRAME_SIZE = 1 << 20


class Faults:
    def __init__(self, backend: Backend, process: Process, code: CodeMap) -> None:
        self._backend = backend
        self._process = process
        self._code = code
        self._crashed: set[int] = set()

    async def describe(self, stop: Stopped) -> str | None:
        """None for a fault that the program survives, or that is part of a crash which was reported."""
        # The runtime's crash handler ends with an abort, and can fault on its way there.
        if stop.thread in self._crashed or (self._crashed and stop.signal == signal.SIGABRT):
            return None
        address = stop.fault_address if stop.signal in (signal.SIGSEGV, signal.SIGBUS) else None
        is_null = address is not None and address <= _PAGE
        if (is_null or stop.signal == signal.SIGFPE) and self._is_managed(stop.address):
            return None
        self._crashed.add(stop.thread)
        if address is None:
            return _NAMES[stop.signal]
        if await self._is_past_stack(stop.thread, address):
            return OVERFLOW
        return f"{_NAMES[stop.signal]} at address {address:#x}"

    def _is_managed(self, address: int) -> bool:
        """The JIT table has only those methods of an ahead-of-time image that the runtime has looked up."""
        return self._code.find(address) is not None or any(
            m.start <= address < m.end and m.path.endswith(_AOT_SUFFIXES) for m in self._process.mappings()
        )

    async def _is_past_stack(self, thread: int, address: int) -> bool:
        """Whether an address is in the newest frame, or just below it."""
        (registers,) = await self._backend.registers(thread, [0], (amd64.STACK_POINTER, amd64.FRAME_POINTER))
        top, base = registers[amd64.STACK_POINTER], registers[amd64.FRAME_POINTER]
        end = base if 0 < base - top < _MAX_FRAME_SIZE else top
        return top - _PAGE <= address < end + _PAGE
