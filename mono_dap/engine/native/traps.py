"""Keeps the traps in compiled code the same as the traps that are wanted."""

from collections import defaultdict
from collections.abc import Callable

from mono_dap.engine.native.runtime.amd64 import Site
from mono_dap.engine.native.runtime.memory import Memory

Wanted = dict[Site, bytes]
"""The code that each trapping site is to have."""

_PAGE = 4096


class Traps:
    def __init__(self, memory: Memory, write: Callable[[int, bytes], None]) -> None:
        self._memory = memory
        self._write = write
        self._planted: Wanted = {}
        self.ever: set[int] = set()
        """Where threads stand after each trap that we have planted, now or before."""

    def apply(self, wanted: Wanted) -> None:
        """Needs a halted process. Writes a page at a time, since a step can change thousands of sites."""
        if wanted == self._planted:
            return
        pages: defaultdict[int, dict[int, bytes]] = defaultdict(dict)
        for site in self._planted.keys() - wanted.keys():
            pages[site.start // _PAGE][site.start] = site.passing
        for site, code in wanted.items():
            if self._planted.get(site) != code:
                pages[site.start // _PAGE][site.start] = code
                self.ever.add(site.after)
        for changes in pages.values():
            first, last = min(changes), max(changes)
            span = bytearray(self._memory.read(first, last - first))
            for start, code in sorted(changes.items()):
                span[start - first : start - first + len(code)] = code
            self._write(first, bytes(span))
        self._planted = wanted
