"""What makes the runtime treat us as its debugger: it reports throws, and says that one is attached."""

from collections.abc import Callable

from mono_dap.engine.interface import Throws
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.callbacks import Callbacks
from mono_dap.engine.native.runtime.memory import Memory
from mono_dap.engine.native.runtime.stubs import Stubs


class Presence:
    """Every change needs a halted process."""

    def __init__(self, callbacks: Callbacks, memory: Memory, write: Callable[[int, bytes], None]) -> None:
        self._callbacks = callbacks
        self._memory = memory
        self._write = write
        self._originals: dict[int, bytes] = {}
        self._stubs = stubs = Stubs(callbacks.spare_code)
        self.spare_code = callbacks.spare_code + len(stubs.code)
        """Where the room that the stubs leave begins."""
        self.after_throw = stubs.after_trap
        """Where a thread stands that reports a throw."""
        write(callbacks.spare_code, stubs.code)
        self._set(callbacks.is_attached, 1, 4)
        # A host that embeds the runtime does not pass our command line on to it.
        self._set(callbacks.keeps_variables, 1, 4)
        for slot in callbacks.is_logging_slots:
            self._set(slot, stubs.answer_yes)

    def watch(self, throws: Throws) -> None:
        stubs = self._stubs
        stub = {Throws.NONE: stubs.after_trap, Throws.ESCAPING: stubs.trap_escaping, Throws.ALL: stubs.trap}
        self._set(self._callbacks.throw_slot, stub[throws])

    def withdraw(self) -> None:
        """The stubs stay, without their trap, since a thread may be in one."""
        self._write(self._stubs.trap, amd64.NOP)
        for address, original in self._originals.items():
            self._write(address, original)

    def _set(self, address: int, value: int, size: int = 8) -> None:
        self._originals.setdefault(address, self._memory.read(address, size))
        self._write(address, value.to_bytes(size, "little"))
