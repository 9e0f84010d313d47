"""Breakpoints in the runtime's exported functions, which tell what it loads, compiles and frees."""

from collections.abc import Collection, Mapping
from enum import Enum
from itertools import islice

from mono_dap.engine.native.backend.interface import Backend, Match
from mono_dap.engine.native.runtime import amd64, layout
from mono_dap.engine.native.runtime.callbacks import Callbacks
from mono_dap.engine.native.runtime.mono import Mono

_MAX_VALUES = 48
"""The debugger tries values one by one, so beyond this many it is quicker to stop without asking."""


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
    def __init__(self, mono: Mono, backend: Backend) -> None:
        self._backend = backend
        self._addresses: dict[Hook | Request, int] = {hook: mono.address_of(hook.value) for hook in Hook}
        self._condition: list[Match] | None = None

    async def install(self) -> None:
        for hook, address in self._addresses.items():
            await self._backend.add_hook(address, enabled=hook is not Hook.COMPILED)
        has_no_assembly = Match(amd64.ARGUMENTS[0], (layout.Image.ASSEMBLY,), 8, frozenset({0}))
        self._backend.set_hook(self._addresses[Hook.IMAGE_USED], [has_no_assembly])

    async def install_requests(self, callbacks: Callbacks) -> None:
        for request, address in ((Request.BREAK, callbacks.user_break), (Request.LOG, callbacks.log)):
            self._addresses[request] = address
            await self._backend.add_hook(address)

    def at(self, address: int) -> Hook | Request | None:
        return next((hook for hook, place in self._addresses.items() if place == address), None)

    def turn_off(self, hook: Hook) -> None:
        self._backend.set_hook(self._addresses[hook], None)

    def watch_compiles(self, methods: Mapping[int, Collection[int]], images: Collection[int]) -> None:
        """Stops for at least these methods, as tokens by image, and for every method of these images."""
        condition = None
        if methods or images:
            method, every_image = amd64.ARGUMENTS[0], frozenset((*images, *methods))
            # One too many is enough to rule a match out.
            tokens = frozenset(token for each in methods.values() for token in islice(each, _MAX_VALUES + 1))
            of_image = Match(method, (layout.Method.CLASS, layout.Class.IMAGE), 8, every_image)
            matches = [of_image] if images else [Match(method, (layout.Method.TOKEN,), 4, tokens), of_image]
            condition = [match for match in matches if len(match.values) <= _MAX_VALUES]
        if condition != self._condition:
            self._condition = condition
            self._backend.set_hook(self._addresses[Hook.COMPILED], condition)
