"""The `Engine` over a backend and the runtime reader: turns the process's stops into events."""

import math
from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack
from functools import partial

import trio

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.events import (
    BreakpointHit,
    BreakRequested,
    Ended,
    Event,
    ExceptionThrown,
    Halt,
    Logged,
    ModulesLoaded,
    ModuleUnloaded,
    Paused,
    Remark,
    SpotBound,
    StepEnded,
)
from mono_dap.engine.interface import (
    CodeLocation,
    ManagedFrame,
    StepDepth,
    Throws,
)
from mono_dap.engine.modules import Module
from mono_dap.engine.native.backend.interface import (
    Backend,
    BackendEvent,
    Cause,
    DebuggerGone,
    Exited,
    Stopped,
    ThreadCreated,
    ThreadGone,
)
from mono_dap.engine.native.breakpoints import Breakpoints
from mono_dap.engine.native.control import Control
from mono_dap.engine.native.data import NativeData
from mono_dap.engine.native.describing import Descriptions
from mono_dap.engine.native.hooks import Hook, Hooks, Request
from mono_dap.engine.native.linux import Process
from mono_dap.engine.native.machine import NativeMachine
from mono_dap.engine.native.moving import Moves
from mono_dap.engine.native.presence import Presence
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.bodies import RuntimeMethod, entry_of_new_code
from mono_dap.engine.native.runtime.callbacks import Callbacks
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.native.shutdown import wake_late_workers
from mono_dap.engine.native.stacks import Stacks
from mono_dap.engine.native.threads import Threads
from mono_dap.engine.native.throwing import Throwing
from mono_dap.engine.native.traps import Traps, Wanted
from mono_dap.engine.values import Object, String

_LOOK_SECONDS = 0.25
_NO_DEBUG_SUPPORT = (
    "The host has not turned on Mono's debugging support, so breakpoints and variables will not work:"
    " make it call mono_debug_init(MONO_DEBUG_FORMAT_MONO) before mono_jit_init."
)
_AGENT_THREAD = "Debugger agent"
_MAX_LOGGED = 1 << 20


class NativeEngine(NativeData):
    misses_racing_hits = False
    plants = True
    """Whether the sequence points are ours to put traps at."""

    def __init__(self, backend: Backend, process: Process, reader: Reader, files: ExitStack) -> None:
        """The process is stopped, and its runtime has not started."""
        descriptions = Descriptions(reader, backend)
        files.callback(descriptions.close)
        super().__init__(
            process,
            reader,
            Control(backend.interrupt, self._go),
            Threads(reader.threads, self._report),
            Stacks(reader, backend, process, descriptions),
        )
        self._backend = backend
        self._outbox, self._events = trio.open_memory_channel[Event](math.inf)
        self._hooks = Hooks(reader.mono, backend, process)
        self._traps = Traps(reader.memory, process.write)
        self._breakpoints = Breakpoints(reader)
        self._moves = Moves(backend, reader, self._stacks, plants=self.plants)
        parts = (self._control, self._threads, self._stacks, self._traps, self._moves)
        self.machine = NativeMachine(backend, process, reader, *parts, self._report)
        self._halts = 0
        self._arrivals: dict[int, tuple[amd64.Site, int]] = {}
        """Entry traps in new code, with its domain. By the time one is hit, the JIT table has the code."""
        self._trap_for: int | None = None
        self._shutting_down = False
        self._presence: Presence | None = None
        """Set once the runtime has started."""
        self._throwing = Throwing(reader, backend, self._stacks)
        self.detached = False

    async def start(self) -> None:
        self._hooks.plant_image_gate()
        await self._hooks.install()
        self._backend.stop_at_faults()
        self._threads.number(self._backend.threads[0])
        self._control.release()

    async def run(self) -> None:
        """Follows the process until it, or the debugger, is gone."""
        try:
            while not self._control.ended:
                match await self._next_from_backend():
                    case Stopped() as stop:
                        await self._on_stop(stop)
                    # The threads that start before the core library loads are the collector's.
                    case ThreadCreated(thread) if self.types.modules:
                        self._threads.number(thread)
                    case ThreadGone(thread):
                        self._threads.remove(thread)
                        self._moves.forget(thread)
                    case SpotBound() as bound:
                        self.machine.on_bound(bound)
                    case Exited(code):
                        self._end(Ended(code))
        except DebugError as error:
            # A debugger can stumble over threads that vanish as the process exits.
            with trio.move_on_after(_LOOK_SECONDS):
                while self._process.is_alive and not isinstance(error, DebuggerGone):
                    await trio.sleep(_LOOK_SECONDS / 50)
            self._fail(error)
        finally:
            self._control.end()

    async def watch_shutdown(self) -> None:
        await wake_late_workers(self._backend, self._reader, self._control)

    async def open_machine(self) -> NativeMachine:
        return self.machine

    def thread_for_record(self, address: int) -> int | None:
        """The thread whose MonoInternalThread is at an address."""
        records = self._reader.threads.records(self._backend.threads)
        return next((self._threads.number(id) for id, record in records.items() if record == address), None)

    def agent_running(self) -> AbstractAsyncContextManager[None]:
        """During a halt, lets the thread of Mono's debugger agent run by itself for a block."""
        managed = self._reader.threads
        for thread, record in managed.records(self._backend.threads).items():
            if managed.name(record) == _AGENT_THREAD:
                return self._control.aside(partial(self._backend.resume_only, thread))
        raise DebugError("Mono's debugger agent is not running in the program.")

    async def next_event(self) -> Event:
        return await self._events.receive()

    async def resume(self) -> None:
        if self._halts:
            self._halts -= 1
            self._control.release()

    async def pause(self) -> None:
        async with self._control.held():
            self._report(Paused(self._threads.number(self._backend.threads[0])))

    async def arm_step(self, thread: int, depth: StepDepth, modules: Collection[Module]) -> None:
        async with self._control.held():
            await self._moves.arm_step(self._threads.kernel_id(thread), depth, modules)

    async def disarm_step(self) -> None:
        # If the process is running, the traps go at its next stop, which one of them may bring about.
        self._moves.disarm()

    async def add_breakpoints(self, locations: Sequence[CodeLocation]) -> list[int | str]:
        async with self._control.held():
            outcomes = [self._breakpoints.add(location) for location in locations]
            # Another thread may have passed the compile hook just before we came to want its method.
            if unwatched := self._breakpoints.bind():
                for site, domain in self._reader.code.unlisted(unwatched):
                    self._arrivals[site.after] = (site, domain)
            return outcomes

    async def remove_breakpoints(self, breakpoints: Sequence[int]) -> None:
        async with self._control.held():
            for number in breakpoints:
                self._breakpoints.remove(number)

    async def watch_throws(self, throws: Throws) -> None:
        async with self._control.held():
            self._throwing.wanted = throws
            if self._presence:
                with trio.CancelScope(shield=True):
                    await self._throwing.apply(self._presence)

    async def jump(self, frame: ManagedFrame, il_offset: int) -> None:
        async with self._control.held():
            await self._stacks.jump(self._threads.kernel_id(frame.thread), frame, il_offset)

    async def detach(self) -> None:
        async with self._control.held():
            with trio.CancelScope(shield=True):
                self._stacks.invalidate()
                self._traps.apply({})
                self._hooks.withdraw()
                if self._presence:
                    self._presence.withdraw()
                self.detached = True
                # The debugger is about to say that every thread has gone, which is not so.
                self._control.end()
                try:
                    await self._backend.detach()
                finally:
                    self._outbox.send_nowait(Ended())

    def _report(self, event: Event) -> None:
        if isinstance(event, Halt):
            self._halts += 1
            self._control.hold()
        if not self._control.ended:
            self._outbox.send_nowait(event)

    def _end(self, event: Ended) -> None:
        self._report(event)
        self._control.end()

    def _fail(self, error: DebugError) -> None:
        if isinstance(error, DebuggerGone) or self._process.is_alive:
            self._end(Ended(problem=str(error)))
        else:
            self._end(Ended(self._process.exit_code))

    async def _next_from_backend(self) -> BackendEvent:
        """A debugger does not notice the death of a process that stands still, so we look."""
        while not self._control.ended and (self._control.running or self._process.is_alive):
            with trio.move_on_after(_LOOK_SECONDS):
                return await self._backend.next_event()
        raise Disconnected

    def _go(self) -> None:
        """Puts in the traps and hooks that are wanted now, and lets the process run."""
        try:
            self._plant()
        except DebugError as error:
            self._fail(error)
            return
        self._stacks.invalidate()
        self._reader.code.invalidate()
        self._moves.resume(self._trap_for)
        self._trap_for = None

    def _plant(self) -> None:
        if self._shutting_down:
            self._hooks.watch_compiles({}, ())
            return
        wanted: Wanted = {}
        if step := self._moves.step:
            step.bind(wanted, self._reader.code)
        self._breakpoints.bind()
        wanted.update(self._breakpoints.wanted)
        wanted.update((site, site.trapping) for site, _ in self._arrivals.values())
        self._traps.apply(wanted)
        self._hooks.watch_compiles(self._breakpoints.pending, step.entering if step else ())

    async def _on_stop(self, stop: Stopped) -> None:
        self._control.hold()
        self._reader.code.invalidate()
        if not self._control.is_aside:
            await self._interpret(stop)
        self._control.stopped()
        self._control.release()

    async def _interpret(self, stop: Stopped) -> None:
        has_stepped = await self.machine.on_stop(stop)
        if self._throwing.caused(stop):
            await self._on_throw(stop)
        elif hook := self._hooks.cause_of(stop):
            (registers,) = await self._backend.registers(stop.thread, [0], amd64.ARGUMENTS)
            self._on_hook(hook, stop.thread, *(registers[name] for name in amd64.ARGUMENTS))
            if hook is Hook.IMAGE_USED:
                await self._appear()
        elif stop.cause is Cause.TRAP and not (has_stepped and stop.address in self._traps.ever):
            await self._on_trap(stop.thread, stop.address)

    async def _appear(self) -> None:
        if self._presence is None:
            runtime = self._process.runtime
            callbacks = Callbacks(self._reader.mono, range(runtime.start, runtime.end))
            self._presence = Presence(callbacks, self._reader.memory, self._process.write)
            self._hooks.plant_compile_gate(self._presence.spare_code)
            await self._hooks.install_requests(callbacks)
        await self._throwing.apply(self._presence)

    async def _on_throw(self, stop: Stopped) -> None:
        address = await self._throwing.exception(stop)
        if address and isinstance(exception := self.object_at(address), Object):
            escapes = self._throwing.wanted is Throws.ESCAPING
            self._report(ExceptionThrown(self._threads.number(stop.thread), exception, escapes))

    def _on_log(self, message: int) -> None:
        text = self.object_at(message)
        if message and not isinstance(text, String):
            # 6.8 passes a handle, and 6.12 the string itself.
            text = self.object_at(self._reader.memory.pointer(message))
        if isinstance(text, String):
            units = self._reader.heap.text(text, 0, min(text.length, _MAX_LOGGED))
            self._report(Logged(units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")))

    async def _on_trap(self, thread: int, address: int) -> None:
        if address not in self._traps.ever:
            self._trap_for = thread
            return
        if self._arrivals.pop(address, None):
            self._breakpoints.bind()  # One may be at this very entry.
        self._stacks.note_trap(thread, address, None)
        step = self._moves.step
        body = self._reader.code.find(address - 1) if step and step.thread == thread else None
        if step and body and body.entry:
            (registers,) = await self._stacks.registers(thread, [0])
            base = registers[body.entry.frame_register]
            if step is self._moves.step and step.reached(body, address, base):
                self._moves.disarm()
                self._stacks.note_trap(thread, address, step.callers(body, base))
                self._report(StepEnded(self._threads.number(thread)))
                return
        if hit := self._breakpoints.hit_at(address):
            self._report(BreakpointHit(self._threads.number(thread), hit))

    def _on_hook(self, hook: Hook | Request, thread: int, subject: int, second: int, third: int) -> None:
        reader = self._reader
        match hook:
            case Request.BREAK:
                self._report(BreakRequested(self._threads.number(thread)))
            case Request.LOG:
                self._on_log(third)
            case Hook.SYMBOLS_GIVEN:
                reader.images.note_symbols(subject, second, third & 0xFFFFFFFF)
            case Hook.IMAGE_USED:
                if module := reader.images.add(subject):
                    # By its first assembly after the core library, a host has set the runtime up.
                    is_first = len(reader.images.modules) == 2
                    if is_first and not reader.mono.debug_records(reader.mono.root_domain):
                        self._report(Remark(_NO_DEBUG_SUPPORT))
                    self._report(ModulesLoaded(self._threads.number(thread), (module,)))
            case Hook.IMAGE_CLOSED:
                reader.classes.forget()
                if module := reader.images.remove(subject):
                    self._breakpoints.remove_module(module)
                    self._report(ModuleUnloaded(module))
            case Hook.DOMAIN_CREATED:
                reader.code.note_domain(subject, alive=True)
            case Hook.DOMAIN_FREED:
                self._on_domain_freed(subject)
            case Hook.COMPILED:
                method = RuntimeMethod.read(reader.memory, subject)
                entering = self._moves.step is not None and method.image in self._moves.step.entering
                wanted = entering or method.token in self._breakpoints.pending.get(method.image, ())
                if wanted and not method.wrapper and (site := entry_of_new_code(reader.memory, second)):
                    self._arrivals[site.after] = (site, third)

    def _on_domain_freed(self, domain: int) -> None:
        """The domain's code is still there, so the traps can be taken out of it one last time."""
        self._reader.code.note_domain(domain, alive=False)
        self._arrivals = {key: arrival for key, arrival in self._arrivals.items() if arrival[1] != domain}
        if domain == self._reader.mono.root_domain:
            self._shutting_down = True
            self._moves.disarm()
            self._traps.apply({})
            for hook in (Hook.IMAGE_USED, Hook.IMAGE_CLOSED):
                self._hooks.turn_off(hook)
