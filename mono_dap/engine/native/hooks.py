"""Stops in the runtime's exported functions, which tell what it loads, compiles and frees.

Two of them are called often and mostly in vain. A debugger takes up to 2 ms to try a breakpoint's condition,
so in a process that we launched they get a *gate* instead: code that decides by itself whether to trap.
"""

from collections.abc import Collection, Iterable, Mapping
from enum import Enum
from itertools import chain, islice

from mono_dap.engine.native.backend.interface import Backend, Cause, Match, Stopped
from mono_dap.engine.native.linux import Process
from mono_dap.engine.native.runtime import amd64, layout
from mono_dap.engine.native.runtime.callbacks import Callbacks
from mono_dap.engine.native.runtime.mono import Mono
from mono_dap.engine.native.runtime.stubs import CompileGate, image_gate

_MAX_VALUES = 48
"""The debugger tries values one by one, so beyond this many it is quicker to stop without asking."""
_MAX_GATE_VALUES = 2048

_Values = frozenset[int] | None
"""None stands for every value."""


class Hook(Enum):
    """The first argument is the image, the domain or the method."""

    IMAGE_USED = "mono_image_addref"
    """Called as an image becomes an assembly, before even the AssemblyLoad event, and at other times."""
    SYMBOLS_GIVEN = "mono_debug_open_image_from_memory"
    """Comes before `IMAGE_USED`. The other arguments are the symbols' address and size."""
    IMAGE_CLOSED = "mono_debug_close_image"
    DOMAIN_CREATED = "mono_debug_domain_create"
    DOMAIN_FREED = "mono_debug_domain_unload"
    COMPILED = "mono_debug_add_method"
    """The code is final but not yet in the JIT table. The other arguments are its record and domain."""


class Request(Enum):
    """What a program asks of its debugger."""

    BREAK = "break"
    LOG = "log"
    """The third argument is the message."""


class Hooks:
    def __init__(self, mono: Mono, backend: Backend, process: Process) -> None:
        self._mono = mono
        self._backend = backend
        self._process = process
        self._addresses: dict[Hook | Request, int] = {hook: mono.address_of(hook.value) for hook in Hook}
        self._traps: dict[Hook, int] = {}
        """Those of the gates."""
        self._compile_gate: CompileGate | None = None
        self._watched: tuple[_Values, _Values] = frozenset(), frozenset()

    def plant_image_gate(self) -> None:
        """Before `install`."""
        address = self._addresses[Hook.IMAGE_USED]
        code = image_gate(self._mono.code_of(Hook.IMAGE_USED.value))
        if code and len(code) <= self._process.runtime.room_at(address):
            self._process.write(address, code)
            self._traps[Hook.IMAGE_USED] = address + code.rindex(amd64.TRAP)

    def plant_compile_gate(self, spare_code: int) -> None:
        """Before anything is compiled or watched."""
        address, start = self._addresses[Hook.COMPILED], self._mono.code_of(Hook.COMPILED.value)
        gate = CompileGate(address, start, spare_code)
        if gate.fits(start) and len(gate.code) <= self._process.runtime.room_at(spare_code):
            self._process.write(spare_code, gate.code)
            self._process.write(address, gate.entry)
            self._traps[Hook.COMPILED], self._compile_gate = gate.trap, gate

    async def install(self) -> None:
        for hook, address in self._addresses.items():
            if hook not in self._traps:
                await self._backend.add_hook(address, enabled=hook is not Hook.COMPILED)
        if Hook.IMAGE_USED not in self._traps:
            has_no_assembly = Match(amd64.ARGUMENTS[0], (layout.Image.ASSEMBLY,), 8, frozenset({0}))
            self._backend.set_hook(self._addresses[Hook.IMAGE_USED], [has_no_assembly])

    async def install_requests(self, callbacks: Callbacks) -> None:
        for request, address in ((Request.BREAK, callbacks.user_break), (Request.LOG, callbacks.log)):
            self._addresses[request] = address
            await self._backend.add_hook(address)

    def cause_of(self, stop: Stopped) -> Hook | Request | None:
        if stop.cause is Cause.HOOK:
            return next((hook for hook, place in self._addresses.items() if place == stop.address), None)
        # A single step over a trap counts as a step.
        gates = self._traps if stop.cause in (Cause.TRAP, Cause.STEP) else {}
        return next((hook for hook, trap in gates.items() if trap + 1 == stop.address), None)

    def turn_off(self, hook: Hook) -> None:
        if hook in self._traps:
            self._process.write(self._traps[hook], amd64.NOP)
        else:
            self._backend.set_hook(self._addresses[hook], None)

    def withdraw(self) -> None:
        """The gates stay, without their traps, since a thread may be in one."""
        for hook in self._traps:
            self.turn_off(hook)

    def watch_compiles(self, methods: Mapping[int, Collection[int]], images: Collection[int]) -> None:
        """Stops for at least these methods, as tokens by image, and for every method of these images."""
        limit = _MAX_GATE_VALUES if self._compile_gate else _MAX_VALUES
        all_images = _at_most(limit, (*images, *methods))
        tokens = None if images else _at_most(limit, chain.from_iterable(methods.values()))
        if self._watched == (all_images, tokens):
            return
        self._watched = all_images, tokens
        if gate := self._compile_gate:
            self._process.write(gate.table, gate.table_for(all_images, tokens))
            return
        fields = (
            ((layout.Method.TOKEN,), 4, tokens),
            ((layout.Method.CLASS, layout.Class.IMAGE), 8, all_images),
        )
        condition = [Match(amd64.ARGUMENTS[0], path, size, values) for path, size, values in fields if values]
        self._backend.set_hook(self._addresses[Hook.COMPILED], condition if methods or images else None)


def _at_most(limit: int, values: Iterable[int]) -> _Values:
    first = list(islice(values, limit + 1))
    return frozenset(first) if len(first) <= limit else None
