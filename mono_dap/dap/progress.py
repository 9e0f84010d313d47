"""Progress events for whatever takes long enough for the user to wonder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

import trio
from msgspec import Struct

from mono_dap.dap.client import Json

_PATIENCE_SECONDS = 0.5


class _Work(Struct):
    title: str
    request: int | None
    scope: trio.CancelScope | None
    due: float
    is_shown: bool = False


class Progress:
    """One task watches all the work, so that a quick request pays for no timer."""

    def __init__(self, send: Callable[[str, Json], None]) -> None:
        self._send = send
        self._numbers = count(1)
        self._work: dict[str, _Work] = {}
        self._idle = trio.lowlevel.ParkingLot()
        self.is_wanted = False

    @contextmanager
    def during(
        self, title: str, request: int | None = None, scope: trio.CancelScope | None = None
    ) -> Iterator[None]:
        key = str(next(self._numbers))
        work = self._work[key] = _Work(title, request, scope, trio.current_time() + _PATIENCE_SECONDS)
        if self.is_wanted:
            self._idle.unpark_all()
        try:
            yield
        finally:
            del self._work[key]
            if work.is_shown:
                self._send("progressEnd", {"progressId": key})

    def cancel(self, request: int | None, progress: str | None) -> None:
        for key, work in self._work.items():
            if work.scope and (key == progress or (request is not None and work.request == request)):
                work.scope.cancel()

    async def run(self) -> None:
        while True:
            waiting = next((item for item in self._work.items() if not item[1].is_shown), None)
            if waiting is None or not self.is_wanted:
                await self._idle.park()
                continue
            key, work = waiting
            await trio.sleep_until(work.due)
            if key in self._work:
                work.is_shown = True
                body = {"progressId": key, "title": work.title, "cancellable": work.scope is not None}
                self._send("progressStart", body | ({"requestId": work.request} if work.request else {}))
