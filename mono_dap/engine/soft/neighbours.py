"""Outlines the libraries beside a program while it starts, so that it need not wait for that at each load."""

import os
from collections import deque
from contextlib import closing, suppress

import trio

from mono_dap.engine.soft.agent import Agent
from mono_dap.symbols import Assembly, SymbolError
from mono_dap.symbols.outline import Outline

_MAX_WAITING = 1000


class Neighbours:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._waiting: deque[tuple[str, str]] = deque(maxlen=_MAX_WAITING)
        """Each library with its symbol file."""
        self._outlines: dict[str, tuple[Outline, str, int] | None] = {}
        """Each with the symbol file and when that last changed, or None once the library has been loaded."""
        self._idle = trio.lowlevel.ParkingLot()
        self._is_starting = True

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting)

    def add_folder(self, folder: str) -> None:
        with suppress(OSError):
            names = set(os.listdir(folder) if self._is_starting else ())
            for library in sorted(name for name in names if name.endswith(".dll")):
                for symbols in names & {library.removesuffix(".dll") + ".pdb", library + ".mdb"}:
                    self._waiting.append((os.path.join(folder, library), os.path.join(folder, symbols)))

    def take(self, path: str, mvid: str) -> Outline | None:
        """The outline of a library that has been loaded, if it is ready and of the same build."""
        ready, self._outlines[path] = self._outlines.get(path), None
        if ready:
            outline, symbol_file, changed = ready
            with suppress(OSError):
                # mcs gives the same id to builds that differ only in their symbols.
                if (outline.mvid, changed) == (mvid.lower(), os.stat(symbol_file).st_ctime_ns):
                    return outline
        return None

    def end(self) -> None:
        """The start-up is over, and what has not been loaded may never be."""
        self._is_starting = False
        self._waiting.clear()
        self._outlines.clear()

    def note_resume(self) -> None:
        if self._waiting:
            self._idle.unpark_all()

    async def run(self) -> None:
        while True:
            await self._idle.park()
            while self._waiting and not self._agent.holds:
                path, symbol_file = self._waiting.popleft()
                if path not in self._outlines:
                    with suppress(SymbolError, OSError):
                        self._outline(path, symbol_file)
                    await trio.lowlevel.checkpoint()

    def _outline(self, path: str, symbol_file: str) -> None:
        changed = os.stat(symbol_file).st_ctime_ns
        with closing(Assembly.open(path, mapped=True)) as library:
            if library.symbols and library.symbols.path == symbol_file:
                self._outlines[path] = Outline.of(library, with_names=True), symbol_file, changed
