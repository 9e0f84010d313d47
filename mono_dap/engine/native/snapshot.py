"""Stops a process just long enough to copy its threads' registers and stacks.

Threads are seized rather than sent a signal, so the kernel lets them run on if we die.
"""

import ctypes
import errno
import os
import time
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.native import linux
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.memory import MAX_READ, BadMemory

_GET_REGISTERS, _DETACH, _SEIZE, _INTERRUPT = 12, 17, 0x4206, 0x4207
_ALL_THREADS = 0x40000000
_STOP_SECONDS = 1
"""A thread that waits for a disk or a file server cannot be stopped."""

_ptrace = ctypes.CDLL(None, use_errno=True).ptrace
_ptrace.argtypes = (ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p)


class ThreadCopy(Struct):
    registers: dict[str, int]
    start: int
    stack: bytes

    def load(self, address: int) -> int:
        offset = address - self.start
        if not 0 <= offset <= len(self.stack) - 8:
            raise BadMemory(address)
        return int.from_bytes(self.stack[offset : offset + 8], "little")


def take(process: linux.LiveProcess, meanwhile: Callable[[], object]) -> dict[int, ThreadCopy | None]:
    """Each thread by its id, with None for one that would not stop. `meanwhile` runs during the pause."""
    mappings = process.mappings()
    seized: list[int] = []
    stopped: dict[int, int] = {}
    try:
        _stop_all(process.pid, seized, stopped)
        copies: dict[int, ThreadCopy | None] = dict.fromkeys(sorted(seized))
        buffer = ctypes.create_string_buffer(amd64.KERNEL_REGISTERS.size)
        for thread in stopped:
            if _ptrace(_GET_REGISTERS, thread, None, buffer):
                raise Disconnected
            registers = amd64.kernel_registers(buffer.raw)
            top = registers[amd64.STACK_POINTER]
            stack = _mapping_at(mappings, top) or _mapping_at(mappings := process.mappings(), top)
            start, end = (max(top - amd64.RED_ZONE, stack.start), stack.end) if stack else (top, top)
            data = process.read(start, min(end - start, MAX_READ)) if stack else b""
            copies[thread] = ThreadCopy(registers, start, data)
        meanwhile()
        return copies
    finally:
        for thread, signal in stopped.items():
            _ptrace(_DETACH, thread, None, signal)


def _stop_all(pid: int, seized: list[int], stopped: dict[int, int]) -> None:
    """Fills `stopped` with the signal that each thread was about to get, if any."""
    tried: set[int] = set()
    deadline = time.monotonic() + _STOP_SECONDS
    while fresh := _threads(pid) - tried:
        tried |= fresh
        waiting = []
        for thread in fresh:
            if _ptrace(_SEIZE, thread, None, None) == 0:
                _ptrace(_INTERRUPT, thread, None, None)
                waiting.append(thread)
            elif ctypes.get_errno() != errno.ESRCH and thread == pid:
                raise linux.ptrace_denied(pid)
        seized += waiting
        while waiting and time.monotonic() < deadline:
            for thread in tuple(waiting):
                changed, status = os.waitpid(thread, os.WNOHANG | _ALL_THREADS)
                if changed:
                    waiting.remove(thread)
                    if os.WIFSTOPPED(status):
                        stopped[thread] = 0 if status >> 16 else os.WSTOPSIG(status)
                    else:
                        seized.remove(thread)
            os.sched_yield()


def _threads(pid: int) -> set[int]:
    with suppress(OSError):
        return set(map(int, os.listdir(f"/proc/{pid}/task")))
    raise DebugError(f"Process {pid} has ended.")


def _mapping_at(mappings: list[linux.Mapping], address: int) -> linux.Mapping | None:
    mapping = mappings[bisect_right(mappings, address, key=lambda each: each.start) - 1]
    return mapping if mapping.start <= address < mapping.end else None
