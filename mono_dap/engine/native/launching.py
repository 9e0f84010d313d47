"""Starts a program under the native debugger and follows it until the runtime is in memory."""

import os
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress

from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import Engine
from mono_dap.engine.launcher import open_pidfd, signal_pidfd
from mono_dap.engine.native import linux
from mono_dap.engine.native.backend import Kind, start
from mono_dap.engine.native.backend.interface import Backend, Exited, Stopped
from mono_dap.engine.native.runtime.mono import MARKER_SYMBOL, Mono
from mono_dap.engine.process import Preparation, Spawn
from mono_dap.engine.tasks import background
lazy from mono_dap.engine.native.engine import NativeEngine
lazy from mono_dap.engine.native.runtime.reader import Reader

# Together these give every statement an address and every variable a home, and turn inlining off.
_PREPARATION = Preparation(["--debug=mdb-optimizations"], ["gen-seq-points"], hold=True)


@asynccontextmanager
async def launch(
    spawn: Spawn, *, debugger: Kind | None = None, debugger_path: str | None, search_paths: tuple[str, ...]
) -> AsyncIterator[Engine]:
    """Opens the engine on a new process. `debugger_path` is for a debugger that is not on PATH."""
    async with AsyncExitStack() as stack:
        files = stack.enter_context(ExitStack())
        backend = await stack.enter_async_context(start(debugger, debugger_path, attached=False))
        pid = await spawn(_PREPARATION)
        handle = open_pidfd(pid)
        files.callback(os.close, handle)

        engine = None

        def kill() -> None:
            # With no debugger, the process would take the first trap that we left in it for a crash.
            if not (engine and engine.detached):
                with suppress(ProcessLookupError):
                    signal_pidfd(handle, signal.SIGKILL)

        stack.callback(kill)
        async with background(_import_meanwhile):
            await backend.attach(pid)
        # Until a SIGCONT the kernel counts the process as stopped, and would stop each new thread too.
        signal_pidfd(handle, signal.SIGCONT)
        binary = await _reach_runtime(backend, pid, files)
        process = linux.LiveProcess(pid, binary, files)
        engine = NativeEngine(backend, process, Reader(Mono(process, binary.machine), search_paths), files)
        await engine.start()

        follow = engine.run

        async def run() -> None:
            await follow()
            kill()

        await stack.enter_async_context(background(run))
        await stack.enter_async_context(background(engine.watch_shutdown))
        yield engine


async def _import_meanwhile() -> None:
    """gdb takes longer to start than these take to import."""
    import elftools.elf.elffile  # noqa: F401
    import pygdbmi.gdbmiparser  # noqa: F401

    import mono_dap.engine.native.engine  # noqa: F401


async def _reach_runtime(backend: Backend, pid: int, files: ExitStack) -> linux.Binary:
    """The program may be a script that execs Mono, or a host that loads it as a library."""
    seen: set[tuple[str, int]] = set()
    while True:
        match await backend.next_event():
            case Exited(code):
                raise DebugError(
                    f"The runtime ended with code {code} without loading Mono in its own process: make"
                    ' "runtimeExecutable" Mono, or a script that ends with `exec mono "$@"`.'
                )
            case Stopped():
                binary = linux.find_binary(pid, MARKER_SYMBOL, files, seen)
                backend.stop_at_libraries(binary is None)
                if binary is not None:
                    return binary
                backend.resume()
