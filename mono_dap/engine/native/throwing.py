"""Which throws stop the process, and what the thrower was doing.

The runtime tells its debugger of a throw once it has looked for a handler. It keeps quiet about one that
comes out of its own C code and is going to be caught, so those are seen as they are rethrown.
"""

from collections.abc import Mapping

from mono_dap.engine.interface import Throws
from mono_dap.engine.native.backend.interface import Backend, Cause, Stopped
from mono_dap.engine.native.presence import Presence
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.native.stacks import Stacks

_RETHROWERS = ("rethrow_exception", "rethrow_preserve_exception")


class Throwing:
    def __init__(self, reader: Reader, backend: Backend, stacks: Stacks) -> None:
        self._reader = reader
        self._backend = backend
        self._stacks = stacks
        self.wanted = Throws.NONE
        self._applied: Throws | None = None
        self._trap: int | None = None
        self._hooks: dict[str, int] = {}
        self._hooked: dict[int, tuple[int, int, int]] = {}
        """For each thread, the exception and the place of the last throw that a hook saw."""

    async def apply(self, presence: Presence) -> None:
        """Needs a halted process. Early in the runtime's start-up, some is left for a later call."""
        self._trap = presence.after_throw
        is_all = self.wanted is Throws.ALL
        for name in _RETHROWERS:
            if is_all and name not in self._hooks and (start := self._reader.code.trampoline(name)):
                self._hooks[name] = start
                await self._backend.add_hook(start)
                self._applied = None
        if self._applied is not self.wanted:
            self._applied = self.wanted
            presence.watch(self.wanted)
            for hook in self._hooks.values():
                self._backend.set_hook(hook, [] if self.wanted is Throws.ALL else None)

    def caused(self, stop: Stopped) -> bool:
        if stop.cause is Cause.HOOK:
            return stop.address in self._hooks.values()
        return stop.cause is Cause.TRAP and stop.address == self._trap

    async def exception(self, stop: Stopped) -> int | None:
        """The exception's address, unless this throw was seen before. The stack then starts at the throw."""
        (real,) = await self._backend.registers(stop.thread, [0], amd64.CONTEXT)
        exception, context, _ = (real[name] for name in amd64.ARGUMENTS)
        saved = self._caller(real) if stop.cause is Cause.HOOK else self._saved(context)
        throw = (exception, saved[amd64.PROGRAM_COUNTER], saved[amd64.STACK_POINTER])
        if stop.cause is Cause.HOOK:
            self._hooked[stop.thread] = throw
        elif self._hooked.pop(stop.thread, None) == throw:
            return None
        self._stacks.show_from(stop.thread, {name: saved[name] for name in amd64.PRESERVED}, real)
        return exception

    def _saved(self, context: int) -> Mapping[str, int]:
        words = self._reader.memory.pointers(context, len(amd64.CONTEXT))
        return dict(zip(amd64.CONTEXT, words, strict=True))

    def _caller(self, entry: Mapping[str, int]) -> Mapping[str, int]:
        """As the runtime does, this takes the thrower to be inside its call instruction."""
        top = entry[amd64.STACK_POINTER]
        inside_call = self._reader.memory.pointer(top) - 1
        return {**entry, amd64.PROGRAM_COUNTER: inside_call, amd64.STACK_POINTER: top + 8}
