"""Tells the native debugger about compiled code, so that it can unwind through it."""

import os
from collections.abc import Iterable
from contextlib import suppress

from mono_dap.engine.launcher import system_call
from mono_dap.engine.native import elf
from mono_dap.engine.native.backend.interface import Backend
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.bodies import Body
from mono_dap.engine.native.runtime.memory import BadMemory
from mono_dap.engine.native.runtime.reader import Reader

_MACHINE = elf.Machine(amd64.ELF_MACHINE, amd64.DWARF_RETURN_ADDRESS, amd64.DWARF_DATA_ALIGNMENT)
_CLOSE_ON_EXEC = 1
_MAX_FILES = 32
"""The debugger searches its files one by one for each frame, so beyond this many they are merged."""


class Descriptions:
    """The files are in memory and have no name in any folder, so none can be left behind."""

    def __init__(self, reader: Reader, backend: Backend) -> None:
        self._reader = reader
        self._backend = backend
        self._files: dict[int, list[Body]] = {}
        self._retired: list[int] = []
        self._described: set[Body] = set()

    def describe(self, bodies: Iterable[Body]) -> bool:
        """Describes those that are new, and says whether there were any."""
        new = {body for body in bodies if body.is_jit_compiled} - self._described
        if not new:
            return False
        holds, merging = self._reader.code.holds, len(self._files) >= _MAX_FILES
        for file, old in list(self._files.items()):
            # New code may lie where freed code was.
            if merging or not all(map(holds, old)):
                self._backend.remove_symbols(_path(file), old[0].start)
                self._described.difference_update(self._files.pop(file))
                self._retired.append(file)
                new.update(filter(holds, old))
        self._described |= new
        ordered = sorted(new, key=lambda body: body.start)
        for first in range(0, len(ordered), elf.MAX_FUNCTIONS):
            self._load(ordered[first : first + elf.MAX_FUNCTIONS])
        return True

    def settled(self) -> None:
        """The debugger has carried out all commands so far."""
        while self._retired:
            os.close(self._retired.pop())

    def close(self) -> None:
        self._retired += self._files
        self._files.clear()
        self.settled()

    def _load(self, bodies: list[Body]) -> None:
        functions = {}
        for body in bodies:
            with suppress(BadMemory):
                functions[body] = elf.Function(
                    body.name, body.start, body.size, self._reader.unwinding.of(body)
                )
        if functions:
            file = system_call(amd64.MEMFD_CREATE, b"mono-dap", _CLOSE_ON_EXEC)
            self._files[file] = list(functions)
            with open(file, "wb", closefd=False) as stream:
                stream.write(elf.write(_MACHINE, list(functions.values())))
            self._backend.add_symbols(_path(file))


def _path(file: int) -> str:
    return f"/proc/{os.getpid()}/fd/{file}"
