"""Keeps the traps in compiled code the same as the traps that are wanted."""

from collections import defaultdict
from collections.abc import Callable

from mono_dap.engine.native.runtime.amd64 import Site
from mono_dap.engine.native.runtime.memory import Memory

Wanted = dict[Site, bytes]
"""The code that each trapping site is to have."""

_PAGE = 4096
_MAX_SITE = 24
_BREAKPOINT = 0xCC


class Traps:
    def __init__(self, memory: Memory, write: Callable[[int, bytes], None]) -> None:
        self._memory = memory
        self._write = write
        self._planted: Wanted = {}
        self.ever: dict[int, Site] = {}
        """Each trap that we have planted, now or before, by where a thread stands after it."""

    def original(self, address: int) -> tuple[bytes, str] | None:
        """The code and text that an instruction had, if it is one that we have changed."""
        for after in range(address + 1, address + _MAX_SITE):
            if (site := self.ever.get(after)) and site.is_at(
                self._memory.read(site.start, after - site.start)
            ):
                return site.originals().get(address)
        return None

    def apply(self, wanted: Wanted) -> None:
        """Needs a halted process. Writes a page at a time, since a step can change thousands of sites."""
        if wanted == self._planted:
            return
        pages: defaultdict[int, dict[int, bytes]] = defaultdict(dict)
        # A site's first byte never changes, and may hold one of the debugger's own breakpoints.
        for site in self._planted.keys() - wanted.keys():
            pages[site.start // _PAGE][site.start + 1] = site.passing[1:]
        for site, code in wanted.items():
            if self._planted.get(site) != code:
                pages[site.start // _PAGE][site.start + 1] = code[1:]
                self.ever[site.after] = site
        for changes in pages.values():
            self._write_page(changes)
        self._planted = wanted

    def _write_page(self, changes: dict[int, bytes]) -> None:
        """Never writes back a breakpoint between two changes: the debugger may be taking it out just now."""
        first = run_start = min(changes)
        old, run = self._memory.read(first, max(changes) - first), bytearray()
        for start, code in sorted(changes.items()):
            between = old[run_start + len(run) - first : start - first]
            if _BREAKPOINT in between:
                self._write(run_start, bytes(run))
                run_start, run = start, bytearray(code)
            else:
                run += between + code
        self._write(run_start, bytes(run))
