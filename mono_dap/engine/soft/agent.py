"""The guard: the only code that builds commands for the agent.

The agent trusts its client. Given an id that it never issued, an index out of range, an object of the
wrong kind or a frame request while running, it aborts the debuggee or spins for ever. So `Agent` notes
what the agent has told it, and refuses any command that this knowledge does not prove to be safe. The
other fatal commands have no way to be spelled: suspend policies, modifiers and lengths are fixed here.
"""

import os
import socket
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import trio

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.soft import replies
from mono_dap.engine.soft.connection import INVALID_ARGUMENT, Connection, Reply
from mono_dap.engine.soft.replies import CallOutcome, LocalInfo, MethodInfo, ModuleInfo, RawFrame, TypeInfo
from mono_dap.engine.soft.wire import (
    EventKind,
    EventSet,
    Features,
    RawValue,
    Reader,
    Tag,
    pack_text,
    pack_value,
)

_SUSPEND_NONE, _SUSPEND_ALL = 0, 2
_COUNT, _LOCATION_ONLY, _EXCEPTION_ONLY, _STEP, _ASSEMBLY_ONLY = 1, 7, 8, 10, 11
_SKIP_HIDDEN_AND_STEP_THROUGH = 2 | 4
_NO_BREAKPOINTS, _SINGLE_THREADED, _RETURN_THIS, _RETURN_ARGUMENTS, _VIRTUAL = 1, 2, 4, 8, 16
_MAX_REMEMBERED_OBJECTS = 5_000


class UnsafeCommand(DebugError):
    def __init__(self, what: str) -> None:
        super().__init__(f"Refused a request that could crash or hang the program: {what}.")


def _require(condition: object, what: str) -> None:
    if not condition:
        raise UnsafeCommand(what)


def _ints(*numbers: int) -> bytes:
    return struct.pack(f">{len(numbers)}i", *numbers)


def _nothing(_: Reader) -> None:
    return None


def _exception_filter(*, caught: bool, uncaught: bool) -> bytes:
    any_type, with_subclasses = _ints(0), True
    return bytes([_EXCEPTION_ONLY]) + any_type + bytes([caught, uncaught, with_subclasses])


class _IdSpace:
    """The agent numbers each kind of thing from 1 up, so every id up to the highest seen exists."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._highest = 0

    def note(self, *ids: int) -> None:
        self._highest = max(self._highest, *ids, 0)

    def read(self, reader: Reader) -> int:
        self.note(found := reader.int32())
        return found

    def read_all(self, reader: Reader) -> list[int]:
        self.note(*(found := reader.ids()))
        return found

    def pack(self, *ids: int) -> bytes:
        _require(all(0 < each <= self._highest for each in ids), f"an unknown {self._kind} id")
        return _ints(*ids)


class Agent:
    features: Features

    def __init__(self, sock: socket.socket) -> None:
        # The agent asserts that it can set this option too, which is why a Unix socket kills it.
        _require(sock.family in (socket.AF_INET, socket.AF_INET6), "a transport other than TCP")
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.setblocking(False)
        self._connection = Connection(sock.fileno())
        self.socket_inode = os.fstat(sock.fileno()).st_ino
        self._send = self._connection.send
        self.flush = self._connection.flush
        self.handshake = self._connection.handshake
        self._domains, self._assemblies = _IdSpace("domain"), _IdSpace("assembly")
        self._modules, self._types = _IdSpace("module"), _IdSpace("type")
        self._methods, self._fields = _IdSpace("method"), _IdSpace("field")
        self._starts = trio.open_memory_channel[EventSet](1)
        self.holds = 0
        """How many suspensions are waiting for a resume."""
        self._threads: set[int] = set()
        self._held_threads: set[int] = set()
        self._parked_threads: set[int] = set()
        self._trapped_threads: set[int] = set()
        self._throwing_threads: set[int] = set()
        self._calling_threads: set[int] = set()
        self._frames: dict[int, list[RawFrame]] = {}
        self._variable_counts: dict[tuple[int, bool], int] = {}
        self.type_infos: dict[int, TypeInfo] = {}
        self._instance_field_counts: dict[int, int] = {}
        self._method_owners: dict[int, int] = {}
        self._tags: dict[int, int] = {}
        # An object's type and size never change and its id is never reused, so these outlive a stop.
        self.object_types: dict[int, int] = {}
        self.string_lengths: dict[int, int] = {}
        self.array_bounds: dict[int, list[tuple[int, ...]]] = {}

    # The connection

    async def run(self, suspended: bool, on_events: Callable[[EventSet], None]) -> None:
        """Serves the connection, after the handshake, until it closes."""

        def note(events: EventSet) -> None:
            for event in events.events:
                self._note_event(event.kind, event.thread, event.subject)
            # Mono 6.8 reports the policy NONE for a start that is suspended.
            events.suspends |= suspended and events.events[0].kind == EventKind.VM_START
            if events.suspends:
                self.holds += 1
                self._note_halt(events.events[0].kind, events.events[0].thread)
            if events.events[0].kind == EventKind.VM_START:
                self._starts[0].send_nowait(events)
            on_events(events)

        with self._starts[0]:
            await self._connection.run(note)

    def _note_halt(self, kind: EventKind, thread: int) -> None:
        self._held_threads.add(thread)
        self._parked_threads.add(thread)
        if thread in self._calling_threads:
            return
        if kind in (EventKind.BREAKPOINT, EventKind.STEP):
            self._trapped_threads.add(thread)
        elif kind == EventKind.EXCEPTION:
            self._throwing_threads.add(thread)

    def _note_event(self, kind: EventKind, thread: int, subject: int) -> None:
        if kind == EventKind.THREAD_DEATH:
            self._threads.discard(thread)
            self._held_threads.discard(thread)
        elif thread:
            self._threads.add(thread)
        if kind in (EventKind.VM_START, EventKind.APPDOMAIN_CREATE):
            self._domains.note(subject)
        elif kind == EventKind.ASSEMBLY_LOAD:
            self._assemblies.note(subject)
        elif kind == EventKind.EXCEPTION:
            self._tags[subject] = Tag.CLASS

    async def negotiate(self) -> None:
        _name, major, minor = await self._send(0x0101, b"", lambda r: (r.text(), r.int32(), r.int32()))
        self.features = Features.of(major, minor)
        self._send(0x0108, _ints(major, self.features.minor), _nothing)

    async def learn_start(self) -> None:
        """Corrects a start event that says that the program runs when it is waiting for us."""
        if (start := await anext(self._starts[1], None)) is None:
            raise Disconnected
        if start.suspends:
            return
        event = start.events[0]
        # Before 2.57 the event does not tell, but only a thread that waits can be given a call.
        corlib = await self._send(0x1406, self._domains.pack(event.subject), self._assemblies.read)
        static_method, *_ = await self.type_methods(await self.type_by_name(corlib, "System.Math"))
        self._held_threads.add(event.thread)
        if event.thread and await self.probe_parked(event.thread, static_method):
            self.holds += 1
            start.suspends = True
        else:
            self._held_threads.clear()

    # Running

    def suspend(self) -> Reply[None]:
        def suspended(_: Reader) -> None:
            self.holds += 1

        return self._send(0x0103, b"", suspended)

    def resume(self) -> None:
        _require(self.holds, "a resume with nothing to answer")
        self.holds -= 1
        if not self.holds:
            self._held_threads.clear()
            self._parked_threads.clear()
            self._trapped_threads.clear()
            self._throwing_threads.clear()
            self._frames.clear()
            if len(self._tags) > _MAX_REMEMBERED_OBJECTS:
                for known in (self._tags, self.object_types, self.string_lengths, self.array_bounds):
                    known.clear()
        # The reply is not awaited: it is lost if the program ends first.
        self._send(0x0104, b"", _nothing)
        self.flush()

    def interrupt_waits(self) -> None:
        """A suspension that ends at once, for the signal that it sends to every thread."""
        self._send(0x0103, b"", _nothing)
        self._send(0x0104, b"", _nothing)
        self.flush()

    def dispose(self) -> Reply[None]:
        """Lets the process go. Only after this does a listening agent take another debugger."""
        return self._send(0x0106, b"", _nothing)

    def exit(self, code: int) -> Reply[None]:
        return self._send(0x0105, _ints(code), _nothing)

    def watch(self, kind: EventKind, *, suspend: bool) -> Reply[int]:
        _require(kind not in (EventKind.BREAKPOINT, EventKind.STEP), "an event request without its place")
        return self._request(kind, suspend)

    def watch_exceptions(self, *, caught: bool) -> Reply[int]:
        return self._request(EventKind.EXCEPTION, True, _exception_filter(caught=caught, uncaught=True))

    def narrow_caught(self, assemblies: Sequence[int]) -> Reply[int]:
        """Never fires, but makes every request count as caught only what these assemblies catch."""
        never = _exception_filter(caught=False, uncaught=False)
        return self._request(EventKind.EXCEPTION, False, never, self._assembly_filter(assemblies))

    def set_breakpoint(self, method: int, il_offset: int, *, only_hit: int = 0) -> Reply[int]:
        location = bytes([_LOCATION_ONLY]) + self._methods.pack(method) + struct.pack(">q", il_offset)
        count = [bytes([_COUNT]) + _ints(only_hit)] if only_hit else []
        return self._request(EventKind.BREAKPOINT, True, location, *count)

    def set_step(self, thread: int, depth: int, assemblies: Sequence[int]) -> Reply[int]:
        """Asks for the smallest step there is."""
        # From a throw the agent steps to the handler, and aborts if that is one of the runtime's own.
        _require(thread not in self._throwing_threads, "a step from a throw")
        step = bytes([_STEP]) + self._held_thread(thread) + _ints(0, depth, _SKIP_HIDDEN_AND_STEP_THROUGH)
        return self._request(EventKind.STEP, True, step, self._assembly_filter(assemblies))

    def _assembly_filter(self, assemblies: Sequence[int]) -> bytes:
        return bytes([_ASSEMBLY_ONLY]) + _ints(len(assemblies)) + self._assemblies.pack(*assemblies)

    def set_position(self, thread: int, il_offset: int) -> Reply[None]:
        _require(thread in self._trapped_threads, "a jump in a thread that is not at a breakpoint or a step")
        method = self._frame(thread, 0)[0].method
        return self._send(0x0B07, _ints(thread, method) + struct.pack(">q", il_offset), _nothing)

    def clear_request(self, kind: EventKind, request: int) -> Reply[None]:
        return self._send(0x0F02, struct.pack(">Bi", kind, request), _nothing)

    def _request(self, kind: EventKind, suspend: bool, *modifiers: bytes) -> Reply[int]:
        head = bytes([kind, _SUSPEND_ALL if suspend else _SUSPEND_NONE, len(modifiers)])
        return self._send(0x0F01, head + b"".join(modifiers), Reader.int32)

    # Threads and frames

    def all_threads(self) -> Reply[list[int]]:
        def read(reader: Reader) -> list[int]:
            threads = reader.ids()
            self._threads.update(threads)
            if was_held and self.holds:
                self._held_threads.update(threads)
            return threads

        was_held = self.holds
        return self._send(0x0102, b"", read)

    def is_thread(self, thread: int) -> bool:
        return thread in self._threads

    def is_held(self, thread: int) -> bool:
        """Whether the thread is known to be alive in this suspension. `all_threads` finds that out."""
        return thread in self._held_threads

    def is_parked(self, thread: int) -> bool:
        """Whether the thread is known to be waiting inside the agent, where it can step and make calls."""
        return thread in self._parked_threads

    async def probe_parked(self, thread: int, static_method: int) -> bool:
        """Finds out by a call with -1 arguments, which only a parked thread gets far enough to refuse."""
        if thread not in self._parked_threads:
            call = self._methods.pack(static_method) + bytes([Tag.NULL]) + _ints(-1)
            body = self._held_thread(thread) + _ints(_SINGLE_THREADED) + call
            refusal = await self._send(0x0107, body, _nothing).outcome()
            if refusal and refusal.code == INVALID_ARGUMENT:
                self._parked_threads.add(thread)
        return thread in self._parked_threads

    def has_halted(self, thread: int) -> bool:
        """Whether the thread has reported a breakpoint or a step in this suspension."""
        return thread in self._trapped_threads

    def is_throwing(self, thread: int) -> bool:
        return thread in self._throwing_threads

    def is_calling(self, thread: int) -> bool:
        return thread in self._calling_threads

    def thread_name(self, thread: int) -> Reply[str]:
        return self._send(0x0B02, self._thread(thread), Reader.text)

    def thread_identity(self, thread: int) -> Reply[int]:
        """A thread has one object in each domain that it enters, and they all share this number."""
        return self._send(0x0B05, self._thread(thread), Reader.int64)

    def frames(self, thread: int) -> Reply[list[RawFrame]]:
        def read(reader: Reader) -> list[RawFrame]:
            frames = self._frames[thread] = replies.read_frames(reader)
            self._methods.note(*(frame.method for frame in frames))
            return frames

        return self._send(0x0B01, self._held_thread(thread) + _ints(0, -1), read)

    def frame_values(self, thread: int, depth: int, positions: Sequence[int]) -> Reply[list[RawValue]]:
        """Locals count from 0 in the order of `locals_info`, and arguments down from -1."""
        return self._values(0x1001, self._variables(thread, depth, positions), len(positions))

    def set_frame_value(self, thread: int, depth: int, position: int, value: RawValue) -> Reply[None]:
        return self._send(
            0x1003, self._variables(thread, depth, [position]) + self._packed([value]), _nothing
        )

    def set_frame_this(self, thread: int, depth: int, value: RawValue) -> Reply[None]:
        _require(value[0] == Tag.VALUETYPE, "a new `this` that is not a struct")
        return self._send(0x1005, self._frame(thread, depth)[1] + self._packed([value]), _nothing)

    def _variables(self, thread: int, depth: int, positions: Sequence[int]) -> bytes:
        frame, address = self._frame(thread, depth)
        for position in positions:
            count = self._variable_counts.get((frame.method, position < 0), 0)
            _require(max(position, ~position) < count, "a variable index out of range")
        return address + _ints(len(positions), *positions)

    def frame_this(self, thread: int, depth: int) -> Reply[list[RawValue]]:
        return self._values(0x1002, self._frame(thread, depth)[1], 1)

    def _thread(self, thread: int) -> bytes:
        _require(thread in self._threads, "a thread command on something that is not a live thread")
        return _ints(thread)

    def _held_thread(self, thread: int) -> bytes:
        _require(thread in self._held_threads, "a look at a thread that is running or gone")
        return _ints(thread)

    def _frame(self, thread: int, depth: int) -> tuple[RawFrame, bytes]:
        frames = self._frames.get(thread, ())
        _require(0 <= depth < len(frames), "an unknown frame")
        return frames[depth], self._held_thread(thread) + _ints(frames[depth].id)

    # Metadata

    def domain_assemblies(self, domain: int) -> Reply[list[int]]:
        return self._send(0x1403, self._domains.pack(domain), self._assemblies.read_all)

    def assembly_name(self, assembly: int) -> Reply[str]:
        return self._send(0x1506, self._assemblies.pack(assembly), Reader.text)

    def assembly_domain(self, assembly: int) -> Reply[int]:
        return self._send(0x1507, self._assemblies.pack(assembly), self._domains.read)

    def assembly_module(self, assembly: int) -> Reply[int]:
        return self._send(0x1503, self._assemblies.pack(assembly), self._modules.read)

    def module_info(self, module: int) -> Reply[ModuleInfo]:
        return self._send(0x1801, self._modules.pack(module), ModuleInfo.read)

    def assembly_is_emitted(self, assembly: int) -> Reply[int]:
        return self._send(0x1509, self._assemblies.pack(assembly), Reader.byte)

    def assembly_image(self, assembly: int) -> Reply[bytes]:
        return self._send(0x1508, self._assemblies.pack(assembly), Reader.blob)

    def assembly_pdb(self, assembly: int) -> Reply[bytes]:
        """Empty for an MDB, and an error if the runtime has no symbols."""
        return self._send(0x150A, self._assemblies.pack(assembly), Reader.blob)

    def type_by_name(self, assembly: int, name: str) -> Reply[int]:
        """Gives 0 for a name that the assembly lacks."""
        outside_brackets = name.partition("[")[0] + name.rpartition("]")[2]
        _require("," not in outside_brackets.replace("\\,", ""), "a type name that names its own assembly")
        return self._send(0x1505, self._assemblies.pack(assembly) + pack_text(name) + b"\0", self._types.read)

    def method_by_token(self, assembly: int, token: int) -> Reply[int]:
        return self._send(0x150C, self._assemblies.pack(assembly) + _ints(token), self._methods.read)

    def method_name(self, method: int) -> Reply[str]:
        return self._send(0x1601, self._methods.pack(method), Reader.text)

    def method_owner(self, method: int) -> Reply[int]:
        return self._send(0x1602, self._methods.pack(method), self._types.read)

    def method_info(self, method: int) -> Reply[MethodInfo]:
        def read(reader: Reader) -> MethodInfo:
            info = MethodInfo.read(reader)
            self._types.note(*info.arguments)
            return info

        return self._send(0x1606, self._methods.pack(method), read)

    def parameter_count(self, method: int) -> Reply[int]:
        def read(reader: Reader) -> int:
            _calling_convention, count = reader.int32(), reader.int32()
            self._variable_counts[method, True] = count
            return count

        return self._send(0x1604, self._methods.pack(method), read)

    def locals_info(self, method: int) -> Reply[list[LocalInfo]]:
        def read(reader: Reader) -> list[LocalInfo]:
            found = replies.read_locals(reader, self.features)
            self._variable_counts[method, False] = len(found)
            return found

        return self._send(0x1605, self._methods.pack(method), read)

    def type_info(self, type_id: int) -> Reply[TypeInfo]:
        def read(reader: Reader) -> TypeInfo:
            info = self.type_infos[type_id] = TypeInfo.read(reader)
            self._types.note(info.base, info.element, *info.arguments)
            self._assemblies.note(info.assembly)
            return info

        return self._send(0x1701, self._types.pack(type_id), read)

    def type_methods(self, type_id: int) -> Reply[list[int]]:
        """The ids of a type's own methods, in metadata order."""

        def read(reader: Reader) -> list[int]:
            methods = self._methods.read_all(reader)
            self._method_owners.update(dict.fromkeys(methods, type_id))
            return methods

        return self._send(0x1702, self._types.pack(type_id), read)

    def bind_method(self, method: int, type_ids: Sequence[int]) -> Reply[int]:
        """A generic method with its type arguments."""

        def read(reader: Reader) -> int:
            self._method_owners[bound := self._methods.read(reader)] = self._method_owners[method]
            return bound

        _require(
            method in self._method_owners and all(map(self._is_closed, type_ids)), "an open type argument"
        )
        return self._send(0x160A, _ints(method, len(type_ids), *type_ids), read)

    def type_fields(self, type_id: int) -> Reply[list[int]]:
        def read(reader: Reader) -> list[int]:
            fields = replies.read_fields(reader)
            self._instance_field_counts[type_id] = sum(not is_static for _, is_static in fields)
            self._fields.note(*(ids := [field for field, _ in fields]))
            return ids

        return self._send(0x1703, self._types.pack(type_id), read)

    def _is_closed(self, type_id: int) -> bool:
        info = self.type_infos.get(type_id)
        if info is None or info.is_definition or info.is_parameter:
            return False
        return all(self._is_closed(part) for part in (info.element, *info.arguments) if part)

    # Data

    def static_values(self, type_id: int, thread: int, fields: Sequence[int]) -> Reply[list[RawValue]]:
        _require(self._is_closed(type_id), "a static field of an open generic type")
        body = _ints(type_id) + self._held_thread(thread) + _ints(len(fields)) + self._fields.pack(*fields)
        return self._values(0x170E, body, len(fields))

    def object_type(self, handle: int) -> Reply[int]:
        def read(reader: Reader) -> int:
            self.object_types[handle] = found = self._types.read(reader)
            return found

        return self._send(0x0901, _ints(handle), read)

    def object_values(self, handle: int, fields: Sequence[int]) -> Reply[list[RawValue]]:
        return self._values(0x0902, _ints(handle, len(fields)) + self._fields.pack(*fields), len(fields))

    def string_length(self, handle: int) -> Reply[int]:
        def read(reader: Reader) -> int:
            self.string_lengths[handle] = length = reader.int64()
            return length

        _require(self._tags.get(handle) == Tag.STRING, "a string command on another kind of object")
        return self._send(0x0A02, _ints(handle), read)

    def string_units(self, handle: int, start: int, count: int) -> Reply[bytes]:
        """Raw UTF-16, since the command that gives text fails on a lone surrogate."""
        _require(
            0 <= start <= start + count <= self.string_lengths.get(handle, -1), "a range outside a string"
        )
        return self._send(0x0A03, struct.pack(">iqq", handle, start, count), lambda r: r.take(2 * count))

    def array_dimensions(self, handle: int) -> Reply[list[tuple[int, ...]]]:
        """The length and lower bound of each dimension."""

        def read(reader: Reader) -> list[tuple[int, ...]]:
            self.array_bounds[handle] = bounds = reader.rows(">ii")
            return bounds

        _require(self._tags.get(handle) in (Tag.SZARRAY, Tag.ARRAY), "an array command on another object")
        return self._send(0x0D01, _ints(handle), read)

    def array_values(self, handle: int, start: int, count: int) -> Reply[list[RawValue]]:
        return self._values(0x0D02, self._array_range(handle, start, count), count)

    def set_array_value(self, handle: int, position: int, value: RawValue) -> Reply[None]:
        return self._send(0x0D03, self._array_range(handle, position, 1) + self._packed([value]), _nothing)

    def set_object_value(self, handle: int, field: int, value: RawValue) -> Reply[None]:
        return self._send(
            0x0906, _ints(handle, 1) + self._fields.pack(field) + self._packed([value]), _nothing
        )

    def set_static_value(self, type_id: int, field: int, value: RawValue) -> Reply[None]:
        _require(self._is_closed(type_id), "a static field of an open generic type")
        body = _ints(type_id, 1) + self._fields.pack(field) + self._packed([value])
        return self._send(0x1707, body, _nothing)

    def object_address(self, handle: int) -> Reply[int]:
        return self._send(0x0904, _ints(handle), Reader.int64)

    def object_domain(self, handle: int) -> Reply[int]:
        return self._send(0x0905, _ints(handle), self._domains.read)

    def pointer_value(self, address: int, pointer_type: int) -> Reply[list[RawValue]]:
        """The agent reads whatever address it is given, so the caller must know that it is readable."""
        _require(self.features.typed_pointers, "a read through a pointer, which this runtime lacks")
        _require(address and self._is_closed(pointer_type), "a pointer that is null or of an open type")
        return self._values(0x4101, struct.pack(">Qi", address, pointer_type), 1)

    def create_string(self, domain: int, text: str) -> Reply[int]:
        _require(
            "\0" not in text and text.encode(errors="replace").decode() == text, "text that is not UTF-8"
        )
        return self._send(0x1405, self._domains.pack(domain) + pack_text(text), Reader.int32)

    # Calls

    @contextmanager
    def calling(self, thread: int) -> Iterator[None]:
        """Two calls at once on a thread make each other fail."""
        _require(thread not in self._calling_threads, "a call on a thread that is in one")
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

        _require(self.is_calling(thread), "an unannounced call")
        _require(self._is_closed(self._method_owners.get(method, 0)), "a call on an open generic type")
        flags = _SINGLE_THREADED | _VIRTUAL * virtual | (_RETURN_THIS | _RETURN_ARGUMENTS) * outputs
        body = self._held_thread(thread) + _ints(flags | _NO_BREAKPOINTS * (not breakpoints), method)
        body += self._packed([this]) + _ints(len(arguments)) + self._packed(arguments)
        return self._send(0x0107, body, read)

    def abort_call(self, thread: int, call: Reply[CallOutcome]) -> Reply[None]:
        return self._send(0x0109, self._held_thread(thread) + _ints(call.id), _nothing)

    def knows_fields(self, type_id: int) -> bool:
        return type_id in self._instance_field_counts

    def _packed(self, values: Sequence[RawValue]) -> bytes:
        self._check_structs(values)
        return b"".join(map(pack_value, values))

    def _check_structs(self, values: Sequence[RawValue]) -> None:
        for tag, payload in values:
            if tag == Tag.VALUETYPE:
                type_id, fields = payload
                is_whole = self._instance_field_counts.get(type_id) == len(fields)
                _require(is_whole and self._is_closed(type_id), "a struct with the wrong fields")
                self._check_structs(fields)

    def _array_range(self, handle: int, start: int, count: int) -> bytes:
        total = 1
        for length, _ in self.array_bounds.get(handle, [(-1, 0)]):
            total *= length
        _require(0 <= start <= start + count <= total, "a range outside an array")
        return _ints(handle, start, count)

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
