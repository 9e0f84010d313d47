"""Checked access to untrusted bytes: every read either succeeds or raises `SymbolError`."""

import mmap
import os
import stat
import struct
from bisect import bisect_right
from collections.abc import Callable, Hashable
from functools import cache, lru_cache
from io import BufferedReader, FileIO
from types import SimpleNamespace
from typing import Any
lazy import zlib

import construct

Data = bytes | mmap.mmap

MAX_FILE_BYTES = 512 << 20
MAX_SOURCE_BYTES = 64 << 20
MAX_INFLATED = 256 << 20
_SEARCH_BYTES = 64 << 10
MAX_DEPTH = 64  # Of anything that nests, so that a cycle in a file ends in an error.


class SymbolError(Exception):
    """An assembly or symbol file is unreadable, truncated or corrupt."""


def corrupt(label: str, place: str, problem: str) -> SymbolError:
    """The error for a fault at some place in the file called `label`."""
    return SymbolError(f"{label} is corrupt ({place}: {problem}); rebuild it.")


def read_file(path: str, limit: int = MAX_FILE_BYTES) -> bytes:
    """A copy of a file."""
    return _load(path, limit, lambda file, size: BufferedReader(file).read(size))


def map_file(path: str) -> Data:
    """A file whose pages are read when they are used. That raises SIGBUS once it is rebuilt in place."""
    return _load(path, MAX_FILE_BYTES, _map)


def _map(file: FileIO, size: int) -> Data:
    return mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) if size else b""


def _load[T](path: str, limit: int, take: Callable[[FileIO, int], T]) -> T:
    try:
        # Opening a FIFO waits, and opening a device can act on it. Files in /proc claim to be empty.
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise SymbolError(f"Cannot read {path} (it is not a regular file); check its path.")
        if status.st_size > limit:
            raise SymbolError(
                f"Cannot read {path} (it is over the limit of {limit >> 20} MiB); check its path."
            )
        with FileIO(path) as file:
            return take(file, status.st_size)
    except OSError as error:
        raise SymbolError(f"Cannot read {path} ({error.strerror}); check its path and mode.") from error


class Reader:
    """A cursor over `data[position:end]`, which is the part called `place` of the file called `label`."""

    __slots__ = ("data", "end", "label", "place", "position")

    def __init__(self, data: Data, label: str, place: str, position: int = 0, end: int | None = None):
        self.data, self.label, self.place, self.position = data, label, place, position
        self.end = len(data) if end is None else end

    def error(self, problem: str) -> SymbolError:
        """The error for a fault at the cursor."""
        return corrupt(self.label, f"{self.place} at offset {self.position:#x}", problem)

    def part(self, place: str, offset: int, size: int | None = None) -> Reader:
        """A new cursor `offset` bytes on from this one, over `size` bytes or all the rest."""
        start = self.position + offset
        part = Reader(self.data, self.label, place, start, self.end if size is None else start + size)
        if not self.position <= start <= part.end <= self.end:
            raise part.error("it lies out of bounds")
        return part

    @property
    def remaining(self) -> int:
        return self.end - self.position

    def take(self, size: int) -> bytes:
        start = self.position
        if not 0 <= size <= self.end - start:
            raise self.error("the data ends early")
        self.position = start + size
        return self.data[start : start + size]

    def rest(self) -> bytes:
        return self.take(self.remaining)

    def holds(self, lower_case: bytes) -> bool:
        """Whether the rest has this text in any letter case. The search leaves nothing in memory."""
        data, reach = self.data, _SEARCH_BYTES + len(lower_case)
        starts = range(self.position, self.end, _SEARCH_BYTES)
        found = any(lower_case in data[start : min(start + reach, self.end)].lower() for start in starts)
        if isinstance(data, mmap.mmap):
            data.madvise(mmap.MADV_DONTNEED)
        return found

    def byte(self) -> int:
        position = self.position
        if position >= self.end:
            raise self.error("the data ends early")
        self.position = position + 1
        return self.data[position]

    def peek(self) -> int:
        value = self.byte()
        self.position -= 1
        return value

    def number(self, code: str) -> Any:
        """One little-endian value, by its `struct` code."""
        return self.numbers(code)[0]

    def numbers(self, codes: str) -> tuple[Any, ...]:
        return struct.unpack("<" + codes, self.take(struct.calcsize("<" + codes)))

    def parse(self, layout: construct.Struct) -> Any:
        """One record of a fixed size, read with a `struct` format derived from its layout."""
        names, record, inner = _record_shape(layout)
        parsed = SimpleNamespace()
        fields = parsed.__dict__
        fields.update(zip(names, record.unpack(self.take(record.size))))  # noqa: B905 - strict is slow.
        for name, each in inner:
            fields[name] = Reader(fields[name], self.label, self.place).parse(each)
        return parsed

    def text(self, size: int) -> str:
        return self.take(size).decode("utf-8", "replace")

    def terminated_text(self) -> str:
        """UTF-8 up to a zero byte, which is consumed."""
        text = self.text(self.data.find(b"\0", self.position, self.end) - self.position)
        self.position += 1
        return text

    def compressed(self) -> int:
        """An unsigned integer of ECMA-335 II.23.2."""
        first = self.byte()
        if first < 0x80:
            return first
        if first < 0xC0:
            return (first & 0x3F) << 8 | self.byte()
        if first < 0xE0:
            return (first & 0x1F) << 24 | int.from_bytes(self.take(3), "big")
        raise self.error("a compressed integer is malformed")

    def compressed_signed(self) -> int:
        """A signed integer of ECMA-335 II.23.2, whose sign is rotated into the lowest bit."""
        start = self.position
        value = self.compressed()
        if not value & 1:
            return value >> 1
        return (value >> 1) - {1: 1 << 6, 2: 1 << 13, 4: 1 << 28}[self.position - start]

    def leb128(self) -> int:
        """An integer in seven-bit groups. MDB writes a negative one as its 32-bit complement."""
        value = 0
        for shift in (0, 7, 14, 21, 28):
            group = self.byte()
            value |= (group & 0x7F) << shift
            if group < 0x80:
                return (value & 0x7FFFFFFF) - (value & 0x80000000)
        raise self.error("an integer is too long")

    def inflate(self, size: int) -> bytes:
        """The rest, which is deflated and claims to grow to `size` bytes."""
        if not 0 < size <= MAX_INFLATED:
            raise self.error(f"deflated data claims {size} bytes, and the limit is {MAX_INFLATED}")
        try:
            data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(self.rest(), size + 1)
        except zlib.error as error:
            raise self.error("deflated data is damaged") from error
        if len(data) != size:
            raise self.error("deflated data has the wrong size")
        return data

    def repeat[T](self, count: int, read: Callable[[], T]) -> tuple[T, ...]:
        """`count` items of at least a byte each."""
        if not 0 <= count <= self.remaining:
            raise self.error(f"{count} items cannot fit")
        return tuple([read() for _ in range(count)])


def _struct_code(field: Any, context: object) -> str:
    while isinstance(field, construct.Renamed | construct.IfThenElse):
        if isinstance(field, construct.IfThenElse):
            choice: Any = field
            field = choice.thensubcon if choice.condfunc(context) else choice.elsesubcon
        else:
            field = field.subcon
    if isinstance(field, construct.FormatField):
        return str(field.fmtstr[1:])
    return f"{field.sizeof()}{'x' if isinstance(field, construct.Padded) else 's'}"


@cache
def _record_shape(layout: Any) -> tuple[list[str], struct.Struct, list[tuple[str, construct.Struct]]]:
    named = [field for field in layout.subcons if field.name]
    inner = [(field.name, field.subcon) for field in named if isinstance(field.subcon, construct.Struct)]
    codes = "".join(_struct_code(field, None) for field in layout.subcons)
    return [field.name for field in named], struct.Struct("<" + codes), inner


@lru_cache(maxsize=2048)
def _row_shape(layout: Any, context: Hashable) -> tuple[dict[str, tuple[int, struct.Struct]], struct.Struct]:
    columns, row_format = {}, "<"
    for field in layout.subcons:
        code = _struct_code(field, context)
        columns[field.name] = struct.calcsize(row_format), struct.Struct("<" + code)
        row_format += code
    return columns, struct.Struct(row_format)


def row_size(layout: Any, context: Hashable) -> int:
    return _row_shape(layout, context)[1].size


class Table:
    """Rows of integers, numbered from 1, read with `struct` formats derived from a construct layout.

    Making one moves `source` past its rows. `context` decides the layout's conditional widths.
    """

    def __init__(self, name: str, layout: Any, count: int, source: Reader, context: Hashable = None):
        self.name, self.count = name, count
        self._searches = 0
        self._searched: dict[str, tuple[int, ...]] = {}
        self._columns, self._row = _row_shape(layout, context)
        self._rows = source.part(f"table {name}", 0, count * self._row.size)
        source.position = self._rows.end

    def error(self, row: int, problem: str) -> SymbolError:
        """The error for a fault in a row."""
        return corrupt(self._rows.label, f"row {row} of table {self.name}", problem)

    def _offset(self, row: int) -> int:
        if not 1 <= row <= self.count:
            raise self.error(row, f"there are only {self.count} rows")
        return self._rows.position + (row - 1) * self._row.size

    def row(self, row: int) -> tuple[int, ...]:
        return self._row.unpack_from(self._rows.data, self._offset(row))

    def cell(self, row: int, column: str) -> int:
        offset, cell = self._columns[column]
        value: int = cell.unpack_from(self._rows.data, self._offset(row) + offset)[0]
        return value

    def column(self, column: str) -> tuple[int, ...]:
        """A whole column, gathered by strided slices so that no Python code runs for each row."""
        offset, cell = self._columns[column]
        rows, packed = self._rows, bytearray(self.count * cell.size)
        for index in range(cell.size):
            packed[index :: cell.size] = rows.data[rows.position + offset + index : rows.end : self._row.size]
        return struct.unpack(f"<{self.count}{cell.format[1:]}", packed)

    def last_row_up_to(self, column: str, value: int) -> int:
        """The last row whose cell in a sorted column is at most `value`, or 0."""
        # Unpacking a column costs about as much as one search for each 256 rows, so wait for that many.
        self._searches += 1
        if self._searches <= self.count >> 8:
            return bisect_right(range(1, self.count + 1), value, key=lambda row: self.cell(row, column))
        if column not in self._searched:
            self._searched[column] = self.column(column)
        return bisect_right(self._searched[column], value)

    def rows_with(self, column: str, value: int) -> range:
        """The rows that hold `value` in a sorted column."""
        first = last = self.last_row_up_to(column, value)
        while first and self.cell(first, column) == value:
            first -= 1
        return range(first + 1, last + 1)

    def run(self, row: int, column: str, target: Table) -> range:
        """The rows of `target` that a row owns: from its own cell up to the next row's."""
        end = self.cell(row + 1, column) if row < self.count else target.count + 1
        start = self.cell(row, column)
        # F# writes 0 for a list that it never fills.
        return range(start, min(end, target.count + 1)) if start else range(0)
