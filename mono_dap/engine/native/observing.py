"""The engine on a process that we did not start. It puts nothing into it, so our death cannot harm it."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack

from mono_dap.engine.errors import Unsupported
from mono_dap.engine.events import Halt, ModulesLoaded, ModuleUnloaded, Paused
from mono_dap.engine.interface import CodeLocation, ManagedFrame, StepDepth, Throws
from mono_dap.engine.modules import Module
from mono_dap.engine.native.backend.interface import Backend, Stopped
from mono_dap.engine.native.engine import NativeEngine
from mono_dap.engine.native.linux import Process
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.values import Object


class ObservingEngine(NativeEngine):
    refusal = "Only Mono's debugger agent stops in C# here: wait for a stop of its own."
    plants = False

    def __init__(self, backend: Backend, process: Process, reader: Reader, files: ExitStack) -> None:
        """The process is stopped. If the reader shares another engine's modules, that one reports them."""
        super().__init__(backend, process, reader, files)
        self._opening: Halt | None = None
        """The first stop, which waits until the modules have been taken in."""

    async def start(self) -> None:
        main, *others = self._backend.threads
        managed = self._reader.threads.records(self._backend.threads)
        for thread in (main, *filter(managed.__contains__, others)):
            self._threads.number(thread)
        self._survey(main)
        self._backend.stop_at_faults()
        if not self._reader.images.are_shared:
            self._opening = await self._first_halt()
        self._control.release()

    async def resume(self) -> None:
        opening, self._opening = self._opening, None
        if opening:
            self._report(opening)
        await super().resume()

    async def add_breakpoints(self, locations: Sequence[CodeLocation]) -> list[int | str]:
        return [self.refusal for _ in locations]

    async def arm_step(self, thread: int, depth: StepDepth, modules: Collection[Module]) -> None:
        raise Unsupported(self.refusal)

    async def jump(self, frame: ManagedFrame, il_offset: int) -> None:
        raise Unsupported(self.refusal)

    async def watch_throws(self, throws: Throws) -> None:
        """Exceptions go unseen: the runtime reports them only to callbacks."""

    async def identity(self, target: Object) -> int:
        raise Unsupported(
            "Objects have no lasting ids in a process that is only watched: launch the program."
        )

    async def _first_halt(self) -> Halt:
        return Paused(self._threads.number(self._backend.threads[0]))

    async def _on_stop(self, stop: Stopped) -> None:
        self._control.hold()
        self._survey(self._backend.threads[0])
        await super()._on_stop(stop)
        self._control.release()

    def _survey(self, thread: int) -> None:
        added, removed = self._reader.survey()
        if not self._reader.images.are_shared:
            for module in removed:
                self._report(ModuleUnloaded(module))
            if added:
                self._report(ModulesLoaded(self._threads.number(thread), tuple(added)))
