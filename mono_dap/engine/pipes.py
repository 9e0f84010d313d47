"""Non-blocking descriptors, written without waiting so that a cancelled task never leaves half a message."""

import os
import select
import time

import trio

_CHUNK_BYTES = 256 * 1024
_AWAKE_SECONDS = 0.0003
_GLANCE_MILLISECONDS = 1
_MAX_GLANCES = 16


async def read_some(fd: int) -> bytes:
    """The next bytes from a non-blocking descriptor, or none once the peer has gone."""
    while True:
        try:
            await trio.lowlevel.wait_readable(fd)
        except PermissionError:  # A regular file cannot be polled, and is always ready.
            await trio.lowlevel.checkpoint()
        if (data := read_ready(fd)) is not None:
            return data


def read_ready(fd: int) -> bytes | None:
    """Like `read_some`, but gives None rather than wait."""
    try:
        return os.read(fd, _CHUNK_BYTES)
    except BlockingIOError:
        return None
    except OSError:
        return b""


class Inbox:
    """A descriptor whose reader may also wait by itself for a moment, while no other task runs.

    Most answers come sooner than the scheduler could go to sleep and wake. Waking an idle core takes about as
    long as they do, so the wait begins without sleeping, and only gives way to other processes.
    """

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._readable = select.poll()
        self._readable.register(fd, select.POLLIN)
        self._glances = 0

    async def read(self) -> bytes:
        """As `read_some`."""
        data = await read_some(self._fd)
        self._glances = _MAX_GLANCES if data else 0
        return data

    def glance(self, *, may_sleep: bool = True) -> bytes | None:
        """What comes within a moment. After a miss, or too many in a row, it is the turn of `read`."""
        if self._glances:
            self._glances -= 1
            poll, until = self._readable.poll, time.monotonic() + _AWAKE_SECONDS
            while not (ready := poll(0)) and time.monotonic() < until:
                os.sched_yield()
            if (ready or (may_sleep and poll(_GLANCE_MILLISECONDS))) and (data := read_ready(self._fd)):
                return data
        self._glances = 0
        return None


class Outbox:
    """Writes at once what the peer will take, and keeps the rest in order for `run`."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._backlog = bytearray()
        self._blocked = trio.Event()
        self._drained = trio.lowlevel.ParkingLot()
        self.broken = trio.Event()

    def write(self, data: bytes) -> None:
        if not self._backlog:
            data = data[self._write_some(data) :]
        if data:
            self._backlog += data
            self._blocked.set()

    async def drained(self) -> None:
        if self._backlog:
            await self._drained.park()

    async def run(self) -> None:
        while True:
            await self._blocked.wait()
            while self._backlog:
                await trio.lowlevel.wait_writable(self._fd)
                del self._backlog[: self._write_some(self._backlog)]
            self._blocked = trio.Event()
            self._drained.unpark_all()

    def _write_some(self, data: bytes | bytearray) -> int:
        try:
            return os.write(self._fd, data)
        except BlockingIOError:
            return 0
        except OSError:
            self.broken.set()
            return len(data)
