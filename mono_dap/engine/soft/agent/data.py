"""Commands that read and change values, and that make calls."""

import os
import socket
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mono_dap.engine.soft.agent.control import NO_BREAKPOINTS, SINGLE_THREADED, ControlCommands
from mono_dap.engine.soft.agent.guard import ints, nothing, require
from mono_dap.engine.soft.connection import Connection, Reply
from mono_dap.engine.soft.replies import CallOutcome
from mono_dap.engine.soft.wire import (
    EventKind,
    RawValue,
    Reader,
    Tag,
    pack_text,
    pack_value,
)

_RETURN_THIS, _RETURN_ARGUMENTS, _VIRTUAL = 4, 8, 16
_MAX_REMEMBERED_OBJECTS = 5_000


class Agent(ControlCommands):
    def __init__(self, sock: socket.socket) -> None:
        # The agent asserts that it can set this option too, which is why a Unix socket kills it.
        require(sock.family in (socket.AF_INET, socket.AF_INET6), "a transport other than TCP")
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.setblocking(False)
        super().__init__(Connection(sock.fileno()))
        self.socket_inode = os.fstat(sock.fileno()).st_ino
        self.keep = self._connection.keep
        self.drop_kept = self._connection.drop_kept
        self._tags: dict[int, int] = {}
        # An object's type and size never change and its id is never reused, so these outlive a stop.
        self.object_types: dict[int, int] = {}
        self.string_lengths: dict[int, int] = {}
        self.array_bounds: dict[int, list[tuple[int, ...]]] = {}

    def _note_event(self, kind: EventKind, thread: int, subject: int) -> None:
        super()._note_event(kind, thread, subject)
        if kind == EventKind.EXCEPTION:
            self._tags[subject] = Tag.CLASS

    def resume(self) -> None:
        super().resume()
        if not self.holds and len(self._tags) > _MAX_REMEMBERED_OBJECTS:
            for known in (self._tags, self.object_types, self.string_lengths, self.array_bounds):
                known.clear()

    # Variables

    def frame_values(self, thread: int, depth: int, positions: Sequence[int]) -> Reply[list[RawValue]]:
        """Locals count from 0 in the order of `locals_info`, and arguments down from -1."""
        return self._values(0x1001, self._variables(thread, depth, positions), len(positions))

    def set_frame_value(self, thread: int, depth: int, position: int, value: RawValue) -> Reply[None]:
        return self._change(
            0x1003, self._variables(thread, depth, [position]) + self._packed([value]), nothing
        )

    def set_frame_this(self, thread: int, depth: int, value: RawValue) -> Reply[None]:
        require(value[0] == Tag.VALUETYPE, "a new `this` that is not a struct")
        return self._change(0x1005, self._frame(thread, depth)[1] + self._packed([value]), nothing)

    def _variables(self, thread: int, depth: int, positions: Sequence[int]) -> bytes:
        frame, address = self._frame(thread, depth)
        for position in positions:
            count = self._variable_counts.get((frame.method, position < 0), 0)
            require(max(position, ~position) < count, "a variable index out of range")
        return address + ints(len(positions), *positions)

    def frame_this(self, thread: int, depth: int) -> Reply[list[RawValue]]:
        return self._values(0x1002, self._frame(thread, depth)[1], 1)

    # Statics and objects

    def static_values(self, type_id: int, thread: int, fields: Sequence[int]) -> Reply[list[RawValue]]:
        require(self._is_closed(type_id), "a static field of an open generic type")
        body = ints(type_id) + self._held_thread(thread) + ints(len(fields)) + self._fields.pack(*fields)
        return self._values(0x170E, body, len(fields))

    def object_type(self, handle: int) -> Reply[int]:
        def read(reader: Reader) -> int:
            self.object_types[handle] = found = self._types.read(reader)
            return found

        return self._send(0x0901, ints(handle), read)

    def object_values(self, handle: int, fields: Sequence[int]) -> Reply[list[RawValue]]:
        return self._values(0x0902, ints(handle, len(fields)) + self._fields.pack(*fields), len(fields))

    def string_length(self, handle: int) -> Reply[int]:
        def read(reader: Reader) -> int:
            self.string_lengths[handle] = length = reader.int64()
            return length

        require(self._tags.get(handle) == Tag.STRING, "a string command on another kind of object")
        return self._send(0x0A02, ints(handle), read)

    def string_units(self, handle: int, start: int, count: int) -> Reply[bytes]:
        """Raw UTF-16, since the command that gives text fails on a lone surrogate."""
        require(
            0 <= start <= start + count <= self.string_lengths.get(handle, -1), "a range outside a string"
        )
        return self._send(0x0A03, struct.pack(">iqq", handle, start, count), lambda r: r.take(2 * count))

    def array_dimensions(self, handle: int) -> Reply[list[tuple[int, ...]]]:
        """The length and lower bound of each dimension."""

        def read(reader: Reader) -> list[tuple[int, ...]]:
            self.array_bounds[handle] = bounds = reader.rows(">ii")
            return bounds

        require(self._tags.get(handle) in (Tag.SZARRAY, Tag.ARRAY), "an array command on another object")
        return self._send(0x0D01, ints(handle), read)

    def array_values(self, handle: int, start: int, count: int) -> Reply[list[RawValue]]:
        return self._values(0x0D02, self._array_range(handle, start, count), count)

    def set_array_value(self, handle: int, position: int, value: RawValue) -> Reply[None]:
        return self._change(0x0D03, self._array_range(handle, position, 1) + self._packed([value]), nothing)

    def set_object_value(self, handle: int, field: int, value: RawValue) -> Reply[None]:
        return self._change(
            0x0906, ints(handle, 1) + self._fields.pack(field) + self._packed([value]), nothing
        )

    def set_static_value(self, type_id: int, field: int, value: RawValue) -> Reply[None]:
        require(self._is_closed(type_id), "a static field of an open generic type")
        body = ints(type_id, 1) + self._fields.pack(field) + self._packed([value])
        return self._change(0x1707, body, nothing)

    def object_address(self, handle: int) -> Reply[int]:
        return self._send(0x0904, ints(handle), Reader.int64)

    def object_domain(self, handle: int) -> Reply[int]:
        return self._send(0x0905, ints(handle), self._domains.read)

    def pointer_value(self, address: int, pointer_type: int) -> Reply[list[RawValue]]:
        """The agent reads whatever address it is given, so the caller must know that it is readable."""
        require(self.features.typed_pointers, "a read through a pointer, which this runtime lacks")
        require(address and self._is_closed(pointer_type), "a pointer that is null or of an open type")
        return self._values(0x4101, struct.pack(">Qi", address, pointer_type), 1)

    def create_string(self, domain: int, text: str) -> Reply[int]:
        require("\0" not in text and text.encode(errors="replace").decode() == text, "text that is not UTF-8")
        return self._send(0x1405, self._domains.pack(domain) + pack_text(text), Reader.int32)

    # Calls

    @contextmanager
    def calling(self, thread: int) -> Iterator[None]:
        """Two calls at once on a thread make each other fail."""
        require(thread not in self._calling_threads, "a call on a thread that is in one")
        self._calling_threads.add(thread)
        try:
            yield
        finally:
            self._calling_threads.discard(thread)

    def call(
        self,
        thread: int,
        method: int,
        this: RawValue,
        arguments: Sequence[RawValue],
        *,
        virtual: bool,
        outputs: bool,
        breakpoints: bool,
    ) -> Reply[CallOutcome]:
        """Runs a method on this thread alone. `outputs` asks for `this` and the arguments afterwards."""

        def read(reader: Reader) -> CallOutcome:
            outcome = CallOutcome.read(reader, self.features)
            self._noted(outcome.values)
            return outcome

        require(self.is_calling(thread), "an unannounced call")
        require(self._is_closed(self._method_owners.get(method, 0)), "a call on an open generic type")
        flags = SINGLE_THREADED | _VIRTUAL * virtual | (_RETURN_THIS | _RETURN_ARGUMENTS) * outputs
        body = self._held_thread(thread) + ints(flags | NO_BREAKPOINTS * (not breakpoints), method)
        body += self._packed([this]) + ints(len(arguments)) + self._packed(arguments)
        return self._change(0x0107, body, read)

    def abort_call(self, thread: int, call: Reply[CallOutcome]) -> Reply[None]:
        return self._send(0x0109, self._held_thread(thread) + ints(call.id), nothing)

    def _packed(self, values: Sequence[RawValue]) -> bytes:
        self._check_structs(values)
        return b"".join(map(pack_value, values))

    def _check_structs(self, values: Sequence[RawValue]) -> None:
        for tag, payload in values:
            if tag == Tag.VALUETYPE:
                type_id, fields = payload
                is_whole = self._instance_field_counts.get(type_id) == len(fields)
                require(is_whole and self._is_closed(type_id), "a struct with the wrong fields")
                self._check_structs(fields)

    def _array_range(self, handle: int, start: int, count: int) -> bytes:
        total = 1
        for length, _ in self.array_bounds.get(handle, [(-1, 0)]):
            total *= length
        require(0 <= start <= start + count <= total, "a range outside an array")
        return ints(handle, start, count)

    def _values(self, command: int, body: bytes, count: int) -> Reply[list[RawValue]]:
        return self._send(command, body, lambda reader: self._noted(reader.values(count, self.features)))

    def _noted(self, values: list[RawValue]) -> list[RawValue]:
        for tag, payload in values:
            if tag in Tag.REFERENCES:
                self._tags[payload] = tag
            elif tag == Tag.VALUETYPE:
                self._types.note(payload[0])
                self._noted(payload[1])
        return values
