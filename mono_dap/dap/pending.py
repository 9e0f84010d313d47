"""The requests that are waiting for something, none of which may wait for ever."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import trio
from msgspec import Struct

from mono_dap.engine.traffic import log

MAX_SILENT_SECONDS = 30
_STALLED = (
    f"The program or its native debugger has not answered for {MAX_SILENT_SECONDS} s: "
    "check that neither is suspended or cut off, and try again."
)


class _Wait(Struct):
    refuse: Callable[[str], None] | None
    silent_seconds: int = 0


class Pending:
    def __init__(self) -> None:
        self._waits: dict[trio.CancelScope, _Wait] = {}
        self._idle = trio.lowlevel.ParkingLot()

    def __len__(self) -> int:
        return len(self._waits)

    @contextmanager
    def during(self, scope: trio.CancelScope, refuse: Callable[[str], None] | None) -> Iterator[None]:
        """`refuse` answers the request if a peer stalls, since its handler may be shielded from the scope."""
        self._waits[scope] = _Wait(refuse)
        self._idle.unpark_all()
        try:
            yield
        finally:
            del self._waits[scope]

    async def cancel_all(self) -> None:
        for scope in self._waits:
            scope.cancel()
        await trio.lowlevel.checkpoint()  # For a reader that has yet to start.
        while self._waits:
            await trio.sleep(0.001)

    async def watch(self) -> None:
        while True:
            if not self._waits:
                await self._idle.park()
            heard = log.heard
            await trio.sleep(1)
            for scope, wait in self._waits.items():
                wait.silent_seconds = wait.silent_seconds + 1 if log.heard == heard else 0
                if wait.refuse and wait.silent_seconds == MAX_SILENT_SECONDS:
                    wait.refuse(_STALLED)
                    scope.cancel()
