"""Finds the field that an expression names, so that writes to it can be watched."""

from mono_dap.csharp import tree
from mono_dap.csharp.place import Home
from mono_dap.debugger.inspector import Inspector
from mono_dap.debugger.reading import read_homes
from mono_dap.debugger.scopes import place_of
from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import ManagedFrame
from mono_dap.engine.machine import DataSpot
from mono_dap.engine.types import Field, Method
from mono_dap.engine.values import Object, Value


async def field_named(inspector: Inspector, frame: ManagedFrame, text: str) -> DataSpot:
    bound = inspector.bind(text, place_of(frame.method, frame.il_offset), frame.thread)
    root, homes = bound.root, bound.homes
    while isinstance(root, tree.Late):
        root, later = root.rebind(await inspector.run(frame, root.part, homes, passive=True))
        homes = tuple(later)
    receiver: tree.Expression | None
    match root:
        case tree.FieldRead(target=receiver, field=field):
            pass
        case tree.Call(target=receiver, method=method) if backing := _field_behind(method):
            field = backing
        case tree.Variable(home=Home(slot, (*outer, field))):
            (holder,) = await read_homes(inspector.engine, frame, [Home(slot, tuple(outer))])
            return DataSpot(field, _on_heap(holder, text), frame)
        case _:
            raise DebugError(f"{text} is not a field: only writes to fields can be watched.")
    if receiver is None:
        return DataSpot(field, None, frame)
    return DataSpot(field, _on_heap(await inspector.run(frame, receiver, homes, passive=True), text), frame)


def _field_behind(getter: Method) -> Field | None:
    name = f"<{getter.definition.name.removeprefix('get_')}>k__BackingField"
    return next((field for field in getter.owner.fields if field.name == name), None)


def _on_heap(holder: Value, text: str) -> Object:
    if not isinstance(holder, Object):
        raise DebugError(f"{text} is not a field of an object: watch the field that holds the struct.")
    return holder
