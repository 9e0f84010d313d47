"""Takes out of a process the breakpoints that a debugger left there when it died."""

import os
import re
import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from itertools import chain

from mono_dap.engine.machine import AddressSpot, FunctionSpot, Placed, SourceSpot
from mono_dap.engine.native.backend.interface import BackendEvent, Stopped

_Spot = SourceSpot | FunctionSpot | AddressSpot

_BREAKPOINT = b"\xcc"
_PAGE = 4096
_CODE = re.compile(rb"^(\w+)-(\w+) r-xp (\w+) \S+ (\d+) +(/.*)$", re.MULTILINE)


class Leftovers:
    """Code that has a file is compared with it. For the JIT's, we remember what each breakpoint covers."""

    def __init__(self) -> None:
        self.pid = 0
        self._covered: dict[int, bytes] = {}
        self._addresses: dict[int, int] = {}

    async def add(self, spot: _Spot, add: Callable[[_Spot], Awaitable[Placed]]) -> Placed:
        if not (self.pid and isinstance(spot, AddressSpot)):
            return await add(spot)
        with suppress(OSError, OverflowError), open(f"/proc/{self.pid}/mem", "rb", buffering=0) as file:
            if (byte := os.pread(file.fileno(), 1, spot.address)) != _BREAKPOINT:
                self._covered[spot.address] = byte
        placed = await add(spot)
        self._addresses[placed.id] = spot.address
        return placed

    def note_removal(self, spot: int) -> None:
        self._addresses.pop(spot, None)

    def note_event(self, event: BackendEvent) -> None:
        """Only the next stop shows that the debugger has carried out a removal."""
        if self._covered and isinstance(event, Stopped):
            for address in self._covered.keys() - self._addresses.values():
                del self._covered[address]

    def remove(self) -> None:
        """The process runs meanwhile, and dies if it meets a breakpoint first."""
        if not self.pid:
            return
        with suppress(OSError), open(f"/proc/{self.pid}/mem", "r+b", buffering=0) as file:
            memory = file.fileno()
            for address, original in chain(self._covered.items(), _changed_in_libraries(self.pid, memory)):
                with suppress(OSError):
                    if os.pread(memory, 1, address) == _BREAKPOINT:
                        os.pwrite(memory, original, address)
        # The debugger may have been interrupting it, with SIGSTOP.
        with suppress(OSError):
            os.kill(self.pid, signal.SIGCONT)


def _changed_in_libraries(pid: int, memory: int) -> Iterator[tuple[int, bytes]]:
    """A debugger has breakpoints of its own too, such as in the dynamic loader."""
    with open(f"/proc/{pid}/maps", "rb") as maps:
        mappings = _CODE.findall(maps.read())
    for low, high, offset, inode, path in mappings:
        with suppress(OSError), open(b"/proc/%d/root%b" % (pid, path), "rb") as file:
            if os.fstat(file.fileno()).st_ino != int(inode):
                continue
            file.seek(int(offset, 16))
            for page in range(int(low, 16), int(high, 16), _PAGE):
                if (original := file.read(_PAGE)) != (now := os.pread(memory, _PAGE, page)):
                    changed = [at for at, (a, b) in enumerate(zip(original, now, strict=False)) if a != b]
                    # Any other change is the program's own patch, of which 0xCC may be a part.
                    for at in changed:
                        if at - 1 not in changed and at + 1 not in changed:
                            yield page + at, original[at : at + 1]
