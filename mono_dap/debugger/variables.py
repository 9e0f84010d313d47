"""The rows of a variables view, and what opens under each."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from mono_dap.csharp.place import Home
from mono_dap.csharp.spelling import type_name
from mono_dap.debugger.display import display
from mono_dap.debugger.inspector import Inspector
from mono_dap.debugger.scopes import place_of, read_homes
from mono_dap.engine.interface import Engine, ManagedFrame
from mono_dap.engine.values import Array, Composite, Object, String, Value


class Container(Protocol):
    indexed: int
    """How many of its rows are elements, which can be asked for by the page."""

    async def rows(self, start: int, count: int | None) -> "list[Variable]": ...


class Variable(Struct):
    name: str
    text: str
    type: str
    children: Container | None


def _variables(engine: Engine, names: Sequence[str], values: Sequence[Value]) -> list[Variable]:
    return [
        Variable(name, display(value), type_name(value.type), _children(engine, value))
        for name, value in zip(names, values, strict=True)
    ]


def _children(engine: Engine, value: Value) -> Container | None:
    if isinstance(value, Array):
        return Elements(engine, value) if value.count else None
    if isinstance(value, Object | Composite) and not isinstance(value, String) and value.type.instance_fields:
        return Fields(engine, value)
    return None


class Locals:
    indexed = 0

    def __init__(self, inspector: Inspector, frame: ManagedFrame) -> None:
        self._inspector = inspector
        self._frame = frame

    async def rows(self, start: int, count: int | None) -> list[Variable]:
        engine, frame = self._inspector.engine, self._frame
        named = list(place_of(frame.method, frame.il_offset).variables.values())
        read = iter(await read_homes(engine, frame, [n.home for n in named if isinstance(n.home, Home)]))
        rows = {n.name: next(read) if isinstance(n.home, Home) else n.home for n in named}
        if exception := self._inspector.exceptions.get(frame.thread):
            rows = {"$exception": exception} | rows
        return _variables(engine, list(rows), list(rows.values()))[start:][:count]


class Fields:
    indexed = 0

    def __init__(self, engine: Engine, value: Object | Composite) -> None:
        self._engine = engine
        self._value = value

    async def rows(self, start: int, count: int | None) -> list[Variable]:
        value, fields = self._value, self._value.type.instance_fields
        values = (
            value.fields
            if isinstance(value, Composite)
            else (await self._engine.read_fields([(value, fields)]))[0]
        )
        names = [field.name.removeprefix("<").removesuffix(">k__BackingField") for field in fields]
        return _variables(self._engine, names, values)[start:][:count]


class Elements:
    def __init__(self, engine: Engine, array: Array) -> None:
        self._engine = engine
        self._array = array
        self.indexed = array.count

    async def rows(self, start: int, count: int | None) -> list[Variable]:
        indexes = range(self.indexed)[start:][:count]
        values = await self._engine.read_elements(self._array, indexes.start, len(indexes)) if indexes else []
        return _variables(self._engine, [self._name(index) for index in indexes], values)

    def _name(self, index: int) -> str:
        coordinates = []
        for length, lower in zip(self._array.lengths[::-1], self._array.lower_bounds[::-1], strict=True):
            index, coordinate = divmod(index, length)
            coordinates.append(str(lower + coordinate))
        return f"[{', '.join(reversed(coordinates))}]"
