"""Commands that run and halt threads, and what events tell of each thread's state."""

import struct
from collections.abc import Callable, Sequence
from functools import partial

import trio

from mono_dap.engine.errors import Disconnected
from mono_dap.engine.soft import replies
from mono_dap.engine.soft.agent.guard import ints, nothing, require
from mono_dap.engine.soft.agent.metadata import MetadataCommands
from mono_dap.engine.soft.connection import INVALID_ARGUMENT, Connection, Reply
from mono_dap.engine.soft.replies import RawFrame
from mono_dap.engine.soft.wire import EventKind, EventSet, Features, Reader, Tag

_SUSPEND_NONE, _SUSPEND_ALL = 0, 2
_COUNT, _LOCATION_ONLY, _EXCEPTION_ONLY, _STEP, _ASSEMBLY_ONLY = 1, 7, 8, 10, 11
_SKIP_HIDDEN_AND_STEP_THROUGH = 2 | 4
NO_BREAKPOINTS, SINGLE_THREADED = 1, 2
_PROBE_SECONDS = 0.5


def _exception_filter(*, caught: bool, uncaught: bool) -> bytes:
    any_type, with_subclasses = ints(0), True
    return bytes([_EXCEPTION_ONLY]) + any_type + bytes([caught, uncaught, with_subclasses])


class ControlCommands(MetadataCommands):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._change = connection.send_change
        self._drop_kept = connection.drop_kept
        self.flush = connection.flush
        self.handshake = connection.handshake
        self._starts = trio.open_memory_channel[EventSet](1)
        self.holds = 0
        """How many suspensions are waiting for a resume."""
        self._unsent_resumes = 0
        self._probes: dict[Reply[None], int] = {}
        """Those that have no answer yet, each with the number of suspensions at which it was sent."""
        self._threads: set[int] = set()
        self._held_threads: set[int] = set()
        self._parked_threads: set[int] = set()
        self._trapped_threads: set[int] = set()
        self._throwing_threads: set[int] = set()
        self._calling_threads: set[int] = set()
        self._frames: dict[int, list[RawFrame]] = {}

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

    async def negotiate(self) -> None:
        _name, major, minor = await self._send(0x0101, b"", lambda r: (r.text(), r.int32(), r.int32()))
        self.features = Features.of(major, minor)
        self._send(0x0108, ints(major, self.features.minor), nothing)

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
        require(self.holds, "a resume with nothing to answer")
        self.holds -= 1
        if not self.holds:
            self._held_threads.clear()
            self._parked_threads.clear()
            self._trapped_threads.clear()
            self._throwing_threads.clear()
            self._frames.clear()
        self._drop_kept()
        self._unsent_resumes += 1
        self._send_resumes()

    def expect_halt(self) -> None:
        """Waits a moment, as the end of a step or the next hit in a loop is that near."""
        self._connection.glance(lambda: self.holds, may_sleep=False)

    def _send_resumes(self) -> None:
        """A thread with a call to make wakes only at the count of suspensions that there was at the call.

        If the count fell lower first, the thread would stay parked for good.
        """
        floor = max(self._probes.values(), default=0)
        while self._unsent_resumes and self.holds + self._unsent_resumes > floor:
            self._unsent_resumes -= 1
            # The reply is not awaited: it is lost if the program ends first.
            self._send(0x0104, b"", nothing)
        self.flush()

    def interrupt_waits(self) -> None:
        """A suspension that ends at once, for the signal that it sends to every thread."""
        self._send(0x0103, b"", nothing)
        self._send(0x0104, b"", nothing)
        self.flush()

    async def dispose(self) -> None:
        """Lets the process go. Only after this does a listening agent take another debugger."""
        with trio.move_on_after(_PROBE_SECONDS):
            for probe in list(self._probes):
                await probe.outcome()
        await self._send(0x0106, b"", nothing)

    def exit(self, code: int) -> Reply[None]:
        return self._send(0x0105, ints(code), nothing)

    def watch(self, kind: EventKind, *, suspend: bool) -> Reply[int]:
        require(kind not in (EventKind.BREAKPOINT, EventKind.STEP), "an event request without its place")
        return self._request(kind, suspend)

    def watch_exceptions(self, *, caught: bool) -> Reply[int]:
        return self._request(EventKind.EXCEPTION, True, _exception_filter(caught=caught, uncaught=True))

    def narrow_caught(self, assemblies: Sequence[int]) -> Reply[int]:
        """Never fires, but makes every request count as caught only what these assemblies catch."""
        never = _exception_filter(caught=False, uncaught=False)
        return self._request(EventKind.EXCEPTION, False, never, self._assembly_filter(assemblies))

    def set_breakpoint(self, method: int, il_offset: int, *, only_hit: int = 0) -> Reply[int]:
        location = bytes([_LOCATION_ONLY]) + self._methods.pack(method) + struct.pack(">q", il_offset)
        count = [bytes([_COUNT]) + ints(only_hit)] if only_hit else []
        return self._request(EventKind.BREAKPOINT, True, location, *count)

    def set_step(self, thread: int, depth: int, assemblies: Sequence[int]) -> Reply[int]:
        """Asks for the smallest step there is."""
        # From a throw the agent steps to the handler, and aborts if that is one of the runtime's own.
        require(thread not in self._throwing_threads, "a step from a throw")
        require(self.features.checks_steps or self.is_parked(thread), "a step on a thread that is not parked")
        step = bytes([_STEP]) + self._held_thread(thread) + ints(0, depth, _SKIP_HIDDEN_AND_STEP_THROUGH)
        return self._request(EventKind.STEP, True, step, self._assembly_filter(assemblies))

    def _assembly_filter(self, assemblies: Sequence[int]) -> bytes:
        # The agent reads the list up to a null, which before 2.45 it does not add itself.
        listed = self._assemblies.pack(*assemblies) + ints(0)
        return bytes([_ASSEMBLY_ONLY]) + ints(len(assemblies) + 1) + listed

    def set_position(self, thread: int, il_offset: int) -> Reply[None]:
        require(thread in self._trapped_threads, "a jump in a thread that is not at a breakpoint or a step")
        method = self._frame(thread, 0)[0].method
        return self._change(0x0B07, ints(thread, method) + struct.pack(">q", il_offset), nothing)

    def clear_request(self, kind: EventKind, request: int) -> Reply[None]:
        return self._send(0x0F02, struct.pack(">Bi", kind, request), nothing)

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
            call = self._methods.pack(static_method) + bytes([Tag.NULL]) + ints(-1)
            body = self._held_thread(thread) + ints(SINGLE_THREADED) + call
            probe = self._send(0x0107, body, nothing)
            if not probe.done:
                self._probes[probe] = self.holds + self._unsent_resumes
                probe.on_done = partial(self._note_answer, probe)
            refusal = await probe.outcome()
            if refusal and refusal.code == INVALID_ARGUMENT:
                self._parked_threads.add(thread)
        return thread in self._parked_threads

    def _note_answer(self, probe: Reply[None]) -> None:
        del self._probes[probe]
        if self._unsent_resumes:
            self._send_resumes()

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

        return self._send(0x0B01, self._held_thread(thread) + ints(0, -1), read)

    def _thread(self, thread: int) -> bytes:
        require(thread in self._threads, "a thread command on something that is not a live thread")
        return ints(thread)

    def _held_thread(self, thread: int) -> bytes:
        require(thread in self._held_threads, "a look at a thread that is running or gone")
        return ints(thread)

    def _frame(self, thread: int, depth: int) -> tuple[RawFrame, bytes]:
        frames = self._frames.get(thread, ())
        require(0 <= depth < len(frames), "an unknown frame")
        return frames[depth], self._held_thread(thread) + ints(frames[depth].id)
