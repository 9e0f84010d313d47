"""Opens the engine on a process that is already running."""

import os
import signal
import subprocess
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, aclosing, asynccontextmanager, suppress

import trio

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.native import backend as backends
from mono_dap.engine.native import linux
from mono_dap.engine.native.backend.interface import Backend, Exited, Stopped
from mono_dap.engine.native.runtime.mono import Mono
from mono_dap.engine.process import Child
from mono_dap.engine.tasks import background
from mono_dap.engine.types import TypeSystem
lazy from mono_dap.engine.native.engine import NativeEngine
lazy from mono_dap.engine.native.intervening import AttachedEngine
lazy from mono_dap.engine.native.observing import ObservingEngine
lazy from mono_dap.engine.native.runtime.reader import Reader

_DETACH_SECONDS = 5


@asynccontextmanager
async def attach(
    pid: int,
    *,
    debugger: backends.Kind | None,
    debugger_path: str | None,
    search_paths: tuple[str, ...],
    types: TypeSystem | None = None,
) -> AsyncIterator[NativeEngine]:
    """Watches a process, and lets go of it on exit.

    `types` is another engine's on the same process, whose modules are then shared and not reported, and
    the process runs on entry. Without it the modules are reported, and then a `Paused`.
    """
    async with AsyncExitStack() as stack:
        files = stack.enter_context(ExitStack())
        process = linux.open_process(pid, files)
        reader = Reader(Mono.started(process, process.runtime.machine), search_paths, types)
        lifeline = await stack.enter_async_context(_waking(pid))
        backend = await stack.enter_async_context(
            backends.start(debugger, debugger_path, attached=True, lifeline=lifeline)
        )
        await backend.attach(pid)
        await first_stop(backend)
        engine = (ObservingEngine if types else AttachedEngine)(backend, process, reader, files)
        await engine.start()
        await stack.enter_async_context(background(engine.run))
        try:
            yield engine
        finally:
            with trio.move_on_after(_DETACH_SECONDS, shield=True), suppress(DebugError):
                await engine.detach()


@asynccontextmanager
async def _waking(pid: int) -> AsyncIterator[int]:
    """We interrupt with SIGSTOP, which would stop the process for good if we were killed just then.

    So a shell sends SIGCONT once we, and the debugger that inherits the descriptor, have both died.
    """
    watched, lifeline = os.pipe()
    try:
        command = ["/bin/sh", "-c", f"read _; kill -s CONT {pid}"]
        stdio = watched, subprocess.DEVNULL, subprocess.DEVNULL
        async with aclosing(Child(command, cwd="/", tether=lambda: None, stdio=stdio)):
            yield lifeline
    finally:
        os.close(watched)
        os.close(lifeline)
        # A debugger that died may have missed our last interrupt.
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


async def first_stop(backend: Backend) -> Stopped:
    while not isinstance(event := await backend.next_event(), Stopped):
        if isinstance(event, Exited):
            raise Disconnected
    return event
