"""The `Engine` that asks the agent, except at a native halt, where only the native engine can answer."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial

import trio
from msgspec import structs

from mono_dap.engine import events
from mono_dap.engine.errors import DebugError, Disconnected, Unsupported
from mono_dap.engine.interface import (
    CodeLocation,
    Engine,
    Frame,
    ManagedFrame,
    Returned,
    Slot,
    StepDepth,
    Thread,
    Threw,
    Throws,
)
from mono_dap.engine.mixed.turns import AgentStuck, Turns
from mono_dap.engine.modules import Module
from mono_dap.engine.soft.engine import SoftEngine
from mono_dap.engine.tasks import background
from mono_dap.engine.types import Field, Method, Type
from mono_dap.engine.values import Array, Object, String, Value
lazy from mono_dap.engine.mixed.machine import MixedMachine
lazy from mono_dap.engine.native.engine import NativeEngine

OpenNative = Callable[[SoftEngine], AbstractAsyncContextManager["NativeEngine"]]

_AGENT_SECONDS = 1
_NO_CALLS = "Code cannot run while the program is stopped in C or by instruction: step back into C# first."


@asynccontextmanager
async def mix(
    soft: AbstractAsyncContextManager[SoftEngine], open_native: OpenNative, *, at_once: bool
) -> AsyncIterator[Engine]:
    made, nurseries = trio.open_memory_channel[trio.Nursery](1)

    async def host_tasks() -> None:
        async with trio.open_nursery() as nursery:
            made.send_nowait(nursery)
            await trio.sleep_forever()

    # The native debugger has to stay until whoever uses the engine has had the chance to detach.
    async with soft as agent, background(host_tasks):
        yield MixedEngine(agent, open_native, await nurseries.receive(), at_once=at_once)


class MixedEngine:
    def __init__(
        self, soft: SoftEngine, open_native: OpenNative, nursery: trio.Nursery, *, at_once: bool
    ) -> None:
        self.types = soft.types
        self.machine: MixedMachine | None = None
        self._soft = soft
        self._open_native = open_native
        self._nursery = nursery
        self._at_once = at_once
        self._turns = Turns(soft, nursery)
        self._opening = trio.Lock()
        self._calls = 0
        self._is_following = False

    @property
    def can_call(self) -> bool:
        return not self._turns.is_frozen

    @property
    def misses_racing_hits(self) -> bool:
        return self._soft.misses_racing_hits and not self._turns.is_frozen

    # Events

    async def open_machine(self) -> MixedMachine:
        async with self._opening:
            if self.machine is None:
                opened, failures = trio.open_memory_channel[DebugError](1)
                self._turns.start(lambda: self._follow_native(opened))
                with trio.CancelScope(shield=True):
                    async for failure in failures:
                        raise failure
        if self.machine is None:
            raise Disconnected
        return self.machine

    async def next_event(self) -> events.Event:
        if not self._is_following:
            self._is_following = True
            self._nursery.start_soon(self._follow_soft)
        return await self._turns.events.receive()

    async def _follow_soft(self) -> None:
        while not isinstance(event := await self._soft.next_event(), events.Ended):
            if isinstance(event, events.ModulesLoaded) and self._at_once and not self.machine:
                try:
                    await self.open_machine()
                except DebugError as error:
                    event = events.Ended(problem=str(error))
                    break
            if isinstance(event, events.ThreadStarted) and self.machine:
                self.machine.pairing.is_stale = True
            if isinstance(event, events.BreakpointHit) and self.machine:
                with suppress(Disconnected):
                    if await self.machine.has_entered(event):
                        event = events.StepEnded(event.thread)
            self._turns.report(self._soft, event)
        self._turns.report(self._soft, event)

    async def _follow_native(self, opened: trio.MemorySendChannel[DebugError]) -> None:
        """Closes `opened` once the native engine has joined, or has failed to."""
        try:
            async with self._open_native(self._soft) as native, trio.open_nursery() as helpers:
                machine = self.machine = MixedMachine(self._soft, native, self._turns)
                helpers.start_soon(self._turns.keep_agent_awake, native)
                opened.close()
                while not isinstance(event := await native.next_event(), events.Ended):
                    with suppress(Disconnected):
                        await self._on_native(machine, event)
                if event.problem:
                    self._turns.report(native, event)
                helpers.cancel_scope.cancel()
        except* DebugError as errors:
            if self.machine is None:
                opened.send_nowait(_first(errors))
            else:
                # It may have held the process, and nothing can answer for it now.
                self._turns.report(self._soft, events.Ended(problem=str(_first(errors))))
        finally:
            opened.close()

    async def _on_native(self, machine: MixedMachine, event: events.Event) -> None:
        native, pairing, turns = machine.native, machine.pairing, self._turns
        if isinstance(event, events.SpotBound | events.Remark):
            turns.report(native, event)
        elif isinstance(event, events.Halt):
            turns.note_freeze()
            is_news = isinstance(event, events.SpotHit | events.Crashed | events.StepEnded)
            halt = await machine.outcome(event) if is_news and not self._calls else None
            if halt is None:
                await turns.thaw(native)
                return
            pairing.is_stale |= not pairing.knows(event.thread)
            if pairing.is_stale:
                with trio.move_on_after(_AGENT_SECONDS), turns.agent_awake():
                    await pairing.refresh()
            halt = structs.replace(halt, thread=pairing.public(event.thread))
            turns.report(native, halt)
            if not isinstance(halt, events.Crashed):
                turns.start(partial(turns.pass_over_if_stuck, native, halt))

    # Running

    async def resume(self) -> None:
        if self.machine:
            self.machine.forget_stacks()
        await self._turns.resume()

    async def pause(self) -> None:
        async def pause() -> None:
            with suppress(Disconnected):
                await self._soft.pause()

        # A native halt may come first, and the agent then answers only after that.
        self._turns.start(pause)

    async def arm_step(self, thread: int, depth: StepDepth, modules: Collection[Module]) -> None:
        if self._turns.is_native:
            raise DebugError("The thread is not stopped in managed code.")
        if self.machine:
            await self.machine.disarm_step()
        await self._soft.arm_step(thread, depth, modules)

    async def disarm_step(self) -> None:
        with suppress(AgentStuck):
            await self._ask_agent(self._soft.disarm_step)
        if self.machine:
            await self.machine.disarm_step()

    async def add_breakpoints(self, locations: Sequence[CodeLocation]) -> list[int | str]:
        return await (self._turns if self.machine else self._soft).add_breakpoints(locations)

    async def remove_breakpoints(self, breakpoints: Sequence[int]) -> None:
        await self._soft.remove_breakpoints(breakpoints)

    async def watch_throws(self, throws: Throws) -> None:
        # A stuck agent gets the change once it runs again.
        with suppress(AgentStuck):
            await self._ask_agent(lambda: self._soft.watch_throws(throws))

    async def _ask_agent[T](self, ask: Callable[[], Awaitable[T]]) -> T:
        return await (self._turns.ask_agent(ask) if self.machine else ask())

    async def jump(self, frame: ManagedFrame, il_offset: int) -> None:
        if self._turns.is_native:
            raise DebugError("Only a thread that stopped at a statement can be moved.")
        await self._soft.jump(frame, il_offset)
        if self.machine:
            self.machine.forget_stacks()

    async def detach(self) -> None:
        if self.machine:
            with suppress(DebugError):
                await self.machine.native.detach()
        await self._soft.detach()

    async def call(
        self,
        frame: ManagedFrame,
        method: Method,
        this: Value | None,
        arguments: Sequence[Value],
        *,
        virtual: bool = True,
    ) -> Returned | Threw:
        if not self.can_call:
            raise Unsupported(_NO_CALLS)
        self._calls += 1
        try:
            return await self._soft.call(frame, method, this, arguments, virtual=virtual)
        finally:
            self._calls -= 1

    # Reading and writing

    @property
    def _native(self) -> MixedMachine | None:
        return self.machine if self._turns.is_native else None

    @property
    def _reader(self) -> SoftEngine | NativeEngine:
        return self._native.native if self._native else self._soft

    def _own(self, frame: ManagedFrame) -> ManagedFrame:
        return self._native.pairing.inward(frame) if self._native else frame

    def read_ahead(self, thread: int) -> None:
        if not self._turns.is_frozen:
            self._soft.read_ahead(thread)

    async def threads(self) -> list[Thread]:
        if machine := self._native:
            return [
                Thread(machine.pairing.public(each.id), each.name) for each in await machine.native.threads()
            ]
        return await self._ask_agent(self._soft.threads)

    async def frames(self, thread: int) -> Sequence[Frame]:
        if machine := self._native:
            return machine.pairing.outward(
                await machine.native.frames(machine.pairing.native(thread)), thread
            )
        return await self._soft.frames(thread)

    async def read_slots(self, frame: ManagedFrame, slots: Sequence[Slot]) -> list[Value]:
        return await self._reader.read_slots(self._own(frame), slots)

    async def read_fields(self, reads: Sequence[tuple[Object, Sequence[Field]]]) -> list[list[Value]]:
        return await self._reader.read_fields(reads)

    async def read_statics(self, frame: ManagedFrame, fields: Sequence[Field]) -> list[Value]:
        return await self._reader.read_statics(self._own(frame), fields)

    async def read_elements(self, array: Array, start: int, count: int) -> list[Value]:
        return await self._reader.read_elements(array, start, count)

    async def read_text(self, string: String, start: int, count: int) -> str:
        return await self._reader.read_text(string, start, count)

    async def read_pointer(self, frame: ManagedFrame, address: int, of: Type, size: int | None) -> Value:
        return await self._reader.read_pointer(self._own(frame), address, of, size)

    async def write_slot(self, frame: ManagedFrame, slot: Slot, value: Value) -> None:
        await self._reader.write_slot(self._own(frame), slot, value)

    async def write_field(self, target: Object, field: Field, value: Value) -> None:
        await self._reader.write_field(target, field, value)

    async def write_static(self, frame: ManagedFrame, field: Field, value: Value) -> None:
        await self._reader.write_static(self._own(frame), field, value)

    async def write_element(self, array: Array, position: int, value: Value) -> None:
        await self._reader.write_element(array, position, value)

    async def identity(self, target: Object) -> int:
        return await self._reader.identity(target)


def _first(errors: BaseExceptionGroup[DebugError]) -> DebugError:
    first = errors.exceptions[0]
    return first if isinstance(first, DebugError) else _first(first)
