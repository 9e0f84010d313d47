"""The engine on a core file."""

import errno
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager

import trio

from mono_dap.engine.errors import DebugError
from mono_dap.engine.events import Crashed, Halt, Paused
from mono_dap.engine.native import backend as backends
from mono_dap.engine.native.attaching import first_stop
from mono_dap.engine.native.core_file import CoreFile
from mono_dap.engine.native.crashes import find_crash
from mono_dap.engine.native.libraries import Libraries
from mono_dap.engine.native.observing import ObservingEngine
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.mono import Mono
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.native.unwinder import Walker
from mono_dap.engine.tasks import background


class CoreEngine(ObservingEngine):
    refusal = "A core file cannot run, so nothing stops in it: launch the program for that."
    crash: tuple[int, str] | None = None
    """The thread that faulted, and how."""

    async def start(self) -> None:
        self._control.hold()  # For good.
        await super().start()

    async def _first_halt(self) -> Halt:
        if self.crash is None:
            return Paused(self._threads.number(self._backend.threads[0]))
        return Crashed(self._threads.number(self.crash[0]), self.crash[1])


@asynccontextmanager
async def open_core(
    path: str, *, debugger: backends.Kind | None, debugger_path: str | None, search_paths: tuple[str, ...]
) -> AsyncIterator[CoreEngine]:
    """The modules are reported, and then `Crashed`, or `Paused` if the core is of a healthy process."""
    async with AsyncExitStack() as stack:
        files = stack.enter_context(ExitStack())
        core = CoreFile(os.path.abspath(path), search_paths, files)
        backend = await stack.enter_async_context(backends.start(debugger, debugger_path, attached=False))
        reader = Reader(Mono.started(core, core.runtime.machine), search_paths)
        reader.code.precompiled.survey(reader.mono.images())
        first, shown = core.threads[0], core.path
        frames, _ = Walker(reader, Libraries(core)).walk(first.registers, reader.memory.pointer)
        crash = find_crash(core, frames)
        if crash and crash.level:
            copy = files.enter_context(tempfile.TemporaryFile()).fileno()  # noqa: SIM115
            await _rewind(core, frames[crash.level].named_registers(), copy)
            shown = f"/proc/{os.getpid()}/fd/{copy}"
        await backend.open_core(core.executable, shown)
        await first_stop(backend)
        engine = CoreEngine(backend, core, reader, files)
        engine.crash = (first.id, crash.description) if crash else None
        await engine.start()
        await stack.enter_async_context(background(engine.run))
        yield engine


async def _rewind(core: CoreFile, registers: dict[str, int], copy: int) -> None:
    """Makes a copy whose first thread stands at the fault: no debugger unwinds there from Mono's handler."""
    source, first, position = core.file.fileno(), core.threads[0], 0
    try:
        os.ftruncate(copy, size := os.fstat(source).st_size)
        # Most of a core is holes.
        while position < size:
            position = os.lseek(copy, os.lseek(source, position, os.SEEK_DATA), os.SEEK_SET)
            length = min(os.lseek(source, position, os.SEEK_HOLE) - position, 1 << 24)
            position += os.sendfile(copy, source, position, length)
            await trio.lowlevel.checkpoint()
    except OSError as error:
        if error.errno != errno.ENXIO:
            raise DebugError(
                f"Cannot copy the core file ({error.strerror}): set TMPDIR to a folder with room for it."
            ) from None
    os.pwrite(
        copy, amd64.KERNEL_REGISTERS.pack(*(first.registers | registers).values()), first.registers_offset
    )
