"""Evaluates expressions in the frames of one process."""

from collections.abc import Awaitable, Callable, Sequence
from functools import lru_cache, partial

import trio

from mono_dap.csharp import tree
from mono_dap.csharp.place import Home, Named, Place
from mono_dap.debugger.display import Format
from mono_dap.debugger.reading import read_homes
from mono_dap.debugger.scopes import place_of
from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import Engine, ForeignFrame, Frame, ManagedFrame, Slot, SlotKind
from mono_dap.engine.machine import Machine
from mono_dap.engine.relations import return_type
from mono_dap.engine.types import Method, Type
from mono_dap.engine.values import Object, Primitive, Value
lazy from mono_dap.csharp.binding import Bound, bind
lazy from mono_dap.csharp.interpreter import Interpreter
lazy from mono_dap.csharp.runtime import Runtime
lazy from mono_dap.debugger.summaries import Summarizer

IMPLICIT_CALL_SECONDS = 1
_MAX_BOUND = 2048


class Inspector:
    def __init__(self, engine: Engine, is_framework: Callable[[Type], bool]) -> None:
        self.engine = engine
        self.is_framework = is_framework
        self.exceptions: dict[int, Object] = {}
        """What `$exception` is, by thread."""
        self.changes = 0
        """Counts the evaluations that may have changed variables."""
        self.stalled: set[tuple[Type, object]] = set()
        """What has timed out while summarizing a type, which every step would otherwise wait for again."""
        self._bound: dict[tuple[str, Place, Type | None, bool], Bound] = {}
        self._initialized: set[Type] = set()

    def bind(self, text: str, place: Place, thread: int, *, as_condition: bool = False) -> Bound:
        exception = self.exceptions.get(thread)
        key = (text, place, exception.type if exception else None, as_condition)
        if (bound := self._bound.get(key)) is None:
            if len(self._bound) >= _MAX_BOUND:
                self._bound.clear()
            bound = self._bound[key] = bind(text, place, key[2], as_condition=as_condition)
        return bound

    async def run(
        self,
        frame: ManagedFrame,
        root: tree.Expression,
        homes: tuple[Home, ...] = (),
        *,
        this: Value | None = None,
        passive: bool = False,
    ) -> Value:
        """With `this`, the expression's only variable is that value."""

        async def read_this(wanted: Sequence[Home]) -> list[Value]:
            return [this] * len(wanted) if this else []

        read = read_this if this else partial(read_homes, self.engine, frame)
        exception = self.exceptions.get(frame.thread)
        runtime = Runtime(self.engine, frame)
        return await Interpreter(
            runtime, homes, read, exception, self._initialized, passive=passive, is_in_frame=this is None
        ).result(root)

    async def evaluate(
        self, frame: ManagedFrame, text: str, *, passive: bool = False, as_condition: bool = False
    ) -> tuple[Value, tree.Expression]:
        """An expression's value, and its tree. `passive` bars assignments and explicit calls."""
        bound = self.bind(
            text, place_of(frame.method, frame.il_offset), frame.thread, as_condition=as_condition
        )
        return await self.run(frame, bound.root, bound.homes, passive=passive), bound.root

    def machine_for(self, frame: ForeignFrame) -> Machine:
        if self.engine.machine is None or frame.address is None:
            raise DebugError("This frame has no code to look into: choose another.")
        return self.engine.machine

    async def is_true(self, frame: Frame, condition: str) -> bool:
        if isinstance(frame, ForeignFrame):
            return await self.text_of(frame, f"(int)!!({condition})") == "1"
        value, _ = await self.evaluate(frame, condition, as_condition=True)
        return isinstance(value, Primitive) and bool(value.value)

    async def text_of(self, frame: Frame, expression: str) -> str:
        """For a logpoint: as displayed, but a string unquoted."""
        if isinstance(frame, ForeignFrame):
            return (await self.machine_for(frame).native_evaluate(frame, expression, passive=True)).text
        text, format = Format(unquoted=True).split(expression)
        value, _ = await self.evaluate(frame, text)
        return await Summarizer(Look(self, frame), format).text(value)


class Look:
    """Evaluations that nobody typed, made to show a value. Each has a short deadline."""

    def __init__(self, inspector: Inspector, frame: ManagedFrame) -> None:
        self.inspector = inspector
        self.engine = inspector.engine
        self.frame = frame

    async def call(self, target: Value | None, method: Method, *, summary: bool = False) -> Value:
        """Runs a getter or a ToString, or reads the field that it would return."""
        receiver = None if target is None else tree.Constant(method.owner, target)
        root = tree.Call(return_type(method), method, receiver, ())
        key = (target.type, method) if target and summary else None
        return await self._briefly(partial(self.inspector.run, self.frame, root), key)

    async def create(self, constructor: Method, argument: Value) -> Value:
        return await self._briefly(
            partial(Runtime(self.engine, self.frame).call, constructor, None, [argument]), None
        )

    async def inside(
        self, target: Value, text: str, *, summary: bool = False, seconds: int = IMPLICIT_CALL_SECONDS
    ) -> Value:
        """An expression as if it stood in a method of the value's type."""
        bound = self.inspector.bind(text, _inside(target.type, self.frame.method.owner), self.frame.thread)
        run = partial(self.inspector.run, self.frame, bound.root, bound.homes, this=target)
        return await self._briefly(run, (target.type, text) if summary else None, seconds)

    async def _briefly(
        self,
        run: Callable[[], Awaitable[Value]],
        key: tuple[Type, object] | None,
        seconds: int = IMPLICIT_CALL_SECONDS,
    ) -> Value:
        if key not in self.inspector.stalled:
            with trio.move_on_after(seconds):
                return await run()
            if key:
                self.inspector.stalled.add(key)
        raise DebugError(f"Evaluation timed out after {seconds} s and was aborted.")


@lru_cache(maxsize=1024)
def _inside(of: Type, fallback: Type) -> Place:
    owner = next((each for each in of.lineage() if each.module), fallback)
    assert owner.module is not None and owner.definition is not None
    parameters = dict(zip(owner.definition.generic_parameters, owner.arguments, strict=False))
    return Place(owner.module, owner, {"this": Named("this", of, Home(Slot(SlotKind.THIS)))}, parameters, ())
