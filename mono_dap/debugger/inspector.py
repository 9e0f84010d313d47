"""Evaluates expressions in the frames of one process."""

from functools import partial
from typing import TYPE_CHECKING

from mono_dap.csharp.place import Place
from mono_dap.csharp.spelling import join_pairs
from mono_dap.debugger.display import display
from mono_dap.debugger.scopes import place_of, read_homes
from mono_dap.engine.interface import Engine, ManagedFrame
from mono_dap.engine.types import Type
from mono_dap.engine.values import Object, Primitive, String, Value

if TYPE_CHECKING:
    from mono_dap.csharp.binder import Bound

_MAX_BOUND = 2048


class Inspector:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.exceptions: dict[int, Object] = {}
        """What `$exception` is, by thread."""
        self._bound: dict[tuple[str, Place, Type | None, bool], Bound] = {}
        self._initialized: set[Type] = set()

    async def evaluate(
        self, frame: ManagedFrame, text: str, *, passive: bool = False, as_condition: bool = False
    ) -> tuple[Value, Type]:
        """An expression's value and its static type. `passive` bars assignments and explicit calls."""
        from mono_dap.csharp.binder import bind
        from mono_dap.csharp.interpreter import Interpreter
        from mono_dap.csharp.runtime import Runtime

        place, exception = place_of(frame.method, frame.il_offset), self.exceptions.get(frame.thread)
        key = (text, place, exception.type if exception else None, as_condition)
        if (bound := self._bound.get(key)) is None:
            if len(self._bound) >= _MAX_BOUND:
                self._bound.clear()
            bound = self._bound[key] = bind(text, place, key[2], as_condition=as_condition)
        runtime, read = Runtime(self.engine, frame), partial(read_homes, self.engine, frame)
        interpreter = Interpreter(runtime, bound.homes, read, exception, self._initialized, passive=passive)
        return await interpreter.result(bound.root), bound.root.type

    async def is_true(self, frame: ManagedFrame, condition: str) -> bool:
        value, _ = await self.evaluate(frame, condition, as_condition=True)
        return isinstance(value, Primitive) and bool(value.value)

    async def text_of(self, frame: ManagedFrame, expression: str) -> str:
        """For a logpoint: as displayed, but a string unquoted."""
        value, _ = await self.evaluate(frame, expression)
        if isinstance(value, String):
            return join_pairs(value.prefix).encode(errors="replace").decode()
        return display(value)
