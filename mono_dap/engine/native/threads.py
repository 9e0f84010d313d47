"""The threads that the user sees, under small ids that are never reused."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count

from mono_dap.engine.errors import DebugError
from mono_dap.engine.events import Event, ThreadExited, ThreadStarted
from mono_dap.engine.interface import Thread
from mono_dap.engine.native.runtime.memory import BadMemory
from mono_dap.engine.native.runtime.threads import ManagedThreads


class Threads:
    def __init__(self, managed: ManagedThreads, report: Callable[[Event], None]) -> None:
        self._managed = managed
        self._report = report
        self._numbers: dict[int, int] = {}
        self._next = count(1)

    def number(self, kernel_id: int) -> int:
        """The id of a live thread, which is announced if it is new."""
        if kernel_id not in self._numbers:
            self._numbers[kernel_id] = next(self._next)
            self._report(ThreadStarted(self._numbers[kernel_id]))
        return self._numbers[kernel_id]

    def remove(self, kernel_id: int) -> None:
        if number := self._numbers.pop(kernel_id, None):
            self._report(ThreadExited(number))

    def kernel_id(self, number: int) -> int:
        for kernel_id, candidate in self._numbers.items():
            if candidate == number:
                return kernel_id
        raise DebugError(f"There is no thread {number}: it may have ended.")

    def record(self, kernel_id: int) -> int | None:
        """The runtime's own record of a thread."""
        return self._managed.records(self._numbers).get(kernel_id)

    def listing(self) -> list[Thread]:
        names = {}
        # A running process may be changing the table.
        with suppress(BadMemory):
            for kernel_id, record in self._managed.records(self._numbers).items():
                names[kernel_id] = self._managed.name(record)
        return [Thread(number, names.get(kernel_id)) for kernel_id, number in self._numbers.items()]
