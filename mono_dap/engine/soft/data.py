"""The soft engine's reads: stacks, variables, fields, elements and text."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, repeat

from msgspec import Struct
from msgspec.structs import replace

from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import Frame, ManagedFrame, Returned, Slot, SlotKind, Threw
from mono_dap.engine.relations import dereferenced, method_taking
from mono_dap.engine.soft.agent import Agent, UnsafeCommand
from mono_dap.engine.soft.calls import Calls
from mono_dap.engine.soft.connection import NOT_SUSPENDED, AgentError, Reply
from mono_dap.engine.soft.decoding import UNSENDABLE, Decoder, can_send
from mono_dap.engine.soft.encoding import Encoder
from mono_dap.engine.soft.loaded import LoadedModules
from mono_dap.engine.soft.mirrors import Mirrors
from mono_dap.engine.soft.replies import LocalInfo
from mono_dap.engine.soft.stacks import Stacks
from mono_dap.engine.soft.threads import Threads
from mono_dap.engine.soft.wire import RawValue
from mono_dap.engine.types import Field, Method, Type, TypeSystem
from mono_dap.engine.values import (
    Array,
    Composite,
    Null,
    Object,
    Primitive,
    String,
    Unavailable,
    Value,
    units_to_text,
)
from mono_dap.symbols import ElementType, TypeSig

_Read = tuple[Reply[list[RawValue]], Sequence[Type]]
_INTEROP, _PINNED = "System.Runtime.InteropServices", 3


class _Look(Struct):
    frame: ManagedFrame
    thread_object: int
    positions: list[int]
    values: list[Value]


class SoftData:
    can_call = True

    def __init__(self, agent: Agent, search_paths: tuple[str, ...]) -> None:
        self.types = TypeSystem()
        self._agent = agent
        self._threads = Threads(agent)
        self._modules = LoadedModules(agent, self.types, search_paths)
        self._mirrors = Mirrors(agent, self.types, self._modules)
        self._decoder = Decoder(agent, self.types, self._mirrors)
        self._stacks = Stacks(agent, self._threads, self._mirrors)
        self._encoder = Encoder(agent, self._mirrors)
        self._calls = Calls(agent, self._mirrors, self._decoder, self._encoder)
        self._local_positions: dict[int, dict[int, int]] = {}
        self._last_look: _Look | None = None

    async def frames(self, thread: int) -> Sequence[Frame]:
        return (await self._stacks.of(thread)).frames

    async def read_slots(self, frame: ManagedFrame, slots: Sequence[Slot]) -> list[Value]:
        thread = await self._threads.held_object(frame.thread)
        declared = [slot.type_in(frame.method) for slot in slots]
        positions = await self._positions(frame, slots, declared)
        numbered = [position for position in positions if isinstance(position, int)]
        types = [
            each for each, position in zip(declared, positions, strict=True) if isinstance(position, int)
        ]
        reply = self._agent.frame_values(thread, frame.handle, numbered)
        if self._calls.has_called and getattr(await reply.outcome(), "code", None) == NOT_SUSPENDED:
            # A call answers before its thread is parked again. A frame request waits for that.
            await self._agent.frames(thread)
            reply = self._agent.frame_values(thread, frame.handle, numbered)
        reads: list[_Read] = [(reply, types)]
        if None in positions:
            reads.append((self._agent.frame_this(thread, frame.handle), [frame.method.owner]))
        found, *this = await self._finish(reads)
        if frame.handle == 0 and frame.method.symbols:
            self._last_look = _Look(frame, thread, numbered, found)
        values = iter(found)
        return [
            Unavailable(each, position)
            if isinstance(position, str)
            else this[0][0]
            if position is None
            else next(values)
            for each, position in zip(declared, positions, strict=True)
        ]

    def read_ahead(self, thread: int) -> None:
        self._modules.neighbours.end()  # The first stop ends the start-up.
        self._threads.read_ahead()
        if isinstance(top := self._stacks.known_top(thread), ManagedFrame):
            self._repeat_look(top)
        self._agent.flush()

    def _repeat_look(self, top: ManagedFrame) -> None:
        """Asks early for the variables that were read at the last stop, if the same ones are in scope."""
        agent, look, self._last_look = self._agent, self._last_look, None
        if (
            look
            and look.frame.method is top.method
            and look.frame.thread == top.thread
            and agent.has_halted(look.thread_object)
            and _scopes_at(look.frame) == _scopes_at(top)
        ):
            with suppress(UnsafeCommand):  # In another AppDomain the method's variables are not known yet.
                agent.keep(agent.frame_values(look.thread_object, 0, look.positions))
            for value in look.values:
                if isinstance(value, String) and value.handle in agent.string_lengths:
                    agent.keep(self._decoder.ask_prefix(value.handle))

    def note_change(self) -> None:
        """Something other than the agent is about to write to the process."""
        self._agent.drop_kept()

    async def _positions(
        self, frame: ManagedFrame, slots: Sequence[Slot], declared: Sequence[Type]
    ) -> list[int | str | None]:
        """The agent's number for each slot, None for `this`, or why it cannot be asked for."""
        method, definition = frame.method, frame.method.definition
        raw = (await self._stacks.of(frame.thread)).raws[frame.handle]
        if raw.is_native_transition:
            return ["The runtime keeps no variables for a native method."] * len(slots)
        method_id = raw.method
        if method_id not in self._local_positions:
            self._agent.parameter_count(method_id)
            self._local_positions[method_id] = _match_locals(method, await self._agent.locals_info(method_id))
        is_open = not all(each.is_closed for each in (method.owner, *method.arguments))
        positions: list[int | str | None] = []
        for slot, each in zip(slots, declared, strict=True):
            position: int | str | None = None
            signature: TypeSig | None = None
            if slot.kind is SlotKind.ARGUMENT:
                position, signature = ~slot.index, definition.parameters[slot.index].type
            elif slot.kind is SlotKind.LOCAL and definition.body:
                missing = "The runtime's own symbols do not list this variable."
                position = self._local_positions[method_id].get(slot.index, missing)
                signature = definition.body.local_types[slot.index]
            if not can_send(each, signature):
                position = UNSENDABLE
            elif is_open and not each.is_closed and each.code != ElementType.CLASS:
                # The agent aborts the debuggee on a variable whose type is an unbound parameter.
                position = "The runtime does not know this frame's type arguments."
            positions.append(position)
        return positions

    async def read_fields(self, reads: Sequence[tuple[Object, Sequence[Field]]]) -> list[list[Value]]:
        plans: dict[tuple[int, int], tuple[list[int], list[Type]]] = {}
        asked: list[_Read] = []
        for target, fields in reads:
            key = (target.type_handle, id(fields))
            if key not in plans:
                sendable = _sendable(fields)
                type_id = target.type_handle or await self._agent.object_type(target.handle)
                plans[key] = (
                    await self._mirrors.field_ids(type_id, sendable),
                    [field.type for field in sendable],
                )
            ids, types = plans[key]
            asked.append((self._agent.object_values(target.handle, ids), types))
        found = await self._finish(asked)
        return [_with_unsendable(fields, values) for (_, fields), values in zip(reads, found, strict=True)]

    async def read_statics(self, frame: ManagedFrame, fields: Sequence[Field]) -> list[Value]:
        thread = await self._threads.held_object(frame.thread)
        domain = await self._domain(frame)
        asked: list[_Read] = []
        for field in _sendable(fields):
            type_id = await self._mirrors.type_id(field.owner, domain)
            ids = await self._mirrors.field_ids(type_id, [field])
            asked.append((self._agent.static_values(type_id, thread, ids), [field.type]))
        return _with_unsendable(fields, [values[0] for values in await self._finish(asked)])

    async def read_elements(self, array: Array, start: int, count: int) -> list[Value]:
        element = array.type.element
        assert element is not None
        if not can_send(element):
            raise DebugError(UNSENDABLE)
        return await self._decoder.values(
            await self._agent.array_values(array.handle, start, count), repeat(element)
        )

    async def read_text(self, string: String, start: int, count: int) -> str:
        return units_to_text(await self._agent.string_units(string.handle, start, count), "be")

    async def read_pointer(self, frame: ManagedFrame, address: int, of: Type, size: int | None) -> Value:
        if size is not None and not await self._is_readable(frame, address, size):
            raise DebugError(f"The memory at {address:#x} cannot be read.")
        if not can_send(of):
            raise DebugError(UNSENDABLE)
        type_id = await self._mirrors.type_id(self.types.pointer(of), await self._domain(frame))
        return (await self._decoder.values(await self._agent.pointer_value(address, type_id), [of]))[0]

    async def _is_readable(self, frame: ManagedFrame, address: int, size: int) -> bool:
        """The program may be on another machine, so it is the one to list its mappings."""
        text, path = self.types.primitive(ElementType.STRING), "/proc/self/maps"
        read = method_taking(self.types.core("System.IO", "File"), "ReadAllText", text)
        outcome = read and await self.call(frame, read, None, [String(text, 0, 0, len(path), path)])
        if not (isinstance(outcome, Returned) and isinstance(maps := outcome.value, String)):
            raise DebugError("A pointer can be followed safely only in a program that runs on Linux.")
        # The kernel's own mappings, such as [vvar], can fault though they are listed as readable.
        spans = re.findall(r"^(\w+)-(\w+) r(?!.*\[v)", await self.read_text(maps, 0, maps.length), re.M)
        return any(int(start, 16) <= address <= int(end, 16) - size for start, end in spans)

    async def write_slot(self, frame: ManagedFrame, slot: Slot, value: Value) -> None:
        # Whatever makes a variable unsafe to read makes it unsafe to write.
        (old,) = await self.read_slots(frame, [slot])
        if isinstance(old, Unavailable):
            raise DebugError(old.reason)
        declared = slot.type_in(frame.method)
        (position,) = await self._positions(frame, [slot], [declared])
        if position is None and not declared.is_value_type:
            raise DebugError("'this' cannot be assigned in a class.")
        if position is None or declared.code == ElementType.BYREF:
            value = await self._pinned(frame, value, old, dereferenced(declared))
        raw = await self._encoder.raw(value, declared, await self._domain(frame))
        thread = await self._threads.held_object(frame.thread)
        await self._agent.frames(thread)  # Waits until a thread that has made a call is parked again.
        if isinstance(position, int):
            await self._agent.set_frame_value(thread, frame.handle, position, raw)
        else:
            await self._agent.set_frame_this(thread, frame.handle, raw)

    async def _pinned(self, frame: ManagedFrame, value: Value, old: Value, declared: Type) -> Value:
        """The agent writes through a reference with no write barrier, so what it stores must never move."""
        if isinstance(value, Composite) and isinstance(old, Composite) and declared.is_value_type:
            parts = zip(
                value.fields, old.fields, (each.type for each in value.type.instance_fields), strict=True
            )
            return Composite(value.type, tuple([await self._pinned(frame, *each) for each in parts]))
        if declared.is_value_type or declared.code == ElementType.PTR or isinstance(value, Null):
            return value
        if not isinstance(value, Object):
            raise DebugError(
                "The soft engine cannot write a boxed value through a reference, which also rules out"
                " the locals of an async method that mcs compiled, once it has awaited."
            )
        if not value.handle:
            _, handle = await self._encoder.raw(value, declared, await self._domain(frame))
            value = replace(value, handle=handle)
        if value != old:
            handles, kind = (self.types.core(_INTEROP, name) for name in ("GCHandle", "GCHandleType"))
            pin = method_taking(handles, "Alloc", self.types.primitive(ElementType.OBJECT), kind)
            outcome = pin and await self.call(frame, pin, None, [value, Primitive(kind, _PINNED)])
            if not isinstance(outcome, Returned):
                raise DebugError("This object cannot be stored safely through a reference.")
        return value

    async def write_field(self, target: Object, field: Field, value: Value) -> None:
        raw = await self._raw_for(target, value, field.type)
        (field_id,) = await self._mirrors.field_ids(await self._agent.object_type(target.handle), [field])
        await self._agent.set_object_value(target.handle, field_id, raw)

    async def write_static(self, frame: ManagedFrame, field: Field, value: Value) -> None:
        if any(each.name == "System.ThreadStaticAttribute" for each in field.definition.attributes):
            raise DebugError("The runtime's debugger agent cannot change a thread-static field.")
        type_id = await self._mirrors.type_id(field.owner, domain := await self._domain(frame))
        (field_id,) = await self._mirrors.field_ids(type_id, [field])
        await self._agent.set_static_value(
            type_id, field_id, await self._encoder.raw(value, field.type, domain)
        )

    async def write_element(self, array: Array, position: int, value: Value) -> None:
        assert array.type.element is not None
        raw = await self._raw_for(array, value, array.type.element)
        await self._agent.set_array_value(array.handle, position, raw)

    async def _raw_for(self, holder: Object, value: Value, declared: Type) -> RawValue:
        if not can_send(declared):
            raise DebugError(UNSENDABLE)
        return await self._encoder.raw(value, declared, await self._agent.object_domain(holder.handle))

    async def identity(self, target: Object) -> int:
        return target.handle

    async def call(
        self,
        frame: ManagedFrame,
        method: Method,
        this: Value | None,
        arguments: Sequence[Value],
        *,
        virtual: bool = True,
    ) -> Returned | Threw:
        thread = await self._threads.held_object(frame.thread)
        depth = len(await self.frames(frame.thread))
        if not self._agent.is_parked(thread):
            raise DebugError("The thread is waiting in native code, where it cannot make a call.")
        self._threads.forget_ahead()
        return await self._calls.call(
            thread, depth, await self._domain(frame), method, this, arguments, virtual
        )

    async def _domain(self, frame: ManagedFrame) -> int:
        """A method's id belongs to the domain that runs it."""
        return self._mirrors.domain_of_method((await self._stacks.of(frame.thread)).raws[frame.handle].method)

    async def _finish(self, reads: Sequence[_Read]) -> list[list[Value]]:
        """Decodes many replies as one batch. A refused read makes only its own values unavailable."""
        outcomes = [(await reply.outcome(), types) for reply, types in reads]
        raws: list[RawValue] = []
        declared: list[Type] = []
        for outcome, types in outcomes:
            if not isinstance(outcome, AgentError):
                raws += outcome
                declared += types
        values = iter(await self._decoder.values(raws, declared))
        return [
            [Unavailable(each, str(outcome)) for each in types]
            if isinstance(outcome, AgentError)
            else list(islice(values, len(types)))
            for outcome, types in outcomes
        ]


def _scopes_at(frame: ManagedFrame) -> list[bool]:
    symbols = frame.method.symbols
    return [scope.start <= frame.il_offset < scope.end for scope in symbols.scopes] if symbols else []


def _match_locals(method: Method, listed: list[LocalInfo]) -> dict[int, int]:
    """From IL slot to the agent's position: it lists named locals if it has symbols, else all slots."""
    body = method.definition.body
    slot_count = len(body.local_types) if body else 0
    if [local.name for local in listed] == [f"V_{slot}" for slot in range(slot_count)]:
        return {slot: slot for slot in range(slot_count)}
    # Locals of one name live in different scopes, which both lists can put in order by their start.
    theirs: dict[str, list[int]] = {}
    for position in sorted(range(len(listed)), key=lambda position: listed[position].start):
        theirs.setdefault(listed[position].name, []).append(position)
    positions = {}
    for scope in sorted(method.symbols.scopes if method.symbols else (), key=lambda scope: scope.start):
        for local in scope.locals:
            if candidates := theirs.get(local.name):
                positions[local.slot] = candidates.pop(0)
    return positions


def _sendable(fields: Sequence[Field]) -> list[Field]:
    return [field for field in fields if can_send(field.type, field.definition.type)]


def _with_unsendable(fields: Sequence[Field], values: list[Value]) -> list[Value]:
    if len(values) == len(fields):
        return values
    sent = dict(zip(_sendable(fields), values, strict=True))
    return [sent.get(field) or Unavailable(field.type, UNSENDABLE) for field in fields]
