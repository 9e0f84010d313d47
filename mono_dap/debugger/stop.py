"""The time for which the user holds the program."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import trio

from mono_dap.debugger.exceptions import Filter
from mono_dap.debugger.notices import Stopped
from mono_dap.engine.interface import Frame

_GRACE_SECONDS = 0.25


class Stop:
    """Everything read during a stop is void afterwards."""

    def __init__(
        self, cause: Stopped, exception_filter: Filter | None = None, *, shows_il: bool = False
    ) -> None:
        self.cause = cause
        self.exception_filter = exception_filter
        self.shows_il = shows_il
        self.is_native = False
        """Whether the native debugger brought it about, so that the thread may be in any code."""
        self.stacks: dict[int, Sequence[Frame]] = {}
        self.released = trio.Event()
        self._readers: set[trio.CancelScope] = set()
        self._idle = trio.lowlevel.ParkingLot()

    @contextmanager
    def reading(self, scope: trio.CancelScope) -> Iterator[None]:
        """Keeps the program stopped while the block runs. If the user goes on, the scope gets a deadline."""
        self._readers.add(scope)
        try:
            yield
        finally:
            self._readers.remove(scope)
            if not self._readers:
                self._idle.unpark_all()

    async def end_reading(self) -> None:
        if self._readers:
            for scope in self._readers:
                scope.deadline = trio.current_time() + _GRACE_SECONDS
            await self._idle.park()
