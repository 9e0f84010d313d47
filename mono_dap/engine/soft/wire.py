"""The debugger agent's wire format: packets, and the values inside them. No I/O.

Everything is big-endian. Most layouts depend on tags inside them and are read thousands of times per
request, so they are walked with `struct` directly.
"""

import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

from msgspec import Struct

from mono_dap.engine.errors import DebugError

HANDSHAKE = b"DWP-Handshake"
MAX_PACKET_BYTES = 256 * 1024 * 1024
MAX_STRUCT_DEPTH = 100

# Later versions add nothing that we use. From 2.49 a crash sends an event unasked and then sleeps for four
# seconds, and from 2.52 frames lose their ids once the position is set.
NEWEST_MINOR_VERSION = 47
# Earlier agents can call a boxed struct's methods on the wrong address, and mix up the names of locals.
OLDEST_MINOR_VERSION = 42

_HEADER = struct.Struct(">IIBH")
_REPLY_FLAG = 0x80
_INT = struct.Struct(">i")


class ProtocolError(DebugError):
    def __init__(self, what: str) -> None:
        super().__init__(f"The peer does not speak Mono's debugger protocol: {what}.")


class AgentTooOld(DebugError):
    def __init__(self, what: str) -> None:
        super().__init__(f"This runtime's debugger agent cannot {what}. Use Mono 6.8 or newer.")


class Features(Struct, frozen=True):
    """What an agent's protocol version means for us.

    Layouts follow the version that we choose, and the agent's defects its own. Defects were fixed with no new
    version number, so each counts as present until a version that is known to be free of it.
    """

    minor: int
    local_scopes: bool
    assembly_domains: bool
    typed_pointers: bool
    tokens: bool
    """Methods can be asked for by token, and assemblies and their symbols can be downloaded."""
    misses_racing_hits: bool
    """A thread that reaches a breakpoint during a suspension waits there, and then skips it."""
    checks_steps: bool
    """A step on a thread that is not parked is refused, and does not abort the program."""
    passes_nullables: bool
    constructs_strings: bool
    returns_references: bool
    takes_generic_enums: bool
    """It takes a value of an enum that is nested in a generic type, and does not abort the program."""

    @classmethod
    def of(cls, major: int, minor: int) -> Features:
        if major != 2 or minor < OLDEST_MINOR_VERSION:
            raise DebugError(
                f"The runtime's debugger protocol is {major}.{minor}, but 2.{OLDEST_MINOR_VERSION} or a "
                "later 2.x is needed. Use a newer Mono."
            )
        spoken = min(minor, NEWEST_MINOR_VERSION)
        return cls(
            spoken,
            local_scopes=spoken >= 43,
            assembly_domains=spoken >= 45,
            typed_pointers=spoken >= 46,
            tokens=spoken >= 47,
            misses_racing_hits=minor < 57,
            checks_steps=minor >= 45,
            passes_nullables=minor >= 46,
            constructs_strings=minor >= 46,
            returns_references=minor >= 54,
            takes_generic_enums=minor >= 54,
        )


class EventKind(IntEnum):
    VM_START = 0
    VM_DEATH = 1
    THREAD_START = 2
    THREAD_DEATH = 3
    APPDOMAIN_CREATE = 4
    APPDOMAIN_UNLOAD = 5
    ASSEMBLY_LOAD = 8
    ASSEMBLY_UNLOAD = 9
    BREAKPOINT = 10
    STEP = 11
    EXCEPTION = 13
    KEEPALIVE = 14
    USER_BREAK = 15
    USER_LOG = 16


class Tag:
    """The first byte of a value. Most are ECMA-335 element types."""

    VOID = 0x01
    STRING = 0x0E
    I8 = 0x0A
    PTR = 0x0F
    VALUETYPE = 0x11
    CLASS = 0x12
    ARRAY = 0x14
    FNPTR = 0x1B
    OBJECT = 0x1C
    SZARRAY = 0x1D
    NULL = 0xF0
    PARENT_VTYPE = 0xF2
    REFERENCES = frozenset({STRING, CLASS, ARRAY, OBJECT, SZARRAY})


# Small numbers travel sign-extended to four bytes, unsigned ones too, so only their own bytes are read.
_NUMBERS = {
    tag: struct.Struct(">" + layout)
    for tag, layout in enumerate(("3x?", "2xH", "3xb", "3xB", "2xh", "2xH", "i", "I", "q", "Q", "f", "d"), 2)
}

RawValue = tuple[int, Any]
"""A tag with a number, an object id, None, or for a struct its type id and a list of its fields."""


class Packet(Struct):
    id: int
    is_reply: bool
    code: int
    """A reply's error code, or a command's set and number."""
    body: bytes


def command_packet(packet_id: int, command: int, body: bytes) -> bytes:
    return _HEADER.pack(_HEADER.size + len(body), packet_id, 0, command) + body


def pack_text(text: str) -> bytes:
    data = text.encode()
    return _INT.pack(len(data)) + data


def pack_value(value: RawValue) -> bytes:
    """A value as the agent takes it: every reference is tagged OBJECT, and no struct is marked an enum."""
    tag, payload = value
    if layout := _NUMBERS.get(tag):
        return bytes([tag]) + layout.pack(payload)
    if tag == Tag.VALUETYPE:
        type_id, fields = payload
        return struct.pack(">Bxii", tag, type_id, len(fields)) + b"".join(map(pack_value, fields))
    return bytes([Tag.NULL]) if tag == Tag.NULL else struct.pack(">Bi", Tag.OBJECT, payload)


class PacketSplitter:
    """Cuts the agent's byte stream, fed in pieces of any size, into packets."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[Packet]:
        try:
            yield from self._split(data)
        except MemoryError:
            self._buffer = bytearray()
            raise ProtocolError("a packet does not fit in memory") from None

    def _split(self, data: bytes) -> Iterator[Packet]:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= _HEADER.size:
            length, packet_id, flags, code = _HEADER.unpack_from(buffer)
            if not _HEADER.size <= length <= MAX_PACKET_BYTES:
                raise ProtocolError(f"a packet claims {length} bytes, and the limit is {MAX_PACKET_BYTES}")
            if len(buffer) < length:
                return
            body = bytes(memoryview(buffer)[_HEADER.size : length])
            del buffer[:length]
            yield Packet(packet_id, flags == _REPLY_FLAG, code, body)


class Reader:
    """Reads the fields of one packet in order."""

    __slots__ = ("_data", "_position")

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    @property
    def is_at_end(self) -> bool:
        return self._position == len(self._data)

    def take(self, size: int) -> bytes:
        start, self._position = self._position, self._position + size
        if size < 0 or self._position > len(self._data):
            raise ProtocolError("a packet is cut short")
        return self._data[start : self._position]

    def byte(self) -> int:
        return self.take(1)[0]

    def int32(self) -> int:
        return int.from_bytes(self.take(4), signed=True)

    def int64(self) -> int:
        return int.from_bytes(self.take(8), signed=True)

    def blob(self) -> bytes:
        return self.take(self.int32())

    def text(self) -> str:
        return self.blob().decode(errors="replace")

    def rows(self, layout: str) -> list[tuple[Any, ...]]:
        """A count, then that many rows of a fixed layout."""
        return list(struct.iter_unpack(layout, self.take(self.int32() * struct.calcsize(layout))))

    def ids(self) -> list[int]:
        return [row[0] for row in self.rows(">i")]

    def values(self, count: int, features: Features, depth: int = 0) -> list[RawValue]:
        data = self._data
        values: list[RawValue] = []
        try:
            for _ in range(count):
                tag = data[self._position]
                self._position += 1
                if layout := _NUMBERS.get(tag):
                    values.append((tag, layout.unpack_from(data, self._position)[0]))
                    self._position += layout.size
                else:
                    values.append((tag, self._other_value(tag, features, depth)))
        except IndexError, struct.error:
            raise ProtocolError("a value is cut short") from None
        return values

    def _other_value(self, tag: int, features: Features, depth: int) -> object:
        if tag in Tag.REFERENCES or tag == Tag.PARENT_VTYPE:
            return self.int32()
        if tag in (Tag.NULL, Tag.VOID):
            return None
        if tag == Tag.VALUETYPE:
            if depth >= MAX_STRUCT_DEPTH:
                raise DebugError(f"Structs are nested more than {MAX_STRUCT_DEPTH} deep here.")
            self.byte()
            return self.int32(), self.values(self.int32(), features, depth + 1)
        if tag in (Tag.PTR, Tag.FNPTR):
            address = int.from_bytes(self.take(8))
            if features.typed_pointers:
                self.int32()
            return address
        raise ProtocolError(f"a value has the unknown tag {tag:#x}")


class AgentEvent(Struct):
    kind: EventKind
    request: int
    thread: int
    subject: int = 0
    """The domain, assembly, method, exception or log level that the event is about."""
    exit_code: int | None = None
    il_offset: int = 0
    category: str = ""
    message: str = ""


class EventSet(Struct):
    """Events that happened at one place. If it `suspends`, one resume answers them all."""

    suspends: bool
    events: list[AgentEvent]


_BARE_EVENTS = (EventKind.THREAD_START, EventKind.THREAD_DEATH, EventKind.KEEPALIVE, EventKind.USER_BREAK)


def parse_events(body: bytes) -> EventSet:
    reader = Reader(body)
    suspends = reader.byte() != 0
    events = []
    for _ in range(reader.int32()):
        try:
            kind = EventKind(reader.byte())
        except ValueError:
            raise ProtocolError("an event that we did not ask for arrived") from None
        event = AgentEvent(kind, reader.int32(), reader.int32())
        if kind == EventKind.VM_DEATH:
            # The agent leaves the code out until it has been told our version.
            event.exit_code = None if reader.is_at_end else reader.int32()
        elif kind not in _BARE_EVENTS:
            event.subject = reader.int32()
        if kind in (EventKind.BREAKPOINT, EventKind.STEP):
            event.il_offset = reader.int64()
        elif kind == EventKind.USER_LOG:
            event.category, event.message = reader.text(), reader.text()
        events.append(event)
    if not events:
        raise ProtocolError("an event packet is empty")
    return EventSet(suspends, events)
