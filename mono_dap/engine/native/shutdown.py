"""Keeps a program that ends just after a stop from waiting up to a minute to exit.

A stop makes the thread pool start a worker. One that is on its way to sleep as the runtime shuts down
misses the one signal that tells it so, and the runtime waits until that sleep times out.
"""

import errno
from contextlib import suppress

import trio

from mono_dap.engine.errors import DebugError
from mono_dap.engine.native.backend.interface import Backend
from mono_dap.engine.native.control import Control
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.reader import Reader

_PATIENCE_SECONDS = 0.5
_WORKER = "Thread Pool Worker"
_WORD = 1 << 64
_RESUMED_WAITS = (_WORD - 514, _WORD - 516)
"""The kernel's interim results for a wait that a signal ends, but that goes on after a debugger's stop."""


async def wake_late_workers(backend: Backend, reader: Reader, control: Control) -> None:
    """Ends their waits as the signal would have."""
    is_late = False
    with suppress(DebugError):
        flag = reader.mono.variable("mono_runtime_is_shutting_down", amd64.LOAD_GLOBAL_INT32)
        while True:
            await trio.sleep(_PATIENCE_SECONDS)
            if is_late and control.running and _workers(backend, reader):
                async with control.held():
                    for thread in _workers(backend, reader):
                        (registers,) = await backend.registers(thread, [0], [amd64.RESULT])
                        if registers[amd64.RESULT] in _RESUMED_WAITS:
                            backend.set_registers(thread, {amd64.RESULT: _WORD - errno.EINTR})
            is_late = bool(reader.memory.int32(flag))


def _workers(backend: Backend, reader: Reader) -> list[int]:
    records = reader.threads.records(backend.threads)
    return [thread for thread, record in records.items() if reader.threads.name(record) == _WORKER]
