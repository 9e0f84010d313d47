"""Objects move, so one is known by the hash code in its header, which moves with it."""

from collections.abc import Callable

from mono_dap.engine.errors import DebugError
from mono_dap.engine.native.runtime.layout import LockWord
from mono_dap.engine.native.runtime.memory import Memory

_HASH_MASK = 0xFFFFFFFF


class Identities:
    def __init__(self, memory: Memory, write: Callable[[int, bytes], None]) -> None:
        self._memory = memory
        self._write = write
        self._given: set[int] = set()

    def of(self, address: int) -> int:
        """Needs a halted process. An object with no hash code gets one, as if from GetHashCode."""
        place = address + LockWord.OFFSET
        word = self._memory.pointer(place)
        monitor = word >> LockWord.TAG_BITS << LockWord.TAG_BITS if word & LockWord.INFLATED else None
        if word & LockWord.HAS_HASH:
            stored = monitor + LockWord.MONITOR_HASH if monitor else None
            code = self._memory.unsigned(stored, 4) if stored else word >> LockWord.TAG_BITS & _HASH_MASK
        elif word and not monitor:
            # A thin lock fills the word, and only the runtime can make the monitor that has room for both.
            raise DebugError(
                'The native engine cannot keep track of an object while it is locked: use "engine": "soft".'
            )
        else:
            code = self._new_code(address)
            if monitor:
                self._write(monitor + LockWord.MONITOR_HASH, code.to_bytes(4, "little"))
            word = (word or code << LockWord.TAG_BITS) | LockWord.HAS_HASH
            self._write(place, word.to_bytes(8, "little"))
        self._given.add(code)
        return code

    def _new_code(self, address: int) -> int:
        code = (address >> LockWord.ALIGNMENT_BITS) * LockWord.HASH_FACTOR & _HASH_MASK
        # After a collection, new objects get the addresses that others had.
        while code in self._given:
            code = (code + 1) & _HASH_MASK
        return code
