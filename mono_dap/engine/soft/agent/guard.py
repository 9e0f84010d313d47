"""What the commands check their arguments with."""

import struct

from mono_dap.engine.errors import DebugError
from mono_dap.engine.soft.wire import (
    Reader,
)


class UnsafeCommand(DebugError):
    def __init__(self, what: str) -> None:
        super().__init__(f"Refused a request that could crash or hang the program: {what}.")


def require(condition: object, what: str) -> None:
    if not condition:
        raise UnsafeCommand(what)


def ints(*numbers: int) -> bytes:
    return struct.pack(f">{len(numbers)}i", *numbers)


def nothing(_: Reader) -> None:
    return None


class IdSpace:
    """The agent numbers each kind of thing from 1 up, so every id up to the highest seen exists."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._highest = 0

    def note(self, *ids: int) -> None:
        self._highest = max(self._highest, *ids, 0)

    def read(self, reader: Reader) -> int:
        self.note(found := reader.int32())
        return found

    def read_all(self, reader: Reader) -> list[int]:
        self.note(*(found := reader.ids()))
        return found

    def pack(self, *ids: int) -> bytes:
        require(not ids or (min(ids) > 0 and max(ids) <= self._highest), f"an unknown {self._kind} id")
        return ints(*ids)
