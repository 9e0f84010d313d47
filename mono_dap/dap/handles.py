"""Numbers by which the client refers to frames and variables."""

from mono_dap.engine.errors import DebugError


class Handles[T]:
    """A number is never given out twice, so a stale one is an error and never another thing."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._first = 1
        self._items: list[T] = []

    def add(self, item: T) -> int:
        self._items.append(item)
        return self._first + len(self._items) - 1

    def __getitem__(self, handle: int) -> T:
        if not 0 <= handle - self._first < len(self._items):
            raise DebugError(f"The {self._kind} {handle} is not from the current stop: ask for it again.")
        return self._items[handle - self._first]

    def clear(self) -> None:
        self._first += len(self._items)
        self._items = []
