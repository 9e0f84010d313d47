"""C# breakpoints and steps in a process that we attached to.

They are the native debugger's breakpoints, which it takes out even if we are killed, and there are none
until the user asks for one.
"""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from functools import cached_property

import trio

from mono_dap.engine.errors import Unsupported
from mono_dap.engine.interface import CodeLocation, StepDepth
from mono_dap.engine.machine import AddressSpot
from mono_dap.engine.modules import Module
from mono_dap.engine.native.backend.interface import Backend, Cause, Stopped
from mono_dap.engine.native.engine import NativeEngine
from mono_dap.engine.native.linux import Process
from mono_dap.engine.native.observing import ObservingEngine
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.native.traps import Traps, Wanted

_NEEDS_FLAGS = (
    "C# breakpoints and steps need a process that was started with MONO_DEBUG=gen-seq-points and"
    " --debug=mdb-optimizations: restart it so, or launch it."
)


class _SpotTraps(Traps):
    """A breakpoint on the nop that ends a sequence point, where a trap would be."""

    def __init__(self, backend: Backend, process: Process, reader: Reader) -> None:
        super().__init__(reader.memory, process.write)
        self._backend = backend
        self._ends: set[int] = set()
        self.spots: dict[int, int] = {}

    def apply(self, wanted: Wanted) -> None:
        self._ends = {site.after for site in wanted}
        self.ever.update((site.after, site) for site in wanted)
        for end in self.spots.keys() - self._ends:
            self._backend.remove_spot(self.spots.pop(end))

    async def settle(self) -> None:
        """Adds what `apply` found missing."""
        for end in self._ends - self.spots.keys():
            self.spots[end] = (await self._backend.add_spot(AddressSpot(end - len(amd64.NOP)))).id


class AttachedEngine(ObservingEngine):
    refusal = "A thread cannot jump in a process attached by processId: launch the program for that."

    def __init__(self, backend: Backend, process: Process, reader: Reader, files: ExitStack) -> None:
        super().__init__(backend, process, reader, files)
        self._traps = self._spot_traps = _SpotTraps(backend, process, reader)
        self._has_hooks = False
        self._preparing = trio.Lock()

    async def add_breakpoints(self, locations: Sequence[CodeLocation]) -> list[int | str]:
        async with self._control.held():
            if not self._has_sites:
                return [_NEEDS_FLAGS for _ in locations]
            outcomes = await NativeEngine.add_breakpoints(self, locations)
            await self._prepare()
            return outcomes

    async def arm_step(self, thread: int, depth: StepDepth, modules: Collection[Module]) -> None:
        async with self._control.held():
            if not self._has_sites:
                raise Unsupported(_NEEDS_FLAGS)
            await NativeEngine.arm_step(self, thread, depth, modules)
            await self._prepare()

    @cached_property
    def _has_sites(self) -> bool:
        methods = map(self._reader.code.methods_of, self._reader.images.modules)
        return any(
            body.is_exact and body.homes for each in methods for (body, *_) in filter(None, each.values())
        )

    async def _prepare(self) -> None:
        with trio.CancelScope(shield=True):
            async with self._preparing:
                if not self._has_hooks:
                    self._has_hooks = True
                    await self._hooks.install()
                self._plant()
                await self._spot_traps.settle()

    async def _interpret(self, stop: Stopped) -> None:
        end = stop.address + len(amd64.NOP)
        if stop.cause is Cause.SPOT and self._spot_traps.spots.get(end) in stop.spots:
            self._backend.set_registers(stop.thread, {amd64.PROGRAM_COUNTER: end})
            stop = Stopped(stop.thread, end, Cause.TRAP, stop.spots)
        await super()._interpret(stop)
        if self._has_hooks:
            await self._prepare()

    async def _appear(self) -> None:
        """Callbacks of ours would outlive us."""

    def _survey(self, thread: int) -> None:
        if not self._has_hooks:
            super()._survey(thread)
