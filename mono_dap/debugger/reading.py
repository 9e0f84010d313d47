"""Reads a frame's variables from wherever they live, and fields by their names."""

from collections.abc import Sequence

from mono_dap.csharp.place import Home, real_field
from mono_dap.engine.interface import Engine, ManagedFrame, SlotKind
from mono_dap.engine.values import Composite, Object, Unavailable, Value


class AwaitingFrame(ManagedFrame, frozen=True, kw_only=True):
    """A suspended async method, which is on no stack.

    `thread` and `handle` are those of a real frame: good for calls and statics, but not for slots.
    """

    machine: Value


async def read_homes(engine: Engine, frame: ManagedFrame, homes: Sequence[Home]) -> list[Value]:
    """One batch for the slots, then one for each level of closures."""
    slots = list(dict.fromkeys(home.slot for home in homes))
    if isinstance(frame, AwaitingFrame):
        gone = Unavailable(frame.method.owner, "The variable is not kept across an await.")
        found = [frame.machine if slot.kind is SlotKind.THIS else gone for slot in slots]
    else:
        found = await engine.read_slots(frame, slots) if slots else []
    by_slot = dict(zip(slots, found, strict=True))
    values = [by_slot[home.slot] for home in homes]
    for level in range(max((len(home.path) for home in homes), default=0)):
        pending = []
        for index, (home, holder) in enumerate(zip(homes, values, strict=True)):
            if level < len(home.path):
                field = home.path[level]
                if isinstance(holder, Composite) and field in holder.type.instance_fields:
                    values[index] = holder.fields[holder.type.instance_fields.index(field)]
                elif isinstance(holder, Object) and (real := real_field(holder.type, field)):
                    pending.append((index, holder, real))
                else:
                    reason = (
                        holder.reason
                        if isinstance(holder, Unavailable)
                        else "The variable is not set up yet."
                    )
                    values[index] = Unavailable(field.type, reason)
        read = (
            await engine.read_fields([(holder, [field]) for _, holder, field in pending]) if pending else []
        )
        for (index, _, _), (value,) in zip(pending, read, strict=True):
            values[index] = value
    return values


async def field(engine: Engine, value: Value | None, *names: str) -> Value | None:
    """A field of a struct or an object, by the first of these names that it has."""
    if not isinstance(value, Composite | Object):
        return None
    fields = value.type.instance_fields
    index = next((i for name in names for i, each in enumerate(fields) if each.name == name), None)
    if index is None:
        return None
    if isinstance(value, Composite):
        return value.fields[index]
    return (await engine.read_fields([(value, [fields[index]])]))[0][0]
