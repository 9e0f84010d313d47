"""Finds the fault behind a core. Mono's crash handler turns every one into an abort, some frames later."""

import signal
from contextlib import suppress
from struct import Struct

from msgspec import Struct as Record

from mono_dap.engine.native.core_file import CoreFile
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.memory import BadMemory, Memory
from mono_dap.engine.native.unwinder import Interruption, Walked

_DETAILS = Struct("<i4xi4xQ")
"""siginfo_t: the signal, its code, which is positive if the kernel sent it, and the address."""
_ACCESS_FAULTS = (signal.SIGSEGV, signal.SIGBUS)
_FAULTS = (*_ACCESS_FAULTS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT)
_OF_DEBUGGERS = (0, signal.SIGSTOP, signal.SIGINT, signal.SIGTRAP)
"""What gcore's cores name."""
_MAX_SIGNAL_STACK = 1 << 24
"""It is far smaller, but the kernel merges it with the mappings beside it."""
_PAGE = 4096


class Crash(Record, frozen=True):
    level: int
    """The frame that faulted."""
    description: str


def find_crash(core: CoreFile, frames: list[Walked]) -> Crash | None:
    """`frames` are those of the core's first thread. None for a core that was taken of a healthy process."""
    if (number := core.threads[0].signal) in _OF_DEBUGGERS:
        return None
    # The handler can fault again, so the outermost fault is the cause.
    for level, frame in reversed(list(enumerate(frames))):
        with suppress(BadMemory):
            if frame.interruption and (details := _details(core, frame.interruption))[0] in _FAULTS:
                return Crash(level, _describe(frame, *details))
    has_details = len(core.signal_details) >= _DETAILS.size
    details = _DETAILS.unpack_from(core.signal_details) if has_details else (number, 0, 0)
    return Crash(0, _describe(frames[0], *details))


def _details(core: CoreFile, interruption: Interruption) -> tuple[int, ...]:
    memory = Memory(core)
    if not interruption.is_fault:
        return _DETAILS.unpack(memory.read(interruption.context + amd64.SIGNAL_DETAILS, _DETAILS.size))
    # The kernel's record is still on the signal stack, where the runtime has pointed it at its own copy.
    mark = interruption.context.to_bytes(8, "little")
    for mapping in sorted(core.mappings(), key=lambda each: each.end - each.start):
        if not mapping.path and mapping.end - mapping.start <= _MAX_SIGNAL_STACK:
            with suppress(BadMemory):
                data = memory.read(mapping.start, mapping.end - mapping.start)
                position = len(data)
                while (position := data.rfind(mark, 0, position)) >= 0:
                    context = mapping.start + position - amd64.SIGNAL_CONTEXT_ARGUMENT
                    if (details := _details(core, Interruption(context)))[0] in _ACCESS_FAULTS:
                        return details
    return signal.SIGSEGV, 0, 0


def _describe(frame: Walked, number: int, code: int, address: int) -> str:
    if number not in set(signal.Signals):
        return f"Signal {number}"
    text = signal.strsignal(number)
    if number in _ACCESS_FAULTS and 0 < code < amd64.FAULT_WITHOUT_ADDRESS:
        is_past_stack = abs(frame.registers[amd64.DWARF_STACK_POINTER] - address) < _PAGE
        text = "Stack overflow" if is_past_stack else f"{text} at address {address:#x}"
    return f"{text} ({signal.Signals(number).name})"
