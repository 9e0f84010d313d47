"""Typed, bounded reads over a process's memory."""

from collections.abc import Iterator
from typing import Protocol

from mono_dap.engine.errors import DebugError

MAX_READ = 1 << 26
MAX_CHAIN = 1 << 16
_MAX_TEXT = 4096
_TEXT_BLOCK = 256


class BadMemory(DebugError):
    """An address is not mapped, or does not hold what it should."""

    def __init__(self, address: int) -> None:
        super().__init__(f"The program's memory at {address:#x} is unreadable or corrupt.")


class Target(Protocol):
    """All that the reader needs of a process or a core file."""

    def read(self, address: int, size: int) -> bytes:
        """Exactly `size` bytes, or BadMemory."""

    def symbol(self, name: str) -> int | None:
        """The address of something that the runtime exports. `__bss_start` and `_end` always resolve."""


class Memory:
    def __init__(self, target: Target) -> None:
        self._read = target.read

    def read(self, address: int, size: int) -> bytes:
        if not (0 < address < 1 << 62 and 0 <= size <= MAX_READ):
            raise BadMemory(address)
        return self._read(address, size)

    def unsigned(self, address: int, size: int) -> int:
        return int.from_bytes(self.read(address, size), "little")

    def int32(self, address: int) -> int:
        return int.from_bytes(self.read(address, 4), "little", signed=True)

    def pointer(self, address: int) -> int:
        return int.from_bytes(self.read(address, 8), "little")

    def pointers(self, address: int, count: int) -> list[int]:
        return memoryview(self.read(address, 8 * count)).cast("Q").tolist() if count else []

    def text(self, address: int) -> str:
        """A C string. Null reads as empty."""
        data = b""
        while address and b"\0" not in data and len(data) < _MAX_TEXT:
            # An aligned block never crosses into a page that may be unmapped.
            position = address + len(data)
            data += self.read(position, _TEXT_BLOCK - position % _TEXT_BLOCK)
        return data.partition(b"\0")[0].decode("utf-8", "replace")

    def chain(self, node: int, next_offset: int) -> Iterator[int]:
        """The nodes of a linked list."""
        seen: set[int] = set()
        while node:
            if node in seen or len(seen) == MAX_CHAIN:
                raise BadMemory(node)
            seen.add(node)
            yield node
            node = self.pointer(node + next_offset)


class Cursor:
    """Reads the variable-length numbers of a record that came from `address`."""

    def __init__(self, data: bytes, address: int) -> None:
        self._data = data
        self._address = address
        self.position = 0

    @property
    def at_end(self) -> bool:
        return self.position >= len(self._data)

    def take(self, size: int) -> bytes:
        self.position += size
        if self.position > len(self._data):
            raise BadMemory(self._address)
        return self._data[self.position - size : self.position]

    def rest(self) -> bytes:
        return self.take(len(self._data) - self.position)

    def byte(self) -> int:
        try:
            byte = self._data[self.position]
        except IndexError:
            return self.take(1)[0]
        self.position += 1
        return byte

    def uleb(self) -> int:
        if (value := self.byte()) < 0x80:
            return value
        value &= 0x7F
        for shift in (7, 14, 21, 28):
            byte = self.byte()
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise BadMemory(self._address)

    def slebs(self, count: int) -> list[int]:
        """Many at once, which is several times quicker."""
        numbers: list[int] = []
        value = shift = 0
        while len(numbers) < count:
            # Each number that is still to come has at least one more byte.
            for byte in self.take(count - len(numbers)):
                if byte < 0x80:
                    numbers.append(value | ((byte ^ 0x40) - 0x40) << shift)
                    value = shift = 0
                elif shift < 28:
                    value |= (byte & 0x7F) << shift
                    shift += 7
                else:
                    raise BadMemory(self._address)
        return numbers

    def sleb(self) -> int:
        start = self.position
        value = self.uleb()
        sign = 1 << (7 * (self.position - start) - 1)
        return (value ^ sign) - sign

    def zigzag(self) -> int:
        value = self.uleb()
        return (value >> 1) ^ -(value & 1)


class MemoryCursor(Cursor):
    """A cursor over a record whose length is not known in advance."""

    def __init__(self, memory: Memory, address: int) -> None:
        super().__init__(b"", address)
        self._memory = memory

    def take(self, size: int) -> bytes:
        while self.position + size > len(self._data):
            end = self._address + len(self._data)
            if len(self._data) > MAX_READ >> 4:
                raise BadMemory(end)
            self._data += self._memory.read(end, 4096 - end % 4096)
        return super().take(size)
