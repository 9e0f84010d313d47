"""Async methods at run time: which call a state machine is, and who is waiting for it."""

from collections.abc import AsyncIterator, Sequence

from mono_dap.debugger.generated import BUILDER_FIELDS, STATE_FIELDS, is_async, suspensions
from mono_dap.debugger.reading import AwaitingFrame, field
from mono_dap.engine.interface import Engine, Frame, ManagedFrame, Slot, SlotKind
from mono_dap.engine.values import Array, Composite, Object, Primitive, Value

_MAX_LINKS = 64
_MAX_AWAITERS = 1000
_MAX_THREADS = 64
_TOWARD_THE_TASK = (*BUILDER_FIELDS, "m_builder", "_methodBuilder")
_TOWARD_THE_AWAITER = ("m_continuationObject", "m_target", "m_action", "m_continuation", "_items")

Identity = frozenset[object]


async def this_of(engine: Engine, frame: ManagedFrame) -> Value:
    if isinstance(frame, AwaitingFrame):
        return frame.machine
    return (await engine.read_slots(frame, [Slot(SlotKind.THIS)]))[0]


async def task_of(engine: Engine, machine: Value) -> Object | None:
    """An async method has a task once it has suspended, unless it returns void."""
    holder = machine
    while (inner := await field(engine, holder, *_TOWARD_THE_TASK)) is not None:
        holder = inner
    task = await field(engine, holder, "m_task")
    return task if isinstance(task, Object) else None


async def identity_of(engine: Engine, machine: Value) -> Identity | None:
    """What tells one call from the others. The same call later gives this set or a part of it."""
    if isinstance(machine, Object):
        return frozenset([await engine.identity(machine)])
    if task := await task_of(engine, machine):
        return frozenset([await engine.identity(task)])
    builder = await field(engine, machine, *BUILDER_FIELDS)
    if not (isinstance(machine, Composite) and builder and builder.type.name.endswith("VoidMethodBuilder")):
        return None
    # A struct that is copied about and has no task is known only by its arguments and what it awaits.
    marks: set[object] = set()
    for each, value in zip(machine.type.instance_fields, machine.fields, strict=True):
        if each.name.isidentifier() or each.name.startswith(("$awaiter", "$this", "<>4__this")):
            for part in value.fields if isinstance(value, Composite) else [value]:
                if isinstance(part, Object | Primitive):
                    marks.add(
                        (each.name, await engine.identity(part) if isinstance(part, Object) else part.value)
                    )
    return frozenset(marks)


def is_first_run(frames: Sequence[Frame], index: int) -> bool:
    """Whether an async method on a stack is still inside its call, as opposed to having been resumed."""
    caller = frames[index + 1] if index + 1 < len(frames) else None
    return isinstance(caller, ManagedFrame) and caller.method.definition.name == "Start"


async def _continuations(engine: Engine, task: Object) -> AsyncIterator[Object]:
    """The objects through which a task's end is passed on, such as delegates and combined tasks."""
    links: list[Value | None] = [task]
    for link in links:
        if isinstance(link, Object) and len(links) < _MAX_LINKS:
            yield link
            if isinstance(link, Array):
                links += await engine.read_elements(link, 0, min(link.count, 8))
            else:
                links.append(await field(engine, link, *_TOWARD_THE_AWAITER))


async def awaiter_of(engine: Engine, frame: ManagedFrame) -> AwaitingFrame | None:
    """The suspended async method that goes on when this one ends."""
    if (task := await task_of(engine, await this_of(engine, frame))) is None:
        return None
    for link in [link async for link in _continuations(engine, task)]:
        machine = await field(engine, link, "m_stateMachine")
        state = await field(engine, machine, *STATE_FIELDS)
        if machine and machine.type.definition and isinstance(state, Primitive):
            for move_next in filter(is_async, machine.type.definition.methods):
                offset = next((s.il_offset for s in suspensions(move_next) if s.state == state.value), 0)
                method = engine.types.method(machine.type, move_next)
                return AwaitingFrame(frame.thread, frame.handle, method, offset, machine=machine)
    return None


async def awaiters_of(engine: Engine, frame: ManagedFrame) -> list[AwaitingFrame]:
    chain: list[AwaitingFrame] = []
    while len(chain) < _MAX_AWAITERS and (awaiter := await awaiter_of(engine, chain[-1] if chain else frame)):
        chain.append(awaiter)
    return chain


async def blocked_on(engine: Engine, frame: ManagedFrame) -> int | None:
    """A thread that waits for this async method without awaiting it, as Wait and Result do."""
    if (task := await task_of(engine, await this_of(engine, frame))) is None:
        return None
    handles = {link.handle async for link in _continuations(engine, task)}
    for thread in (await engine.threads())[:_MAX_THREADS]:
        for each in await engine.frames(thread.id):
            if isinstance(each, ManagedFrame) and each.method.definition.name == "InternalWait":
                waited = None if each.method.definition.is_static else await this_of(engine, each)
                if isinstance(waited, Object) and waited.handle in handles:
                    return thread.id
    return None
